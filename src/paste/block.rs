//! Groups clean lines into blocks of one error each. `extent` tells where an error ends, and
//! `unwrap` joins its lines.

use super::extent::extent;
use super::line::Line;
use super::signs::{is_chatter, is_headline, is_stack_frame};
use super::{trouble, unwrap};
use crate::model::Symptom;

const MAX_LINES: usize = 60;

#[derive(Debug, Default)]
pub(super) struct Block {
    pub text: String,
    pub line: u64,
    pub last_line: u64,
    /// Whether a tool marked it as one error.
    pub is_framed: bool,
    /// Set when the source was structured and the facts are known already.
    pub symptom: Option<Symptom>,
    /// A CloudTrail record, as JSON.
    pub record: Option<String>,
}

pub(super) fn split(lines: &[Line<'_>]) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        let first = &lines[at];
        if cannot_start_error(first) {
            at += 1;
            continue;
        }
        let is_framed = is_headline(&first.text);
        let length = extent(&lines[at..lines.len().min(at + MAX_LINES)], is_framed);
        let own = &lines[at..at + length];
        at += length;
        if is_framed || own.iter().any(|line| trouble::is_in(&line.text)) {
            blocks.push(from_lines(own, is_framed));
        }
    }
    blocks
}

fn cannot_start_error(line: &Line<'_>) -> bool {
    line.text.is_empty()
        || is_chatter(&line.text)
        || is_stack_frame(&line.text)
        || (line.is_entry && !trouble::is_in(&line.text))
}

/// Takes at least one line.
fn from_lines(lines: &[Line<'_>], is_framed: bool) -> Block {
    let first = &lines[0];
    let last = lines.iter().rfind(|line| !line.text.is_empty());
    let without_stack: Vec<_> = lines
        .iter()
        .filter(|line| !is_stack_frame(&line.text))
        .cloned()
        .collect();
    Block {
        text: unwrap::join(&without_stack),
        line: first.number,
        last_line: last.unwrap_or(first).number,
        is_framed,
        ..Block::default()
    }
}
