//! Tells which records of failures are one call. CloudTrail delivers some twice, logs a
//! cross-account call on both sides, and corrects some later. But people also mask ids, so an equal
//! id is never enough.

use foldhash::{HashMap, HashSet};
use polars::prelude::*;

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
    row_at: impl Fn(u32) -> Row,
    describe: impl Fn(Row) -> Described<'t>,
) -> PolarsResult<Vec<bool>> {
    let times = narrow(frame, "time")?;
    let by_time = frame.column("time")?.arg_sort(SortOptions::default());
    let by_time = by_time.rechunk();
    let mut is_kept = vec![true; frame.height()];
    let mut second = Vec::new();
    // All records of one call have the same time.
    for rows in by_time
        .cont_slice()?
        .chunk_by(|&one, &next| times[one as usize] == times[next as usize])
    {
        second.clear();
        second.extend(rows.iter().map(|&at| (row_at(at), at)));
        second.sort_unstable();
        let may_repeat = second.windows(2).any(|pair| {
            let (one, next) = (pair[0].0, pair[1].0);
            // Twin 0 is the least, so it is the empty one wherever a record has no twin.
            one.stamp.id == next.stamp.id || one.twin != 0 || next.twin != 0
        });
        if may_repeat || (second.len() > 1 && has_twin(&describe(second[0].0))) {
            let described = second.iter().map(|&(row, at)| Entry {
                row,
                at,
                values: describe(row),
            });
            for at in repeats(described.collect()) {
                is_kept[at as usize] = false;
            }
        }
    }
    Ok(is_kept)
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
    entries.sort_by_key(|Entry { values, .. }| {
        (
            values.is_abridged(),
            is_owners_copy(values.client),
            !values.original_id.is_empty(),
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
