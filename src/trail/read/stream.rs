//! Walks a stream of JSON through a window: lists of records of any length, records one after another, or a line each.

use std::io::{self, Read};

use super::split::{Split, split};
use super::{MAX_NESTING, MAX_RECORD_BYTES, Tally, envelope};
use crate::trail::fields::Fields;
use crate::trail::json::{Json, string_length};
use crate::trail::source::explain_io;

/// Fits the processor's cache.
const WINDOW: usize = 512 << 10;
/// Enough to see what kind of value comes next.
const LOOKAHEAD: usize = 4096;
const MAX_BYTES_WITHOUT_A_RECORD: u64 = 64 << 20;
const MAX_FAULTS: u64 = 1000;
/// Lines of a title or a shell prompt that may stand above the records.
const MAX_TITLE_LINES: u32 = 5;

/// What encloses the current place.
#[derive(PartialEq)]
enum Open {
    Array,
    /// The array in `{"Records": [`.
    Container,
}

struct Stream<'s> {
    reader: &'s mut dyn Read,
    window: &'s mut Vec<u8>,
    start: usize,
    end: usize,
    /// Bytes before the window.
    offset: u64,
    ended: bool,
    error: Option<io::Error>,
    open: Vec<Open>,
    commas: Vec<u32>,
    title_lines: u32,
}

/// Reading stops at a limit, with the reason.
type Step = Result<(), String>;

pub(super) fn read(reader: &mut dyn Read, window: &mut Vec<u8>, tally: &mut Tally<'_>) {
    window.resize(WINDOW, 0);
    walk(reader, window, None, tally);
}

/// For text that already fills the start of the window.
pub(super) fn read_whole(window: &mut Vec<u8>, length: usize, tally: &mut Tally<'_>) {
    walk(&mut io::empty(), window, Some(length), tally);
}

fn walk(reader: &mut dyn Read, window: &mut Vec<u8>, whole: Option<usize>, tally: &mut Tally<'_>) {
    let (open, commas, end, ended) = (
        Vec::new(),
        Vec::with_capacity(32),
        whole.unwrap_or(0),
        whole.is_some(),
    );
    let mut stream = Stream {
        reader,
        window,
        start: 0,
        end,
        offset: 0,
        ended,
        error: None,
        open,
        commas,
        title_lines: 0,
    };
    let stopped = stream.run(tally).err();
    // These say more than the broken record that they leave behind.
    if let Some(cause) = stream.error.as_ref().map(explain_io).or(stopped) {
        (tally.recognised, tally.faults, tally.first_fault) = (true, 1, Some(cause));
    } else if !stream.open.is_empty() && tally.faults == 0 {
        tally.fault("the file is cut short; download it again");
    }
}

impl Stream<'_> {
    fn rest(&self) -> &[u8] {
        &self.window[self.start..self.end]
    }

    fn position(&self) -> u64 {
        self.offset + self.start as u64
    }

    /// Reads more behind what is unread. False when there is no more, or no room for it.
    fn fill(&mut self) -> bool {
        let unread = self.end - self.start;
        if self.ended || unread >= MAX_RECORD_BYTES {
            return false;
        }
        self.window.copy_within(self.start..self.end, 0);
        (self.offset, self.start, self.end) = (self.position(), 0, unread);
        if unread > self.window.len() / 2 {
            self.window.resize(self.window.len() * 2, 0);
        }
        while !self.ended && self.end < self.window.len() {
            match self.reader.read(&mut self.window[self.end..]) {
                Ok(0) => self.ended = true,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => (self.ended, self.error) = (true, Some(error)),
            }
        }
        true
    }

    fn run(&mut self, tally: &mut Tally<'_>) -> Step {
        let (mut records, mut last_record) = (0, 0);
        loop {
            if self.end - self.start < LOOKAHEAD {
                self.fill();
            }
            if tally.records != records {
                (records, last_record) = (tally.records, self.position());
            }
            let is_lost = tally.faults > MAX_FAULTS && tally.faults > tally.records / 10;
            if is_lost || self.position() - last_record > MAX_BYTES_WITHOUT_A_RECORD {
                let cause = tally
                    .first_fault
                    .as_deref()
                    .filter(|_| is_lost)
                    .unwrap_or("64 MiB went by without a record");
                return if tally.recognised {
                    Err(format!("{cause}, and the rest was not read"))
                } else {
                    Ok(())
                };
            }
            let Some(&first) = self.rest().first() else {
                return Ok(());
            };
            match first {
                b',' | b' ' | b'\t' | b'\r' | b'\n' => {
                    self.start += self
                        .rest()
                        .iter()
                        .take_while(|byte| byte.is_ascii_whitespace() || **byte == b',')
                        .count();
                }
                b'{' => match container_start(self.rest()) {
                    Some((length, is_trail)) => {
                        tally.recognised |=
                            is_trail && self.rest()[length..].trim_ascii_start().starts_with(b"]");
                        self.enter(Open::Container, length)?;
                    }
                    None => self.object(tally, false)?,
                },
                b'[' if matches!(
                    self.rest()[1..].trim_ascii_start(),
                    [] | [b'{' | b'[' | b']' | b'"', ..]
                ) =>
                {
                    self.enter(Open::Array, 1)?
                }
                b']' if !self.open.is_empty() => match self.open.pop() {
                    Some(Open::Container) => self.object(tally, true)?,
                    _ => self.start += 1,
                },
                b'"' if self.rest().starts_with(b"\"{") => self.embedded(tally)?,
                _ => self.other(tally),
            }
        }
    }

    fn enter(&mut self, open: Open, length: usize) -> Step {
        self.open.push(open);
        self.start += length;
        if self.open.len() > MAX_NESTING {
            Err(too_deep())
        } else {
            Ok(())
        }
    }

    /// Reads an object, or the members that follow a container's array.
    fn object(&mut self, tally: &mut Tally<'_>, is_tail: bool) -> Step {
        let length = loop {
            match split(&self.window[self.start..self.end], &mut self.commas) {
                Split::Whole { length } => break Some(length),
                Split::Incomplete if self.fill() => {}
                Split::Incomplete => break None,
                Split::TooDeep if self.next_record().is_some() => break None,
                Split::TooDeep => return Err(too_deep()),
            }
        };
        let text = &self.window[self.start..self.start + length.unwrap_or(0)];
        match length.and_then(|_| Fields::split(text, &self.commas)) {
            Some(_) if is_tail => envelope::note_more_pages(text, tally),
            Some(fields) => envelope::read(text, &fields, tally, 0),
            None if length.is_none() && !self.ended && self.next_record().is_none() => {
                return Err(too_large());
            }
            None => {
                tally.recognised |= memchr::memmem::find(self.rest(), b"\"eventName\"").is_some()
                    || self.open.contains(&Open::Container);
                let next = self.next_record();
                tally.fault(match (length, next) {
                    (None, None) => "the file is cut short; download it again".into(),
                    _ => format!(
                        "the JSON is broken after byte {}; export it again",
                        self.position()
                    ),
                });
                self.start += next.or(length).unwrap_or(self.end - self.start);
                return Ok(());
            }
        }
        self.start += text.len();
        Ok(())
    }

    /// Where to go on after damage: at the next object that starts a line or starts as records do.
    fn next_record(&self) -> Option<usize> {
        let rest = self.rest();
        let starts_record = |&at: &usize| {
            let after_sibling = rest[..at].ends_with(b"},") && rest[at..].starts_with(b"{\"event");
            rest[at - 1] == b'\n'
                || after_sibling
                || rest[at + 1..]
                    .trim_ascii_start()
                    .starts_with(b"\"eventVersion\"")
        };
        memchr::memchr_iter(b'{', &rest[1..])
            .map(|at| at + 1)
            .find(starts_record)
    }

    /// A record as a JSON string, which is how `--query 'Events[].CloudTrailEvent'` prints it.
    fn embedded(&mut self, tally: &mut Tally<'_>) -> Step {
        let length = loop {
            match string_length(self.rest()) {
                Some(length) => break length,
                None if self.fill() => {}
                None if self.ended => break self.end - self.start,
                None => return Err(too_large()),
            }
        };
        envelope::read_embedded(&Json(&self.rest()[..length]).text(), tally, 1);
        self.start += length;
        Ok(())
    }

    /// Text that is no JSON object: a time before a record, a title, or damage.
    fn other(&mut self, tally: &mut Tally<'_>) {
        let rest = self.rest();
        let in_list = !self.open.is_empty();
        let length = rest
            .iter()
            .position(|&byte| matches!(byte, b'{' | b'\n') || in_list && byte == b']')
            .unwrap_or(rest.len());
        let is_prefix = !in_list
            && length < 200
            && rest.get(length) == Some(&b'{')
            && !rest[..length].contains(&b'"');
        let is_title = !in_list
            && tally.records == 0
            && self.title_lines < MAX_TITLE_LINES
            && !rest[..length].contains(&b'"');
        // Files that were joined keep their byte order marks, and text from a chat its code fence.
        let is_harmless = ["\u{feff}", "```"]
            .iter()
            .any(|mark| rest[..length].starts_with(mark.as_bytes()));
        if !is_prefix && !is_title && !is_harmless {
            tally.fault(format!(
                "what follows byte {} is no CloudTrail record",
                self.position()
            ));
        }
        self.title_lines += 1;
        self.start += length.max(1);
    }
}

/// The length of `{…"Records": [`, and whether the key is one that only CloudTrail's exports use.
fn container_start(text: &[u8]) -> Option<(usize, bool)> {
    if text.starts_with(b"{\"eventVersion\"") {
        return None;
    }
    let text = &text[..text.len().min(LOOKAHEAD)];
    let mut at = 1;
    loop {
        at += text[at..]
            .iter()
            .position(|&byte| byte > b' ' && byte != b',')
            .filter(|&skip| text[at + skip] == b'"')?;
        let key = Json(&text[at..at + string_length(&text[at..])?]);
        let value = text[at + key.0.len()..]
            .trim_ascii_start()
            .strip_prefix(b":")?
            .trim_ascii_start();
        at = text.len() - value.len();
        match value.first()? {
            b'[' => return envelope::is_container(key).then(|| (at + 1, !key.is_key("logEvents"))),
            b'"' => at += string_length(value)?,
            _ => return None,
        }
    }
}

fn too_deep() -> String {
    format!("the JSON nests deeper than {MAX_NESTING} levels, which no CloudTrail record does")
}

pub(super) fn too_large() -> String {
    format!(
        "one record is larger than {} MiB, which no CloudTrail record is",
        MAX_RECORD_BYTES >> 20
    )
}
