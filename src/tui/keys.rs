//! What each key, click and paste does.

use std::sync::Arc;

use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::{Position, Rect};

use super::app::{App, Effect, Page, Screen};
use super::board::{Board, Group, Row, Sort, View};
use super::layout;
use super::pages::Content;
use crate::text::printable;

const MAX_PASTE_BYTES: usize = 8 << 20;

pub(crate) fn handle(app: &mut App, event: Event) -> Option<Effect> {
    let effect = match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => {
            app.status.clear();
            on_key(app, key)
        }
        Event::Mouse(mouse) => on_mouse(app, mouse),
        Event::Paste(text) => on_paste(app, &text),
        Event::Resize(width, height) => {
            app.area = Rect::new(0, 0, width, height);
            None
        }
        _ => None,
    };
    app.settle();
    effect
}

fn on_key(app: &mut App, key: KeyEvent) -> Option<Effect> {
    let control = key.modifiers.contains(KeyModifiers::CONTROL);
    let screen = layout::list(app.area).height.max(2) as isize;
    match (key.code, control) {
        (KeyCode::Char('c'), true) => return Some(Effect::Quit),
        _ if matches!(app.top(), Screen::Paste(_)) => return in_paste_box(app, key.code, control),
        (KeyCode::Down, _) | (KeyCode::Char('n'), true) => step(app, 1),
        (KeyCode::Up, _) | (KeyCode::Char('p'), true) => step(app, -1),
        _ if app.is_typing_filter => in_filter(app, key.code, control),
        (KeyCode::Char('j'), false) => step(app, 1),
        (KeyCode::Char('k'), false) => step(app, -1),
        (KeyCode::PageDown | KeyCode::Char(' '), _) | (KeyCode::Char('f'), true) => {
            step(app, page_height(app))
        }
        (KeyCode::PageUp, _) | (KeyCode::Char('b'), true) => step(app, -page_height(app)),
        (KeyCode::Char('d'), true) => step(app, screen / 2),
        (KeyCode::Char('u'), true) => step(app, -screen / 2),
        (_, true) => {}
        (KeyCode::Home | KeyCode::Char('g'), _) => step(app, isize::MIN),
        (KeyCode::End | KeyCode::Char('G'), _) => step(app, isize::MAX),
        (KeyCode::Char('q'), _) => return Some(Effect::Quit),
        (KeyCode::Char('?'), _)
            if matches!(
                app.top(),
                Screen::Page(Page {
                    content: Content::Help,
                    ..
                })
            ) =>
        {
            app.back()
        }
        (KeyCode::Char('?'), _) => app.screens.push(Screen::page(Content::Help)),
        (KeyCode::Char('e'), _) => app.screens.push(Screen::Paste(String::new())),
        (KeyCode::Esc | KeyCode::Left | KeyCode::Backspace | KeyCode::Char('h'), _) => {
            back(app, key.code == KeyCode::Esc)
        }
        (KeyCode::Enter | KeyCode::Right | KeyCode::Char('l'), _) => return open(app),
        (KeyCode::Char('y'), _) => return copy(app),
        (KeyCode::Char('m'), _) => {
            return app
                .finding()
                .map(|(finding, _)| Effect::WriteTicket(Arc::clone(finding)));
        }
        (KeyCode::Char('b'), _) => {
            return app
                .finding()
                .map(|(finding, _)| Effect::AddToBaseline(Arc::clone(finding)));
        }
        (KeyCode::Char('a'), _) => return activity(app),
        (code, _) if matches!(app.top(), Screen::Board(_)) => on_board(app, code),
        (code, _) => choose_fix(app, code),
    }
    None
}

fn page_height(app: &App) -> isize {
    let rows = if let Screen::Board(board) = app.top() {
        layout::overview(app.area, board).rows
    } else {
        layout::list(app.area)
    };
    rows.height.max(1) as isize
}

fn step(app: &mut App, by: isize) {
    match app.top_mut() {
        Screen::Board(board) => board.step(by),
        Screen::Page(page) => page.scroll = page.scroll.saturating_add_signed(by),
        Screen::Events(finding, cursor) => cursor.step(by, finding.occurrences.len()),
        Screen::Activity(calls, cursor) => cursor.step(by, calls.len()),
        Screen::Loading(..) | Screen::Paste(_) | Screen::Waiting(..) => {}
    }
}

/// On a narrowed list, Esc widens it first.
fn back(app: &mut App, clears: bool) {
    match app.top_mut() {
        Screen::Board(board) if clears && !board.view.query.is_empty() => {
            board.change(|view| view.query.clear())
        }
        Screen::Board(board) if clears && board.view.range.is_some() => {
            board.change(|view| view.range = None)
        }
        _ => app.back(),
    }
}

fn open(app: &mut App) -> Option<Effect> {
    let next = match app.top() {
        Screen::Board(board) => Screen::detail(Arc::clone(board.selected()?)),
        Screen::Page(Page {
            content: Content::Finding { finding, .. },
            ..
        }) if finding.occurrences.is_empty() => {
            app.status = "No logged event is behind this finding".into();
            return None;
        }
        Screen::Page(Page {
            content: Content::Finding { finding, .. },
            ..
        }) => Screen::Events(Arc::clone(finding), Default::default()),
        Screen::Events(finding, cursor) => {
            let occurrence = *finding.occurrences.get(cursor.at)?;
            return Some(Effect::Record(
                app.wait("Reading the record again"),
                occurrence,
            ));
        }
        Screen::Activity(calls, cursor) => Screen::record(&calls.get(cursor.at)?.record),
        _ => return None,
    };
    app.screens.push(next);
    None
}

fn activity(app: &mut App) -> Option<Effect> {
    let chosen = app.screens.iter().rev().take(2).find_map(|screen| {
        if let Screen::Events(finding, cursor) = screen {
            finding.occurrences.get(cursor.at)
        } else {
            None
        }
    });
    let occurrence = *chosen.or_else(|| app.finding()?.0.occurrences.last())?;
    Some(Effect::Activity(
        app.wait("Reading the logs again for this caller's other calls"),
        occurrence,
    ))
}

fn copy(app: &mut App) -> Option<Effect> {
    let (what, text) = match app.top() {
        Screen::Page(Page {
            content: Content::Record(json),
            ..
        }) => ("the record".into(), json.clone()),
        _ => app
            .finding()
            .and_then(|(finding, fix)| finding.fixes.get(fix))
            .map(|fix| {
                (
                    format!("the {} fix: {}", fix.kind, fix.title),
                    fix.text.clone(),
                )
            })?,
    };
    app.status = format!("Copied {what}");
    Some(Effect::Copy(text))
}

fn on_board(app: &mut App, code: KeyCode) {
    let Screen::Board(board) = app.top_mut() else {
        return;
    };
    fn after<T: Copy + PartialEq, const N: usize>(all: [T; N], current: T) -> T {
        all[all
            .iter()
            .position(|one| *one == current)
            .map_or(0, |at| (at + 1) % N)]
    }
    match code {
        KeyCode::Char('/') => app.is_typing_filter = true,
        KeyCode::Char('s') => board.change(|view| {
            view.sort = after(
                [
                    Sort::Urgency,
                    Sort::Count,
                    Sort::Latest,
                    Sort::Rule,
                    Sort::Caller,
                ],
                view.sort,
            )
        }),
        KeyCode::Char('o') => board.change(|view| {
            view.group = after(
                [
                    Group::None,
                    Group::Rule,
                    Group::Caller,
                    Group::Account,
                    Group::Service,
                ],
                view.group,
            )
        }),
        KeyCode::Char('r') => board.change(|view| view.hides_resolved = !view.hides_resolved),
        KeyCode::Char('t') => board.narrow_to_latest(),
        KeyCode::Char(half @ ('[' | ']')) => board.narrow_to_half(half == ']'),
        KeyCode::Char('0') => board.change(|view| *view = View::default()),
        KeyCode::Char('c' | 'u') => {
            let content = Content::Coverage(Box::new(board.report.clone()));
            app.screens.push(Screen::page(content));
        }
        _ => {}
    }
}

fn choose_fix(app: &mut App, code: KeyCode) {
    let text = layout::page(app.area);
    let Screen::Page(page) = app.top_mut() else {
        return;
    };
    let Content::Finding { finding, fix } = &mut page.content else {
        return;
    };
    let count = finding.fixes.len().max(1);
    *fix = match code {
        KeyCode::Tab => (*fix + 1) % count,
        KeyCode::BackTab => (*fix + count - 1) % count,
        KeyCode::Char('f') => *fix,
        KeyCode::Char(digit @ '1'..='9') => (digit as usize - '1' as usize).min(count - 1),
        _ => return,
    };
    page.scroll = page.content.compose(text.width).fixes_at;
}

fn in_filter(app: &mut App, code: KeyCode, control: bool) {
    app.is_typing_filter = !matches!(code, KeyCode::Enter | KeyCode::Esc);
    let Screen::Board(board) = app.top_mut() else {
        return;
    };
    board.change(|view| match (code, control) {
        (KeyCode::Esc, _) | (KeyCode::Char('u'), true) => view.query.clear(),
        (KeyCode::Char('w'), true) => view
            .query
            .truncate(view.query.trim_end().rfind(' ').map_or(0, |at| at + 1)),
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => _ = view.query.pop(),
        (KeyCode::Char(letter), false) => view.query.push(letter),
        _ => {}
    });
}

fn in_paste_box(app: &mut App, code: KeyCode, control: bool) -> Option<Effect> {
    let Screen::Paste(text) = app.top_mut() else {
        return None;
    };
    match (code, control) {
        (KeyCode::Esc, _) => app.back(),
        (KeyCode::Enter, _) | (KeyCode::Char('d'), true) if !text.trim().is_empty() => {
            let text = std::mem::take(text);
            app.back();
            return Some(Effect::Explain(
                app.wait("Explaining it against the loaded evidence"),
                text,
            ));
        }
        (KeyCode::Char('u'), true) => text.clear(),
        (KeyCode::Char('j'), true) => text.push('\n'),
        (KeyCode::Backspace, _) => _ = text.pop(),
        (KeyCode::Tab, _) => text.push('\t'),
        (KeyCode::Char(letter), false) => text.push(letter),
        _ => {}
    }
    None
}

/// A paste goes to the filter while one is typed, and otherwise opens the box.
fn on_paste(app: &mut App, pasted: &str) -> Option<Effect> {
    let is_typing_filter = app.is_typing_filter;
    let pasted = pasted.replace("\r\n", "\n").replace('\r', "\n");
    match app.top_mut() {
        _ if pasted.len() > MAX_PASTE_BYTES => {
            app.status = "That is too long to paste here; use iamdx explain --file".into()
        }
        Screen::Board(board) if is_typing_filter => {
            board.change(|view| view.query += printable(&pasted).trim())
        }
        Screen::Paste(text) => *text += &pasted,
        _ => app.screens.push(Screen::Paste(pasted)),
    }
    None
}

fn on_mouse(app: &mut App, mouse: MouseEvent) -> Option<Effect> {
    let lines = if matches!(app.top(), Screen::Page(_)) {
        3
    } else {
        1
    };
    match mouse.kind {
        MouseEventKind::ScrollDown => step(app, lines),
        MouseEventKind::ScrollUp => step(app, -lines),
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
    let area = app.area;
    let row = |rows: Rect, top: usize| rows.contains(at).then(|| top + usize::from(at.y - rows.y));
    let is_finding =
        |board: &Board, row: usize| matches!(board.rows.get(row), Some(Row::Finding(_)));
    let (row, cursor) = match app.top_mut() {
        Screen::Board(board) => (
            row(layout::overview(area, board).rows, board.cursor.top)
                .filter(|&row| is_finding(board, row))?,
            &mut board.cursor,
        ),
        Screen::Events(finding, cursor) => (
            row(layout::list(area), cursor.top).filter(|&row| row < finding.occurrences.len())?,
            cursor,
        ),
        Screen::Activity(calls, cursor) => (
            row(layout::list(area), cursor.top).filter(|&row| row < calls.len())?,
            cursor,
        ),
        _ => return None,
    };
    let is_selected = std::mem::replace(&mut cursor.at, row) == row;
    app.is_typing_filter = false;
    if is_selected { open(app) } else { None }
}
