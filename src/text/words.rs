//! Cutting and counting words.

use std::borrow::Cow;

/// The name or ARN that starts the text, without the punctuation that follows it.
/// Brackets opened inside it belong to it, since people write masks as `<ACCOUNT ID>`.
pub(crate) fn first_word(text: &str) -> &str {
    let (mut open, mut last, mut in_quotes) = (0_u32, ' ', false);
    let end = text.find(|character: char| {
        let previous = std::mem::replace(&mut last, character);
        match character {
            '<' | '[' | '{' | '(' => open += 1,
            '>' | ']' | '}' | ')' if open > 0 => open -= 1,
            // A mask in quotes: `arn:aws:iam::"account":role/x`.
            '"' | '\'' if previous == ':' && text.starts_with("arn:") || in_quotes => {
                in_quotes = !in_quotes
            }
            '>' | ']' | '}' | ')' | '"' | '\'' | '`' | '\\' => return true,
            ' ' | ',' | ';' => return open == 0,
            _ => return character.is_whitespace(),
        }
        false
    });
    let word = &text[..end.unwrap_or(text.len())];
    let word = if open > 0 {
        word.split([' ', '(']).next().unwrap_or(word)
    } else {
        word
    };
    let word = word.split("</").next().unwrap_or(word);
    if word.ends_with("...") {
        word
    } else {
        word.trim_end_matches(['.', ':'])
    }
}

pub(crate) fn shorten(text: &str, most_characters: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most_characters) {
        Some((at, _)) => Cow::Owned(format!("{}…", &text[..at])),
        None => Cow::Borrowed(text),
    }
}

/// `1 file`, `2 files`.
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

