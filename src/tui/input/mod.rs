//! What each key, click and paste does: it changes the state, and may ask for an [`Effect`].

mod actions;
mod keys;
mod mouse;
mod typing;

use ratatui::crossterm::event::{Event, KeyEventKind};
use ratatui::layout::Rect;

use super::app::App;
use super::effect::Effect;

pub(crate) fn handle(app: &mut App, event: Event) -> Option<Effect> {
    let mut effect = None;
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => {
            app.status.clear();
            effect = keys::on_key(app, key);
        }
        Event::Mouse(mouse) => effect = mouse::on_mouse(app, mouse),
        Event::Paste(text) => typing::on_paste(app, &text),
        Event::Resize(width, height) => app.area = Rect::new(0, 0, width, height),
        _ => {}
    }
    app.settle();
    effect
}
