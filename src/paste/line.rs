//! Strips one line of colour, timestamps, prefixes and box drawing. The later steps work on the
//! resulting `Line`, which remembers what they need of how it looked.

use std::borrow::Cow;

use crate::text::pattern;

/// The width of every line that fills a bordered pane, whatever masks did to its length.
const FULL_PANE: usize = 1000;
/// Runners run inside each other, and each adds its own prefix.
const MAX_PREFIXES: usize = 3;
/// A bar this far into a line is not the side of a box.
const MAX_BAR_OFFSET: usize = 100;
/// The side, top and bottom of a box, then its side misread as Windows-1252 and as code page 437.
const BARS: [&str; 5] = ["│", "╷", "╵", "â”‚", "Γöé"];
/// What stands for a space when it is left in the text.
const BLANKS: [char; 4] = ['│', '╵', '╷', '\u{a0}'];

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

impl Line<'_> {
    pub fn into_owned(self) -> Line<'static> {
        Line {
            number: self.number,
            text: Cow::Owned(self.text.into_owned()),
            frame: self.frame,
            is_entry: self.is_entry,
            width: self.width,
            ends_in_space: self.ends_in_space,
        }
    }
}

pub(super) fn strip(number: u64, raw: &str) -> Line<'_> {
    let raw = raw.trim_end_matches('\r').trim_start_matches('\u{feff}');
    let has_controls = raw.contains(['\x1b', '\r']) || raw.contains("[0m") || raw.contains("[31m");
    if !has_controls {
        return strip_colourless(number, raw);
    }
    let plain = without_colour(raw);
    // A carriage return overwrites the line, as GitLab's section markers do.
    let shown = plain.rsplit('\r').find(|part| !part.is_empty());
    strip_colourless(number, shown.unwrap_or_default()).into_owned()
}

fn without_colour(raw: &str) -> Cow<'_, str> {
    let colour = pattern!(concat!(
        r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b\[[0-9;?]*[A-Za-z]|\x1b",
        // Copying spells out the escape character, or loses it.
        r"|(?:\^\[|\\u001b|\\x1b|\\033|\\e|�|←|␛|ESC)?\[[0-9;]{1,12}m",
    ));
    colour.replace_all(raw, "")
}

fn strip_colourless(number: u64, raw: &str) -> Line<'_> {
    let text = without_runner_prefixes(raw);
    let in_pane = inside_pane(text);
    let (frame, text) = split_frame(in_pane.unwrap_or(text));
    let fills_pane = in_pane.is_some_and(|inside| !inside.ends_with(' '));
    Line {
        number,
        text: without_marks(text.trim_end()),
        frame,
        is_entry: frame == Frame::None && starts_log_entry(text),
        width: if fills_pane {
            FULL_PANE
        } else {
            raw.chars().count()
        },
        ends_in_space: in_pane.unwrap_or(raw).ends_with(' '),
    }
}

/// Takes off what a runner puts before every line, wrapped or not.
fn without_runner_prefixes(raw: &str) -> &str {
    let runner = pattern!(concat!(
        // A timestamp, perhaps after GitHub's job and step, or before GitLab's stream.
        r"^(?:[^\t]{1,60}\t[^\t]{1,80}\t)?",
        r"\[?[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}(?:\.[0-9]+)?(?:Z|[+-][0-9:]{4,5})\]?",
        r"(?: [0-9a-f]{2}[OE][+ ]| |$)",
        // A time of day, perhaps before Terragrunt's stream and unit.
        r"|^\[?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?\]?",
        r"(?: +(?:STDERR|STDOUT|ERROR|INFO) +(?:\[[^\]]*\] +)?(?:terraform|tofu|tf)[a-z0-9.-]*:)?",
        r"(?: |$)",
        // Docker Compose, GitHub's annotations and Packer.
        r"|^[a-z][A-Za-z0-9_.-]* +\|(?: |$)",
        r"|^##\[(?:error|warning|debug)\]|^::error(?: [^:]*)?::",
        r"|^(?:==> |    )(?:[a-z-]+\.)?amazon-[a-z0-9_.-]+: ",
        // A path in brackets, a quotation, a build step, a Git remote and a provisioner.
        r"|^\[[a-zA-Z0-9_./-]*/[a-zA-Z0-9_./-]*\] |^> |^Step #[0-9]+[^:]*: |^remote: ",
        r"|^[a-z_][^ ]+ \((?:local|remote)-exec\): ",
    ));
    let mut text = raw;
    for _ in 0..MAX_PREFIXES {
        let Some(prefix) = runner.find(text) else {
            break;
        };
        text = &text[prefix.end()..];
    }
    text
}

/// The text before the right border of a pane. A table's row has more bars, and is no pane.
fn inside_pane(text: &str) -> Option<&str> {
    text.strip_suffix(" │")
        .filter(|inside| inside.matches('│').count() < 2 && inside.contains(char::is_alphabetic))
}

/// A box tells where its own content starts, whatever stands before it.
fn split_frame(text: &str) -> (Frame, &str) {
    let Some(bar) = drawn_bar(text).or_else(|| ascii_bar(text)) else {
        return (Frame::None, text);
    };
    let frame = match bar.mark {
        "╷" | "╵" => Frame::Edge,
        _ => Frame::Boxed,
    };
    let content = &text[bar.at + bar.mark.len()..];
    (frame, content.strip_prefix(' ').unwrap_or(content))
}

/// The left border of a box.
struct Bar {
    at: usize,
    mark: &'static str,
}

fn drawn_bar(text: &str) -> Option<Bar> {
    BARS.into_iter()
        .filter_map(|mark| text.find(mark).map(|at| Bar { at, mark }))
        .min_by_key(|bar| bar.at)
        .filter(|bar| bar.at < MAX_BAR_OFFSET && !text[..bar.at].contains("rror"))
}

fn ascii_bar(text: &str) -> Option<Bar> {
    let at = text.find('|')?;
    let comes_first = text[..at].trim().is_empty();
    let stands_alone = matches!(text.as_bytes().get(at + 1), None | Some(b' '));
    (comes_first && stands_alone).then_some(Bar { at, mark: "|" })
}

fn starts_log_entry(text: &str) -> bool {
    pattern!(concat!(
        r"^(?:\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|TRACE|FATAL|ERRO|CRITICAL)(?:\]|\[|:| )",
        r"|[EWIF][0-9]{4} |time=|level=|ts=|[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[ T][0-9])",
    ))
    .is_match(text)
}

fn without_marks(text: &str) -> Cow<'_, str> {
    if text.contains(BLANKS) {
        text.replace(BLANKS, " ").into()
    } else {
        without_bold(text)
    }
}

/// People mark part of an error in Markdown's bold. Stars inside a word are a mask.
fn without_bold(text: &str) -> Cow<'_, str> {
    if !text.contains("**") {
        return text.into();
    }
    pattern!(r"(^| )\*\*([A-Za-z](?:[^*]|:\*+:)*[^* ])\*\*($|[ .,:])").replace_all(text, "$1$2$3")
}
