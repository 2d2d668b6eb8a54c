//! The calls behind a finding. One fingerprint can stand for several, and a baseline must not
//! silence one that it has never seen.

use std::collections::BTreeMap;

use crate::diagnose::case::Case;
use crate::diagnose::rank::Verdict;
use crate::model::{KnownCall, Time};

/// Baselines hold this text, so it is fixed.
pub(crate) fn call_of(case: &Case<'_>) -> String {
    let service = case.symptom.facts.service.as_deref().unwrap_or_default();
    let mut call = match &case.targets.action {
        Some(action) => action.clone(),
        None => format!("{service}:{}", case.operation()),
    };
    if let Some(run) = &case.run {
        let failed = case
            .state
            .history()
            .failed_call(run.failure, run.first_occurrence());
        if failed.refusal.is_on_objects(failed.call) {
            call = format!("{call} on {}", failed.refusal.subject);
        }
    }
    call
}

pub(crate) fn known_calls(verdicts: &[&Verdict<'_>]) -> Vec<KnownCall> {
    let mut ends = BTreeMap::new();
    for Verdict { case, .. } in verdicts {
        let end = match &case.run {
            Some(run) if run.recovered.is_some() => run.last(),
            _ => Time::MAX,
        };
        let known = ends.entry(call_of(case)).or_insert(end);
        *known = end.max(*known);
    }
    let calls = ends.into_iter().map(|(call, end)| KnownCall {
        call,
        resolved_after: (end != Time::MAX).then_some(end),
    });
    calls.collect()
}
