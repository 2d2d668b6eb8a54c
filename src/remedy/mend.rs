//! Builds the smallest change to each layer that blocks, applies it to a copy, and evaluates again.

use std::sync::Arc;

use serde_json::{Value, json};

use super::step::Step;
use crate::diagnose::authorize::Authorization;
use crate::model::Layer;
use crate::text::member;
use crate::policy::{Cited, Decision, LayerResult, Level, Policy, Request, Stack, Truth, evaluate};

/// The steps for one request, and whether every known layer then allows it.
pub(super) fn mend(authorization: &Authorization, resource: &str) -> Option<(Vec<Step>, bool)> {
    let (request, mut stack, mut steps) = (
        &authorization.request,
        authorization.stack.clone(),
        Vec::new(),
    );
    // A layer's Allow may be needed only once another is in place, so this goes round until nothing blocks.
    for _ in 0..16 {
        let evaluation = evaluate(request, &stack);
        let Some(result) = evaluation
            .layers
            .iter()
            .find(|result| result.blocks() == Truth::Yes)
        else {
            return Some((steps, evaluation.decision == Decision::Allow));
        };
        let step = match result.deciding() {
            Some(cited) if !cited.statement().allows => {
                replace(&mut stack, result, cited, exempting(cited, request)?)?
            }
            Some(cited)
                if cited.condition().is_some_and(|condition| {
                    !condition.key.eq_ignore_ascii_case("iam:PassedToService")
                        && !condition.key.eq_ignore_ascii_case("aws:PrincipalArn")
                }) =>
            {
                replace(&mut stack, result, cited, admitting_claim(cited, request)?)?
            }
            _ => add(&mut stack, result, allowing(result, request, resource)?)?,
        };
        steps.push(step);
    }
    None
}

fn add(stack: &mut Stack, result: &LayerResult, statement: Value) -> Option<Step> {
    let policy = Arc::new(
        Policy::parse(
            "the fix",
            &json!({"Version": "2012-10-17", "Statement": [statement]}),
        )
        .ok()?,
    );
    let index = result.level.unwrap_or_else(|| {
        stack
            .levels
            .push(Level::new(result.layer, result.layer.title(), Vec::new()));
        stack.levels.len() - 1
    });
    stack.levels[index].policies.push(policy);
    Some(Step::Add {
        layer: result.layer,
        owner: stack.levels[index].owner.clone(),
        statement,
    })
}

fn replace(
    stack: &mut Stack,
    result: &LayerResult,
    cited: &Cited,
    statement: Value,
) -> Option<Step> {
    let mut sources: Vec<_> = cited
        .policy
        .statements
        .iter()
        .map(|statement| statement.source.clone())
        .collect();
    sources[cited.index] = statement.clone();
    let edited = Arc::new(cited.policy.with_statements(sources).ok()?);
    // One SCP may be attached at several levels.
    stack
        .levels
        .iter_mut()
        .flat_map(|level| &mut level.policies)
        .filter(|policy| Arc::ptr_eq(policy, &cited.policy))
        .for_each(|policy| *policy = Arc::clone(&edited));
    Some(Step::Replace {
        layer: result.layer,
        label: cited.label(),
        statement,
    })
}

fn caller_arn(request: &Request) -> Option<&str> {
    request
        .context
        .get("aws:PrincipalArn")?
        .first()
        .map(String::as_str)
}

fn allowing(result: &LayerResult, request: &Request, resource: &str) -> Option<Value> {
    let mut statement = json!({"Effect": "Allow"});
    if matches!(result.layer, Layer::Trust | Layer::Resource) {
        statement["Principal"] = match caller_arn(request) {
            Some(caller) => json!({"AWS": caller}),
            None if request.principal.ends_with(".amazonaws.com") => {
                json!({"Service": request.principal})
            }
            // Without its subject, a provider would admit every one of its users.
            None => return None,
        };
    }
    statement["Action"] = request.action.as_str().into();
    match result.layer {
        Layer::Trust => {
            // Whatever the role asks of its other callers, such as an external id or MFA, it should ask of this one.
            let guards = result
                .nearest
                .as_ref()
                .filter(|_| request.identity().is_some())
                .and_then(|cited| member(&cited.statement().source, "Condition"));
            if let Some(guards) = guards.filter(|guards| {
                ["sts:ExternalId", "aws:MultiFactorAuth"]
                    .iter()
                    .any(|key| guards.to_string().contains(key))
                    && !guards.to_string().contains("aws:PrincipalArn")
            }) {
                statement["Condition"] = guards.clone();
            }
        }
        // In a key's own policy, `*` is that key.
        Layer::Resource if request.needs_resource_policy() => statement["Resource"] = "*".into(),
        _ => statement["Resource"] = resource.into(),
    }
    if let Some([service]) = request
        .context
        .get("iam:PassedToService")
        .filter(|_| result.layer == Layer::Identity)
    {
        statement["Condition"] = json!({"StringEquals": {"iam:PassedToService": service}});
    }
    Some(statement)
}

/// Adds `value` to a condition's list.
fn with_condition(source: &Value, operator: &str, key: &str, value: &str) -> Option<Value> {
    let mut statement = source.clone();
    let tests = statement
        .as_object_mut()?
        .entry("Condition")
        .or_insert(json!({}))
        .as_object_mut()?
        .entry(operator)
        .or_insert(json!({}));
    let values = tests.as_object_mut()?.entry(key).or_insert(json!([]));
    let mut list = values
        .as_array()
        .cloned()
        .unwrap_or_else(|| vec![values.clone()]);
    list.push(value.into());
    *values = list.into();
    Some(statement)
}

/// The Deny, with the caller let off. One that asks for TLS, MFA or encryption is to be met, not loosened.
fn exempting(cited: &Cited, request: &Request) -> Option<Value> {
    let is_to_be_met = |key: &str| {
        [
            "securetransport",
            "multifactor",
            "encryption",
            "tlsversion",
            "permissionsboundary",
            "requesttag",
            "requestedregion",
        ]
        .iter()
        .any(|word| key.to_ascii_lowercase().contains(word))
    };
    if cited
        .statement()
        .conditions
        .iter()
        .any(|condition| is_to_be_met(&condition.key))
    {
        return None;
    }
    with_condition(
        &cited.statement().source,
        "ArnNotLike",
        "aws:PrincipalArn",
        caller_arn(request)?,
    )
}

/// The Allow, with this token's subject or audience added. Any other condition is a guard to be met.
fn admitting_claim(cited: &Cited, request: &Request) -> Option<Value> {
    let condition = cited.condition().filter(|condition| {
        !condition.negated
            && [":sub", ":aud"]
                .iter()
                .any(|claim| condition.key.ends_with(claim))
    })?;
    let [actual] = request.context.get(&condition.key)? else {
        return None;
    };
    let source = &cited.statement().source;
    if condition.has_dead_wildcard()
        && condition
            .wanted()
            .any(|pattern| crate::policy::wildcard_match(pattern, actual))
    {
        let mut statement = source.clone();
        let operators = statement.get_mut("Condition")?.as_object_mut()?;
        operators
            .get_mut(&condition.operator)?
            .as_object_mut()?
            .shift_remove(&condition.key);
        operators.retain(|_, tests| tests.as_object().is_some_and(|tests| !tests.is_empty()));
        return condition
            .wanted()
            .try_fold(statement, |statement, pattern| {
                with_condition(&statement, "StringLike", &condition.key, pattern)
            });
    }
    with_condition(source, &condition.operator, &condition.key, actual)
}
