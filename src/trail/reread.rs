//! Goes back to the sources for the whole records, which no batch keeps.

use serde_json::Value;

use super::client::client_of;
use super::parallel::in_parallel;
use super::progress::Progress;
use super::read::{Decoder, Outcome, Visit};
use super::record::Record;
use super::source::{Place, Source};
use crate::model::{Activity, EventId, Occurrence};
use crate::text::printable;

const AROUND_SECONDS: i64 = 300;
const MAX_CALLS: usize = 2000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RereadError {
    #[error("this failure was pasted, so it has no record")]
    Pasted,
    #[error("{input}: {cause}")]
    Gone { input: String, cause: String },
}

fn each_record(source: &Source, decoder: &mut Decoder, visit: Visit<'_>) -> Outcome {
    match &source.place {
        Place::Stored(part) => Outcome::of_part(&source.name, part.each_record(visit)),
        _ => decoder.read(source, visit),
    }
}

/// Ids may be masked, so the id alone is not enough.
fn is_record_of(record: &Record<'_>, occurrence: Occurrence) -> bool {
    record.id == occurrence.id && record.time == occurrence.time && record.error().is_some()
}

fn find<T>(
    sources: &[Source],
    occurrence: Occurrence,
    take: impl Fn(&Record<'_>) -> T,
) -> Result<T, RereadError> {
    let source = sources
        .get(occurrence.source as usize)
        .ok_or(RereadError::Pasted)?;
    let mut found = None;
    let outcome = each_record(source, &mut Decoder::new(false), &mut |record| {
        if found.is_none() && is_record_of(record, occurrence) {
            found = Some(take(record));
        }
    });
    let cause = outcome
        .skipped
        .first()
        .map_or("the record is no longer there", |skipped| &skipped.reason);
    found.ok_or_else(|| RereadError::Gone {
        input: printable(&source.name).into_owned(),
        cause: cause.to_owned(),
    })
}

/// The failure's record, without secrets.
pub(crate) fn record_of(sources: &[Source], occurrence: Occurrence) -> Result<Value, RereadError> {
    find(sources, occurrence, |record| record.scrubbed())
}

/// What the same caller did in the five minutes on either side, in time order.
pub(crate) fn activity_around(
    sources: &[Source],
    occurrence: Occurrence,
) -> Result<Vec<Activity>, RereadError> {
    let actor = find(sources, occurrence, |record| client_of(record.fields).actor)?;
    let (calls, _) = in_parallel(
        sources,
        &Progress::default(),
        |calls: &mut Vec<_>, decoder, index| {
            each_record(&sources[index], decoder, &mut |record| {
                let is_near = (record.time.0 - occurrence.time.0).abs() <= AROUND_SECONDS;
                if is_near && client_of(record.fields).actor == actor {
                    calls.push((record.id, activity(record, occurrence)));
                    if calls.len() > 2 * MAX_CALLS {
                        keep_nearest(calls, occurrence);
                    }
                }
            })
        },
        |_| {},
    );
    let mut calls = calls.into_iter().flatten().collect();
    keep_nearest(&mut calls, occurrence);
    calls.sort_by_key(|(id, call)| (call.time, *id));
    Ok(calls.into_iter().map(|(_, call)| call).collect())
}

fn activity(record: &Record<'_>, occurrence: Occurrence) -> Activity {
    let code = record.error().map(|failed| failed.code).unwrap_or_default();
    Activity {
        time: record.time,
        call: printable(&format!("{}:{}", record.service, record.operation)).into_owned(),
        error_code: printable(&code).into_owned(),
        is_the_failure: is_record_of(record, occurrence),
        record: record.scrubbed(),
    }
}

fn keep_nearest(calls: &mut Vec<(EventId, Activity)>, occurrence: Occurrence) {
    calls.sort_by_key(|(id, call)| {
        (
            !call.is_the_failure,
            (call.time.0 - occurrence.time.0).abs(),
            call.time,
            *id,
        )
    });
    calls.dedup_by(|(id, call), (known_id, known)| {
        id == known_id && call.time == known.time && call.call == known.call
    });
    calls.truncate(MAX_CALLS);
}
