//! CloudTrail's event history through LookupEvents.

use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use aws_sdk_cloudtrail::Client;
use aws_sdk_cloudtrail::config::retry::RetryConfig;
use aws_sdk_cloudtrail::primitives::DateTime;
use aws_sdk_cloudtrail::types::{LookupAttribute, LookupAttributeKey};
use flate2::write::GzEncoder;
use tokio::time::{Instant, sleep_until};

use super::error::{Called, Remote, RemoteError};
use super::session::{Aws, Session};
use crate::model::{Skipped, Time};
use crate::trail::{Inputs, Progress, Source};

/// AWS allows two requests a second in each account and region.
const INTERVAL: Duration = Duration::from_millis(520);
const MAX_THROTTLED_ATTEMPTS: u32 = 8;
const MAX_BROKEN_ATTEMPTS: u32 = 4;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Attribute {
    Operation(String),
    Service(String),
    Resource(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Search {
    pub region: String,
    pub attribute: Option<Attribute>,
    pub most_pages: usize,
}

/// All requests to one account and region go through one of these.
struct Pager<'p> {
    client: Client,
    next_request: Instant,
    /// Gzipped JSON Lines. Records hold session tokens, so they stay in memory.
    records: GzEncoder<Vec<u8>>,
    count: u64,
    progress: &'p Progress,
}

impl Aws {
    /// Adds one source for each account and region. An error means that no search at all could be made.
    pub fn look_up(
        &self,
        searches: &[Search],
        span: (Time, Time),
        progress: &Progress,
        inputs: &mut Inputs,
    ) -> Remote<()> {
        let mut regions: Vec<_> = searches
            .iter()
            .map(|search| search.region.as_str())
            .collect();
        regions.sort_unstable();
        regions.dedup();
        let places = self
            .sessions
            .iter()
            .flat_map(|session| regions.iter().map(move |&region| (session, region)));
        let run = async |(session, region): (&Session, &str)| {
            // Retries must keep to the rate too, so they are not left to the SDK.
            let config = aws_sdk_cloudtrail::config::Builder::from(&session.in_region(region))
                .retry_config(RetryConfig::disabled());
            let records = GzEncoder::new(Vec::new(), flate2::Compression::fast());
            let mut pager = Pager {
                client: Client::from_conf(config.build()),
                next_request: Instant::now(),
                records,
                count: 0,
                progress,
            };
            let mut result = Ok(true);
            for search in searches.iter().filter(|search| search.region == region) {
                let Ok(is_whole) = result else { break };
                result = pager
                    .search(search, span)
                    .await
                    .map(|this_is| is_whole && this_is);
            }
            (
                format!("event history of {} in {region}", session.account),
                session.is_optional,
                pager.count,
                pager.records.finish(),
                result,
            )
        };
        let (mut first_error, mut has_answer) = (None, false);
        for (name, is_optional, count, records, result) in self
            .runtime
            .block_on(futures_util::future::join_all(places.map(run)))
        {
            has_answer |= count > 0 || result.is_ok();
            inputs.sources.extend(
                records
                    .ok()
                    .filter(|_| count > 0)
                    .map(|records| Source::bytes(&name, records)),
            );
            match result {
                Ok(true) => {}
                Ok(false) => inputs.notes.push(format!(
                    "Only the newest matching events in the {name} were read; narrow --since and --until to reach others."
                )),
                Err(error) if is_optional => inputs.notes.push(format!("The {name} was not read: {error}")),
                Err(error) => inputs.skipped.push(Skipped::new(&name, first_error.insert(error))),
            }
        }
        progress.records.store(0, Relaxed);
        first_error.filter(|_| !has_answer).map_or(Ok(()), Err)
    }
}

impl Pager<'_> {
    /// Whether it reached the last page.
    async fn search(&mut self, search: &Search, (from, to): (Time, Time)) -> Remote<bool> {
        let mut request = self
            .client
            .lookup_events()
            .max_results(50)
            .start_time(DateTime::from_secs(from.0))
            .end_time(DateTime::from_secs(to.0));
        if let Some(attribute) = &search.attribute {
            let (key, value) = match attribute {
                Attribute::Operation(name) => (LookupAttributeKey::EventName, name),
                Attribute::Service(name) => (LookupAttributeKey::EventSource, name),
                Attribute::Resource(name) => (LookupAttributeKey::ResourceName, name),
            };
            let attribute = LookupAttribute::builder()
                .attribute_key(key)
                .attribute_value(value)
                .build();
            request = request.lookup_attributes(
                attribute.map_err(|error| RemoteError::new("cloudtrail:LookupEvents", error))?,
            );
        }
        let mut token = None;
        for _ in 0..search.most_pages {
            let mut attempt = 0;
            let page = loop {
                sleep_until(self.next_request).await;
                let result = request
                    .clone()
                    .set_next_token(token.clone())
                    .send()
                    .await
                    .called("cloudtrail:LookupEvents");
                // Counted from the answer, since the request may have arrived just before it.
                self.next_request = Instant::now() + INTERVAL;
                attempt += 1;
                let most = |error: &RemoteError| match error.code.as_str() {
                    code if code.contains("Throttl") || code.contains("RateExceeded") => {
                        MAX_THROTTLED_ATTEMPTS
                    }
                    code if code.is_empty()
                        || code.contains("Internal")
                        || code.contains("Unavailable") =>
                    {
                        MAX_BROKEN_ATTEMPTS
                    }
                    _ => 1,
                };
                match result {
                    Err(error) if attempt < most(&error) => {
                        self.next_request += INTERVAL * (2_u32.pow(attempt - 1) - 1).min(20)
                    }
                    result => break result?,
                }
            };
            for record in page
                .events()
                .iter()
                .filter_map(|event| event.cloud_trail_event())
            {
                writeln!(self.records, "{record}")
                    .map_err(|error| RemoteError::new("cloudtrail:LookupEvents", error))?;
                self.count += 1;
            }
            let total = self
                .progress
                .records
                .fetch_add(page.events().len() as u64, Relaxed)
                + page.events().len() as u64;
            let reached = page
                .events()
                .last()
                .and_then(|event| event.event_time())
                .map(|time| format!(", back to {}", Time(time.secs())));
            let hint = if total > 5000 {
                " (100 a second at most; s3:// is far faster)"
            } else {
                ""
            };
            self.progress.announce(format!(
                "Event history: {total} events{}{hint}",
                reached.unwrap_or_default()
            ));
            match page.next_token {
                Some(next) if token.as_ref() == Some(&next) => {
                    return Err(RemoteError::new(
                        "cloudtrail:LookupEvents",
                        "LookupEvents gave the same page twice",
                    ));
                }
                Some(next) if !next.is_empty() => token = Some(next),
                _ => return Ok(true),
            }
        }
        Ok(false)
    }
}
