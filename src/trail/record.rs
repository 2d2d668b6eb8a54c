//! One CloudTrail record, decoded only as far as every use of it needs.

use std::borrow::Cow;

use super::fields::Fields;
use super::identity;
use super::json::Json;
use crate::message::{service_of, without_api_version};
use crate::model::{EventId, Time};

#[derive(Debug, thiserror::Error)]
pub(crate) enum RecordError {
    #[error("a record has no eventTime")]
    NoTime,
    #[error("a record has no eventName")]
    NoName,
    #[error(
        "the time {0:?} is unreadable or names two different days; \
         export times as 2026-03-09T09:00:00Z"
    )]
    Time(String),
}

pub(crate) struct Record<'a> {
    pub text: &'a [u8],
    pub fields: &'a Fields<'a>,
    pub time: Time,
    pub id: EventId,
    pub id_text: &'a str,
    pub account: &'a str,
    pub region: &'a str,
    pub service: &'a str,
    pub operation: &'a str,
    /// The same for all sessions of a role.
    pub actor: &'a str,
}

impl Record<'_> {
    /// Hands the record to `visit`, or says why it cannot be placed.
    pub fn visit(
        text: &[u8],
        fields: &Fields<'_>,
        visit: &mut dyn FnMut(&Record<'_>),
    ) -> Result<(), RecordError> {
        let Some(time) = Time::parse(&fields.time.text()) else {
            let time = fields.time.text();
            return Err(match time.as_ref() {
                "" => RecordError::NoTime,
                time => RecordError::Time(crate::text::shorten(time, 40).into_owned()),
            });
        };
        let (name, source, id_text) = (
            fields.name.text(),
            fields.source.text(),
            fields.event_id.text(),
        );
        if name.is_empty() {
            return Err(RecordError::NoName);
        }
        let account = if fields.account.is_absent() {
            fields.identity.get("accountId")
        } else {
            fields.account
        };
        visit(&Record {
            text,
            fields,
            time,
            id: if id_text.is_empty() {
                EventId::hashed(text)
            } else {
                EventId::of(&id_text)
            },
            id_text: &id_text,
            account: &account.text(),
            region: &fields.region.text(),
            service: service_of(&source),
            operation: without_api_version(&name),
            actor: &identity::actor(fields.identity),
        });
        Ok(())
    }

    /// The same for every call of one operation by one actor in one account and region. Stores hold it, so it is fixed.
    pub fn call_key(&self) -> u64 {
        let parts = [
            self.actor,
            self.account,
            self.region,
            self.service,
            self.operation,
        ];
        parts.iter().fold(0, |seed, part| {
            xxhash_rust::xxh3::xxh3_64_with_seed(part.as_bytes(), seed)
        })
    }

    /// Whether the call only reads. AssumeRole does not count, because a race needs its exact times.
    pub fn is_read(&self) -> bool {
        let by_name = || {
            ["Get", "List", "Describe", "Head", "BatchGet", "Lookup"]
                .iter()
                .any(|verb| self.operation.starts_with(verb))
        };
        let flagged = if self.fields.read_only.is_absent() {
            by_name()
        } else {
            self.fields.read_only.0 == b"true"
                || self.fields.read_only.text().eq_ignore_ascii_case("true")
        };
        flagged && !self.operation.starts_with("AssumeRole")
    }

    /// The error's code and message, if the call failed.
    pub fn error(&self) -> Option<(Cow<'_, str>, Cow<'_, str>)> {
        let Fields {
            error_code,
            error_message,
            response,
            ..
        } = *self.fields;
        if error_code.is_absent() && error_message.is_absent() {
            return (self.operation == "CreateFleet").then(|| fleet_error(response))?;
        }
        let message = if error_message.is_absent() {
            response.get("message")
        } else {
            error_message
        };
        let code = error_code.text();
        Some((
            if code.is_empty() {
                "Failure".into()
            } else {
                code
            },
            message.text(),
        ))
    }

    /// The whole record without secrets.
    pub fn scrubbed(&self) -> serde_json::Value {
        let mut value = Json(self.text).value();
        crate::text::secrets::scrub_json(&mut value);
        value
    }
}

/// CreateFleet reports its failures inside a successful response.
fn fleet_error(response: Json<'_>) -> Option<(Cow<'_, str>, Cow<'_, str>)> {
    let response = response.get("CreateFleetResponse");
    let item = response.get("errorSet").get("item");
    let first = item.items().next().unwrap_or(item);
    let failed =
        response.get("fleetInstanceSet").is_absent() && !first.get("errorCode").is_absent();
    failed.then(|| {
        (
            first.get("errorCode").text(),
            first.get("errorMessage").text(),
        )
    })
}
