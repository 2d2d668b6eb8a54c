//! One self-contained page.

use base64::Engine;
use minijinja::value::Serde;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::words;
use crate::model::{Finding, Report, Severity, Time};

const BARS: usize = 72;
const SCRIPT: &str = include_str!("page.js");

fn chart(report: &Report) -> Option<Value> {
    let first = report
        .findings
        .iter()
        .filter_map(|finding| finding.first_seen)
        .min()?;
    let last = report
        .findings
        .iter()
        .filter_map(|finding| finding.last_seen)
        .max()?;
    let last = last.max(Time(first.0 + BARS as i64 - 1));
    let mut bars = [[0; 3]; BARS];
    for finding in &report.findings {
        let counts = words::histogram(&finding.occurrences, (first, last), BARS);
        bars.iter_mut()
            .zip(counts)
            .for_each(|(bar, count)| bar[finding.severity as usize] += count);
    }
    let peak = bars.iter().map(|bar| bar.iter().sum::<u64>()).max()?.max(1);
    let bar = |(index, counts): (usize, &[u64; 3])| {
        let parts = [Severity::Error, Severity::Warning, Severity::Note].map(|severity| {
            (
                severity,
                counts[severity as usize] as f64 * 100.0 / peak as f64,
            )
        });
        let from = Time(first.0 + (last.0 - first.0 + 1) * index as i64 / BARS as i64);
        json!({"label": format!("{} from {}", counts.iter().sum::<u64>(), words::clock(from)), "parts": parts})
    };
    Some(
        json!({"first": words::clock(first), "last": words::clock(last), "peak": peak, "bars": bars.iter().enumerate().map(bar).collect::<Vec<_>>()}),
    )
}

fn entry(finding: &Finding) -> Value {
    json!({
        "finding": finding,
        "timeline": finding.timeline().collect::<Vec<_>>(),
        "standing": words::standing(finding),
        "location": words::location(&finding.facts),
        "caller": finding.facts.caller.as_deref().map(crate::model::Arn::name_of),
        "verifications": finding.fixes.iter().map(words::verification).collect::<Vec<_>>(),
        "marks": finding.trace.iter().map(words::mark).collect::<Vec<_>>(),
        "statements": finding.trace.iter().map(|step| step.statement.as_ref().map(|statement| format!("{statement:#}"))).collect::<Vec<_>>(),
    })
}

pub(super) fn render(report: &Report) -> String {
    let values = json!({
        "tally": words::tally(report),
        "coverage": words::coverage(report),
        "skipped": report.coverage.skipped,
        "chart": chart(report),
        "entries": report.findings.iter().map(entry).collect::<Vec<_>>(),
        "unexplained": report.unexplained.iter().map(|failure| json!([failure.count, words::call(failure), failure.message])).collect::<Vec<_>>(),
        "script": SCRIPT,
        "script_hash": base64::engine::general_purpose::STANDARD.encode(Sha256::digest(SCRIPT)),
    });
    // The name's ending turns escaping on.
    let page = minijinja::Environment::new().render_named_str(
        "page.html",
        include_str!("page.html"),
        Serde(&values),
    );
    page.expect("the page's template is valid") + "\n"
}
