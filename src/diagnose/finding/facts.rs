//! A finding's facts: what the message said, completed from the rule's captures and the record.

use crate::diagnose::case::Case;
use crate::model::{Arn, Facts, Symptom, arns_in};
use crate::rules::{Matched, Subject};

pub(crate) fn facts_of(case: &Case<'_>, matched: &Matched<'_>) -> Facts {
    let mut facts = case.symptom.facts.clone();
    for (name, text) in &matched.captures {
        let fact = match *name {
            "resource" => &mut facts.resource,
            "principal" => &mut facts.principal,
            "action" => &mut facts.action,
            _ => continue,
        };
        fact.get_or_insert_with(|| text.clone());
    }
    if facts.caller.is_none() {
        facts.caller = facts.principal.as_deref().map(Arn::without_session);
    }
    if case.event().is_some() {
        add_from_record(&mut facts, case, matched.rule.subject);
    }
    if facts.resource.is_none() {
        facts.resource = only_other_arn(&case.symptom, facts.principal.as_deref());
    }
    facts
}

fn add_from_record(facts: &mut Facts, case: &Case<'_>, subject: Subject) {
    let targets = &case.targets;
    // A call that hands over a profile may fail for reasons that have nothing to do with it.
    if targets.profile.is_some() && subject != Subject::Policy {
        facts.resource = facts.resource.take().or_else(|| targets.profile.clone());
    } else if case.symptom.denied {
        facts.action = facts.action.take().or_else(|| targets.action.clone());
        facts.resource = facts.resource.take().or_else(|| targets.resource.clone());
    }
}

/// The one ARN in the message that is neither the caller nor the denying policy.
fn only_other_arn(symptom: &Symptom, principal: Option<&str>) -> Option<String> {
    // Terraform echoes the configuration's source after the message.
    let message = symptom.text.split(" in resource \"").next()?;
    let known = [principal, symptom.deny_policy.as_deref()];
    let mut others = arns_in(message).filter(|&arn| !known.contains(&Some(arn)));
    let first = others.next()?;
    others.all(|other| other == first).then(|| first.to_owned())
}
