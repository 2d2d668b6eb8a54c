//! Tells which records of failures are one call. CloudTrail delivers some twice, logs a
//! cross-account call on both sides, and corrects some later. But people also mask ids, so an equal
//! id is never enough.

use foldhash::{HashMap, HashSet};
use polars::prelude::*;
use rayon::prelude::*;

use crate::model::{EventId, Occurrence};
use crate::trail::Stamp;
use crate::trail::columns::{Call, Client, Refusal, is_owners_copy};
use crate::trail::frame::narrow;

/// One record of a failure, by the numbers of its values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Row {
    pub stamp: Stamp,
    pub resource: u32,
    pub client: u32,
    pub request: u32,
    pub request_id: EventId,
    pub refusal: u32,
    pub twin: u32,
    pub source: u32,
}

/// The values themselves.
#[derive(Clone, Copy)]
pub(super) struct Described<'t> {
    pub call: Call<'t>,
    pub refusal: Refusal<'t>,
    pub client: Client<'t>,
    pub shared_id: &'t str,
    pub original_id: &'t str,
}

impl Row {
    pub fn occurrence(self, target: u32) -> Occurrence {
        let Self {
            stamp: Stamp { time, id },
            client,
            request,
            source,
            ..
        } = self;
        Occurrence {
            time,
            id,
            target,
            client,
            request,
            source,
        }
    }
}

impl Described<'_> {
    /// The console's CSV has neither the message nor the caller's ARN.
    fn is_abridged(&self) -> bool {
        self.refusal.error_message.is_empty() && self.client.identity_type.is_empty()
    }
}

/// Whether each row of the frame stands for a call of its own.
pub(super) fn without_repeats<'t>(
    frame: &DataFrame,
    row_at: impl Fn(u32) -> Row + Sync,
    describe: impl Fn(Row) -> Described<'t> + Sync,
) -> PolarsResult<Vec<bool>> {
    let stamps = Stamp::all_in(frame)?;
    let twins = narrow(frame, "twin")?;
    let mut by_time: Vec<_> = stamps.times.iter().copied().zip(0_u32..).collect();
    by_time.par_sort_unstable();
    // Twin 0 is the least, so it is the empty one if any record has no twin.
    let first = twins.iter().position(|&twin| twin == 0);
    let all_have_twins = first.is_none_or(|at| has_twin(&describe(row_at(at as u32))));

    // All records of one call have the same time.
    let seconds = by_time.par_chunk_by(|(one, _), (next, _)| one == next);
    let doubtful = seconds.filter(|second| {
        let rows = second.iter().map(|&(_, at)| at);
        let has_twins = all_have_twins || rows.clone().any(|at| twins[at as usize] != 0);
        second.len() > 1 && (has_twins || share_an_id(rows.map(|at| stamps.at(at).id).collect()))
    });
    let repeated = doubtful.flat_map_iter(|second| {
        let entries = second.iter().map(|&(_, at)| {
            let row = row_at(at);
            Entry {
                row,
                at,
                values: describe(row),
            }
        });
        repeats(entries.collect())
    });
    let mut is_kept = vec![true; frame.height()];
    for at in repeated.collect::<Vec<_>>() {
        is_kept[at as usize] = false;
    }
    Ok(is_kept)
}

fn share_an_id(mut ids: Vec<EventId>) -> bool {
    ids.sort_unstable();
    ids.windows(2).any(|pair| pair[0] == pair[1])
}

fn has_twin(values: &Described<'_>) -> bool {
    !values.shared_id.is_empty() || !values.original_id.is_empty()
}

struct Entry<'t> {
    row: Row,
    at: u32,
    values: Described<'t>,
}

/// The rows of one second that only tell of another's call again.
fn repeats(mut entries: Vec<Entry<'_>>) -> Vec<u32> {
    // The record that says most comes first, and is the one kept.
    entries.sort_by_key(|Entry { values, row, .. }| {
        (
            values.is_abridged(),
            is_owners_copy(values.client),
            !values.original_id.is_empty(),
            *row,
        )
    });
    let mut calls = HashSet::default();
    let mut ids = HashSet::default();
    let mut accounts_sharing = HashMap::default();
    let mut repeats = Vec::new();
    for Entry { row, at, values } in entries {
        let Described {
            call,
            refusal,
            client,
            shared_id,
            original_id,
        } = values;
        let id = if original_id.is_empty() {
            row.stamp.id
        } else {
            EventId::of(original_id)
        };
        let kind = (call.service, call.operation, refusal.error_code);
        let is_new_id = ids.insert((id, kind));
        let is_new_call = calls.insert((
            id,
            row.request_id,
            call,
            refusal.error_code,
            client.session,
            row.resource,
        ));
        let is_another_form = !is_new_id && (values.is_abridged() || !original_id.is_empty());
        let is_other_side = !shared_id.is_empty()
            && *accounts_sharing
                .entry((shared_id, kind))
                .or_insert(call.account_id)
                != call.account_id
            && (is_owners_copy(client) || client.session.is_empty());
        if !is_new_call || is_another_form || is_other_side {
            repeats.push(at);
        }
    }
    repeats
}
