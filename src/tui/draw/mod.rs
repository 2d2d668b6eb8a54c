//! Draws the state, a file for each panel.

mod bars;
mod chart;
mod events;
mod overview;
mod widgets;

use ratatui::Frame;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::style::Color;
use ratatui::text::Line;
use ratatui::widgets::{LineGauge, Paragraph};

use super::app::{App, Page, Screen};
use super::layout;
use super::pages::{ACCENT, DIM, PLAIN, Text};
use widgets::{panel, scrollbar};

pub(crate) fn draw(frame: &mut Frame<'_>, app: &App) {
    let area = frame.area();
    if area.width < 30 || area.height < 8 {
        return frame.render_widget(Paragraph::new("Too small; q quits"), area);
    }
    let [title, body, footer] = layout::frame(area);
    bars::title(frame, title, app);
    bars::footer(frame, footer, app);
    match app.top() {
        Screen::Loading(fraction, stage) => loading(frame, body, Some(*fraction), stage),
        Screen::Waiting(_, what) => loading(frame, body, None, what),
        Screen::Board(board) => overview::draw(frame, board),
        Screen::Page(page) => scrolling(frame, body, page),
        Screen::Events(finding, cursor) => events::failures(frame, finding, *cursor),
        Screen::Activity(calls, cursor) => events::activity(frame, calls, *cursor),
        Screen::Paste(text) => paste_box(frame, body, text),
    }
    if !app.has_colour {
        frame
            .buffer_mut()
            .content
            .iter_mut()
            .for_each(|cell| cell.fg = Color::Reset);
    }
}

fn loading(frame: &mut Frame<'_>, body: Rect, fraction: Option<f64>, stage: &str) {
    let middle = body.centered(Constraint::Max(76), Constraint::Length(3));
    frame.render_widget(
        Paragraph::new(crate::text::printable(stage)).centered(),
        middle,
    );
    if let Some(fraction) = fraction {
        let gauge = LineGauge::default()
            .ratio(fraction)
            .filled_symbol("━")
            .filled_style(ACCENT)
            .unfilled_style(DIM);
        frame.render_widget(
            gauge,
            Rect {
                y: middle.y + 2,
                height: 1,
                ..middle
            },
        );
    }
}

fn scrolling(frame: &mut Frame<'_>, body: Rect, page: &Page) {
    let area = layout::page(frame.area());
    let lines = page.content.compose(area.width).lines;
    frame.render_widget(panel(page.content.title()), body);
    scrollbar(frame, body, page.scroll, area.height, lines.len());
    frame.render_widget(
        Paragraph::new(
            lines
                .into_iter()
                .skip(page.scroll)
                .take(area.height.into())
                .collect::<Vec<_>>(),
        ),
        area,
    );
}

fn paste_box(frame: &mut Frame<'_>, body: Rect, pasted: &str) {
    let area = body.inner(Margin::new(2, 1));
    frame.render_widget(panel("explain an error"), body);
    let mut text = Text::new(area.width.saturating_sub(1));
    let tail = &pasted[pasted.floor_char_boundary(pasted.len().saturating_sub(20_000))..];
    let tail = anstream::adapter::strip_str(tail).to_string();
    crate::text::secrets::scrub(&tail)
        .split('\n')
        .for_each(|line| text.put(("", PLAIN), line, PLAIN));
    let shown = text
        .lines
        .split_off(text.lines.len().saturating_sub(area.height.into()));
    frame.set_cursor_position((
        area.x + shown.last().map_or(0, Line::width) as u16,
        area.y + shown.len().saturating_sub(1) as u16,
    ));
    let hint = vec![Line::styled(
        "Paste an error or a whole log here, then press Enter.",
        DIM,
    )];
    frame.render_widget(
        Paragraph::new(if pasted.is_empty() { hint } else { shown }),
        area,
    );
}
