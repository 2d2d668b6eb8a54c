//! Joins each batch's successes with the failures, and keeps the ones next to a failure in time.

use foldhash::HashMap;
use polars::prelude::*;

use super::distinct::{groups_of, joined};
use super::failures::Failures;
use crate::model::Time;
use crate::trail::columns::Call;
use crate::trail::frame::{Texts, frame_of, narrow, narrow_column, text_column};
use crate::trail::names::{self, ANY, SEPARATOR};
use crate::trail::{EventBatch, Stamp};

/// Successes in time order: for every failure, the last before it and the first after it at least.
#[derive(Default)]
pub(super) struct Worked(Vec<Stamp>);

impl Worked {
    pub fn last_before(&self, time: Time) -> Option<Stamp> {
        self.0[..self.0.partition_point(|success| success.time < time)]
            .last()
            .copied()
    }

    pub fn first_from(&self, time: Time) -> Option<Stamp> {
        self.0
            .get(self.0.partition_point(|success| success.time < time))
            .copied()
    }
}

/// How one call that has also failed fared, on whatever resource.
#[derive(Default)]
pub(super) struct CallSuccesses {
    pub worked: Worked,
    /// These two are kept only if one of its failures names no resource.
    /// The last success on each resource.
    pub last_on_resource: HashMap<String, Time>,
    pub last_on_name: HashMap<String, Time>,
}

#[derive(Default)]
pub(super) struct Successes {
    /// By the call's number.
    pub of_calls: Vec<CallSuccesses>,
    pub on_targets: HashMap<u32, Worked>,
}

/// What the failures ask of every batch.
pub(super) struct Wanted<'f> {
    failures: &'f Failures,
    /// A `Call`, and its `failed_call`.
    calls: DataFrame,
    /// `failed_call`, `name` and `target`: one name that a success on the target must have.
    targets: DataFrame,
    /// By call: the distinct times at which it failed, in order.
    times: Vec<Vec<u32>>,
    has_unnamed_failure: Vec<bool>,
}

/// What one batch answers.
#[derive(Default)]
pub(super) struct Found {
    of_calls: Vec<(u32, Stamp)>,
    on_targets: Vec<(u32, Stamp)>,
    last_on_resource: Vec<(u32, String, Time)>,
}

impl<'f> Wanted<'f> {
    /// With `has_hashes`, some batch is from a store that kept only hashes of names.
    pub fn new(failures: &'f Failures, has_hashes: bool) -> PolarsResult<Self> {
        let call_count = failures.calls.height();
        let mut times = vec![Vec::new(); call_count];
        let mut is_wanted = vec![false; failures.targets.len()];
        let mut has_unnamed_failure = vec![false; call_count];
        for failure in &failures.all {
            let call = failure.call as usize;
            for occurrence in &failure.occurrences {
                is_wanted[occurrence.target as usize] = true;
                if times[call].last() != Some(&(occurrence.time.0 as u32)) {
                    times[call].push(occurrence.time.0 as u32);
                }
            }
            has_unnamed_failure[call] |=
                failures.resource(failure.occurrences[0].target).is_empty();
        }
        for times in &mut times {
            times.sort_unstable();
            times.dedup();
        }
        // A call whose failures are all expected needs no answer.
        let has_failed = BooleanChunked::from_iter_values(
            PlSmallStr::EMPTY,
            times.iter().map(|times| !times.is_empty()),
        );
        let calls = failures
            .calls
            .with_row_index("failed_call".into(), None)?
            .filter(&has_failed)?;
        let named = (0..).zip(is_wanted).filter(|&(target, is_wanted)| {
            is_wanted && !matches!(failures.resource(target), "" | ANY)
        });
        let targets = key_names(
            failures,
            named.map(|(target, _)| target).collect(),
            has_hashes,
        );
        Ok(Self {
            failures,
            calls,
            targets,
            times,
            has_unnamed_failure,
        })
    }

    pub fn find_in(&self, batch: &EventBatch) -> PolarsResult<Found> {
        let events = &batch.successes;
        let mut found = Found::default();
        if events.rows.height() == 0 {
            return Ok(found);
        }
        let calls = joined(
            &batch.calls.with_row_index("call".into(), None)?,
            &self.calls,
            &Call::COLUMNS,
        )?;
        // Most calls have never failed, and a mask drops their rows for less than a join does.
        let mut has_failed = vec![false; batch.calls.height()];
        for &call in narrow(&calls, "call")? {
            has_failed[call as usize] = true;
        }
        let mask = narrow(&events.rows, "call")?
            .iter()
            .map(|&call| has_failed[call as usize]);
        let rows = events
            .rows
            .filter(&BooleanChunked::from_iter_values(PlSmallStr::EMPTY, mask))?;
        let mut rows = joined(&rows, &calls.select(["call", "failed_call"])?, &["call"])?;
        if rows.height() == 0 {
            return Ok(found);
        }
        rows.with_column(self.gaps(&rows)?)?;
        found.of_calls = ends_of_gaps(&rows, "failed_call")?;

        let resources = Texts::new(&events.resources, ["resource"])?;
        let used = self.resources_used(&rows, &resources, &mut found)?;
        let on_targets = joined(
            &rows,
            &self.targets_met(&used, &resources)?,
            &["failed_call", "resource"],
        )?;
        found.on_targets = ends_of_gaps(&on_targets, "target")?;
        Ok(found)
    }

    /// Numbers the stretches of time that a call's failures cut out, and each such second itself.
    fn gaps(&self, rows: &DataFrame) -> PolarsResult<Column> {
        let both = narrow(rows, "failed_call")?
            .iter()
            .zip(narrow(rows, "time")?);
        let gaps = both.map(
            |(&call, time)| match self.times[call as usize].binary_search(time) {
                Ok(at) => 2 * at as u32 + 1,
                Err(at) => 2 * at as u32,
            },
        );
        Ok(narrow_column("gap", gaps.collect()))
    }

    /// `failed_call`, `resource` and `name`, for each name of each resource that a call worked on.
    fn resources_used(
        &self,
        rows: &DataFrame,
        resources: &Texts<1>,
        found: &mut Found,
    ) -> PolarsResult<DataFrame> {
        let (calls, codes, times) = (
            narrow(rows, "failed_call")?,
            narrow(rows, "resource")?,
            narrow(rows, "time")?,
        );
        let mut used = Vec::new();
        for group in groups_of(rows, &["failed_call", "resource"])? {
            let (call, code) = (calls[group[0] as usize], codes[group[0] as usize]);
            let [resource] = resources.row(code);
            used.extend(resource.split(SEPARATOR).map(|name| (call, code, name)));
            if self.has_unnamed_failure[call as usize] {
                let last = group
                    .iter()
                    .map(|&row| times[row as usize])
                    .max()
                    .unwrap_or(0);
                found
                    .last_on_resource
                    .push((call, resource.into(), Time(last.into())));
            }
        }
        Ok(frame_of(vec![
            narrow_column("failed_call", used.iter().map(|(call, ..)| *call).collect()),
            narrow_column("resource", used.iter().map(|(_, code, _)| *code).collect()),
            text_column("name", used.iter().map(|(.., name)| *name)),
        ]))
    }

    /// `failed_call`, `resource` and `target`, where the resource has all of the target's names.
    fn targets_met(&self, used: &DataFrame, resources: &Texts<1>) -> PolarsResult<DataFrame> {
        let candidates = joined(used, &self.targets, &["failed_call", "name"])?;
        let pairs = narrow(&candidates, "resource")?
            .iter()
            .zip(narrow(&candidates, "target")?);
        let is_met = pairs.map(|(&code, &target)| {
            let [resource] = resources.row(code);
            self.failures
                .resource(target)
                .split(SEPARATOR)
                .all(|name| has_name(resource, name))
        });
        let is_met = BooleanChunked::from_iter_values(PlSmallStr::EMPTY, is_met);
        candidates
            .select(["failed_call", "resource", "target"])?
            .filter(&is_met)
    }
}

fn has_name(resource: &str, name: &str) -> bool {
    let mut own = resource.split(SEPARATOR);
    own.any(|own| own == name || (own.starts_with('#') && own == names::hashed(name)))
}

/// Joining on the rarest of a target's names keeps a cluster's services from all meeting each
/// other.
fn key_names(failures: &Failures, targets: Vec<u32>, has_hashes: bool) -> DataFrame {
    let mut uses = HashMap::<&str, u32>::default();
    for names in targets.iter().map(|&target| failures.resource(target)) {
        if names.contains(SEPARATOR) {
            for name in names.split(SEPARATOR) {
                *uses.entry(name).or_default() += 1;
            }
        }
    }
    let rarest = targets.iter().map(|&target| {
        let names = failures.resource(target).split(SEPARATOR);
        names.min_by_key(|name| uses.get(name)).unwrap_or_default()
    });
    let hashes: Vec<_> = if has_hashes {
        rarest.clone().map(names::hashed).collect()
    } else {
        Vec::new()
    };
    let names = text_column("name", rarest.chain(hashes.iter().map(String::as_str)));
    let targets = targets.repeat(if has_hashes { 2 } else { 1 });
    let calls = targets
        .iter()
        .map(|&target| failures.targets[target as usize].call)
        .collect();
    frame_of(vec![
        narrow_column("failed_call", calls),
        names,
        narrow_column("target", targets),
    ])
}

/// The first and the last success in each gap, by the value of `key`. Those between answer nothing.
fn ends_of_gaps(rows: &DataFrame, key: &str) -> PolarsResult<Vec<(u32, Stamp)>> {
    let stamps = Stamp::all_in(rows)?;
    let keys = narrow(rows, key)?;
    let mut ends = Vec::new();
    for group in groups_of(rows, &[key, "gap"])? {
        let key = keys[group[0] as usize];
        let in_gap = group.iter().map(|&row| stamps.at(row));
        ends.extend(
            in_gap
                .clone()
                .min()
                .into_iter()
                .chain(in_gap.max())
                .map(|end| (key, end)),
        );
    }
    ends.dedup();
    Ok(ends)
}

impl Found {
    pub fn stamps(&self) -> impl Iterator<Item = Stamp> {
        self.of_calls
            .iter()
            .chain(&self.on_targets)
            .map(|(_, stamp)| *stamp)
    }
}

impl Successes {
    pub fn new(call_count: usize) -> Self {
        Self {
            of_calls: std::iter::repeat_with(Default::default)
                .take(call_count)
                .collect(),
            ..Self::default()
        }
    }

    pub fn add(&mut self, found: Found) {
        for (call, stamp) in found.of_calls {
            self.of_calls[call as usize].worked.0.push(stamp);
        }
        for (target, stamp) in found.on_targets {
            self.on_targets.entry(target).or_default().0.push(stamp);
        }
        for (call, resource, time) in found.last_on_resource {
            let call = &mut self.of_calls[call as usize];
            for name in resource.split(SEPARATOR) {
                keep_later(&mut call.last_on_name, name.into(), time);
            }
            keep_later(&mut call.last_on_resource, resource, time);
        }
    }

    /// Once every batch is added.
    pub fn sort(&mut self) {
        let of_calls = self.of_calls.iter_mut().map(|call| &mut call.worked);
        for worked in of_calls.chain(self.on_targets.values_mut()) {
            worked.0.sort_unstable();
        }
    }
}

fn keep_later(last: &mut HashMap<String, Time>, key: String, time: Time) {
    let known = last.entry(key).or_insert(time);
    *known = time.max(*known);
}
