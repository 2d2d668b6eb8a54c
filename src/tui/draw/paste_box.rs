//! The box that takes an error to explain. It shows the end of the text, without secrets.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::widgets::panel;
use crate::text::secrets;
use crate::tui::layout;
use crate::tui::pages::Text;
use crate::tui::style::{DIM, PLAIN};

/// A paste may be a whole log, too long to wrap for every frame.
const MAX_WRAPPED_BYTES: usize = 20_000;
const HINT: &str = "Paste an error or a whole log here, then press Enter.";

pub(super) fn draw(frame: &mut Frame<'_>, body: Rect, pasted: &str) {
    frame.render_widget(panel("explain an error"), body);
    let area = layout::padded(body);
    let mut lines = last_lines(pasted, area);
    let column = lines.last().map_or(0, Line::width) as u16;
    let row = lines.len().saturating_sub(1) as u16;
    frame.set_cursor_position((area.x + column, area.y + row));
    if pasted.is_empty() {
        lines = vec![Line::styled(HINT, DIM)];
    }
    frame.render_widget(Paragraph::new(lines), area);
}

fn last_lines(pasted: &str, area: Rect) -> Vec<Line<'static>> {
    let start = pasted.floor_char_boundary(pasted.len().saturating_sub(MAX_WRAPPED_BYTES));
    let tail = anstream::adapter::strip_str(&pasted[start..]).to_string();
    // The last column is for the cursor.
    let mut text = Text::new(area.width.saturating_sub(1));
    for line in secrets::scrub(&tail).split('\n') {
        text.put(line, PLAIN);
    }
    let hidden = text.lines.len().saturating_sub(usize::from(area.height));
    text.lines.split_off(hidden)
}
