//! Diagnoses every failure in the logs, and groups those with one cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::filter::Filter;
use super::finding::{Wording, unexplained};
use super::rank::{Verdict, rank};
use super::split::cases_of;
use super::{fingerprint, latent};
use crate::message;
use crate::model::{Finding, Occurrence, Origin, Report, Unexplained};
use crate::rules::RuleSet;
use crate::state::IamState;
use crate::trail::Failure;

struct Diagnosed<'a> {
    verdict: Verdict<'a>,
    /// `None` when no rule claims it.
    fingerprint: Option<String>,
}

#[derive(Default)]
struct Group<'g, 'a> {
    verdicts: Vec<&'g Verdict<'a>>,
    occurrences: Vec<Occurrence>,
}

pub(crate) fn scan(rules: &RuleSet, state: IamState<'_>, filter: &Filter) -> Report {
    let failures = state.history().failures.par_iter();
    let diagnosed: Vec<_> = failures
        .flat_map_iter(|failure| diagnose(rules, state, filter, failure))
        .collect();

    let mut claimed = foldhash::HashMap::<_, Group<'_, '_>>::default();
    let mut unclaimed = BTreeMap::<_, Group<'_, '_>>::new();
    for Diagnosed {
        verdict,
        fingerprint,
    } in &diagnosed
    {
        let all = verdict.case.run.iter().flat_map(|run| run.occurrences);
        let shown: Vec<_> = all
            .filter(|occurrence| filter.has_time(occurrence.time))
            .collect();
        let facts = &verdict.case.symptom.facts;
        let group = match verdict.rule() {
            _ if shown.is_empty() => continue,
            Some(rule) if filter.has_rule(&rule.id) => claimed.entry(fingerprint).or_default(),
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
        group.verdicts.push(verdict);
        group.occurrences.extend(shown);
    }

    let claimed: Vec<_> = claimed.into_values().collect();
    let mut findings: Vec<_> = claimed.into_par_iter().map(Group::finding).collect();
    let mut latent = latent::findings(rules, state, &findings);
    latent.retain(|finding| filter.has_rule(&finding.rule) && filter.has_facts(&finding.facts));
    findings.extend(latent);
    findings.sort_by_cached_key(|finding| {
        let urgency = (
            finding.severity,
            finding.confidence,
            finding.count,
            finding.last_seen,
        );
        (Reverse(urgency), finding.fingerprint.clone())
    });
    let mut unexplained: Vec<_> = unclaimed.into_values().map(Group::unexplained).collect();
    unexplained.sort_by_key(|group| Reverse(group.count));

    // Freeing the verdicts on one thread takes a good part of a scan.
    diagnosed.into_par_iter().for_each(drop);
    Report::new(findings, unexplained, state.coverage())
}

fn diagnose<'a>(
    rules: &'a RuleSet,
    state: IamState<'a>,
    filter: &Filter,
    failure: &'a Failure,
) -> Vec<Diagnosed<'a>> {
    let symptom = message::from_event(&failure.event);
    let mut times = failure.occurrences.iter().map(|occurrence| occurrence.time);
    if !filter.has_facts(&symptom.facts) || !times.any(|time| filter.has_time(time)) {
        return Vec::new();
    }
    let verdicts = cases_of(rules, state, symptom, Origin::Log, failure)
        .into_iter()
        .map(rank);
    verdicts
        .map(|verdict| Diagnosed {
            fingerprint: verdict
                .rule()
                .map(|rule| fingerprint::of_case(&verdict.case, rule)),
            verdict,
        })
        .collect()
}

impl Group<'_, '_> {
    fn finding(mut self) -> Finding {
        // What is still open leads, and the finding's fix is for that alone.
        self.verdicts.sort_by_key(|verdict| {
            Reverse((
                verdict.status(),
                verdict.confidence(),
                verdict.case.run.map(|run| run.last()),
            ))
        });
        let lead = self.verdicts[0];
        self.verdicts
            .retain(|verdict| verdict.status() == lead.status());
        self.occurrences.sort_unstable();
        Wording {
            group: &self.verdicts,
            occurrences: self.occurrences,
            needs: &lead.needs,
        }
        .finding()
    }

    fn unexplained(mut self) -> Unexplained {
        self.occurrences.sort_unstable();
        let lead = self.verdicts[0];
        let words = lead.case.event().map(message::words_of).unwrap_or_default();
        unexplained(lead, &words, &self.occurrences)
    }
}
