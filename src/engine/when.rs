//! Times and spans as people type them.

use crate::model::Time;

const DAY: i64 = 86_400;

#[derive(Debug, thiserror::Error)]
#[error("write a span as 90m, 12h or 7d")]
pub(crate) struct NotASpan;

#[derive(Debug, thiserror::Error)]
#[error(
    "write a time as 90m, 12h, 7d, yesterday, 2026-03-09 or 2026-03-09T09:00Z; \
     it is UTC unless it says otherwise"
)]
pub(crate) struct NotATime;

pub(crate) fn seconds(text: &str) -> Result<i64, NotASpan> {
    let unit = text.trim_start_matches(|character: char| character.is_ascii_digit());
    let digits = &text[..text.len() - unit.len()];
    let unit = match unit.trim() {
        "" if digits == "0" => 0,
        "s" | "sec" | "seconds" => 1,
        "m" | "min" | "minutes" => 60,
        "h" | "hour" | "hours" => 3600,
        "d" | "day" | "days" => DAY,
        "w" | "week" | "weeks" => 7 * DAY,
        _ => return Err(NotASpan),
    };
    let count: u32 = digits.parse().map_err(|_| NotASpan)?;
    Ok(i64::from(count) * unit)
}

/// A day stands for its first second.
pub(crate) fn start(text: &str) -> Result<Time, NotATime> {
    let now = Time::now();
    let today = Time(now.day() * DAY);
    match text {
        "now" => Ok(now),
        "today" => Ok(today),
        "yesterday" => Ok(today.plus(-DAY)),
        _ => match seconds(text.trim_end_matches(" ago")) {
            Ok(span) => Ok(now.plus(-span).max(Time::MIN)),
            Err(NotASpan) => Time::parse(text).ok_or(NotATime),
        },
    }
}

/// A day stands for its last second.
pub(crate) fn end(text: &str) -> Result<Time, NotATime> {
    let is_a_date = !text.contains(':') && Time::parse(text).is_some_and(|time| time.0 % DAY == 0);
    let time = start(text)?;
    if is_a_date || matches!(text, "today" | "yesterday") {
        Ok(time.plus(DAY - 1))
    } else {
        Ok(time)
    }
}
