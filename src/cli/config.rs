//! `iamdx.toml`: defaults, severities, account names and ignores.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use super::args::FailOn;
use crate::diagnose::RuleSet;
use crate::text::{decode, printable};
use crate::model::{Arn, Finding, Report, Severity, Status, Time, is_account_id};
use crate::policy::wildcard_match;
use crate::report::Format;

const VERSION: u32 = 1;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Config {
    version: Option<u32>,
    pub defaults: Defaults,
    severity: BTreeMap<String, Severity>,
    accounts: BTreeMap<String, String>,
    ignore: Vec<Ignore>,
    #[serde(skip)]
    path: PathBuf,
}

/// Paths are relative to the configuration's folder.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Defaults {
    pub format: Option<Format>,
    pub fail_on: Option<FailOn>,
    pub baseline: Option<PathBuf>,
    pub rules: Vec<PathBuf>,
    pub iam: Vec<PathBuf>,
    pub redact: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Ignore {
    rule: Option<String>,
    caller: Option<String>,
    resource: Option<String>,
    reason: String,
    /// A TOML date or the same as text: the last day on which it applies.
    expires: Option<toml::Value>,
    #[serde(skip)]
    ends: Option<Time>,
}

impl Config {
    pub fn load(given: Option<&Path>) -> Result<Self> {
        let here = std::env::current_dir().unwrap_or_default();
        let found = given.map(Path::to_owned).or_else(|| {
            here.ancestors()
                .map(|folder| folder.join("iamdx.toml"))
                .find(|path| path.is_file())
        });
        found.map_or(Ok(Self::default()), |path| {
            Self::read(&path).with_context(|| path.display().to_string())
        })
    }

    fn read(path: &Path) -> Result<Self> {
        let text = decode(&std::fs::read(path)?).replace("\r\n", "\n");
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            anyhow!(
                "line {}: {}",
                error
                    .span()
                    .map_or(0, |span| text[..span.start].matches('\n').count())
                    + 1,
                error.message()
            )
        })?;
        if let Some(version) = config.version.filter(|&version| version != VERSION) {
            bail!(
                "the configuration has version {version}, and this iamdx reads {VERSION}; upgrade iamdx"
            );
        }
        if let Some(id) = config.accounts.keys().find(|id| !is_account_id(id)) {
            bail!("[accounts] takes ids of twelve digits as its keys, not {id:?}");
        }
        for ignore in &mut config.ignore {
            ensure!(
                !ignore.reason.trim().is_empty(),
                "an [[ignore]] needs a reason"
            );
            ensure!(
                ignore.rule.is_some() || ignore.caller.is_some() || ignore.resource.is_some(),
                "an [[ignore]] needs a rule, a caller or a resource"
            );
            let day = ignore.expires.as_ref().map(|day| {
                day.as_datetime().map_or_else(
                    || day.as_str().unwrap_or_default().to_owned(),
                    ToString::to_string,
                )
            });
            let end = |day: String| {
                Time::parse(&day)
                    .and(super::when::end(&day).ok())
                    .with_context(|| format!("expires is {day:?}; write it as 2027-01-31"))
            };
            ignore.ends = day.map(end).transpose()?;
        }
        let Defaults {
            baseline,
            rules,
            iam,
            ..
        } = &mut config.defaults;
        baseline
            .iter_mut()
            .chain(rules)
            .chain(iam)
            .for_each(|own| *own = path.parent().unwrap_or(path).join(&own));
        Ok(Self {
            path: path.to_owned(),
            ..config
        })
    }

    /// The built-in rules, the configured ones and those in `folders`.
    pub fn rules(&self, folders: &[PathBuf]) -> Result<RuleSet> {
        let rules = RuleSet::load(if folders.is_empty() {
            &self.defaults.rules
        } else {
            folders
        })?;
        let named = self
            .severity
            .keys()
            .chain(self.ignore.iter().filter_map(|ignore| ignore.rule.as_ref()));
        for id in named.filter(|id| !rules.all().iter().any(|rule| wildcard_match(id, &rule.id))) {
            rules
                .require(id)
                .map_err(|cause| anyhow!("{}: {cause}", self.path.display()))?;
        }
        Ok(rules)
    }

    pub fn account_id(&self, name: &str) -> Result<String> {
        let named = self
            .accounts
            .iter()
            .find(|(_, own)| *own == name)
            .map(|(id, _)| id.clone());
        named
            .or(is_account_id(name).then(|| name.to_owned()))
            .with_context(|| format!("{name:?} is neither an account id nor a name in iamdx.toml"))
    }

    pub fn apply(&self, report: &mut Report) {
        let (active, expired): (Vec<_>, Vec<_>) = self
            .ignore
            .iter()
            .partition(|ignore| ignore.ends.is_none_or(|ends| Time::now() <= ends));
        let words = |ignore: &&Ignore| {
            printable(&format!(
                "{} (until {})",
                ignore.reason,
                ignore.ends.unwrap_or_default().format("%Y-%m-%d")
            ))
            .into_owned()
        };
        report.suppressed.expired_ignores = expired.iter().map(words).collect();
        let before = report.findings.len();
        report
            .findings
            .retain(|finding| !active.iter().any(|ignore| ignore.covers(finding)));
        report.suppressed.by_config = (before - report.findings.len()) as u64;
        for finding in &mut report.findings {
            let configured = self.severity.get(&finding.rule).or_else(|| {
                self.severity
                    .iter()
                    .find(|(id, _)| wildcard_match(id, &finding.rule))
                    .map(|(_, severity)| severity)
            });
            finding.severity = configured
                .filter(|_| finding.status == Status::Open)
                .copied()
                .unwrap_or(finding.severity);
            finding.facts.account_name = finding
                .facts
                .account
                .as_ref()
                .and_then(|id| self.accounts.get(id))
                .map(|name| printable(name).into_owned());
        }
        if !report.is_about_paste {
            report
                .findings
                .sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        }
    }
}

impl Ignore {
    fn covers(&self, finding: &Finding) -> bool {
        let fits = |pattern: &Option<String>, facts: &[&Option<String>]| {
            let mut names = facts
                .iter()
                .copied()
                .flatten()
                .flat_map(|fact| [fact.as_str(), Arn::name_of(fact)]);
            pattern
                .as_ref()
                .is_none_or(|pattern| names.any(|name| wildcard_match(pattern, name)))
        };
        let facts = &finding.facts;
        self.rule
            .as_ref()
            .is_none_or(|rule| wildcard_match(rule, &finding.rule))
            && fits(&self.caller, &[&facts.caller, &facts.principal])
            && fits(&self.resource, &[&facts.resource, &facts.address])
    }
}
