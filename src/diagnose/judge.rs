//! Weighs the rules that match a case against the evidence, and ranks them.

use std::cmp::Reverse;

use super::case::Case;
use super::check_name::Check;
use super::checks::{self, Outcome, Proof, Weight};
use super::rules::Strength;
use crate::model::Confidence;

pub(super) struct Candidate {
    /// Index into the case's matches.
    pub index: usize,
    pub confidence: Confidence,
    pub proof: Option<Box<Proof>>,
    /// What the evidence says against it.
    pub objection: Option<String>,
    weight: Weight,
}

pub(super) struct Verdict<'w> {
    pub case: Case<'w>,
    /// Best first. Empty when no rule claims the failure.
    pub candidates: Vec<Candidate>,
    pub needs: Vec<&'static str>,
}

pub(super) fn judge(case: Case<'_>) -> Verdict<'_> {
    let (mut candidates, mut refuted, mut needs) = (Vec::new(), Vec::new(), Vec::new());
    // Where AWS's words settle the cause, or point to one that no check can weigh, policies only add detail.
    let settled_by = case.matched.first().filter(|first| {
        first.entry.strength == Strength::Confirmed
            || first.entry.strength == Strength::Likely && first.rule.checks.is_empty()
    });
    for (index, matched) in case.matched.iter().enumerate() {
        let strength = matched.entry.strength;
        let by_text = strength > Strength::Evidence;
        let mut candidate = Candidate {
            index,
            confidence: strength.confidence(),
            proof: None,
            objection: None,
            weight: Weight::Text,
        };
        for &check in &matched.rule.checks {
            match checks::run(check, &case, by_text) {
                Outcome::Holds(proof) => {
                    let agrees = strength >= Strength::Likely
                        && proof.confidence >= Confidence::Likely
                        && proof.weight >= Weight::Shows
                        && !case.about.is_inferred;
                    candidate.confidence = if agrees {
                        Confidence::Confirmed
                    } else {
                        candidate.confidence.max(proof.confidence)
                    };
                    let is_refinement = matches!(check, Check::Race | Check::BoundaryNotAttached);
                    candidate.weight = if settled_by.is_some() && index > 0 && !is_refinement {
                        Weight::Text
                    } else {
                        proof.weight
                    };
                    candidate.proof = Some(proof);
                }
                Outcome::Fails(objection) => candidate.objection = Some(objection),
                Outcome::Unavailable(input) => {
                    needs.extend(input.filter(|input| by_text && !needs.contains(input)))
                }
            }
        }
        match (&candidate.proof, &candidate.objection) {
            (None, _) if !by_text => {}
            (None, Some(_)) if strength < Strength::Confirmed => refuted.push(Candidate {
                confidence: Confidence::Possible,
                ..candidate
            }),
            _ => candidates.push(candidate),
        }
    }
    // The sort is stable, so the order by text breaks ties.
    candidates.sort_by_key(|candidate| {
        let entry = case.matched[candidate.index].entry;
        let is_settled = settled_by.is_some() && candidate.index == 0;
        let by_evidence = candidate.weight > Weight::Text;
        Reverse((
            candidate.weight,
            is_settled,
            candidate.confidence,
            if by_evidence { entry.rank } else { 0 },
        ))
    });
    if candidates.is_empty() {
        candidates = refuted;
    }
    Verdict {
        case,
        candidates,
        needs,
    }
}
