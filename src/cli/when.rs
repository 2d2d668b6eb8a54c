//! Times and spans on the command line.

use crate::model::Time;

const DAY: i64 = 86_400;

pub(super) fn seconds(text: &str) -> Result<i64, String> {
    let (digits, unit) = text.split_at(
        text.find(|character: char| !character.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let unit = match unit.trim() {
        "" if digits == "0" => Some(0),
        "s" | "sec" | "seconds" => Some(1),
        "m" | "min" | "minutes" => Some(60),
        "h" | "hour" | "hours" => Some(3600),
        "d" | "day" | "days" => Some(DAY),
        "w" | "week" | "weeks" => Some(7 * DAY),
        _ => None,
    };
    digits
        .parse::<u32>()
        .ok()
        .zip(unit)
        .map(|(count, unit)| i64::from(count) * unit)
        .ok_or_else(|| "write a span as 90m, 12h or 7d".into())
}

pub(super) fn start(text: &str) -> Result<Time, String> {
    let now = Time::now().0;
    let time = match text {
        "now" => Some(Time(now)),
        "today" => Some(Time(now - now % DAY)),
        "yesterday" => Some(Time(now - now % DAY - DAY)),
        _ => seconds(text.trim_end_matches(" ago"))
            .ok()
            .map(|span| Time((now - span).max(0)))
            .or_else(|| Time::parse(text)),
    };
    time.ok_or_else(|| {
        "write a time as 90m, 12h, 7d, yesterday, 2026-03-09 or 2026-03-09T09:00Z; it is UTC unless it says otherwise".into()
    })
}

pub(super) fn end(text: &str) -> Result<Time, String> {
    let is_a_day = matches!(text, "today" | "yesterday")
        || !text.contains(':') && Time::parse(text).is_some_and(|time| time.0 % DAY == 0);
    start(text).map(|time| {
        if is_a_day {
            Time(time.0 + DAY - 1)
        } else {
            time
        }
    })
}
