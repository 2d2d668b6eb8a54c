//! Indented JSON. A large scan's findings are most of its output, so they are written in parallel.

use rayon::prelude::*;
use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter};

use crate::model::{Finding, Report};

const FINDINGS_PER_TASK: usize = 64;

pub(super) fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("a report has only text for keys") + "\n"
}

pub(super) fn render(report: &Report) -> String {
    if report.findings.len() <= FINDINGS_PER_TASK {
        return pretty(report);
    }
    let rest = Report {
        suppressed: report.suppressed.clone(),
        ..Report::new(
            Vec::new(),
            report.unexplained.clone(),
            report.coverage.clone(),
        )
    };
    let rest = pretty(&rest);
    let (before, after) =
        rest.split_at(rest.find("[]").expect("the findings are the first list") + 1);
    let lists: Vec<_> = report
        .findings
        .par_chunks(FINDINGS_PER_TASK)
        .map(indented_list)
        .collect();
    let mut parts = vec![before];
    lists.iter().for_each(|list| {
        parts.extend([
            list.trim_start_matches('[')
                .trim_end_matches(']')
                .trim_end(),
            ",",
        ])
    });
    parts.pop();
    parts.extend(["\n  ", after]);
    parts.concat()
}

fn indented_list(findings: &[Finding]) -> String {
    let (mut formatter, mut text) = (
        PrettyFormatter::new(),
        Vec::with_capacity(findings.len() * 4096),
    );
    // One level in, as it will stand.
    _ = formatter.begin_object(&mut std::io::sink());
    findings
        .serialize(&mut serde_json::Serializer::with_formatter(
            &mut text, formatter,
        ))
        .expect("a report has only text for keys");
    String::from_utf8(text).expect("JSON is UTF-8")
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
