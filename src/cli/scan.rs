//! `iamdx scan`, and the loading that the TUI shares.

use anyhow::{Context, Result, bail};

use super::args::{FailOn, InputArgs, ScanArgs};
use super::config::Config;
use super::gather::{self, LazyAws};
use super::publish::Publisher;
use super::{Exit, live, output};
use crate::diagnose::{self, Filter, RuleSet, World};
use crate::model::{Report, Skipped};
use crate::remote::{self, Athena, Engine, Partitions, Trino};
use crate::snapshot::{self, Snapshot};
use crate::trail::{self, History, Progress, Scope, Source};

/// Everything that was read.
#[derive(Default)]
pub(super) struct Loaded {
    pub sources: Vec<Source>,
    pub history: History,
    pub snapshot: Snapshot,
    /// What varies from run to run, and so stays out of the report.
    pub remarks: Vec<String>,
}

impl Loaded {
    pub fn scan(&self, rules: &RuleSet, filter: &Filter) -> Report {
        let mut report = diagnose::scan(rules, &World::new(&self.history, &self.snapshot), filter);
        for finding in &mut report.findings {
            let source = finding
                .occurrences
                .first()
                .and_then(|first| self.sources.get(first.source as usize));
            finding.input = finding
                .input
                .take()
                .or(source.map(|source| source.name.clone()));
        }
        report
    }
}

pub(super) fn run(args: &ScanArgs, config: &Config) -> Result<Exit> {
    if args.print_sql {
        return print_sql(&args.inputs);
    }
    let publisher = Publisher::new(&args.report, config, FailOn::Error)?;
    let rules = config.rules(&args.inputs.evidence.rules)?;
    let filter = args.inputs.evidence.filter(config, &rules)?;
    args.inputs.check(config)?;
    let (report, loaded) = output::with_progress(|progress| {
        load(&args.inputs, config, false, progress)
            .map(|loaded| (loaded.scan(&rules, &filter), loaded))
    })?;
    loaded
        .remarks
        .iter()
        .for_each(|remark| output::tell("note", remark));
    // The process is about to end, and freeing a large history piece by piece only delays that.
    std::mem::forget((loaded, rules));
    publisher.publish(report)
}

impl InputArgs {
    pub fn check(&self, config: &Config) -> Result<()> {
        if !self.has_logs() && self.evidence.iam_files(config).is_empty() {
            bail!(
                "name the logs to read: a file, a folder, - for standard input, s3://bucket/prefix, --live, or --demo to try it"
            );
        }
        Ok(())
    }

    fn has_logs(&self) -> bool {
        !self.sources.is_empty() || self.demo || self.evidence.live || self.sql.table.is_some()
    }
}

/// With `to_reread`, pipes are copied so that their records can be looked at again.
pub(super) fn load(
    args: &InputArgs,
    config: &Config,
    to_reread: bool,
    progress: &Progress,
) -> Result<Loaded> {
    let (evidence, aws) = (&args.evidence, LazyAws::new(&args.evidence.aws));
    let scope = evidence.span.scope()?;
    let mut inputs = gather::sources(&args.sources, &scope, &aws, progress)?;
    if to_reread {
        inputs.sources = inputs
            .sources
            .iter()
            .map(|source| {
                source
                    .rereadable()
                    .with_context(|| format!("cannot read {}", source.name))
            })
            .collect::<Result<_>>()?;
    }
    let mut snapshot = gather::iam_state(evidence.iam_files(config), &mut inputs);
    let mut remarks = Vec::new();
    if args.demo {
        inputs.sources.push(Source::bytes(
            "demo/trail.jsonl",
            &include_bytes!("../../testdata/demo/trail.jsonl.gz")[..],
        ));
        snapshot.merge(
            snapshot::read(
                "demo/snapshot.json",
                &include_bytes!("../../testdata/demo/snapshot.json")[..],
            )
            .map_err(anyhow::Error::msg)?
            .snapshot,
        );
    }
    if evidence.live {
        live::add_event_history(aws.get(progress)?, &evidence.span, progress, &mut inputs)?;
    }
    if let Some(table) = &args.sql.table {
        let engine = engine(args, &aws, progress)?;
        let (query, is_partitioned) = plan(args, table, &scope, || Ok(&*engine), progress)?;
        let scanned = remote::read_table(&*engine, table, &query, progress, &mut inputs)?;
        let advice = if !is_partitioned {
            " The table has no date partitions, so all of it is read each time."
        } else if scope.from.is_none() {
            " --since would read less."
        } else {
            ""
        };
        remarks.push(format!("The query scanned {scanned}.{advice}"));
        inputs.notes.extend(scope.note(table));
    }

    let mut history = trail::load(&inputs, progress);
    if history.is_empty() && !evidence.live {
        if snapshot.is_empty() && (args.has_logs() || !history.coverage.skipped.is_empty()) {
            return Err(gather::nothing_read(&history.coverage));
        } else if args.has_logs() && history.coverage.skipped.is_empty() {
            history
                .coverage
                .skipped
                .push(Skipped::new("the logs", "they hold no CloudTrail records"));
        }
    }
    Ok(Loaded {
        sources: inputs.sources,
        history,
        snapshot,
        remarks,
    })
}

fn engine<'a>(
    args: &InputArgs,
    aws: &'a LazyAws<'_>,
    progress: &Progress,
) -> Result<Box<dyn Engine + 'a>> {
    let sql = &args.sql;
    let Some(url) = &sql.trino else {
        return Ok(Box::new(Athena {
            aws: aws.get(progress)?,
            workgroup: sql.workgroup.clone(),
            output_location: sql.output_location.clone(),
        }));
    };
    let certificates = sql
        .trino_ca
        .as_ref()
        .map(|path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display())))
        .transpose()?;
    Ok(Box::new(Trino::new(
        url,
        &sql.trino_user,
        certificates.as_deref(),
    )?))
}

/// The query, and whether the table is partitioned by date.
fn plan<'e>(
    args: &InputArgs,
    table: &str,
    scope: &Scope,
    engine: impl FnOnce() -> Result<&'e (dyn Engine + 'e)>,
    progress: &Progress,
) -> Result<(String, bool)> {
    Ok(match args.sql.partitions {
        Some(partitions) => (
            remote::query_for(table, partitions, scope)?,
            partitions != Partitions::None,
        ),
        None => engine()?.plan(table, scope, progress)?,
    })
}

fn print_sql(args: &InputArgs) -> Result<Exit> {
    let (table, scope) = (
        args.sql.table.as_deref().unwrap_or_default(),
        args.evidence.span.scope()?,
    );
    let (aws, progress) = (LazyAws::new(&args.evidence.aws), Progress::default());
    let mut connection = None;
    let query = plan(args, table, &scope, || Ok(&**connection.insert(engine(args, &aws, &progress)?)), &progress)
        .map(|plan| plan.0)
        .or_else(|error| {
            output::tell(
                "warning",
                &format!("{error:#}. This query is for a table without partitions; --partitions names another kind."),
            );
            remote::query_for(table, Partitions::None, &scope)
        })?;
    output::print(query.as_bytes()).map(|()| Exit::Clean)
}
