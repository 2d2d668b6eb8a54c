//! Diagnoses every failure in the logs, and only then groups those with one cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use foldhash::HashMap;
use rayon::prelude::*;

use super::filter::Filter;
use super::finding::{Wording, known_calls, unexplained};
use super::latent;
use super::rank::{Verdict, rank};
use super::sift::{Sifted, sift};
use super::silence::Silence;
use super::split::cases_of;
use crate::history::Failure;
use crate::message;
use crate::model::{Finding, Occurrence, Report, Unexplained};
use crate::rules::RuleSet;
use crate::state::IamState;
use crate::text::counted;

/// Verdicts that make one entry of the report.
#[derive(Default)]
struct Group<'g, 'a>(Vec<&'g Sifted<'a>>);

pub(crate) fn scan(
    rules: &RuleSet,
    state: IamState<'_>,
    filter: &Filter,
    silence: &Silence,
) -> Report {
    let failures = state.history().failures().par_iter();
    let wanted = failures.filter(|failure| may_pass(state, filter, failure));
    let cases = wanted.flat_map_iter(|failure| cases_of(rules, state, failure));
    let all: Vec<_> = cases
        .map(|case| sift(rules, rank(case), filter, silence))
        .collect();

    let mut claimed = HashMap::<_, Group<'_, '_>>::default();
    let mut unclaimed = BTreeMap::<_, Group<'_, '_>>::new();
    for sifted in &all {
        let facts = &sifted.verdict.case.symptom.facts;
        let call = (
            &facts.service,
            &facts.operation,
            &facts.error_code,
            &facts.caller,
        );
        match &sifted.fingerprint {
            Some(fingerprint) => claimed.entry(fingerprint).or_default().0.push(sifted),
            None if !sifted.shown.is_empty() => unclaimed.entry(call).or_default().0.push(sifted),
            None => {}
        }
    }

    let mut report = Report::new(Vec::new(), Vec::new(), state.coverage());
    let mut met = count_silenced(&claimed, &mut report);
    let claimed: Vec<_> = claimed.into_values().collect();
    report.findings = claimed.into_par_iter().filter_map(Group::finding).collect();
    let mut latent = latent::findings(rules, state, &reported(&all));
    latent.retain(|finding| filter.has_rule(&finding.rule) && filter.has_facts(&finding.facts));
    silence.apply(&mut latent, &mut report.suppressed, &mut met);
    report.suppressed.stale_baseline = silence.stale_entries(&met);
    report.findings.extend(latent);
    report.findings.sort_by_cached_key(|finding| {
        let urgency = (
            finding.severity,
            finding.confidence,
            finding.count,
            finding.last_seen,
        );
        (Reverse(urgency), finding.fingerprint.clone())
    });
    report.unexplained = unclaimed.into_values().map(Group::unexplained).collect();
    report.unexplained.sort_by_key(|group| Reverse(group.count));

    let failed = report.coverage.failures - report.coverage.expected_failures;
    if failed > 0 && !all.iter().any(Sifted::passed_the_filter) {
        report
            .coverage
            .notes
            .push(Filter::left_everything_out(failed));
    }
    // Freeing the verdicts on one thread takes a good part of a scan.
    all.into_par_iter().for_each(drop);
    report
}

/// What can be ruled out before it is diagnosed.
fn may_pass(state: IamState<'_>, filter: &Filter, failure: &Failure) -> bool {
    let call = state
        .history()
        .failed_call(failure, failure.occurrences[0])
        .call;
    filter.has_place(call.account_id, call.aws_region)
        && failure
            .occurrences
            .iter()
            .any(|occurrence| filter.has_time(occurrence.time))
}

/// The verdicts that a latent finding would only say again.
fn reported<'s, 'a>(all: &'s [Sifted<'a>]) -> Vec<&'s Verdict<'a>> {
    let passed = all.iter().filter(|sifted| sifted.passed_the_filter());
    passed.map(|sifted| &sifted.verdict).collect()
}

/// Gives the fingerprints that the baseline was held against.
fn count_silenced(
    claimed: &HashMap<&String, Group<'_, '_>>,
    report: &mut Report,
) -> HashSet<String> {
    let mut met = HashSet::new();
    let mut in_shown_findings = 0;
    for (&fingerprint, Group(parts)) in claimed {
        let is_shown = parts.iter().any(|part| !part.shown.is_empty());
        let ignored: usize = parts.iter().map(|part| part.ignored).sum();
        let in_baseline: usize = parts.iter().map(|part| part.in_baseline).sum();
        if is_shown || in_baseline > 0 {
            met.insert(fingerprint.clone());
        }
        if is_shown {
            in_shown_findings += ignored + in_baseline;
        } else if in_baseline > 0 {
            report.suppressed.by_baseline += 1;
        } else if ignored > 0 {
            report.suppressed.by_config += 1;
        }
    }
    if in_shown_findings > 0 {
        report.coverage.notes.push(format!(
            "The findings shown leave out {} that an ignore or the baseline covers.",
            counted(in_shown_findings, "failure")
        ));
    }
    met
}

impl Sifted<'_> {
    fn passed_the_filter(&self) -> bool {
        self.shown.len() + self.ignored + self.in_baseline > 0
    }
}

impl Group<'_, '_> {
    fn occurrences(&self) -> Vec<Occurrence> {
        let mut all = Vec::with_capacity(self.0.iter().map(|part| part.shown.len()).sum());
        for part in &self.0 {
            all.extend_from_slice(&part.shown);
        }
        all.sort_unstable();
        all
    }

    /// `None` when all its failures are left out.
    fn finding(mut self) -> Option<Finding> {
        self.0.retain(|part| !part.shown.is_empty());
        let mut verdicts: Vec<_> = self.0.iter().map(|part| &part.verdict).collect();
        let calls = known_calls(&verdicts);
        // What is still open leads, and the finding's fix is for that alone.
        verdicts.sort_by_key(|verdict| {
            Reverse((
                verdict.status(),
                verdict.confidence(),
                verdict.case.run.as_ref().map(|run| run.last()),
            ))
        });
        let lead = *verdicts.first()?;
        verdicts.retain(|verdict| verdict.status() == lead.status());
        let finding = Wording {
            group: &verdicts,
            occurrences: self.occurrences(),
            needs: &lead.needs,
        }
        .finding();
        Some(Finding { calls, ..finding })
    }

    fn unexplained(self) -> Unexplained {
        let lead = &self.0[0].verdict;
        let words = lead.case.event().map(message::words_of).unwrap_or_default();
        unexplained(lead, &words, &self.occurrences())
    }
}
