//! Gathers rows until they make an `EventBatch`. `extract` feeds it from records, and a store from
//! its own columns.

use foldhash::HashMap;
use polars::prelude::{Column, DataFrame};

use super::batch::{EventBatch, Events, Stamp};
use super::columns::{Call, ChangeCall, Client, Grant, Refusal, Request};
use super::dictionary::{Dictionary, Memo};
use super::frame::{frame_of, narrow_column, text_column, wide_column};
use crate::model::{EventId, Time};

const MAX_ROWS: usize = 1 << 18;
const MAX_TEXT_BYTES: usize = 24 << 20;

/// A successful call, by its values.
pub(crate) struct Success<'a> {
    pub stamp: Stamp,
    pub call: Call<'a>,
    pub client: Client<'a>,
    pub resource: &'a str,
}

/// Row numbers in the dictionaries of one `Side`.
#[derive(Clone, Copy, Default)]
pub(super) struct Codes {
    pub call: u32,
    pub client: u32,
    pub resource: u32,
}

#[derive(Default)]
pub(super) struct StampColumns {
    times: Vec<u32>,
    high: Vec<u64>,
    low: Vec<u64>,
}

impl StampColumns {
    #[inline]
    pub fn push(&mut self, stamp: Stamp) {
        self.times.push(stamp.time.0 as u32);
        self.high.push(stamp.id.0);
        self.low.push(stamp.id.1);
    }

    fn into_columns(self) -> Vec<Column> {
        vec![
            narrow_column("time", self.times),
            wide_column("id_high", self.high),
            wide_column("id_low", self.low),
        ]
    }
}

/// The successes or the failures. They have separate dictionaries, so that each can be let go of
/// without the other.
#[derive(Default)]
pub(super) struct Side {
    stamps: StampColumns,
    call_codes: Vec<u32>,
    client_codes: Vec<u32>,
    resource_codes: Vec<u32>,
    pub calls: Dictionary<5>,
    pub clients: Dictionary<14>,
    pub resources: Dictionary<1>,
    odd_ids: Dictionary<1>,
}

impl Side {
    /// `id_text` is needed only for an id that is no UUID.
    #[inline]
    pub fn push(&mut self, stamp: Stamp, id_text: &str, codes: Codes) {
        self.stamps.push(stamp);
        self.call_codes.push(codes.call);
        self.client_codes.push(codes.client);
        self.resource_codes.push(codes.resource);
        if !stamp.id.is_uuid() && !id_text.is_empty() {
            self.odd_ids.code([id_text]);
        }
    }

    fn bytes(&self) -> usize {
        self.calls.bytes() + self.clients.bytes() + self.resources.bytes() + self.odd_ids.bytes()
    }

    fn finish(self, more: Vec<Column>) -> Events {
        let mut columns = self.stamps.into_columns();
        columns.push(narrow_column("call", self.call_codes));
        columns.push(narrow_column("client", self.client_codes));
        columns.push(narrow_column("resource", self.resource_codes));
        columns.extend(more);
        Events {
            rows: frame_of(columns),
            calls: self.calls.into_frame(Call::COLUMNS),
            clients: self.clients.into_frame(Client::COLUMNS),
            resources: self.resources.into_frame(["resource"]),
            odd_ids: self.odd_ids.into_frame(["event_id"]),
        }
    }
}

/// What a failure's row has beyond a success's.
pub(super) struct FailureRow {
    pub refusal: u32,
    pub request: u32,
    pub twin: u32,
    pub source: u32,
    pub request_id: EventId,
}

/// How the earliest message of one refusal ended.
pub(super) struct Trailer {
    pub stamp: Stamp,
    pub text: String,
}

/// The first and the last success that showed an ARN, each with its call.
struct Seen {
    arn: String,
    first: (Stamp, String),
    last: Stamp,
}

/// What a caller's bytes came to, on one side.
#[derive(Clone, Copy, Default)]
pub(super) struct KnownClient {
    pub code: u32,
    /// Index into `Memos::actors`.
    pub actor: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct KnownResource {
    pub code: u32,
    /// A range in `Memos::shown`.
    pub shown: (u32, u32),
}

#[derive(Clone, Copy, Default)]
pub(super) struct KnownRefusal {
    pub code: u32,
    /// The resource that the message names, where that is what counts.
    pub resource: Option<u32>,
}

/// Codes by the bytes of the fields that they were read from.
#[derive(Default)]
pub(super) struct Memos {
    pub actors: indexmap::IndexSet<String, foldhash::fast::RandomState>,
    pub clients: Memo<KnownClient>,
    pub calls: Memo<u32>,
    pub resources: Memo<KnownResource>,
    /// Codes of the ARNs that the resources show.
    pub shown: Vec<u32>,
    pub grants: Memo<u32>,
    pub failed_clients: Memo<KnownClient>,
    pub refusals: Memo<KnownRefusal>,
    pub requests: Memo<u32>,
}

#[derive(Default)]
pub(crate) struct BatchBuilder {
    records: u64,
    span: Option<(Time, Time)>,
    has_iam_region: bool,
    pub has_hashed_names: bool,
    pub(super) memos: Memos,

    pub(super) failures: Side,
    pub(super) failure_rows: Vec<FailureRow>,
    pub(super) refusals: Dictionary<8>,
    pub(super) trailers: Vec<Trailer>,
    pub(super) requests: Dictionary<2>,
    pub(super) twins: Dictionary<2>,

    pub(super) successes: Side,
    session_rows: Vec<u32>,
    session_keys: Vec<MaskedKey>,
    session_grants: Vec<u32>,
    pub(super) grants: Dictionary<3>,

    change_stamps: StampColumns,
    changes: Vec<[String; 10]>,
    seen: Vec<Seen>,
    seen_codes: HashMap<String, u32>,
}

type MaskedKey = polars::prelude::PlSmallStr;

impl BatchBuilder {
    pub fn is_full(&self) -> bool {
        let Memos {
            clients,
            resources,
            grants,
            failed_clients,
            refusals,
            requests,
            ..
        } = &self.memos;
        let in_memos = clients.bytes
            + resources.bytes
            + grants.bytes
            + failed_clients.bytes
            + refusals.bytes
            + requests.bytes;
        self.records as usize >= MAX_ROWS
            || in_memos + self.successes.bytes() + self.failures.bytes() >= MAX_TEXT_BYTES
    }

    pub fn records(&self) -> u64 {
        self.records
    }

    /// Counts a record, whatever else is kept of it.
    #[inline]
    pub fn count(&mut self, time: Time, region: &str) {
        self.records += 1;
        let (first, last) = self.span.unwrap_or((time, time));
        self.span = Some((first.min(time), last.max(time)));
        // Where each partition logs IAM's events.
        self.has_iam_region |= matches!(region, "us-east-1" | "us-gov-west-1" | "cn-north-1");
    }

    pub fn add_success(&mut self, success: &Success<'_>, id_text: &str) {
        let side = &mut self.successes;
        let codes = Codes {
            call: side.calls.code(success.call.into()),
            client: side.clients.code(success.client.into()),
            resource: side.resources.code([success.resource]),
        };
        side.push(success.stamp, id_text, codes);
    }

    /// Says that the last success made a session.
    pub fn add_session(&mut self, access_key_id: &str, grant: Grant<'_>) {
        let grant = self.grants.code(grant.into());
        self.push_session(access_key_id, grant);
    }

    pub(super) fn push_session(&mut self, access_key_id: &str, grant: u32) {
        self.session_rows
            .push(self.successes.call_codes.len() as u32 - 1);
        self.session_keys.push(access_key_id.into());
        self.session_grants.push(grant);
    }

    pub(super) fn add_change(&mut self, stamp: Stamp, call: Call<'_>, change: ChangeCall<'_>) {
        let mut values = <[_; 5]>::from(call)
            .into_iter()
            .chain(<[_; 5]>::from(change));
        self.change_stamps.push(stamp);
        self.changes.push(std::array::from_fn(|_| {
            values.next().unwrap_or_default().to_owned()
        }));
    }

    /// Says that a success showed the ARN to exist, and gives the code for `see_again`.
    pub fn see(&mut self, arn: &str, stamp: Stamp, operation: &str) -> u32 {
        if let Some(&code) = self.seen_codes.get(arn) {
            self.see_again(code, stamp, operation);
            return code;
        }
        let code = self.seen.len() as u32;
        self.seen.push(Seen {
            arn: arn.into(),
            first: (stamp, operation.into()),
            last: stamp,
        });
        self.seen_codes.insert(arn.into(), code);
        code
    }

    #[inline]
    pub(super) fn see_again(&mut self, code: u32, stamp: Stamp, operation: &str) {
        let seen = &mut self.seen[code as usize];
        if stamp < seen.first.0 {
            seen.first = (stamp, operation.into());
        }
        seen.last = seen.last.max(stamp);
    }

    /// Gives the batch, and starts the next.
    pub fn finish(&mut self) -> EventBatch {
        let built = std::mem::take(self);
        let sessions = vec![
            narrow_column("success", built.session_rows),
            text_column(
                "made_access_key_id",
                built.session_keys.iter().map(|key| key.as_str()),
            ),
            narrow_column("grant", built.session_grants),
        ];
        EventBatch {
            records: built.records,
            span: built.span,
            has_iam_region: built.has_iam_region,
            has_hashed_names: built.has_hashed_names,
            failures: built.failures.finish(failure_columns(&built.failure_rows)),
            refusals: refusals_frame(built.refusals, &built.trailers),
            requests: built.requests.into_frame(Request::COLUMNS),
            twins: built.twins.into_frame(["shared_id", "original_id"]),
            successes: built.successes.finish(Vec::new()),
            sessions: frame_of(sessions),
            grants: built.grants.into_frame(Grant::COLUMNS),
            changes: changes_frame(built.change_stamps, &built.changes),
            sightings: sightings_frame(&built.seen),
        }
    }
}

fn failure_columns(rows: &[FailureRow]) -> Vec<Column> {
    vec![
        narrow_column("refusal", rows.iter().map(|row| row.refusal).collect()),
        narrow_column("request", rows.iter().map(|row| row.request).collect()),
        narrow_column("twin", rows.iter().map(|row| row.twin).collect()),
        narrow_column("source", rows.iter().map(|row| row.source).collect()),
        wide_column(
            "request_id_high",
            rows.iter().map(|row| row.request_id.0).collect(),
        ),
        wide_column(
            "request_id_low",
            rows.iter().map(|row| row.request_id.1).collect(),
        ),
    ]
}

fn refusals_frame(refusals: Dictionary<8>, trailers: &[Trailer]) -> DataFrame {
    let mut names = Call::COLUMNS.into_iter().chain(Refusal::COLUMNS);
    let names = std::array::from_fn(|_| names.next().unwrap_or_default());
    let mut stamps = StampColumns::default();
    for trailer in trailers {
        stamps.push(trailer.stamp);
    }
    let mut columns = refusals.into_frame(names).into_columns();
    columns.push(text_column(
        "trailer",
        trailers.iter().map(|trailer| trailer.text.as_str()),
    ));
    columns.extend(stamps.into_columns());
    frame_of(columns)
}

fn changes_frame(stamps: StampColumns, rows: &[[String; 10]]) -> DataFrame {
    let mut columns = stamps.into_columns();
    for (at, name) in Call::COLUMNS
        .into_iter()
        .chain(ChangeCall::COLUMNS)
        .enumerate()
    {
        columns.push(text_column(name, rows.iter().map(|row| row[at].as_str())));
    }
    frame_of(columns)
}

fn sightings_frame(all: &[Seen]) -> DataFrame {
    let mut stamps = StampColumns::default();
    for seen in all {
        stamps.push(seen.first.0);
        stamps.push(seen.last);
    }
    let mut columns = stamps.into_columns();
    columns.push(text_column(
        "arn",
        all.iter().flat_map(|seen| [seen.arn.as_str(); 2]),
    ));
    columns.push(text_column(
        "operation",
        all.iter().flat_map(|seen| [seen.first.1.as_str(); 2]),
    ));
    frame_of(columns)
}
