//! One rule as its file states it.

use std::sync::OnceLock;

use serde::Deserialize;

use super::RuleError;
use super::matching::Match;
use crate::diagnose::check_name::Check;
use crate::model::{Confidence, FixKind};

const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Strength {
    Evidence,
    Possible,
    Likely,
    Confirmed,
}

impl Strength {
    pub fn confidence(self) -> Confidence {
        match self {
            Self::Evidence | Self::Possible => Confidence::Possible,
            Self::Likely => Confidence::Likely,
            Self::Confirmed => Confidence::Confirmed,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    version: u32,
    pub id: String,
    pub title: String,
    pub cause: String,
    pub(super) summary: String,
    pub(super) check: String,
    pub links: Vec<String>,
    #[serde(default)]
    pub(in crate::diagnose) checks: Vec<Check>,
    /// Strongest first.
    #[serde(rename = "match")]
    pub(super) matches: Vec<Match>,
    #[serde(rename = "fix")]
    pub(super) fixes: Vec<FixTemplate>,
    pub examples: Examples,
    #[serde(skip)]
    pub file: String,
    #[serde(skip)]
    pub(super) templates: OnceLock<Result<minijinja::Environment<'static>, String>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FixTemplate {
    pub kind: FixKind,
    pub title: String,
    pub text: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Examples {
    pub wins: Vec<String>,
    pub near_misses: Vec<String>,
}

impl Rule {
    pub(super) fn parse(file: &str, text: &str) -> Result<Self, RuleError> {
        let text = if text.contains('\r') {
            text.replace("\r\n", "\n").into()
        } else {
            std::borrow::Cow::from(text)
        };
        let mut rule: Self = toml::from_str(&text).map_err(|error| {
            let line = error
                .span()
                .map(|span| format!("line {}: ", text[..span.start].matches('\n').count() + 1));
            RuleError {
                file: file.to_owned(),
                cause: format!("{}{}", line.unwrap_or_default(), error.message()),
            }
        })?;
        rule.file = file.to_owned();
        rule.matches
            .sort_by_key(|entry| std::cmp::Reverse((entry.strength, entry.rank)));
        if rule.version != VERSION {
            return Err(rule.error(format!(
                "the rule has version {}, and this iamdx reads {VERSION}; upgrade iamdx",
                rule.version
            )));
        }
        Ok(rule)
    }

    pub(super) fn error(&self, cause: String) -> RuleError {
        RuleError {
            file: self.file.clone(),
            cause,
        }
    }

    /// Compiles every pattern and template, which a run otherwise does only as it needs them.
    pub fn validate(&self) -> Result<(), RuleError> {
        let fault = if self.id.is_empty()
            || !self
                .id
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        {
            Some("an id holds only letters, digits, - and _")
        } else if self.matches.is_empty() || self.fixes.is_empty() {
            Some("a rule needs a [[match]] and a [[fix]]")
        } else if self.checks.is_empty()
            && self
                .matches
                .iter()
                .any(|entry| entry.strength == Strength::Evidence)
        {
            Some("a match of strength \"evidence\" needs checks")
        } else if self
            .links
            .iter()
            .any(|link| !link.starts_with("https://") && !link.starts_with("http://"))
        {
            Some("a link starts with https://")
        } else {
            None
        };
        let mut captures = Vec::new();
        let result = fault.map_or(Ok(()), |fault| Err(fault.to_owned()));
        let result = result.and_then(|()| {
            self.matches
                .iter()
                .try_for_each(|entry| entry.validate(&mut captures))
        });
        result
            .and_then(|()| self.validate_templates(&captures))
            .map_err(|cause| self.error(cause))
    }
}
