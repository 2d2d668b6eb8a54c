//! Words a verdict, or a group of verdicts with one cause, as a finding.

use std::collections::BTreeSet;

use minijinja::Value;
use sha2::{Digest, Sha256};

use super::case::Case;
use super::checks::Weight;
use super::judge::{Candidate, Verdict};
use super::placeholders::{policy_resource, shared_values, values_for};
use super::rules::{Matched, Rule};
use super::{remedy, timeline};
use crate::text::{printable, shorten};
use crate::model::{
    Alternative, Arn, Confidence, Evidence, Facts, Finding, FixKind, Layer, Occurrence, Severity,
    Status, Unexplained,
};

const MAX_ALTERNATIVES: usize = 5;
const CLOSE_ALTERNATIVES: usize = 2;

impl Verdict<'_> {
    /// Must be claimed by a rule.
    pub fn rule(&self) -> &Rule {
        self.case.matched[self.candidates[0].index].rule
    }

    pub fn status(&self) -> Status {
        if self
            .case
            .episode
            .is_some_and(|episode| episode.recovered.is_some())
        {
            Status::Resolved
        } else {
            Status::Open
        }
    }

    /// What the failure is about, without what varies from one attempt to the next.
    fn causal_resource(&self) -> String {
        let (about, facts) = (&self.case.about, &self.case.symptom.facts);
        // A Deny in a guardrail is the one cause, whatever it was tried on.
        if let Some(action) = about.action.as_ref().filter(|_| {
            self.case.symptom.explicit_deny
                && matches!(self.case.symptom.layer, Some(Layer::Scp | Layer::Rcp))
        }) {
            return self
                .case
                .symptom
                .deny_policy
                .as_ref()
                .unwrap_or(action)
                .clone();
        }
        let passed = self
            .case
            .passed_role()
            .filter(|_| self.rule().id != "iam-propagation-delay");
        let is_passed = passed.is_some();
        let hidden = about.profile.as_ref().filter(|_| {
            facts.action.is_none() && (!is_passed || self.rule().id.starts_with("instance-profile"))
        });
        let named = about
            .resource
            .as_ref()
            .filter(|_| self.case.symptom.denied && !is_passed)
            .or(passed)
            .or(about.key.as_ref())
            .or(about.role.as_ref());
        let resource = hidden
            .or(named)
            .or(facts.resource.as_ref())
            .or(about.oidc_url.as_ref())
            .or(about.resource.as_ref())
            .filter(|resource| *resource != "*");
        match resource.map(|text| (text, Arn::parse(text))) {
            Some((text, Some(arn))) if arn.service == "s3" && arn.resource.contains('/') => {
                format!("{}/*", text.split('/').next().unwrap_or(text))
            }
            Some((_, Some(arn))) if arn.service == "ec2" => {
                format!(
                    "{} {}",
                    about.action.as_deref().unwrap_or_default(),
                    arn.kind()
                )
            }
            Some((text, _)) => text.split(":log-stream:").next().unwrap_or(text).to_owned(),
            None => [&facts.address, &about.action, &facts.operation]
                .into_iter()
                .flatten()
                .next()
                .cloned()
                .unwrap_or_default(),
        }
    }

    pub fn fingerprint(&self) -> String {
        fingerprint(
            &self.rule().id,
            self.case
                .symptom
                .facts
                .caller
                .as_deref()
                .unwrap_or_default(),
            &self.causal_resource(),
        )
    }

    pub fn unexplained(&self, occurrences: &[Occurrence]) -> Unexplained {
        let symptom = &self.case.symptom;
        let words = if self.case.episode.is_some() {
            crate::message::service_words(&symptom.text)
        } else {
            &symptom.text
        };
        Unexplained {
            message: shorten(words, 500).into_owned(),
            facts: symptom.facts.clone(),
            count: occurrences.len().max(1) as u64,
            first_seen: occurrences.first().map(|first| first.time),
            last_seen: occurrences.last().map(|last| last.time),
            event_id: occurrences
                .first()
                .and_then(|first| self.case.world.history.id_text(first.id)),
        }
    }
}

/// Baselines hold these, so the recipe is fixed.
pub(super) fn fingerprint(rule: &str, caller: &str, resource: &str) -> String {
    let digest = Sha256::digest([rule, caller, resource].join("\n"));
    format!(
        "{:032x}",
        digest[..16]
            .iter()
            .fold(0, |number, &byte| number << 8 | u128::from(byte))
    )
}

/// A finding with a rule's own wording and no evidence yet.
pub(super) fn plain(rule: &Rule, values: &Value, facts: Facts, fingerprint: String) -> Finding {
    Finding {
        rule: rule.id.clone(),
        severity: Severity::Warning,
        confidence: Confidence::Likely,
        status: Status::Open,
        title: rule.title.clone(),
        summary: String::new(),
        cause: rule.cause.trim().to_owned(),
        facts,
        count: 0,
        first_seen: None,
        last_seen: None,
        evidence: Vec::new(),
        trace: Vec::new(),
        fixes: rule.fixes(values),
        check: None,
        alternatives: Vec::new(),
        needs: Vec::new(),
        links: rule.links.clone(),
        input: None,
        input_line: None,
        fingerprint,
        occurrences: Vec::new(),
    }
}

/// The first of `group` leads. `occurrences` are in time order, and empty for a paste without its record.
pub(super) fn finding(group: &[&Verdict<'_>], occurrences: Vec<Occurrence>) -> Finding {
    let lead = group[0];
    let (case, best) = (&lead.case, &lead.candidates[0]);
    let matched = &case.matched[best.index];
    let proof = best.proof.as_deref();
    let facts = facts_of(case, matched);
    let resource = policy_resource(group, &facts);
    let shared = shared_values(group, &facts, &resource);
    let values = values_for(&shared, matched, best);

    let mut finding = plain(matched.rule, &values, facts, lead.fingerprint());
    (finding.confidence, finding.status) = (best.confidence, lead.status());
    finding.severity = match (finding.status, finding.confidence) {
        (Status::Resolved, _) => Severity::Note,
        (_, Confidence::Possible) => Severity::Warning,
        _ => Severity::Error,
    };
    let is_proven = proof.is_some_and(|proof| {
        proof.weight > Weight::Text && proof.confidence > Confidence::Possible
    });
    finding.summary = proof
        .and_then(|proof| proof.summary.clone())
        .unwrap_or_else(|| {
            matched
                .rule
                .summary(Some(matched.entry).filter(|_| !is_proven), &values)
        });
    finding.evidence = evidence(lead, &occurrences);
    finding.evidence.extend(also_refused(group));

    let authorization = proof
        .and_then(|proof| proof.authorization.as_ref())
        .or(case.authorization());
    if let Some(found) = authorization
        .filter(|found| !found.stack.levels.is_empty() && (found.is_denied() || !is_proven))
    {
        finding.trace = found.evaluation.trace(&found.request, &found.stack);
        finding.needs.extend(
            found
                .evaluation
                .missing(&found.request, &found.stack)
                .into_iter()
                .map(|key| format!("the request's {key}").replace("request's the ", "request's ")),
        );
    }
    let judged: Vec<_> = group
        .iter()
        .filter_map(|verdict| {
            verdict.candidates[0]
                .proof
                .as_ref()?
                .authorization
                .as_deref()
        })
        .collect();
    if let Some(mut built) = remedy::fixes(&judged, &resource)
        .filter(|_| proof.is_some_and(|proof| proof.authorization.is_some()))
    {
        built.extend(
            finding
                .fixes
                .drain(..)
                .filter(|fix| fix.kind == FixKind::Advice),
        );
        finding.fixes = built;
    }

    if finding.status == Status::Open
        && matches!(
            finding.rule.as_str(),
            "identity-no-allow" | "missing-passrole" | "assume-role-caller-permission"
        )
    {
        finding.fixes.extend(
            case.breaking_changes()
                .last()
                .and_then(|(change, _)| remedy::undoing(change)),
        );
    }

    if finding.confidence < Confidence::Confirmed {
        finding.check = Some(matched.rule.check(&values));
        finding.needs.extend(
            lead.needs
                .iter()
                .filter(|_| !is_proven)
                .map(|&input| input.to_owned()),
        );
    }
    let is_settled = is_proven && finding.confidence == Confidence::Confirmed;
    let alternative = |(place, candidate): (usize, &Candidate)| {
        let (rule, values) = (
            case.matched[candidate.index].rule,
            values_for(&shared, &case.matched[candidate.index], candidate),
        );
        let is_close = finding.confidence == Confidence::Possible && place < CLOSE_ALTERNATIVES;
        let fixes = if is_close {
            rule.fixes(&values)
        } else {
            Vec::new()
        };
        Alternative {
            rule: rule.id.clone(),
            title: rule.title.clone(),
            check: rule.check(&values),
            cause: is_close.then(|| rule.cause.trim().to_owned()),
            fix: fixes
                .into_iter()
                .min_by_key(|fix| fix.kind == FixKind::Advice),
        }
    };
    // A denial's generic rule says less than any cause that the evidence shows.
    let others = lead.candidates[1..].iter().filter(|other| {
        !is_settled && (!is_proven || case.matched[other.index].rule.id != "access-denied")
    });
    finding.alternatives = others
        .take(MAX_ALTERNATIVES)
        .enumerate()
        .map(alternative)
        .collect();
    finding.count = occurrences.len().max(1) as u64;
    (finding.first_seen, finding.last_seen) = (
        occurrences.first().map(|first| first.time),
        occurrences.last().map(|last| last.time),
    );
    Finding {
        occurrences,
        ..finding
    }
}

/// What the rest of the group adds to the one call that the summary names.
fn also_refused(group: &[&Verdict<'_>]) -> Option<Evidence> {
    let call = |verdict: &&Verdict<'_>| {
        let about = &verdict.case.about;
        Some(format!(
            "{} on {}",
            about.action.as_ref()?,
            about.resource.as_deref().unwrap_or("*")
        ))
    };
    let others: BTreeSet<_> = group[1..]
        .iter()
        .filter_map(call)
        .filter(|other| call(&group[0]).as_ref() != Some(other))
        .collect();
    let more = others
        .len()
        .checked_sub(3)
        .filter(|&more| more > 0)
        .map(|more| format!(" and {more} more"))
        .unwrap_or_default();
    (!others.is_empty()).then(|| {
        Evidence::stated(format!(
            "Also failed: {}{more}",
            others.into_iter().take(3).collect::<Vec<_>>().join(", ")
        ))
    })
}

fn evidence(lead: &Verdict<'_>, occurrences: &[Occurrence]) -> Vec<Evidence> {
    let (case, best) = (&lead.case, &lead.candidates[0]);
    let mut evidence: Vec<_> = best
        .proof
        .iter()
        .flat_map(|proof| proof.evidence.clone())
        .collect();
    let story = match case.episode {
        Some(episode) => timeline::story(case, episode, occurrences),
        None => vec![Evidence::stated(shorten(
            crate::message::without_trailer(&case.symptom.text),
            600,
        ))],
    };
    for item in story.into_iter().rev() {
        if !evidence
            .iter()
            .any(|known| known.event_id.is_some() && known.event_id == item.event_id)
        {
            evidence.insert(
                if item.time.is_some() {
                    evidence.len()
                } else {
                    0
                },
                item,
            );
        }
    }
    if case.about.is_inferred && best.proof.is_some() {
        evidence.push(Evidence::stated(
            "The record has no parameters, so this takes the call to be about what the caller had just created",
        ));
    }
    if let Some(objection) = best.objection.as_ref().filter(|_| best.proof.is_none()) {
        evidence.push(Evidence::stated(printable(&format!(
            "The evidence disagrees with the message: {objection}. It may be from another time than the failure"
        ))));
    }
    evidence.sort_by_key(|item| (item.time.is_none(), item.time));
    evidence
}

fn facts_of(case: &Case<'_>, matched: &Matched<'_>) -> Facts {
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
    facts.caller = facts
        .caller
        .or(facts.principal.as_deref().map(Arn::without_session));
    if case.event().is_some() {
        let about = &case.about;
        // A call that hands over a profile may fail for reasons that have nothing to do with it.
        let is_about_policies = ["identity-", "scp-", "boundary-", "session-", "vpc-"]
            .iter()
            .any(|start| matched.rule.id.starts_with(start));
        let profile = about.profile.clone().filter(|_| !is_about_policies);
        facts.action = facts.action.or(about
            .action
            .clone()
            .filter(|_| case.symptom.denied && profile.is_none()));
        facts.resource = facts
            .resource
            .or(profile)
            .or(about.resource.clone().filter(|_| case.symptom.denied));
    }
    if facts.resource.is_none() {
        let own_words = case
            .symptom
            .text
            .split(" in resource \"")
            .next()
            .unwrap_or_default();
        let is_other = |arn: &&str| {
            [&facts.principal, &case.symptom.deny_policy]
                .iter()
                .all(|known| known.as_deref() != Some(arn))
        };
        let mut arns = crate::model::arns_in(own_words).filter(is_other);
        facts.resource = arns
            .next()
            .filter(|first| arns.all(|other| other == *first))
            .map(str::to_owned);
    }
    facts
}
