//! Markdown for a job summary, a pull request or a ticket.

use std::fmt::Write;

use super::words;
use crate::text::{counted, shorten};
use crate::model::{Finding, FixKind, Report};

/// GitHub refuses a comment above 65,536 characters. Counting bytes errs on the safe side.
const MAX_BYTES: usize = 65_536;
const FOOTER_ROOM: usize = 10_000;

/// Text that Markdown, HTML and GitHub's mentions and links all leave as it is.
fn plain(text: &str) -> String {
    let word = |word: &str| {
        let bare = word.trim_end_matches(['.', ',', ':', ';']);
        if bare.contains(['@', '#', '/', ':', '$']) && !bare.contains(['`', '<', '>', '[', '|'])
            || bare.starts_with("www.") && !bare.contains(['`', '<', '['])
        {
            return format!("`{bare}`{}", &word[bare.len()..]);
        }
        let escape = |character: char| match character {
            '<' => "&lt;".into(),
            '>' => "&gt;".into(),
            '&' => "&amp;".into(),
            // A word joiner keeps GitHub from seeing a mention or a link.
            '@' | '#' => format!("\\{character}&#8288;"),
            ':' if word.contains("://") => ":&#8288;".into(),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '!' | '$' => format!("\\{character}"),
            _ => character.to_string(),
        };
        word.chars().map(escape).collect()
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

fn fenced(language: &str, code: &str) -> String {
    let longest = code
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{code}\n{fence}\n\n")
}

fn folded(title: &str, body: &str) -> String {
    if body.is_empty() {
        String::new()
    } else {
        format!(
            "<details><summary>{title}</summary>\n\n{}\n\n</details>\n\n",
            body.trim_end()
        )
    }
}

pub(crate) fn finding(finding: &Finding) -> String {
    let mut page = format!(
        "### {}: {} (`{}`)\n\n{}\n\n",
        finding.severity,
        plain(&finding.title),
        finding.rule,
        plain(&finding.summary)
    );
    let location = words::location(&finding.facts)
        .map(|location| format!(" · {location}"))
        .unwrap_or_default();
    _ = write!(
        page,
        "<sub>{}</sub>\n\n{}\n\n",
        plain(&format!("{}{location}", words::standing(finding))),
        plain(&finding.cause)
    );
    let mut evidence = String::new();
    for item in finding.timeline() {
        let time = item
            .time
            .map(|time| format!("{}: ", words::clock(time)))
            .unwrap_or_default();
        let id = item
            .event_id
            .as_ref()
            .map(|id| format!(" (event {})", plain(id)))
            .unwrap_or_default();
        _ = writeln!(evidence, "- {time}{}{id}", plain(&item.text));
    }
    finding.trace.iter().for_each(|step| {
        _ = writeln!(
            evidence,
            "- Layer {} {}: {}",
            step.layer,
            words::mark(step),
            plain(&step.text)
        )
    });
    page += &folded("Evidence", &evidence);
    finding
        .check
        .iter()
        .for_each(|check| _ = write!(page, "**To confirm**\n\n{}", fenced("sh", check)));
    for fix in &finding.fixes {
        let body = if fix.kind == FixKind::Advice {
            format!("{}\n\n", plain(&fix.text))
        } else {
            fenced(fix.kind.language(), &fix.text)
        };
        _ = write!(page, "**Fix:** {}\n\n{body}", plain(&fix.title));
        words::verification(fix)
            .iter()
            .for_each(|verification| _ = write!(page, "{verification}\n\n"));
    }
    let others = finding.alternatives.iter().map(|other| {
        format!(
            "`{}`: {}\n\n{}",
            other.rule,
            plain(&other.title),
            fenced("sh", &other.check)
        )
    });
    page += &folded("Other causes, best first", &others.collect::<String>());
    if !finding.needs.is_empty() {
        _ = write!(
            page,
            "To settle it: {}\n\n",
            plain(&finding.needs.join("; "))
        );
    }
    finding
        .links
        .iter()
        .for_each(|link| _ = writeln!(page, "- <{}>", link.replace(['<', '>', ' '], "")));
    page + "\n"
}

/// A list of at most `room` bytes, which says how much it leaves out.
fn list(items: impl ExactSizeIterator<Item = String>, room: usize) -> String {
    let (mut text, total) = (String::new(), items.len());
    for (index, item) in items.enumerate() {
        let line = format!("- {}\n", plain(&shorten(&item, 400)));
        if text.len() + line.len() > room {
            return format!("{text}- … and {} more\n", total - index);
        }
        text += &line;
    }
    text
}

pub(super) fn render(report: &Report) -> String {
    let mut page = format!(
        "## iamdx: {}\n\n",
        words::tally(report).trim_end_matches('.')
    );
    let mut shown = 0;
    for section in report.findings.iter().map(finding) {
        if page.len() + section.len() > MAX_BYTES - FOOTER_ROOM - 6000 {
            break;
        }
        page += &section;
        shown += 1;
    }
    if shown < report.findings.len() {
        let rest = report.findings[shown..]
            .iter()
            .map(|finding| format!("{} {}: {}", finding.severity, finding.rule, finding.summary));
        _ = write!(
            page,
            "**Cut to fit GitHub's limit: {} not shown in full.** `--format html` has them all.\n\n{}\n",
            counted(rest.len(), "more finding"),
            list(rest, 5500)
        );
    }
    let unexplained = report.unexplained.iter().map(|failure| {
        format!(
            "{}× {}: {}",
            failure.count,
            words::call(failure),
            failure.message
        )
    });
    let title = if report.is_about_paste {
        format!("Other errors: {}", words::NOT_IDENTITY)
    } else {
        "Failures that no rule explains".into()
    };
    page += &folded(&title, &list(unexplained, FOOTER_ROOM / 4));
    if !report.coverage.skipped.is_empty() {
        let skipped = report
            .coverage
            .skipped
            .iter()
            .map(|skipped| format!("{}: {}", skipped.path, skipped.reason));
        _ = write!(page, "**Not read**\n\n{}\n", list(skipped, FOOTER_ROOM / 4));
    }
    let coverage = list(words::coverage(report).into_iter(), FOOTER_ROOM / 4);
    page + if coverage.is_empty() {
        ""
    } else {
        "**Coverage**\n\n"
    } + &coverage
}
