//! SARIF 2.1.0, as GitHub code scanning reads it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::words;
use crate::model::{Finding, Report};

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'=');

/// GitHub finds files by their path from the checkout's root.
fn uri(path: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let relative = std::path::Path::new(path)
        .strip_prefix(here)
        .map_or(path.into(), |path| path.to_string_lossy());
    utf8_percent_encode(
        relative.replace('\\', "/").trim_start_matches("./"),
        IN_A_PATH,
    )
    .to_string()
}

/// In a message, brackets make links and braces make placeholders.
fn message(text: &str) -> Value {
    json!({"text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")})
}

fn rule(finding: &Finding) -> Value {
    let mut rule = json!({
        "id": finding.rule,
        "shortDescription": {"text": finding.title},
        "fullDescription": {"text": finding.cause},
        "help": {"text": format!("{}\n\n{}", finding.cause, finding.links.join("\n"))},
        "properties": {"tags": ["aws", "iam"]},
    });
    finding
        .links
        .iter()
        .take(1)
        .for_each(|link| rule["helpUri"] = link.as_str().into());
    rule
}

fn result(finding: &Finding, rule_index: Option<usize>) -> Value {
    let facts = &finding.facts;
    let (file, line) = facts.file.as_deref().map_or(
        (
            finding.input.as_deref().unwrap_or("input"),
            finding.input_line,
        ),
        |file| (file, facts.line),
    );
    let mut location = json!({"physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": {"startLine": line.unwrap_or(1).max(1)}}});
    facts.address.iter().for_each(|address| {
        location["logicalLocations"] = json!([{"fullyQualifiedName": address, "kind": "resource"}])
    });
    let fix = finding
        .fixes
        .first()
        .map(|fix| format!("\n\nFix: {}\n{}", fix.title, fix.text))
        .unwrap_or_default();
    json!({
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": message(&format!("{} ({}){fix}", finding.summary, words::standing(finding))),
        "locations": [location],
        "partialFingerprints": {"iamdx/v1": finding.fingerprint},
        "properties": {"confidence": finding.confidence, "status": finding.status, "count": finding.count, "facts": facts},
    })
}

pub(super) fn render(report: &Report) -> Value {
    let mut examples: Vec<_> = report.findings.iter().collect();
    examples.sort_by_key(|finding| &finding.rule);
    examples.dedup_by_key(|finding| &finding.rule);
    let results = report.findings.iter().map(|finding| {
        result(
            finding,
            examples
                .iter()
                .position(|example| example.rule == finding.rule),
        )
    });
    let skipped = report
        .coverage
        .skipped
        .iter()
        .map(|skipped| json!({"level": "error", "message": message(&format!("{}: {}", skipped.path, skipped.reason))}));
    let notes = words::coverage(report)
        .into_iter()
        .map(|note| json!({"level": "note", "message": message(&note)}));
    json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "iamdx", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": examples.iter().map(|example| rule(example)).collect::<Vec<_>>()}},
            "invocations": [{"executionSuccessful": report.coverage.skipped.is_empty(), "toolExecutionNotifications": skipped.chain(notes).collect::<Vec<_>>()}],
            "results": results.collect::<Vec<_>>(),
        }],
    })
}
