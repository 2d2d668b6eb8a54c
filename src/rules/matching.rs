//! Whether a rule's conditions hold for a symptom.

use serde::Deserialize;

use super::file::{Rule, Strength};
use super::pattern::{Haystack, Patterns, compile};
use crate::message::normal_code;
use crate::model::{Arn, Layer, Symptom, arns_in, is_account_id, partition_of};

#[derive(Debug, Deserialize)]
#[serde(from = "String")]
struct Pattern {
    source: String,
    index: usize,
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self { source, index: 0 }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Relation {
    SameRole,
    SameAccount,
    DifferentAccounts,
    EmptyAccount,
    OtherPartition,
    InstanceSession,
    ServiceCaller,
    FromLog,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Match {
    pub strength: Strength,
    #[serde(default = "middle_rank")]
    pub rank: u8,
    #[serde(default)]
    code: Vec<String>,
    denied: Option<bool>,
    #[serde(default)]
    layer: Vec<String>,
    explicit: Option<bool>,
    #[serde(default)]
    service: Vec<String>,
    operation: Option<Pattern>,
    action: Option<Pattern>,
    principal: Option<Pattern>,
    resource: Option<Pattern>,
    address: Option<Pattern>,
    #[serde(default)]
    text: Vec<Pattern>,
    #[serde(default)]
    unless: Vec<Pattern>,
    nearby: Option<Pattern>,
    #[serde(default)]
    when: Vec<Relation>,
    #[serde(default)]
    when_not: Vec<Relation>,
    pub(super) summary: Option<String>,
}

fn middle_rank() -> u8 {
    50
}

impl Match {
    pub(super) fn register(&mut self, patterns: &mut Patterns) {
        self.code = self.code.iter().map(|code| normal_code(code)).collect();
        let single = [
            &mut self.operation,
            &mut self.action,
            &mut self.principal,
            &mut self.resource,
            &mut self.address,
            &mut self.nearby,
        ];
        for pattern in single
            .into_iter()
            .flatten()
            .chain(&mut self.text)
            .chain(&mut self.unless)
        {
            pattern.index = patterns.register(&pattern.source);
        }
    }

    /// Adds the names of its groups to `captures`.
    pub(super) fn validate(&self, captures: &mut Vec<String>) -> Result<(), String> {
        let is_layer = |name: &&String| {
            *name == "none" || serde_json::from_value::<Layer>(name.as_str().into()).is_ok()
        };
        if let Some(name) = self.layer.iter().find(|name| !is_layer(name)) {
            return Err(format!("{name:?} is no layer"));
        }
        if self.rank > 100 {
            return Err(format!("the rank {} is above 100", self.rank));
        }
        let single = [
            &self.operation,
            &self.action,
            &self.principal,
            &self.resource,
            &self.address,
            &self.nearby,
        ];
        for pattern in single
            .into_iter()
            .flatten()
            .chain(&self.text)
            .chain(&self.unless)
        {
            captures.extend(
                compile(&pattern.source)
                    .map_err(|error| error.to_string())?
                    .capture_names()
                    .flatten()
                    .map(str::to_owned),
            );
        }
        Ok(())
    }
}

pub(crate) struct Matched<'r> {
    pub rule: &'r Rule,
    pub entry: &'r Match,
    /// What the named groups caught.
    pub captures: Vec<(&'r str, String)>,
}

/// People mask parts of an ARN as `<my account>`, where patterns expect no space. The length stays the same.
pub(super) fn without_spaces_in_masks(text: &str) -> std::borrow::Cow<'_, str> {
    let masked = text
        .contains(['<', '[', '{'])
        .then(|| arns_in(text).filter(|arn| arn.contains(' ')))
        .into_iter()
        .flatten();
    masked.fold(text.into(), |text, arn| {
        text.replace(arn, &arn.replace(' ', "_")).into()
    })
}

pub(super) struct Subject<'s, 'r> {
    pub symptom: &'s Symptom,
    pub from_log: bool,
    pub text: Haystack<'s>,
    pub nearby: Haystack<'s>,
    pub patterns: &'r Patterns,
}

impl<'r> Subject<'_, 'r> {
    pub fn best_match(&self, rule: &'r Rule) -> Option<Matched<'r>> {
        let entry = rule.matches.iter().find(|entry| self.applies(entry))?;
        let mut captures = Vec::new();
        let on_text = entry
            .text
            .iter()
            .map(|pattern| (pattern, self.symptom.text.as_str()));
        let on_nearby = entry
            .nearby
            .iter()
            .map(|pattern| (pattern, self.symptom.nearby.as_str()));
        let on_facts = self
            .on_facts(entry)
            .filter_map(|(pattern, fact)| Some((pattern, fact?)));
        for (pattern, text) in on_text
            .chain(on_nearby)
            .chain(on_facts)
            .filter(|(pattern, _)| pattern.source.contains('<'))
        {
            let Some(regex) = self.patterns.regex(pattern.index) else {
                continue;
            };
            let plain = without_spaces_in_masks(text);
            let Some(found) = regex.captures(plain.as_bytes()) else {
                continue;
            };
            let caught = |name: &'r str| {
                Some((
                    name,
                    text.get(found.name(name).filter(|group| !group.is_empty())?.range())?
                        .to_owned(),
                ))
            };
            captures.extend(regex.capture_names().flatten().filter_map(caught));
        }
        Some(Matched {
            rule,
            entry,
            captures,
        })
    }

    fn on_facts<'e>(
        &'e self,
        entry: &'r Match,
    ) -> impl Iterator<Item = (&'r Pattern, Option<&'e str>)> {
        let facts = &self.symptom.facts;
        let pairs = [
            (&entry.operation, &facts.operation),
            (&entry.action, &facts.action),
            (&entry.principal, &facts.principal),
            (&entry.resource, &facts.resource),
            (&entry.address, &facts.address),
        ];
        pairs
            .into_iter()
            .filter_map(|(pattern, fact)| Some((pattern.as_ref()?, fact.as_deref())))
    }

    /// The cheap conditions come first, so that few patterns are compiled.
    fn applies(&self, entry: &'r Match) -> bool {
        let symptom = self.symptom;
        let (facts, layer) = (&symptom.facts, symptom.layer.map_or("none", Layer::id));
        let fits = |pattern: &Option<Pattern>, fact: &Option<String>| {
            pattern.as_ref().is_none_or(|pattern| {
                fact.as_ref()
                    .is_some_and(|fact| self.patterns.is_match(pattern.index, fact))
            })
        };
        let services = || {
            facts.service.as_deref().into_iter().chain(
                facts
                    .action
                    .as_deref()
                    .and_then(|action| action.split(':').next()),
            )
        };
        entry.denied.is_none_or(|denied| denied == symptom.denied)
            && entry
                .explicit
                .is_none_or(|explicit| explicit == symptom.explicit_deny)
            && (entry.layer.is_empty() || entry.layer.iter().any(|wanted| wanted == layer))
            && (entry.code.is_empty() || entry.code.iter().any(|code| symptom.codes.contains(code)))
            && (entry.service.is_empty()
                || services().any(|service| {
                    entry
                        .service
                        .iter()
                        .any(|wanted| wanted.eq_ignore_ascii_case(service))
                }))
            && entry
                .text
                .iter()
                .all(|pattern| self.text.may_match(pattern.index))
            && entry
                .nearby
                .iter()
                .all(|pattern| self.nearby.may_match(pattern.index))
            && fits(&entry.operation, &facts.operation)
            && fits(&entry.action, &facts.action)
            && fits(&entry.principal, &facts.principal)
            && fits(&entry.resource, &facts.resource)
            && fits(&entry.address, &facts.address)
            && entry.when.iter().all(|&relation| self.holds(relation))
            && !entry.when_not.iter().any(|&relation| self.holds(relation))
            && entry
                .text
                .iter()
                .all(|pattern| self.text.matches(pattern.index))
            && entry
                .nearby
                .iter()
                .all(|pattern| self.nearby.matches(pattern.index))
            && !entry
                .unless
                .iter()
                .any(|pattern| self.text.matches(pattern.index))
    }

    fn holds(&self, relation: Relation) -> bool {
        let Symptom { facts, text, .. } = self.symptom;
        let caller = facts.principal.as_deref().and_then(Arn::parse);
        let both = || caller.zip(facts.resource.as_deref().and_then(Arn::parse));
        // Shortened ids still differ, and masks do not.
        let is_number = |account: &str| {
            !account.is_empty() && account.bytes().all(|byte| byte.is_ascii_digit())
        };
        let differ = |(one, other): (Arn<'_>, Arn<'_>)| {
            one.account != other.account && is_number(one.account) && is_number(other.account)
        };
        match relation {
            Relation::SameRole => both().is_some_and(|(one, other)| {
                one.is_role()
                    && other.is_role()
                    && one.name() == other.name()
                    && one.account == other.account
            }),
            Relation::SameAccount => both().is_some_and(|(one, other)| {
                one.account == other.account && is_account_id(one.account)
            }),
            Relation::DifferentAccounts => both().is_some_and(differ),
            Relation::EmptyAccount => arns_in(text)
                .filter_map(Arn::parse)
                .any(|arn| arn.is_role() && arn.account.is_empty()),
            Relation::OtherPartition => {
                let mut partitions = arns_in(text)
                    .filter_map(Arn::parse)
                    .map(|arn| arn.partition)
                    .chain(facts.region.as_deref().map(partition_of));
                partitions
                    .next()
                    .is_some_and(|first| partitions.any(|other| other != first))
            }
            Relation::InstanceSession => caller
                .and_then(|caller| caller.session())
                .is_some_and(|session| session.starts_with("i-")),
            Relation::ServiceCaller => {
                caller.is_some_and(|caller| caller.is_service_linked())
                    || facts
                        .principal
                        .as_deref()
                        .is_some_and(|name| name.ends_with(".amazonaws.com") && caller.is_none())
            }
            Relation::FromLog => self.from_log,
        }
    }
}
