//! Text that reads like a compiler's diagnostic.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::words;
use crate::text::{counted, shorten};
use crate::model::{
    Evidence, Finding, Fix, FixKind, Report, Severity, StepResult, TraceStep, Unexplained,
};

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const CODE: Style = AnsiColor::Cyan.on_default();
const GOOD: Style = AnsiColor::Green.on_default();
/// Of a scan's findings and unexplained failures, this many are shown in full unless all are asked for.
const IN_FULL: usize = 10;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub width: usize,
    pub full: bool,
}

pub(crate) struct Page {
    text: String,
    width: usize,
}

fn colour(severity: Severity) -> Style {
    match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Blue,
    }
    .on_default()
    .bold()
}

impl Page {
    pub fn new(width: usize) -> Self {
        Self {
            text: String::new(),
            width,
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// Wraps `body` after `lead`. ARNs and links are never cut, so that they can be copied.
    fn put(&mut self, (lead, lead_style): (&str, Style), indent: usize, body: &str, style: Style) {
        let (first, rest) = (
            " ".repeat(textwrap::core::display_width(lead)),
            " ".repeat(indent),
        );
        let options = textwrap::Options::new(self.width)
            .initial_indent(&first)
            .subsequent_indent(&rest)
            .break_words(false);
        let options = options
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for (index, line) in textwrap::wrap(
            body,
            options.wrap_algorithm(textwrap::WrapAlgorithm::FirstFit),
        )
        .iter()
        .enumerate()
        {
            _ = if index == 0 {
                write!(self.text, "{lead_style}{lead}{lead_style:#}")
            } else {
                write!(self.text, "{rest}")
            };
            _ = writeln!(self.text, "{style}{}{style:#}", line.trim_start());
        }
    }

    pub fn paragraph(&mut self, indent: usize, body: &str, style: Style) {
        self.put((&" ".repeat(indent), PLAIN), indent, body, style);
    }

    fn heading(&mut self, label: &str, title: &str) {
        self.text.push('\n');
        self.put((&format!("  {label}"), BOLD), 4, title, PLAIN);
    }

    /// Never wrapped, so that it can be copied.
    fn code(&mut self, indent: usize, code: &str) {
        code.lines().for_each(|line| {
            _ = writeln!(
                self.text,
                "{:indent$}{CODE}{line}{CODE:#}",
                "",
                indent = if line.is_empty() { 0 } else { indent }
            )
        });
    }

    fn fix_text(&mut self, indent: usize, fix: &Fix) {
        if fix.kind == FixKind::Advice {
            self.paragraph(indent, &fix.text, PLAIN)
        } else {
            self.code(indent, &fix.text)
        }
    }

    fn evidence<'e>(&mut self, items: impl Iterator<Item = &'e Evidence>) {
        let mut day = None;
        for item in items {
            let Some(time) = item.time else {
                self.put(("    · ", DIM), 6, &item.text, PLAIN);
                continue;
            };
            let is_new_day = day.replace(time.0 / 86_400) != Some(time.0 / 86_400);
            let lead = format!(
                "    {:>19}  ",
                if is_new_day {
                    words::clock(time)
                } else {
                    time.format("%H:%M:%S")
                }
            );
            self.put((&lead, DIM), lead.len(), &item.text, PLAIN);
            item.event_id
                .iter()
                .for_each(|id| self.paragraph(lead.len(), &format!("event {id}"), DIM));
        }
    }

    pub fn trace(&mut self, steps: &[TraceStep]) {
        let (unseen, seen): (Vec<_>, Vec<_>) = steps
            .iter()
            .partition(|step| step.result == StepResult::Unseen);
        for step in seen {
            let style = if step.blocks {
                colour(Severity::Error)
            } else if step.result == StepResult::Allows {
                GOOD
            } else {
                DIM
            };
            self.put(
                (
                    &format!("    {} {:<9} ", words::mark(step), step.layer),
                    style,
                ),
                16,
                &step.text,
                PLAIN,
            );
        }
        if !unseen.is_empty() {
            self.put(
                ("    ? not seen  ", DIM),
                16,
                &unseen
                    .iter()
                    .map(|step| step.layer.as_str())
                    .collect::<Vec<_>>()
                    .join(", "),
                DIM,
            );
        }
    }

    fn headline(&mut self, finding: &Finding, summary: &str, style: Style) {
        self.put(
            (
                &format!("{}[{}]: ", finding.severity, finding.rule),
                colour(finding.severity),
            ),
            2,
            summary,
            style,
        );
    }

    pub fn finding(&mut self, finding: &Finding) {
        self.headline(finding, &finding.summary, BOLD);
        words::location(&finding.facts)
            .iter()
            .for_each(|location| self.put(("  --> ", colour(Severity::Note)), 6, location, PLAIN));
        self.paragraph(2, &words::standing(finding), DIM);
        self.text.push('\n');
        self.paragraph(2, &finding.cause, PLAIN);
        // A paste's own text is no news to whoever pasted it.
        if finding.evidence.len() > 1 || finding.first_seen.is_some() || finding.count == 0 {
            self.heading("Evidence", "");
            self.evidence(finding.timeline());
        }
        if !finding.trace.is_empty() {
            self.heading("Policies", "");
            self.trace(&finding.trace);
        }
        if let Some(check) = &finding.check {
            self.heading("To confirm", "");
            self.code(4, check);
        }
        for (index, fix) in finding.fixes.iter().enumerate() {
            self.heading("Fix: ", &fix.title);
            self.fix_text(4, fix);
            let is_said = index > 0 && finding.fixes[index - 1].verified;
            words::verification(fix)
                .filter(|_| !is_said)
                .iter()
                .for_each(|verification| self.paragraph(4, verification, GOOD));
        }
        if !finding.alternatives.is_empty() {
            self.heading("Other causes, best first", "");
        }
        for alternative in &finding.alternatives {
            self.put(
                (&format!("    {}: ", alternative.rule), BOLD),
                6,
                &alternative.title,
                PLAIN,
            );
            alternative
                .cause
                .iter()
                .for_each(|cause| self.paragraph(6, cause, PLAIN));
            self.code(6, &alternative.check);
            if let Some(fix) = &alternative.fix {
                self.put(("      If so: ", BOLD), 8, &fix.title, PLAIN);
                self.fix_text(8, fix);
                self.text.push('\n');
            }
        }
        if !finding.needs.is_empty() {
            self.heading("To settle it: ", &finding.needs.join("; "));
        }
        self.text.push('\n');
        finding
            .links
            .iter()
            .for_each(|link| self.paragraph(2, link, DIM));
        self.text.push('\n');
    }

    fn not_identity(&mut self, failure: &Unexplained) {
        self.put(
            ("note: ", colour(Severity::Note)),
            2,
            words::NOT_IDENTITY,
            BOLD,
        );
        self.paragraph(2, &shorten(&failure.message, 300), PLAIN);
        let facts = serde_json::to_value(&failure.facts).unwrap_or_default();
        for (name, value) in facts.as_object().into_iter().flatten() {
            self.put(
                (&format!("  {}: ", name.replace('_', " ")), DIM),
                4,
                &value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned),
                PLAIN,
            );
        }
        self.text.push('\n');
    }

    fn more(&mut self, total: usize, shown: usize) {
        if total > shown {
            self.paragraph(
                2,
                &format!("… and {} more; --full shows all", total - shown),
                DIM,
            );
        }
    }
}

pub(super) fn render(report: &Report, layout: Layout) -> String {
    let mut page = Page::new(layout.width);
    let limit = if layout.full { usize::MAX } else { IN_FULL };
    let (full, brief) = report.findings.split_at(
        if report.is_about_paste {
            usize::MAX
        } else {
            limit
        }
        .min(report.findings.len()),
    );
    full.iter().for_each(|finding| page.finding(finding));
    if !brief.is_empty() {
        page.paragraph(
            0,
            &format!(
                "{}; --full shows each in full, and --rule picks some:",
                counted(brief.len(), "more finding")
            ),
            BOLD,
        );
        brief.iter().for_each(|finding| {
            page.headline(
                finding,
                &format!("{} ({}×)", finding.summary, finding.count),
                PLAIN,
            )
        });
        page.text.push('\n');
    }
    if report.is_about_paste {
        report
            .unexplained
            .iter()
            .take(limit)
            .for_each(|failure| page.not_identity(failure));
        page.more(report.unexplained.len(), limit);
    } else if !report.unexplained.is_empty() {
        page.paragraph(0, "Failures that no rule explains", BOLD);
        for failure in report.unexplained.iter().take(limit) {
            page.put(
                (&format!("{:>6}× ", failure.count), DIM),
                8,
                &format!(
                    "{}: {}",
                    words::call(failure),
                    shorten(&failure.message, 160)
                ),
                PLAIN,
            );
        }
        page.more(report.unexplained.len(), limit);
        page.text.push('\n');
    }
    for skipped in report.coverage.skipped.iter().take(limit) {
        page.put(
            ("not read: ", colour(Severity::Warning)),
            2,
            &format!("{}: {}", skipped.path, skipped.reason),
            PLAIN,
        );
    }
    page.more(report.coverage.skipped.len(), limit);
    if !report.is_about_paste || report.findings.len() + report.unexplained.len() != 1 {
        page.paragraph(0, &words::tally(report), BOLD);
    }
    words::coverage(report)
        .iter()
        .for_each(|line| page.paragraph(0, line, DIM));
    format!("{}\n", page.finish().trim_end())
}
