//! Parses policy documents.

use serde_json::Value;

use super::condition::Condition;
use super::glob::{self, Syntax, Template};
use super::principal;
use super::statement::{Listed, Statement};
use crate::text::{member, member_text};

#[derive(Clone, Debug)]
pub(crate) struct Policy {
    /// A managed policy's ARN, or an inline policy's name.
    pub name: String,
    pub statements: Vec<Statement>,
}

/// A document as APIs and logs carry it: an object, JSON text, or percent-encoded JSON text.
pub(crate) fn document_from(value: &Value) -> Result<Value, String> {
    let Some(text) = value.as_str() else {
        return Ok(value.clone());
    };
    let text = text.trim_start();
    let decoded = if text.starts_with('{') {
        text.into()
    } else {
        percent_encoding::percent_decode_str(text).decode_utf8_lossy()
    };
    serde_json::from_str(&decoded).map_err(|error| format!("the document is not JSON: {error}"))
}

impl Policy {
    pub fn parse(name: &str, document: &Value) -> Result<Self, String> {
        if document.is_string() {
            return Self::parse(name, &document_from(document)?);
        }
        let variables = member_text(document, "Version") == Some("2012-10-17");
        let sources = match member(document, "Statement") {
            Some(Value::Array(sources)) => sources.as_slice(),
            Some(source) => std::slice::from_ref(source),
            None => return Err("the document has no Statement".into()),
        };
        let parse = |(index, source)| {
            parse_statement(source, variables)
                .map_err(|cause| format!("statement {}: {cause}", index + 1))
        };
        Ok(Self {
            name: name.to_owned(),
            statements: sources
                .iter()
                .enumerate()
                .map(parse)
                .collect::<Result<_, _>>()?,
        })
    }

    /// The same policy with other statements.
    pub fn with_statements(&self, statements: Vec<Value>) -> Result<Self, String> {
        Self::parse(
            &self.name,
            &serde_json::json!({"Version": "2012-10-17", "Statement": statements}),
        )
    }

    pub fn short_name(&self) -> &str {
        crate::model::Arn::name_of(&self.name)
    }
}

/// One scalar or a list of them, as text.
pub(super) fn strings(value: &Value) -> Result<Vec<String>, String> {
    let scalar = |value: &Value| match value {
        Value::String(text) => Ok(text.clone()),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        _ => Err(format!("expected text or a list of text, found {value}")),
    };
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .map(scalar)
        .collect()
}

fn listed<T>(
    source: &Value,
    key: &str,
    parse: impl Fn(&Value) -> Result<Vec<T>, String>,
) -> Result<Option<Listed<T>>, String> {
    match (member(source, key), member(source, &format!("Not{key}"))) {
        (Some(_), Some(_)) => Err(format!("it has both {key} and Not{key}")),
        (Some(items), None) => Ok(Some(Listed {
            items: parse(items)?,
            negated: false,
        })),
        (None, Some(items)) => Ok(Some(Listed {
            items: parse(items)?,
            negated: true,
        })),
        (None, None) => Ok(None),
    }
}

fn parse_statement(source: &Value, variables: bool) -> Result<Statement, String> {
    let allows = match member_text(source, "Effect") {
        Some(effect) if effect.eq_ignore_ascii_case("Allow") => true,
        Some(effect) if effect.eq_ignore_ascii_case("Deny") => false,
        _ => return Err("Effect must be Allow or Deny".into()),
    };
    // A misspelt Condition that went unread would widen the statement.
    let elements = [
        "Sid",
        "Effect",
        "Action",
        "NotAction",
        "Resource",
        "NotResource",
        "Principal",
        "NotPrincipal",
        "Condition",
    ];
    let mut keys = source
        .as_object()
        .into_iter()
        .flat_map(|object| object.keys());
    if let Some(key) = keys.find(|key| {
        !elements
            .iter()
            .any(|element| element.eq_ignore_ascii_case(key))
    }) {
        return Err(format!("{key:?} is no policy element"));
    }
    let mut conditions = Vec::new();
    if let Some(block) = member(source, "Condition") {
        for (operator, tests) in block.as_object().ok_or("Condition must be an object")? {
            for (key, values) in tests
                .as_object()
                .ok_or_else(|| format!("{operator} must hold an object"))?
            {
                conditions.push(Condition::parse(
                    operator,
                    key,
                    &strings(values)?,
                    variables,
                )?);
            }
        }
    }
    let actions = |items: &Value| {
        Ok(strings(items)?
            .iter()
            .map(|action| glob::compile(&action.to_ascii_lowercase()))
            .collect())
    };
    let syntax = Syntax {
        wildcards: true,
        variables,
    };
    let resources = |items: &Value| {
        Ok(strings(items)?
            .iter()
            .map(|resource| Template::parse(resource, syntax))
            .collect())
    };
    Ok(Statement {
        allows,
        actions: listed(source, "Action", actions)?.ok_or("it has no Action")?,
        resources: listed(source, "Resource", resources)?,
        principals: listed(source, "Principal", principal::parse)?,
        conditions,
        source: source.clone(),
    })
}
