//! Fixes that are built from the evidence and verified by the evaluator.

mod mend;
mod step;
mod wording;

use serde_json::json;

use super::authorize::Authorization;
use crate::text::{printable, shell_word};
use crate::model::{Fix, FixKind};
use crate::trail::{Change, Edit, Kind};
use mend::mend;
use step::{Step, is_guardrail, layer_of, merge};
use wording::{terraform, title};

/// `resource` replaces the requests' own in the fix, where they are on many objects. `None` when no safe change is known.
pub(super) fn fixes(authorizations: &[&Authorization], resource: &str) -> Option<Vec<Fix>> {
    let (mut steps, mut verified) = (Vec::new(), true);
    for authorization in authorizations
        .iter()
        .filter(|authorization| authorization.is_denied())
    {
        let (own, allowed) = mend(authorization, resource)?;
        verified &= allowed;
        own.into_iter().for_each(|step| merge(&mut steps, step));
    }
    // Guardrails come last, as they are somebody else's to change.
    steps.sort_by_key(is_guardrail);
    let Authorization { request, stack, .. } = authorizations.first()?;
    let unseen: Vec<_> = stack
        .unseen
        .iter()
        .map(|layer| layer.title().to_owned())
        .collect();
    let mut fixes = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let is_last = index + 1 == steps.len();
        let title = match steps.get(index + 1) {
            _ if steps.len() == 1 => title(step, request),
            Some(next) => format!(
                "Step {} of {}: {} (the {} will still block)",
                index + 1,
                steps.len(),
                title(step, request),
                layer_of(next).title()
            ),
            None => format!("Step {0} of {0}: {1}", steps.len(), title(step, request)),
        };
        let verified = verified && is_last;
        let fix = |kind, title: &str, text| Fix {
            kind,
            title: printable(title).into_owned(),
            text,
            verified,
            unseen: if verified { unseen.clone() } else { Vec::new() },
        };
        let (Step::Add { statement, .. } | Step::Replace { statement, .. }) = step;
        if is_guardrail(step) {
            let text = format!(
                "This is a guardrail, so first ask its owner whether the request should be allowed at all. If it should, the statement to use is {}",
                printable(&statement.to_string())
            );
            fixes.push(fix(FixKind::Advice, &title, text));
        } else {
            let document = serde_json::to_string_pretty(
                &json!({"Version": "2012-10-17", "Statement": [statement]}),
            )
            .unwrap_or_default();
            fixes.push(fix(
                FixKind::Policy,
                &title,
                document
                    .lines()
                    .map(printable)
                    .collect::<Vec<_>>()
                    .join("\n"),
            ));
            fixes.push(fix(
                FixKind::Terraform,
                "The same in Terraform",
                terraform(step, statement, request),
            ));
        }
    }
    Some(fixes).filter(|fixes| !fixes.is_empty())
}

/// The command that attaches a detached policy again.
pub(super) fn undoing(change: &Change) -> Option<Fix> {
    let Edit::Detach(policy) = &change.edit else {
        return None;
    };
    let kind = match change.entity.kind() {
        Kind::Role => "role",
        Kind::User => "user",
        _ => "group",
    };
    Some(Fix {
        kind: FixKind::Command,
        title: "Or, if the policy was detached by mistake, attach it again".into(),
        text: format!(
            "aws iam attach-{kind}-policy --{kind}-name {} --policy-arn {}",
            shell_word(&change.name),
            shell_word(policy)
        ),
        verified: false,
        unseen: Vec::new(),
    })
}
