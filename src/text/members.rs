//! Members of JSON objects. Exports change the letter case of keys, so these ignore it.

use serde_json::Value;

/// A member of a JSON object, whatever the letter case of its key. Null counts as absent.
pub(crate) fn member<'a>(
    object: &'a Value,
    key: &str,
) -> Option<&'a Value> {
    let found = object
        .as_object()?
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(key));
    found
        .map(|(_, value)| value)
        .filter(|value| !value.is_null())
}

pub(crate) fn member_text<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    member(object, key)?.as_str()
}

/// The first member of that name at any depth.
pub(crate) fn find_member<'a>(
    value: &'a Value,
    key: &str,
) -> Option<&'a Value> {
    let mut children = value
        .as_object()
        .into_iter()
        .flat_map(|object| object.values())
        .chain(value.as_array().into_iter().flatten());
    member(value, key).or_else(|| children.find_map(|child| find_member(child, key)))
}

/// The items of a list member; none when it is absent.
pub(crate) fn member_items<'a>(
    object: &'a Value,
    key: &str,
) -> &'a [Value] {
    member(object, key)
        .and_then(|list| list.as_array())
        .map_or(&[], Vec::as_slice)
}

