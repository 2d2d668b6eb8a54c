//! Adds to a store the files that it does not hold yet.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::layout::{Batch, Damage, lasting_damage};
use super::part::checksum;
use super::row::{self, EXTRACTOR, Row};
use super::writer::Writer;
use crate::model::{Coverage, Skipped};
use crate::trail::{
    Decoder, Inputs, Outcome, Place, Progress, Source, coverage_of, explain_io, in_parallel,
};

const ROWS_PER_BATCH: usize = 100_000;
/// A part's number is that of the last batch before the import, and so many bits more.
const PART_NUMBER_BITS: u32 = 20;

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
    /// What earlier imports left, by source.
    damage: BTreeMap<String, Damage>,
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
    let (writer, batches) = Writer::open(store)?;
    let importer = Importer {
        store,
        next_part: AtomicU64::new(writer.last_batch << PART_NUMBER_BITS),
        writer: Mutex::new(writer),
        damage: lasting_damage(&batches),
        known: Mutex::new(
            batches
                .into_iter()
                .flat_map(|batch| batch.sources)
                .collect(),
        ),
        pending: Mutex::default(),
        failure: Mutex::default(),
        records: AtomicU64::default(),
        already_there: AtomicU64::default(),
    };
    let (_, outcomes) = in_parallel(
        &inputs.sources,
        progress,
        |_: &mut (), decoder, index| {
            let outcome = importer.file(&inputs.sources[index], decoder);
            progress
                .records
                .store(importer.records.load(Relaxed), Relaxed);
            outcome
        },
        |_| {},
    );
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
        let (hash, source) = match identify(source) {
            Ok(identified) => identified,
            Err(error) => {
                let skipped = vec![Skipped::new(&source.name, explain_io(&error))];
                let outcome = Outcome {
                    skipped,
                    ..Outcome::default()
                };
                // A mistyped path has lost nothing.
                if error.kind() == io::ErrorKind::PermissionDenied {
                    self.note_condition(source, "", &outcome, &mut locked(&self.pending).batch);
                }
                return outcome;
            }
        };
        if locked(&self.failure).is_some() || !locked(&self.known).insert(hash.clone()) {
            return self.pass_over(&source, &hash);
        }
        let mut rows = Vec::new();
        let mut parts = Vec::new();
        let mut records = 0;
        let outcome = decoder.read(&source, &mut |record| {
            records += 1;
            rows.push(Row::new(record));
            if rows.len() == ROWS_PER_BATCH {
                parts.extend(self.stage(std::mem::take(&mut rows)));
            }
        });

        let mut pending = locked(&self.pending);
        // A download that broke off is tried again next time, so none of it is kept.
        let broke_off = !outcome.skipped.is_empty() && matches!(source.place, Place::Remote { .. });
        if outcome.files == 0 || broke_off {
            self.note_condition(&source, "", &outcome, &mut pending.batch);
            locked(&self.known).remove(&hash);
            return outcome;
        }
        self.note_condition(&source, &hash, &outcome, &mut pending.batch);
        self.records.fetch_add(records, Relaxed);
        pending.rows.append(&mut rows);
        pending.batch.parts.append(&mut parts);
        pending.batch.sources.push(hash);
        pending
            .batch
            .notes
            .extend(outcome.notes.iter().map(|&note| note.to_owned()));
        if pending.rows.len() >= ROWS_PER_BATCH {
            let full = std::mem::take(&mut *pending);
            drop(pending);
            self.commit(full);
        }
        outcome
    }

    /// For a file whose content is in the store already, damage and all.
    fn pass_over(&self, source: &Source, hash: &str) -> Outcome {
        self.already_there.fetch_add(1, Relaxed);
        let mut outcome = Outcome::default();
        match self.damage.get(&source.name) {
            Some(damage) if damage.hash == hash => outcome
                .skipped
                .push(Skipped::new(&source.name, &damage.reason)),
            Some(damage) if !damage.hash.is_empty() => {
                locked(&self.pending).batch.mended.push(source.name.clone())
            }
            _ => {}
        }
        outcome
    }

    /// Has the batch remember that the source is damaged, or that it no longer is.
    fn note_condition(&self, source: &Source, hash: &str, outcome: &Outcome, batch: &mut Batch) {
        let known = self.damage.get(&source.name);
        if let Some(first) = outcome.skipped.first() {
            let damage = Damage {
                source: source.name.clone(),
                hash: hash.into(),
                reason: first.reason.clone(),
            };
            if known != Some(&damage) {
                batch.damaged.push(damage);
            }
            return;
        }
        // Two pipes have one name, and need not have one content.
        let is_pipe = matches!(source.place, Place::Spooled(_));
        if known.is_some() && outcome.files > 0 && !is_pipe {
            batch.mended.push(source.name.clone());
        }
    }

    /// Gives the paths of the parts.
    fn stage(&self, mut rows: Vec<Row>) -> Vec<String> {
        rows.sort_unstable_by(|one, other| {
            (one.partition(), one.stamp).cmp(&(other.partition(), other.stamp))
        });
        let partitions = rows.chunk_by(|one, next| one.partition() == next.partition());
        let parts: io::Result<_> = partitions
            .flat_map(row::in_parts)
            .map(|rows| self.stage_part(rows))
            .collect();
        parts.unwrap_or_else(|error| {
            locked(&self.failure).get_or_insert(error);
            Vec::new()
        })
    }

    fn stage_part(&self, rows: &[Row]) -> io::Result<String> {
        let bytes = row::encode(rows).map_err(io::Error::other)?;
        let (account, region, day) = rows[0].partition();
        let part = format!(
            "events/account={}/region={}/date={}/{:x}-{}.parquet",
            folder_name(account),
            folder_name(region),
            day.format("%Y-%m-%d"),
            self.next_part.fetch_add(1, Relaxed),
            checksum(&bytes)
        );
        Writer::stage(self.store, &part, &bytes)?;
        Ok(part)
    }

    fn commit(&self, Pending { rows, mut batch }: Pending) {
        batch.extractor = EXTRACTOR;
        batch.parts.extend(self.stage(rows));
        batch.notes.sort();
        batch.notes.dedup();
        let is_empty =
            batch.sources.is_empty() && batch.damaged.is_empty() && batch.mended.is_empty();
        let mut failure = locked(&self.failure);
        if failure.is_none() && !is_empty {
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
