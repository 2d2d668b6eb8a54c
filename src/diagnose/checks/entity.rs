//! The past of an entity whose name was taken or not found, and a bucket's Block Public Access.

use serde_json::Value;

use super::outcome::{NEEDS_IAM, Outcome, Proof, SILENT, Weight};
use crate::diagnose::case::Case;
use crate::text::{member, member_text};
use crate::model::{Arn, Confidence};
use crate::policy::Policy;
use crate::trail::{Edit, Entity, Kind};

pub(super) fn history(case: &Case<'_>) -> Outcome {
    let parameters = case.event().map_or(&Value::Null, |event| &event.parameters);
    let text = case.symptom.text.to_ascii_lowercase();
    let kinds = [
        (Kind::Profile, "instanceProfileName"),
        (Kind::Policy, "policyArn"),
        (Kind::Role, "roleName"),
        (Kind::User, "userName"),
        (Kind::Group, "groupName"),
        (Kind::Policy, "policyName"),
    ];
    let candidates = kinds.into_iter().filter_map(|(kind, key)| {
        Some((
            kind,
            member_text(parameters, key).or(case
                .symptom
                .facts
                .resource
                .as_deref()
                .filter(|_| parameters.is_null()))?,
        ))
    });
    let is_taken = text.contains("already") || text.contains("duplicate");
    for (kind, name) in
        candidates.filter(|(_, name)| text.contains(&Arn::name_of(name).to_ascii_lowercase()))
    {
        let changes = || {
            case.world
                .history
                .changes_to(&Entity::new(kind, case.account(), name))
                .filter(|change| matches!(change.edit, Edit::Created { .. } | Edit::Deleted))
        };
        let before = changes()
            .rev()
            .find(|change| change.time <= case.at)
            .filter(|change| is_taken != matches!(change.edit, Edit::Deleted));
        let after = changes()
            .find(|change| change.time > case.at)
            .filter(|change| !is_taken && !matches!(change.edit, Edit::Deleted));
        if let Some(change) = before.or(after) {
            let remark = if change.time > case.at {
                ", only after the failure"
            } else {
                ""
            };
            let mut proof = Proof::new(
                Weight::Text,
                Confidence::Likely,
                [case.world.cite_change(change, remark)],
            );
            let is_own = is_taken
                && change.by_terraform
                && case
                    .event()
                    .is_some_and(|event| event.actor == change.actor);
            proof.values.extend(is_own.then(|| ("owned", "yes".into())));
            return proof.holds();
        }
    }
    SILENT
}

pub(super) fn public_access_blocked(case: &Case<'_>) -> Outcome {
    let Some(bucket) = &case.about.bucket else {
        return SILENT;
    };
    let policy = case
        .event()
        .and_then(|event| member(&event.parameters, "bucketPolicy"))
        .and_then(|document| Policy::parse("", document).ok());
    let is_public = policy.map(|policy| {
        policy.statements.iter().any(|statement| {
            statement.allows && statement.principal_names().any(|name| name == "*")
        })
    });
    if is_public == Some(false) {
        return Outcome::Fails("the policy grants nothing to the public".into());
    }
    let stored = case.world.stored_bucket(bucket);
    let account = stored.map_or(case.account(), |stored| stored.0);
    let setting = |entity: Entity, stored: Option<bool>, owner: &str| {
        let logged = case
            .world
            .history
            .changes_to(&entity)
            .rev()
            .filter(|change| change.time <= case.at)
            .find_map(|change| match change.edit {
                Edit::BlocksPublicAccess(blocks) => {
                    Some((blocks, case.world.cite_change(change, "")))
                }
                Edit::Created { .. } => Some((
                    true,
                    case.world
                        .cite_change(change, ", and new buckets block public access"),
                )),
                _ => None,
            });
        logged.or(stored.map(|blocks| {
            (
                blocks,
                case.world
                    .cite_file(account, &format!("Block Public Access is on for {owner}")),
            )
        }))
    };
    let own = setting(
        Entity::new(Kind::Bucket, "", bucket),
        stored.and_then(|stored| stored.1.blocks_public_access),
        bucket,
    );
    let shared = setting(
        Entity::new(Kind::Account, account, ""),
        case.world
            .account(account)
            .and_then(|account| account.blocks_public_access),
        "the account",
    );
    let confidence = if is_public == Some(true) {
        Confidence::Likely
    } else {
        Confidence::Possible
    };
    own.into_iter()
        .chain(shared)
        .find(|(blocks, _)| *blocks)
        .map_or(NEEDS_IAM, |(_, evidence)| {
            Proof::new(Weight::Supports, confidence, [evidence]).holds()
        })
}
