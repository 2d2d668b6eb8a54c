//! Keeping untrusted text as text.

use std::borrow::Cow;

/// Control characters drive a terminal; the others here reorder or hide what is shown.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(character, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// The text on one line, with nothing in it that a terminal would act on.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if text.bytes().fold(true, |is_plain, byte| {
        is_plain & (b' '..=b'~').contains(&byte)
    }) || !text.chars().any(is_unsafe)
    {
        return Cow::Borrowed(text);
    }
    let safe = |character: char| match character {
        '\t' | '\n' | '\r' => ' ',
        _ if is_unsafe(character) => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    Cow::Owned(text.chars().map(safe).collect())
}

/// One word for a POSIX shell.
pub(crate) fn shell_word(text: &str) -> Cow<'_, str> {
    if !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_@%+=:,./-".contains(&byte))
    {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("'{}'", text.replace('\'', r"'\''")))
}

/// The inside of a JSON string.
pub(crate) fn json_inner(text: &str) -> String {
    if text
        .bytes()
        .all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\')
    {
        return text.to_owned();
    }
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// The inside of an HCL string: no interpolation starts in it.
pub(crate) fn hcl_inner(text: &str) -> String {
    json_inner(text).replace("${", "$${").replace("%{", "%%{")
}

/// A Terraform label made from any name.
pub(crate) fn identifier(text: &str) -> String {
    let label: String = text
        .chars()
        .map(|c| {
            if c.is_ascii_alphanumeric() {
                c.to_ascii_lowercase()
            } else {
                '_'
            }
        })
        .collect();
    if label.starts_with(|c: char| c.is_ascii_alphabetic()) {
        label
    } else {
        format!("this_{label}")
    }
}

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

/// Decodes a file as people save it: UTF-8 or UTF-16, with or without a byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_of(bytes).decode(bytes).0
}

pub(crate) fn encoding_of(start: &[u8]) -> &'static encoding_rs::Encoding {
    match (encoding_rs::Encoding::for_bom(start), start) {
        (Some((encoding, _)), _) => encoding,
        (None, [1..=255, 0, 1..=255, 0, ..]) => encoding_rs::UTF_16LE,
        (None, [0, 1..=255, 0, 1..=255, ..]) => encoding_rs::UTF_16BE,
        (None, _) => encoding_rs::UTF_8,
    }
}

/// A member of a JSON object, whatever the letter case of its key. Null counts as absent.
pub(crate) fn member<'a>(
    object: &'a serde_json::Value,
    key: &str,
) -> Option<&'a serde_json::Value> {
    let found = object
        .as_object()?
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(key));
    found
        .map(|(_, value)| value)
        .filter(|value| !value.is_null())
}

pub(crate) fn member_text<'a>(object: &'a serde_json::Value, key: &str) -> Option<&'a str> {
    member(object, key)?.as_str()
}

/// The first member of that name at any depth.
pub(crate) fn find_member<'a>(
    value: &'a serde_json::Value,
    key: &str,
) -> Option<&'a serde_json::Value> {
    let mut children = value
        .as_object()
        .into_iter()
        .flat_map(|object| object.values())
        .chain(value.as_array().into_iter().flatten());
    member(value, key).or_else(|| children.find_map(|child| find_member(child, key)))
}

/// The items of a list member; none when it is absent.
pub(crate) fn member_items<'a>(
    object: &'a serde_json::Value,
    key: &str,
) -> &'a [serde_json::Value] {
    member(object, key)
        .and_then(|list| list.as_array())
        .map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_direction_marks_never_pass() {
        assert_eq!(printable("a\x1b]52;c;x\x07\nb\u{202e}"), "a�]52;c;x� b�");
    }

    #[test]
    fn values_cannot_leave_their_quotes() {
        assert_eq!(shell_word("a'; $(id)"), r"'a'\''; $(id)'");
        assert_eq!(hcl_inner(r#"${file("x")}"#), r#"$${file(\"x\")}"#);
    }
}
