//! Goes back to the sources for what a `History` does not keep.

use serde_json::Value;

use super::load::{Progress, in_parallel};
use super::read::{Decoder, Outcome};
use super::record::Record;
use super::source::{Place, Source};
use crate::model::{Activity, Occurrence, Time};
use crate::store;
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

fn each_record(
    source: &Source,
    decoder: &mut Decoder,
    visit: &mut dyn FnMut(&Record<'_>),
) -> Outcome {
    match &source.place {
        Place::Part(path) => store::read_part(path, visit),
        _ => decoder.read(source, visit),
    }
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
        if record.id == occurrence.id && found.is_none() {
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
    let actor = find(sources, occurrence, |record| record.actor.to_owned())?;
    let distance = |time: Time| (time.0 - occurrence.time.0).abs();
    let keep_nearest = |calls: &mut Vec<(crate::model::EventId, Activity)>| {
        calls.sort_by_key(|(id, call)| (!call.is_the_failure, distance(call.time), *id));
        calls.dedup_by_key(|(id, _)| *id);
        calls.truncate(MAX_CALLS);
    };
    let (calls, _) = in_parallel(
        sources,
        &Progress::default(),
        |calls: &mut Vec<_>, decoder, index| {
            each_record(&sources[index], decoder, &mut |record| {
                if record.actor == actor && distance(record.time) <= AROUND_SECONDS {
                    let activity = Activity {
                        time: record.time,
                        call: printable(&format!("{}:{}", record.service, record.operation))
                            .into_owned(),
                        error_code: record
                            .error()
                            .map(|(code, _)| printable(&code).into_owned())
                            .unwrap_or_default(),
                        is_the_failure: record.id == occurrence.id,
                        record: record.scrubbed(),
                    };
                    calls.push((record.id, activity));
                    if calls.len() > 2 * MAX_CALLS {
                        keep_nearest(calls);
                    }
                }
            })
        },
    );
    let mut calls = calls.into_iter().flatten().collect();
    keep_nearest(&mut calls);
    calls.sort_by_key(|(id, call)| (call.time, *id));
    Ok(calls.into_iter().map(|(_, call)| call).collect())
}
