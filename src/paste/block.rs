//! Decides which lines belong to one error.

use super::line::{Frame, Line};
use super::{trouble, unwrap};
use crate::model::{Symptom};
use crate::text::pattern;

const MAX_LINES: usize = 60;

#[derive(Debug, Default)]
pub(super) struct Block {
    pub text: String,
    pub line: u64,
    pub last_line: u64,
    pub is_framed: bool,
    /// Set when the source was structured and the facts are known already.
    pub symptom: Option<Symptom>,
    pub record: Option<String>,
}

/// Terraform's `Error:`, and the list items of its old releases.
fn is_headline(text: &str) -> bool {
    text.starts_with("Error: ")
        || text == "Error:"
        || pattern!(r"^ *\t?\* (?:module\.|data\.|provider\.|[a-z0-9]+_[a-z0-9_]+\.)")
            .is_match(text)
}

/// A line that says a new failure starts here.
fn starts_error(text: &str) -> bool {
    pattern!(concat!(
        r"An error occurred \(|^ *(?:[Ee]rror|ERROR|[Ff]atal|FATAL)(?:[: ]|$)|^[A-Za-z.]+(?:Exception|Error)(?::| \[)|_FAILED|^Exception in",
        r"|^(?:User: |AccessDenied|Unable to |Failed to |Warning: |Traceback)",
    ))
    .is_match(text)
}

/// Progress and prompts, which end an error.
fn is_chatter(text: &str) -> bool {
    pattern!(concat!(
        r"^[a-z][^ ]*: (?:Creat|Destr|Modif|Refresh|Read|Still|Provision)|^(?:\$|PS [^ ]*>|[^ ]+@[^ ]+[$#]) |^Terraform does not automatically",
        r"|^(?:Releasing|Acquiring) state lock|^make(?:\[[0-9]+\])?: |^Error: (?:Process completed|Terraform exited)|^##\[|^(?:Plan|Outputs):",
    ))
    .is_match(text)
}

fn is_stack_frame(text: &str) -> bool {
    pattern!(r#"^[ \t]+(?:at [^ ]+(?: ?\(|:[0-9])|at (?:async|new) |File "[^"]+", line |\.\.\. [0-9]+ (?:more|common)|from [^ ]+:[0-9]+:in )"#).is_match(text)
}

/// The line leaves a sentence open, or announces what follows.
fn is_unfinished(text: &str) -> bool {
    text.ends_with([':', ',', '(', '{']) && !text.ends_with("occurred:")
        || text.ends_with("cannot be assumed.")
}

pub(super) fn split(lines: &[Line<'_>]) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        let first = &lines[at];
        let is_framed = is_headline(&first.text);
        if first.text.is_empty()
            || is_chatter(&first.text)
            || is_stack_frame(&first.text)
            || first.is_entry && !trouble::is_in(first.text.as_ref())
        {
            at += 1;
            continue;
        }
        let length = extent(&lines[at..lines.len().min(at + MAX_LINES)], is_framed);
        let own = &lines[at..at + length];
        at += length;
        if !own.iter().any(|line| trouble::is_in(&line.text)) && !is_framed {
            continue;
        }
        let kept: Vec<_> = own
            .iter()
            .filter(|line| !is_stack_frame(&line.text))
            .cloned()
            .collect();
        let last_line = own
            .iter()
            .rfind(|line| !line.text.is_empty())
            .map_or(first.number, |line| line.number);
        blocks.push(Block {
            text: unwrap::join(&kept),
            line: first.number,
            last_line,
            is_framed,
            ..Block::default()
        });
    }
    blocks
}

/// How many lines, from the first, are one error.
fn extent(lines: &[Line<'_>], is_framed: bool) -> usize {
    let first = &lines[0];
    let (mut previous, mut gap) = (first, 0);
    let (mut has_trouble, mut has_detail) = (trouble::is_in(first.text.as_ref()), false);
    // These go on to quote the error behind them.
    let quotes = || {
        first.text.contains("cannot be assumed")
            || first.text.contains("Cannot assume")
            || first.text.contains("valid credential sources")
    };
    for (at, line) in lines.iter().enumerate().skip(1) {
        let text = line.text.as_ref();
        if line.frame == Frame::Edge || line.number > lines[at - 1].number + 1 {
            return at;
        }
        if text.trim().is_empty() {
            gap += 1;
            continue;
        }
        let is_indented = text.starts_with([' ', '\t']);
        let is_cause = pattern!(r"^[ \t]*(?:[Cc]aused by|AWS Error|Error message|Original ?Error|While waiting|last error|--->|Error (?:Code|Message))").is_match(text);
        // `* ADDRESS: 1 error(s) occurred:` heads the item that follows it.
        let is_nested = previous.text.ends_with("1 error(s) occurred:")
            || previous.text.ends_with("1 error occurred:");
        let is_quoted = quotes()
            && !has_detail
            && pattern!(r"^Error: (?:operation error|[A-Za-z]+: |failed to)").is_match(text);
        let is_vaults_reason = previous.text.ends_with(" Errors:") && text.starts_with("* ");
        has_detail |= is_quoted;
        let continues = if is_quoted
            || is_nested
                && previous.text.trim_start().starts_with('*')
                && text.trim_start().starts_with('*')
        {
            true
        } else if is_chatter(text) || line.is_entry && !is_unfinished(&previous.text) {
            false
        } else if is_headline(text) || text.starts_with("Warning: ") {
            gap == 0
                && previous.text.ends_with(':')
                && !is_nested
                && !previous.text.ends_with("occurred:")
        } else if first.frame == Frame::Boxed && line.frame == Frame::Boxed && is_framed
            || is_cause
            || is_vaults_reason
        {
            true
        } else if previous.text.ends_with("occurred:") && text.trim_start().starts_with('*')
            || text.trim_start().starts_with("* ")
                && first.text.trim_start().starts_with("* ")
                && !quotes()
        {
            is_nested
        } else if starts_error(text) && !is_framed {
            gap == 0
                && (is_unfinished(&previous.text) || is_indented && !starts_error(&previous.text))
        } else if gap > 0 {
            // Terraform's detail comes in paragraphs, and two blank lines end it.
            gap == 1
                && (is_framed && !text.contains("An error occurred (")
                    || is_unfinished(&previous.text)
                    || is_indented && has_trouble)
        } else {
            // Plain lines run on, unless two in a row each tell of a failure of their own.
            is_framed
                || is_indented
                || !has_trouble
                || !states_a_failure(text)
                || !states_a_failure(&previous.text)
        };
        if !continues {
            return at;
        }
        has_trouble |= trouble::is_in(text);
        (previous, gap) = (line, 0);
    }
    lines.len()
}

fn states_a_failure(text: &str) -> bool {
    pattern!(
        r"is not authorized to perform|is forbidden: |operation error [A-Z]|\[ERROR\]|level=error"
    )
    .is_match(text)
}
