//! What was read, skipped and left unexplained. It also stands in for an empty list of findings.

use ratatui::text::Span;

use super::text::Text;
use crate::model::Report;
use crate::report::words;
use crate::tui::style::{DIM, PLAIN};

/// In each section.
const MAX_LISTED: usize = 300;

pub(crate) fn put_coverage(text: &mut Text, report: &Report) {
    if !report.is_about_paste {
        text.put_heading("What was read");
        for line in words::coverage(report).iter().take(MAX_LISTED) {
            text.put_indented(2, line, PLAIN);
        }
    }
    put_skipped(text, report);
    put_unexplained(text, report);
}

fn put_skipped(text: &mut Text, report: &Report) {
    let skipped = &report.coverage.skipped;
    if skipped.is_empty() {
        return;
    }
    text.put_heading("Not read");
    for file in skipped.iter().take(MAX_LISTED) {
        let line = labelled(&file.path, &file.reason);
        text.put_after(Span::styled("  ", DIM), &line, PLAIN);
    }
    put_count_of_unlisted(text, skipped.len());
}

fn put_unexplained(text: &mut Text, report: &Report) {
    if report.unexplained.is_empty() {
        return;
    }
    text.put_heading(if report.is_about_paste {
        words::NOT_IDENTITY
    } else {
        "Failures that no rule explains"
    });
    for failure in report.unexplained.iter().take(MAX_LISTED) {
        let count = Span::styled(format!("{:>6}× ", failure.count), DIM);
        let line = labelled(&words::call(failure), &failure.message);
        text.put_after(count, &line, PLAIN);
    }
    put_count_of_unlisted(text, report.unexplained.len());
}

fn put_count_of_unlisted(text: &mut Text, total: usize) {
    if total > MAX_LISTED {
        let unlisted = total - MAX_LISTED;
        let line = format!("… and {unlisted} more; iamdx scan --full lists all");
        text.put_indented(2, &line, DIM);
    }
}

/// `label: detail`. Without a label, the line does not open with a colon.
fn labelled(label: &str, detail: &str) -> String {
    if label.is_empty() {
        detail.trim_start_matches(": ").to_owned()
    } else {
        format!("{label}: {detail}")
    }
}
