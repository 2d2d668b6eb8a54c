//! Pieces that several panels use.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Scrollbar, ScrollbarOrientation, ScrollbarState};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::tui::pages::{BOLD, DIM, SELECTED};

pub(super) fn panel(title: &str) -> Block<'static> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(DIM)
        .title(Span::styled(format!(" {title} "), BOLD.not_dim()))
}

pub(super) fn scrollbar(
    frame: &mut Frame<'_>,
    panel: Rect,
    top: usize,
    height: u16,
    length: usize,
) {
    if let Some(hidden @ 1..) = length.checked_sub(height.into()) {
        let bar = Scrollbar::new(ScrollbarOrientation::VerticalRight)
            .begin_symbol(None)
            .end_symbol(None)
            .track_symbol(None)
            .thumb_symbol("┃");
        let mut state = ScrollbarState::new(hidden + 1)
            .position(top)
            .viewport_content_length(height.into());
        frame.render_stateful_widget(
            bar.thumb_style(Style::new().not_dim()),
            panel.inner(Margin::new(0, 1)),
            &mut state,
        );
    }
}

/// Exactly `width` columns and a space after them; nothing for a width of 0.
pub(super) fn cell(text: &str, width: usize, style: Style) -> Span<'static> {
    if width == 0 {
        return Span::default();
    }
    let mut fitted = text.to_owned();
    if text.width() > width {
        let mut room = width - 1;
        fitted = text
            .chars()
            .take_while(|letter| {
                room.checked_sub(letter.width().unwrap_or(0))
                    .map(|left| room = left)
                    .is_some()
            })
            .chain(['…'])
            .collect();
    }
    let padding = (width + 1).saturating_sub(fitted.width());
    Span::styled(fitted + &" ".repeat(padding), style)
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
        cells.iter_mut().for_each(|cell| cell.style = Style::new());
    }
    let area = Rect {
        y: rows.y + offset as u16,
        height: 1,
        ..rows
    };
    frame.render_widget(
        Line::from(cells).style(if is_selected { SELECTED } else { Style::new() }),
        area,
    );
}

pub(super) fn put_header(frame: &mut Frame<'_>, rows: Rect, names: Vec<Span<'static>>) {
    put_row(
        frame,
        Rect {
            y: rows.y.saturating_sub(1),
            ..rows
        },
        0,
        names,
        false,
    );
}
