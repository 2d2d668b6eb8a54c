//! The top-level fields of a record, found but not decoded.

use super::json::{Json, string_length};

macro_rules! fields {
    ($($name:ident = $key:literal),+) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub(super) struct Fields<'a> { $(pub $name: Json<'a>),+ }

        /// The keys that are read, as CloudTrail spells them.
        pub(super) const KEYS: &[&str] = &[$($key),+];

        impl<'a> Fields<'a> {
            /// Takes the values in the order of `KEYS`, and one more that is not read.
            fn new([$($name),+, _]: [Json<'a>; KEYS.len() + 1]) -> Self {
                Self { $($name),+ }
            }
        }
    };
}

fields!(
    identity = "userIdentity",
    time = "eventTime",
    source = "eventSource",
    name = "eventName",
    region = "awsRegion",
    address = "sourceIPAddress",
    agent = "userAgent",
    error_code = "errorCode",
    error_message = "errorMessage",
    parameters = "requestParameters",
    response = "responseElements",
    request_id = "requestID",
    event_id = "eventID",
    read_only = "readOnly",
    resources = "resources",
    account = "recipientAccountId",
    shared_id = "sharedEventID",
    endpoint = "vpcEndpointId",
    tls = "tlsDetails",
    addendum = "addendum"
);

/// Keys that most records have and nothing reads.
const UNREAD: [&str; 5] = [
    "eventVersion",
    "eventType",
    "managementEvent",
    "eventCategory",
    "additionalEventData",
];

/// How a member with a usual key starts: `"key":`, padded with zeros.
#[derive(Clone, Copy)]
struct Start {
    words: [u64; 3],
    masks: [u64; 3],
    length: u8,
    field: u8,
}

/// No two usual keys share a place, which the building of the table checks.
const fn place(first_eight: u64) -> usize {
    (first_eight.wrapping_mul(MULTIPLIER) >> 58) as usize
}
const MULTIPLIER: u64 = 0xfa1b_1bf1_3879_399b;

/// Looking a key up costs no branch, where comparing it with each in turn costs a misprediction.
static STARTS: [Start; 64] = {
    let mut table = [Start {
        words: [1; 3],
        masks: [0; 3],
        length: 0,
        field: 0,
    }; 64];
    let mut index = 0;
    while index < KEYS.len() + UNREAD.len() {
        let (key, field) = if index < KEYS.len() {
            (KEYS[index], index)
        } else {
            (UNREAD[index - KEYS.len()], KEYS.len())
        };
        let mut start = Start {
            words: [0; 3],
            masks: [0; 3],
            length: key.len() as u8 + 3,
            field: field as u8,
        };
        let mut at = 0;
        while at < key.len() + 3 {
            let byte = if at == 0 || at == key.len() + 1 {
                b'"'
            } else if at > key.len() {
                b':'
            } else {
                key.as_bytes()[at - 1]
            };
            start.words[at / 8] |= (byte as u64) << (at % 8 * 8);
            start.masks[at / 8] |= 0xff << (at % 8 * 8);
            at += 1;
        }
        let place = place(start.words[0] >> 8 | start.words[1] << 56);
        assert!(
            table[place].length == 0,
            "two keys share a place; choose another multiplier"
        );
        table[place] = start;
        index += 1;
    }
    table
};

/// The last byte that a value must have, by its first. Numbers are left to the general path.
static LAST_BYTES: [u16; 256] = {
    let (mut table, pairs, mut at) = ([u16::MAX; 256], b"\"\"{}[]nltefe", 0);
    while at < pairs.len() {
        table[pairs[at] as usize] = pairs[at + 1] as u16;
        at += 2;
    }
    table
};

impl<'a> Fields<'a> {
    /// Takes an object and the places of its own commas. `None` when a member is malformed.
    pub fn split(object: &'a [u8], commas: &[u32]) -> Option<Self> {
        let mut values = [Json::default(); KEYS.len() + 1];
        let mut start = 1;
        for at in 0..=commas.len() {
            let end = commas
                .get(at)
                .map_or(object.len() - 1, |&comma| comma as usize);
            let (field, value) = match usual_member(&object[start..], end - start) {
                Some(member) => member,
                None => any_member(&object[start..end])?,
            };
            (values[field], start) = (value, end + 1);
        }
        (object.last() == Some(&b'}')).then(|| Self::new(values))
    }
}

/// A member of `length` bytes as CloudTrail writes it: a usual key, and no white space.
#[inline(always)]
fn usual_member(text: &[u8], length: usize) -> Option<(usize, Json<'_>)> {
    let chunks = text.first_chunk::<24>()?.as_chunks::<8>().0;
    let words = [0, 1, 2].map(|at| u64::from_le_bytes(chunks[at]));
    let start = &STARTS[place(words[0] >> 8 | words[1] << 56)];
    let difference = (0..3).fold(0, |difference, at| {
        difference | (words[at] & start.masks[at]) ^ start.words[at]
    });
    let value @ [first, .., last] = text.get(usize::from(start.length)..length)? else {
        return None;
    };
    (difference == 0 && LAST_BYTES[usize::from(*first)] == u16::from(*last))
        .then_some((start.field.into(), Json(value)))
}

#[cold]
fn any_member(member: &[u8]) -> Option<(usize, Json<'_>)> {
    let member = member.trim_ascii();
    if member.is_empty() {
        return Some((KEYS.len(), Json::default()));
    }
    let (key, rest) = member.split_at(string_length(member).filter(|_| member[0] == b'"')?);
    let value = rest
        .trim_ascii_start()
        .strip_prefix(b":")?
        .trim_ascii_start();
    match value {
        [b'"', .., b'"'] | [b'{', .., b'}'] | [b'[', .., b']'] | b"null" | b"true" | b"false" => {}
        [b'-' | b'0'..=b'9', ..] if value[value.len() - 1].is_ascii_digit() => {}
        _ => return None,
    }
    let key = Json(key).text();
    Some((
        KEYS.iter()
            .position(|known| known.eq_ignore_ascii_case(&key))
            .unwrap_or(KEYS.len()),
        Json(value),
    ))
}
