//! Logged events as evidence.

use super::case::Case;
use super::episode::Episode;
use super::world::World;
use crate::text::{counted, printable, shorten};
use crate::model::{Arn, EventId, Evidence, Occurrence, Time};
use crate::trail::{Change, Edit, Kind, Sighting};

const MAX_CHANGES: usize = 4;

impl World<'_> {
    pub(super) fn cite(&self, time: Time, id: EventId, text: &str) -> Evidence {
        Evidence {
            time: Some(time),
            text: printable(text).into_owned(),
            event_id: self.history.id_text(id),
        }
    }

    /// Who changed what, followed by `remark`.
    pub(super) fn cite_change(&self, change: &Change, remark: &str) -> Evidence {
        let session = Arn::parse(&change.session)
            .and_then(|arn| arn.session())
            .map(|session| format!(" (session {session})"));
        let who = format!(
            "{}{}",
            Arn::name_of(&change.actor),
            session.unwrap_or_default()
        );
        self.cite(
            change.time,
            change.id,
            &format!(
                "{}: {who} {}{remark}",
                change.operation,
                what_changed(change)
            ),
        )
    }

    pub(super) fn cite_sighting(&self, sighting: &Sighting) -> Evidence {
        self.cite(
            sighting.first.time,
            sighting.first.id,
            &format!("{} succeeded with {}", sighting.operation, sighting.arn),
        )
    }

    /// Evidence from the account's IAM file.
    pub(super) fn cite_file(&self, account: &str, text: &str) -> Evidence {
        let captured = self
            .account(account)
            .and_then(|account| account.captured_at)
            .map(|time| format!(" at {time}"));
        Evidence::stated(printable(&format!(
            "IAM's state{}: {text}",
            captured.unwrap_or_default()
        )))
    }
}

fn what_changed(change: &Change) -> String {
    let noun = match change.entity.kind() {
        Kind::Role => "role ",
        Kind::User => "user ",
        Kind::Group => "group ",
        Kind::Profile => "instance profile ",
        Kind::Policy => "policy ",
        Kind::Provider => "OIDC provider ",
        Kind::Key => "key ",
        Kind::Bucket => "bucket ",
        Kind::Alias | Kind::Account | Kind::Organization => "",
    };
    let name = if change.entity.kind() == Kind::Provider {
        &change.name
    } else {
        Arn::name_of(&change.name)
    };
    let it = format!("{noun}{name}");
    match (&change.edit, change.entity.kind()) {
        (Edit::Created { .. }, _) => format!("created {it}"),
        (Edit::Deleted, _) => format!("deleted {it}"),
        (Edit::Document(_), Kind::Role) => format!("replaced the trust policy of {it}"),
        (Edit::Document(_), Kind::Policy) => format!("changed {it}"),
        (Edit::Document(_), _) => format!("replaced the policy of {it}"),
        (Edit::DocumentRemoved, _) => format!("removed the policy of {it}"),
        (Edit::PutInline(policy, _), _) => format!("put the inline policy {policy} on {it}"),
        (Edit::DeleteInline(policy), _) => format!("deleted the inline policy {policy} of {it}"),
        (Edit::Attach(policy), _) => format!("attached {} to {it}", Arn::name_of(policy)),
        (Edit::Detach(policy), _) => format!("detached {} from {it}", Arn::name_of(policy)),
        (Edit::Boundary(Some(policy)), _) => {
            format!("set the boundary {} on {it}", Arn::name_of(policy))
        }
        (Edit::Boundary(None), _) => format!("removed the boundary of {it}"),
        (Edit::Link(role), Kind::Profile) => format!("added role {role} to {it}"),
        (Edit::Unlink(role), Kind::Profile) => format!("removed role {role} from {it}"),
        (Edit::Link(key), Kind::Alias) => format!("pointed {it} at {key}"),
        (Edit::Link(group), _) => format!("added {it} to group {group}"),
        (Edit::Unlink(group), _) => format!("removed {it} from group {group}"),
        (Edit::KeyState(state), _) => format!("set {it} to {state}"),
        (Edit::BlocksPublicAccess(blocks), _) => {
            format!(
                "turned Block Public Access {} for {it}",
                if *blocks { "on" } else { "off" }
            )
        }
        (Edit::Granted | Edit::Other, _) => format!("changed {it}"),
    }
}

/// When it worked, what changed, when it failed and when it recovered. `occurrences` are those of the whole finding.
pub(super) fn story(
    case: &Case<'_>,
    episode: Episode<'_>,
    occurrences: &[Occurrence],
) -> Vec<Evidence> {
    let (world, event) = (case.world, &episode.failure.event);
    let mut evidence = Vec::new();
    evidence.extend(episode.worked.map(|worked| {
        world.cite(
            worked.time,
            worked.id,
            &format!("{} last worked", event.operation),
        )
    }));
    let breaking = case.breaking_changes();
    let elsewhere = (!breaking.is_empty())
        .then(|| episode.worked_on_another(world))
        .flatten();
    evidence.extend(elsewhere.map(|worked| {
        world.cite(
            worked.time,
            worked.id,
            &format!("{} last worked, on another resource", event.operation),
        )
    }));
    evidence.extend(
        breaking
            .iter()
            .rev()
            .take(MAX_CHANGES)
            .rev()
            .map(|(change, _)| world.cite_change(change, "")),
    );
    let own: Vec<_> = episode
        .occurrences
        .iter()
        .filter(|own| occurrences.binary_search(own).is_ok())
        .take(1)
        .collect();
    let first = own.first().map_or(episode.occurrences[0], |first| **first);
    let words = crate::message::without_trailer(&event.message);
    // The finding's summary already says what the standard sentence does.
    let words = words
        .find(" is not authorized to perform")
        .map_or(words, |at| words[at..].trim_start_matches(" is "));
    let separator = if words.is_empty() { "" } else { ": " };
    evidence.push(world.cite(
        first.time,
        first.id,
        &format!(
            "{} failed with {}{separator}{}",
            event.operation,
            event.error_code,
            shorten(words, 400)
        ),
    ));
    if let Some(last) = occurrences.last().filter(|last| last.id != first.id) {
        evidence.push(world.cite(
            last.time,
            last.id,
            &format!("The last of {}", counted(occurrences.len(), "failure")),
        ));
    }
    evidence.extend(
        case.mending_changes()
            .iter()
            .take(MAX_CHANGES)
            .map(|(change, _)| world.cite_change(change, "")),
    );
    if let Some(recovered) = episode.recovered {
        let text = format!(
            "{} worked, {} after the last failure",
            event.operation,
            recovered.time.after(episode.last())
        );
        evidence.push(world.cite(recovered.time, recovered.id, &text));
    }
    evidence
}
