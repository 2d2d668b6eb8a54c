//! Parses a policy document into the statements that `evaluate` tries.

use std::borrow::Cow;

use serde_json::Value;

use super::condition::Condition;
use super::error::{PolicyError, StatementError};
use super::glob;
use super::principal;
use super::scalars::{one_or_many, strings};
use super::statement::{Listed, Statement};
use super::template::{Syntax, Template};
use crate::model::Arn;
use crate::text::{member, member_text};

/// The only version of the policy language that knows `${variables}`.
const CURRENT_VERSION: &str = "2012-10-17";

const STATEMENT_ELEMENTS: [&str; 9] = [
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

#[derive(Clone, Debug)]
pub(crate) struct Policy {
    /// A managed policy's ARN, or an inline policy's name.
    pub name: String,
    pub statements: Vec<Statement>,
}

/// A document as APIs and logs carry it: an object, JSON text, or percent-encoded JSON text.
pub(crate) fn document_from(value: &Value) -> Result<Value, PolicyError> {
    let Some(text) = value.as_str() else {
        return Ok(value.clone());
    };
    let text = text.trim_start();
    let decoded = if text.starts_with('{') {
        Cow::Borrowed(text)
    } else {
        percent_encoding::percent_decode_str(text).decode_utf8_lossy()
    };
    serde_json::from_str(&decoded).map_err(PolicyError::NotJson)
}

impl Policy {
    pub fn parse(name: &str, document: &Value) -> Result<Self, PolicyError> {
        if document.is_string() {
            return Self::parse(name, &document_from(document)?);
        }
        let variables = member_text(document, "Version") == Some(CURRENT_VERSION);
        let Some(sources) = member(document, "Statement").map(one_or_many) else {
            return Err(PolicyError::NoStatement);
        };
        let mut statements = Vec::with_capacity(sources.len());
        for (index, source) in sources.iter().enumerate() {
            let number = index + 1;
            match parse_statement(source, variables) {
                Ok(statement) => statements.push(statement),
                Err(cause) => return Err(PolicyError::Statement { number, cause }),
            }
        }
        Ok(Self {
            name: name.to_owned(),
            statements,
        })
    }

    pub fn short_name(&self) -> &str {
        Arn::name_of(&self.name)
    }
}

fn parse_statement(source: &Value, variables: bool) -> Result<Statement, StatementError> {
    let allows = match member_text(source, "Effect") {
        Some(effect) if effect.eq_ignore_ascii_case("Allow") => true,
        Some(effect) if effect.eq_ignore_ascii_case("Deny") => false,
        _ => return Err(StatementError::BadEffect),
    };
    // A misspelt Condition that went unread would widen the statement.
    if let Some(key) = unknown_element(source) {
        return Err(StatementError::UnknownElement(key.clone()));
    }
    let conditions = match member(source, "Condition") {
        Some(block) => parse_conditions(block, variables)?,
        None => Vec::new(),
    };
    let Some(actions) = parse_listed(source, "Action", parse_actions)? else {
        return Err(StatementError::NoAction);
    };
    let resources = parse_listed(source, "Resource", |items| {
        parse_resources(items, variables)
    })?;
    let principals = parse_listed(source, "Principal", principal::parse)?;
    Ok(Statement {
        allows,
        actions,
        resources,
        principals,
        conditions,
        source: source.clone(),
    })
}

fn unknown_element(source: &Value) -> Option<&String> {
    source.as_object()?.keys().find(|key| !is_element(key))
}

fn is_element(key: &str) -> bool {
    STATEMENT_ELEMENTS
        .iter()
        .any(|element| element.eq_ignore_ascii_case(key))
}

fn parse_conditions(block: &Value, variables: bool) -> Result<Vec<Condition>, StatementError> {
    let Some(operators) = block.as_object() else {
        return Err(StatementError::BadCondition);
    };
    let mut conditions = Vec::new();
    for (operator, tests) in operators {
        let Some(tests) = tests.as_object() else {
            return Err(StatementError::OperatorWithoutObject(operator.clone()));
        };
        for (key, values) in tests {
            let values = strings(values)?;
            conditions.push(Condition::parse(operator, key, &values, variables)?);
        }
    }
    Ok(conditions)
}

/// Reads an element or its `Not…` form; `None` when the statement has neither.
fn parse_listed<T>(
    source: &Value,
    element: &'static str,
    parse_items: impl Fn(&Value) -> Result<Vec<T>, StatementError>,
) -> Result<Option<Listed<T>>, StatementError> {
    let plain = member(source, element);
    let not_form = member(source, &format!("Not{element}"));
    match (plain, not_form) {
        (None, None) => Ok(None),
        (Some(_), Some(_)) => Err(StatementError::BothForms { element }),
        (Some(items), None) | (None, Some(items)) => Ok(Some(Listed {
            items: parse_items(items)?,
            negated: not_form.is_some(),
        })),
    }
}

fn parse_actions(items: &Value) -> Result<Vec<Vec<u8>>, StatementError> {
    Ok(strings(items)?
        .iter()
        .map(|action| glob::compile(&action.to_ascii_lowercase()))
        .collect())
}

fn parse_resources(items: &Value, variables: bool) -> Result<Vec<Template>, StatementError> {
    let syntax = Syntax {
        wildcards: true,
        variables,
    };
    Ok(strings(items)?
        .iter()
        .map(|resource| Template::parse(resource, syntax))
        .collect())
}
