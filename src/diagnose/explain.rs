//! Diagnoses pasted errors, each with its own record where the logs hold it.

use rayon::prelude::*;

use super::case::Case;
use super::filter::Filter;
use super::finding::finding;
use super::judge::{Verdict, judge};
use super::rules::RuleSet;
use super::scan::cases_of;
use super::world::World;
use crate::message::{self, normal_code};
use crate::model::{Arn, Confidence, Evidence, Finding, Occurrence, PastedError, Report, Symptom};
use crate::trail::{self, Failure};

const NOT_IN_LOGS: &str = "the failure's own record, which is not in these logs; events take about five minutes to arrive";

struct Explained<'w> {
    verdict: Verdict<'w>,
    error: &'w PastedError,
    /// The record, and whether it was found by its request id.
    record: Option<(Occurrence, bool)>,
}

/// `whole` is a small paste as one error, for when its parts say less.
pub(crate) fn explain(
    rules: &RuleSet,
    world: &World<'_>,
    errors: &[PastedError],
    whole: Option<&PastedError>,
    filter: &Filter,
) -> Report {
    let one = |error| explain_one(rules, world, error);
    // Starting threads takes longer than a few errors do.
    let mut all: Vec<_> = if errors.len() > 16 {
        errors.par_iter().flat_map_iter(one).collect()
    } else {
        errors.iter().flat_map(one).collect()
    };
    let confidence = |explained: &Explained<'_>| {
        explained
            .verdict
            .candidates
            .first()
            .map(|best| best.confidence)
    };
    let echoes: Vec<_> = all
        .iter()
        .map(|explained| is_echo(explained, &all))
        .collect();
    let mut echoes = echoes.into_iter();
    all.retain(|_| echoes.next() == Some(false));

    let claimed = all.iter().filter_map(confidence).collect::<Vec<_>>();
    let is_split = errors.len() != 1
        || whole.is_some_and(|whole| whole.symptom.text != errors[0].symptom.text);
    let is_several = all
        .iter()
        .filter(|explained| explained.error.is_framed)
        .count()
        > 1;
    if let Some(whole) = whole.filter(|_| {
        is_split
            && !is_several
            && claimed.len() <= 1
            && claimed.first() != Some(&Confidence::Confirmed)
    }) {
        let joined = explain_one(rules, world, whole);
        if all.is_empty() || joined.iter().filter_map(confidence).max() > claimed.first().copied() {
            all = joined;
        }
    }

    // Some tools print the code on a line of its own.
    if let Some(whole) =
        whole.filter(|whole| claimed.len() == 1 && !is_several && whole.symptom.codes.len() == 1)
    {
        for facts in all
            .iter_mut()
            .map(|explained| &mut explained.verdict.case.symptom.facts)
        {
            facts.error_code = facts
                .error_code
                .take()
                .or(whole.symptom.facts.error_code.clone());
        }
    }

    let (claimed, unclaimed): (Vec<_>, Vec<_>) = all
        .iter()
        .partition(|explained| !explained.verdict.candidates.is_empty());
    let wanted = claimed.iter().filter(|explained| {
        filter.has_rule(&explained.verdict.rule().id)
            && filter.has_facts(&explained.verdict.case.symptom.facts)
    });
    let findings: Vec<_> = wanted.map(|explained| word(explained)).collect();
    // A log is full of lines that merely mention trouble.
    let mut notable: Vec<_> = unclaimed
        .iter()
        .filter(|explained| {
            explained.error.is_framed || explained.error.symptom.facts.error_code.is_some()
        })
        .collect();
    if notable.is_empty() && claimed.is_empty() {
        notable.extend(unclaimed.first());
    }
    let unexplained = notable
        .iter()
        .map(|explained| explained.verdict.unexplained(&[]))
        .collect();
    Report {
        is_about_paste: true,
        ..Report::new(findings, unexplained, world.coverage())
    }
}

fn explain_one<'w>(
    rules: &'w RuleSet,
    world: &'w World<'w>,
    error: &'w PastedError,
) -> Vec<Explained<'w>> {
    let explained = |case, record| Explained {
        verdict: judge(case),
        error,
        record,
    };
    if let Some(json) = &error.record {
        let one = |event: crate::model::Event| {
            let symptom = message::from_event(&event);
            let logged = world.history.failures.iter().find_map(|failure| {
                Some((
                    failure,
                    *failure.occurrences.iter().find(|own| own.id == event.id)?,
                ))
            });
            match logged {
                Some((failure, occurrence)) => explained(
                    case_with(rules, world, symptom, failure, occurrence),
                    Some((occurrence, true)),
                ),
                None => explained(Case::of_record(rules, world, symptom, event), None),
            }
        };
        return trail::event_from_json(json).into_iter().map(one).collect();
    }
    vec![match find_record(world, &error.symptom) {
        Some((failure, occurrence, by_id)) => explained(
            case_with(
                rules,
                world,
                merged(&error.symptom, failure),
                failure,
                occurrence,
            ),
            Some((occurrence, by_id)),
        ),
        None => explained(
            Case::new(rules, world, error.symptom.clone(), None, false),
            None,
        ),
    }]
}

fn case_with<'w>(
    rules: &'w RuleSet,
    world: &'w World<'w>,
    symptom: Symptom,
    failure: &'w Failure,
    occurrence: Occurrence,
) -> Case<'w> {
    let mut cases = cases_of(rules, world, symptom, failure, false);
    let own = cases.iter().position(|case| {
        case.episode
            .is_some_and(|episode| episode.occurrences.binary_search(&occurrence).is_ok())
    });
    cases.swap_remove(own.unwrap_or(0))
}

/// By request id, else the latest failure with the same facts, unless several callers or resources fit.
fn find_record<'w>(
    world: &World<'w>,
    symptom: &Symptom,
) -> Option<(&'w Failure, Occurrence, bool)> {
    if let Some((failure, at)) = symptom
        .facts
        .request_id
        .as_deref()
        .and_then(|id| world.history.by_request(id))
    {
        return Some((failure, failure.occurrences[at], true));
    }
    let fitting: Vec<_> = world
        .history
        .failures
        .iter()
        .filter(|failure| fits(symptom, failure))
        .collect();
    let last = |failure: &Failure| failure.occurrences[failure.occurrences.len() - 1];
    let latest = *fitting.iter().max_by_key(|failure| last(failure))?;
    let is_alike = |other: &&Failure| {
        other.event.actor == latest.event.actor
            && (symptom.facts.resource.is_some() || last(other).name == last(latest).name)
    };
    fitting
        .iter()
        .all(is_alike)
        .then(|| (latest, last(latest), false))
}

fn fits(symptom: &Symptom, failure: &Failure) -> bool {
    let (facts, event) = (&symptom.facts, &failure.event);
    let code = normal_code(&event.error_code);
    let same_code = symptom
        .codes
        .iter()
        .any(|own| own.trim_end_matches("error") == code.trim_end_matches("error"));
    let same_caller = facts.caller.as_deref().is_none_or(|caller| {
        Arn::parse(caller)
            .zip(Arn::parse(&event.actor))
            .is_some_and(|(one, other)| one.same_identity(&other))
    });
    let same_operation = facts
        .operation
        .as_ref()
        .is_none_or(|operation| *operation == event.operation);
    let codes_agree =
        same_code || symptom.codes.is_empty() || symptom.denied && message::is_denial_code(&code);
    if !(same_caller && same_operation && codes_agree) {
        return false;
    }
    let logged = message::from_event(event);
    let names_it = |resource: &String| {
        logged.facts.resource.as_ref() == Some(resource)
            || logged.facts.resource.is_none() && logged.nearby.contains(resource.as_str())
    };
    if let Some(action) = &facts.action {
        let same_action = logged.facts.action.as_ref().map_or(
            action.ends_with(&format!(":{}", event.operation)),
            |logged| logged.eq_ignore_ascii_case(action),
        );
        return same_action && facts.resource.as_ref().is_none_or(names_it);
    }
    // A terse message fits any call, so the paste must name the operation too, in whatever spelling.
    let words = message::service_words(&logged.text).trim_end_matches('.');
    let letters = |text: &str| {
        text.chars()
            .filter(char::is_ascii_alphanumeric)
            .collect::<String>()
            .to_ascii_lowercase()
    };
    let noun = event
        .operation
        .trim_start_matches(char::is_uppercase)
        .trim_start_matches(char::is_lowercase);
    let is_terse =
        words.len() < 20 || words.starts_with("You are not authorized to perform this operation");
    let names_the_call = facts.operation.is_some()
        || letters(&symptom.text).contains(letters(noun).trim_end_matches('s'));
    let wraps_it = event.operation.starts_with("AssumeRole")
        && logged.denied
        && facts.resource.is_some()
        && symptom.text.contains("be assumed");
    wraps_it && facts.resource.as_ref().is_some_and(names_it)
        || symptom.text.contains(words) && (!is_terse || names_the_call && same_code)
}

/// The paste, with what only its record knows.
fn merged(pasted: &Symptom, failure: &Failure) -> Symptom {
    let mut logged = message::from_event(&failure.event);
    logged.text = message::service_words(&logged.text).to_owned();
    let mut symptom = pasted.clone();
    symptom.absorb(logged);
    symptom
}

/// Whether this is a wrapper's vaguer report of an error that stands close by.
fn is_echo<'w>(weak: &Explained<'w>, all: &[Explained<'w>]) -> bool {
    let (own, Some(best)) = (
        &weak.verdict.case.symptom.facts,
        weak.verdict.candidates.first(),
    ) else {
        return false;
    };
    let close = all.iter().filter(|other| {
        other.error.line <= weak.error.last_line + 40
            && weak.error.line <= other.error.last_line + 40
    });
    own.address.is_none()
        && own.file.is_none()
        && weak.error.record.is_none()
        && close
            .filter(|other| !std::ptr::eq(*other, weak))
            .any(|other| {
                let (theirs, Some(their_best)) = (
                    &other.verdict.case.symptom.facts,
                    other.verdict.candidates.first(),
                ) else {
                    return false;
                };
                let pairs = [
                    (&own.action, &theirs.action),
                    (&own.resource, &theirs.resource),
                    (&own.caller, &theirs.caller),
                    (&own.operation, &theirs.operation),
                ];
                let adds_nothing = pairs
                    .iter()
                    .all(|(own, theirs)| own.is_none() || own == theirs)
                    && (own.request_id.is_none() || own.request_id == theirs.request_id);
                let known = |facts: &crate::model::Facts| {
                    [
                        &facts.action,
                        &facts.resource,
                        &facts.caller,
                        &facts.operation,
                        &facts.error_code,
                        &facts.address,
                    ]
                    .into_iter()
                    .flatten()
                    .count()
                };
                let is_weaker = (best.confidence, known(own), other.error.line)
                    < (their_best.confidence, known(theirs), weak.error.line);
                let same_rule = weak.verdict.rule().id == other.verdict.rule().id;
                let is_same_story = same_rule
                    && (!weak.error.is_framed || own.error_code.is_none())
                    || best.confidence < their_best.confidence
                        && (!weak.error.is_framed || own.error_code.is_none());
                adds_nothing && is_weaker && is_same_story
            })
}

fn word(explained: &Explained<'_>) -> Finding {
    let verdict = &explained.verdict;
    let mut finding = finding(
        &[verdict],
        explained
            .record
            .map(|(occurrence, _)| occurrence)
            .into_iter()
            .collect(),
    );
    finding.input_line = Some(explained.error.line);
    let history = verdict.case.world.history;
    match explained.record {
        Some((_, false)) => finding.evidence.push(Evidence::stated(
            "The record was matched by its facts, not by a request id",
        )),
        None if !history.is_empty()
            && finding.confidence < Confidence::Confirmed
            && verdict.candidates[0].proof.is_none() =>
        {
            finding
                .needs
                .retain(|input| !input.starts_with("CloudTrail logs"));
            finding.needs.push(NOT_IN_LOGS.into());
        }
        _ => {}
    }
    finding
}

/// What to fetch from AWS to settle one pasted error.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wanted {
    pub caller: Option<String>,
    pub account: Option<String>,
    pub region: Option<String>,
    pub service: Option<String>,
    pub operation: Option<String>,
    pub role: Option<String>,
    pub profile: Option<String>,
    pub key: Option<String>,
    pub bucket: Option<String>,
    pub oidc_url: Option<String>,
    pub has_record: bool,
}

pub(crate) fn wanted_evidence(
    rules: &RuleSet,
    world: &World<'_>,
    errors: &[PastedError],
) -> Vec<Wanted> {
    let explained = errors
        .iter()
        .flat_map(|error| explain_one(rules, world, error))
        .filter(|explained| !explained.verdict.candidates.is_empty());
    let wanted = |explained: Explained<'_>| {
        let Case { about, symptom, .. } = explained.verdict.case;
        let by_action = about
            .action
            .as_deref()
            .and_then(|action| action.split_once(':'))
            .map(|parts| parts.1)
            .filter(|verb| *verb != "PassRole");
        let by_text = symptom
            .text
            .to_ascii_lowercase()
            .replace([' ', '_'], "")
            .contains("launchconfiguration")
            .then_some("CreateLaunchConfiguration");
        let receiver = about
            .service_principal
            .as_deref()
            .filter(|_| about.does("iam:PassRole"))
            .map(|name| {
                name.trim_end_matches(".amazonaws.com")
                    .trim_end_matches("-tasks")
            });
        Wanted {
            service: symptom.facts.service.or(receiver
                .or(about
                    .action
                    .as_deref()
                    .and_then(|action| action.split(':').next()))
                .map(str::to_owned)),
            operation: symptom
                .facts
                .operation
                .or(by_action.or(by_text).map(str::to_owned)),
            caller: symptom.facts.caller,
            account: symptom.facts.account,
            region: symptom.facts.region,
            role: about.role,
            profile: about.profile,
            key: about.key,
            bucket: about.bucket,
            oidc_url: about.oidc_url,
            has_record: explained.record.is_some(),
        }
    };
    explained.map(wanted).collect()
}
