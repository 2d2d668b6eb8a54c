//! Turns the arguments into sources of logs and into IAM's state.

use std::cell::OnceCell;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::args::{AwsArgs, EvidenceArgs, SpanArgs};
use super::config::Config;
use crate::diagnose::{Filter, RuleSet};
use crate::model::{Arn, Coverage, Skipped, Time};
use crate::remote::{Aws, AwsOptions};
use crate::snapshot::{self, Snapshot};
use crate::trail::{Inputs, Progress, Scope};

const DEFAULT_LOOKBACK_SECONDS: i64 = 7 * 86_400;

/// Connects only when something asks for AWS.
pub(super) struct LazyAws<'a> {
    args: &'a AwsArgs,
    connection: OnceCell<Aws>,
}

impl<'a> LazyAws<'a> {
    pub fn new(args: &'a AwsArgs) -> Self {
        Self {
            args,
            connection: OnceCell::new(),
        }
    }

    pub fn get(&self, progress: &Progress) -> Result<&Aws> {
        if let Some(aws) = self.connection.get() {
            return Ok(aws);
        }
        let args = self.args;
        let role = |text: &String| {
            // A role's name may hold `=` too, but almost never does.
            let (arn, own_id) = text
                .split_once('=')
                .map_or((text.as_str(), None), |(arn, id)| {
                    (arn, Some(id.to_owned()))
                });
            ensure!(
                Arn::parse(arn).is_some_and(|arn| arn.kind() == "role"),
                "--assume-role takes a role's ARN, not {arn:?}"
            );
            Ok((arn.to_owned(), own_id.or(args.external_id.clone())))
        };
        let options = AwsOptions {
            profile: args.profile.clone(),
            regions: args.aws_region.clone(),
            roles: args.assume_role.iter().map(role).collect::<Result<_>>()?,
            organization_role: args
                .org_role
                .clone()
                .map(|name| (name, args.external_id.clone())),
        };
        progress.announce("Connecting to AWS");
        let aws = Aws::connect(&options).context("iamdx could not call AWS")?;
        Ok(self.connection.get_or_init(|| aws))
    }
}

impl SpanArgs {
    pub fn scope(&self) -> Result<Scope> {
        ensure!(
            self.since
                .zip(self.until)
                .is_none_or(|(since, until)| since <= until),
            "--since is later than --until"
        );
        let lookback = self.lookback.unwrap_or(DEFAULT_LOOKBACK_SECONDS);
        Ok(Scope {
            accounts: self.source_account.clone(),
            regions: self.source_region.clone(),
            from: self.since.map(|since| Time((since.0 - lookback).max(0))),
            // Folders are dated by delivery, which can be the next day.
            to: self.until.map(|until| Time(until.0 + lookback.max(86_400))),
        })
    }
}

impl EvidenceArgs {
    pub fn filter(&self, config: &Config, rules: &RuleSet) -> Result<Filter> {
        self.rule
            .iter()
            .try_for_each(|id| rules.require(id).map(drop).map_err(|cause| anyhow!(cause)))?;
        Ok(Filter {
            since: self.span.since,
            until: self.span.until,
            accounts: self
                .account
                .iter()
                .map(|name| config.account_id(name))
                .collect::<Result<_>>()?,
            regions: self.region.clone(),
            principals: self.principal.clone(),
            rules: self.rule.clone(),
        })
    }

    pub fn iam_files<'a>(&'a self, config: &'a Config) -> &'a [PathBuf] {
        if self.iam.is_empty() {
            &config.defaults.iam
        } else {
            &self.iam
        }
    }
}

pub(super) fn sources(
    paths: &[PathBuf],
    scope: &Scope,
    aws: &LazyAws<'_>,
    progress: &Progress,
) -> Result<Inputs> {
    let mut inputs = Inputs::default();
    for (index, path) in paths.iter().enumerate() {
        match path.to_str().and_then(|url| url.strip_prefix("s3://")) {
            _ if paths[..index].contains(path) => {}
            Some(place) => match aws
                .get(progress)?
                .add_bucket(place, scope, progress, &mut inputs)
            {
                Err(error) if paths.len() == 1 => {
                    return Err(error).context(format!("cannot list s3://{place}"));
                }
                result => inputs.skipped.extend(
                    result
                        .err()
                        .map(|error| Skipped::new(&format!("s3://{place}"), error)),
                ),
            },
            None => inputs.add_path(path, scope),
        }
    }
    Ok(inputs)
}

pub(super) fn open(path: &Path) -> std::io::Result<Box<dyn Read>> {
    Ok(if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    })
}

/// Merges the files. What cannot be read, and what they do not cover, goes into `inputs`.
pub(super) fn iam_state(paths: &[PathBuf], inputs: &mut Inputs) -> Snapshot {
    let mut state = Snapshot::default();
    for path in paths {
        let name = path.display().to_string();
        match open(path)
            .map_err(|error| error.to_string())
            .and_then(|file| snapshot::read(&name, file))
        {
            Ok(parsed) => {
                inputs
                    .skipped
                    .extend(parsed.faults.iter().map(|fault| Skipped::new(&name, fault)));
                inputs.notes.extend(parsed.notes);
                state.merge(parsed.snapshot);
            }
            Err(cause) => inputs.skipped.push(Skipped::new(&name, cause)),
        }
    }
    let mut gaps: Vec<_> = state
        .gaps
        .iter()
        .map(|gap| format!("{} in {}", gap.call, gap.account))
        .collect();
    gaps.dedup();
    inputs.notes.extend((!gaps.is_empty()).then(|| {
        crate::text::printable(&format!(
            "Unknown, since the snapshot could not call it: {}.",
            gaps.join(", ")
        ))
        .into_owned()
    }));
    state
}

/// Why nothing was read, for a run that has nothing to report on.
pub(super) fn nothing_read(coverage: &Coverage) -> anyhow::Error {
    let files = coverage.skipped.iter().chain(&coverage.ignored);
    let reasons = files
        .clone()
        .take(10)
        .map(|file| format!("\n  {}: {}", file.path, file.reason));
    let more = files
        .count()
        .checked_sub(10)
        .filter(|&more| more > 0)
        .map(|more| format!("\n  … and {more} more"));
    anyhow!(
        "the input holds no CloudTrail records{}",
        reasons
            .chain(more)
            .chain(coverage.notes.iter().map(|note| format!("\n  {note}")))
            .collect::<String>()
    )
}
