//! The last step: reads each block as an error, and keeps one of those that a log repeats.

use foldhash::{HashMap, HashSet};

use super::block::Block;
use super::line::Line;
use super::terraform;
use crate::message;
use crate::model::{PastedError, Symptom};
use crate::text::pattern;

const MAX_BYTES_BEFORE: usize = 4000;
const MAX_BYTES_AFTER: usize = MAX_BYTES_BEFORE / 2;
const MIN_REQUEST_ID_BYTES: usize = 16;

#[derive(Default)]
pub(super) struct Distinct {
    errors: Vec<PastedError>,
    /// Indices into `errors`, by what the error says, without what differs between attempts.
    by_gist: HashMap<String, Vec<usize>>,
    /// Indices into `errors`, by request id.
    by_request: HashMap<String, usize>,
    /// The text of every block so far, so that a plain repeat is dropped before it is read.
    seen: HashSet<String>,
}

impl Distinct {
    pub fn count(&self) -> usize {
        self.errors.len()
    }

    /// The errors in the order of the paste.
    pub fn into_errors(mut self) -> Vec<PastedError> {
        self.errors.sort_by_key(|error| error.line);
        self.errors
    }

    pub fn add(&mut self, block: Block, lines: &[Line<'_>]) {
        if block.symptom.is_none() && !self.seen.insert(without_ids(&block.text)) {
            return;
        }
        let error = read(block, lines);
        let gist = gist(&error.symptom);
        let request = unmasked_request_id(&error.symptom).map(str::to_owned);
        let index = match self.find_earlier(&error, &gist, request.as_deref()) {
            Some(index) => {
                keep_more_detailed(&mut self.errors[index], error);
                index
            }
            None => {
                self.errors.push(error);
                self.errors.len() - 1
            }
        };
        self.by_gist.entry(gist).or_default().push(index);
        if let Some(id) = request {
            self.by_request.insert(id, index);
        }
    }

    /// The index of the error that this one repeats. A CloudTrail record repeats none.
    fn find_earlier(
        &self,
        error: &PastedError,
        gist: &str,
        request: Option<&str>,
    ) -> Option<usize> {
        if error.record.is_some() {
            return None;
        }
        let same_request = request
            .and_then(|id| self.by_request.get(id).copied())
            .filter(|&known| share_a_code(&self.errors[known].symptom, &error.symptom));
        let same_gist = self.by_gist.get(gist).into_iter().flatten().copied();
        same_request
            .into_iter()
            .chain(same_gist)
            .find(|&known| may_be_in_one_place(&self.errors[known], error))
    }
}

fn read(block: Block, lines: &[Line<'_>]) -> PastedError {
    let mut symptom = match block.symptom {
        Some(symptom) => symptom,
        None => message::from_text(&block.text),
    };
    terraform::locate(&mut symptom);
    let start = lines.partition_point(|line| line.number < block.line);
    symptom.nearby = nearby(lines, start, &symptom.text);
    PastedError {
        symptom,
        line: block.line,
        last_line: block.last_line,
        is_framed: block.is_framed,
        record: block.record,
    }
}

/// The error with the lines before it, and fewer after.
fn nearby(lines: &[Line<'_>], start: usize, error: &str) -> String {
    let before = count_fitting(lines[..start].iter().rev(), MAX_BYTES_BEFORE);
    let after = count_fitting(lines[start..].iter(), MAX_BYTES_AFTER);
    let mut parts: Vec<&str> = lines[start - before..start + after]
        .iter()
        .map(|line| line.text.trim())
        .collect();
    parts.push(error);
    parts.join(" ")
}

/// How many of the lines, each with a separator, fit in so many bytes.
fn count_fitting<'a>(lines: impl Iterator<Item = &'a Line<'a>>, max_bytes: usize) -> usize {
    let mut bytes = 0;
    let mut count = 0;
    for line in lines {
        bytes += line.text.len() + 1;
        if bytes > max_bytes {
            break;
        }
        count += 1;
    }
    count
}

/// The summary at the end of a run says where, and the debug line before it does not.
fn keep_more_detailed(known: &mut PastedError, repeat: PastedError) {
    if Detail::of(&repeat) > Detail::of(known) {
        *known = PastedError {
            line: known.line,
            ..repeat
        };
    }
}

/// How much an error tells. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Detail {
    has_file: bool,
    has_address: bool,
    has_code: bool,
    address_bytes: usize,
}

impl Detail {
    fn of(error: &PastedError) -> Self {
        let facts = &error.symptom.facts;
        Self {
            has_file: facts.file.is_some(),
            has_address: facts.address.is_some(),
            has_code: facts.error_code.is_some(),
            address_bytes: facts.address.as_ref().map_or(0, String::len),
        }
    }
}

/// An id that was cut short or masked does not tell one request from another.
fn unmasked_request_id(symptom: &Symptom) -> Option<&str> {
    let id = symptom.facts.request_id.as_deref();
    id.filter(|id| id.len() >= MIN_REQUEST_ID_BYTES && !id.to_ascii_lowercase().contains("xxxx"))
}

fn share_a_code(known: &Symptom, new: &Symptom) -> bool {
    known.codes.iter().any(|code| new.codes.contains(code))
}

/// Two errors with one gist are two only if they are in different places.
fn may_be_in_one_place(known: &PastedError, new: &PastedError) -> bool {
    let known = &known.symptom.facts;
    let new = &new.symptom.facts;
    if let (Some(known), Some(new)) = (&known.address, &new.address) {
        return known == new
            || known.ends_with(&format!(".{new}"))
            || new.ends_with(&format!(".{known}"));
    }
    known.file.is_none() || new.file.is_none() || (known.file == new.file && known.line == new.line)
}

fn gist(symptom: &Symptom) -> String {
    let facts = &symptom.facts;
    if let (Some(action), Some(caller)) = (&facts.action, &facts.caller) {
        return format!("{caller} {action} {:?} {:?}", facts.resource, symptom.layer);
    }
    let text = terraform::without_location(&symptom.text);
    without_ids(text.trim_start_matches("* ").trim_start_matches("Error: "))
}

/// The text without what differs between attempts: ids, dates, times and counters.
fn without_ids(text: &str) -> String {
    let varying = pattern!(concat!(
        r"(?i-u:request[ _-]?id|host ?id|requesttoken|failure message)",
        r#""?[:=] ?"?[A-Za-z0-9+/=_-]+"#,
        r"|[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}",
        r"|[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?",
        r"|(?i-u:attempt|retry) #?[0-9]+",
    ));
    varying.replace_all(text, "").into_owned()
}
