//! Mends every request of a finding, and words the steps as the report's fixes.

use super::mend::mend;
use super::step::{Place, Step, merge};
use super::terraform::terraform;
use crate::model::{Arn, Fix, FixKind, Layer};
use crate::policy::Request;
use crate::state::{Authorization, IamState};
use crate::text::printable;

/// `resource` stands for the requests' own in the fix, since they may be on many objects.
/// Empty when no safe change is known.
pub(crate) fn fixes(state: IamState<'_>, refused: &[&Authorization], resource: &str) -> Vec<Fix> {
    let Some(first) = refused.first() else {
        return Vec::new();
    };
    let mut steps = Vec::new();
    let mut all_allowed = true;
    for authorization in refused
        .iter()
        .filter(|authorization| authorization.is_denied())
    {
        let Some(mended) = mend(state, authorization, resource) else {
            return Vec::new();
        };
        all_allowed &= mended.is_allowed;
        for step in mended.steps {
            merge(&mut steps, step);
        }
    }
    // Guardrails come last, as they are somebody else's to change.
    steps.sort_by_key(Step::is_guardrail);

    let mut fixes = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let title = numbered_title(&steps, index, &first.request);
        let mut own = worded(step, printable(&title).into_owned(), &first.request);
        if all_allowed && index + 1 == steps.len() {
            for fix in &mut own {
                fix.verified = true;
                fix.unseen = first
                    .stack
                    .unseen
                    .iter()
                    .map(|layer| layer.title().into())
                    .collect();
            }
        }
        fixes.extend(own);
    }
    fixes
}

fn worded(step: &Step, title: String, request: &Request) -> Vec<Fix> {
    if step.is_guardrail() {
        let text = format!(
            "This is a guardrail, so first ask its owner whether the request should be allowed \
             at all. If it should, the statement to use is {}",
            printable(&step.statement.to_string())
        );
        return vec![Fix::unverified(FixKind::Advice, title, text)];
    }
    let document = format!("{:#}", step.document());
    let lines: Vec<_> = document.lines().map(printable).collect();
    vec![
        Fix::unverified(FixKind::Policy, title, lines.join("\n")),
        Fix::unverified(
            FixKind::Terraform,
            "The same in Terraform".into(),
            terraform(step, request),
        ),
    ]
}

fn numbered_title(steps: &[Step], index: usize, request: &Request) -> String {
    let title = title(&steps[index], request);
    let (number, count) = (index + 1, steps.len());
    match steps.get(number) {
        Some(next) => format!(
            "Step {number} of {count}: {title} (the {} will still block)",
            next.layer.title()
        ),
        None if count > 1 => format!("Step {number} of {count}: {title}"),
        None => title,
    }
}

fn title(step: &Step, request: &Request) -> String {
    let caller = Arn::name_of(&request.principal);
    match (&step.place, step.layer) {
        (Place::AddedTo(_), Layer::Identity) if caller.starts_with("AWSReservedSSO_") => {
            format!("Add this to the permission set behind {caller}")
        }
        (Place::AddedTo(_), Layer::Identity) => format!("Attach this policy to {caller}"),
        (Place::AddedTo(boundary), Layer::Boundary) => {
            let name = Arn::name_of(boundary);
            format!("Add this statement to the permissions boundary {name}")
        }
        (Place::AddedTo(level), Layer::Scp) => {
            let action = &request.action;
            format!("Have a service control policy at {level} include {action}")
        }
        (Place::AddedTo(owner), _) => format!("Add this statement to {owner}"),
        (Place::Replacing(label), _) if step.is_guardrail() => {
            format!("Exempt {caller} from the Deny in {label}")
        }
        (Place::Replacing(label), _) => {
            format!("If this token should be admitted, replace {label}")
        }
    }
}
