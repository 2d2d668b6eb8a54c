//! `iamdx explain`.

use std::io::{IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::args::{ExplainArgs, FailOn};
use super::config::Config;
use super::gather::{self, LazyAws};
use super::publish::Publisher;
use super::{Exit, live, output};
use crate::diagnose::{self, Filter, RuleSet, World};
use crate::text::read_at_most;
use crate::text::decode;
use crate::model::{Report, Skipped};
use crate::paste::{self, Paste};
use crate::trail::{self, History, Progress};

pub(super) fn run(args: &ExplainArgs, config: &Config) -> Result<Exit> {
    let publisher = Publisher::new(&args.report, config, FailOn::Never)?;
    let evidence = &args.evidence;
    let rules = config.rules(&evidence.rules)?;
    let filter = evidence.filter(config, &rules)?;
    let (name, text) = read_paste(args)?;
    let mut paste = paste::parse(&text);

    let work = |progress: &Progress| -> Result<Report> {
        let aws = LazyAws::new(&evidence.aws);
        let mut inputs = gather::sources(&args.logs, &evidence.span.scope()?, &aws, progress)?;
        let mut snapshot = gather::iam_state(evidence.iam_files(config), &mut inputs);
        let mut history = if evidence.live {
            live::gather_for(
                aws.get(progress)?,
                &rules,
                &mut paste,
                &evidence.span,
                &mut inputs,
                &mut snapshot,
                progress,
            )
        } else if args.logs.is_empty() {
            History::without_logs(inputs)
        } else {
            trail::load(&inputs, progress)
        };
        if history.is_empty() && !args.logs.is_empty() && history.coverage.skipped.is_empty() {
            history
                .coverage
                .skipped
                .push(Skipped::new("the logs", "they hold no CloudTrail records"));
        }
        Ok(report_on(
            &rules,
            &World::new(&history, &snapshot),
            &paste,
            &filter,
        ))
    };
    let mut report = output::with_progress(work)?;
    report
        .findings
        .iter_mut()
        .for_each(|finding| finding.input = Some(name.clone()));
    std::mem::forget(rules);
    publisher.publish(report)
}

pub(super) fn report_on(
    rules: &RuleSet,
    world: &World<'_>,
    paste: &Paste,
    filter: &Filter,
) -> Report {
    let mut report = diagnose::explain(rules, world, &paste.errors, paste.whole.as_ref(), filter);
    report.coverage.notes.extend(paste.notes.iter().cloned());
    if paste.errors.is_empty() && paste.whole.is_none() {
        report.coverage.notes.push(format!(
            "No line of the text reads as an error, so {}.",
            crate::report::words::NOT_IDENTITY
        ));
    }
    report
}

/// The text, and what to call the place that it came from.
fn read_paste(args: &ExplainArgs) -> Result<(String, String)> {
    let from_stdin = args.text == ["-"] || args.text.is_empty() && args.file.is_none();
    let path = args
        .file
        .as_deref()
        .or(from_stdin.then_some(Path::new("-")));
    // Words that the shell split belong together; whole errors given one after another do not.
    let separator = if args.text.iter().all(|text| text.contains(' ')) {
        "\n\n\n"
    } else {
        " "
    };
    let mut text = if from_stdin {
        String::new()
    } else {
        args.text.join(separator)
    };
    let mut name = "arguments".to_owned();
    if let (None, [only]) = (path, &args.text[..]) {
        ensure!(
            !Path::new(only).is_file(),
            "{only} is a file; to read it, use --file {only}"
        );
    }
    if let Some(path) = path {
        let is_stdin = path == Path::new("-");
        ensure!(
            !is_stdin
                || !args
                    .logs
                    .iter()
                    .chain(&args.evidence.iam)
                    .any(|other| other == path),
            "standard input cannot hold both the error and its evidence"
        );
        if is_stdin && std::io::stdin().is_terminal() {
            output::tell(
                "",
                &format!(
                    "Paste the error, then press {} on an empty line.",
                    if cfg!(windows) {
                        "Ctrl-Z and Enter"
                    } else {
                        "Ctrl-D"
                    }
                ),
            );
        }
        name = if is_stdin {
            "standard input".into()
        } else {
            path.display().to_string()
        };
        let read = gather::open(path)
            .map_err(Into::into)
            .and_then(read_text)
            .with_context(|| format!("cannot read {name}"))?;
        text = if text.is_empty() {
            read
        } else {
            format!("{read}\n\n\n{text}")
        };
    }
    ensure!(
        !text.trim().is_empty(),
        "{name}: there is no text to explain; give the error as an argument, with --file, or on standard input"
    );
    Ok((name, text))
}

fn read_text(reader: impl Read) -> Result<String> {
    const GZIP: [u8; 2] = [0x1f, 0x8b];
    let mut bytes = read_all(reader)?;
    if bytes.starts_with(&GZIP) {
        bytes = read_all(flate2::read::MultiGzDecoder::new(&bytes[..]))?;
        ensure!(
            !bytes.starts_with(&GZIP),
            "it is gzipped twice; unpack it first"
        );
    }
    let text = decode(&bytes);
    let start = &text.as_bytes()[..text.len().min(1000)];
    if start.iter().filter(|&&byte| byte < 7).count() > 2 + start.len() / 50 {
        bail!("it is not text; unpack an archive first");
    }
    Ok(text.into_owned())
}

fn read_all(reader: impl Read) -> Result<Vec<u8>> {
    read_at_most(reader, paste::MAX_BYTES)?.with_context(|| {
        format!(
            "it is larger than {} MiB; give the part around the error, or use `iamdx scan` for CloudTrail logs",
            paste::MAX_BYTES >> 20
        )
    })
}
