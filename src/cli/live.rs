//! The commands' use of live AWS.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::args::{SnapshotArgs, SpanArgs};
use super::gather::LazyAws;
use super::output::{self, Readers};
use super::{Diagnoser, Exit};
use crate::diagnose::{RuleSet, Wanted, World, wanted_evidence};
use crate::message;
use crate::text::counted;
use crate::model::{Arn, Skipped, Time, is_account_id};
use crate::paste::Paste;
use crate::remote::{Attribute, Aws, Entities, RemoteError, Search};
use crate::report::{self, Format, text::Layout};
use crate::snapshot::Snapshot;
use crate::trail::{self, History, Inputs, Progress};

const HISTORY_SECONDS: i64 = 90 * 86_400;
/// `explain --live` should take seconds, and a page takes half of one.
const PAGES_PER_SEARCH: usize = 6;
const MAX_ERRORS_LOOKED_UP: usize = 8;

pub(super) fn explain_own_failure(error: &RemoteError) {
    let report = Diagnoser::default().explain(&error.to_string());
    if !report.findings.is_empty() {
        output::tell(
            "",
            &format!(
                "\n{}",
                report::render(
                    &report,
                    Format::Text,
                    Layout {
                        width: output::width(),
                        full: true
                    }
                )
                .trim_end()
            ),
        );
    }
}

pub(super) fn snapshot(args: &SnapshotArgs) -> Result<Exit> {
    output::check_writable(&args.output)?;
    let snapshot = output::with_progress(|progress| {
        LazyAws::new(&args.aws)
            .get(progress)
            .map(|aws| aws.snapshot(progress))
    })?;
    output::write_file(
        &args.output,
        (serde_json::to_string_pretty(&snapshot)? + "\n").as_bytes(),
        Readers::Owner,
    )?;
    snapshot.gaps.iter().for_each(|gap| {
        output::tell(
            "warning",
            &format!(
                "{} in {} counts as unknown: {}",
                gap.call, gap.account, gap.reason
            ),
        )
    });
    let total = |count: fn(&crate::snapshot::Account) -> usize, noun| {
        counted(snapshot.accounts.values().map(count).sum::<usize>(), noun)
    };
    let held = [
        total(|own| own.roles.len(), "role"),
        total(|own| own.users.len(), "user"),
        total(|own| own.keys.len(), "key"),
        total(|own| own.buckets.len(), "bucket"),
    ];
    output::tell(
        "",
        &format!(
            "Wrote {}: {} in {}.",
            args.output.display(),
            held.join(", "),
            counted(snapshot.accounts.len(), "account")
        ),
    );
    Ok(if snapshot.gaps.is_empty() {
        Exit::Clean
    } else {
        Exit::Partial
    })
}

fn period(span: &SpanArgs, inputs: &mut Inputs) -> (Time, Time) {
    let (now, lookback) = (Time::now(), span.lookback.unwrap_or(0));
    let until = span.until.unwrap_or(now);
    let from = Time(span.since.map_or(until.0 - 3600, |since| since.0) - lookback);
    if from.0 < now.0 - HISTORY_SECONDS {
        inputs.notes.push("Event history ends 90 days back, so the earlier part was not read. Older events are in the trail's bucket: s3://bucket.".into());
    }
    (from, Time(until.0 + lookback).min(now).max(from))
}

pub(super) fn add_event_history(
    aws: &Aws,
    span: &SpanArgs,
    progress: &Progress,
    inputs: &mut Inputs,
) -> Result<()> {
    let regions: BTreeSet<_> = aws
        .regions()
        .iter()
        .map(String::as_str)
        .chain([aws.iam_region()])
        .collect();
    let searches: Vec<_> = regions
        .iter()
        .map(|&region| Search {
            region: region.into(),
            attribute: None,
            most_pages: usize::MAX,
        })
        .collect();
    let period = period(span, inputs);
    aws.look_up(&searches, period, progress, inputs)
        .context("cannot read the event history")?;
    inputs.skipped.extend(aws.unreachable.iter().cloned());
    inputs.has_iam_region = true;
    inputs.notes.push(format!(
        "Read the event history of {}{}. It has no data events (S3 objects, Lambda invocations), goes back 90 days, and lags by minutes. \
         It yields 100 events a second at most; for more, scan the trail's bucket with s3://.",
        regions.into_iter().collect::<Vec<_>>().join(", "),
        if inputs.sources.is_empty() { ", which has no events in this period" } else { "" },
    ));
    Ok(())
}

/// Decodes, finds the records and the IAM changes before them, and fetches the entities that they name.
pub(super) fn gather_for(
    aws: &Aws,
    rules: &RuleSet,
    paste: &mut Paste,
    span: &SpanArgs,
    inputs: &mut Inputs,
    snapshot: &mut Snapshot,
    progress: &Progress,
) -> History {
    inputs.skipped.extend(aws.unreachable.iter().cloned());
    decode_messages(aws, paste, inputs);
    let errors = if paste.errors.is_empty() {
        paste.whole.as_slice()
    } else {
        &paste.errors
    };
    let wanted = |history: &History, snapshot: &Snapshot| {
        wanted_evidence(rules, &World::new(history, snapshot), errors)
    };
    let first = wanted(&History::default(), snapshot);
    note_callers(aws, &first, inputs);
    if first.len() > MAX_ERRORS_LOOKED_UP {
        inputs.notes.push(format!(
            "Records were sought only for the first {MAX_ERRORS_LOOKED_UP} errors."
        ));
    }
    let period = period(span, inputs);
    // A refusal is listed among the skipped inputs, and the entities may still settle the matter.
    _ = aws.look_up(
        &searches(aws, &first[..first.len().min(MAX_ERRORS_LOOKED_UP)]),
        period,
        progress,
        inputs,
    );
    inputs.has_iam_region = true;
    let mut history = trail::load(inputs, progress);

    progress.announce("Fetching the entities involved");
    let with_records = wanted(&history, snapshot);
    let mut fetched = aws.fetch(&entities(&with_records));
    for gap in fetched.gaps.drain(..) {
        // Few callers may read the organization's policies, and the trace lists them as not seen.
        match gap.call.starts_with("organizations:") {
            true => history.coverage.notes.push(format!(
                "The policies above account {} could not be read ({}).",
                gap.account, gap.call
            )),
            false => history.coverage.skipped.push(Skipped::new(
                &format!("{} in {}", gap.call, gap.account),
                gap.reason,
            )),
        }
    }
    snapshot.merge(fetched);
    if with_records.iter().any(|wanted| !wanted.has_record) {
        let note = "An error's record was not found. An event can take minutes to arrive, data events never appear in the event history, \
                    and only the last hour is searched without --since.";
        history.coverage.notes.push(note.into());
    }
    history
}

fn decode_messages(aws: &Aws, paste: &mut Paste, inputs: &mut Inputs) {
    for error in paste.errors.iter_mut().take(MAX_ERRORS_LOOKED_UP) {
        let Some(encoded) = message::encoded_message(&error.symptom.text) else {
            continue;
        };
        match aws
            .decode(encoded)
            .map(|document| message::from_decoded(&document))
        {
            Ok(decoded) => decoded
                .into_iter()
                .for_each(|decoded| error.symptom.absorb(decoded)),
            Err(cause) => inputs
                .skipped
                .push(Skipped::new("the encoded authorization message", cause)),
        }
    }
}

fn note_callers(aws: &Aws, wanted: &[Wanted], inputs: &mut Inputs) {
    let callers: Vec<_> = aws.callers().map(|(_, arn)| arn).collect();
    inputs
        .notes
        .push(format!("Asked AWS as {}.", callers.join(", ")));
    let accounts: BTreeSet<_> = wanted
        .iter()
        .filter_map(|wanted| wanted.account.as_deref())
        .filter(|account| is_account_id(account))
        .collect();
    for account in accounts
        .into_iter()
        .filter(|account| aws.callers().all(|(own, _)| own != *account))
    {
        let own = aws
            .callers()
            .map(|(own, _)| own)
            .collect::<Vec<_>>()
            .join(", ");
        inputs.notes.push(format!("The error is from account {account}, but these credentials are for {own}, so its state was not seen. Use --profile or --assume-role."));
    }
}

fn searches(aws: &Aws, wanted: &[Wanted]) -> Vec<Search> {
    let search = |region: &str, attribute, most_pages| Search {
        region: region.into(),
        attribute,
        most_pages,
    };
    let mut searches = BTreeSet::new();
    for wanted in wanted {
        let regions = wanted
            .region
            .as_ref()
            .map_or(aws.regions(), std::slice::from_ref)
            .iter()
            .map(String::as_str);
        let attribute = wanted.operation.clone().map(Attribute::Operation);
        // Lambda and CloudFront log their operations with a version after the name.
        let attribute = wanted
            .service
            .as_ref()
            .filter(|service| {
                matches!(service.as_str(), "lambda" | "cloudfront") || attribute.is_none()
            })
            .map(|service| Attribute::Service(format!("{service}.amazonaws.com")))
            .or(attribute);
        let is_global = matches!(
            wanted.service.as_deref(),
            Some("iam" | "sts" | "cloudfront" | "organizations" | "route53")
        );
        searches.extend(
            regions
                .chain(is_global.then(|| aws.iam_region()))
                .map(|region| search(region, attribute.clone(), PAGES_PER_SEARCH)),
        );
        searches.insert(search(
            aws.iam_region(),
            Some(Attribute::Service("iam.amazonaws.com".into())),
            PAGES_PER_SEARCH,
        ));
        let names = [&wanted.caller, &wanted.role, &wanted.profile]
            .into_iter()
            .flatten()
            .map(|name| Arn::name_of(name).to_owned());
        searches
            .extend(names.map(|name| search(aws.iam_region(), Some(Attribute::Resource(name)), 2)));
    }
    searches.into_iter().collect()
}

fn entities(wanted: &[Wanted]) -> Entities {
    let all = |field: fn(&Wanted) -> &Option<String>| {
        wanted
            .iter()
            .filter_map(|wanted| field(wanted).clone())
            .collect()
    };
    Entities {
        callers: all(|wanted| &wanted.caller),
        roles: all(|wanted| &wanted.role),
        profiles: all(|wanted| &wanted.profile),
        keys: all(|wanted| &wanted.key),
        buckets: all(|wanted| &wanted.bucket),
        regions: all(|wanted| &wanted.region),
        providers: wanted.iter().any(|wanted| {
            wanted.oidc_url.is_some()
                || wanted.operation.as_deref() == Some("CreateOpenIDConnectProvider")
        }),
    }
}
