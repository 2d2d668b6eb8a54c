//! Keeps untrusted text as text in a terminal, a shell, JSON and HCL.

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
