//! Wrapped, coloured lines for a terminal. A `Page` knows how text is laid out; its neighbours
//! say what goes on it.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use textwrap::{WordSeparator, WordSplitter, WrapAlgorithm};

use crate::model::Severity;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
const CODE: Style = AnsiColor::Cyan.on_default();

pub(super) fn colour(severity: Severity) -> Style {
    let colour = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Blue,
    };
    colour.on_default().bold()
}

/// What starts a paragraph's first line: a label, a bullet or only spaces.
pub(super) struct Lead {
    text: String,
    style: Style,
}

impl Lead {
    pub(super) fn new(text: impl Into<String>, style: Style) -> Self {
        Self {
            text: text.into(),
            style,
        }
    }
}

pub(crate) struct Page {
    text: String,
    width: usize,
}

impl Page {
    pub fn new(width: usize) -> Self {
        Self {
            text: String::new(),
            width,
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// Wraps `body` after `lead`, with its later lines indented by `indent`. ARNs and links are
    /// never cut, so that they can be copied.
    pub(super) fn put(&mut self, lead: Lead, indent: usize, body: &str, style: Style) {
        let room_for_lead = " ".repeat(textwrap::core::display_width(&lead.text));
        let margin = " ".repeat(indent);
        let options = textwrap::Options::new(self.width)
            .initial_indent(&room_for_lead)
            .subsequent_indent(&margin)
            .break_words(false)
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation)
            .wrap_algorithm(WrapAlgorithm::FirstFit);
        let lines = textwrap::wrap(body, options);
        for (index, line) in lines.iter().enumerate() {
            if index == 0 {
                _ = write!(self.text, "{}{}{:#}", lead.style, lead.text, lead.style);
            } else {
                self.text.push_str(&margin);
            }
            _ = writeln!(self.text, "{style}{}{style:#}", line.trim_start());
        }
    }

    pub fn paragraph(&mut self, indent: usize, body: &str, style: Style) {
        self.put(Lead::new(" ".repeat(indent), PLAIN), indent, body, style);
    }

    pub(super) fn blank_line(&mut self) {
        self.text.push('\n');
    }

    pub(super) fn heading(&mut self, label: &str, title: &str) {
        self.blank_line();
        self.put(Lead::new(format!("  {label}"), BOLD), 4, title, PLAIN);
    }

    /// Never wrapped, so that it can be copied.
    pub(super) fn code(&mut self, indent: usize, code: &str) {
        for line in code.lines() {
            let indent = if line.is_empty() { 0 } else { indent };
            _ = writeln!(self.text, "{:indent$}{CODE}{line}{CODE:#}", "");
        }
    }
}
