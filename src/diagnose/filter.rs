//! Narrows the findings. The history behind them is never narrowed.

use crate::model::{Arn, Facts, Time};
use crate::policy::wildcard_match;

/// Empty lists allow all.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub accounts: Vec<String>,
    pub regions: Vec<String>,
    /// Parts of a name or ARN, or patterns with `*`.
    pub principals: Vec<String>,
    pub rules: Vec<String>,
}

impl Filter {
    pub(super) fn has_time(&self, time: Time) -> bool {
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time <= until)
    }

    pub(super) fn has_rule(&self, rule: &str) -> bool {
        self.rules.is_empty() || self.rules.iter().any(|wanted| wanted == rule)
    }

    /// A fact that is not known does not rule a finding out.
    pub(super) fn has_facts(&self, facts: &Facts) -> bool {
        let is_in = |wanted: &[String], fact: &Option<String>| {
            wanted.is_empty() || fact.as_ref().is_none_or(|fact| wanted.contains(fact))
        };
        let is_caller = |wanted: &String| {
            // A role's ARN may be given with its path or as one of its sessions.
            let same = |name: &str| {
                Arn::parse(name)
                    .zip(Arn::parse(wanted))
                    .is_some_and(|(own, wanted)| own.same_identity(&wanted))
            };
            let pattern = if wanted.starts_with("arn:") {
                wanted.to_ascii_lowercase()
            } else {
                format!("*{}*", wanted.to_ascii_lowercase())
            };
            [&facts.caller, &facts.principal]
                .into_iter()
                .flatten()
                .any(|name| same(name) || wildcard_match(&pattern, &name.to_ascii_lowercase()))
        };
        is_in(&self.accounts, &facts.account)
            && is_in(&self.regions, &facts.region)
            && (self.principals.is_empty() || self.principals.iter().any(is_caller))
    }
}
