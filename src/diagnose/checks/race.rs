//! A race is a relevant change, a failure within seconds, then the same call working with no fix between.

use super::outcome::{NEEDS_LOGS, Outcome, Proof, SILENT, Weight};
use crate::diagnose::case::Case;
use crate::diagnose::episode::Episode;
use crate::model::{Arn, Confidence, Layer, Time, arns_in};
use crate::policy::{Level, Stack, Truth, evaluate};
use crate::trail::{Change, Edit, Entity, Kind};

/// The first failure follows the change within this.
const ONSET_SECONDS: i64 = 60;
/// Failures that go on longer after the change are no race.
const LONGEST_SECONDS: i64 = 180;
/// A success this soon leaves little room for a fix that the logs do not show.
const PROMPT_RECOVERY_SECONDS: i64 = 300;

pub(super) fn race(case: &Case<'_>, by_text: bool) -> Outcome {
    let Some(episode) = case.episode else {
        return if by_text { NEEDS_LOGS } else { SILENT };
    };
    if episode.last().0 - episode.first().0 > LONGEST_SECONDS {
        return Outcome::Fails(format!(
            "the failures went on for {}",
            episode.last().after(episode.first())
        ));
    }
    let Some(change) = enabling_change(case, episode, by_text) else {
        return why_not(case, episode);
    };
    if episode.last().0 - change.time.0 > LONGEST_SECONDS {
        return Outcome::Fails(format!(
            "it still failed {} after the change",
            episode.last().after(change.time)
        ));
    }
    let later = case.changes(
        Time(episode.first().0 + 1),
        Time(episode.last().0 + LONGEST_SECONDS),
    );
    if !case.mending_changes().is_empty()
        || episode.recovered.is_none() && later.iter().any(|(later, _)| later.edit.may_enable())
    {
        return Outcome::Fails("something was changed after the failure".into());
    }

    let (operation, gap) = (
        &episode.failure.event.operation,
        episode.first().after(change.time),
    );
    let came = format!(
        "{operation} came {gap} after {} on {}",
        change.operation,
        Arn::name_of(&change.name)
    );
    let evidence = [case.world.cite_change(change, "")];
    let proof = match episode.recovered {
        Some(recovered) => {
            let is_sure = recovered.time.0 - change.time.0 <= PROMPT_RECOVERY_SECONDS
                && !case.about.is_inferred;
            let summary = format!(
                "{came}, before IAM had propagated it, and worked {} later with nothing changed.",
                recovered.time.after(episode.last())
            );
            Proof {
                summary: Some(summary),
                ..Proof::new(
                    Weight::ResolvedRace,
                    if is_sure {
                        Confidence::Confirmed
                    } else {
                        Confidence::Likely
                    },
                    evidence,
                )
            }
        }
        None if episode.last().0 - change.time.0 > ONSET_SECONDS => {
            Proof::new(Weight::Text, Confidence::Possible, evidence)
        }
        None => Proof {
            summary: Some(format!(
                "{came}, probably before IAM had propagated it; the logs show no later attempt."
            )),
            ..Proof::likely(Weight::OpenRace, evidence)
        },
    };
    proof.holds()
}

/// The latest change, shortly before the first failure, that the call needed.
fn enabling_change<'w>(case: &Case<'w>, episode: Episode<'w>, by_text: bool) -> Option<&'w Change> {
    let symptom = &case.symptom;
    let may_lag = symptom.denied
        && !symptom.explicit_deny
        && matches!(
            symptom.layer,
            None | Some(Layer::Identity | Layer::Trust | Layer::Resource)
        );
    let is_missing = symptom.codes.iter().any(|code| {
        code.contains("notfound") || code.starts_with("nosuch") || code.contains("invalidkms")
    });
    let is_vague = episode.recovered.is_some()
        && symptom
            .codes
            .iter()
            .any(|code| code.starts_with("invalid") || code.starts_with("validation"));
    if !by_text && !may_lag && !is_missing && !is_vague {
        return None;
    }
    let (from, to) = (Time(episode.first().0 - ONSET_SECONDS), episode.first());
    let mut changes: Vec<_> = case
        .changes(from, to)
        .into_iter()
        .map(|(change, _)| change)
        .collect();
    if by_text && !symptom.denied {
        changes.extend(new_principals(case, episode, from));
    }
    let count = changes.len();
    changes.retain(|change| episode.recovered.is_some() || !falls_short(case, change));
    // What was created just before a policy that falls short is not what the call lacks.
    if changes.len() < count {
        changes.retain(|change| !matches!(change.edit, Edit::Created { .. }));
    }
    if changes
        .iter()
        .max_by_key(|change| (change.time, change.edit.may_enable()))
        .is_some_and(|latest| !latest.edit.may_enable())
    {
        return None;
    }
    changes.retain(|change| {
        // A key made in another account or region is not late in coming to this one.
        let sought = case.about.key.as_deref().and_then(Arn::parse);
        let is_elsewhere = matches!(change.entity.kind(), Kind::Key | Kind::Alias)
            && sought
                .is_some_and(|key| key.account != change.account || key.region != change.region);
        // A call that worked before the change did not need it, unless the entity was made anew.
        let broke_it = episode.worked.is_some()
            && episode.recovered.is_none()
            && matches!(
                change.edit,
                Edit::Document(_) | Edit::PutInline(..) | Edit::Attach(_)
            );
        // A new profile is of no use until it has a role, nor a new caller until it has a policy.
        let is_bare = matches!(change.edit, Edit::Created { .. })
            && episode.recovered.is_none()
            && (change.entity.kind() == Kind::Profile || change.entity.kind() == Kind::Bucket);
        change.edit.may_enable() && !is_elsewhere && !broke_it && !is_bare
    });
    changes
        .into_iter()
        .max_by_key(|change| (change.time, !matches!(change.edit, Edit::Created { .. })))
}

/// Whether the change gave the caller a policy that is known not to allow the request that the message names.
fn falls_short<'w>(case: &Case<'w>, change: &'w Change) -> bool {
    let facts = &case.symptom.facts;
    let is_exact =
        facts.action.is_some() && facts.resource.as_deref().and_then(Arn::parse).is_some();
    let Some(authorization) = case.authorization().filter(|_| is_exact) else {
        return false;
    };
    let policy = match (&change.edit, change.entity.kind()) {
        (Edit::PutInline(name, document), _) => case.world.policy(name, document),
        (Edit::Attach(arn), _) => case.world.managed_policy(arn, case.at),
        (Edit::Document(_), Kind::Policy) => case.world.managed_policy(&change.name, case.at),
        _ => None,
    };
    policy.is_some_and(|policy| {
        let alone = Stack {
            levels: vec![Level::new(Layer::Identity, "", vec![policy])],
            unseen: Vec::new(),
        };
        let layers = evaluate(&authorization.request, &alone).layers;
        layers
            .iter()
            .any(|result| result.layer == Layer::Identity && result.allow == Truth::No)
    })
}

/// Roles and users, just created, that the refused document names; or, when the record names nothing, that the caller made.
fn new_principals<'w>(
    case: &Case<'w>,
    episode: Episode<'w>,
    from: Time,
) -> impl Iterator<Item = &'w Change> {
    let event = &episode.failure.event;
    let text = format!("{} {}", event.message, event.parameters);
    let named: Vec<_> = arns_in(&text)
        .filter_map(Arn::parse)
        .filter(|arn| arn.service == "iam")
        .map(|arn| {
            Entity::new(
                if arn.is_role() {
                    Kind::Role
                } else {
                    Kind::User
                },
                arn.account,
                arn.name(),
            )
        })
        .collect();
    let names_nothing = event.parameters.is_null()
        && named.is_empty()
        && case.about.role.is_none()
        && case.about.profile.is_none()
        && episode.recovered.is_some();
    case.world
        .history
        .changes_between(from, episode.first())
        .iter()
        .filter(move |change| {
            let is_principal = matches!(change.edit, Edit::Created { .. })
                && matches!(change.entity.kind(), Kind::Role | Kind::User);
            let may_be_it = || {
                change.actor == event.actor
                    && episode.may_be_about(case.world, change.entity.kind(), &change.name)
            };
            is_principal && (named.contains(&change.entity) || names_nothing && may_be_it())
        })
}

/// A missing event proves nothing, but an old one does.
fn why_not(case: &Case<'_>, episode: Episode<'_>) -> Outcome {
    let is_about = |change: &Change| {
        change.entity.kind() != Kind::Organization
            && !change.actor.is_empty()
            && Some(change.name.as_str()) != case.caller().map(|caller| caller.name())
    };
    match case
        .changes(Time::MIN, episode.first())
        .iter()
        .rev()
        .find(|(change, _)| is_about(change))
    {
        Some((change, _)) => Outcome::Fails(format!(
            "the last change came {} before the failure",
            episode.first().after(change.time)
        )),
        None => NEEDS_LOGS,
    }
}
