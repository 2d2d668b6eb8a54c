//! An instance profile at one moment.

use super::iam_state::{IamState, is_created_after};
use super::known::Known;
use crate::edit::{Change, EditKind, Entity, EntityKind};
use crate::model::Time;
use crate::snapshot::Listing;

/// A profile holds one role at most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Occupant<'a> {
    Nobody,
    /// By name or ARN.
    Role(&'a str),
}

#[derive(Default)]
pub(crate) struct ProfileState<'a> {
    pub exists: Known<'a, bool>,
    pub occupant: Known<'a, Occupant<'a>>,
}

impl<'a> IamState<'a> {
    pub fn profile(&self, account: &str, name: &str, at: Time) -> ProfileState<'a> {
        let owner = self.account(account);
        let stored = owner.and_then(|owner| owner.instance_profiles.named(name));
        let resource = format!("instance-profile/{name}");
        let mut state = match stored {
            Some(stored) if is_created_after(stored.created, at) => ProfileState::absent(None),
            Some(stored) => ProfileState::holding(
                None,
                stored
                    .role
                    .as_deref()
                    .map_or(Occupant::Nobody, Occupant::Role),
            ),
            None if self.is_absent(account, Listing::InstanceProfiles, &resource) => {
                ProfileState::absent(None)
            }
            None => ProfileState::default(),
        };
        // Each change to a profile settles all of its state, so only the nearest one counts.
        let entity = Entity::new(EntityKind::Profile, account, name);
        let changes = self.changes_around(&entity, at, stored.and(owner), []);
        if let Some(&last) = changes.earlier.last() {
            state = ProfileState::after(&last.edit.kind, Some(last));
        } else if let Some(&next) = changes.later.first() {
            state = ProfileState::before(next);
        }
        match self.edits_to(&entity).last() {
            Some(edit) => ProfileState::after(&edit.kind, None),
            None => state,
        }
    }
}

impl<'a> ProfileState<'a> {
    fn absent(change: Option<&'a Change>) -> Self {
        Self {
            exists: Known::by(change, false),
            occupant: Known::default(),
        }
    }

    fn holding(change: Option<&'a Change>, occupant: Occupant<'a>) -> Self {
        Self {
            exists: Known::by(change, true),
            occupant: Known::by(change, occupant),
        }
    }

    fn before(change: &'a Change) -> Self {
        match &change.edit.kind {
            EditKind::Created { .. } => Self::absent(Some(change)),
            EditKind::Unlink(role) => Self::holding(Some(change), Occupant::Role(role)),
            // It must be empty to take a role, and to be deleted.
            _ => Self::holding(Some(change), Occupant::Nobody),
        }
    }

    fn after(edit: &'a EditKind, change: Option<&'a Change>) -> Self {
        match edit {
            EditKind::Deleted => Self::absent(change),
            EditKind::Link(role) => Self::holding(change, Occupant::Role(role)),
            _ => Self::holding(change, Occupant::Nobody),
        }
    }

    pub fn role(&self) -> Option<&'a str> {
        match self.occupant.value? {
            Occupant::Role(role) => Some(role),
            Occupant::Nobody => None,
        }
    }
}
