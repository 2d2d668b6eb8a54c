//! Tells the lines that may be errors from the rest of a log. `select` asks this of every line of a
//! large log, so one search for plain words comes before any pattern.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use crate::text::pattern;

/// A logger names its level within this many bytes of the start of a line.
const MAX_HEADER_BYTES: usize = 120;

static WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let words = [
        "error",
        "denied",
        "authoriz",
        "forbidden",
        "exception",
        "fail",
        "unable",
        "cannot",
        "could not",
        "couldn't",
        "invalid",
        "expired",
        "not found",
        "not exist",
        "already exists",
        "credentials",
        "fatal",
        "logged in",
        "explicitdeny",
        "not allowed",
    ];
    let kind = Some(aho_corasick::AhoCorasickKind::DFA);
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(kind)
        .build(words)
        .expect("a few literals always build")
});

/// Where the line first speaks of trouble, if it does.
pub(super) fn find(line: &str) -> Option<usize> {
    let at = WORDS.find(line)?.start();
    // Debug output says "error" and "credentials" all the time, so there it takes stronger words.
    if is_debug_output(line) && !is_grave(line) {
        return None;
    }
    Some(at)
}

pub(super) fn is_in(line: &str) -> bool {
    find(line).is_some()
}

fn is_debug_output(line: &str) -> bool {
    pattern!(
        r#"\[(?:DEBUG|TRACE|INFO|debug|info)\]|level"?[=:]"?(?:debug|trace|info)| (?:DEBUG|TRACE) "#
    )
    .is_match(&line[..line.floor_char_boundary(MAX_HEADER_BYTES)])
}

fn is_grave(line: &str) -> bool {
    pattern!(concat!(
        r"(?i-u)denied|not authorized|unauthorized|forbidden|exception|<code>|expired",
        r"|be assumed|invalid[a-z]",
    ))
    .is_match(line)
}
