//! One Parquet file of a store.

use std::io::Cursor;
use std::path::Path;

use polars::prelude::*;
use serde_json::json;

use crate::model::{EventId, Skipped, Time};
use crate::text::secrets::scrub;
use crate::trail::collect::{Collector, is_iam_region};
use crate::trail::history::Stamp;
use crate::trail::names::{self, Names};
use crate::trail::read::{Outcome, Visit, read_text};
use crate::trail::record::Record;
use crate::trail::source::explain_io;
use crate::trail::{change, noise};

pub(super) struct Row {
    pub time: Time,
    pub account: Box<str>,
    pub region: Box<str>,
    id: EventId,
    id_text: Box<str>,
    service: Box<str>,
    operation: Box<str>,
    actor: Box<str>,
    error_code: Option<Box<str>>,
    is_read: bool,
    pub call: u64,
    names: Names,
    /// ARNs that the call shows to exist, separated by spaces.
    seen: Option<Box<str>>,
    /// Only failures and identity changes are kept whole.
    record: Option<Box<str>>,
}

impl Row {
    pub fn new(record: &Record<'_>) -> Self {
        let error = record.error();
        let mut seen = Vec::new();
        if error.is_none() {
            names::sightings(record, &mut |arn| seen.push(arn.to_owned()));
            seen.dedup();
        }
        let whole = match &error {
            Some((code, message))
                if noise::is_expected(record.service, record.operation, code, message) =>
            {
                let keys = [
                    "eventTime",
                    "eventSource",
                    "eventName",
                    "awsRegion",
                    "errorCode",
                    "errorMessage",
                    "eventID",
                    "sharedEventID",
                    "addendum",
                ];
                let mut whole = record.scrubbed();
                // A record without an id is known by its whole text.
                whole
                    .as_object_mut()
                    .filter(|_| record.id.is_uuid())
                    .into_iter()
                    .for_each(|members| {
                        members
                            .retain(|key, _| keys.iter().any(|kept| kept.eq_ignore_ascii_case(key)))
                    });
                Some(whole)
            }
            _ => (error.is_some() || change::read(record).is_some()).then(|| record.scrubbed()),
        };
        Self {
            time: record.time,
            account: record.account.into(),
            region: record.region.into(),
            id: record.id,
            id_text: record.id_text.into(),
            service: record.service.into(),
            operation: record.operation.into(),
            actor: scrub(record.actor).into(),
            error_code: error.map(|(code, _)| scrub(&code).into()),
            is_read: record.is_read(),
            call: record.call_key(),
            names: names::names_of(record),
            seen: (!seen.is_empty()).then(|| seen.join(" ").into()),
            record: whole
                .filter(|whole| !whole.is_null())
                .map(|whole| whole.to_string().into()),
        }
    }
}

/// Cuts a partition's rows into parts small enough to be decoded side by side in little memory.
pub(super) fn in_parts(rows: &[Row]) -> impl Iterator<Item = &[Row]> {
    const DECODED_BYTES: usize = 4 << 20;
    let bytes: usize = rows
        .iter()
        .map(|row| 100 + row.record.as_deref().map_or(0, str::len))
        .sum();
    rows.chunks(rows.len().div_ceil(bytes.div_ceil(DECODED_BYTES)))
}

/// The rows that are the first or the last to show some ARN. Those between add nothing.
fn telling_rows(rows: &[Row]) -> foldhash::HashSet<usize> {
    let mut ends = foldhash::HashMap::default();
    for (at, row) in rows.iter().enumerate() {
        for arn in row.seen.iter().flat_map(|seen| seen.split(' ')) {
            let here = (
                Stamp {
                    time: row.time,
                    id: row.id,
                },
                at,
            );
            let (first, last) = ends.entry(arn).or_insert((here, here));
            (*first, *last) = (here.min(*first), here.max(*last));
        }
    }
    ends.into_values()
        .flat_map(|(first, last)| [first.1, last.1])
        .collect()
}

pub(super) fn encode(rows: &[Row]) -> PolarsResult<Vec<u8>> {
    fn text<'r>(name: &str, rows: &'r [Row], value: impl Fn(&'r Row) -> Option<&'r str>) -> Column {
        StringChunked::from_iter_options(name.into(), rows.iter().map(value)).into_column()
    }
    let name = |index: usize| {
        Column::new(
            format!("name_key_{}", index + 1).into(),
            rows.iter().map(|row| row.names[index]).collect::<Vec<_>>(),
        )
    };
    let key = |name: &str, value: fn(&Row) -> u64| {
        Column::new(name.into(), rows.iter().map(value).collect::<Vec<_>>())
    };
    let times = Int64Chunked::from_vec(
        "event_time".into(),
        rows.iter().map(|row| row.time.0 * 1000).collect(),
    );
    let telling = telling_rows(rows);
    let seen = rows
        .iter()
        .enumerate()
        .map(|(at, row)| row.seen.as_deref().filter(|_| telling.contains(&at)));
    let columns = vec![
        times
            .into_datetime(TimeUnit::Milliseconds, None)
            .into_column(),
        text("event_id", rows, |row| Some(&row.id_text)),
        text("account_id", rows, |row| Some(&row.account)),
        text("aws_region", rows, |row| Some(&row.region)),
        text("service", rows, |row| Some(&row.service)),
        text("operation", rows, |row| Some(&row.operation)),
        text("actor", rows, |row| Some(&row.actor)),
        text("error_code", rows, |row| row.error_code.as_deref()),
        Column::new(
            "read_only".into(),
            rows.iter().map(|row| row.is_read).collect::<Vec<_>>(),
        ),
        StringChunked::from_iter_options("arns_seen".into(), seen).into_column(),
        text("record", rows, |row| row.record.as_deref()),
        key("id_key_1", |row| row.id.0),
        key("id_key_2", |row| row.id.1),
        key("call_key", |row| row.call),
        name(0),
        name(1),
        name(2),
    ];
    let mut bytes = Vec::new();
    let writer = ParquetWriter::new(&mut bytes)
        .with_compression(ParquetCompression::Snappy)
        .set_parallel(false);
    writer.finish(&mut DataFrame::new(rows.len(), columns)?)?;
    Ok(bytes)
}

/// Ends a part's name, so that damage is found before the decoder meets it.
pub(super) fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes))
}

fn with_part(path: &Path, read: impl FnOnce(&[u8]) -> PolarsResult<()>) -> Outcome {
    let name = path.display().to_string();
    let result = std::fs::read(path)
        .map_err(|error| explain_io(&error))
        .and_then(|bytes| {
            if !name.contains(&checksum(&bytes)) {
                return Err("this part of the store is damaged; import into a new store".into());
            }
            read(&bytes).map_err(|error| error.to_string())
        });
    match result {
        Ok(()) => Outcome {
            files: 1,
            ..Outcome::default()
        },
        Err(cause) => Outcome {
            skipped: vec![Skipped::new(&name, cause)],
            ..Outcome::default()
        },
    }
}

/// Those columns, each in one piece.
fn decode(part: &[u8], columns: &[&str]) -> PolarsResult<DataFrame> {
    let reader = ParquetReader::new(Cursor::new(part))
        .with_columns(Some(columns.iter().map(|&name| name.into()).collect()));
    let mut frame = reader.read_parallel(ParallelStrategy::None).finish()?;
    frame.rechunk_mut();
    Ok(frame)
}

fn times(frame: &DataFrame) -> PolarsResult<impl Iterator<Item = Time>> {
    Ok(frame
        .column("event_time")?
        .datetime()?
        .physical()
        .cont_slice()?
        .iter()
        .map(|milliseconds| Time(milliseconds / 1000)))
}

const FOR_DIAGNOSIS: [&str; 11] = [
    "event_time",
    "operation",
    "read_only",
    "arns_seen",
    "record",
    "id_key_1",
    "id_key_2",
    "call_key",
    "name_key_1",
    "name_key_2",
    "name_key_3",
];

pub(crate) fn collect_part(path: &Path, source: u32, collector: &mut Collector) -> Outcome {
    let region =
        |folder: &std::ffi::OsStr| Some(is_iam_region(folder.to_str()?.strip_prefix("region=")?));
    collector.saw_iam_region |= path.iter().rev().find_map(region) == Some(true);
    with_part(path, |part| {
        let frame = decode(part, &FOR_DIAGNOSIS)?;
        let text = |name| PolarsResult::Ok(frame.column(name)?.str()?.downcast_as_array());
        let wide = |name| frame.column(name)?.u64()?.cont_slice();
        let narrow = |name| frame.column(name)?.u32()?.cont_slice();
        let (operations, seen, records) = (text("operation")?, text("arns_seen")?, text("record")?);
        let (calls, high, low) = (wide("call_key")?, wide("id_key_1")?, wide("id_key_2")?);
        let names = [
            narrow("name_key_1")?,
            narrow("name_key_2")?,
            narrow("name_key_3")?,
        ];
        let reads = frame.column("read_only")?.bool()?.downcast_as_array();
        // A UUID is whole in its keys, and its text is the largest column.
        let has_odd_ids = high.iter().any(|&high| !EventId(high, 0).is_uuid());
        let ids = has_odd_ids
            .then(|| decode(part, &["event_id"]))
            .transpose()?;
        let ids = ids
            .as_ref()
            .map(|ids| ids.column("event_id")?.str())
            .transpose()?;
        for (at, time) in times(&frame)?.enumerate() {
            if let Some(record) = records.get(at) {
                read_text(record, &mut |record| collector.add(record, source));
                continue;
            }
            let stamp = Stamp {
                time,
                id: EventId(high[at], low[at]),
            };
            collector.count(stamp, ids.and_then(|ids| ids.get(at)).unwrap_or_default());
            collector.add_success(
                calls[at],
                [names[0][at], names[1][at], names[2][at]],
                stamp,
                reads.value(at),
            );
            if let Some(seen) = seen.get(at) {
                seen.split(' ')
                    .for_each(|arn| collector.add_sighting(arn, stamp, || operations.value(at)));
            }
        }
        Ok(())
    })
}

/// Visits every row as a record, with only the stored fields where it was not kept whole.
pub(crate) fn read_part(path: &Path, visit: Visit<'_>) -> Outcome {
    let columns = [
        "event_time",
        "event_id",
        "account_id",
        "aws_region",
        "service",
        "operation",
        "actor",
        "record",
    ];
    with_part(path, |part| {
        let frame = decode(part, &columns)?;
        for (at, time) in times(&frame)?.enumerate() {
            let cell = |name| PolarsResult::Ok(frame.column(name)?.str()?.get(at));
            let summary = json!({
                "eventTime": time, "eventSource": cell("service")?, "eventName": cell("operation")?, "awsRegion": cell("aws_region")?,
                "userIdentity": {"arn": cell("actor")?}, "recipientAccountId": cell("account_id")?, "eventID": cell("event_id")?,
            });
            read_text(
                &cell("record")?.map_or_else(|| summary.to_string(), str::to_owned),
                visit,
            );
        }
        Ok(())
    })
}
