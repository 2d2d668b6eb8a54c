//! Styled lines, wrapped to a width. Every page is written through this.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use textwrap::core::display_width;

use crate::text::printable;
use crate::tui::style::BOLD;

const MIN_WIDTH: usize = 10;
/// What is left for the text beside even the widest lead.
const MIN_BODY_WIDTH: usize = 8;

pub(crate) struct Text {
    pub lines: Vec<Line<'static>>,
    /// The line on which a finding's fixes start.
    pub fixes_at: usize,
    width: usize,
}

impl Text {
    pub fn new(width: u16) -> Self {
        Self {
            lines: Vec::new(),
            fixes_at: 0,
            width: usize::from(width).max(MIN_WIDTH),
        }
    }

    pub fn put(&mut self, body: &str, style: Style) {
        self.put_after(Span::raw(""), body, style);
    }

    /// Wraps `body` in the column after `lead`. Only `body` is made printable.
    pub fn put_after(&mut self, mut lead: Span<'static>, body: &str, style: Style) {
        let indent = display_width(&lead.content);
        let width = self.width.saturating_sub(indent).max(MIN_BODY_WIDTH);
        let options = textwrap::Options::new(width)
            .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit)
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        let body = printable(body);
        for part in textwrap::wrap(&body, options) {
            let part = Span::styled(part.into_owned(), style);
            self.lines.push(Line::from(vec![lead, part]));
            lead = spaces(indent);
        }
    }

    pub(super) fn put_indented(&mut self, indent: usize, body: &str, style: Style) {
        self.put_after(spaces(indent), body, style);
    }

    /// Each line wraps under its own indentation, which may take up to half the width.
    pub(super) fn put_code(&mut self, indent: usize, code: &str, style: Style) {
        for line in code.lines() {
            let body = line.trim_start_matches(' ');
            let own_indent = (line.len() - body.len()).min(self.width / 2);
            self.put_indented(indent + own_indent, body, style);
        }
    }

    pub(super) fn put_heading(&mut self, title: &str) {
        if !self.lines.is_empty() {
            self.put_blank_line();
        }
        self.put(title, BOLD);
    }

    pub(super) fn put_blank_line(&mut self) {
        self.lines.push(Line::default());
    }
}

fn spaces(count: usize) -> Span<'static> {
    Span::raw(" ".repeat(count))
}
