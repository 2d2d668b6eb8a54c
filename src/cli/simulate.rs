//! `iamdx simulate`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::args::SimulateArgs;
use super::{Exit, gather, output};
use crate::diagnose::{World, simulation};
use crate::text::printable;
use crate::model::{Arn, TraceStep};
use crate::policy::{Decision, Request, Simulation};
use crate::report::text::Page;
use crate::snapshot::named;
use crate::trail::{History, Inputs};

const MAX_LINE_BYTES: u64 = 16 << 20;

pub(super) fn run(args: &SimulateArgs) -> Result<Exit> {
    let (Some(principal), Some(action)) = (&args.principal, &args.action) else {
        return batch(args.batch.as_deref().unwrap_or(Path::new("-")));
    };
    ensure!(
        action.contains(':') && !action.contains('*'),
        "--action takes one action, such as s3:GetObject"
    );
    ensure!(
        principal.starts_with("arn:") || principal.contains('.') || principal == "anonymous",
        "--principal takes an ARN, a service principal or anonymous"
    );
    let mut inputs = Inputs::default();
    let snapshot = gather::iam_state(&args.iam, &mut inputs);
    let faults: Vec<_> = inputs
        .skipped
        .iter()
        .map(|skipped| format!("{}: {}", skipped.path, skipped.reason))
        .collect();
    ensure!(
        !snapshot.is_empty() || faults.is_empty(),
        "{}",
        faults.join("\n")
    );
    faults
        .iter()
        .for_each(|fault| output::tell("warning", fault));
    if let Some(caller) =
        Arn::parse(principal).filter(|caller| caller.is_role() || caller.kind() == "user")
    {
        let is_known = snapshot.accounts.get(caller.account).is_some_and(|own| {
            named(
                if caller.is_role() {
                    &own.roles
                } else {
                    &own.users
                },
                caller.name(),
            )
            .is_some()
        });
        ensure!(
            is_known,
            "the IAM files do not hold {principal}; check its account and name"
        );
    }

    let mut request = Request::new(principal, action, args.resource.as_deref());
    let mut context: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for pair in &args.context {
        let Some((key, value)) = pair.split_once('=') else {
            bail!("--context takes KEY=VALUE, not {pair:?}")
        };
        context
            .entry(key)
            .or_default()
            .extend(Some(value).filter(|value| !value.is_empty()));
    }
    context
        .into_iter()
        .for_each(|(key, values)| request.context.set(key.to_owned(), values));
    let simulation = simulation(&World::new(&History::default(), &snapshot), request);
    let answer = simulation.to_json();
    if args.format == "json" {
        output::print(format!("{answer:#}\n").as_bytes())?;
    } else {
        let mut page = Page::new(output::width());
        let resource = args
            .resource
            .as_ref()
            .map(|resource| format!(" on {resource}"))
            .unwrap_or_default();
        let headline = format!(
            "{}: {action}{resource} for {}",
            answer["decision"].as_str().unwrap_or_default(),
            Arn::name_of(principal)
        );
        page.paragraph(0, &printable(&headline), anstyle::Style::new().bold());
        page.trace(&serde_json::from_value::<Vec<TraceStep>>(
            answer["trace"].clone(),
        )?);
        let missing: Vec<String> = serde_json::from_value(answer["missing"].clone())?;
        if !missing.is_empty() {
            page.paragraph(
                0,
                &format!(
                    "It depends on {}. Give what you know with --context or --resource.",
                    missing.join(", ")
                ),
                anstyle::Style::new(),
            );
        }
        output::print_styled(&page.finish())?;
    }
    Ok(if !faults.is_empty() {
        Exit::Partial
    } else if simulation.decision() == Decision::Allow {
        Exit::Clean
    } else {
        Exit::Found
    })
}

/// A line that cannot be read still gets its line of output, so that answers stay beside their requests.
fn batch(path: &Path) -> Result<Exit> {
    let context = || format!("cannot read {}", path.display());
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(gather::open(path).with_context(context)?);
    let (mut reader, mut writer) = (
        BufReader::new(text),
        BufWriter::new(std::io::stdout().lock()),
    );
    let (mut line, mut answered, mut refused) = (Vec::new(), 0, 0);
    for number in 1.. {
        line.clear();
        if (&mut reader)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .with_context(context)?
            == 0
        {
            break;
        }
        ensure!(
            (line.len() as u64) < MAX_LINE_BYTES,
            "{}, line {number}: a request is larger than {} MiB",
            path.display(),
            MAX_LINE_BYTES >> 20
        );
        if line.trim_ascii().is_empty() {
            continue;
        }
        answered += 1;
        let answer = Simulation::from_json(&String::from_utf8_lossy(&line))
            .map(|simulation| simulation.to_json())
            .unwrap_or_else(|cause| {
                refused += 1;
                output::tell("warning", &printable(&format!("{}, line {number}: {cause}", path.display())));
                json!({"decision": Decision::Unknown, "blocked_by": [], "trace": [], "error": cause})
            });
        // A program at the other end of a pipe may be waiting for this answer before it sends more.
        if let Err(error) = writeln!(writer, "{answer}").and_then(|()| {
            if reader.buffer().is_empty() {
                writer.flush()
            } else {
                Ok(())
            }
        }) {
            return output::unless_closed(Err(error)).map(|()| Exit::Clean);
        }
    }
    output::unless_closed(writer.flush())?;
    ensure!(answered > 0, "{} holds no request", path.display());
    Ok(if refused == 0 {
        Exit::Clean
    } else if refused < answered {
        Exit::Partial
    } else {
        Exit::Unusable
    })
}
