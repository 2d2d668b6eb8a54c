//! One `[[ignore]]` of the configuration.

use serde::Deserialize;

use super::error::ConfigFault;
use super::when;
use crate::model::{Arn, Finding, Time};
use crate::policy::wildcard_match;
use crate::text::printable;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ignore {
    pub rule: Option<String>,
    caller: Option<String>,
    resource: Option<String>,
    reason: String,
    /// A TOML date or the same as text: the last day on which it applies.
    expires: Option<toml::Value>,
    #[serde(skip)]
    ends: Option<Time>,
}

impl Ignore {
    pub fn validate(&mut self) -> Result<(), ConfigFault> {
        if self.reason.trim().is_empty() {
            return Err(ConfigFault::IgnoreWithoutReason);
        }
        if self.rule.is_none() && self.caller.is_none() && self.resource.is_none() {
            return Err(ConfigFault::IgnoreWithoutTarget);
        }
        let day = match &self.expires {
            None => return Ok(()),
            Some(toml::Value::Datetime(day)) => day.to_string(),
            Some(other) => other.as_str().unwrap_or_default().to_owned(),
        };
        // A span such as `7d` would move with every run.
        match when::end(&day) {
            Ok(end) if Time::parse(&day).is_some() => self.ends = Some(end),
            _ => return Err(ConfigFault::Expiry(day)),
        }
        Ok(())
    }

    /// For the report, once it has expired.
    pub fn expiry_note(&self) -> Option<String> {
        let ends = self.ends.filter(|&ends| ends < Time::now())?;
        Some(format!(
            "{} (until {})",
            printable(&self.reason),
            ends.format("%Y-%m-%d")
        ))
    }

    pub fn covers(&self, finding: &Finding) -> bool {
        let facts = &finding.facts;
        self.rule
            .as_ref()
            .is_none_or(|rule| wildcard_match(rule, &finding.rule))
            && fits(self.caller.as_deref(), [&facts.caller, &facts.principal])
            && fits(self.resource.as_deref(), [&facts.resource, &facts.address])
    }
}

/// A pattern may be for a whole ARN, or for the name in it.
fn fits(pattern: Option<&str>, facts: [&Option<String>; 2]) -> bool {
    let Some(pattern) = pattern else { return true };
    let mut facts = facts.into_iter().flatten();
    facts.any(|fact| wildcard_match(pattern, fact) || wildcard_match(pattern, Arn::name_of(fact)))
}
