//! JUnit XML: a failed test for each open finding, a passed one for each resolved, and an error for each unread input.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::text::Page;
use super::words;
use crate::model::{Finding, Report, Severity};

fn not_passed(
    kind: NonSuccessKind,
    class: &str,
    message: &str,
    description: &str,
) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status
        .set_type(class)
        .set_message(message)
        .set_description(description);
    status
}

fn case(finding: &Finding) -> TestCase {
    let mut page = Page::new(100);
    page.finding(finding);
    let text = anstream::adapter::strip_str(&page.finish()).to_string();
    let passes = finding.severity == Severity::Note;
    let status = if passes {
        TestCaseStatus::success()
    } else {
        not_passed(
            NonSuccessKind::Failure,
            finding.severity.as_str(),
            &finding.summary,
            &text,
        )
    };
    // CI systems follow a test from run to run by its name, so that holds nothing that varies.
    let facts = &finding.facts;
    let subject = [&facts.address, &facts.caller, &facts.resource]
        .into_iter()
        .flatten()
        .map(String::as_str);
    let name = subject
        .chain(finding.fingerprint.get(..8))
        .collect::<Vec<_>>()
        .join(" ");
    let mut case = TestCase::new(name, status);
    case.set_classname(format!("iamdx.{}", finding.rule));
    case.extra.extend(
        facts
            .file
            .as_deref()
            .map(|file| ("file".into(), file.into())),
    );
    if passes {
        case.set_system_out(text);
    }
    case
}

pub(super) fn render(report: &Report) -> String {
    let mut suite = TestSuite::new("iamdx");
    suite.add_test_cases(report.findings.iter().map(case));
    let mut add = |name: &str, status| {
        let mut case = TestCase::new(name, status);
        case.set_classname("iamdx.coverage");
        suite.add_test_case(case);
    };
    for skipped in &report.coverage.skipped {
        add(
            &skipped.path,
            not_passed(
                NonSuccessKind::Error,
                "not read",
                &skipped.reason,
                &skipped.reason,
            ),
        );
    }
    // Jenkins fails a report without a test.
    if report.findings.is_empty() && report.coverage.skipped.is_empty() {
        add("no findings", TestCaseStatus::success());
    }
    let unexplained = report.unexplained.iter().map(|failure| {
        format!(
            "Unexplained: {}× {}: {}",
            failure.count,
            words::call(failure),
            failure.message
        )
    });
    suite.set_system_out(
        words::coverage(report)
            .into_iter()
            .chain(unexplained)
            .collect::<Vec<_>>()
            .join("\n"),
    );
    let mut xml = quick_junit::Report::new("iamdx");
    xml.add_test_suite(suite);
    xml.to_string().expect("writing to memory does not fail")
}
