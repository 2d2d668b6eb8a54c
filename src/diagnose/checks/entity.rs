//! The past of an entity whose name was taken, or was not found.

use serde_json::Value;

use super::outcome::{Outcome, Proof, Weight, cite_around};
use crate::diagnose::case::Case;
use crate::edit::{Change, Entity, EntityKind};
use crate::history::Class;
use crate::model::Arn;
use crate::text::member_text;

/// The parameters that name an entity, the most telling first.
const NAMING: [(EntityKind, &str); 6] = [
    (EntityKind::Profile, "instanceProfileName"),
    (EntityKind::Policy, "policyArn"),
    (EntityKind::Role, "roleName"),
    (EntityKind::User, "userName"),
    (EntityKind::Group, "groupName"),
    (EntityKind::Policy, "policyName"),
];

pub(super) fn history(case: &Case<'_>) -> Outcome {
    let parameters = case.event().map_or(&Value::Null, |event| &event.parameters);
    let text = case.symptom.text.to_ascii_lowercase();
    let is_taken = text.contains("already") || text.contains("duplicate");
    for (kind, key) in NAMING {
        let name = match parameters {
            Value::Null => case.symptom.facts.resource.as_deref(),
            parameters => member_text(parameters, key),
        };
        if let Some(name) = name
            && text.contains(&Arn::name_of(name).to_ascii_lowercase())
            && let Some(change) =
                telling_change(case, &Entity::new(kind, case.account(), name), is_taken)
        {
            let proof = Proof::likely(Weight::Text, [cite_around(case, change)]);
            let is_own = is_taken
                && change.by_terraform
                && case
                    .event()
                    .is_some_and(|event| event.actor == change.actor);
            return if is_own {
                proof.with("owned", "yes")
            } else {
                proof
            }
            .holds();
        }
    }
    Outcome::Silent
}

/// The creation that took the name; or the deletion before, or the creation after, a vain search.
fn telling_change<'a>(case: &Case<'a>, entity: &Entity, is_taken: bool) -> Option<&'a Change> {
    let changes = case.state.history().changes_to(entity);
    let lifetime = [Class::Creation, Class::Deletion];
    match (
        changes.last(&lifetime, case.at),
        changes.next(&lifetime, case.at),
    ) {
        (Some(last), _) if last.edit.kind.is_creation() == is_taken => Some(last),
        (_, Some(next)) if next.edit.kind.is_creation() && !is_taken => Some(next),
        _ => None,
    }
}
