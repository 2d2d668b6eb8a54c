//! One run of the same logged failure, and the successes around it.

use super::world::World;
use crate::model::{Event, Occurrence, Symptom, Time};
use crate::trail::{Failure, Kind, Stamp, name_key};

#[derive(Clone, Copy)]
pub(super) struct Episode<'w> {
    pub failure: &'w Failure,
    /// Never empty.
    pub occurrences: &'w [Occurrence],
    /// The same call's last success before the first failure.
    pub worked: Option<Stamp>,
    /// Its first success after the last failure.
    pub recovered: Option<Stamp>,
}

impl<'w> Episode<'w> {
    pub fn new(
        world: &World<'w>,
        symptom: &Symptom,
        failure: &'w Failure,
        occurrences: &'w [Occurrence],
    ) -> Self {
        let (first, last) = (occurrences[0], occurrences[occurrences.len() - 1]);
        let around = |occurrence: Occurrence, time| {
            world.history.successes_around(
                failure,
                name_of(symptom, &failure.event, occurrence),
                time,
            )
        };
        let worked = around(first, first.time).0;
        // Within one second the order is unknown. A call that never worked before has recovered.
        let recovered = around(last, Time(last.time.0 + i64::from(worked.is_some()))).1;
        Self {
            failure,
            occurrences,
            worked,
            recovered,
        }
    }

    /// Its last success on any resource, where it has none on this one.
    pub fn worked_on_another(&self, world: &World<'_>) -> Option<Stamp> {
        self.worked.is_none().then(|| {
            world
                .history
                .successes_around(self.failure, 0, self.first())
                .0
        })?
    }

    /// False if the success that followed names its role or profile, and this is not it.
    pub fn may_be_about(&self, world: &World<'_>, kind: Kind, name: &str) -> bool {
        let event = &self.failure.event;
        let is_named = kind == Kind::Profile
            || matches!(event.service.as_str(), "lambda" | "states" | "eks" | "ecs");
        let on_it = || {
            world
                .history
                .successes_around(self.failure, name_key(name, &event.account), self.last())
                .1
        };
        !is_named || self.recovered.is_none() || on_it().is_some()
    }

    pub fn first(&self) -> Time {
        self.occurrences[0].time
    }

    pub fn last(&self) -> Time {
        self.occurrences[self.occurrences.len() - 1].time
    }
}

/// The resource on which a success must be to count as the same call.
pub(super) fn name_of(symptom: &Symptom, event: &Event, occurrence: Occurrence) -> u32 {
    let worded = symptom.facts.resource.as_deref();
    // EC2 names the role where its parameters name the profile.
    let by_parameters =
        occurrence.name != 0 && matches!(event.service.as_str(), "s3" | "ec2" | "autoscaling");
    match worded {
        Some(resource) if !by_parameters => name_key(resource, &event.account),
        Some(resource) if name_key(resource, &event.account) == 0 && event.service != "s3" => 0,
        _ => occurrence.name,
    }
}
