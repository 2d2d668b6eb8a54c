//! Logged events and IAM files as a finding's evidence.

use crate::edit::{Change, EditKind, EntityKind};
use crate::history::{Sighting, Stamp};
use crate::model::{Arn, Evidence};
use crate::state::IamState;
use crate::text::printable;

pub(super) fn event(state: IamState<'_>, stamp: Stamp, text: &str) -> Evidence {
    Evidence {
        time: Some(stamp.time),
        text: printable(text).into_owned(),
        event_id: state.history().id_text(stamp.id),
    }
}

/// Who changed what.
pub(super) fn change(state: IamState<'_>, change: &Change) -> Evidence {
    change_with(state, change, "")
}

pub(super) fn change_with(state: IamState<'_>, change: &Change, remark: &str) -> Evidence {
    let mut who = Arn::name_of(&change.actor).to_owned();
    if let Some(session) = Arn::parse(&change.session).and_then(|arn| arn.session()) {
        // `--redact` knows a session's name by this form.
        who += &format!(" (session {session})");
    }
    let text = format!(
        "{}: {who} {}{remark}",
        change.operation,
        what_changed(change)
    );
    event(
        state,
        Stamp {
            time: change.time,
            id: change.id,
        },
        &text,
    )
}

pub(super) fn sighting(state: IamState<'_>, seen: &Sighting) -> Evidence {
    event(
        state,
        seen.first,
        &format!("{} succeeded with {}", seen.operation, seen.arn),
    )
}

/// What the account's IAM file shows.
pub(super) fn file(state: IamState<'_>, account: &str, text: &str) -> Evidence {
    let text = match state
        .account(account)
        .and_then(|account| account.captured_at)
    {
        Some(time) => format!("IAM's state at {time}: {text}"),
        None => format!("IAM's state: {text}"),
    };
    Evidence::stated(printable(&text))
}

fn entity_in_words(change: &Change) -> String {
    use EntityKind::*;
    let name = Arn::name_of(&change.name);
    match change.edit.entity.kind() {
        Role => format!("role {name}"),
        User => format!("user {name}"),
        Group => format!("group {name}"),
        Profile => format!("instance profile {name}"),
        Policy => format!("policy {name}"),
        Provider => format!("OIDC provider {}", change.name),
        Key => format!("key {name}"),
        Bucket => format!("bucket {name}"),
        Alias | Account | Organization | ScpLevel | RcpLevel => name.to_owned(),
    }
}

fn what_changed(change: &Change) -> String {
    use EditKind::*;
    let it = entity_in_words(change);
    match (&change.edit.kind, change.edit.entity.kind()) {
        (Created { .. }, _) => format!("created {it}"),
        (Deleted, _) => format!("deleted {it}"),
        (PutDocument(_), EntityKind::Role) => format!("replaced the trust policy of {it}"),
        (PutDocument(_), EntityKind::Policy) | (Granted | Other, _) => format!("changed {it}"),
        (PutDocument(_), _) => format!("replaced the policy of {it}"),
        (DeleteDocument, _) => format!("removed the policy of {it}"),
        (PutInline { name, .. }, _) => format!("put the inline policy {name} on {it}"),
        (DeleteInline(name), _) => format!("deleted the inline policy {name} of {it}"),
        (Attach(policy), _) => format!("attached {} to {it}", Arn::name_of(policy)),
        (Detach(policy), _) => format!("detached {} from {it}", Arn::name_of(policy)),
        (PutBoundary(policy), _) => format!("set the boundary {} on {it}", Arn::name_of(policy)),
        (DeleteBoundary, _) => format!("removed the boundary of {it}"),
        (Link(role), EntityKind::Profile) => format!("added role {role} to {it}"),
        (Unlink(role), EntityKind::Profile) => format!("removed role {role} from {it}"),
        (Link(key), EntityKind::Alias) => format!("pointed {it} at {key}"),
        (Link(group), _) => format!("added {it} to group {group}"),
        (Unlink(group), _) => format!("removed {it} from group {group}"),
        (KeyState(state), _) => format!("set {it} to {}", state.as_str()),
        (BlocksPublicAccess(true), _) => format!("turned Block Public Access on for {it}"),
        (BlocksPublicAccess(false), _) => format!("turned Block Public Access off for {it}"),
    }
}
