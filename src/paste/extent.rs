//! Decides for `block` where an error ends, by the `signs` on each line and on those before it.

use super::line::{Frame, Line};
use super::signs::{
    heads_a_list, heads_one_item, introduces_a_quote, is_cause, is_chatter, is_headline,
    is_unfinished, starts_error, states_a_failure,
};
use super::trouble;
use crate::text::pattern;

/// How many lines, from the first, are one error.
pub(super) fn extent(lines: &[Line<'_>], is_framed: bool) -> usize {
    let first = &lines[0];
    let mut error = ErrorSoFar {
        first,
        is_framed,
        previous: &first.text,
        gap: 0,
        has_trouble: trouble::is_in(&first.text),
        has_quote: false,
    };
    for (at, line) in lines.iter().enumerate().skip(1) {
        let follows_omitted_lines = line.number > lines[at - 1].number + 1;
        if line.frame == Frame::Edge || follows_omitted_lines {
            return at;
        }
        if line.text.trim().is_empty() {
            error.gap += 1;
            continue;
        }
        if error.quotes(&line.text) {
            error.has_quote = true;
        } else if !error.continues_with(line) {
            return at;
        }
        error.has_trouble |= trouble::is_in(&line.text);
        error.previous = &line.text;
        error.gap = 0;
    }
    lines.len()
}

struct ErrorSoFar<'a> {
    first: &'a Line<'a>,
    is_framed: bool,
    /// The latest line that is not blank.
    previous: &'a str,
    /// The blank lines since `previous`.
    gap: usize,
    has_trouble: bool,
    has_quote: bool,
}

impl ErrorSoFar<'_> {
    /// Whether the text is the one error that the first line goes on to quote.
    fn quotes(&self, text: &str) -> bool {
        introduces_a_quote(&self.first.text)
            && !self.has_quote
            && pattern!(r"^Error: (?:operation error|[A-Za-z]+: |failed to)").is_match(text)
    }

    /// The first case that applies decides.
    fn continues_with(&self, line: &Line<'_>) -> bool {
        let text: &str = &line.text;
        let previous = self.previous;
        if heads_one_item(previous) && is_starred(previous) && is_starred(text) {
            return true;
        }
        if is_chatter(text) || (line.is_entry && !is_unfinished(previous)) {
            return false;
        }
        if is_headline(text) || text.starts_with("Warning: ") {
            return self.gap == 0 && previous.ends_with(':') && !heads_a_list(previous);
        }
        let is_in_same_box =
            self.is_framed && self.first.frame == Frame::Boxed && line.frame == Frame::Boxed;
        let is_vaults_reason = previous.ends_with(" Errors:") && text.starts_with("* ");
        if is_in_same_box || is_cause(text) || is_vaults_reason {
            return true;
        }
        if self.is_list_item(text) {
            return heads_one_item(previous);
        }
        if !self.is_framed && starts_error(text) {
            return self.gap == 0
                && (is_unfinished(previous) || (is_indented(text) && !starts_error(previous)));
        }
        match self.gap {
            0 => self.runs_on(text),
            // Terraform's detail comes in paragraphs, and two blank lines end it.
            1 => self.takes_paragraph(text),
            _ => false,
        }
    }

    /// Whether the text opens a list of errors, or is the next in the list that this error is in.
    fn is_list_item(&self, text: &str) -> bool {
        let is_first_item = heads_a_list(self.previous) && is_starred(text);
        let is_next_item = text.trim_start().starts_with("* ")
            && self.first.text.trim_start().starts_with("* ")
            && !introduces_a_quote(&self.first.text);
        is_first_item || is_next_item
    }

    /// Plain lines run on, unless two in a row each tell of a failure of their own.
    fn runs_on(&self, text: &str) -> bool {
        self.is_framed
            || is_indented(text)
            || !self.has_trouble
            || !states_a_failure(text)
            || !states_a_failure(self.previous)
    }

    fn takes_paragraph(&self, text: &str) -> bool {
        (self.is_framed && !text.contains("An error occurred ("))
            || is_unfinished(self.previous)
            || (is_indented(text) && self.has_trouble)
    }
}

fn is_indented(text: &str) -> bool {
    text.starts_with([' ', '\t'])
}

fn is_starred(text: &str) -> bool {
    text.trim_start().starts_with('*')
}
