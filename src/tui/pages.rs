//! The text of the screens that scroll, wrapped to a width.

use std::sync::Arc;

use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use textwrap::core::display_width;

use crate::text::{printable, shorten};
use crate::model::{Finding, FixKind, Report, Severity, StepResult};
use crate::report::words;

// Only the terminal's own palette and attributes, so that light and dark themes both work.
pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dim();
pub(super) const SELECTED: Style = Style::new().reversed();
pub(super) const ACCENT: Style = Style::new().fg(Color::Cyan);
const GOOD: Style = Style::new().fg(Color::Green);
const MAX_LISTED: usize = 300;

pub(super) fn severity_style(severity: Severity) -> Style {
    Style::new().fg(match severity {
        Severity::Error => Color::Red,
        Severity::Warning => Color::Magenta,
        Severity::Note => Color::Green,
    })
}

const HELP: [(&str, &[(&str, &str)]); 4] = [
    (
        "Move",
        &[
            ("↑ ↓  j k", "a row; the wheel too"),
            ("PgUp PgDn  g G", "a page; the first and last row"),
            (
                "Enter → l",
                "open: a finding, its events, a record; or click twice",
            ),
            (
                "Esc ← h",
                "back; Esc first clears the filter and the time range",
            ),
            ("q  Ctrl-C", "quit"),
        ],
    ),
    (
        "A finding",
        &[
            ("y", "copy the fix, or the record on screen"),
            ("Tab  1-9  f", "choose a fix; jump to the fixes"),
            ("a", "what the same caller did around that time"),
            ("m", "write it as Markdown for a ticket"),
            ("b", "add it to the baseline"),
        ],
    ),
    (
        "The list",
        &[
            ("/", "filter as you type; !word excludes; Enter keeps it"),
            ("s", "sort by urgency, count, latest, rule or caller"),
            ("o", "group by rule, caller, account or service"),
            (
                "t  [ ]",
                "narrow to the latest day or hours; to the earlier or later half",
            ),
            ("r", "hide resolved findings"),
            ("0", "reset all of these"),
            ("c", "coverage, skipped files and unexplained failures"),
        ],
    ),
    (
        "Anywhere",
        &[
            (
                "e",
                "paste an error and explain it against the loaded evidence",
            ),
            ("?", "this help"),
        ],
    ),
];

pub(super) enum Content {
    Finding { finding: Arc<Finding>, fix: usize },
    Coverage(Box<Report>),
    Record(String),
    Failure(String),
    Help,
}

pub(super) struct Text {
    pub lines: Vec<Line<'static>>,
    /// The line on which a finding's fixes start.
    pub fixes_at: usize,
    width: usize,
}

impl Content {
    pub fn title(&self) -> &str {
        match self {
            Self::Finding { finding, .. } => &finding.rule,
            Self::Coverage(report) if report.is_about_paste => "no known cause",
            Self::Coverage(_) => "coverage",
            Self::Record(_) => "record",
            Self::Failure(_) => "not read",
            Self::Help => "keys",
        }
    }

    pub fn compose(&self, width: u16) -> Text {
        let mut text = Text::new(width);
        match self {
            Self::Finding { finding, fix } => text.finding(finding, *fix),
            Self::Coverage(report) => text.coverage(report),
            Self::Record(json) => text.code(0, json, PLAIN),
            Self::Failure(cause) => cause
                .lines()
                .for_each(|line| text.put(("", PLAIN), line, PLAIN)),
            Self::Help => {
                for (heading, keys) in HELP {
                    text.heading(heading);
                    keys.iter().for_each(|(key, meaning)| {
                        text.put((&format!("  {key:<16}"), ACCENT), meaning, PLAIN)
                    });
                }
            }
        }
        text
    }
}

impl Text {
    pub fn new(width: u16) -> Self {
        Self {
            lines: Vec::new(),
            fixes_at: 0,
            width: usize::from(width).max(10),
        }
    }

    /// Wraps `body` in the column after `lead`.
    pub fn put(&mut self, (lead, lead_style): (&str, Style), body: &str, style: Style) {
        let indent = display_width(lead);
        let options = textwrap::Options::new(self.width.saturating_sub(indent).max(8))
            .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
        let options = options
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for (index, part) in textwrap::wrap(&printable(body), options)
            .into_iter()
            .enumerate()
        {
            let lead = if index == 0 {
                Span::styled(lead.to_owned(), lead_style)
            } else {
                " ".repeat(indent).into()
            };
            self.lines.push(Line::from(vec![
                lead,
                Span::styled(part.into_owned(), style),
            ]));
        }
    }

    fn code(&mut self, indent: usize, code: &str, style: Style) {
        for line in code.lines() {
            let own = line.len() - line.trim_start_matches(' ').len();
            self.put(
                (&" ".repeat(indent + own.min(self.width / 2)), PLAIN),
                &line[own..],
                style,
            );
        }
    }

    fn heading(&mut self, title: &str) {
        if !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
        self.put(("", PLAIN), title, BOLD);
    }

    pub fn finding(&mut self, finding: &Finding, fix: usize) {
        self.put(("", PLAIN), &finding.summary, BOLD);
        self.put(
            (
                &format!("{} ", finding.severity),
                severity_style(finding.severity),
            ),
            &format!("· {}", words::standing(finding)),
            DIM,
        );
        words::location(&finding.facts)
            .iter()
            .for_each(|location| self.put(("in ", DIM), location, PLAIN));
        self.lines.push(Line::default());
        self.put(("", PLAIN), &finding.cause, PLAIN);
        self.heading("Timeline");
        for item in finding.timeline() {
            self.put(
                (
                    &item
                        .time
                        .map_or("  · ".into(), |time| time.format("  %m-%d %H:%M:%S  ")),
                    DIM,
                ),
                &item.text,
                PLAIN,
            );
        }
        self.trace(finding);
        self.fixes(finding, fix);
        if let Some(check) = &finding.check {
            self.heading("To confirm");
            self.code(2, check, ACCENT);
        }
        for (index, other) in finding.alternatives.iter().enumerate() {
            if index == 0 {
                self.heading("Other causes, best first");
            }
            self.put((&format!("  {}: ", other.rule), BOLD), &other.title, PLAIN);
            other
                .cause
                .iter()
                .for_each(|cause| self.put(("    ", PLAIN), cause, PLAIN));
            self.code(4, &other.check, ACCENT);
        }
        if !finding.needs.is_empty() {
            self.heading("To settle it");
            finding
                .needs
                .iter()
                .for_each(|input| self.put(("  · ", DIM), input, PLAIN));
        }
        self.lines.push(Line::default());
        finding
            .links
            .iter()
            .for_each(|link| self.put(("", PLAIN), link, DIM));
    }

    fn trace(&mut self, finding: &Finding) {
        if !finding.trace.is_empty() {
            self.heading("Policies");
        }
        for step in &finding.trace {
            let alarm = severity_style(Severity::Error);
            let style = if step.blocks {
                alarm.bold()
            } else if step.result == StepResult::Allows {
                GOOD
            } else {
                DIM
            };
            self.put(
                (
                    &format!("  {} {:<9} ", words::mark(step), step.layer),
                    style,
                ),
                &step.text,
                if step.result == StepResult::Unseen {
                    DIM
                } else {
                    PLAIN
                },
            );
            let members = step
                .statement
                .iter()
                .filter(|_| step.blocks)
                .filter_map(|statement| statement.as_object())
                .flatten();
            members.for_each(|(key, value)| {
                self.put(
                    (
                        &format!("    ┃ {:<10}", shorten(&printable(key), 12)),
                        alarm,
                    ),
                    &shorten(&value.to_string(), 600),
                    BOLD,
                )
            });
        }
    }

    fn fixes(&mut self, finding: &Finding, chosen: usize) {
        let Some(fix) = finding.fixes.get(chosen) else {
            return;
        };
        self.lines.push(Line::default());
        self.fixes_at = self.lines.len();
        let tabs = finding.fixes.iter().enumerate().map(|(index, fix)| {
            Span::styled(
                format!(" {} {} ", index + 1, fix.kind),
                if index == chosen { SELECTED } else { DIM },
            )
        });
        self.lines.push(
            std::iter::once(Span::styled("Fix  ", BOLD))
                .chain(tabs)
                .collect(),
        );
        self.put(("  ", PLAIN), &fix.title, PLAIN);
        words::verification(fix)
            .iter()
            .for_each(|verification| self.put(("  ", PLAIN), verification, GOOD));
        self.code(
            2,
            &fix.text,
            if fix.kind == FixKind::Advice {
                PLAIN
            } else {
                ACCENT
            },
        );
    }

    pub fn coverage(&mut self, report: &Report) {
        if !report.is_about_paste {
            self.heading("What was read");
            let lines = words::coverage(report);
            lines
                .iter()
                .take(MAX_LISTED)
                .for_each(|line| self.put(("  ", PLAIN), line, PLAIN));
        }
        let skipped = report
            .coverage
            .skipped
            .iter()
            .map(|file| ("  ".into(), format!("{}: {}", file.path, file.reason)));
        self.list("Not read", skipped);
        let unexplained = report.unexplained.iter().map(|failure| {
            (
                format!("{:>6}× ", failure.count),
                format!("{}: {}", words::call(failure), failure.message),
            )
        });
        self.list(
            if report.is_about_paste {
                words::NOT_IDENTITY
            } else {
                "Failures that no rule explains"
            },
            unexplained,
        );
    }

    fn list(&mut self, title: &str, items: impl ExactSizeIterator<Item = (String, String)>) {
        let total = items.len();
        if total > 0 {
            self.heading(title);
        }
        items
            .take(MAX_LISTED)
            .for_each(|(lead, text)| self.put((&lead, DIM), text.trim_start_matches(": "), PLAIN));
        if total > MAX_LISTED {
            self.put(
                ("  ", PLAIN),
                &format!(
                    "… and {} more; iamdx scan --full lists all",
                    total - MAX_LISTED
                ),
                DIM,
            );
        }
    }
}
