//! Athena prints structs as `{type=AssumedRole, arn=arn:…, invokedby=null}`. Nothing is quoted or escaped.

use serde_json::{Map, Value};

const MAX_NESTING: u8 = 16;

/// A struct or an array of them. `None` when the text is neither.
pub(crate) fn athena_struct(text: &str) -> Option<Value> {
    let mut rest = text.trim();
    let value = rest
        .starts_with(['{', '['])
        .then(|| value(&mut rest, 0))??;
    rest.is_empty().then_some(value)
}

fn value(rest: &mut &str, depth: u8) -> Option<Value> {
    if depth > MAX_NESTING {
        return None;
    }
    if let Some(inner) = rest
        .strip_prefix('{')
        .filter(|inner| inner.starts_with('}') || key_length(inner).is_some())
    {
        *rest = inner;
        let mut members = Map::new();
        while let Some(length) = key_length(rest) {
            let key = rest[..length].to_owned();
            *rest = &rest[length + 1..];
            members.insert(key, value(rest, depth + 1)?);
            *rest = rest.strip_prefix(", ").unwrap_or(rest);
        }
        *rest = rest.strip_prefix('}')?;
        return Some(members.into());
    }
    if let Some(inner) = rest
        .strip_prefix('[')
        .filter(|inner| inner.starts_with(['{', ']']))
    {
        *rest = inner;
        let mut items = Vec::new();
        while rest.starts_with('{') {
            items.push(value(rest, depth + 1)?);
            *rest = rest.strip_prefix(", ").unwrap_or(rest);
        }
        *rest = rest.strip_prefix(']')?;
        return Some(items.into());
    }
    let (text, after) = rest.split_at(scalar_length(rest)?);
    *rest = after;
    Some(if text == "null" {
        Value::Null
    } else {
        text.into()
    })
}

fn key_length(text: &str) -> Option<usize> {
    let length = text
        .bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"_.:-".contains(byte))
        .count();
    (length > 0 && text[length..].starts_with('=')).then_some(length)
}

/// Session names may hold commas and equals signs, so only `, key=` or an unmatched brace ends a value.
fn scalar_length(text: &str) -> Option<usize> {
    let mut open = 0_usize;
    text.char_indices().find_map(|(at, character)| {
        match character {
            '{' => open += 1,
            '}' if open > 0 => open -= 1,
            '}' => return Some(at),
            ',' if open == 0 && text[at..].strip_prefix(", ").and_then(key_length).is_some() => {
                return Some(at);
            }
            _ => {}
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn values_keep_their_commas_and_equals_signs() {
        let text = "{arn=arn:aws:sts::1:assumed-role/r/a=b,c=d, invokedby=null, sessioncontext={attributes={mfa=false}, data={}}}";
        let expected = json!({"arn": "arn:aws:sts::1:assumed-role/r/a=b,c=d", "invokedby": null, "sessioncontext": {"attributes": {"mfa": "false"}, "data": {}}});
        assert_eq!(athena_struct(text), Some(expected));
        assert_eq!(
            athena_struct("[{arn=a, type=t}, {arn=b, type=}]"),
            Some(json!([{"arn": "a", "type": "t"}, {"arn": "b", "type": ""}]))
        );
        assert_eq!(athena_struct("{arn=a"), None);
    }
}
