//! A step's title, and its Terraform.

use serde_json::{Value, json};

use super::step::{Step, is_guardrail};
use crate::text::{hcl_inner, identifier, printable};
use crate::model::{Arn, Layer};
use crate::policy::Request;

pub(super) fn title(step: &Step, request: &Request) -> String {
    let caller = Arn::name_of(&request.principal);
    match step {
        Step::Add {
            layer: Layer::Identity,
            ..
        } if caller.starts_with("AWSReservedSSO_") => {
            format!("Add this to the permission set behind {caller}")
        }
        Step::Add {
            layer: Layer::Identity,
            ..
        } => format!("Attach this policy to {caller}"),
        Step::Add {
            layer: Layer::Boundary,
            owner,
            ..
        } => {
            format!(
                "Add this statement to the permissions boundary {}",
                Arn::name_of(owner)
            )
        }
        Step::Add {
            layer: Layer::Scp,
            owner,
            ..
        } => {
            format!(
                "Have a service control policy at {owner} include {}",
                request.action
            )
        }
        Step::Add { owner, .. } => format!("Add this statement to {owner}"),
        Step::Replace { label, .. } if is_guardrail(step) => {
            format!("Exempt {caller} from the Deny in {label}")
        }
        Step::Replace { label, .. } => format!("If this token should be admitted, replace {label}"),
    }
}

pub(super) fn terraform(step: &Step, statement: &Value, request: &Request) -> String {
    let document = format!(
        "jsonencode({})",
        hcl(
            &json!({"Version": "2012-10-17", "Statement": [statement]}),
            1
        )
    );
    let target = request.resource_arn().map_or("any", |arn| {
        if arn.service == "s3" {
            arn.kind()
        } else {
            arn.name()
        }
    });
    let label = identifier(&format!(
        "{}_{target}",
        request.action.rsplit(':').next().unwrap_or_default()
    ));
    match (step, request.identity()) {
        (
            Step::Add {
                layer: Layer::Identity,
                ..
            },
            Some(caller),
        ) if !caller.name().starts_with("AWSReservedSSO_") => {
            let kind = if caller.is_role() { "role" } else { "user" };
            format!(
                "resource \"aws_iam_{kind}_policy\" \"{label}\" {{\n  {kind} = \"{}\"\n  policy = {document}\n}}",
                hcl_inner(&printable(caller.name()))
            )
        }
        _ => format!(
            "# Merge it into the existing document through source_policy_documents.\nlocals {{\n  {label} = {document}\n}}"
        ),
    }
}

fn hcl(value: &Value, depth: usize) -> String {
    let quoted = |text: &str| format!("\"{}\"", hcl_inner(&printable(text)));
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => format!(
            "[{}]",
            items
                .iter()
                .map(|item| hcl(item, depth))
                .collect::<Vec<_>>()
                .join(", ")
        ),
        Value::Object(members) => {
            let key = |key: &str| {
                if key.bytes().all(|byte| byte.is_ascii_alphabetic()) && !key.is_empty() {
                    key.to_owned()
                } else {
                    quoted(key)
                }
            };
            let pairs: Vec<_> = members
                .iter()
                .map(|(name, member)| (key(name), hcl(member, depth + 1)))
                .collect();
            // `terraform fmt` lines up the signs of neighbouring one-line values.
            let runs = pairs.chunk_by(|one, next| !one.1.contains('\n') && !next.1.contains('\n'));
            let aligned = runs.flat_map(|run| {
                let width = run.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
                run.iter().map(move |(name, text)| {
                    format!("{}{name:width$} = {text}\n", "  ".repeat(depth + 1))
                })
            });
            format!(
                "{{\n{}{}}}",
                aligned.collect::<String>(),
                "  ".repeat(depth)
            )
        }
        other => other.to_string(),
    }
}
