//! The part of a page that is scrolled into view. Its text comes from `pages`.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::widgets::Paragraph;

use super::widgets::{panel, scrollbar};
use crate::tui::layout;
use crate::tui::screen::Page;

pub(super) fn draw(frame: &mut Frame<'_>, body: Rect, page: &Page) {
    let area = layout::page(frame.area());
    let lines = page.content.compose(area.width).lines;
    frame.render_widget(panel(page.content.title()), body);
    scrollbar(frame, body, page.scroll, area.height, lines.len());
    let visible: Vec<_> = lines
        .into_iter()
        .skip(page.scroll)
        .take(usize::from(area.height))
        .collect();
    frame.render_widget(Paragraph::new(visible), area);
}
