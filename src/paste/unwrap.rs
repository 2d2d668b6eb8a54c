//! Joins wrapped lines, also where the wrap fell inside a word or an ARN.

use super::line::Line;
use crate::model::{Arn};
use crate::text::pattern;

pub(super) fn join(lines: &[Line<'_>]) -> String {
    let hard_width = hard_wrap_width(lines);
    let mut text = String::new();
    for (at, line) in lines.iter().enumerate() {
        let part = line.text.trim();
        if part.is_empty() {
            continue;
        }
        let previous = at
            .checked_sub(1)
            .map(|at| &lines[at])
            .filter(|previous| !previous.text.is_empty());
        let is_cut = previous.is_some_and(|previous| {
            let touches = !line.text.starts_with([' ', '\t']) && !previous.ends_in_space;
            if Some(previous.width) == hard_width {
                touches
            } else {
                let last_word = text.rsplit(' ').next().unwrap_or_default();
                continues_an_arn(last_word, part)
                    || last_word.ends_with('-') && part.starts_with("based")
            }
        });
        if !is_cut && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(part);
    }
    if text.contains('\\') {
        super::structured::unescape(&text)
    } else {
        text
    }
}

/// A terminal cuts every long line at one column, and not at spaces.
fn hard_wrap_width(lines: &[Line<'_>]) -> Option<usize> {
    let width = lines
        .iter()
        .map(|line| line.width)
        .max()
        .filter(|&width| width >= 30)?;
    // A table pads its rows to one width too, but indents what it wraps.
    let runs_on = |next: &Line<'_>| !next.text.is_empty() && !next.text.starts_with("    ");
    let full: Vec<_> = lines
        .windows(2)
        .filter(|pair| pair[0].width == width && runs_on(&pair[1]))
        .collect();
    let is_damaged = |pair: &&[Line<'_>]| {
        let (end, start) = (
            pair[0].text.rsplit(' ').next().unwrap_or_default(),
            pair[1].text.split(' ').next().unwrap_or_default(),
        );
        let word = format!("{end}{start}");
        let cuts_an_action = pattern!(r"^[a-z0-9-]+:[A-Z][A-Za-z0-9]+$").is_match(&word)
            && pattern!(r"^[^ ]+ (?:on resource|because no|with an|action\b)")
                .is_match(&pair[1].text);
        pair[0].ends_in_space
            || cuts_an_action
            || pattern!(
                r"^(?:is|not|to|on|no|the|allows|calling|occurred|User:|authorized|perform:|resource:|because|identity-based|policy|explicit|operation:?|AccessDenied[A-Za-z]*:)$"
            )
            .is_match(&word)
                && !start.is_empty()
    };
    // Wrapping at spaces also fills a line exactly now and then, but leaves others short of the width in mid-sentence.
    let short = lines
        .windows(2)
        .filter(|pair| {
            (width * 3 / 4..width).contains(&pair[0].width)
                && pair[1].text.starts_with(char::is_alphabetic)
        })
        .count();
    (full.len() >= 2 && short == 0 || full.iter().any(is_damaged) && short < full.len())
        .then_some(width)
}

fn continues_an_arn(last_word: &str, next: &str) -> bool {
    let next_word = next.split(' ').next().unwrap_or_default();
    let Some(start) = last_word.find("arn:") else {
        return !last_word.is_empty()
            && format!(
                "{}{next_word}",
                last_word.trim_start_matches(['"', '\'', '('])
            )
            .starts_with("arn:aws");
    };
    let so_far = &last_word[start..];
    if so_far.contains(['"', '\'', ')', ','])
        || so_far.ends_with('.')
        || next_word.starts_with("arn:")
    {
        return false;
    }
    let is_prose = pattern!(concat!(
        r"^(?:is|with|because|on|to|does|has|cannot|was|and|for|in|or|not|status|already|from|as|at|but|by|due|could|doesn't|must|using|while",
        r"|User:|Error:|Encoded|Please|The|Go|Request(?:ID|Id)?:?|\(.*|\*|-)$",
    ));
    let is_incomplete = Arn::parse(so_far).is_none_or(|arn| {
        let needs_session =
            arn.resource.starts_with("assumed-role") && arn.session().is_none_or(str::is_empty);
        arn.resource.is_empty()
            || arn.resource.ends_with(['/', '-', '_'])
            || needs_session
            || matches!(arn.service, "iam" | "sts" | "kms")
                && !arn.resource.contains('/')
                && arn.resource != "root"
    });
    let rest = next[next_word.len()..].trim_start();
    let grammar_resumes = pattern!(
        r"^(?:is not authorized|because no|with an explicit|(?:is|is not|because|with|with an)$|does not exist|cannot be assumed)"
    )
    .is_match(rest);
    let is_fragment = next_word.contains(['/', '-', '_'])
        && !next_word.ends_with(':')
        && !next_word.contains("://")
        && rest.is_empty();
    !is_prose.is_match(next_word)
        && (is_incomplete && !so_far.contains("...")
            || grammar_resumes
            || is_fragment
            || next == next_word && next.len() < 40 && !next.ends_with([':', '.']))
}
