//! Tells the lines that may be errors from the rest of a log.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use crate::text::pattern;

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
    let is_quiet = pattern!(
        r#"\[(?:DEBUG|TRACE|INFO|debug|info)\]|level"?[=:]"?(?:debug|trace|info)| (?:DEBUG|TRACE) "#
    )
    .is_match(&line[..line.floor_char_boundary(120)]);
    let is_grave = || {
        pattern!(r"(?i-u)denied|not authorized|unauthorized|forbidden|exception|<code>|expired|be assumed|invalid[a-z]")
            .is_match(line)
    };
    (!is_quiet || is_grave()).then_some(at)
}

pub(super) fn is_in(line: &str) -> bool {
    find(line).is_some()
}
