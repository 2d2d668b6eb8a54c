//! Walks a stream of JSON through a window: lists of records of any length, records one after
//! another, or a line each. `split` finds the end of each object, and `envelope` reads it. After
//! damage, the walk goes on at the next record.

use std::io::{self, Read};

use super::envelope;
use super::fault::Fault;
use super::limits::{MAX_BYTES_WITHOUT_A_RECORD, MAX_NESTING, MAX_RECORD_BYTES};
use super::split::{Split, split};
use super::tally::Tally;
use crate::trail::fields::Fields;
use crate::trail::json::{Json, string_length};

/// Fits the processor's cache.
const WINDOW_BYTES: usize = 512 << 10;
/// Enough to see what kind of value comes next.
const LOOKAHEAD_BYTES: usize = 4096;
/// More than a usual record has.
const USUAL_COMMAS: usize = 32;
/// Past this many faults, a file is read only while it has `MIN_RECORDS_PER_FAULT`.
const MAX_FAULTS: u64 = 1000;
const MIN_RECORDS_PER_FAULT: u64 = 10;
/// Lines of a title or a shell prompt that may stand above the records.
const MAX_TITLE_LINES: u32 = 5;
/// Of a time or a label before a record on its line.
const MAX_PREFIX_BYTES: usize = 199;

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
    /// What is unread is `window[start..end]`.
    start: usize,
    end: usize,
    /// Bytes before the window.
    offset: u64,
    /// The reader has no more to give.
    ended: bool,
    /// Kept until the text that came before it has been read.
    error: Option<io::Error>,
    open: Vec<Open>,
    /// Reused from object to object.
    commas: Vec<u32>,
    title_lines: u32,
}

/// Reading stops at a limit, with the reason.
type Step = Result<(), Fault>;

pub(super) fn read(reader: &mut dyn Read, window: &mut Vec<u8>, tally: &mut Tally<'_>) {
    window.resize(WINDOW_BYTES, 0);
    walk(reader, window, None, tally);
}

/// For text that already fills the start of the window.
pub(super) fn read_whole(window: &mut Vec<u8>, length: usize, tally: &mut Tally<'_>) {
    walk(&mut io::empty(), window, Some(length), tally);
}

fn walk(
    reader: &mut dyn Read,
    window: &mut Vec<u8>,
    whole_length: Option<usize>,
    tally: &mut Tally<'_>,
) {
    let mut stream = Stream {
        reader,
        window,
        start: 0,
        end: whole_length.unwrap_or(0),
        offset: 0,
        ended: whole_length.is_some(),
        error: None,
        open: Vec::new(),
        commas: Vec::with_capacity(USUAL_COMMAS),
        title_lines: 0,
    };
    let result = stream.run(tally);
    // A failed read or a limit says more than the broken record that it leaves behind.
    if let Some(error) = stream.error {
        tally.fatal_fault(Fault::Io(error));
    } else if let Err(fault) = result {
        tally.fatal_fault(fault);
    } else if !stream.open.is_empty() && tally.faults == 0 {
        tally.fault(Fault::CutShort);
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
        self.offset = self.position();
        self.start = 0;
        self.end = unread;
        if unread > self.window.len() / 2 {
            self.window.resize(self.window.len() * 2, 0);
        }
        while !self.ended && self.end < self.window.len() {
            match self.reader.read(&mut self.window[self.end..]) {
                Ok(0) => self.ended = true,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    self.ended = true;
                    self.error = Some(error);
                }
            }
        }
        true
    }

    /// The main loop: the next byte says what comes next.
    fn run(&mut self, tally: &mut Tally<'_>) -> Step {
        let mut records_seen = 0;
        let mut last_record_end = 0;
        loop {
            if self.end - self.start < LOOKAHEAD_BYTES {
                self.fill();
            }
            if tally.records != records_seen {
                records_seen = tally.records;
                last_record_end = self.position();
            }
            if is_lost(tally) || self.position() - last_record_end > MAX_BYTES_WITHOUT_A_RECORD {
                return give_up(tally);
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
                    Some(ContainerStart { length, is_trail }) => {
                        // An empty list has no record to be recognised by.
                        tally.recognised |=
                            is_trail && self.rest()[length..].trim_ascii_start().starts_with(b"]");
                        self.enter(Open::Container, length)?;
                    }
                    None => self.object(tally, false)?,
                },
                b'[' if starts_array(self.rest()) => self.enter(Open::Array, 1)?,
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
            Err(Fault::TooDeep)
        } else {
            Ok(())
        }
    }

    /// Reads an object or, if `is_tail`, the members that follow a container's array.
    fn object(&mut self, tally: &mut Tally<'_>, is_tail: bool) -> Step {
        let length = loop {
            match split(&self.window[self.start..self.end], &mut self.commas) {
                Split::Whole { length } => break Some(length),
                Split::Incomplete if self.fill() => {}
                Split::Incomplete => break None,
                Split::TooDeep if self.next_record().is_some() => break None,
                Split::TooDeep => return Err(Fault::TooDeep),
            }
        };
        let Some(length) = length else {
            if !self.ended && self.next_record().is_none() {
                return Err(Fault::TooLarge);
            }
            self.skip_broken(None, tally);
            return Ok(());
        };
        let text = &self.window[self.start..self.start + length];
        match Fields::split(text, &self.commas) {
            Some(_) if is_tail => envelope::note_more_pages(text, tally),
            Some(fields) => envelope::read(text, &fields, tally, 0),
            None => {
                self.skip_broken(Some(length), tally);
                return Ok(());
            }
        }
        self.start += length;
        Ok(())
    }

    /// Reports a broken object and moves past it. It has a `length` if its end was found.
    fn skip_broken(&mut self, length: Option<usize>, tally: &mut Tally<'_>) {
        tally.recognised |= memchr::memmem::find(self.rest(), b"\"eventName\"").is_some()
            || self.open.contains(&Open::Container);
        if let Some(broken_bytes) = self.next_record().or(length) {
            let position = self.position();
            tally.fault(Fault::BrokenJson { position });
            self.start += broken_bytes;
        } else {
            tally.fault(Fault::CutShort);
            self.start = self.end;
        }
    }

    /// Where to go on after damage, counted from the current place.
    fn next_record(&self) -> Option<usize> {
        let rest = self.rest();
        memchr::memchr_iter(b'{', &rest[1..])
            .map(|at| at + 1)
            .find(|&at| starts_record(rest, at))
    }

    /// A record as a JSON string, which is how `--query 'Events[].CloudTrailEvent'` prints it.
    fn embedded(&mut self, tally: &mut Tally<'_>) -> Step {
        let length = loop {
            match string_length(self.rest()) {
                Some(length) => break length,
                None if self.fill() => {}
                None if self.ended => break self.end - self.start,
                None => return Err(Fault::TooLarge),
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
            .position(|&byte| matches!(byte, b'{' | b'\n') || (in_list && byte == b']'))
            .unwrap_or(rest.len());
        let text = &rest[..length];
        // A quote is a sign of broken JSON.
        let is_prose = !in_list && !text.contains(&b'"');
        let is_prefix = is_prose && length <= MAX_PREFIX_BYTES && rest.get(length) == Some(&b'{');
        let is_title = is_prose && tally.records == 0 && self.title_lines < MAX_TITLE_LINES;
        // Files that were joined keep their byte order marks, and text from a chat its code fence.
        let is_harmless = text.starts_with("\u{feff}".as_bytes()) || text.starts_with(b"```");
        if !is_prefix && !is_title && !is_harmless {
            let position = self.position();
            tally.fault(Fault::OtherText { position });
        }
        self.title_lines += 1;
        self.start += length.max(1);
    }
}

/// Whether faults are so many that reading on is of no use.
#[inline]
fn is_lost(tally: &Tally<'_>) -> bool {
    tally.faults > MAX_FAULTS && tally.faults > tally.records / MIN_RECORDS_PER_FAULT
}

/// Ends the walk early, which is a fault only in a file that is CloudTrail's.
fn give_up(tally: &mut Tally<'_>) -> Step {
    if !tally.recognised {
        return Ok(());
    }
    let cause = match tally.first_fault.take() {
        Some(first) if is_lost(tally) => first,
        _ => Fault::LongGap,
    };
    Err(Fault::GaveUp(Box::new(cause)))
}

/// Whether the `[` that starts the text opens a list that may hold records, as `[INFO]` does not.
#[inline]
fn starts_array(text: &[u8]) -> bool {
    matches!(
        text[1..].trim_ascii_start(),
        [] | [b'{' | b'[' | b']' | b'"', ..]
    )
}

/// Whether the `{` at `at` starts a line, or starts as records do.
fn starts_record(text: &[u8], at: usize) -> bool {
    let follows_sibling = text[..at].ends_with(b"},") && text[at..].starts_with(b"{\"event");
    text[at - 1] == b'\n'
        || follows_sibling
        || text[at + 1..]
            .trim_ascii_start()
            .starts_with(b"\"eventVersion\"")
}

/// The `{…"Records": [` before a list of records.
struct ContainerStart {
    length: usize,
    /// The key is one that only CloudTrail's exports use.
    is_trail: bool,
}

/// `None` for any other object. Only members that hold strings may come before the list.
fn container_start(text: &[u8]) -> Option<ContainerStart> {
    // Nearly every object is a record, and starts like this.
    if text.starts_with(b"{\"eventVersion\"") {
        return None;
    }
    let text = &text[..text.len().min(LOOKAHEAD_BYTES)];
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
            b'[' if envelope::is_container(key) => {
                return Some(ContainerStart {
                    length: at + 1,
                    is_trail: !key.is_key("logEvents"),
                });
            }
            b'"' => at += string_length(value)?,
            _ => return None,
        }
    }
}
