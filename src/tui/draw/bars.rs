//! The title bar and the footer.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::model::Severity;
use crate::text::counted;
use crate::tui::app::{App, Screen};
use crate::tui::pages::{ACCENT, BOLD, Content, DIM, SELECTED, severity_style};

pub(super) fn title(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let mut parts = vec![Span::styled(" iamdx ", SELECTED.bold())];
    if let Screen::Board(board) = &app.screens[0] {
        for severity in [Severity::Error, Severity::Warning, Severity::Note] {
            let count = board
                .findings
                .iter()
                .filter(|finding| finding.severity == severity)
                .count();
            parts.extend((count > 0).then(|| {
                Span::styled(
                    format!("  {}", counted(count, severity.as_str())),
                    severity_style(severity).bold(),
                )
            }));
        }
        let (coverage, unexplained) = (&board.report.coverage, board.report.unexplained.len());
        parts.extend((!coverage.skipped.is_empty()).then(|| {
            Span::styled(
                format!("  {} not read", coverage.skipped.len()),
                severity_style(Severity::Warning).bold(),
            )
        }));
        parts.extend((unexplained > 0).then(|| Span::raw(format!("  {unexplained} unexplained"))));
        parts.push(Span::styled(
            format!("  {}", counted(coverage.records, "record")),
            DIM,
        ));
    }
    frame.render_widget(Line::from(parts), area);
}

/// The most useful first, since those that do not fit are left out.
fn keys(app: &App) -> &'static [(&'static str, &'static str)] {
    match app.top() {
        Screen::Board(_) => &[
            ("Enter", "open"),
            ("y", "copy fix"),
            ("/", "filter"),
            ("e", "explain"),
            ("c", "coverage"),
            ("s", "sort"),
            ("o", "group"),
            ("t", "time"),
            ("r", "resolved"),
            ("a", "around"),
            ("m", "ticket"),
            ("b", "baseline"),
        ],
        Screen::Page(page) => match page.content {
            Content::Finding { .. } => &[
                ("y", "copy fix"),
                ("Tab", "next fix"),
                ("Enter", "events"),
                ("Esc", "back"),
                ("m", "ticket"),
                ("a", "around"),
                ("b", "baseline"),
            ],
            Content::Record(_) => &[("↑↓", "scroll"), ("y", "copy"), ("Esc", "back")],
            _ => &[("↑↓", "scroll"), ("Esc", "back")],
        },
        Screen::Events(..) => &[
            ("Enter", "record"),
            ("a", "what the caller did around then"),
            ("Esc", "back"),
        ],
        Screen::Activity(..) => &[("Enter", "record"), ("Esc", "back")],
        Screen::Paste(_) => &[("Enter", "explain"), ("Ctrl-U", "clear"), ("Esc", "back")],
        Screen::Waiting(..) => &[("Esc", "back")],
        Screen::Loading(..) => &[],
    }
}

pub(super) fn footer(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let hint = |&(key, meaning): &(&'static str, &'static str)| {
        [
            Span::styled(format!(" {key} "), ACCENT.bold()),
            Span::raw(format!("{meaning} ")),
        ]
    };
    let line = match app.top() {
        _ if !app.status.is_empty() => Line::styled(format!(" {}", app.status), BOLD),
        Screen::Board(board) if app.is_typing_filter => {
            let typed = Span::raw(format!(" /{}", board.view.query));
            frame
                .set_cursor_position((area.x + (typed.width() as u16).min(area.width - 1), area.y));
            Line::from(vec![
                typed,
                Span::styled("    Enter keeps it, Esc clears it", DIM),
            ])
        }
        Screen::Paste(_) => keys(app).iter().flat_map(hint).collect(),
        _ => {
            let always = [("?", "help"), ("q", "quit")];
            let mut room = usize::from(area.width).saturating_sub(16);
            let fits = |(key, meaning): &&(&str, &str)| {
                room.checked_sub(key.chars().count() + meaning.len() + 3)
                    .map(|left| room = left)
                    .is_some()
            };
            keys(app)
                .iter()
                .take_while(fits)
                .chain(&always)
                .flat_map(hint)
                .collect()
        }
    };
    frame.render_widget(line, area);
}
