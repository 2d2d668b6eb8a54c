//! Opens a source and chooses the fastest way to inflate it. `unpack` takes it from there.

use std::io::Read;

use super::gunzip::{self, Gunzip};
use super::meter::Meter;
use super::outcome::Outcome;
use super::peek::peek;
use super::pipe;
use super::tally::Visit;
use super::unpack::Unpacker;
use crate::trail::source::{Source, explain_io};

/// Holds a usual delivery whole, still packed.
const HEAD_BYTES: usize = 1 << 20;

/// Holds the buffers that one thread reuses from file to file.
pub(crate) struct Decoder {
    /// The first bytes of the source.
    head: Vec<u8>,
    inflater: libdeflater::Decompressor,
    /// The text that is being cut into records.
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

    /// Hands each record of the source to `visit`.
    pub fn read(&mut self, source: &Source, visit: Visit<'_>) -> Outcome {
        match source.open() {
            Ok(mut reader) => self.read_opened(&source.name, &mut reader, visit),
            Err(error) => {
                let mut outcome = Outcome::default();
                outcome.skip(&source.name, explain_io(&error));
                outcome
            }
        }
    }

    fn read_opened(
        &mut self,
        name: &str,
        reader: &mut (dyn Read + Send),
        visit: Visit<'_>,
    ) -> Outcome {
        let meter = Meter::default();
        let (filled, rest) = peek(meter.count_packed(reader), &mut self.head);
        let start = &self.head[..filled];
        let is_whole_source = filled < self.head.len() && !rest.has_failed();
        let inflated_length = if is_whole_source {
            gunzip::at_once(&mut self.inflater, start, &mut self.window)
        } else {
            None
        };

        let mut unpacker = Unpacker::new(&mut self.window, &meter, visit);
        let mut whole = start.chain(rest);
        if let Some(length) = inflated_length {
            unpacker.file_in_window(name, length);
        } else if self.overlap && gunzip::is_gzip(start) {
            let inflated = meter.count_unpacked(Gunzip::new(whole));
            pipe::read_ahead(inflated, |pipe| unpacker.file(name, pipe, 1));
        } else {
            unpacker.file(name, &mut whole, 0);
        }
        unpacker.into_outcome()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::NotText;

    const JSON: &str = r#"{"eventTime":"2026-03-09T09:00:00Z","eventName":"Get","awsRegion":"r"}"#;
    const CSV: &str = "eventTime,eventName,errorCode\n2026-03-09T09:00:00Z,Get,Denied\n";

    fn utf16(text: &str) -> Vec<u8> {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    fn read(name: &str, bytes: Vec<u8>) -> Outcome {
        Decoder::new(false).read(&Source::bytes(name, bytes), &mut |_| {})
    }

    #[test]
    fn utf16_is_read_only_with_a_byte_order_mark() {
        for (name, text) in [("a.json", JSON), ("a.csv", CSV)] {
            let marked = read(name, utf16(&format!("\u{feff}{text}")));
            assert_eq!((marked.files, marked.skipped.len()), (1, 0), "{name}");
            let unmarked = read(name, utf16(text));
            assert_eq!(unmarked.skipped[0].reason, NotText.to_string(), "{name}");
        }
    }

    #[test]
    fn a_byte_order_mark_alone_is_an_empty_file() {
        let outcome = read("a.json", utf16("\u{feff}"));
        assert_eq!(outcome.ignored[0].reason, "the file is empty or blank");
    }

    #[test]
    fn a_binary_file_is_a_loss_only_if_named_like_a_log() {
        for name in ["a.LOG", "logs/a.ndjson.GZ", "1_CloudTrail_x"] {
            let outcome = read(name, vec![0; 100]);
            assert_eq!(outcome.skipped[0].reason, NotText.to_string(), "{name}");
        }
        for name in ["a.png", "._a.json", "logs/._a.json.gz", "a.zip!._a.csv"] {
            let outcome = read(name, vec![0; 100]);
            assert_eq!(outcome.ignored[0].reason, NotText.to_string(), "{name}");
        }
    }
}
