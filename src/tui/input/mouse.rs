//! The wheel and the buttons. `layout` tells which row is under the pointer.

use ratatui::crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::actions;
use crate::tui::app::App;
use crate::tui::cursor::Cursor;
use crate::tui::effect::Effect;
use crate::tui::layout;
use crate::tui::screen::Screen;

/// How far one notch of the wheel scrolls a page. In a list it moves by one row.
const PAGE_LINES_PER_NOTCH: isize = 3;

pub(super) fn on_mouse(app: &mut App, mouse: MouseEvent) -> Option<Effect> {
    let notch = match app.top() {
        Screen::Page(_) => PAGE_LINES_PER_NOTCH,
        _ => 1,
    };
    match mouse.kind {
        MouseEventKind::ScrollDown => actions::step(app, notch),
        MouseEventKind::ScrollUp => actions::step(app, -notch),
        MouseEventKind::Down(MouseButton::Right) => app.back(),
        MouseEventKind::Down(MouseButton::Left) => {
            return click(app, Position::new(mouse.column, mouse.row));
        }
        _ => {}
    }
    None
}

/// A click selects a row, and a click on the selected row opens it.
fn click(app: &mut App, at: Position) -> Option<Effect> {
    let row = selectable_row(app, at)?;
    let cursor = match app.top_mut() {
        Screen::Board(board) => &mut board.cursor,
        Screen::Events(_, cursor) | Screen::Activity(_, cursor) => cursor,
        _ => return None,
    };
    let was_selected = cursor.at == row;
    cursor.at = row;
    app.is_typing_filter = false;
    if was_selected {
        actions::open(app)
    } else {
        None
    }
}

/// The row under the pointer, unless it is a heading or lies past the end of the list.
fn selectable_row(app: &App, at: Position) -> Option<usize> {
    match app.top() {
        Screen::Board(board) => {
            let rows = layout::overview(app.area, board).rows;
            row_under(at, rows, board.cursor).filter(|&row| board.finding_at(row).is_some())
        }
        Screen::Events(finding, cursor) => {
            let rows = layout::list(app.area);
            row_under(at, rows, *cursor).filter(|&row| row < finding.occurrences.len())
        }
        Screen::Activity(calls, cursor) => {
            let rows = layout::list(app.area);
            row_under(at, rows, *cursor).filter(|&row| row < calls.len())
        }
        _ => None,
    }
}

fn row_under(at: Position, rows: Rect, cursor: Cursor) -> Option<usize> {
    if rows.contains(at) {
        Some(cursor.top + usize::from(at.y - rows.y))
    } else {
        None
    }
}
