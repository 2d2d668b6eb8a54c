//! Adds to a store the files that it does not hold yet.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::layout::{Batch, Writer};
use super::part::{self, Row};
use crate::model::{Coverage, Skipped};
use crate::trail::load::{Progress, coverage_of, in_parallel};
use crate::trail::read::{Decoder, Outcome};
use crate::trail::source::{Inputs, Place, Source, explain_io};

const ROWS_PER_BATCH: usize = 200_000;

pub(crate) struct Imported {
    pub coverage: Coverage,
    pub already_there: u64,
}

/// Rows of whole files that await their commit.
#[derive(Default)]
struct Pending {
    rows: Vec<Row>,
    batch: Batch,
}

struct Importer<'i> {
    store: &'i Path,
    writer: Mutex<Writer>,
    known: Mutex<HashSet<String>>,
    pending: Mutex<Pending>,
    /// The first failure to write. Nothing is committed after it.
    failure: Mutex<Option<io::Error>>,
    /// Makes the names of parts with equal content differ.
    next_part: AtomicU64,
    records: AtomicU64,
    already_there: AtomicU64,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn import(inputs: &Inputs, store: &Path, progress: &Progress) -> io::Result<Imported> {
    let (writer, known) = Writer::open(store)?;
    let importer = Importer {
        store,
        next_part: AtomicU64::new((known.len() as u64) << 20),
        writer: Mutex::new(writer),
        known: Mutex::new(known),
        pending: Mutex::default(),
        failure: Mutex::default(),
        records: AtomicU64::default(),
        already_there: AtomicU64::default(),
    };
    let (_, outcomes) = in_parallel(&inputs.sources, progress, |_: &mut (), decoder, index| {
        let outcome = importer.file(&inputs.sources[index], decoder);
        progress
            .records
            .store(importer.records.load(Relaxed), Relaxed);
        outcome
    });
    importer.commit(std::mem::take(&mut locked(&importer.pending)));
    if let Some(error) = locked(&importer.failure).take() {
        return Err(error);
    }
    let coverage = Coverage {
        records: importer.records.load(Relaxed),
        ..coverage_of(inputs, outcomes)
    };
    Ok(Imported {
        coverage,
        already_there: importer.already_there.load(Relaxed),
    })
}

/// Local files are known by their content, so a moved or copied one is still imported once.
fn identify(source: &Source) -> io::Result<(String, Source)> {
    let source = source.rereadable()?;
    let hash = match &source.place {
        Place::Part(_) => {
            return Err(io::Error::other(
                "it is part of a store; import the logs themselves",
            ));
        }
        Place::Remote { version, .. } => xxh3_128(format!("{} {version}", source.name).as_bytes()),
        _ => {
            let (mut file, mut buffer, mut hasher) = (source.open()?, [0; 32 << 10], Xxh3::new());
            while let count @ 1.. = file.read(&mut buffer)? {
                hasher.update(&buffer[..count]);
            }
            hasher.digest128()
        }
    };
    Ok((format!("{hash:032x}"), source))
}

impl Importer<'_> {
    fn file(&self, source: &Source, decoder: &mut Decoder) -> Outcome {
        let (key, source) = match identify(source) {
            Ok(identified) => identified,
            Err(error) => {
                return Outcome {
                    skipped: vec![Skipped::new(&source.name, explain_io(&error))],
                    ..Outcome::default()
                };
            }
        };
        if locked(&self.failure).is_some() || !locked(&self.known).insert(key.clone()) {
            self.already_there.fetch_add(1, Relaxed);
            return Outcome::default();
        }
        let (mut rows, mut parts, mut records) = (Vec::new(), Vec::new(), 0);
        let outcome = decoder.read(&source, &mut |record| {
            records += 1;
            rows.push(Row::new(record));
            if rows.len() == ROWS_PER_BATCH {
                parts.extend(self.stage(std::mem::take(&mut rows)));
            }
        });
        // A download that broke off is tried again next time, so none of it is kept.
        if outcome.files == 0
            || !outcome.skipped.is_empty() && matches!(source.place, Place::Remote { .. })
        {
            locked(&self.known).remove(&key);
            return outcome;
        }
        self.records.fetch_add(records, Relaxed);
        let mut pending = locked(&self.pending);
        pending.rows.append(&mut rows);
        pending.batch.parts.append(&mut parts);
        pending.batch.sources.push(key);
        pending
            .batch
            .notes
            .extend(outcome.notes.iter().map(|&note| note.to_owned()));
        pending.batch.notes.extend(
            outcome
                .skipped
                .iter()
                .map(|file| format!("{} was damaged when imported: {}.", file.path, file.reason)),
        );
        if pending.rows.len() >= ROWS_PER_BATCH {
            let full = std::mem::take(&mut *pending);
            drop(pending);
            self.commit(full);
        }
        outcome
    }

    fn stage(&self, mut rows: Vec<Row>) -> Vec<String> {
        fn partition(row: &Row) -> (&str, &str, i64) {
            (&row.account, &row.region, row.time.0 / 86_400)
        }
        rows.sort_unstable_by(|one, other| {
            (partition(one), one.time, one.call).cmp(&(partition(other), other.time, other.call))
        });
        let write = |rows: &[Row]| {
            let bytes = part::encode(rows).map_err(io::Error::other)?;
            let (account, region, day) = (
                folder_name(&rows[0].account),
                folder_name(&rows[0].region),
                rows[0].time.format("%Y-%m-%d"),
            );
            let (number, checksum) = (self.next_part.fetch_add(1, Relaxed), part::checksum(&bytes));
            let part = format!(
                "events/account={account}/region={region}/date={day}/{number:x}-{checksum}.parquet"
            );
            Writer::stage(self.store, &part, &bytes).map(|()| part)
        };
        let parts: io::Result<_> = rows
            .chunk_by(|one, next| partition(one) == partition(next))
            .flat_map(part::in_parts)
            .map(write)
            .collect();
        parts.unwrap_or_else(|error| {
            locked(&self.failure).get_or_insert(error);
            Vec::new()
        })
    }

    fn commit(&self, Pending { rows, mut batch }: Pending) {
        batch.parts.extend(self.stage(rows));
        batch.notes.sort();
        batch.notes.dedup();
        let mut failure = locked(&self.failure);
        if failure.is_none() && !batch.sources.is_empty() {
            *failure = locked(&self.writer).commit(&batch).err();
        }
    }
}

/// Text from a log must not steer a path.
fn folder_name(text: &str) -> &str {
    let is_plain = (1..=40).contains(&text.len())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_plain { text } else { "unknown" }
}
