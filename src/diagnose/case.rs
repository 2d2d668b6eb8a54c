//! One failure, or one run of the same failure, with everything that a check may ask about it.

use std::sync::{Arc, OnceLock};

use super::bearing::{Bearing, Watcher};
use super::request::Refusal;
use super::run::FailureRun;
use super::targets::{Clues, Targets};
use crate::model::{Arn, Event, Origin, Symptom, Time};
use crate::rules::{Matched, RuleSet};
use crate::state::{Authorization, IamState};

/// How long a change may take to hold.
const PROPAGATION_SECONDS: i64 = 60;

pub(crate) struct Case<'a> {
    pub state: IamState<'a>,
    pub symptom: Symptom,
    /// `None` for a paste whose record is not in the logs.
    pub run: Option<FailureRun<'a>>,
    pub matched: Vec<Matched<'a>>,
    pub targets: Targets,
    /// The moment as of which IAM's state is judged.
    pub at: Time,
    /// A pasted record that the logs do not hold.
    pasted: Option<Box<Event>>,
    authorization: OnceLock<Option<Arc<Authorization>>>,
    breaking_changes: OnceLock<Vec<Bearing<'a>>>,
}

/// What a case is made from, before the rules have been matched.
struct Opening<'a> {
    symptom: Symptom,
    origin: Origin,
    run: Option<FailureRun<'a>>,
    pasted: Option<Box<Event>>,
    at: Time,
}

impl<'a> Case<'a> {
    /// An error as text, judged against the present.
    pub fn of_paste(rules: &'a RuleSet, state: IamState<'a>, symptom: Symptom) -> Self {
        Self::new(
            rules,
            state,
            Opening {
                symptom,
                origin: Origin::Paste,
                run: None,
                pasted: None,
                at: Time::MAX,
            },
        )
    }

    /// A pasted record that the logs do not hold.
    pub fn of_record(
        rules: &'a RuleSet,
        state: IamState<'a>,
        symptom: Symptom,
        event: Event,
    ) -> Self {
        let at = event.time;
        Self::new(
            rules,
            state,
            Opening {
                symptom,
                origin: Origin::Log,
                run: None,
                pasted: Some(Box::new(event)),
                at,
            },
        )
    }

    pub fn of_run(
        rules: &'a RuleSet,
        state: IamState<'a>,
        symptom: Symptom,
        origin: Origin,
        run: FailureRun<'a>,
    ) -> Self {
        let is_open = run.recovered.is_none();
        let at = if is_open { run.last() } else { run.first() };
        let mut case = Self::new(
            rules,
            state,
            Opening {
                symptom,
                origin,
                run: Some(run),
                pasted: None,
                at,
            },
        );
        // A fix made just before the last failure has not taken hold yet, so the state before it
        // is the cause.
        if is_open && run.first() < run.last() {
            let from = run
                .last()
                .plus(-PROPAGATION_SECONDS)
                .max(run.first().plus(1));
            if let Some(fix) = case.changes(from, run.last()).first() {
                case.at = fix.change.time.plus(-1);
            }
        }
        case
    }

    fn new(rules: &'a RuleSet, state: IamState<'a>, opening: Opening<'a>) -> Self {
        let Opening {
            symptom,
            origin,
            run,
            pasted,
            at,
        } = opening;
        let matched = rules.matching(&symptom, origin);
        let event = run.map(|run| run.event()).or(pasted.as_deref());
        let targets = Clues {
            symptom: &symptom,
            event,
            run,
            matched: &matched,
            state,
            at,
        }
        .targets();
        Self {
            state,
            symptom,
            run,
            matched,
            targets,
            at,
            pasted,
            authorization: OnceLock::new(),
            breaking_changes: OnceLock::new(),
        }
    }

    pub fn event(&self) -> Option<&Event> {
        self.run.map(|run| run.event()).or(self.pasted.as_deref())
    }

    pub fn account(&self) -> &str {
        self.symptom.facts.account.as_deref().unwrap_or_default()
    }

    pub fn caller(&self) -> Option<Arn<'_>> {
        self.symptom.facts.caller.as_deref().and_then(Arn::parse)
    }

    /// Whether the message itself says which action was refused.
    pub fn names_its_action(&self) -> bool {
        self.symptom.facts.action.is_some()
    }

    /// The refused request against the policies of its time.
    pub fn authorization(&self) -> Option<&Arc<Authorization>> {
        let refusal = Refusal {
            state: self.state,
            symptom: &self.symptom,
            event: self.event(),
            targets: &self.targets,
            at: self.at,
        };
        self.authorization
            .get_or_init(|| refusal.authorization().map(Arc::new))
            .as_ref()
    }

    /// The role, where the refused request is to pass one.
    pub fn passed_role(&self) -> Option<&str> {
        let request = &self.authorization()?.request;
        if request.action == "iam:PassRole" {
            request.resource.as_deref()
        } else {
            None
        }
    }

    fn watcher(&self) -> Watcher<'_, 'a> {
        Watcher {
            state: self.state,
            symptom: &self.symptom,
            targets: &self.targets,
            at: self.at,
            has_worked: self.run.is_some_and(|run| run.worked.is_some()),
        }
    }

    /// The changes in that span, both ends included, that could cause or mend this failure.
    /// In time order.
    pub fn changes(&self, from: Time, to: Time) -> Vec<Bearing<'a>> {
        self.watcher().changes(from, to)
    }

    /// The changes between the last success and the first failure.
    pub fn breaking_changes(&self) -> &[Bearing<'a>] {
        self.breaking_changes.get_or_init(|| {
            let Some(run) = self.run else {
                return Vec::new();
            };
            let Some(worked) = run.worked else {
                return self.watcher().withdrawals(run);
            };
            let mut changes = self.changes(worked.time.plus(-PROPAGATION_SECONDS), run.first());
            // A change takes a moment to hold, so a removal may come just before the last success.
            changes.retain(|Bearing { change, .. }| {
                change.time >= worked.time || !change.edit.kind.may_enable()
            });
            changes
        })
    }

    /// The changes between the first failure and the recovery.
    pub fn mending_changes(&self) -> Vec<Bearing<'a>> {
        let Some(
            run @ FailureRun {
                recovered: Some(recovered),
                ..
            },
        ) = self.run
        else {
            return Vec::new();
        };
        let mut changes = self.changes(run.first().plus(1), recovered.time);
        // The call's own success may be a change too.
        changes.retain(|bearing| bearing.change.id != recovered.id);
        changes
    }
}
