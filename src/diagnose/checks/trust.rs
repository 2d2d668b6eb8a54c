//! Why a role could not be assumed.

use std::sync::Arc;

use super::layers::{is_about, judge_layer, verdict};
use super::outcome::{NEEDS_IAM, Outcome, Proof, SILENT, Weight};
use crate::diagnose::authorize::authorize;
use crate::diagnose::case::Case;
use crate::text::printable;
use crate::model::{Arn, Confidence, Layer};
use crate::policy::{LayerResult, Miss, Request, Truth};
use crate::trail::{Change, Edit, Entity, Kind, Sighting};

const ORGANIZATION_ROLES: [&str; 2] = ["AWSControlTowerExecution", "OrganizationAccountAccessRole"];

fn sighting<'w>(case: &Case<'w>, role: Arn<'_>) -> Option<&'w Sighting> {
    case.world
        .history
        .sightings(role.name())
        .iter()
        .find(|seen| Arn::parse(&seen.arn).is_some_and(|seen| seen.same_identity(&role)))
}

pub(super) fn role_absent(case: &Case<'_>) -> Outcome {
    let Some((arn, role)) = case
        .about
        .role
        .as_deref()
        .and_then(|arn| Some((arn, Arn::parse(arn)?)))
    else {
        return SILENT;
    };
    let state = case.world.role(arn, case.at);
    let seen = sighting(case, role);
    match (state.exists.value, state.stored) {
        // An IAM file may be older than the role.
        (Some(false), None)
            if state.exists.change.is_none()
                && seen.is_some_and(|seen| seen.last.time >= case.at) =>
        {
            SILENT
        }
        (Some(false), stored) => {
            let in_file = match stored.and_then(|stored| stored.created) {
                Some(created) => format!("{} was created only at {created}", role.name()),
                None => format!(
                    "account {} has no role {}{}",
                    role.account,
                    role.name(),
                    similar_role(case, role)
                ),
            };
            let proof = Proof::from_known(
                case,
                Weight::Decisive,
                &state.exists,
                role.account,
                &in_file,
            );
            Proof {
                confidence: if state.exists.change.is_some() {
                    Confidence::Confirmed
                } else {
                    Confidence::Likely
                },
                ..proof
            }
            .holds()
        }
        (Some(true), Some(stored))
            if role.kind() == "role"
                && Arn::parse(&stored.arn).is_some_and(|real| real.resource != role.resource) =>
        {
            let summary = format!(
                "There is no role {arn}: its ARN is {}, and the path and letter case must match.",
                stored.arn
            );
            let evidence = case
                .world
                .cite_file(role.account, &format!("the role's ARN is {}", stored.arn));
            Proof {
                summary: Some(printable(&summary).into_owned()),
                ..Proof::likely(Weight::Supports, [evidence])
            }
            .holds()
        }
        (Some(true), _) => Outcome::Fails(format!("{} exists", role.name())),
        (None, _)
            if seen.is_some_and(|seen| (seen.first.time..=seen.last.time).contains(&case.at)) =>
        {
            Outcome::Fails(format!("{} was assumed before and after", role.name()))
        }
        (None, _) => NEEDS_IAM,
    }
}

fn similar_role(case: &Case<'_>, role: Arn<'_>) -> String {
    let names = case
        .world
        .account(role.account)
        .into_iter()
        .flat_map(|account| account.roles.keys());
    let closest = names
        .map(|name| (strsim::damerau_levenshtein(name, role.name()), name))
        .min();
    closest
        .filter(|(distance, _)| *distance <= 2)
        .map(|(_, name)| format!(", but it has {name}"))
        .unwrap_or_default()
}

pub(super) fn other_org_role(case: &Case<'_>) -> Outcome {
    let Some(role) = case.about.role.as_deref().and_then(Arn::parse) else {
        return SILENT;
    };
    let Some(index) = ORGANIZATION_ROLES
        .iter()
        .position(|name| *name == role.name())
    else {
        return SILENT;
    };
    let other_name = ORGANIZATION_ROLES[1 - index];
    let other = Arn::iam(role.partition, role.account, "role", other_name);
    let asked = case
        .world
        .identity(Kind::Role, role.account, role.name(), case.at)
        .exists;
    if asked.value == Some(true) || asked.change.is_none() && sighting(case, role).is_some() {
        return Outcome::Fails(format!("{} exists too", role.name()));
    }
    let weight = if asked.value == Some(false) {
        Weight::Decisive
    } else {
        Weight::Supports
    };
    let exists = case.world.role(&other, case.at).exists;
    let proof = match Arn::parse(&other).and_then(|other| sighting(case, other)) {
        Some(seen) => Proof::likely(weight, [case.world.cite_sighting(seen)]),
        None if exists.value == Some(true) => Proof::from_known(
            case,
            weight,
            &exists,
            role.account,
            &format!("account {} has {other_name}", role.account),
        ),
        None if exists.value == Some(false) => {
            return Outcome::Fails(format!("the account has no {other_name} either"));
        }
        None => return NEEDS_IAM,
    };
    Proof {
        confidence: if asked.change.is_some() {
            Confidence::Confirmed
        } else {
            Confidence::Likely
        },
        ..proof
    }
    .with("other_role", other_name)
    .holds()
}

fn misses_a_condition(result: &LayerResult) -> bool {
    result.deciding().is_some_and(|cited| {
        // A condition on who the caller is stands in for a principal.
        cited.statement().allows
            && cited.condition().is_some_and(|condition| {
                !condition
                    .key
                    .to_ascii_lowercase()
                    .starts_with("aws:principal")
            })
    })
}

pub(super) fn refuses(case: &Case<'_>) -> Outcome {
    if is_about(case, "sts:TagSession") {
        return SILENT;
    }
    trusts_a_predecessor(case).map_or_else(
        || judge_layer(case, Layer::Trust, |result| !misses_a_condition(result)),
        Proof::holds,
    )
}

/// IAM stores the unique id behind a principal's ARN, so a caller that was deleted and made anew is a stranger.
fn trusts_a_predecessor(case: &Case<'_>) -> Option<Proof> {
    let (authorization, caller) = (case.authorization()?, case.caller()?);
    let (saved, result) = (
        authorization.carried_by.as_ref()?,
        authorization.layer(Layer::Trust)?,
    );
    let is_caller = |name: &str| Arn::parse(name).is_some_and(|named| named.same_identity(&caller));
    let is_broad = |name: &str| {
        name == "*"
            || name == caller.account
            || name.ends_with(&format!(":{}:root", caller.account))
    };
    let policy = &result
        .deciding()
        .filter(|_| result.blocks() == Truth::No)?
        .policy;
    let names = || {
        policy
            .statements
            .iter()
            .filter(|statement| statement.allows)
            .flat_map(|statement| statement.principal_names())
    };
    if !names().any(is_caller) || names().any(is_broad) {
        return None;
    }
    let entity = Entity::new(
        if caller.is_role() {
            Kind::Role
        } else {
            Kind::User
        },
        caller.account,
        caller.name(),
    );
    let is_deletion = |change: &&Change| {
        matches!(change.edit, Edit::Deleted) && saved.time < change.time && change.time <= case.at
    };
    let deletion = case
        .world
        .history
        .changes_to(&entity)
        .rev()
        .find(is_deletion)?;
    let summary = format!(
        "The trust policy of {} still points to the {} that was deleted, not to the new one of that name; save the policy again.",
        Arn::name_of(&saved.name),
        caller.name()
    );
    let evidence = [
        case.world.cite_change(saved, ""),
        case.world.cite_change(deletion, ""),
    ];
    Some(Proof {
        summary: Some(summary),
        ..Proof::likely(Weight::Shows, evidence)
    })
}

pub(super) fn condition(case: &Case<'_>) -> Outcome {
    match judge_layer(case, Layer::Trust, misses_a_condition) {
        Outcome::Holds(proof) if proof.authorization.is_none() => SILENT,
        Outcome::Holds(proof) => with_condition(case, *proof).holds(),
        outcome => outcome,
    }
}

fn with_condition(case: &Case<'_>, proof: Proof) -> Proof {
    let condition = case
        .authorization()
        .and_then(|found| found.layer(Layer::Trust)?.deciding()?.condition());
    let Some(condition) = condition else {
        return proof;
    };
    let is_external_id = condition.key.eq_ignore_ascii_case("sts:ExternalId")
        && condition.operator == "StringEquals";
    let wanted = condition.wanted().next().filter(|_| is_external_id);
    wanted
        .into_iter()
        .fold(proof.with("condition_key", &condition.key), |proof, id| {
            proof.with("external_id", id)
        })
}

pub(super) fn lacks_tag_session(case: &Case<'_>) -> Outcome {
    if !is_about(case, "sts:TagSession") {
        return SILENT;
    }
    match judge_layer(case, Layer::Trust, |_| true) {
        Outcome::Fails(_) => judge_layer(case, Layer::Identity, |_| true),
        outcome => outcome,
    }
}

pub(super) fn caller_cannot_assume(case: &Case<'_>) -> Outcome {
    if is_about(case, "sts:TagSession") {
        return SILENT;
    }
    // Within one account a trust policy that names the caller needs nothing from the caller's own policies.
    let may_be_named = case.authorization().is_some_and(|found| {
        !found.request.is_cross_account() && found.stack.unseen.contains(&Layer::Trust)
    });
    match judge_layer(case, Layer::Identity, |result| result.deny != Truth::Yes) {
        Outcome::Holds(proof) if may_be_named => Proof {
            weight: Weight::Supports,
            confidence: Confidence::Possible,
            ..*proof
        }
        .holds(),
        outcome => outcome,
    }
}

pub(super) fn service_not_trusted(case: &Case<'_>, by_text: bool) -> Outcome {
    let text = case.symptom.text.to_ascii_lowercase();
    if !by_text
        && (case.symptom.facts.action.is_some()
            || !text.contains("assum") && !text.contains("trust"))
    {
        return SILENT;
    }
    let (Some(role), Some(service)) = (&case.about.role, &case.about.service_principal) else {
        return NEEDS_IAM;
    };
    let authorization = Arc::new(authorize(
        case.world,
        Request::new(service, "sts:AssumeRole", Some(role)),
        case.at,
        true,
    ));
    match authorization.layer(Layer::Trust) {
        Some(result) if result.blocks() == Truth::Yes => {
            // Some services also accept a regional principal.
            let stem = format!("{}.", service.trim_end_matches(".amazonaws.com"));
            let is_regional = result.nearest.as_ref().is_some_and(|cited| {
                cited.miss == Some(Miss::Principal)
                    && cited
                        .statement()
                        .principal_names()
                        .any(|name| name.starts_with(&stem))
            });
            if is_regional {
                SILENT
            } else {
                verdict(case, &authorization, result, Weight::Shows).holds()
            }
        }
        Some(result) if result.blocks() == Truth::No => {
            Outcome::Fails(format!("the role trusts {service}"))
        }
        Some(result) => Proof {
            confidence: Confidence::Possible,
            ..verdict(case, &authorization, result, Weight::Text)
        }
        .holds(),
        None => NEEDS_IAM,
    }
}
