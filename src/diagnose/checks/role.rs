//! Whether the role that a call names exists, and which one was meant.

use std::ops::Bound::{Excluded, Included, Unbounded};

use super::outcome::{Input, Outcome, Proof, Weight};
use crate::diagnose::case::Case;
use crate::diagnose::cite;
use crate::edit::EntityKind;
use crate::history::Sighting;
use crate::model::{Arn, Confidence};
use crate::state::Known;

/// How many typing errors may lie between a name and the role offered for it.
const MAX_TYPOS: usize = 2;
/// So many names on each side of it in the alphabet are compared, since each costs a microsecond.
const MAX_NEIGHBOURS: usize = 200;

fn sighting<'a>(case: &Case<'a>, role: Arn<'_>) -> Option<&'a Sighting> {
    let mut namesakes = case.state.history().sightings(role.name()).iter();
    namesakes.find(|seen| Arn::parse(&seen.arn).is_some_and(|seen| seen.same_identity(&role)))
}

/// A log shows it for the very time, and a file only for some time.
fn confidence_in(known: &Known<'_, bool>) -> Confidence {
    if known.change.is_some() {
        Confidence::Confirmed
    } else {
        Confidence::Likely
    }
}

pub(super) fn absent(case: &Case<'_>) -> Outcome {
    let Some(arn) = case.targets.role.as_deref() else {
        return Outcome::Silent;
    };
    let Some(role) = Arn::parse(arn) else {
        return Outcome::Silent;
    };
    let (name, account) = (role.name(), role.account);
    let identity = case.state.role(arn, case.at);
    let seen = sighting(case, role);
    let is_only_by_file = identity.stored.is_none() && identity.exists.change.is_none();
    match identity.exists.value {
        // An IAM file may be older than the role.
        Some(false) if is_only_by_file && seen.is_some_and(|seen| seen.last.time >= case.at) => {
            Outcome::Silent
        }
        Some(false) => {
            let in_file = match identity.stored.and_then(|stored| stored.created) {
                Some(created) => format!("{name} was created only at {created}"),
                None => match similar_role(case, role) {
                    Some(similar) => {
                        format!("account {account} has no role {name}, but it has {similar}")
                    }
                    None => format!("account {account} has no role {name}"),
                },
            };
            let proof =
                Proof::from_known(case, Weight::Decisive, &identity.exists, account, &in_file);
            proof.rated(confidence_in(&identity.exists)).holds()
        }
        Some(true) => match identity.stored.map(|stored| &stored.arn) {
            Some(real) if is_misspelt(role, real) => {
                let evidence =
                    cite::file(case.state, account, &format!("the role's ARN is {real}"));
                let summary = format!(
                    "There is no role {arn}: its ARN is {real}, and the path and letter case \
                     must match."
                );
                Proof::likely(Weight::Supports, [evidence])
                    .summarised(&summary)
                    .holds()
            }
            _ => Outcome::Fails(format!("{name} exists")),
        },
        None if seen.is_some_and(|seen| (seen.first.time..=seen.last.time).contains(&case.at)) => {
            Outcome::Fails(format!("{name} was assumed before and after"))
        }
        None => Outcome::Needs(Input::Iam),
    }
}

fn is_misspelt(given: Arn<'_>, real: &str) -> bool {
    given.kind() == "role" && Arn::parse(real).is_some_and(|real| real.resource != given.resource)
}

fn similar_role<'a>(case: &Case<'a>, role: Arn<'_>) -> Option<&'a str> {
    let roles = &case.state.account(role.account)?.roles;
    let sought = role.name();
    let before = roles.range::<str, _>((Unbounded, Excluded(sought))).rev();
    let after = roles.range::<str, _>((Included(sought), Unbounded));
    let neighbours = before
        .take(MAX_NEIGHBOURS)
        .chain(after.take(MAX_NEIGHBOURS));
    let (typos, closest) = neighbours
        .filter(|(name, _)| name.len().abs_diff(sought.len()) <= MAX_TYPOS)
        .map(|(name, _)| (strsim::osa_distance(name, sought), name))
        .min()?;
    (typos <= MAX_TYPOS).then_some(closest)
}

/// A member account gets one of two roles, depending on how it was made.
pub(super) fn other_org_role(case: &Case<'_>) -> Outcome {
    let Some(role) = case.targets.role.as_deref().and_then(Arn::parse) else {
        return Outcome::Silent;
    };
    let other_name = match role.name() {
        "AWSControlTowerExecution" => "OrganizationAccountAccessRole",
        "OrganizationAccountAccessRole" => "AWSControlTowerExecution",
        _ => return Outcome::Silent,
    };
    let asked = case
        .state
        .identity(EntityKind::Role, role.account, role.name(), case.at)
        .exists;
    if asked.value == Some(true) || (asked.change.is_none() && sighting(case, role).is_some()) {
        return Outcome::Fails(format!("{} exists too", role.name()));
    }
    let weight = if asked.value == Some(false) {
        Weight::Decisive
    } else {
        Weight::Supports
    };
    let other = Arn::iam(role.partition, role.account, "role", other_name);
    let exists = case.state.role(&other, case.at).exists;
    let proof = match (
        Arn::parse(&other).and_then(|other| sighting(case, other)),
        exists.value,
    ) {
        (Some(seen), _) => Proof::likely(weight, [cite::sighting(case.state, seen)]),
        (None, Some(true)) => {
            let in_file = format!("account {} has {other_name}", role.account);
            Proof::from_known(case, weight, &exists, role.account, &in_file)
        }
        (None, Some(false)) => {
            return Outcome::Fails(format!("the account has no {other_name} either"));
        }
        (None, None) => return Outcome::Needs(Input::Iam),
    };
    proof
        .rated(confidence_in(&asked))
        .with("other_role", other_name)
        .holds()
}
