//! Ties the session of a failure to the call that made it, which holds its tags and policies.

use std::sync::Arc;

use foldhash::HashMap;
use polars::prelude::*;
use serde_json::{Map, Value};

use super::distinct::joined;
use super::failures::FailureTexts;
use crate::model::Time;
use crate::policy::Document;
use crate::trail::EventBatch;
use crate::trail::columns::Grant;
use crate::trail::frame::{frame_of, narrow, narrow_column, text_column};

/// STS and the service called may be a moment apart.
const CLOCK_SKEW_SECONDS: i64 = 2;

/// What a session was made with.
#[derive(Debug)]
pub(crate) struct SessionGrant {
    pub tags: Vec<(String, String)>,
    /// With neither of these, the session has no policy and its role's stand alone.
    pub inline_policy: Option<Document>,
    pub policy_arns: Vec<String>,
}

pub(super) struct Made {
    client: u32,
    time: Time,
    grant: Arc<SessionGrant>,
}

/// By client, in time order.
#[derive(Default)]
pub(super) struct Sessions(HashMap<u32, Vec<Made>>);

/// `made_access_key_id` and `client`, for each client of a failure that has a key.
pub(super) fn wanted_keys(texts: &FailureTexts) -> DataFrame {
    let all = (0..texts.clients.len()).map(|client| (client, texts.client(client).access_key_id));
    let (clients, keys): (Vec<_>, Vec<_>) = all.filter(|(_, key)| !key.is_empty()).unzip();
    frame_of(vec![
        text_column("made_access_key_id", keys.into_iter()),
        narrow_column("client", clients),
    ])
}

pub(super) fn find_in(
    batch: &EventBatch,
    wanted: &DataFrame,
    texts: &FailureTexts,
) -> PolarsResult<Vec<Made>> {
    let mut found = Vec::new();
    if batch.sessions.height() == 0 {
        return Ok(found);
    }
    let rows = joined(&batch.sessions, wanted, &["made_access_key_id"])?;
    let grants = Grant::texts(&batch.grants)?;
    let times = narrow(&batch.successes.rows, "time")?;
    let (clients, codes, successes) = (
        narrow(&rows, "client")?,
        narrow(&rows, "grant")?,
        narrow(&rows, "success")?,
    );
    for row in 0..rows.height() {
        let grant = Grant::from_values(grants.row(codes[row]));
        // Keys are masked, so the session's ARN must agree too.
        if grant.made_session == texts.client(clients[row]).session
            && let Some(grant) = SessionGrant::parse(grant)
        {
            let time = Time(times[successes[row] as usize].into());
            found.push(Made {
                client: clients[row],
                time,
                grant: Arc::new(grant),
            });
        }
    }
    Ok(found)
}

impl SessionGrant {
    pub fn has_policy(&self) -> bool {
        self.inline_policy.is_some() || !self.policy_arns.is_empty()
    }

    /// `None` when the record had no parameters.
    fn parse(grant: Grant<'_>) -> Option<Self> {
        let tags: Map<String, Value> = serde_json::from_str(grant.session_tags).ok()?;
        let tags = tags
            .into_iter()
            .filter_map(|(key, value)| Some((key, value.as_str()?.into())));
        let mut parsed = Self {
            tags: tags.collect(),
            inline_policy: None,
            policy_arns: Vec::new(),
        };
        for policy in serde_json::from_str::<Vec<Value>>(grant.session_policies).ok()? {
            match policy {
                Value::String(arn) if arn.starts_with("arn:") => parsed.policy_arns.push(arn),
                document => parsed.inline_policy = Some(document.into()),
            }
        }
        Some(parsed)
    }
}

impl Sessions {
    pub fn add(&mut self, found: Vec<Made>) {
        for made in found {
            let known = self.0.entry(made.client).or_default();
            known.insert(known.partition_point(|other| other.time <= made.time), made);
        }
    }

    pub fn grant(&self, client: u32, used: Time) -> Option<&Arc<SessionGrant>> {
        let made = self
            .0
            .get(&client)?
            .iter()
            .rfind(|made| made.time <= used.plus(CLOCK_SKEW_SECONDS))?;
        Some(&made.grant)
    }
}
