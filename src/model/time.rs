//! Time at CloudTrail's resolution: whole seconds, UTC.

use std::fmt;

use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Seconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

const ZONED: [&str; 3] = [
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f %#z",
    "%B %d %Y %H:%M:%S (UTC%:z)",
];
const DATES: [&str; 8] = [
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d %Y", "%Y%m%d",
];
const CLOCKS: [&str; 5] = [
    " %H:%M:%S%.f",
    "T%H:%M:%S%.f",
    " %I:%M:%S %p",
    " %H:%M",
    "T%H:%M",
];

impl Time {
    pub(crate) const MIN: Self = Self(0);
    pub(crate) const MAX: Self = Self(u32::MAX as i64);

    pub(crate) fn now() -> Self {
        Self(Utc::now().timestamp())
    }

    /// Reads the spellings that exports and spreadsheets write. A time without a zone is UTC.
    /// `03/09/2026` is refused, because it names two different days.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let time =
            Self::parse_canonical(text.as_bytes()).or_else(|| Self::parse_other(text.trim()))?;
        (Self::MIN..=Self::MAX).contains(&time).then_some(time)
    }

    fn parse_canonical(text: &[u8]) -> Option<Self> {
        let [
            _,
            _,
            _,
            _,
            b'-',
            _,
            _,
            b'-',
            _,
            _,
            b'T',
            _,
            _,
            b':',
            _,
            _,
            b':',
            _,
            _,
            b'Z',
        ] = text
        else {
            return None;
        };
        let number = |from: usize, to: usize| {
            text[from..to].iter().try_fold(0, |sum, byte| {
                byte.is_ascii_digit()
                    .then(|| sum * 10 + u32::from(byte - b'0'))
            })
        };
        let date = NaiveDate::from_ymd_opt(number(0, 4)? as i32, number(5, 7)?, number(8, 10)?)?;
        Some(Self(
            date.and_hms_opt(number(11, 13)?, number(14, 16)?, number(17, 19)?)?
                .and_utc()
                .timestamp(),
        ))
    }

    fn parse_other(text: &str) -> Option<Self> {
        if let Ok(epoch) = text.parse::<f64>()
            && epoch >= 1e9
        {
            return Some(Self(
                if epoch >= 1e12 { epoch / 1000.0 } else { epoch } as i64
            ));
        }
        let plain = text.replace(',', "").to_ascii_uppercase();
        let zoned = DateTime::parse_from_rfc3339(text)
            .or_else(|_| DateTime::parse_from_rfc2822(text))
            .ok();
        if let Some(time) = zoned.or_else(|| {
            ZONED
                .iter()
                .find_map(|form| DateTime::parse_from_str(&plain, form).ok())
        }) {
            return Some(Self(time.timestamp()));
        }
        let plain = plain
            .trim_end_matches("UTC")
            .trim_end_matches('Z')
            .trim_end();
        let on = |date: &str| {
            let timed = CLOCKS.iter().find_map(|clock| {
                NaiveDateTime::parse_from_str(plain, &format!("{date}{clock}")).ok()
            });
            let time = timed.or_else(|| {
                NaiveDate::parse_from_str(plain, date)
                    .ok()?
                    .and_hms_opt(0, 0, 0)
            })?;
            Some(Self(time.and_utc().timestamp())).filter(|time| *time >= Self::MIN)
        };
        DATES
            .iter()
            .find_map(|date| on(date))
            .or_else(|| match (on("%m/%d/%Y"), on("%d/%m/%Y")) {
                (Some(american), Some(european)) if american != european => None,
                (american, european) => american.or(european),
            })
    }

    pub(crate) fn format(self, form: &str) -> String {
        DateTime::from_timestamp(self.0, 0)
            .unwrap_or_default()
            .format(form)
            .to_string()
    }

    /// How long after `earlier` this is, in words: `3 s`, `20 min`, `2 days`.
    pub(crate) fn after(self, earlier: Self) -> String {
        match self.0 - earlier.0 {
            seconds @ ..120 => format!("{seconds} s"),
            seconds @ ..7200 => format!("{} min", seconds / 60),
            seconds @ ..172_800 => format!("{} h", seconds / 3600),
            seconds => format!("{} days", seconds / 86_400),
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{:?}",
            DateTime::from_timestamp(self.0, 0).unwrap_or_default()
        )
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::parse(&text)
            .ok_or_else(|| serde::de::Error::custom(format!("{text:?} is not a time")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_instant_agree() {
        for text in [
            "2026-03-19T09:00:00Z",
            "2026-03-19T10:00:00+01:00",
            "2026-03-19 09:00:00.000",
            "2026-03-19 09:00:00 UTC",
            "2026-03-19, 09:00:00 AM",
            "March 19, 2026, 10:00:00 (UTC+01:00)",
            "19.03.2026 09:00",
            "3/19/2026 9:00",
            "1773910800000",
        ] {
            assert_eq!(
                Time::parse(text).map(|time| time.to_string()).as_deref(),
                Some("2026-03-19T09:00:00Z"),
                "{text}"
            );
        }
    }

    #[test]
    fn a_date_that_names_two_days_is_refused() {
        assert_eq!(Time::parse("03/09/2026 09:00"), None);
    }
}
