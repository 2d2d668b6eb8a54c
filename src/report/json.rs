//! Indented JSON. A large scan's findings are most of its output, so they are written in parallel
//! and spliced into the rest.

use rayon::prelude::*;
use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter};

use crate::model::{Finding, Report};

const FINDINGS_PER_TASK: usize = 64;
/// Room for a typical finding, so that a task's buffer seldom grows.
const BYTES_PER_FINDING: usize = 4096;

pub(super) fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("a report has only text for keys") + "\n"
}

pub(super) fn render(report: &Report) -> String {
    if report.findings.len() <= FINDINGS_PER_TASK {
        return pretty(report);
    }
    let frame = pretty(&without_findings(report));
    let empty_list = frame.find("[]").expect("the findings are the first list");
    let (before, after) = frame.split_at(empty_list + 1);
    let lists: Vec<_> = report
        .findings
        .par_chunks(FINDINGS_PER_TASK)
        .map(indented_list)
        .collect();

    // Joined once at the end, so that the text is copied only once.
    let mut parts = vec![before];
    for (index, list) in lists.iter().enumerate() {
        if index > 0 {
            parts.push(",");
        }
        parts.push(without_brackets(list));
    }
    parts.extend(["\n  ", after]);
    parts.concat()
}

fn without_findings(report: &Report) -> Report {
    let unexplained = report.unexplained.clone();
    Report {
        suppressed: report.suppressed.clone(),
        ..Report::new(Vec::new(), unexplained, report.coverage.clone())
    }
}

fn indented_list(findings: &[Finding]) -> String {
    let mut formatter = PrettyFormatter::new();
    // One level in, as it will stand.
    _ = formatter.begin_object(&mut std::io::sink());
    let mut text = Vec::with_capacity(findings.len() * BYTES_PER_FINDING);
    let mut serializer = serde_json::Serializer::with_formatter(&mut text, formatter);
    findings
        .serialize(&mut serializer)
        .expect("a report has only text for keys");
    String::from_utf8(text).expect("JSON is UTF-8")
}

fn without_brackets(list: &str) -> &str {
    list.trim_start_matches('[')
        .trim_end_matches(']')
        .trim_end()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_in_parts_changes_no_byte() {
        let mut report = crate::Diagnoser::default().explain("Error: Cannot assume IAM Role");
        report.findings = vec![report.findings[0].clone(); 2 * FINDINGS_PER_TASK + 1];
        assert!(render(&report) == pretty(&report));
    }
}
