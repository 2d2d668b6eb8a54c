//! What one thread keeps of the records that it reads.

use foldhash::HashMap;
use polars::prelude::DataFrame;

use super::change;
use super::frames::{self, EXPECTED, FailureRow, SuccessRow};
use super::history::{Sighting, Stamp};
use super::names::{self, Names};
use super::record::Record;
use super::{failure, identity, noise};
use crate::edit::Change;
use crate::model::{Event, EventId, Time};

/// Fresh memory is slow, so rows pass through one small buffer on their way into frames.
const ROWS_PER_FRAME: usize = 1 << 14;
/// After this many frames memory matters more than time, and successes are gathered in larger lots and summarised.
const PLAIN_FRAMES: usize = 48;
const ROWS_PER_SUMMARY: usize = 1 << 19;

#[derive(Default)]
pub(crate) struct Collector {
    pub records: u64,
    pub span: Option<(Time, Time)>,
    pub saw_iam_region: bool,
    /// The earliest failure of each kind, with its call key.
    pub kinds: HashMap<u64, (u64, Event)>,
    pub changes: Vec<Change>,
    pub sightings: HashMap<String, Sighting>,
    /// Event ids that are no UUIDs, one a line.
    pub odd_ids: String,
    failures: Vec<FailureRow>,
    successes: Vec<SuccessRow>,
    failure_frames: Vec<DataFrame>,
    success_frames: Vec<DataFrame>,
}

impl Collector {
    pub fn add(&mut self, record: &Record<'_>, source: u32) {
        let stamp = Stamp {
            time: record.time,
            id: record.id,
        };
        self.count(stamp, record.id_text);
        self.saw_iam_region |= is_iam_region(record.region);
        if let Some((code, message)) = record.error() {
            return self.add_failure(record, &code, &message, source);
        }
        self.add_success(
            record.call_key(),
            names::names_of(record),
            stamp,
            record.is_read(),
        );
        names::sightings(record, &mut |arn| {
            self.add_sighting(arn, stamp, || record.operation)
        });
        self.changes.extend(change::read(record));
    }

    pub fn count(&mut self, stamp: Stamp, id_text: &str) {
        self.records += 1;
        let (first, last) = self.span.unwrap_or((stamp.time, stamp.time));
        self.span = Some((first.min(stamp.time), last.max(stamp.time)));
        if !stamp.id.is_uuid() {
            self.odd_ids.extend([id_text, "\n"]);
        }
    }

    pub fn add_success(&mut self, call: u64, names: Names, stamp: Stamp, is_read: bool) {
        let named = names
            .iter()
            .enumerate()
            .take_while(|&(index, &name)| index == 0 || name != 0);
        self.successes
            .extend(named.map(|(_, &name)| SuccessRow::new(call, name, stamp, is_read)));
        let summarises = self.success_frames.len() >= PLAIN_FRAMES;
        if self.successes.len()
            >= if summarises {
                ROWS_PER_SUMMARY
            } else {
                ROWS_PER_FRAME
            }
        {
            if summarises {
                frames::summarise(&mut self.successes);
            }
            self.success_frames
                .push(frames::of_successes(&self.successes));
            self.successes.clear();
        }
    }

    pub fn add_sighting<'o>(&mut self, arn: &str, stamp: Stamp, operation: impl Fn() -> &'o str) {
        match self.sightings.get_mut(arn) {
            Some(known) => known.widen(stamp, stamp, operation),
            None => {
                self.sightings.insert(
                    arn.into(),
                    Sighting {
                        arn: arn.into(),
                        first: stamp,
                        last: stamp,
                        operation: operation().into(),
                    },
                );
            }
        }
    }

    fn add_failure(&mut self, record: &Record<'_>, code: &str, message: &str, source: u32) {
        let fields = record.fields;
        let mut kind = EXPECTED;
        if !noise::is_expected(record.service, record.operation, code, message) {
            kind = failure::kind_key(record, code, message);
            if self
                .kinds
                .get(&kind)
                .is_none_or(|(_, known)| (record.time, record.id) < (known.time, known.id))
            {
                self.kinds.insert(
                    kind,
                    (record.call_key(), failure::event(record, code, message)),
                );
            }
        }
        // A cross-account call is logged twice, and a correction repeats the record that it corrects.
        let same_as = [fields.shared_id, fields.addendum.get("originalEventID")]
            .into_iter()
            .find(|id| !id.is_absent());
        let EventId(high, low) = same_as.map_or(record.id, |id| EventId::of(&id.text()));
        self.failures.push(FailureRow {
            kind,
            attempt: high ^ low.rotate_left(17).wrapping_mul(0x9e37_79b9_7f4a_7c15),
            request: request_key(&fields.request_id.text()),
            stamp: Stamp {
                time: record.time,
                id: record.id,
            },
            source,
            name: names::names_of(record)[0],
            is_owners_copy: identity::is_owners_copy(fields.identity),
        });
        if self.failures.len() >= ROWS_PER_FRAME {
            self.failure_frames
                .push(frames::of_failures(&self.failures));
            self.failures.clear();
        }
    }

    /// The frames of failures and of successes.
    pub fn take_frames(&mut self) -> (Vec<DataFrame>, Vec<DataFrame>) {
        self.failure_frames
            .push(frames::of_failures(&std::mem::take(&mut self.failures)));
        self.success_frames
            .push(frames::of_successes(&std::mem::take(&mut self.successes)));
        (
            std::mem::take(&mut self.failure_frames),
            std::mem::take(&mut self.success_frames),
        )
    }
}

pub(crate) fn request_key(request_id: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(request_id.as_bytes())
}

/// Where each partition logs IAM's events.
pub(crate) fn is_iam_region(region: &str) -> bool {
    matches!(region, "us-east-1" | "us-gov-west-1" | "cn-north-1")
}
