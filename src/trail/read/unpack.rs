//! Detects a file's packaging from its content and takes it off: gzip, zip, tar and UTF-16.

use std::io::{self, Read, Seek};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::gunzip::{self, Gunzip};
use super::{Decoder, Outcome, Tally, Visit, pipe, stream, table};
use crate::model::Skipped;
use crate::text::{counted, encoding_of};
use crate::trail::source::explain_io;

const MAX_LAYERS: u8 = 5;
/// One layer of deflate cannot exceed this ratio, so only nested bombs do.
const MAX_EXPANSION: u64 = 1100;
const FREE_EXPANSION: u64 = 256 << 20;
const SNIFF_BYTES: usize = 2048;
const DELIVERY_START: &[u8] = b"{\"Records\":[";

#[derive(Default)]
struct Meter {
    packed: AtomicU64,
    unpacked: AtomicU64,
}

struct Counted<'m, R> {
    reader: R,
    meter: &'m Meter,
    is_packed: bool,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Meter { packed, unpacked } = self.meter;
        if unpacked.load(Relaxed) > FREE_EXPANSION + MAX_EXPANSION * packed.load(Relaxed) {
            return Err(io::Error::other(format!(
                "it expands more than {MAX_EXPANSION} times, which no log does"
            )));
        }
        let count = self.reader.read(buffer)?;
        if self.is_packed { packed } else { unpacked }.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}

/// Gives an error that came while peeking at its own place in the stream.
struct Peeked<R> {
    reader: R,
    error: Option<io::Error>,
}

impl<R: Read> Read for Peeked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.error
            .take()
            .map_or_else(|| self.reader.read(buffer), Err)
    }
}

struct Unpacker<'u, 'v> {
    decoder: &'u mut Decoder,
    visit: Visit<'v>,
    meter: &'u Meter,
    outcome: Outcome,
}

pub(super) fn read(
    decoder: &mut Decoder,
    name: &str,
    reader: &mut (dyn Read + Send),
    visit: Visit<'_>,
) -> Outcome {
    let meter = Meter::default();
    let (overlap, mut head) = (decoder.overlap, std::mem::take(&mut decoder.head));
    let (filled, rest) = fill(
        Counted {
            reader,
            meter: &meter,
            is_packed: true,
        },
        &mut head,
    );
    let start = &head[..filled];
    let is_all = filled < head.len() && rest.error.is_none();
    let inflated = is_all
        .then(|| gunzip::at_once(&mut decoder.inflater, start, &mut decoder.window))
        .flatten();

    let mut unpacker = Unpacker {
        decoder,
        visit,
        meter: &meter,
        outcome: Outcome::default(),
    };
    let whole = start.chain(rest);
    if let Some(length) = inflated {
        let text = &unpacker.decoder.window[..length];
        if text.starts_with(DELIVERY_START) {
            unpacker.records(name, DELIVERY_START, |window, tally| {
                stream::read_whole(window, length, tally)
            });
        } else {
            // Reading it needs the window.
            let reader = io::Cursor::new(text.to_vec());
            unpacker.file(
                name,
                &mut Counted {
                    reader,
                    meter: &meter,
                    is_packed: false,
                },
                1,
            );
        }
    } else if is_gzip(start) && overlap {
        let inflated = unpacker.inflate(whole);
        pipe::read_ahead(inflated, |pipe| unpacker.file(name, pipe, 1));
    } else {
        unpacker.file(name, &mut { whole }, 0);
    }
    unpacker.decoder.head = head;
    unpacker.outcome
}

fn is_gzip(start: &[u8]) -> bool {
    start.starts_with(&[0x1f, 0x8b])
}

/// Reads until the buffer is full or the reader ends, and gives the count.
fn fill<R: Read>(mut reader: R, buffer: &mut [u8]) -> (usize, Peeked<R>) {
    let (mut filled, mut error) = (0, None);
    while filled < buffer.len() && error.is_none() {
        match reader.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(cause) => {
                error = Some(cause).filter(|cause| cause.kind() != io::ErrorKind::Interrupted)
            }
        }
    }
    (filled, Peeked { reader, error })
}

impl<'u> Unpacker<'u, '_> {
    fn inflate<R: Read>(&self, reader: R) -> Counted<'u, Gunzip<R>> {
        Counted {
            reader: Gunzip::new(reader),
            meter: self.meter,
            is_packed: false,
        }
    }

    fn skip(&mut self, name: &str, cause: impl std::fmt::Display) {
        self.outcome.skipped.push(Skipped::new(name, cause));
    }

    fn file(&mut self, name: &str, reader: &mut dyn Read, layers: u8) {
        if layers > MAX_LAYERS {
            return self.skip(
                name,
                format!("it is packed more than {MAX_LAYERS} layers deep; unpack it first"),
            );
        }
        let mut start = [0; SNIFF_BYTES];
        let (filled, mut rest) = fill(reader, &mut start);
        let start = &start[..filled];
        let unsupported = [
            (&b"\x28\xb5\x2f\xfd"[..], "zstd"),
            (b"BZh9", "bzip2"),
            (b"\xfd7zXZ", "xz"),
            (b"7z\xbc\xaf", "7z"),
            (b"Rar!", "rar"),
        ];
        if is_gzip(start) {
            let mut inflated = self.inflate(start.chain(rest));
            self.file(name, &mut inflated, layers + 1);
        } else if start.starts_with(b"PK\x03\x04") || start.get(257..262) == Some(b"ustar") {
            let before = (self.outcome.files, self.outcome.skipped.len());
            let whole = &mut start.chain(rest);
            let result = if start.starts_with(b"PK\x03\x04") {
                self.zip(name, whole, layers)
            } else {
                self.tar(name, whole, layers)
            };
            match result {
                Err(error) => self.skip(name, explain_io(&error)),
                Ok(()) if before == (self.outcome.files, self.outcome.skipped.len()) => {
                    self.outcome
                        .ignored
                        .retain(|ignored| !ignored.path.starts_with(&format!("{name}!")));
                    self.outcome.ignored.push(Skipped::new(
                        name,
                        "the archive holds no CloudTrail records",
                    ));
                }
                Ok(()) => {}
            }
        } else if let Some((_, format)) = unsupported
            .iter()
            .find(|(magic, _)| start.starts_with(magic))
        {
            self.skip(
                name,
                format!("it is packed with {format}; unpack it, or pack it with gzip or zip"),
            );
        } else if encoding_of(start) != encoding_rs::UTF_8 {
            let mut builder = encoding_rs_io::DecodeReaderBytesBuilder::new();
            let mut text = builder
                .encoding(Some(encoding_of(start)))
                .bom_override(true)
                .build(start.chain(rest));
            self.file(name, &mut text, layers + 1);
        } else {
            self.text(
                name,
                start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start),
                &mut rest,
            );
        }
    }

    fn text(&mut self, name: &str, start: &[u8], rest: &mut dyn Read) {
        self.records(name, start, |window, tally| {
            match table::find_header(start) {
                Some((at, separator)) => {
                    table::read(&mut start[at..].chain(rest), separator, tally)
                }
                None => stream::read(&mut start.chain(rest), window, tally),
            }
        });
    }

    /// Has `read` read one file, and books how it went.
    fn records(
        &mut self,
        name: &str,
        start: &[u8],
        read: impl FnOnce(&mut Vec<u8>, &mut Tally<'_>),
    ) {
        let mut tally = Tally::new(self.visit);
        read(&mut self.decoder.window, &mut tally);
        let Tally {
            records,
            recognised,
            faults,
            first_fault,
            notes,
            ..
        } = tally;
        self.outcome.notes.extend(notes);
        // A stray file is no loss, but one that is named like a delivery should have held records.
        let should_have = || {
            (name.contains("_CloudTrail_")
                || name.ends_with(".json.gz") && !start.starts_with(b"{"))
                && !name.contains("/._")
        };
        match first_fault {
            _ if !recognised && should_have() => self.skip(
                name,
                "it is named like a CloudTrail log but holds no records; download it again",
            ),
            _ if !recognised => self
                .outcome
                .ignored
                .push(Skipped::new(name, what_else(start))),
            Some(cause) => {
                let more = if faults > 1 {
                    format!(" (and {})", counted(faults - 1, "more fault"))
                } else {
                    String::new()
                };
                self.outcome.files += u64::from(records > 0);
                self.skip(
                    name,
                    format!("{cause}{more}; {} read", counted(records, "whole record")),
                );
            }
            None => self.outcome.files += 1,
        }
    }

    fn tar(&mut self, name: &str, reader: &mut dyn Read, layers: u8) -> io::Result<()> {
        let mut archive = tar::Archive::new(reader);
        // Raw entries keep a huge long-name entry from being read into memory.
        let mut long_name = None;
        for entry in archive.entries()?.raw(true) {
            let mut entry = entry?;
            let kind = entry.header().entry_type();
            if kind.is_gnu_longname() {
                let mut text = [0; 4096];
                let length = fill(&mut entry, &mut text).0;
                long_name = Some(text[..length].to_vec());
            } else if kind.is_file() {
                let path = long_name
                    .take()
                    .unwrap_or_else(|| entry.path_bytes().into_owned());
                self.file(
                    &format!(
                        "{name}!{}",
                        String::from_utf8_lossy(&path).trim_end_matches('\0')
                    ),
                    &mut entry,
                    layers + 1,
                );
            }
        }
        // The checksum of a tar.gz comes after the last entry.
        io::copy(&mut archive.into_inner().take(1 << 20), &mut io::sink()).map(drop)
    }

    fn zip(&mut self, name: &str, reader: &mut dyn Read, layers: u8) -> io::Result<()> {
        // A zip's index is at its end, so it cannot be read as a stream.
        let mut copy = tempfile::spooled_tempfile(16 << 20);
        io::copy(reader, &mut copy)
            .map_err(|error| io::Error::other(format!("cannot make a temporary copy: {error}")))?;
        let meter = self.meter;
        let mut member = |path: String, reader: &mut dyn Read| {
            if !path.ends_with('/') {
                self.file(
                    &format!("{name}!{path}"),
                    &mut Counted {
                        reader,
                        meter,
                        is_packed: false,
                    },
                    layers + 1,
                );
            }
        };
        let Ok(mut archive) = zip::ZipArchive::new(&mut copy) else {
            copy.rewind()?;
            while let Ok(Some(mut entry)) = zip::read::read_zipfile_from_stream(&mut copy) {
                member(
                    String::from_utf8_lossy(entry.name_raw()).into_owned(),
                    &mut entry,
                );
            }
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        let mut first_error = None;
        for index in 0..archive.len() {
            match archive.by_index(index) {
                Ok(mut entry) => member(
                    String::from_utf8_lossy(entry.name_raw()).into_owned(),
                    &mut entry,
                ),
                Err(error) => {
                    _ = first_error.get_or_insert(io::Error::other(format!(
                        "a file in it cannot be unpacked: {error}"
                    )))
                }
            }
        }
        first_error.map_or(Ok(()), Err)
    }
}

fn what_else(start: &[u8]) -> &'static str {
    let has = |word: &str| memchr::memmem::find(start, word.as_bytes()).is_some();
    if start.trim_ascii().is_empty() {
        "the file is empty or blank"
    } else if [
        "DetailList\"",
        "\"InstanceProfiles\"",
        "\"iamdx_snapshot\"",
        "\"OpenIDConnectProviderList\"",
    ]
    .into_iter()
    .any(has)
    {
        "it holds IAM's state, not CloudTrail records; pass it with --iam"
    } else if start.starts_with(b"PAR1") {
        "it is Parquet; give the folder that `iamdx import` wrote, or export the events as JSON or CSV"
    } else {
        "it holds no CloudTrail records; for an error message, use `iamdx explain`"
    }
}
