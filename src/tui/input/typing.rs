//! Text that is typed or pasted: into the list's filter, or into the box that explains an error.

use ratatui::crossterm::event::KeyCode;

use crate::text::printable;
use crate::tui::app::App;
use crate::tui::effect::{Effect, Job};
use crate::tui::screen::Screen;

const MAX_PASTE_BYTES: usize = 8 << 20;

pub(super) fn in_filter(app: &mut App, code: KeyCode, control: bool) {
    app.is_typing_filter = !matches!(code, KeyCode::Enter | KeyCode::Esc);
    if let Screen::Board(board) = app.top_mut() {
        board.change(|view| edit_query(&mut view.query, code, control));
    }
}

fn edit_query(query: &mut String, code: KeyCode, control: bool) {
    match (code, control) {
        (KeyCode::Esc, _) | (KeyCode::Char('u'), true) => query.clear(),
        (KeyCode::Char('w'), true) => {
            let last_word_at = query.trim_end().rfind(' ').map_or(0, |space| space + 1);
            query.truncate(last_word_at);
        }
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => {
            query.pop();
        }
        (KeyCode::Char(letter), false) => query.push(letter),
        _ => {}
    }
}

pub(super) fn in_paste_box(app: &mut App, code: KeyCode, control: bool) -> Option<Effect> {
    let Screen::Paste(text) = app.top_mut() else {
        return None;
    };
    match (code, control) {
        (KeyCode::Esc, _) => app.back(),
        (KeyCode::Enter, _) | (KeyCode::Char('d'), true) if !text.trim().is_empty() => {
            let text = std::mem::take(text);
            app.back();
            let request = app.wait("Explaining it against the loaded evidence");
            return Some(Effect::Start(Job::Explain(request, text)));
        }
        (KeyCode::Char('u'), true) => text.clear(),
        (KeyCode::Char('j'), true) => text.push('\n'),
        (KeyCode::Backspace, _) => {
            text.pop();
        }
        (KeyCode::Tab, _) => text.push('\t'),
        (KeyCode::Char(letter), false) => text.push(letter),
        _ => {}
    }
    None
}

/// A paste goes to the filter while one is typed, and otherwise opens the box.
pub(super) fn on_paste(app: &mut App, pasted: &str) {
    let pasted = pasted.replace("\r\n", "\n").replace('\r', "\n");
    if pasted.len() > MAX_PASTE_BYTES {
        app.status = "That is too long to paste here; use iamdx explain --file".into();
        return;
    }
    let is_typing_filter = app.is_typing_filter;
    match app.top_mut() {
        Screen::Board(board) if is_typing_filter => {
            board.change(|view| view.query.push_str(printable(&pasted).trim()));
        }
        Screen::Paste(text) => text.push_str(&pasted),
        _ => app.screens.push(Screen::Paste(pasted)),
    }
}
