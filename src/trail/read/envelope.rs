//! Tells a record from the wrappers that other services put around one, and hands each record to
//! the tally's visitor. `stream` and `table` bring it their objects.
//!
//! `depth` counts the wrappers that are already off.

use std::borrow::Cow;
use std::io::Read;

use base64::Engine;

use super::fault::Fault;
use super::limits::MAX_RECORD_BYTES;
use super::row::row_to_json;
use super::split::{Split, split};
use super::tally::{Tally, Visit};
use crate::trail::fields::Fields;
use crate::trail::json::Json;
use crate::trail::record::Record;

const MAX_WRAPPERS: u8 = 6;

/// Keys of a list of records: in a delivery, in LookupEvents and in CloudWatch Logs.
const CONTAINER_KEYS: [&str; 3] = ["Records", "Events", "logEvents"];
/// Keys of one record: in LookupEvents, EventBridge, CloudWatch Logs and Logs Insights.
const RECORD_KEYS: [&str; 4] = ["CloudTrailEvent", "detail", "message", "@message"];
/// Keys of what CloudTrail writes besides calls.
const NO_CALL_KEYS: [&str; 3] = ["logFiles", "insightDetails", "aggregations"];

const NO_CALLS_NOTE: &str =
    "Digest, Insights and aggregated events hold no calls, and were passed over.";
const MORE_PAGES_NOTE: &str = "An export ends with a NextToken. \
    Unless its later pages are among the inputs, events are missing.";

/// Reads JSON that is already in memory, passing over whatever is no record.
pub(crate) fn read_text(text: &str, visit: Visit<'_>) {
    read_embedded(text, &mut Tally::new(visit), 0);
}

pub(super) fn is_container(key: Json<'_>) -> bool {
    is_one_of(key, &CONTAINER_KEYS)
}

fn is_one_of(key: Json<'_>, names: &[&str]) -> bool {
    names.iter().any(|name| key.is_key(name))
}

/// Reads an object whose top-level fields have been found.
pub(super) fn read(text: &[u8], fields: &Fields<'_>, tally: &mut Tally<'_>, depth: u8) {
    if is_wrapper(text, fields) {
        unwrap(Json(text), tally, depth + 1);
    } else if is_bare(fields) && fields.time.is_absent() && fields.source.is_absent() {
        tally.fault(Fault::OtherObject);
    } else if depth <= MAX_WRAPPERS && has_objects_as_text(fields) {
        read_athena_row(Json(text), tally);
    } else {
        tally.recognised = true;
        match Record::visit(text, fields, tally.visit) {
            Ok(()) => tally.records += 1,
            Err(error) => tally.fault(Fault::Record(error)),
        }
    }
}

fn is_wrapper(text: &[u8], fields: &Fields<'_>) -> bool {
    if fields.name.is_absent() && fields.identity.is_absent() {
        return true;
    }
    // Notifications have sources such as `aws:s3`, where records have a host name.
    if fields.source.0.starts_with(b"\"aws:") {
        return true;
    }
    // LookupEvents repeats some fields outside the record, with the time in the local zone.
    is_bare(fields) && !Json(text).get("CloudTrailEvent").is_absent()
}

fn is_bare(fields: &Fields<'_>) -> bool {
    fields.region.is_absent() && fields.identity.is_absent()
}

fn has_objects_as_text(fields: &Fields<'_>) -> bool {
    [fields.identity, fields.parameters, fields.response]
        .iter()
        .any(|field| field.0.starts_with(b"\"{"))
}

/// A row of Athena's table as JSON, with its objects as text.
fn read_athena_row(row: Json<'_>, tally: &mut Tally<'_>) {
    let cells: Vec<_> = row
        .members()
        .map(|(key, value)| (key.text(), unquoted(value)))
        .collect();
    let record = row_to_json(
        cells
            .iter()
            .map(|(key, cell)| (key.as_ref(), cell.as_ref())),
    );
    // This depth keeps text that is still no object from coming back here.
    read_embedded(&record, tally, MAX_WRAPPERS + 1);
}

/// A string's text, or any other value as it is spelt.
fn unquoted(value: Json<'_>) -> Cow<'_, str> {
    if value.is_text() {
        value.text()
    } else {
        String::from_utf8_lossy(value.0)
    }
}

/// Reads one object, or a list of them, that lay in a string or a cell.
pub(super) fn read_embedded(text: &str, tally: &mut Tally<'_>, depth: u8) {
    let text = text.trim_ascii().as_bytes();
    if text.starts_with(b"[") && depth < MAX_WRAPPERS {
        for item in Json(text).items() {
            read_value(item, tally, depth + 1);
        }
    } else if let Some(fields) = fields_of(text) {
        read(text, &fields, tally, depth);
    } else {
        tally.fault(Fault::BrokenEntry);
    }
}

/// `None` unless the text is exactly one sound object.
fn fields_of(text: &[u8]) -> Option<Fields<'_>> {
    let mut commas = Vec::new();
    let whole = Split::Whole { length: text.len() };
    if text.starts_with(b"{") && split(text, &mut commas) == whole {
        Fields::split(text, &commas)
    } else {
        None
    }
}

fn read_value(value: Json<'_>, tally: &mut Tally<'_>, depth: u8) {
    read_embedded(&unquoted(value), tally, depth);
}

/// Reads what the first member with a known key holds.
fn unwrap(object: Json<'_>, tally: &mut Tally<'_>, depth: u8) {
    if depth > MAX_WRAPPERS {
        tally.fault(Fault::TooManyWrappers);
        return;
    }
    // CloudWatch Logs sends these to see whether a subscriber can be reached.
    if object.get("messageType").text() == "CONTROL_MESSAGE" {
        tally.recognised = true;
        return;
    }
    for (key, value) in object.members() {
        if is_one_of(key, &NO_CALL_KEYS) {
            tally.note(NO_CALLS_NOTE);
            tally.recognised = true;
        } else if is_container(key) && value.0.starts_with(b"[") {
            read_container(value, tally, depth);
        } else if is_one_of(key, &RECORD_KEYS) {
            read_value(value, tally, depth);
        } else if key.is_key("awslogs") {
            match subscription_payload(&value.get("data").text()) {
                Some(payload) => read_embedded(&payload, tally, depth),
                None => tally.fault(Fault::BrokenSubscription),
            }
        } else {
            continue;
        }
        return;
    }
    tally.fault(Fault::OtherObject);
}

fn read_container(list: Json<'_>, tally: &mut Tally<'_>, depth: u8) {
    let is_empty = list.items().next().is_none();
    tally.recognised |= is_empty;
    for item in list.items() {
        read_value(item, tally, depth);
    }
}

/// The JSON that a CloudWatch Logs subscription sends as gzip in base64.
fn subscription_payload(data: &str) -> Option<String> {
    let packed = base64::engine::general_purpose::STANDARD
        .decode(data)
        .ok()?;
    let mut payload = String::new();
    flate2::read::MultiGzDecoder::new(&packed[..])
        .take(MAX_RECORD_BYTES as u64)
        .read_to_string(&mut payload)
        .ok()?;
    (payload.len() < MAX_RECORD_BYTES).then_some(payload)
}

/// Takes what follows a container's array, from its `]`.
pub(super) fn note_more_pages(tail: &[u8], tally: &mut Tally<'_>) {
    if tail.len() <= b"]}".len() {
        return;
    }
    let object = [b"{", &tail[1..]].concat();
    if !Json(&object).get("NextToken").is_absent() {
        tally.note(MORE_PAGES_NOTE);
    }
}
