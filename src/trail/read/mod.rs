//! From the bytes of one source to its records, whatever the packaging.

mod athena;
mod envelope;
mod gunzip;
mod pipe;
mod split;
mod stream;
mod table;
#[cfg(test)]
mod tests;
mod unpack;

#[cfg(feature = "internals")]
pub(crate) use athena::athena_struct;

use super::record::Record;
use super::source::{Source, explain_io};
use crate::model::Skipped;

/// AWS cuts a record at 1 MiB.
const MAX_RECORD_BYTES: usize = 16 << 20;
const MAX_NESTING: usize = 128;
/// Holds a usual delivery whole, still packed.
const HEAD_BYTES: usize = 1 << 20;

pub(super) type Visit<'v> = &'v mut dyn FnMut(&Record<'_>);

/// How the reading of one source went. An archive counts as the files in it.
#[derive(Debug, Default)]
pub(super) struct Outcome {
    /// Files that held CloudTrail data.
    pub files: u64,
    pub skipped: Vec<Skipped>,
    pub ignored: Vec<Skipped>,
    pub notes: Vec<&'static str>,
}

/// How the reading of one file is going.
struct Tally<'v> {
    visit: Visit<'v>,
    records: u64,
    /// It is CloudTrail's, if perhaps empty, a digest or Insights.
    recognised: bool,
    faults: u64,
    first_fault: Option<String>,
    notes: Vec<&'static str>,
}

impl<'v> Tally<'v> {
    fn new(visit: Visit<'v>) -> Self {
        Self {
            visit,
            records: 0,
            recognised: false,
            faults: 0,
            first_fault: None,
            notes: Vec::new(),
        }
    }

    fn fault(&mut self, cause: impl Into<String>) {
        self.faults += 1;
        self.first_fault.get_or_insert_with(|| cause.into());
    }

    fn note(&mut self, note: &'static str) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

/// Holds the buffers that one thread reuses from file to file.
pub(super) struct Decoder {
    /// The first bytes of the source.
    head: Vec<u8>,
    inflater: libdeflater::Decompressor,
    window: Vec<u8>,
    /// Whether a core is free to inflate while this thread decodes.
    overlap: bool,
}

impl Decoder {
    pub fn new(overlap: bool) -> Self {
        Self {
            head: vec![0; HEAD_BYTES],
            inflater: libdeflater::Decompressor::new(),
            window: Vec::new(),
            overlap,
        }
    }

    pub fn read(&mut self, source: &Source, visit: Visit<'_>) -> Outcome {
        match source.open() {
            Ok(mut reader) => unpack::read(self, &source.name, &mut reader, visit),
            Err(error) => Outcome {
                skipped: vec![Skipped::new(&source.name, explain_io(&error))],
                ..Outcome::default()
            },
        }
    }
}

/// Reads JSON that is already in memory, passing over whatever is no record.
pub(super) fn read_text(text: &str, visit: Visit<'_>) {
    envelope::read_embedded(text, &mut Tally::new(visit), 0);
}
