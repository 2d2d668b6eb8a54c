//! Cuts the occurrences of one failure into runs, each of which gets a diagnosis of its own.

use super::case::Case;
use super::run::{FailureRun, name_of};
use crate::model::{Origin, Symptom};
use crate::rules::RuleSet;
use crate::state::IamState;
use crate::trail::Failure;

/// A run ends where the call worked and something that it depends on then changed, since the next
/// failure may have another cause.
pub(super) fn cases_of<'a>(
    rules: &'a RuleSet,
    state: IamState<'a>,
    symptom: Symptom,
    origin: Origin,
    failure: &'a Failure,
) -> Vec<Case<'a>> {
    let history = state.history();
    let all = failure.occurrences.as_slice();
    let run = FailureRun::new(history, &symptom, failure, all);
    let whole = Case::of_run(rules, state, symptom, origin, run);

    let mut cuts = vec![0];
    for bearing in whole.changes(run.first().plus(1), run.last()) {
        let change = bearing.change;
        let next = all.partition_point(|occurrence| occurrence.time < change.time);
        let previous = all[next - 1];
        let name = name_of(&whole.symptom, &failure.event, previous);
        let (worked, _) = history.successes_around(failure, name, all[next].time);
        let worked_between = worked.is_some_and(|success| success.time >= previous.time);
        // An entity made anew starts a new story even if the call never worked.
        if cuts.last() != Some(&next) && (worked_between || change.edit.kind.is_deletion()) {
            cuts.push(next);
        }
    }
    if cuts.len() == 1 {
        return vec![whole];
    }
    cuts.push(all.len());
    let runs = cuts
        .windows(2)
        .map(|cut| FailureRun::new(history, &whole.symptom, failure, &all[cut[0]..cut[1]]));
    runs.map(|run| Case::of_run(rules, state, whole.symptom.clone(), origin, run))
        .collect()
}
