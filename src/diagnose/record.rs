//! Finds a pasted error's own record in the logs, and diagnoses the two together.

use super::case::Case;
use super::rank::{Verdict, rank};
use super::split::cases_of;
use crate::message::{self, normal_code};
use crate::model::{Arn, Event, Occurrence, Origin, PastedError, Symptom};
use crate::rules::RuleSet;
use crate::state::IamState;
use crate::trail::{self, Failure, History};

/// A message shorter than this could come from any call.
const TERSE_CHARACTERS: usize = 20;

/// A pasted error with its diagnosis.
pub(super) struct Explained<'a> {
    pub verdict: Verdict<'a>,
    pub error: &'a PastedError,
    pub record: Option<Found<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    failure: &'a Failure,
    pub occurrence: Occurrence,
    /// By an id, and not only by its facts.
    pub is_certain: bool,
}

/// One for an error as text, and one for each failure in pasted JSON.
pub(super) fn explain_one<'a>(
    rules: &'a RuleSet,
    state: IamState<'a>,
    error: &'a PastedError,
) -> Vec<Explained<'a>> {
    let history = state.history();
    let Some(json) = &error.record else {
        let record = find_by_text(history, &error.symptom);
        let case = match record {
            Some(found) => found.case(rules, state, merged(&error.symptom, &found.failure.event)),
            None => Case::of_paste(rules, state, error.symptom.clone()),
        };
        return vec![Explained {
            verdict: rank(case),
            error,
            record,
        }];
    };
    let mut explained = Vec::new();
    for event in trail::event_from_json(json) {
        let symptom = message::from_event(&event);
        let record = find_by_event_id(history, &event);
        let case = match record {
            Some(found) => found.case(rules, state, symptom),
            None => Case::of_record(rules, state, symptom, event),
        };
        explained.push(Explained {
            verdict: rank(case),
            error,
            record,
        });
    }
    explained
}

impl<'a> Found<'a> {
    /// The case of the run that holds this occurrence.
    fn case(self, rules: &'a RuleSet, state: IamState<'a>, symptom: Symptom) -> Case<'a> {
        let mut cases = cases_of(rules, state, symptom, Origin::Paste, self.failure);
        let own = cases.iter().position(|case| {
            case.run
                .is_some_and(|run| run.occurrences.binary_search(&self.occurrence).is_ok())
        });
        cases.swap_remove(own.unwrap_or(0))
    }
}

fn find_by_event_id<'a>(history: &'a History, event: &Event) -> Option<Found<'a>> {
    history.failures.iter().find_map(|failure| {
        let occurrence = *failure.occurrences.iter().find(|own| own.id == event.id)?;
        Some(Found {
            failure,
            occurrence,
            is_certain: true,
        })
    })
}

/// By request id, else the latest failure with the same facts, unless several callers or resources
/// fit.
fn find_by_text<'a>(history: &'a History, symptom: &Symptom) -> Option<Found<'a>> {
    if let Some(request_id) = &symptom.facts.request_id
        && let Some((failure, at)) = history.by_request(request_id)
    {
        return Some(Found {
            failure,
            occurrence: failure.occurrences[at],
            is_certain: true,
        });
    }
    let fitting: Vec<_> = history
        .failures
        .iter()
        .filter(|failure| fits(symptom, &failure.event))
        .collect();
    let latest = *fitting.iter().max_by_key(|failure| last_of(failure))?;
    let occurrence = last_of(latest);
    let are_alike = fitting.iter().all(|other| {
        other.event.actor == latest.event.actor
            && (symptom.facts.resource.is_some() || last_of(other).name == occurrence.name)
    });
    are_alike.then_some(Found {
        failure: latest,
        occurrence,
        is_certain: false,
    })
}

fn last_of(failure: &Failure) -> Occurrence {
    failure.occurrences[failure.occurrences.len() - 1]
}

fn fits(pasted: &Symptom, event: &Event) -> bool {
    let facts = &pasted.facts;
    let code = normal_code(&event.error_code);
    let same_code = pasted
        .codes
        .iter()
        .any(|own| own.trim_end_matches("error") == code.trim_end_matches("error"));
    let codes_agree =
        same_code || pasted.codes.is_empty() || (pasted.denied && message::is_denial_code(&code));
    let same_operation = facts
        .operation
        .as_ref()
        .is_none_or(|operation| *operation == event.operation);
    let same_caller = facts
        .caller
        .as_deref()
        .is_none_or(|caller| is_same_identity(caller, &event.actor));
    if !(codes_agree && same_operation && same_caller) {
        return false;
    }

    let logged = message::from_event(event);
    let resource = facts.resource.as_deref();
    if let Some(action) = &facts.action {
        let same_action = match &logged.facts.action {
            Some(logged) => logged.eq_ignore_ascii_case(action),
            None => action.ends_with(&format!(":{}", event.operation)),
        };
        return same_action && resource.is_none_or(|resource| names(&logged, resource));
    }
    // Tools put "cannot be assumed" in place of what STS said.
    let wraps_it = event.operation.starts_with("AssumeRole")
        && logged.denied
        && pasted.text.contains("be assumed");
    if wraps_it && resource.is_some_and(|resource| names(&logged, resource)) {
        return true;
    }
    let words = message::words_of(event);
    let words = words.trim_end_matches('.');
    let is_terse = words.len() < TERSE_CHARACTERS
        || words.starts_with("You are not authorized to perform this operation");
    pasted.text.contains(words) && (!is_terse || (same_code && names_the_call(pasted, event)))
}

fn is_same_identity(one: &str, other: &str) -> bool {
    Arn::parse(one)
        .zip(Arn::parse(other))
        .is_some_and(|(one, other)| one.same_identity(&other))
}

fn names(logged: &Symptom, resource: &str) -> bool {
    match &logged.facts.resource {
        Some(own) => own == resource,
        None => logged.nearby.contains(resource),
    }
}

/// Whether the paste names the operation, or the noun in it in whatever spelling.
fn names_the_call(pasted: &Symptom, event: &Event) -> bool {
    let noun = event
        .operation
        .trim_start_matches(char::is_uppercase)
        .trim_start_matches(char::is_lowercase);
    pasted.facts.operation.is_some()
        || letters(&pasted.text).contains(letters(noun).trim_end_matches('s'))
}

fn letters(text: &str) -> String {
    let letters = text.chars().filter(char::is_ascii_alphanumeric);
    letters.map(|letter| letter.to_ascii_lowercase()).collect()
}

/// The paste, with what only its record knows.
fn merged(pasted: &Symptom, event: &Event) -> Symptom {
    let mut symptom = pasted.clone();
    symptom.absorb(Symptom {
        text: message::words_of(event),
        ..message::from_event(event)
    });
    symptom
}
