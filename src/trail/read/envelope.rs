//! Tells a record from the wrappers that other services put around one.

use std::io::Read;

use base64::Engine;

use super::split::{Split, split};
use super::{MAX_RECORD_BYTES, Tally, table};
use crate::trail::fields::Fields;
use crate::trail::json::Json;
use crate::trail::record::Record;

const MAX_WRAPPERS: u8 = 6;

pub(super) fn is_container(key: Json<'_>) -> bool {
    ["Records", "Events", "logEvents"]
        .iter()
        .any(|name| key.is_key(name))
}

pub(super) fn read(text: &[u8], fields: &Fields<'_>, tally: &mut Tally<'_>, depth: u8) {
    // LookupEvents repeats some fields outside the record, with the time in the local zone.
    let is_bare = fields.region.is_absent() && fields.identity.is_absent();
    let is_record = !(fields.name.is_absent() && fields.identity.is_absent()
        || fields.source.0.starts_with(b"\"aws:"));
    if !is_record || is_bare && !Json(text).get("CloudTrailEvent").is_absent() {
        return unwrap(Json(text), tally, depth + 1);
    }
    if is_bare && fields.time.is_absent() && fields.source.is_absent() {
        return tally.fault("an object is no CloudTrail record");
    }
    if depth <= MAX_WRAPPERS
        && [fields.identity, fields.parameters, fields.response]
            .iter()
            .any(|field| field.0.starts_with(b"\"{"))
    {
        // A row of Athena's table as JSON, with its objects as text.
        let cells: Vec<_> = Json(text)
            .members()
            .map(|(key, value)| {
                (
                    key.text(),
                    if value.is_text() {
                        value.text()
                    } else {
                        String::from_utf8_lossy(value.0)
                    },
                )
            })
            .collect();
        return read_embedded(
            &table::row_to_json(
                cells
                    .iter()
                    .map(|(key, cell)| (key.as_ref(), cell.as_ref())),
            ),
            tally,
            MAX_WRAPPERS + 1,
        );
    }
    tally.recognised = true;
    match Record::visit(text, fields, tally.visit) {
        Ok(()) => tally.records += 1,
        Err(cause) => tally.fault(cause),
    }
}

pub(super) fn read_embedded(text: &str, tally: &mut Tally<'_>, depth: u8) {
    let text = text.trim_ascii().as_bytes();
    if text.starts_with(b"[") && depth < MAX_WRAPPERS {
        return Json(text)
            .items()
            .for_each(|item| read_value(item, tally, depth + 1));
    }
    let mut commas = Vec::new();
    let whole =
        text.starts_with(b"{") && split(text, &mut commas) == Split::Whole { length: text.len() };
    match whole.then(|| Fields::split(text, &commas)).flatten() {
        Some(fields) => read(text, &fields, tally, depth),
        None => tally.fault("an entry holds no CloudTrail record, or a broken one"),
    }
}

fn read_value(value: Json<'_>, tally: &mut Tally<'_>, depth: u8) {
    read_embedded(
        &if value.is_text() {
            value.text()
        } else {
            String::from_utf8_lossy(value.0)
        },
        tally,
        depth,
    );
}

fn unwrap(object: Json<'_>, tally: &mut Tally<'_>, depth: u8) {
    if depth > MAX_WRAPPERS {
        return tally.fault("records are wrapped too deeply");
    }
    if object.get("messageType").text() == "CONTROL_MESSAGE" {
        return tally.recognised = true;
    }
    for (key, value) in object.members() {
        if key.is_key("logFiles") || key.is_key("insightDetails") || key.is_key("aggregations") {
            tally.note(
                "Digest, Insights and aggregated events hold no calls, and were passed over.",
            );
            return tally.recognised = true;
        } else if is_container(key) && value.0.starts_with(b"[") {
            tally.recognised |= value.items().next().is_none();
            return value
                .items()
                .for_each(|item| read_value(item, tally, depth));
        } else if ["CloudTrailEvent", "detail", "message", "@message"]
            .iter()
            .any(|name| key.is_key(name))
        {
            return read_value(value, tally, depth);
        } else if key.is_key("awslogs") {
            return match subscription_payload(&value.get("data").text()) {
                Some(payload) => read_embedded(&payload, tally, depth),
                None => tally.fault("awslogs.data is not gzip in base64, or is too large"),
            };
        }
    }
    tally.fault("an object is no CloudTrail record");
}

fn subscription_payload(data: &str) -> Option<String> {
    let packed = base64::engine::general_purpose::STANDARD
        .decode(data)
        .ok()?;
    let mut payload = String::new();
    flate2::read::MultiGzDecoder::new(&packed[..])
        .take(MAX_RECORD_BYTES as u64)
        .read_to_string(&mut payload)
        .ok()?;
    Some(payload).filter(|payload| payload.len() < MAX_RECORD_BYTES)
}

/// Takes what follows a container's array, from its `]`.
pub(super) fn note_more_pages(tail: &[u8], tally: &mut Tally<'_>) {
    if tail.len() > 2
        && !Json(&[b"{", &tail[1..]].concat())
            .get("NextToken")
            .is_absent()
    {
        tally.note("An export ends with a NextToken. Unless its later pages are among the inputs, events are missing.");
    }
}
