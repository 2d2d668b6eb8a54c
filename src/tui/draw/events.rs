//! A finding's failures, and a caller's calls around one of them.

use ratatui::Frame;
use ratatui::text::Span;

use super::widgets::{cell, panel, put_header, put_row, scrollbar};
use crate::text::counted;
use crate::model::{Activity, Finding, Severity, Time};
use crate::report::words;
use crate::tui::board::Cursor;
use crate::tui::layout;
use crate::tui::pages::{DIM, PLAIN, severity_style};

fn list(
    frame: &mut Frame<'_>,
    title: &str,
    columns: [(&str, usize); 4],
    cursor: Cursor,
    length: usize,
    row: impl Fn(usize) -> ([String; 4], ratatui::style::Style),
) {
    let (body, rows) = (layout::frame(frame.area())[1], layout::list(frame.area()));
    frame.render_widget(panel(title), body);
    scrollbar(frame, body, cursor.top, rows.height, length);
    put_header(
        frame,
        rows,
        columns
            .iter()
            .map(|&(name, width)| cell(name, width, DIM))
            .collect(),
    );
    for (offset, index) in (cursor.top..length).take(rows.height.into()).enumerate() {
        let (texts, style) = row(index);
        let cells: Vec<Span<'_>> = texts
            .iter()
            .zip(columns)
            .map(|(text, (_, width))| cell(text, width, style))
            .collect();
        put_row(frame, rows, offset, cells, index == cursor.at);
    }
}

pub(super) fn failures(frame: &mut Frame<'_>, finding: &Finding, cursor: Cursor) {
    let all = &finding.occurrences;
    let title = format!("{}: {}", finding.rule, counted(all.len(), "failure"));
    list(
        frame,
        &title,
        [("", 7), ("TIME (UTC)", 20), ("GAP", 9), ("EVENT", 36)],
        cursor,
        all.len(),
        |index| {
            let gap = index
                .checked_sub(1)
                .map(|previous| all[index].time.after(all[previous].time))
                .unwrap_or_default();
            let id = if all[index].id.is_uuid() {
                all[index].id.to_uuid()
            } else {
                "(in the record)".into()
            };
            (
                [
                    format!("{:>6}", index + 1),
                    words::clock(all[index].time),
                    gap,
                    id,
                ],
                PLAIN,
            )
        },
    );
}

pub(super) fn activity(frame: &mut Frame<'_>, calls: &[Activity], cursor: Cursor) {
    let failed_at = calls
        .iter()
        .find(|call| call.is_the_failure)
        .map_or(Time::MIN, |call| call.time);
    let title = format!(
        "{} by the same caller, within five minutes",
        counted(calls.len(), "call")
    );
    let call_width = usize::from(frame.area().width)
        .saturating_sub(48)
        .clamp(20, 60);
    list(
        frame,
        &title,
        [("", 7), ("TIME", 9), ("CALL", call_width), ("RESULT", 40)],
        cursor,
        calls.len(),
        |index| {
            let call = &calls[index];
            let offset = if call.is_the_failure {
                "      ▶".into()
            } else {
                format!("{:>+5} s", call.time.0 - failed_at.0)
            };
            let (result, style) = if call.error_code.is_empty() {
                ("ok".into(), PLAIN)
            } else {
                (call.error_code.clone(), severity_style(Severity::Error))
            };
            (
                [
                    offset,
                    call.time.format("%H:%M:%S"),
                    call.call.clone(),
                    result,
                ],
                style,
            )
        },
    );
}
