//! The two frames that hold the bulk of a trail, with their fixed schemas, and the one join over them.

use polars::prelude::*;
use rayon::prelude::*;

use super::history::Stamp;
use crate::model::{EventId, Time};

/// The kind of every failure that is expected noise.
pub(super) const EXPECTED: u64 = 0;

#[derive(Clone, Copy)]
pub(super) struct FailureRow {
    pub kind: u64,
    /// The same for all records of one attempt.
    pub attempt: u64,
    pub request: u64,
    pub stamp: Stamp,
    pub source: u32,
    pub name: u32,
    pub is_owners_copy: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SuccessRow {
    pub call: u64,
    pub name: u32,
    /// Of the rows in one slot only the first and last are kept. A slot is an hour for a read, else a second.
    slot: u32,
    time: u32,
    id: EventId,
}

impl SuccessRow {
    pub fn new(call: u64, name: u32, stamp: Stamp, is_read: bool) -> Self {
        let time = stamp.time.0 as u32;
        Self {
            call,
            name,
            slot: if is_read { time - time % 3600 } else { time },
            time,
            id: stamp.id,
        }
    }

    pub fn stamp(&self) -> Stamp {
        Stamp {
            time: Time(self.time.into()),
            id: self.id,
        }
    }
}

/// Sorts the rows and thins each slot. Doing it in parts first changes nothing, so threads cannot affect a report.
pub(super) fn summarise(rows: &mut Vec<SuccessRow>) {
    rows.sort_unstable();
    rows.dedup();
    let slot = |row: &SuccessRow| (row.call, row.name, row.slot);
    let (mut kept, mut previous) = (0, None);
    for index in 0..rows.len() {
        let here = Some(slot(&rows[index]));
        if previous != here || rows.get(index + 1).map(slot) != here {
            rows[kept] = rows[index];
            kept += 1;
        }
        previous = here;
    }
    rows.truncate(kept);
}

fn column<R, T: PolarsNumericType>(
    name: &'static str,
    rows: &[R],
    value: impl Fn(&R) -> T::Native,
) -> Column
where
    ChunkedArray<T>: IntoColumn,
{
    ChunkedArray::<T>::from_vec(
        PlSmallStr::from_static(name),
        rows.iter().map(value).collect(),
    )
    .into_column()
}

fn frame(height: usize, columns: Vec<Column>) -> DataFrame {
    DataFrame::new(height, columns).expect("columns made from one list of rows have one length")
}

pub(super) fn of_successes(rows: &[SuccessRow]) -> DataFrame {
    let columns = vec![
        column::<_, UInt64Type>("call", rows, |row| row.call),
        column::<_, UInt32Type>("name", rows, |row| row.name),
        column::<_, UInt32Type>("slot", rows, |row| row.slot),
        column::<_, UInt32Type>("time", rows, |row| row.time),
        column::<_, UInt64Type>("id_high", rows, |row| row.id.0),
        column::<_, UInt64Type>("id_low", rows, |row| row.id.1),
    ];
    frame(rows.len(), columns)
}

pub(super) fn of_failures(rows: &[FailureRow]) -> DataFrame {
    let columns = vec![
        column::<_, UInt64Type>("attempt", rows, |row| row.attempt),
        column::<_, UInt32Type>("is_owners_copy", rows, |row| row.is_owners_copy.into()),
        column::<_, UInt32Type>("time", rows, |row| row.stamp.time.0 as u32),
        column::<_, UInt64Type>("id_high", rows, |row| row.stamp.id.0),
        column::<_, UInt64Type>("id_low", rows, |row| row.stamp.id.1),
        column::<_, UInt64Type>("kind", rows, |row| row.kind),
        column::<_, UInt32Type>("source", rows, |row| row.source),
        column::<_, UInt32Type>("name", rows, |row| row.name),
        column::<_, UInt64Type>("request", rows, |row| row.request),
    ];
    frame(rows.len(), columns)
}

fn wide<'a>(frame: &'a DataFrame, name: &str) -> PolarsResult<&'a [u64]> {
    frame.column(name)?.u64()?.cont_slice()
}

fn narrow<'a>(frame: &'a DataFrame, name: &str) -> PolarsResult<&'a [u32]> {
    frame.column(name)?.u32()?.cont_slice()
}

/// One row for each attempt, by kind and time. Of two copies, the one that names the caller is kept.
pub(super) fn distinct_failures(frames: Vec<DataFrame>) -> PolarsResult<Vec<FailureRow>> {
    let mut frames = frames.into_iter();
    let Some(mut all) = frames.next() else {
        return Ok(Vec::new());
    };
    frames.try_for_each(|frame| all.vstack_mut_owned(frame).map(drop))?;
    let order = [
        "attempt",
        "is_owners_copy",
        "time",
        "id_high",
        "id_low",
        "kind",
        "source",
    ];
    all.sort_in_place(order, SortMultipleOptions::default())?
        .rechunk_mut();
    let (attempt, kind, request) = (
        wide(&all, "attempt")?,
        wide(&all, "kind")?,
        wide(&all, "request")?,
    );
    let (high, low, time) = (
        wide(&all, "id_high")?,
        wide(&all, "id_low")?,
        narrow(&all, "time")?,
    );
    let (source, name) = (narrow(&all, "source")?, narrow(&all, "name")?);
    let row = |at: usize| FailureRow {
        kind: kind[at],
        attempt: attempt[at],
        request: request[at],
        stamp: Stamp {
            time: Time(time[at].into()),
            id: EventId(high[at], low[at]),
        },
        source: source[at],
        name: name[at],
        is_owners_copy: false,
    };
    let mut rows: Vec<_> = (0..all.height())
        .filter(|&at| at == 0 || attempt[at] != attempt[at - 1])
        .map(row)
        .collect();
    rows.sort_unstable_by_key(|row| (row.kind, row.stamp));
    Ok(rows)
}

/// The successes of the calls that also failed, by call, name and time.
pub(super) fn successes_of(
    calls: &foldhash::HashSet<u64>,
    frames: Vec<DataFrame>,
) -> PolarsResult<Vec<SuccessRow>> {
    let select = |frame: DataFrame| {
        let wanted = BooleanChunked::from_iter_values(
            PlSmallStr::EMPTY,
            wide(&frame, "call")?
                .iter()
                .map(|call| calls.contains(call)),
        );
        let mut frame = frame.filter_seq(&wanted)?;
        frame.rechunk_mut();
        let (call, high, low) = (
            wide(&frame, "call")?,
            wide(&frame, "id_high")?,
            wide(&frame, "id_low")?,
        );
        let (name, slot, time) = (
            narrow(&frame, "name")?,
            narrow(&frame, "slot")?,
            narrow(&frame, "time")?,
        );
        let row = |at: usize| SuccessRow {
            call: call[at],
            name: name[at],
            slot: slot[at],
            time: time[at],
            id: EventId(high[at], low[at]),
        };
        Ok((0..frame.height()).map(row).collect())
    };
    let mut rows = frames
        .into_par_iter()
        .map(select)
        .collect::<PolarsResult<Vec<Vec<_>>>>()?
        .concat();
    summarise(&mut rows);
    rows.par_sort_by_key(|row| (row.call, row.name, row.time));
    Ok(rows)
}
