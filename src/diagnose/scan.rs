//! Diagnoses every failure in the logs, and groups those with one cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::case::Case;
use super::episode::{Episode, name_of};
use super::filter::Filter;
use super::judge::{Verdict, judge};
use super::rules::RuleSet;
use super::world::World;
use super::{finding, latent};
use crate::message;
use crate::model::{Occurrence, Report, Symptom, Time};
use crate::trail::Failure;

pub(crate) fn scan(rules: &RuleSet, world: &World<'_>, filter: &Filter) -> Report {
    let judge_kind = |failure| {
        let failure: &Failure = failure;
        let symptom = message::from_event(&failure.event);
        let is_wanted = filter.has_facts(&symptom.facts)
            && failure
                .occurrences
                .iter()
                .any(|occurrence| filter.has_time(occurrence.time));
        let cases = if is_wanted {
            cases_of(rules, world, symptom, failure, true)
        } else {
            Vec::new()
        };
        cases.into_iter().map(judge).map(|verdict| {
            (
                (!verdict.candidates.is_empty()).then(|| verdict.fingerprint()),
                verdict,
            )
        })
    };
    let verdicts: Vec<_> = world
        .history
        .failures
        .par_iter()
        .flat_map_iter(judge_kind)
        .collect();

    let shown = |verdict: &Verdict<'_>| -> Vec<Occurrence> {
        verdict
            .case
            .episode
            .iter()
            .flat_map(|episode| episode.occurrences)
            .filter(|occurrence| filter.has_time(occurrence.time))
            .copied()
            .collect()
    };
    let (mut claimed, mut unclaimed) = (foldhash::HashMap::default(), BTreeMap::new());
    for (fingerprint, verdict) in &verdicts {
        let (facts, occurrences) = (&verdict.case.symptom.facts, shown(verdict));
        let (group, all): &mut (Vec<_>, Vec<_>) = match fingerprint {
            _ if occurrences.is_empty() => continue,
            Some(fingerprint) if filter.has_rule(&verdict.rule().id) => {
                claimed.entry(fingerprint).or_default()
            }
            None if filter.rules.is_empty() => unclaimed
                .entry((
                    &facts.service,
                    &facts.operation,
                    &facts.error_code,
                    &facts.caller,
                ))
                .or_default(),
            _ => continue,
        };
        group.push(verdict);
        all.extend(occurrences);
    }

    let word = |(mut group, mut occurrences): (Vec<&Verdict<'_>>, Vec<Occurrence>)| {
        // What is still open leads, and the finding's fix is for that alone.
        group.sort_by_key(|verdict| {
            Reverse((
                verdict.status(),
                verdict.candidates[0].confidence,
                verdict.case.episode.map(|episode| episode.last()),
            ))
        });
        let status = group[0].status();
        group.retain(|verdict| verdict.status() == status);
        occurrences.sort_unstable();
        finding::finding(&group, occurrences)
    };
    let mut findings: Vec<_> = claimed
        .into_values()
        .collect::<Vec<_>>()
        .into_par_iter()
        .map(word)
        .collect();
    let dormant = latent::findings(rules, world, &findings);
    findings.extend(
        dormant
            .into_iter()
            .filter(|finding| filter.has_rule(&finding.rule) && filter.has_facts(&finding.facts)),
    );
    findings.sort_by_cached_key(|finding| {
        (
            Reverse((
                finding.severity,
                finding.confidence,
                finding.count,
                finding.last_seen,
            )),
            finding.fingerprint.clone(),
        )
    });

    let word = |(group, mut occurrences): (Vec<&Verdict<'_>>, Vec<Occurrence>)| {
        occurrences.sort_unstable();
        group[0].unexplained(&occurrences)
    };
    let mut unexplained: Vec<_> = unclaimed.into_values().map(word).collect();
    unexplained.sort_by_key(|group| Reverse(group.count));
    verdicts.into_par_iter().for_each(drop);
    Report::new(findings, unexplained, world.coverage())
}

/// One case for each run of a failure. A run ends where the call worked and something that it depends on then changed,
/// since the next failure may have another cause.
pub(super) fn cases_of<'w>(
    rules: &'w RuleSet,
    world: &'w World<'w>,
    symptom: Symptom,
    failure: &'w Failure,
    from_log: bool,
) -> Vec<Case<'w>> {
    let case = |symptom: Symptom, occurrences| {
        let episode = Episode::new(world, &symptom, failure, occurrences);
        Case::new(rules, world, symptom, Some(episode), from_log)
    };
    let all = failure.occurrences.as_slice();
    let whole = case(symptom, all);
    let mut cuts = vec![0];
    for (change, _) in whole.changes(Time(all[0].time.0 + 1), all[all.len() - 1].time) {
        let next = all.partition_point(|occurrence| occurrence.time < change.time);
        let (previous, name) = (
            all[next - 1],
            name_of(&whole.symptom, &failure.event, all[next - 1]),
        );
        let worked_between = world
            .history
            .successes_around(failure, name, all[next].time)
            .0
            .is_some_and(|success| success.time >= previous.time);
        // An entity made anew starts a new story even if the call never worked.
        if cuts.last() != Some(&next)
            && (worked_between || matches!(change.edit, crate::trail::Edit::Deleted))
        {
            cuts.push(next);
        }
    }
    if cuts.len() == 1 {
        return vec![whole];
    }
    cuts.push(all.len());
    cuts.windows(2)
        .map(|run| case(whole.symptom.clone(), &all[run[0]..run[1]]))
        .collect()
}
