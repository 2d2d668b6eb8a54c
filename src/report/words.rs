//! Phrases and figures that several formats share.

use crate::text::counted;
use crate::model::{
    Facts, Finding, Fix, Report, Severity, StepResult, Time, TraceStep, Unexplained,
};

pub(crate) const NOT_IDENTITY: &str =
    "this is not an identity or permission problem that iamdx knows";

pub(crate) fn clock(time: Time) -> String {
    time.format("%Y-%m-%d %H:%M:%S")
}

fn span(first: Option<Time>, last: Option<Time>) -> Option<String> {
    let (first, last) = first.zip(last)?;
    Some(match () {
        () if first == last => format!("{} UTC", clock(first)),
        () if first.0 / 86_400 == last.0 / 86_400 => {
            format!("{} to {} UTC", clock(first), last.format("%H:%M:%S"))
        }
        () => format!("{} to {} UTC", clock(first), clock(last)),
    })
}

pub(crate) fn account(facts: &Facts) -> Option<String> {
    let id = facts.account.as_ref()?;
    Some(
        facts
            .account_name
            .as_ref()
            .map_or_else(|| id.clone(), |name| format!("{name} ({id})")),
    )
}

/// `confirmed · open · 12 failures · when · where`
pub(crate) fn standing(finding: &Finding) -> String {
    let when = span(finding.first_seen, finding.last_seen);
    let state = when
        .as_ref()
        .map(|_| format!("{} · {}", finding.status, counted(finding.count, "failure")));
    let state = state.or((finding.count == 0).then(|| "latent".into()));
    let parts = [
        Some(finding.confidence.to_string()),
        state,
        when,
        account(&finding.facts),
        finding.facts.region.clone(),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// `aws_iam_role.ci (main.tf:12)`
pub(crate) fn location(facts: &Facts) -> Option<String> {
    let file = facts.file.as_ref().map(|file| {
        facts
            .line
            .map_or_else(|| file.clone(), |line| format!("{file}:{line}"))
    });
    match (&facts.address, file) {
        (Some(address), Some(file)) => Some(format!("{address} ({file})")),
        (address, file) => address.clone().or(file),
    }
}

pub(crate) fn verification(fix: &Fix) -> Option<String> {
    let unseen = if fix.unseen.is_empty() {
        String::new()
    } else {
        format!(" Not seen: {}.", fix.unseen.join(", "))
    };
    fix.verified
        .then(|| format!("Verified: with this, every known layer allows the request.{unseen}"))
}

pub(crate) fn mark(step: &TraceStep) -> &'static str {
    match step.result {
        _ if step.blocks => "✗",
        StepResult::Allows => "✓",
        StepResult::Unknown | StepResult::Unseen => "?",
        StepResult::Denies | StepResult::NoAllow | StepResult::Silent => "-",
    }
}

/// `s3:GetObject NoSuchKey by app`
pub(crate) fn call(failure: &Unexplained) -> String {
    let facts = &failure.facts;
    let call = [facts.service.as_deref(), facts.operation.as_deref()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(":");
    let caller = facts
        .caller
        .as_deref()
        .map(|caller| format!("by {}", crate::model::Arn::name_of(caller)));
    [
        Some(call).filter(|call| !call.is_empty()),
        facts.error_code.clone(),
        caller,
        location(facts),
    ]
    .into_iter()
    .flatten()
    .collect::<Vec<_>>()
    .join(" ")
}

/// `3 findings: 2 errors, 1 note.`
pub(crate) fn tally(report: &Report) -> String {
    let part = |severity: Severity| {
        Some(
            report
                .findings
                .iter()
                .filter(|finding| finding.severity == severity)
                .count(),
        )
        .filter(|&count| count > 0)
        .map(|count| counted(count, severity.as_str()))
    };
    let parts: Vec<_> = [Severity::Error, Severity::Warning, Severity::Note]
        .into_iter()
        .filter_map(part)
        .collect();
    if parts.is_empty() {
        "No findings.".into()
    } else {
        format!(
            "{}: {}.",
            counted(report.findings.len(), "finding"),
            parts.join(", ")
        )
    }
}

/// What was read, what was silenced and what the inputs cannot show, a sentence each.
pub(crate) fn coverage(report: &Report) -> Vec<String> {
    let (coverage, suppressed) = (&report.coverage, &report.suppressed);
    let mut lines = Vec::new();
    if coverage.files > 0 {
        let when = span(coverage.first_record, coverage.last_record)
            .map(|span| format!(", {span}"))
            .unwrap_or_default();
        let noise = if coverage.expected_failures > 0 {
            format!(
                ", {} of them expected (probes, polls, throttling)",
                coverage.expected_failures
            )
        } else {
            String::new()
        };
        lines.push(format!(
            "Read {} in {}{when}: {}{noise}.",
            counted(coverage.records, "record"),
            counted(coverage.files, "file"),
            counted(coverage.failures, "failed call")
        ));
    }
    if coverage.iam_accounts > 0 {
        lines.push(format!(
            "Read IAM's state for {}.",
            counted(coverage.iam_accounts, "account")
        ));
    }
    for (count, by) in [
        (suppressed.by_baseline, "the baseline"),
        (suppressed.by_config, "the configuration"),
    ] {
        lines.extend(
            (count > 0).then(|| format!("{} silenced by {by}.", counted(count, "finding"))),
        );
    }
    lines.extend(
        suppressed
            .stale_baseline
            .iter()
            .map(|entry| format!("In the baseline but no longer found: {entry}")),
    );
    lines.extend(
        suppressed
            .expired_ignores
            .iter()
            .map(|entry| format!("An ignore has expired: {entry}")),
    );
    if let Some(first) = coverage.ignored.first() {
        lines.push(format!(
            "Passed over {} without CloudTrail records, such as {}.",
            counted(coverage.ignored.len(), "file"),
            first.path
        ));
    }
    lines.extend(coverage.notes.iter().cloned());
    lines
}

/// How many of the times fall into each of `bars` equal parts of the span. The times are sorted.
pub(crate) fn histogram(
    times: &[crate::model::Occurrence],
    (from, to): (Time, Time),
    bars: usize,
) -> Vec<u64> {
    let edge = |bar: usize| {
        times.partition_point(|occurrence| {
            occurrence.time.0
                < from.0 + ((to.0 - from.0 + 1) * bar as i64 + bars as i64 - 1) / bars as i64
        })
    };
    (0..bars)
        .map(|bar| (edge(bar + 1) - edge(bar)) as u64)
        .collect()
}
