//! Wildcards and policy variables.

use std::borrow::Cow;

use super::Truth;
use super::request::Context;

// Neither byte occurs in UTF-8, so a `*` that a variable brings in stays a plain character.
const ANY_RUN: u8 = 0xff;
const ANY_ONE: u8 = 0xfe;

pub(super) fn compile(text: &str) -> Vec<u8> {
    let wildcard = |byte| match byte {
        b'*' => ANY_RUN,
        b'?' => ANY_ONE,
        other => other,
    };
    text.bytes().map(wildcard).collect()
}

pub(crate) fn wildcard_match(pattern: &str, text: &str) -> bool {
    matches(&compile(pattern), text.as_bytes())
}

/// Only the latest `*` is ever retried, so the work is at most the product of the lengths.
pub(super) fn matches(pattern: &[u8], text: &[u8]) -> bool {
    let next_character = |at: usize| {
        at + 1
            + text[at + 1..]
                .iter()
                .take_while(|&&byte| byte & 0xc0 == 0x80)
                .count()
    };
    let (mut in_pattern, mut in_text, mut retry) = (0, 0, None);
    while in_text < text.len() {
        (in_pattern, in_text) = match (pattern.get(in_pattern), retry) {
            (Some(&ANY_RUN), _) if in_pattern + 1 == pattern.len() => return true,
            (Some(&ANY_RUN), _) => {
                retry = Some((in_pattern + 1, in_text));
                (in_pattern + 1, in_text)
            }
            (Some(&ANY_ONE), _) => (in_pattern + 1, next_character(in_text)),
            (Some(&byte), _) if byte == text[in_text] => (in_pattern + 1, in_text + 1),
            (_, Some((after_star, from))) => *retry.insert((after_star, next_character(from))),
            (_, None) => return false,
        };
    }
    pattern[in_pattern..].iter().all(|&byte| byte == ANY_RUN)
}

/// A value in a policy, which may hold wildcards and `${variables}`.
#[derive(Clone, Debug)]
pub(super) struct Template {
    pub source: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
enum Piece {
    Text(Vec<u8>),
    Variable {
        key: String,
        default: Option<String>,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub wildcards: bool,
    pub variables: bool,
}

impl Template {
    pub fn parse(source: &str, syntax: Syntax) -> Self {
        let text = |text: &str| {
            Piece::Text(if syntax.wildcards {
                compile(text)
            } else {
                text.into()
            })
        };
        let (mut pieces, mut rest) = (Vec::new(), source);
        while syntax.variables
            && let Some((before, after)) = rest.split_once("${")
            && let Some((inside, after)) = after.split_once('}')
        {
            pieces.push(text(before));
            pieces.push(match inside.split_once(',') {
                _ if matches!(inside, "*" | "?" | "$") => Piece::Text(inside.into()),
                Some((key, default)) => Piece::Variable {
                    key: key.trim().into(),
                    default: Some(default.trim().trim_matches('\'').into()),
                },
                None => Piece::Variable {
                    key: inside.trim().into(),
                    default: None,
                },
            });
            rest = after;
        }
        pieces.push(text(rest));
        Self {
            source: source.to_owned(),
            pieces,
        }
    }

    /// Applies `test` to the value with its variables filled in. A variable without a value matches nothing.
    pub fn test(&self, context: &Context, test: impl FnOnce(&[u8]) -> bool) -> Truth {
        let mut filled = Cow::Borrowed(&[][..]);
        for piece in &self.pieces {
            let bytes = match piece {
                Piece::Text(bytes) => bytes,
                Piece::Variable { key, default } => match (context.get(key), default) {
                    (None, _) => return Truth::Maybe,
                    (Some([value]), _) | (Some([]), Some(value)) => value.as_bytes(),
                    (Some(_), _) => return Truth::No,
                },
            };
            if filled.is_empty() {
                filled = Cow::Borrowed(bytes);
            } else {
                filled.to_mut().extend_from_slice(bytes);
            }
        }
        test(&filled).into()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Variable { key, .. } => Some(key.as_str()),
            Piece::Text(_) => None,
        })
    }
}
