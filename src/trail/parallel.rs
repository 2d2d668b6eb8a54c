//! Shares the sources out among threads, and adds up how their reading went.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::progress::Progress;
use super::read::{Decoder, Outcome};
use super::source::{Inputs, Place, Source};
use crate::model::Coverage;

/// Downloads in flight, each holding one connection and one window of text.
const MAX_DOWNLOADS: usize = 24;

/// What one thread made of the sources that it took.
struct Work<S> {
    state: S,
    outcomes: Vec<(usize, Outcome)>,
}

/// Gives each source's index to one of a few threads, each with a state of its own, which it
/// hands to `finish` when no source is left. The outcomes come back in the sources' order.
pub(crate) fn in_parallel<S: Default + Send>(
    sources: &[Source],
    progress: &Progress,
    read: impl Fn(&mut S, &mut Decoder, usize) -> Outcome + Sync,
    finish: impl Fn(&mut S) + Sync,
) -> (Vec<S>, Vec<Outcome>) {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let waits = sources
        .iter()
        .any(|source| matches!(source.place, Place::Remote { .. }));
    let threads = if waits {
        MAX_DOWNLOADS.max(cores)
    } else {
        cores
    }
    .min(sources.len());
    progress.files_total.store(sources.len() as u64, Relaxed);
    progress.announce("");

    let next = AtomicUsize::new(0);
    let all = on_threads(threads, waits, || {
        let mut work = Work {
            state: S::default(),
            outcomes: Vec::new(),
        };
        let mut decoder = Decoder::new(threads < cores);
        loop {
            let index = next.fetch_add(1, Relaxed);
            if index >= sources.len() {
                finish(&mut work.state);
                return work;
            }
            work.outcomes
                .push((index, read(&mut work.state, &mut decoder, index)));
            progress.files_read.fetch_add(1, Relaxed);
        }
    });

    let (states, outcomes): (Vec<_>, Vec<_>) = all
        .into_iter()
        .map(|work| (work.state, work.outcomes))
        .unzip();
    let mut outcomes: Vec<_> = outcomes.into_iter().flatten().collect();
    outcomes.sort_unstable_by_key(|(index, _)| *index);
    (
        states,
        outcomes.into_iter().map(|(_, outcome)| outcome).collect(),
    )
}

fn on_threads<T: Send>(threads: usize, waits: bool, work: impl Fn() -> T + Sync) -> Vec<T> {
    if !waits {
        // The pool's threads go on to diagnose, in the memory that they have warmed here.
        return (0..threads)
            .into_par_iter()
            .with_max_len(1)
            .map(|_| work())
            .collect();
    }
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(&work)).collect();
        let results = workers.into_iter().map(|worker| worker.join());
        results
            .map(|result| result.unwrap_or_else(|panic| resume_unwind(panic)))
            .collect()
    })
}

pub(crate) fn coverage_of(inputs: &Inputs, outcomes: Vec<Outcome>) -> Coverage {
    let mut coverage = Coverage {
        skipped: inputs.skipped.clone(),
        notes: inputs.notes.clone(),
        records: inputs.summarised_records,
        ..Coverage::default()
    };
    for (source, mut outcome) in inputs.sources.iter().zip(outcomes) {
        outcome.count_strays_as_skipped(source.named);
        coverage.files += outcome.files;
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
