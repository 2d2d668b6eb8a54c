//! Members of JSON objects, for the readers of records and IAM files. Exports change the letter
//! case of keys, so these ignore it.

use serde_json::Value;

/// A member of a JSON object, whatever the letter case of its key. Null counts as absent.
pub(crate) fn member<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    let (_, value) = object
        .as_object()?
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    if value.is_null() { None } else { Some(value) }
}

pub(crate) fn member_text<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    member(object, key)?.as_str()
}

/// The first member of that name at any depth.
pub(crate) fn find_member<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    if let Some(found) = member(value, key) {
        return Some(found);
    }
    match value {
        Value::Object(members) => members.values().find_map(|child| find_member(child, key)),
        Value::Array(items) => items.iter().find_map(|child| find_member(child, key)),
        _ => None,
    }
}

/// The items of a list member; none when it is absent.
pub(crate) fn member_items<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    match member(object, key) {
        Some(Value::Array(items)) => items.as_slice(),
        _ => &[],
    }
}
