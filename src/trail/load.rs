//! Reads all sources in parallel into a `History`.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::collect::Collector;
use super::history::History;
use super::read::{Decoder, Outcome};
use super::source::{Inputs, Place, Source};
use crate::model::{Coverage, Skipped};
use crate::store;

/// Downloads in flight, each holding one connection and one window of text.
const DOWNLOADS: usize = 24;

/// Shared with whoever shows it.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub files_total: AtomicU64,
    pub files_read: AtomicU64,
    pub records: AtomicU64,
    /// What is going on when no file is being read.
    pub stage: std::sync::Mutex<String>,
}

impl Progress {
    pub fn announce(&self, stage: impl Into<String>) {
        if let Ok(mut current) = self.stage.lock() {
            *current = stage.into();
        }
    }

    pub fn fraction(&self) -> f64 {
        (self.files_read.load(Relaxed) as f64 / self.files_total.load(Relaxed).max(1) as f64)
            .min(1.0)
    }

    pub fn describe(&self) -> String {
        let stage = self
            .stage
            .lock()
            .map(|stage| stage.clone())
            .unwrap_or_default();
        let (read, total, records) = (
            self.files_read.load(Relaxed),
            self.files_total.load(Relaxed),
            self.records.load(Relaxed),
        );
        if stage.is_empty() {
            format!("{read} of {total} files, {records} records")
        } else {
            stage
        }
    }
}

/// Gives each source to one of a few threads, each with a state of its own. Outcomes come back in the sources' order.
pub(crate) fn in_parallel<S: Default + Send>(
    sources: &[Source],
    progress: &Progress,
    read: impl Fn(&mut S, &mut Decoder, usize) -> Outcome + Sync,
) -> (Vec<S>, Vec<(usize, Outcome)>) {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let waits = sources
        .iter()
        .any(|source| matches!(source.place, Place::Remote { .. }));
    let threads = if waits { DOWNLOADS.max(cores) } else { cores }.min(sources.len());
    let next = AtomicUsize::new(0);
    progress.files_total.store(sources.len() as u64, Relaxed);
    progress.announce("");
    let work = || {
        let (mut state, mut outcomes) = (S::default(), Vec::new());
        let mut decoder = Decoder::new(threads < cores);
        while let Some(index) =
            Some(next.fetch_add(1, Relaxed)).filter(|&index| index < sources.len())
        {
            outcomes.push((index, read(&mut state, &mut decoder, index)));
            progress.files_read.fetch_add(1, Relaxed);
        }
        (state, outcomes)
    };
    let (states, outcomes): (Vec<_>, Vec<_>) = if waits {
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .map(|worker| {
                    worker
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .unzip()
        })
    } else {
        // The pool's threads go on to diagnose, in the memory that they have warmed here.
        (0..threads)
            .into_par_iter()
            .with_max_len(1)
            .map(|_| work())
            .unzip()
    };
    let mut outcomes: Vec<_> = outcomes.into_iter().flatten().collect();
    outcomes.sort_unstable_by_key(|(index, _)| *index);
    (states, outcomes)
}

pub(crate) fn coverage_of(inputs: &Inputs, outcomes: Vec<(usize, Outcome)>) -> Coverage {
    let mut coverage = Coverage {
        skipped: inputs.skipped.clone(),
        notes: inputs.notes.clone(),
        records: inputs.summarised_records,
        ..Coverage::default()
    };
    for (index, mut outcome) in outcomes {
        coverage.files += outcome.files;
        let source = &inputs.sources[index];
        if source.named && outcome.files == 0 && outcome.skipped.is_empty() {
            outcome.skipped = std::mem::take(&mut outcome.ignored);
        }
        coverage.skipped.extend(outcome.skipped);
        coverage.ignored.extend(outcome.ignored);
        for note in outcome.notes {
            if !coverage.notes.iter().any(|known| known == note) {
                coverage.notes.push(note.to_owned());
            }
        }
    }
    coverage
}

pub(crate) fn load(inputs: &Inputs, progress: &Progress) -> History {
    let (mut collectors, outcomes) = in_parallel(
        &inputs.sources,
        progress,
        |collector: &mut Collector, decoder, index| {
            let (source, before) = (&inputs.sources[index], collector.records);
            let mut reported = before;
            let outcome = match &source.place {
                Place::Part(path) => store::collect_part(path, index as u32, collector),
                _ => decoder.read(source, &mut |record| {
                    collector.add(record, index as u32);
                    if collector.records - reported == 10_000 {
                        progress.records.fetch_add(10_000, Relaxed);
                        reported = collector.records;
                    }
                }),
            };
            progress
                .records
                .fetch_add(collector.records - reported, Relaxed);
            outcome
        },
    );
    progress.announce("Diagnosing");
    collectors
        .iter_mut()
        .for_each(|collector| collector.saw_iam_region |= inputs.has_iam_region);
    let coverage = coverage_of(inputs, outcomes);
    History::merge(collectors, coverage.clone()).unwrap_or_else(|error| {
        let mut history = History::default();
        history.coverage = Coverage {
            skipped: vec![Skipped::new("the logs", error)],
            ..coverage
        };
        history
    })
}
