//! The two plain lists: a finding's failures, and a caller's calls around one of them.

use ratatui::Frame;
use ratatui::style::Style;

use super::widgets::{Column, panel, put_header, put_row, scrollbar};
use crate::model::{Activity, Finding, Occurrence, Severity, Time};
use crate::report::words;
use crate::text::counted;
use crate::tui::cursor::Cursor;
use crate::tui::layout;
use crate::tui::style::{PLAIN, severity_style};

/// What the column of calls leaves to the others.
const WIDTH_BESIDE_CALL: usize = 48;
const MIN_CALL_WIDTH: usize = 20;
const MAX_CALL_WIDTH: usize = 60;

struct List {
    title: String,
    columns: [Column; 4],
    length: usize,
    cursor: Cursor,
}

struct Row {
    texts: [String; 4],
    style: Style,
}

impl List {
    /// Asks only for the rows that are in view.
    fn draw(&self, frame: &mut Frame<'_>, row_at: impl Fn(usize) -> Row) {
        let body = layout::bands(frame.area()).body;
        let rows = layout::list(frame.area());
        frame.render_widget(panel(&self.title), body);
        scrollbar(frame, body, self.cursor.top, rows.height, self.length);
        put_header(frame, rows, &self.columns);
        let visible = (self.cursor.top..self.length).take(usize::from(rows.height));
        for (offset, index) in visible.enumerate() {
            let row = row_at(index);
            let cells = std::iter::zip(self.columns, &row.texts)
                .map(|(column, text)| column.cell(text, row.style))
                .collect();
            put_row(frame, rows, offset, cells, index == self.cursor.at);
        }
    }
}

pub(super) fn failures(frame: &mut Frame<'_>, finding: &Finding, cursor: Cursor) {
    let all = &finding.occurrences;
    let list = List {
        title: format!("{}: {}", finding.rule, counted(all.len(), "failure")),
        columns: [
            Column::new("", 7),
            Column::new("TIME (UTC)", 20),
            Column::new("GAP", 9),
            Column::new("EVENT", 36),
        ],
        length: all.len(),
        cursor,
    };
    list.draw(frame, |index| failure_row(all, index));
}

fn failure_row(all: &[Occurrence], index: usize) -> Row {
    let failure = &all[index];
    let number = format!("{:>6}", index + 1);
    let gap = if index == 0 {
        String::new()
    } else {
        failure.time.after(all[index - 1].time)
    };
    let event = failure.uuid().unwrap_or_else(|| "(in the record)".into());
    Row {
        texts: [number, words::clock(failure.time), gap, event],
        style: PLAIN,
    }
}

pub(super) fn activity(frame: &mut Frame<'_>, calls: &[Activity], cursor: Cursor) {
    let failure = calls.iter().find(|call| call.is_the_failure);
    let failed_at = failure.map_or(Time::MIN, |call| call.time);
    let call_width = usize::from(frame.area().width)
        .saturating_sub(WIDTH_BESIDE_CALL)
        .clamp(MIN_CALL_WIDTH, MAX_CALL_WIDTH);
    let count = counted(calls.len(), "call");
    let list = List {
        title: format!("{count} by the same caller, within five minutes"),
        columns: [
            Column::new("", 7),
            Column::new("TIME", 9),
            Column::new("CALL", call_width),
            Column::new("RESULT", 40),
        ],
        length: calls.len(),
        cursor,
    };
    list.draw(frame, |index| call_row(&calls[index], failed_at));
}

fn call_row(call: &Activity, failed_at: Time) -> Row {
    let offset = if call.is_the_failure {
        "      ▶".to_owned()
    } else {
        format!("{:>+5} s", call.time.0 - failed_at.0)
    };
    let clock = call.time.format("%H:%M:%S");
    let (result, style) = if call.error_code.is_empty() {
        ("ok".to_owned(), PLAIN)
    } else {
        (call.error_code.clone(), severity_style(Severity::Error))
    };
    Row {
        texts: [offset, clock, call.call.clone(), result],
        style,
    }
}
