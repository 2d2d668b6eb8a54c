//! What is kept of a CloudTrail record.

use super::time::Time;

/// An event id in 16 bytes: the UUID itself, or a hash of any other text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct EventId(pub u64, pub u64);

/// The first eight digits of a hashed id, which tell it from a UUID.
const HASHED: u64 = 0xffff_fffe;

impl EventId {
    /// Only the lower-case form, so that `to_uuid` gives the same text back.
    pub fn from_uuid(text: &str) -> Option<Self> {
        const DIGITS: [u8; 256] = {
            let (mut table, mut digit) = ([0xff; 256], 0);
            while digit < 16 {
                table[b"0123456789abcdef"[digit] as usize] = digit as u8;
                digit += 1;
            }
            table
        };
        let text: &[u8; 36] = text.as_bytes().try_into().ok()?;
        let mut seen = 0;
        let mut read = |value: u64, digits: &[u8]| {
            digits.iter().fold(value, |value, &byte| {
                seen |= DIGITS[usize::from(byte)];
                value << 4 | u64::from(DIGITS[usize::from(byte)])
            })
        };
        let high = [&text[..8], &text[9..13], &text[14..18]]
            .into_iter()
            .fold(0, &mut read);
        let low = [&text[19..23], &text[24..]].into_iter().fold(0, &mut read);
        (seen < 16 && high >> 32 != HASHED && [text[8], text[13], text[18], text[23]] == *b"----")
            .then_some(Self(high, low))
    }

    pub fn hashed(text: &[u8]) -> Self {
        let hash = xxhash_rust::xxh3::xxh3_128(text);
        Self(HASHED << 32 | (hash >> 96) as u64, hash as u64)
    }

    pub fn of(text: &str) -> Self {
        Self::from_uuid(text).unwrap_or_else(|| Self::hashed(text.as_bytes()))
    }

    pub fn is_uuid(self) -> bool {
        self.0 >> 32 != HASHED
    }

    pub fn to_uuid(self) -> String {
        let Self(high, low) = self;
        format!(
            "{:08x}-{:04x}-{:04x}-{:04x}-{:012x}",
            high >> 32,
            high as u32 >> 16,
            high as u16,
            low >> 48,
            low << 16 >> 16
        )
    }
}

/// One distinct failure: enough to count it, and to read its record again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Occurrence {
    pub time: Time,
    pub id: EventId,
    /// Index of the source that holds the record.
    pub source: u32,
    /// Hash of the resource that the call names, or 0. Failures on the objects of one S3 folder share an `Event`.
    pub name: u32,
}

impl Occurrence {
    pub fn uuid(&self) -> Option<String> {
        self.id.is_uuid().then(|| self.id.to_uuid())
    }
}

/// A failed call. Absent fields are empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Event {
    pub time: Time,
    pub id: EventId,
    pub account: String,
    pub region: String,
    pub service: String,
    pub operation: String,
    /// Who acted, the same for all sessions of a role.
    pub actor: String,
    /// The caller's own ARN: for a role, one session.
    pub session: String,
    pub error_code: String,
    pub message: String,
    pub user_agent: String,
    /// `requestParameters`, without secrets.
    pub parameters: serde_json::Value,
    /// The ARNs under `resources`.
    pub resources: Vec<String>,
    /// The request context that the record shows, by condition key.
    pub context: Vec<(&'static str, String)>,
    pub web_identity: Option<Box<WebIdentity>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct WebIdentity {
    pub provider: String,
    pub subject: String,
    pub audience: String,
}

/// One call by the caller of a failure.
#[derive(Clone, Debug)]
pub(crate) struct Activity {
    pub time: Time,
    pub call: String,
    pub error_code: String,
    pub is_the_failure: bool,
    /// Without secrets.
    pub record: serde_json::Value,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uuid_comes_back_as_written() {
        let text = "07c579ad-0f01-4bcc-afd9-0047c9233970";
        assert_eq!(EventId::from_uuid(text).unwrap().to_uuid(), text);
        assert_eq!(EventId::from_uuid(&text.to_uppercase()), None);
    }
}
