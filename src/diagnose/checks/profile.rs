//! Instance profiles that are empty or absent.

use super::outcome::{Input, Outcome, Proof, Weight};
use crate::diagnose::case::Case;
use crate::diagnose::cite;
use crate::edit::{EditKind, EntityKind};
use crate::model::{Arn, Confidence, Evidence};
use crate::snapshot::Account;
use crate::state::Occupant;

#[derive(Clone, Copy)]
struct Sought<'c> {
    name: &'c str,
    account: &'c str,
}

impl<'c> Sought<'c> {
    fn new(case: &'c Case<'_>) -> Option<Self> {
        // A denial that names its action is about that action.
        if case.names_its_action() {
            return None;
        }
        let mut accounts = case.state.accounts();
        let account = match case.account() {
            // A paste often gives no account, and then the only one known stands in.
            "" if accounts.len() == 1 => accounts.next()?.0,
            "" => return None,
            account => account,
        };
        Some(Self {
            name: case.targets.profile.as_deref()?,
            account,
        })
    }
}

pub(super) fn empty(case: &Case<'_>) -> Outcome {
    let Some(sought @ Sought { name, account }) = Sought::new(case) else {
        return Outcome::Needs(Input::Iam);
    };
    let profile = case.state.profile(account, name, case.at);
    match profile.occupant.value {
        Some(Occupant::Nobody) => {
            let in_file = format!("the instance profile {name} has no role");
            let proof =
                Proof::from_known(case, Weight::Decisive, &profile.occupant, account, &in_file);
            match profile.occupant.change.map(|change| &change.edit.kind) {
                Some(EditKind::Unlink(role) | EditKind::Link(role)) => {
                    proof.with("role_name", role).holds()
                }
                _ => proof.holds(),
            }
        }
        Some(Occupant::Role(role)) => {
            Outcome::Fails(format!("{name} holds the role {}", Arn::name_of(role)))
        }
        None if profile.exists.value == Some(false) => {
            Outcome::Fails(format!("there is no profile {name}"))
        }
        None => under_no_role(case, sought),
    }
}

pub(super) fn absent(case: &Case<'_>, by_text: bool) -> Outcome {
    let Some(sought @ Sought { name, account }) = Sought::new(case) else {
        return Outcome::Needs(Input::Iam);
    };
    let exists = case.state.profile(account, name, case.at).exists;
    if exists.value == Some(true) {
        return Outcome::Fails(format!("the profile {name} exists"));
    }
    let holder = profile_holding(case, sought);
    let role = case
        .state
        .identity(EntityKind::Role, account, name, case.at)
        .exists;
    let proof = if exists.value == Some(false) {
        Proof::from_known(
            case,
            Weight::Decisive,
            &exists,
            account,
            &format!("there is no instance profile {name}"),
        )
    } else if holder.is_some() {
        Proof::likely(Weight::Shows, [])
    } else if by_text && role.value == Some(true) && role.change.is_some() {
        // The console makes a profile along with a role, and the API does not.
        Proof::from_known(case, Weight::Supports, &role, account, "")
    } else {
        return under_no_role(case, sought);
    };
    let Some((profile, evidence)) = holder else {
        return proof.holds();
    };
    let mut proof = proof.with("real_profile", profile);
    proof.evidence.push(evidence);
    proof.holds()
}

/// Where the name is really a role's: the profile that holds it, with what shows that.
fn profile_holding<'a>(
    case: &Case<'a>,
    Sought { name, account }: Sought<'_>,
) -> Option<(&'a str, Evidence)> {
    let logged = case
        .state
        .history()
        .last_into_profile(account, name, case.at);
    if let Some(change) = logged {
        return Some((&change.name, cite::change(case.state, change)));
    }
    let profile = case.state.account(account)?.profile_holding(name)?;
    let in_file = format!("{name} is a role, in the instance profile {profile}");
    Some((profile, cite::file(case.state, account, &in_file)))
}

/// Authorization details list profiles only under their roles, so one that is not there is empty
/// or absent.
fn under_no_role(case: &Case<'_>, Sought { name, account }: Sought<'_>) -> Outcome {
    if !case
        .state
        .account(account)
        .is_some_and(Account::has_details)
    {
        return Outcome::Needs(Input::Iam);
    }
    let text = format!("no role is in a profile named {name}, so it is empty or absent");
    Proof::likely(Weight::Supports, [cite::file(case.state, account, &text)])
        .rated(Confidence::Possible)
        .holds()
}
