//! The answer of `sts decode-authorization-message`. It is worded as AWS's usual denial and handed
//! to `symptom`, so that one rule reads both.

use serde_json::Value;

use super::symptom::{from_text, tidy};
use crate::model::Symptom;
use crate::text::{member, member_items, member_text};

/// Reads the decoded document, bare or inside its `DecodedMessage` string.
pub(crate) fn from_decoded(document: &Value) -> Option<Symptom> {
    if let Some(inner) = member(document, "DecodedMessage") {
        return match inner.as_str() {
            Some(text) => from_decoded(&serde_json::from_str::<Value>(text).ok()?),
            None => from_decoded(inner),
        };
    }
    let context = member(document, "context")?;
    if member(document, "allowed") != Some(&Value::Bool(false)) {
        return None;
    }
    let mut symptom = from_text(&denial_sentence(document, context)?);
    for condition in items(context, "conditions") {
        if let Some(key) = member_text(condition, "key") {
            symptom.context.push((tidy(key), values_of(condition)));
        }
    }
    Some(symptom)
}

fn denial_sentence(document: &Value, context: &Value) -> Option<String> {
    let action = member_text(context, "action")?;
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
        for statement in items(document, "matchedStatements") {
            let sid = member_text(statement, "statementId").unwrap_or_default();
            if !sid.is_empty() {
                text += &format!(" (statement {sid})");
            }
        }
    }
    Some(text)
}

fn values_of(condition: &Value) -> Vec<String> {
    items(condition, "values")
        .iter()
        .filter_map(|value| member_text(value, "value"))
        .map(tidy)
        .collect()
}

/// The document wraps each list in `{"items": […]}`.
fn items<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    member(object, key).map_or(&[], |list| member_items(list, "items"))
}
