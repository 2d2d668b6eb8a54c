//! Pieces that several panels use: the box, the scrollbar, and the cells and rows of a list.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Scrollbar, ScrollbarOrientation, ScrollbarState};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::tui::style::{BOLD, DIM, PLAIN, SELECTED};

#[derive(Clone, Copy)]
pub(super) struct Column {
    pub name: &'static str,
    /// A column of width 0 is left out.
    pub width: usize,
}

impl Column {
    pub fn new(name: &'static str, width: usize) -> Self {
        Self { name, width }
    }

    /// Exactly the column's width and a space after it; nothing for a width of 0.
    pub fn cell(self, text: &str, style: Style) -> Span<'static> {
        if self.width == 0 {
            return Span::default();
        }
        let fitted = fit(text, self.width);
        let padding = (self.width + 1).saturating_sub(fitted.width());
        Span::styled(fitted + &" ".repeat(padding), style)
    }
}

/// Cuts text that is wider than `width`, and ends it in an ellipsis.
fn fit(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut room = width - 1;
    let mut fitted = String::new();
    for letter in text.chars() {
        let needed = letter.width().unwrap_or(0);
        if needed > room {
            break;
        }
        room -= needed;
        fitted.push(letter);
    }
    fitted.push('…');
    fitted
}

pub(super) fn panel(title: &str) -> Block<'static> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(DIM)
        .title(Span::styled(format!(" {title} "), BOLD.not_dim()))
}

/// On the panel's right edge, and only if some of the `length` lines are out of view.
pub(super) fn scrollbar(
    frame: &mut Frame<'_>,
    panel: Rect,
    top: usize,
    height: u16,
    length: usize,
) {
    let height = usize::from(height);
    if length <= height {
        return;
    }
    let bar = Scrollbar::new(ScrollbarOrientation::VerticalRight)
        .begin_symbol(None)
        .end_symbol(None)
        .track_symbol(None)
        .thumb_symbol("┃")
        .thumb_style(Style::new().not_dim());
    let positions = length - height + 1;
    let mut state = ScrollbarState::new(positions)
        .position(top)
        .viewport_content_length(height);
    frame.render_stateful_widget(bar, panel.inner(Margin::new(0, 1)), &mut state);
}

/// The selected row is one reversed bar, without the colours of its cells.
pub(super) fn put_row(
    frame: &mut Frame<'_>,
    rows: Rect,
    offset: usize,
    mut cells: Vec<Span<'static>>,
    is_selected: bool,
) {
    if is_selected {
        for cell in &mut cells {
            cell.style = PLAIN;
        }
    }
    let style = if is_selected { SELECTED } else { PLAIN };
    let area = Rect {
        y: rows.y + offset as u16,
        height: 1,
        ..rows
    };
    frame.render_widget(Line::from(cells).style(style), area);
}

/// The columns' names, on the line above `rows`.
pub(super) fn put_header(frame: &mut Frame<'_>, rows: Rect, columns: &[Column]) {
    let above = Rect {
        y: rows.y.saturating_sub(1),
        ..rows
    };
    let names = columns.iter().map(|column| column.cell(column.name, DIM));
    put_row(frame, above, 0, names.collect(), false);
}
