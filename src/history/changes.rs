//! The logged changes of all batches, in time order and by entity.

use foldhash::HashMap;
use polars::prelude::*;
use rayon::prelude::*;

use super::edits::read_change;
use super::timeline::{Index, Timeline};
use crate::edit::{Change, EditKind, Entity, EntityKind};
use crate::model::Time;
use crate::trail::Stamp;
use crate::trail::columns::{Call, ChangeCall};

#[derive(Default)]
pub(super) struct Changes {
    all: Vec<Change>,
    by_entity: HashMap<Entity, Index>,
    untouched: Index,
    /// When a role was put into a profile, by account and role name.
    into_profiles: HashMap<(String, String), Vec<usize>>,
}

impl Changes {
    pub fn gather(frames: Vec<DataFrame>) -> PolarsResult<Self> {
        let mut all = Vec::new();
        for frame in frames.iter().filter(|frame| frame.height() > 0) {
            let (stamps, calls, details) = (
                Stamp::all_in(frame)?,
                Call::texts(frame)?,
                ChangeCall::texts(frame)?,
            );
            all.par_extend((0..calls.len()).into_par_iter().filter_map(|row| {
                let call = Call::from_values(calls.row(row));
                read_change(
                    stamps.at(row),
                    call,
                    ChangeCall::from_values(details.row(row)),
                )
            }));
        }
        all.par_sort_by(|one, other| identity(one).cmp(&identity(other)));
        all.dedup_by(|one, other| identity(one) == identity(other));

        let mut positions = HashMap::<_, Vec<_>>::default();
        let mut into_profiles = HashMap::<_, Vec<_>>::default();
        for (position, Change { edit, account, .. }) in all.iter().enumerate() {
            positions.entry(&edit.entity).or_default().push(position);
            if let (EntityKind::Profile, EditKind::Link(role)) = (edit.entity.kind(), &edit.kind) {
                into_profiles
                    .entry((account.clone(), role.clone()))
                    .or_default()
                    .push(position);
            }
        }
        let by_entity = positions
            .into_iter()
            .map(|(entity, own)| (entity.clone(), Index::new(&all, own)))
            .collect();
        Ok(Self {
            all,
            by_entity,
            untouched: Index::default(),
            into_profiles,
        })
    }

    pub fn to(&self, entity: &Entity) -> Timeline<'_> {
        Timeline {
            changes: &self.all,
            index: self.by_entity.get(entity).unwrap_or(&self.untouched),
        }
    }

    pub fn between(&self, from: Time, to: Time) -> &[Change] {
        let changes = &self.all[..self.all.partition_point(|change| change.time <= to)];
        &changes[changes.partition_point(|change| change.time < from)..]
    }

    pub fn last_into_profile(&self, account: &str, role: &str, at: Time) -> Option<&Change> {
        let positions = self.into_profiles.get(&(account.into(), role.into()))?;
        let done = positions.partition_point(|&position| self.all[position].time <= at);
        Some(&self.all[*positions[..done].last()?])
    }
}

/// The order of changes, and what makes two records one. An id alone may be a mask.
fn identity(change: &Change) -> impl Ord {
    let Change {
        time,
        id,
        edit,
        operation,
        ..
    } = change;
    (
        time,
        edit.kind.order_in_a_second(),
        id,
        &edit.entity,
        operation,
        edit.kind.object(),
    )
}
