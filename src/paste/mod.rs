//! Undoes what terminals, CI and tools did to an error, and splits a log into its distinct errors.

mod block;
mod line;
mod structured;
mod terraform;
#[cfg(test)]
mod tests;
mod trouble;
mod unwrap;

use foldhash::HashMap;

use crate::message;
use crate::model::{PastedError, Symptom};
use crate::text::pattern;
use block::Block;

pub(crate) const MAX_BYTES: usize = 256 << 20;
/// Up to this size a paste is taken to be all about one problem.
const SMALL_BYTES: usize = 16 << 10;
const MAX_ERRORS: usize = 2000;
const NEARBY_BYTES: usize = 4000;

#[derive(Debug, Default)]
pub(crate) struct Paste {
    pub errors: Vec<PastedError>,
    /// A small paste as one error, for when none of its parts says enough alone.
    pub whole: Option<PastedError>,
    pub notes: Vec<String>,
}

pub(crate) fn parse(text: &str) -> Paste {
    let mut paste = Paste::default();
    let mut distinct = Distinct::default();
    let is_small = text.len() <= SMALL_BYTES;
    let lines = line::clean_lines(text, !is_small);
    let (lines, documents) = structured::extract(lines);
    let mut blocks: Vec<_> = block::split(&lines).into_iter().chain(documents).collect();
    // If some must be left out, let it be stray lines, not what a tool reported as its errors.
    if blocks.len() > MAX_ERRORS {
        blocks.sort_by_key(|block| !block.is_framed);
    }
    let mut left_out = 0_u64;
    for block in blocks {
        if distinct.errors.len() == MAX_ERRORS {
            left_out += 1;
        } else {
            distinct.add(block, &lines);
        }
    }
    if left_out > 0 {
        paste.notes.push(format!(
            "Only the first {MAX_ERRORS} distinct errors were read; {left_out} more lines of errors follow. Split the log."
        ));
    }
    paste.errors = distinct.errors;
    paste.errors.sort_by_key(|error| error.line);
    if is_small && !lines.is_empty() {
        let mut whole = message::from_text(&unwrap::join(&lines));
        whole.nearby = whole.text.clone();
        terraform::locate(&mut whole);
        paste.whole = Some(PastedError {
            symptom: whole,
            line: 1,
            last_line: 1,
            is_framed: true,
            record: None,
        });
    }
    paste
}

#[derive(Default)]
struct Distinct {
    errors: Vec<PastedError>,
    /// By what the error says, without what differs between attempts.
    by_text: HashMap<String, Vec<usize>>,
    by_request: HashMap<String, usize>,
    seen: foldhash::HashSet<String>,
}

impl Distinct {
    fn add(&mut self, block: Block, lines: &[line::Line<'_>]) {
        if block.symptom.is_none() && !self.seen.insert(without_ids(&block.text)) {
            return;
        }
        let mut symptom = block
            .symptom
            .unwrap_or_else(|| message::from_text(&block.text));
        terraform::locate(&mut symptom);
        let from = lines.partition_point(|line| line.number < block.line);
        symptom.nearby = nearby(lines, from, &symptom.text);
        let error = PastedError {
            symptom,
            line: block.line,
            last_line: block.last_line,
            is_framed: block.is_framed,
            record: block.record,
        };

        let facts = &error.symptom.facts;
        let request = facts
            .request_id
            .clone()
            .filter(|id| id.len() >= 16 && !id.to_ascii_lowercase().contains("xxxx"));
        let gist = gist(&error.symptom);
        let same_text = self.by_text.get(&gist).into_iter().flatten().copied();
        let same_request = request
            .as_ref()
            .and_then(|id| self.by_request.get(id))
            .copied();
        let same_request = same_request.filter(|&known| {
            self.errors[known]
                .symptom
                .codes
                .iter()
                .any(|code| error.symptom.codes.contains(code))
        });
        let repeated = same_request
            .into_iter()
            .chain(same_text)
            .find(|&known| error.record.is_none() && is_repeat(&self.errors[known], &error));
        let index = repeated.unwrap_or(self.errors.len());
        match self.errors.get_mut(index) {
            // The summary at the end of a run says where, and the debug line before it does not.
            Some(known) if detail(&error) > detail(known) => {
                *known = PastedError {
                    line: known.line,
                    ..error
                }
            }
            Some(_) => {}
            None => self.errors.push(error),
        }
        self.by_text.entry(gist).or_default().push(index);
        self.by_request.extend(request.map(|id| (id, index)));
    }
}

fn detail(error: &PastedError) -> (bool, bool, bool, usize) {
    let facts = &error.symptom.facts;
    (
        facts.file.is_some(),
        facts.address.is_some(),
        facts.error_code.is_some(),
        facts.address.as_ref().map_or(0, String::len),
    )
}

/// Two errors with one gist are two only if they are in different places.
fn is_repeat(known: &PastedError, new: &PastedError) -> bool {
    let (known, new) = (&known.symptom.facts, &new.symptom.facts);
    match (&known.address, &new.address) {
        (Some(known), Some(new)) => {
            known == new
                || known.ends_with(&format!(".{new}"))
                || new.ends_with(&format!(".{known}"))
        }
        _ => {
            known.file.is_none()
                || new.file.is_none()
                || (&known.file, known.line) == (&new.file, new.line)
        }
    }
}

fn gist(symptom: &Symptom) -> String {
    let facts = &symptom.facts;
    if let (Some(action), Some(caller)) = (&facts.action, &facts.caller) {
        return format!("{caller} {action} {:?} {:?}", facts.resource, symptom.layer);
    }
    let text = terraform::without_location(&symptom.text);
    without_ids(text.trim_start_matches("* ").trim_start_matches("Error: "))
}

fn without_ids(text: &str) -> String {
    let varying = pattern!(concat!(
        r#"(?i-u:request[ _-]?id|host ?id|requesttoken|failure message)"?[:=] ?"?[A-Za-z0-9+/=_-]+"#,
        r"|[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}|[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?|(?i-u:attempt|retry) #?[0-9]+",
    ));
    varying.replace_all(text, "").into_owned()
}

/// The error with the lines before it, and fewer after.
fn nearby(lines: &[line::Line<'_>], from: usize, error: &str) -> String {
    let mut room = NEARBY_BYTES;
    let before = lines[..from]
        .iter()
        .rev()
        .take_while(|line| {
            room.checked_sub(line.text.len() + 1)
                .map(|left| room = left)
                .is_some()
        })
        .count();
    let mut room = NEARBY_BYTES / 2;
    let after = lines[from..]
        .iter()
        .take_while(|line| {
            room.checked_sub(line.text.len() + 1)
                .map(|left| room = left)
                .is_some()
        })
        .count();
    let words = lines[from - before..from + after]
        .iter()
        .map(|line| line.text.trim())
        .chain([error]);
    words.collect::<Vec<_>>().join(" ")
}
