//! The list of findings, with the selected one beside or below it.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::chart;
use super::widgets::{cell, panel, put_header, put_row, scrollbar};
use crate::text::counted;
use crate::model::{Finding, Severity};
use crate::tui::board::{Board, Group, Row, Sort, caller};
use crate::tui::layout;
use crate::tui::pages::{ACCENT, BOLD, DIM, PLAIN, Text, severity_style};

pub(super) fn draw(frame: &mut Frame<'_>, board: &Board) {
    if board.findings.is_empty() {
        return nothing_found(frame, board);
    }
    let places = layout::overview(frame.area(), board);
    chart::draw(frame, places.chart, board);
    let shown = board.shown().count();
    let title = if shown == board.findings.len() {
        counted(shown, "finding")
    } else {
        format!("{shown} of {}", counted(board.findings.len(), "finding"))
    };
    frame.render_widget(
        panel(&title).title(Line::styled(view_words(board), ACCENT.not_dim()).right_aligned()),
        places.list,
    );
    scrollbar(
        frame,
        places.list,
        board.cursor.top,
        places.rows.height,
        board.rows.len(),
    );

    let widths = column_widths(places.rows.width.into());
    let names = [
        "",
        "RULE",
        "CONFIDENCE",
        "CALLER",
        "RESOURCE",
        " COUNT",
        "LAST SEEN",
        "TREND",
    ];
    put_header(
        frame,
        places.rows,
        names
            .iter()
            .zip(widths)
            .map(|(name, width)| cell(name, width, DIM))
            .collect(),
    );
    for (offset, (index, row)) in board
        .rows
        .iter()
        .enumerate()
        .skip(board.cursor.top)
        .take(places.rows.height.into())
        .enumerate()
    {
        let cells = match row {
            Row::Finding(finding) => cells(board, &board.findings[*finding], widths),
            Row::Heading {
                name,
                findings,
                failures,
            } => {
                vec![
                    Span::styled(format!("▾ {name}"), ACCENT.bold()),
                    Span::styled(
                        format!(
                            "  {}, {}",
                            counted(*findings, "finding"),
                            counted(*failures, "failure")
                        ),
                        DIM,
                    ),
                ]
            }
        };
        put_row(frame, places.rows, offset, cells, index == board.cursor.at);
        // A reversed sparkline would read upside down.
        let trend = Rect::new(
            places.rows.right() - widths[7] as u16,
            places.rows.y + offset as u16,
            widths[7] as u16,
            1,
        );
        frame
            .buffer_mut()
            .set_style(trend, Style::new().not_reversed());
    }
    match board.selected() {
        Some(finding) => preview(frame, places.preview, finding),
        None => frame.render_widget(
            Line::raw("  Nothing matches. Esc clears the filter, and 0 resets the view."),
            places.rows,
        ),
    }
}

/// Of the mark, rule, confidence, caller, resource, count, last seen and trend. A column of 0 is left out.
fn column_widths(width: usize) -> [usize; 8] {
    let (confidence, seen, trend) = if width >= 76 {
        (10, 11, if width >= 100 { 12 } else { 6 })
    } else {
        (0, 0, 0)
    };
    let spare = width.saturating_sub(
        [1, confidence, 6, seen, trend]
            .iter()
            .filter(|&&fixed| fixed > 0)
            .map(|fixed| fixed + 1)
            .sum::<usize>()
            + 1,
    );
    let rule = (spare * 3 / 5).min(26);
    let caller = if spare - rule >= 36 {
        ((spare - rule) / 2).min(32)
    } else {
        spare - rule
    };
    [
        1,
        rule,
        confidence,
        caller,
        (spare - rule - caller).saturating_sub(1),
        6,
        seen,
        trend,
    ]
}

fn cells(board: &Board, finding: &Finding, widths: [usize; 8]) -> Vec<Span<'static>> {
    // The mark differs in shape too, for terminals without colour.
    let mark = match finding.severity {
        Severity::Error => "✗",
        Severity::Warning => "!",
        Severity::Note => "✓",
    };
    let occurrences = board.in_range(finding);
    let count = if finding.occurrences.is_empty() {
        finding.count
    } else {
        occurrences.len() as u64
    };
    let facts = &finding.facts;
    let resource = facts
        .address
        .as_deref()
        .or(facts
            .resource
            .as_deref()
            .filter(|resource| *resource != "*")
            .map(crate::model::Arn::name_of))
        .or(facts.action.as_deref());
    let colour = severity_style(finding.severity);
    let texts: [(&str, Style); 8] = [
        (mark, colour),
        (
            &finding.rule,
            if finding.severity == Severity::Error {
                BOLD
            } else {
                PLAIN
            },
        ),
        (finding.confidence.as_str(), PLAIN),
        (caller(finding), PLAIN),
        (resource.unwrap_or_default(), DIM),
        (
            &if count == 0 {
                "latent".into()
            } else if count < 1_000_000 {
                format!("{count:>6}")
            } else {
                format!("{:>5}k", count / 1000)
            },
            PLAIN,
        ),
        (
            &occurrences
                .last()
                .map(|last| last.time.format("%m-%d %H:%M"))
                .unwrap_or_default(),
            DIM,
        ),
        (&chart::sparkline(finding, board.span(), widths[7]), colour),
    ];
    texts
        .into_iter()
        .zip(widths)
        .map(|((text, style), width)| cell(text, width, style))
        .collect()
}

fn view_words(board: &Board) -> String {
    let view = &board.view;
    let parts = [
        (!view.query.is_empty())
            .then(|| format!("/{}", crate::text::shorten(&view.query, 24))),
        (view.sort != Sort::Urgency).then(|| format!("by {:?}", view.sort).to_lowercase()),
        (view.group != Group::None).then(|| format!("grouped by {:?}", view.group).to_lowercase()),
        view.range
            .map(|(from, to)| format!("{} only", to.after(from))),
        view.hides_resolved.then(|| "open only".into()),
    ];
    let words = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    if words.is_empty() {
        words
    } else {
        format!(" {words} ")
    }
}

fn preview(frame: &mut Frame<'_>, area: Rect, finding: &Finding) {
    let inner = area.inner(Margin::new(2, 1));
    let mut text = Text::new(inner.width);
    if inner.height > 6 {
        text.finding(finding, 0);
    } else {
        text.put(("", PLAIN), &finding.summary, BOLD);
        finding.fixes.iter().take(1).for_each(|fix| {
            text.put(
                (
                    if fix.verified {
                        "Verified fix: "
                    } else {
                        "Fix: "
                    },
                    DIM,
                ),
                &fix.title,
                PLAIN,
            )
        });
    }
    frame.render_widget(panel(&finding.title), area);
    frame.render_widget(Paragraph::new(text.lines), inner);
}

fn nothing_found(frame: &mut Frame<'_>, board: &Board) {
    let area = layout::page(frame.area());
    let mut text = Text::new(area.width);
    text.coverage(&board.report);
    frame.render_widget(panel("no findings"), layout::frame(frame.area())[1]);
    frame.render_widget(Paragraph::new(text.lines), area);
}
