//! What the logs show, ready to be asked.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use polars::prelude::PolarsResult;

use super::collect::{Collector, request_key};
use super::frames::{self, EXPECTED, SuccessRow};
use crate::edit::{Change, Entity};
use crate::model::{Arn, Coverage, Event, EventId, Occurrence, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stamp {
    pub time: Time,
    pub id: EventId,
}

/// Successful calls showed that this ARN exists.
#[derive(Clone, Debug)]
pub(crate) struct Sighting {
    pub arn: String,
    pub first: Stamp,
    pub last: Stamp,
    /// The operation of the first.
    pub operation: String,
}

impl Sighting {
    pub(crate) fn widen<'o>(&mut self, first: Stamp, last: Stamp, operation: impl Fn() -> &'o str) {
        if first < self.first {
            (self.first, self.operation) = (first, operation().to_owned());
        }
        self.last = self.last.max(last);
    }
}

/// Failures that are the same but for time and session.
#[derive(Debug)]
pub(crate) struct Failure {
    /// The earliest.
    pub event: Event,
    /// In time order.
    pub occurrences: Vec<Occurrence>,
    requests: Vec<u64>,
    call: u64,
}

#[derive(Debug, Default)]
pub(crate) struct History {
    pub coverage: Coverage,
    pub failures: Vec<Failure>,
    /// In time order.
    changes: Vec<Change>,
    changes_by_entity: HashMap<Entity, Vec<usize>>,
    /// By the last part of the ARN, in lower case.
    sightings: HashMap<String, Vec<Sighting>>,
    successes: Vec<SuccessRow>,
    odd_ids: HashMap<EventId, String>,
}

impl History {
    pub(crate) fn merge(
        mut collectors: Vec<Collector>,
        mut coverage: Coverage,
    ) -> PolarsResult<Self> {
        let mut history = Self::default();
        let (mut failure_frames, mut success_frames) = (Vec::new(), Vec::new());
        let mut kinds: HashMap<u64, (u64, Event)> = HashMap::default();
        let mut sightings: BTreeMap<String, Sighting> = BTreeMap::new();
        for collector in &mut collectors {
            let (failures, successes) = collector.take_frames();
            failure_frames.extend(failures);
            success_frames.extend(successes);
            history.changes.append(&mut collector.changes);
            for (key, kind) in collector.kinds.drain() {
                if kinds
                    .get(&key)
                    .is_none_or(|(_, known)| (kind.1.time, kind.1.id) < (known.time, known.id))
                {
                    kinds.insert(key, kind);
                }
            }
            for (arn, seen) in collector.sightings.drain() {
                sightings
                    .entry(arn)
                    .and_modify(|known| known.widen(seen.first, seen.last, || &seen.operation))
                    .or_insert(seen);
            }
        }
        let spans = || collectors.iter().filter_map(|collector| collector.span);
        (coverage.first_record, coverage.last_record) = (
            spans().map(|span| span.0).min(),
            spans().map(|span| span.1).max(),
        );
        coverage.records += collectors
            .iter()
            .map(|collector| collector.records)
            .sum::<u64>();
        if coverage.records > 0 && !collectors.iter().any(|collector| collector.saw_iam_region) {
            coverage.notes.push(
                "No record is from us-east-1, where IAM logs its changes. Add that region's logs to see who changed what.".into(),
            );
        }

        let rows = frames::distinct_failures(failure_frames)?;
        coverage.failures = rows.len() as u64;
        coverage.expected_failures =
            rows.iter().take_while(|row| row.kind == EXPECTED).count() as u64;
        for rows in rows.chunk_by(|one, next| one.kind == next.kind) {
            let Some((call, event)) = kinds.remove(&rows[0].kind) else {
                continue;
            };
            let occurrences = rows.iter().map(|row| Occurrence {
                time: row.stamp.time,
                id: row.stamp.id,
                source: row.source,
                name: row.name,
            });
            history.failures.push(Failure {
                event,
                call,
                occurrences: occurrences.collect(),
                requests: rows.iter().map(|row| row.request).collect(),
            });
        }
        history
            .failures
            .sort_by_key(|failure| (failure.event.time, failure.event.id));
        history.successes = frames::successes_of(
            &history
                .failures
                .iter()
                .map(|failure| failure.call)
                .collect(),
            success_frames,
        )?;
        history.index(sightings.into_values());
        history.keep_odd_ids(&collectors);
        Ok(Self {
            coverage,
            ..history
        })
    }

    /// Builds no frame.
    pub fn without_logs(inputs: &super::Inputs) -> Self {
        Self {
            coverage: Coverage {
                skipped: inputs.skipped.clone(),
                notes: inputs.notes.clone(),
                ..Coverage::default()
            },
            ..Self::default()
        }
    }

    fn index(&mut self, sightings: impl Iterator<Item = Sighting>) {
        self.changes
            .sort_by_key(|change| (change.time, change.edit.kind.order_in_a_second(), change.id));
        self.changes.dedup_by_key(|change| change.id);
        for (index, change) in self.changes.iter().enumerate() {
            self.changes_by_entity
                .entry(change.edit.entity.clone())
                .or_default()
                .push(index);
        }
        for sighting in sightings {
            self.sightings
                .entry(Arn::name_of(&sighting.arn).to_ascii_lowercase())
                .or_default()
                .push(sighting);
        }
    }

    fn keep_odd_ids(&mut self, collectors: &[Collector]) {
        if collectors
            .iter()
            .all(|collector| collector.odd_ids.is_empty())
        {
            return;
        }
        let failed = self
            .failures
            .iter()
            .flat_map(|failure| &failure.occurrences)
            .map(|occurrence| occurrence.id);
        let seen = self
            .sightings
            .values()
            .flatten()
            .flat_map(|sighting| [sighting.first.id, sighting.last.id]);
        let others = self
            .successes
            .iter()
            .map(|row| row.stamp().id)
            .chain(self.changes.iter().map(|change| change.id));
        let wanted: HashSet<_> = failed.chain(seen).chain(others).collect();
        let ids = collectors
            .iter()
            .flat_map(|collector| collector.odd_ids.lines())
            .map(|text| (EventId::of(text), text));
        let kept = ids
            .filter(|(id, _)| wanted.contains(id))
            .map(|(id, text)| (id, crate::text::printable(text).into_owned()));
        self.odd_ids = kept.collect();
    }

    pub fn is_empty(&self) -> bool {
        self.coverage.records == 0
    }

    /// The id as its record wrote it, if it had one.
    pub fn id_text(&self, id: EventId) -> Option<String> {
        if id.is_uuid() {
            Some(id.to_uuid())
        } else {
            self.odd_ids.get(&id).cloned()
        }
    }

    /// In time order.
    pub fn changes_to(
        &self,
        entity: &Entity,
    ) -> impl DoubleEndedIterator<Item = &Change> + use<'_> {
        self.changes_by_entity
            .get(entity)
            .into_iter()
            .flatten()
            .map(|&index| &self.changes[index])
    }

    pub fn changes_between(&self, from: Time, to: Time) -> &[Change] {
        let changes = &self.changes[..self.changes.partition_point(|change| change.time <= to)];
        &changes[changes.partition_point(|change| change.time < from)..]
    }

    /// The ARNs seen that end in this name.
    pub fn sightings(&self, name: &str) -> &[Sighting] {
        self.sightings
            .get(&name.rsplit('/').next().unwrap_or(name).to_ascii_lowercase())
            .map_or(&[], Vec::as_slice)
    }

    /// The same call's last success before `time`, and its first from then on. The name 0 stands for any resource.
    pub fn successes_around(
        &self,
        failure: &Failure,
        name: u32,
        time: Time,
    ) -> (Option<Stamp>, Option<Stamp>) {
        let key = |row: &SuccessRow| (row.call, if name == 0 { 0 } else { row.name });
        let rows = &self.successes[self
            .successes
            .partition_point(|row| key(row) < (failure.call, name))..];
        let mut rows = &rows[..rows.partition_point(|row| key(row) == (failure.call, name))];
        let (mut before, mut after) = (None, None::<Stamp>);
        while let Some(first) = rows.first() {
            let (named, rest) = rows.split_at(rows.partition_point(|row| row.name == first.name));
            let (earlier, later) =
                named.split_at(named.partition_point(|row| row.stamp().time < time));
            before = before.max(earlier.last().map(SuccessRow::stamp));
            after = after
                .into_iter()
                .chain(later.first().map(SuccessRow::stamp))
                .min();
            rows = rest;
        }
        (before, after)
    }

    /// The failure with this request id, and its place among its occurrences.
    pub fn by_request(&self, request_id: &str) -> Option<(&Failure, usize)> {
        let key = request_key(request_id);
        self.failures.iter().find_map(|failure| {
            Some((
                failure,
                failure
                    .requests
                    .iter()
                    .position(|&request| request == key)?,
            ))
        })
    }
}
