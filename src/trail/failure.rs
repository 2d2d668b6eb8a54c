//! Turns a failed call's record into an `Event`, and tells which failures are the same but for time and session.

use std::net::IpAddr;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::identity;
use super::json::Json;
use super::names::{names_of, profile_parameter};
use super::record::Record;
use crate::message::without_trailer;
use crate::model::Event;
use crate::text::pattern;
use crate::text::printable;
use crate::text::secrets::{scrub, scrub_json};

/// The same for failures that need one diagnosis between them.
pub(super) fn kind_key(record: &Record<'_>, code: &str, message: &str) -> u64 {
    let mut key = record.call_key();
    let mut add = |part: &[u8]| key = xxh3_64_with_seed(part, key);
    let parameters = record.fields.parameters;
    let object = if record.service == "s3" {
        parameters.get("key").text()
    } else {
        "".into()
    };
    if object.is_empty() {
        add(&names_of(record)[0].to_le_bytes());
    } else {
        add(parameters.get("bucketName").text().as_bytes());
        add(object
            .split_once('/')
            .map_or("", |parts| parts.0)
            .as_bytes());
    }
    add(code.as_bytes());
    add(record.fields.endpoint.text().as_bytes());
    add(profile_parameter(record)
        .unwrap_or_default()
        .text()
        .as_bytes());
    add(&[u8::from(
        record.operation == "AssumeRole" && !parameters.get("externalId").is_absent(),
    )]);

    let session = record.fields.identity.get("arn").text();
    let mut rest = without_trailer(message);
    for varying in [session.as_ref(), &format!("/{object}")]
        .into_iter()
        .filter(|text| text.len() > 1)
    {
        if let Some((before, after)) = rest.split_once(varying) {
            add(before.as_bytes());
            rest = after;
        }
    }
    let request_id = rest
        .contains("equest")
        .then(|| pattern!(r"(?i-u:request ?id)[:=] ?[A-Za-z0-9-]+").find(rest))
        .flatten();
    add(&rest.as_bytes()[..request_id.map_or(rest.len(), |found| found.start())]);
    key
}

pub(super) fn event(record: &Record<'_>, code: &str, message: &str) -> Event {
    let clean = |text: &str| printable(&scrub(text)).into_owned();
    let fields = record.fields;
    let mut parameters = fields.parameters.value();
    parameters.sort_all_objects();
    scrub_json(&mut parameters);
    let resources = fields
        .resources
        .items()
        .map(|resource| clean(&resource.get("ARN").text()));
    Event {
        time: record.time,
        id: record.id,
        account: clean(record.account),
        region: clean(record.region),
        service: clean(record.service),
        operation: clean(record.operation),
        actor: clean(record.actor),
        session: clean(&fields.identity.get("arn").text()),
        error_code: clean(code),
        message: clean(message),
        user_agent: clean(&fields.agent.text()),
        parameters,
        resources: resources.filter(|arn| !arn.is_empty()).collect(),
        context: context(record),
        web_identity: identity::web_identity(fields.identity),
    }
}

/// The failures in pasted JSON of any export format.
pub(crate) fn event_from_json(text: &str) -> Vec<Event> {
    let mut events = Vec::new();
    super::read::read_text(text, &mut |record| {
        events.extend(
            record
                .error()
                .map(|(code, message)| event(record, &code, &message)),
        )
    });
    events
}

/// The condition keys that a record settles. An empty value stands for a key that is known to be absent.
fn context(record: &Record<'_>) -> Vec<(&'static str, String)> {
    let fields = record.fields;
    let mut context = vec![
        ("aws:CurrentTime", record.time.to_string()),
        ("aws:EpochTime", record.time.0.to_string()),
    ];
    let session = fields.identity.get("sessionContext");
    let mut known = |key, value: Json<'_>| {
        context.extend((!value.is_absent()).then(|| (key, printable(&value.text()).into_owned())))
    };
    known("aws:RequestedRegion", fields.region);
    known("aws:userid", fields.identity.get("principalId"));
    known("aws:SourceIdentity", session.get("sourceIdentity"));
    known(
        "aws:MultiFactorAuthPresent",
        session.get("attributes").get("mfaAuthenticated"),
    );
    known("aws:SourceVpce", fields.endpoint);
    if record.actor.contains(":role/") {
        known("aws:PrincipalArn", session.get("sessionIssuer").get("arn"));
    }
    if session.is_absent()
        && fields
            .identity
            .get("accessKeyId")
            .text()
            .starts_with("AKIA")
    {
        context.push(("aws:MultiFactorAuthPresent", String::new()));
    }
    if !fields.tls.is_absent() {
        context.push(("aws:SecureTransport", "true".into()));
    }
    let address = fields.address.text();
    if address.parse::<IpAddr>().is_ok() && fields.identity.get("invokedBy").is_absent() {
        context.push(("aws:ViaAWSService", "false".into()));
        let absent: &[_] = if fields.endpoint.is_absent() {
            context.push(("aws:SourceIp", address.into_owned()));
            &["aws:SourceVpce", "aws:SourceVpc", "aws:VpcSourceIp"]
        } else {
            context.push(("aws:VpcSourceIp", address.into_owned()));
            &["aws:SourceIp"]
        };
        let direct = [
            "aws:CalledVia",
            "aws:CalledViaFirst",
            "aws:CalledViaLast",
            "kms:ViaService",
        ];
        context.extend(
            absent
                .iter()
                .chain(&direct)
                .map(|&key| (key, String::new())),
        );
    }
    context
}
