//! Tools wrap an error and report it again in vaguer words. Those echoes are no findings.

use super::record::Explained;
use crate::model::Facts;

/// How many lines may lie between an error and its echo.
const MAX_DISTANCE: u64 = 40;

pub(super) fn without_echoes(all: Vec<Explained<'_>>) -> Vec<Explained<'_>> {
    let echoes: Vec<_> = all
        .iter()
        .map(|weak| all.iter().any(|other| is_echo(weak, other)))
        .collect();
    all.into_iter()
        .zip(echoes)
        .filter(|(_, is_echo)| !is_echo)
        .map(|(explained, _)| explained)
        .collect()
}

fn is_echo(weak: &Explained<'_>, other: &Explained<'_>) -> bool {
    let is_close = other.error.line <= weak.error.last_line + MAX_DISTANCE
        && weak.error.line <= other.error.last_line + MAX_DISTANCE;
    let own = &weak.verdict.case.symptom.facts;
    let theirs = &other.verdict.case.symptom.facts;
    let stands_alone = own.address.is_some()
        || own.file.is_some()
        || weak.error.record.is_some()
        || (weak.error.is_framed && own.error_code.is_some());
    if !is_close || stands_alone {
        return false;
    }
    let (Some(rule), Some(their_rule)) = (weak.verdict.rule(), other.verdict.rule()) else {
        return false;
    };
    let confidence = weak.verdict.confidence();
    let their_confidence = other.verdict.confidence();
    // Of two that say as much, the later is the echo.
    let is_weaker = (confidence, known(own), other.error.line)
        < (their_confidence, known(theirs), weak.error.line);
    let is_same_story = rule.id == their_rule.id || confidence < their_confidence;
    is_weaker && is_same_story && adds_nothing(own, theirs)
}

fn known(facts: &Facts) -> usize {
    let telling = [
        &facts.action,
        &facts.resource,
        &facts.caller,
        &facts.operation,
        &facts.error_code,
        &facts.address,
    ];
    telling.into_iter().flatten().count()
}

fn adds_nothing(own: &Facts, theirs: &Facts) -> bool {
    let pairs = [
        (&own.action, &theirs.action),
        (&own.resource, &theirs.resource),
        (&own.caller, &theirs.caller),
        (&own.operation, &theirs.operation),
        (&own.request_id, &theirs.request_id),
    ];
    pairs
        .iter()
        .all(|(own, theirs)| own.is_none() || own == theirs)
}
