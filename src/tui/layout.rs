//! Where things are on screen. Drawing, scrolling and the mouse all go by this.

use ratatui::layout::{Constraint, Layout, Margin, Rect};

use super::board::Board;

/// From this width the selected finding stands beside the list.
const WIDE: u16 = 150;

/// The title bar, the body and the footer.
pub(super) fn frame(area: Rect) -> [Rect; 3] {
    Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ])
    .areas(area)
}

pub(super) fn page(area: Rect) -> Rect {
    let text = frame(area)[1].inner(Margin::new(2, 1));
    Rect {
        width: text.width.min(130),
        ..text
    }
}

/// The rows of a plain list, under its box's edge and its column names.
pub(super) fn list(area: Rect) -> Rect {
    below_header(frame(area)[1])
}

fn below_header(panel: Rect) -> Rect {
    let inner = panel.inner(Margin::new(1, 1));
    Rect {
        y: inner.y + 1,
        height: inner.height.saturating_sub(1),
        ..inner
    }
}

pub(super) struct Overview {
    pub chart: Rect,
    pub list: Rect,
    pub rows: Rect,
    pub preview: Rect,
}

pub(super) fn overview(area: Rect, board: &Board) -> Overview {
    let body = frame(area)[1];
    let is_wide = body.width >= WIDE;
    let chart_height = if board.whole_span.is_none() || body.height < 16 {
        0
    } else {
        (body.height / 5).clamp(4, 9)
    };
    let [chart, rest] =
        Layout::vertical([Constraint::Length(chart_height), Constraint::Fill(1)]).areas(body);
    let preview_height = if rest.height < 12 {
        0
    } else if rest.height > 28 {
        rest.height / 2
    } else {
        5
    };
    let [list, preview] = match is_wide {
        true => Layout::horizontal([Constraint::Fill(5), Constraint::Fill(4)]).areas(rest),
        false => {
            Layout::vertical([Constraint::Fill(1), Constraint::Length(preview_height)]).areas(rest)
        }
    };
    Overview {
        chart,
        list,
        rows: below_header(list),
        preview,
    }
}
