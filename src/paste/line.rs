//! Strips one line of colour, timestamps, prefixes and box drawing.

use std::borrow::Cow;

use super::trouble;
use crate::text::pattern;

/// Lines kept on either side of one that speaks of trouble.
const SURROUNDING_LINES: usize = 24;
const MAX_LINE_BYTES: usize = 64 << 10;
/// The width of every line that fills a bordered pane, whatever masks did to its length.
const FULL_PANE: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Frame {
    None,
    /// Inside the box of one Terraform diagnostic.
    Boxed,
    /// The top or bottom of a box.
    Edge,
}

#[derive(Clone, Debug)]
pub(super) struct Line<'a> {
    pub number: u64,
    /// With its indentation.
    pub text: Cow<'a, str>,
    pub frame: Frame,
    /// Whether a logger started this line, rather than wrapping it.
    pub is_entry: bool,
    /// Its width as it was shown, for spotting a terminal's wrapping.
    pub width: usize,
    pub ends_in_space: bool,
}

/// With `near_trouble`, lines far from any that speaks of trouble are left out.
pub(super) fn clean_lines(text: &str, near_trouble: bool) -> Vec<Line<'_>> {
    let separator = if text.contains('\n') { '\n' } else { '\r' };
    let mut lines = Vec::new();
    let mut skipped = std::collections::VecDeque::new();
    let mut keep = 0;
    for (number, raw) in (1..).zip(text.split(separator)) {
        if !near_trouble || trouble::is_in(raw) {
            keep = SURROUNDING_LINES + 1;
            skipped
                .drain(..)
                .for_each(|(number, raw)| clean(number, raw, &mut lines));
        }
        if keep > 0 {
            keep -= 1;
            clean(number, around_trouble(raw), &mut lines);
        } else {
            skipped.push_back((number, &raw[..raw.floor_char_boundary(MAX_LINE_BYTES)]));
            if skipped.len() > SURROUNDING_LINES {
                skipped.pop_front();
            }
        }
    }
    while lines
        .last()
        .is_some_and(|line: &Line<'_>| line.text.is_empty())
    {
        lines.pop();
    }
    lines
}

fn around_trouble(raw: &str) -> &str {
    if raw.len() <= MAX_LINE_BYTES {
        return raw;
    }
    let first = trouble::find(raw).unwrap_or(0);
    let start = raw.floor_char_boundary(first.saturating_sub(MAX_LINE_BYTES / 4));
    &raw[start..raw.floor_char_boundary(start + MAX_LINE_BYTES)]
}

fn clean<'a>(number: u64, raw: &'a str, lines: &mut Vec<Line<'a>>) {
    // Output captured inside a string has its line ends and colour codes escaped.
    let is_escaped = (raw.contains("\\n") || raw.contains("%0A"))
        && !raw.trim_start().starts_with(['{', '"'])
        && !raw.contains(":\\");
    if is_escaped && pattern!(r"\\n(?:\\[tnu]|[ │╷╵*]|Error|[Cc]aused by)|%0A").is_match(raw)
    {
        let text = super::structured::unescape(raw).replace("%0A", "\n");
        return lines.extend(text.split('\n').map(|part| owned(strip(number, part))));
    }
    lines.push(strip(number, raw));
}

pub(super) fn owned(line: Line<'_>) -> Line<'static> {
    Line {
        text: line.text.into_owned().into(),
        number: line.number,
        frame: line.frame,
        is_entry: line.is_entry,
        width: line.width,
        ends_in_space: line.ends_in_space,
    }
}

pub(super) fn strip(number: u64, raw: &str) -> Line<'_> {
    let raw = raw.trim_end_matches('\r').trim_start_matches('\u{feff}');
    if raw.contains(['\x1b', '\r']) || raw.contains("[0m") || raw.contains("[31m") {
        let colour = pattern!(
            r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b\[[0-9;?]*[A-Za-z]|\x1b|(?:\^\[|\\u001b|\\x1b|\\033|\\e|�|←|␛|ESC)?\[[0-9;]{1,12}m"
        );
        let plain = colour.replace_all(raw, "");
        // A carriage return overwrites the line, as GitLab's section markers do.
        return owned(without_prefixes(
            number,
            plain
                .rsplit('\r')
                .find(|part| !part.is_empty())
                .unwrap_or_default(),
        ));
    }
    without_prefixes(number, raw)
}

fn without_prefixes(number: u64, raw: &str) -> Line<'_> {
    // What a runner puts before every line, wrapped or not.
    let runner = pattern!(concat!(
        r"^(?:[^\t]{1,60}\t[^\t]{1,80}\t)?\[?[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}(?:\.[0-9]+)?(?:Z|[+-][0-9:]{4,5})\]?(?: [0-9a-f]{2}[OE][+ ]| |$)",
        r"|^\[?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?\]?(?: +(?:STDERR|STDOUT|ERROR|INFO) +(?:\[[^\]]*\] +)?(?:terraform|tofu|tf)[a-z0-9.-]*:)?(?: |$)",
        r"|^[a-z][A-Za-z0-9_.-]* +\|(?: |$)|^##\[(?:error|warning|debug)\]|^::error(?: [^:]*)?::|^(?:==> |    )(?:[a-z-]+\.)?amazon-[a-z0-9_.-]+: ",
        r"|^\[[a-zA-Z0-9_./-]*/[a-zA-Z0-9_./-]*\] |^> |^Step #[0-9]+[^:]*: |^remote: |^[a-z_][^ ]+ \((?:local|remote)-exec\): ",
    ));
    let mut text = raw;
    for _ in 0..3 {
        let Some(prefix) = runner.find(text) else {
            break;
        };
        text = &text[prefix.end()..];
    }
    let in_pane = text
        .strip_suffix(" │")
        .filter(|inside| inside.matches('│').count() < 2 && inside.contains(char::is_alphabetic));
    let fills_pane = in_pane.is_some_and(|inside| !inside.ends_with(' '));
    text = in_pane.unwrap_or(text);
    // A box tells where its own content starts, whatever stands before it.
    let bar = ["│", "╷", "╵", "â”‚", "Γöé"]
        .into_iter()
        .filter_map(|bar| Some((text.find(bar)?, bar)))
        .min();
    let bar = bar
        .filter(|&(at, _)| at < 100 && !text[..at].contains("rror"))
        .or_else(|| {
            text.find('|')
                .filter(|&at| {
                    text[..at].trim().is_empty()
                        && matches!(text.as_bytes().get(at + 1), None | Some(b' '))
                })
                .map(|at| (at, "|"))
        });
    let frame = match bar {
        Some((_, "╷" | "╵")) => Frame::Edge,
        Some(_) => Frame::Boxed,
        None => Frame::None,
    };
    if let Some((at, bar)) = bar {
        text = &text[at + bar.len()..];
        text = text.strip_prefix(' ').unwrap_or(text);
    }
    let entry = pattern!(
        r"^(?:\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|TRACE|FATAL|ERRO|CRITICAL)(?:\]|\[|:| )|[EWIF][0-9]{4} |time=|level=|ts=|[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[ T][0-9])"
    );
    let is_entry = frame == Frame::None && entry.is_match(text);
    let text = text.trim_end();
    let text = if text.contains(['│', '╵', '╷', '\u{a0}']) {
        text.replace(['│', '╵', '╷', '\u{a0}'], " ").into()
    } else {
        without_bold(text)
    };
    let (width, ends_in_space) = (
        if fills_pane {
            FULL_PANE
        } else {
            raw.chars().count()
        },
        in_pane.unwrap_or(raw).ends_with(' '),
    );
    Line {
        number,
        text,
        frame,
        is_entry,
        width,
        ends_in_space,
    }
}

/// People mark part of an error in Markdown's bold. Stars inside a word are a mask.
fn without_bold(text: &str) -> Cow<'_, str> {
    if !text.contains("**") {
        return text.into();
    }
    pattern!(r"(^| )\*\*([A-Za-z](?:[^*]|:\*+:)*[^* ])\*\*($|[ .,:])").replace_all(text, "$1$2$3")
}
