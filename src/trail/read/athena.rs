//! Parses the structs in the cells of Athena's exports, for `row`.
//!
//! Athena prints them as `{type=AssumedRole, arn=arn:…, invokedby=null}`. Nothing is quoted or
//! escaped.

use serde_json::{Map, Value};

const MAX_NESTING: u8 = 16;

/// A struct or an array of them. `None` when the text is neither.
pub(crate) fn athena_struct(text: &str) -> Option<Value> {
    let mut rest = text.trim();
    if !rest.starts_with(['{', '[']) {
        return None;
    }
    let value = take_value(&mut rest, 0)?;
    rest.is_empty().then_some(value)
}

/// Parses the value that starts `rest`, and moves `rest` past it.
fn take_value(rest: &mut &str, depth: u8) -> Option<Value> {
    if depth > MAX_NESTING {
        return None;
    }
    // Plain text may start with a bracket too, so what follows the bracket decides.
    if let Some(inner) = rest.strip_prefix('{')
        && (inner.starts_with('}') || key_length(inner).is_some())
    {
        *rest = inner;
        return take_members(rest, depth);
    }
    if let Some(inner) = rest.strip_prefix('[')
        && inner.starts_with(['{', ']'])
    {
        *rest = inner;
        return take_items(rest, depth);
    }
    let (text, after) = rest.split_at(scalar_length(rest)?);
    *rest = after;
    match text {
        "null" => Some(Value::Null),
        _ => Some(text.into()),
    }
}

/// The rest of a struct, after its `{`.
fn take_members(rest: &mut &str, depth: u8) -> Option<Value> {
    let mut members = Map::new();
    while let Some(length) = key_length(rest) {
        let key = rest[..length].to_owned();
        *rest = &rest[length + 1..];
        members.insert(key, take_value(rest, depth + 1)?);
        *rest = rest.strip_prefix(", ").unwrap_or(rest);
    }
    *rest = rest.strip_prefix('}')?;
    Some(members.into())
}

/// The rest of an array, after its `[`.
fn take_items(rest: &mut &str, depth: u8) -> Option<Value> {
    let mut items = Vec::new();
    while rest.starts_with('{') {
        items.push(take_value(rest, depth + 1)?);
        *rest = rest.strip_prefix(", ").unwrap_or(rest);
    }
    *rest = rest.strip_prefix(']')?;
    Some(items.into())
}

/// The length of the key, if the text starts with `key=`.
fn key_length(text: &str) -> Option<usize> {
    let length = text
        .bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"_.:-".contains(byte))
        .count();
    (length > 0 && text[length..].starts_with('=')).then_some(length)
}

/// Session names may hold commas and equals signs, so only `, key=` or an unmatched brace ends a
/// value.
fn scalar_length(text: &str) -> Option<usize> {
    let mut open_braces = 0_usize;
    for (at, character) in text.char_indices() {
        match character {
            '{' => open_braces += 1,
            '}' if open_braces > 0 => open_braces -= 1,
            '}' => return Some(at),
            ',' if open_braces == 0 && starts_next_member(&text[at..]) => return Some(at),
            _ => {}
        }
    }
    None
}

fn starts_next_member(text: &str) -> bool {
    text.strip_prefix(", ").and_then(key_length).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn values_keep_their_commas_and_equals_signs() {
        let text = "{arn=arn:aws:sts::1:assumed-role/r/a=b,c=d, invokedby=null, \
                    sessioncontext={attributes={mfa=false}, data={}}}";
        let expected = json!({
            "arn": "arn:aws:sts::1:assumed-role/r/a=b,c=d",
            "invokedby": null,
            "sessioncontext": {"attributes": {"mfa": "false"}, "data": {}},
        });
        assert_eq!(athena_struct(text), Some(expected));
        assert_eq!(
            athena_struct("[{arn=a, type=t}, {arn=b, type=}]"),
            Some(json!([{"arn": "a", "type": "t"}, {"arn": "b", "type": ""}]))
        );
        assert_eq!(athena_struct("{arn=a"), None);
    }
}
