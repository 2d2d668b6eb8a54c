//! Instance profiles that are empty or absent.

use super::outcome::{NEEDS_IAM, Outcome, Proof, Weight};
use crate::diagnose::case::Case;
use crate::model::{Arn, Confidence, Time};
use crate::snapshot::Listing;
use crate::trail::{Edit, Kind};

/// The profile's name and account. A paste often gives no account, and then the only one known stands in.
fn subject<'c>(case: &'c Case<'_>) -> Option<(&'c str, &'c str)> {
    let accounts = &case.world.snapshot.accounts;
    let only = accounts
        .keys()
        .next()
        .filter(|_| accounts.len() == 1)
        .map(String::as_str);
    let account = Some(case.account())
        .filter(|account| !account.is_empty())
        .or(only)?;
    // A denial that names its action is about that action.
    Some((
        case.about
            .profile
            .as_deref()
            .filter(|_| case.symptom.facts.action.is_none())?,
        account,
    ))
}

/// Authorization details list profiles only under their roles, so one that is not there is empty or absent.
fn under_no_role(case: &Case<'_>, name: &str, account: &str) -> Outcome {
    let has_details = case.world.account(account).is_some_and(|own| {
        own.complete.contains(&Listing::Roles) && own.roles.values().all(|role| role.policies_known)
    });
    let evidence = case.world.cite_file(
        account,
        &format!("no role is in a profile named {name}, so it is empty or absent"),
    );
    if has_details {
        Proof::new(Weight::Supports, Confidence::Possible, [evidence]).holds()
    } else {
        NEEDS_IAM
    }
}

pub(super) fn empty(case: &Case<'_>) -> Outcome {
    let Some((name, account)) = subject(case) else {
        return NEEDS_IAM;
    };
    let state = case.world.profile(account, name, case.at);
    match (state.exists.value, state.role.value) {
        (_, Some(None)) => {
            let proof = Proof::from_known(
                case,
                Weight::Decisive,
                &state.role,
                account,
                &format!("the instance profile {name} has no role"),
            );
            match state.role.change.map(|change| &change.edit) {
                Some(Edit::Unlink(role) | Edit::Link(role)) => {
                    proof.with("role_name", role).holds()
                }
                _ => proof.holds(),
            }
        }
        (_, Some(Some(role))) => {
            Outcome::Fails(format!("{name} holds the role {}", Arn::name_of(role)))
        }
        (Some(false), _) => Outcome::Fails(format!("there is no profile {name}")),
        _ => under_no_role(case, name, account),
    }
}

pub(super) fn absent(case: &Case<'_>, by_text: bool) -> Outcome {
    let Some((name, account)) = subject(case) else {
        return NEEDS_IAM;
    };
    let exists = case.world.profile(account, name, case.at).exists;
    if exists.value == Some(true) {
        return Outcome::Fails(format!("the profile {name} exists"));
    }
    let role = case
        .world
        .identity(Kind::Role, account, name, case.at)
        .exists;
    let stored = case
        .world
        .account(account)
        .into_iter()
        .flat_map(|account| &account.instance_profiles);
    let stored = stored
        .filter(|(_, profile)| profile.role.as_deref().map(Arn::name_of) == Some(name))
        .map(|(profile, _)| (profile, None));
    let logged = case
        .world
        .history
        .changes_between(Time::MIN, case.at)
        .iter()
        .rev();
    let logged = logged.filter(|change| {
        change.account == account
            && change.entity.kind() == Kind::Profile
            && matches!(&change.edit, Edit::Link(role) if role == name)
    });
    let real = logged
        .map(|change| (&change.name, Some(change)))
        .chain(stored)
        .next();

    let mut proof = match (exists.value, real) {
        (Some(false), _) => Proof::from_known(
            case,
            Weight::Decisive,
            &exists,
            account,
            &format!("there is no instance profile {name}"),
        ),
        (_, Some(_)) => Proof::likely(Weight::Shows, []),
        // The console makes a profile along with a role, and the API does not.
        _ if by_text && role.value == Some(true) && role.change.is_some() => {
            Proof::from_known(case, Weight::Supports, &role, account, "")
        }
        _ => return under_no_role(case, name, account),
    };
    if let Some((real, change)) = real {
        let in_file = || {
            case.world.cite_file(
                account,
                &format!("{name} is a role, in the instance profile {real}"),
            )
        };
        proof
            .evidence
            .push(change.map_or_else(in_file, |change| case.world.cite_change(change, "")));
        proof = proof.with("real_profile", real);
    }
    proof.holds()
}
