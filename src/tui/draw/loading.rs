//! What stands in the body while the workbench is busy.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::widgets::{LineGauge, Paragraph};

use crate::text::printable;
use crate::tui::style::{ACCENT, DIM};

const MAX_WIDTH: u16 = 76;

/// A line of text, and below it a gauge if the fraction done is known.
pub(super) fn draw(frame: &mut Frame<'_>, body: Rect, text: &str, fraction: Option<f64>) {
    let middle = body.centered(Constraint::Max(MAX_WIDTH), Constraint::Length(3));
    frame.render_widget(Paragraph::new(printable(text)).centered(), middle);
    if let Some(fraction) = fraction {
        let gauge = LineGauge::default()
            .ratio(fraction)
            .filled_symbol("━")
            .filled_style(ACCENT)
            .unfilled_style(DIM);
        let last_line = Rect {
            y: middle.y + 2,
            height: 1,
            ..middle
        };
        frame.render_widget(gauge, last_line);
    }
}
