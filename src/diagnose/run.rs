//! One run of the same logged failure, and the successes around it.

use crate::edit::EntityKind;
use crate::model::{Event, Occurrence, Symptom, Time};
use crate::trail::{Failure, History, Stamp, name_key};

#[derive(Clone, Copy)]
pub(crate) struct FailureRun<'a> {
    pub failure: &'a Failure,
    /// Never empty.
    pub occurrences: &'a [Occurrence],
    /// The same call's last success before the first failure.
    pub worked: Option<Stamp>,
    /// Its first success after the last failure.
    pub recovered: Option<Stamp>,
}

impl<'a> FailureRun<'a> {
    pub fn new(
        history: &History,
        symptom: &Symptom,
        failure: &'a Failure,
        occurrences: &'a [Occurrence],
    ) -> Self {
        let first = occurrences[0];
        let last = occurrences[occurrences.len() - 1];
        let name = name_of(symptom, &failure.event, first);
        let (worked, _) = history.successes_around(failure, name, first.time);
        // Within one second the order is unknown. A call that never worked before has recovered.
        let from = if worked.is_some() {
            last.time.plus(1)
        } else {
            last.time
        };
        let name = name_of(symptom, &failure.event, last);
        let (_, recovered) = history.successes_around(failure, name, from);
        Self {
            failure,
            occurrences,
            worked,
            recovered,
        }
    }

    pub fn event(&self) -> &'a Event {
        &self.failure.event
    }

    /// Its last success on any resource, where it has none on this one.
    pub fn worked_on_another(&self, history: &History) -> Option<Stamp> {
        if self.worked.is_some() {
            return None;
        }
        history.successes_around(self.failure, 0, self.first()).0
    }

    /// False if the success that followed names its role or profile, and this is not it.
    pub fn may_be_about(&self, history: &History, kind: EntityKind, name: &str) -> bool {
        let event = self.event();
        let is_named = kind == EntityKind::Profile
            || matches!(event.service.as_str(), "lambda" | "states" | "eks" | "ecs");
        if !is_named || self.recovered.is_none() {
            return true;
        }
        let name = name_key(name, &event.account);
        history
            .successes_around(self.failure, name, self.last())
            .1
            .is_some()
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
    // EC2 names the role where its parameters name the profile.
    let by_parameters =
        occurrence.name != 0 && matches!(event.service.as_str(), "s3" | "ec2" | "autoscaling");
    match symptom.facts.resource.as_deref() {
        Some(resource) if !by_parameters => name_key(resource, &event.account),
        Some(resource) if name_key(resource, &event.account) == 0 && event.service != "s3" => 0,
        _ => occurrence.name,
    }
}
