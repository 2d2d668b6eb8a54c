//! The answer of `sts decode-authorization-message`.

use serde_json::Value;

use crate::model::Symptom;
use crate::text::{member, member_items, member_text};

fn items<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    member(object, key).map_or(&[], |list| member_items(list, "items"))
}

/// Reads the decoded document, bare or inside its `DecodedMessage` string.
pub(crate) fn from_decoded(document: &Value) -> Option<Symptom> {
    if let Some(inner) = member(document, "DecodedMessage") {
        return from_decoded(
            &inner
                .as_str()
                .map_or(Some(inner.clone()), |text| serde_json::from_str(text).ok())?,
        );
    }
    let context = member(document, "context")?;
    let action = member_text(context, "action")
        .filter(|_| member(document, "allowed") == Some(&Value::Bool(false)))?;
    let principal = member(context, "principal")
        .and_then(|principal| member_text(principal, "arn"))
        .unwrap_or("unknown");
    let prefix = if action.contains(':') { "" } else { "ec2:" };
    let mut text = format!("User: {principal} is not authorized to perform: {prefix}{action}");
    if let Some(resource) = member_text(context, "resource") {
        text += &format!(" on resource: {resource}");
    }
    if member(document, "explicitDeny") == Some(&Value::Bool(true)) {
        text += " with an explicit deny";
        let sids = items(document, "matchedStatements")
            .iter()
            .filter_map(|statement| member_text(statement, "statementId"));
        text.extend(
            sids.filter(|sid| !sid.is_empty())
                .map(|sid| format!(" (statement {sid})")),
        );
    }
    let mut symptom = super::from_text(&text);
    let condition = |entry: &Value| {
        let values = items(entry, "values")
            .iter()
            .filter_map(|value| member_text(value, "value"))
            .map(super::tidy);
        Some((super::tidy(member_text(entry, "key")?), values.collect()))
    };
    symptom.context = items(context, "conditions")
        .iter()
        .filter_map(condition)
        .collect();
    Some(symptom)
}
