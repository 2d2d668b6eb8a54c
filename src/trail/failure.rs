//! A failed call, taken apart for a batch and put together again as an `Event`.
//!
//! In an outage one message comes a million times with another session or object in it. So the
//! message is kept once, as a template, and each failure keeps its own session and object.

use std::borrow::Cow;
use std::net::IpAddr;

use serde_json::Value;

use super::batch::Stamp;
use super::client::client_of;
use super::columns::{Call, Client, Refusal, Request};
use super::json::Json;
use super::names;
use super::read::read_text;
use super::record::{Failed, Record};
use crate::message::{self, without_trailer};
use crate::model::{Arn, Event, WebIdentity};
use crate::text::secrets::scrub_json;
use crate::text::{clean, pattern};

const SESSION: &str = "{session}";
const OBJECT: &str = "{object}";
/// The subject of every failure that healthy tools cause.
const EXPECTED: &str = "{expected}";
/// Parameters that only identify one request, by how their keys end.
const PER_REQUEST: [&str; 5] = [
    "clientToken",
    "continuation-token",
    "nextToken",
    "uploadId",
    "partNumber",
];
const MAX_PROFILE_DEPTH: u8 = 2;

/// A failure's message and names, apart from what is its own.
pub(super) struct Template<'r> {
    pub message: Cow<'r, str>,
    /// The ending that identifies one request.
    pub trailer: &'r str,
    /// As the parameters give them.
    pub names: String,
    /// The S3 object's key, or empty.
    object: Cow<'r, str>,
    is_expected: bool,
}

impl<'r> Template<'r> {
    /// These are only counted, so no more is kept than tells one from another.
    pub fn of_expected() -> Self {
        Self {
            message: "".into(),
            trailer: "",
            names: String::new(),
            object: "".into(),
            is_expected: true,
        }
    }

    pub fn of(record: &Record<'r>, failed: &'r Failed<'_>) -> Self {
        let parameters = record.fields.parameters;
        let has_bucket = record.service == "s3" && !parameters.get("bucketName").is_absent();
        let object = if has_bucket {
            parameters.get("key").text()
        } else {
            "".into()
        };
        let (body, trailer) = failed.message.split_at(trailer_start(&failed.message));
        let mut message = Cow::Borrowed(body);
        let session = record.fields.identity.get("arn").text();
        if session.len() > 1 && body.contains(&*session) {
            message = body.replace(&*session, SESSION).into();
        }
        let mut template = Self {
            message,
            trailer,
            names: names::of_call(record),
            object,
            is_expected: false,
        };
        if !template.object.is_empty() {
            template.message = template.without_object(&template.message).into();
        }
        template
    }

    /// Objects in one folder share it, so that an outage is not a million subjects.
    pub fn subject(&self) -> &str {
        if self.is_expected {
            return EXPECTED;
        }
        if self.object.is_empty() {
            return &self.names;
        }
        let last_slash = self.names.match_indices('/').take(2).last();
        &self.names[..last_slash.map_or(0, |(at, _)| at + 1)]
    }

    fn without_object(&self, text: &str) -> String {
        let bucket = self.names.split('/').next().unwrap_or_default();
        text.replace(
            &[bucket, "/", &self.object].concat(),
            &[bucket, "/", OBJECT].concat(),
        )
    }

    pub fn listed_resources(&self, record: &Record<'_>) -> String {
        let arns = record
            .fields
            .resources
            .items()
            .map(|listed| listed.get("ARN").text());
        let arns: Vec<_> = arns
            .filter(|arn| !arn.is_empty())
            .map(|arn| clean(&arn).into_owned())
            .collect();
        let lines = arns.join("\n");
        if self.object.is_empty() {
            lines
        } else {
            self.without_object(&lines)
        }
    }
}

impl Refusal<'_> {
    /// Probes, polls and throttling.
    pub fn is_expected(&self) -> bool {
        self.subject == EXPECTED
    }

    /// Whether each of its failures has an S3 object of its own.
    pub fn is_on_objects(&self, call: Call<'_>) -> bool {
        call.service == "s3" && self.subject.ends_with('/')
    }
}

fn trailer_start(message: &str) -> usize {
    let body = without_trailer(message);
    if !body.contains("equest") {
        return body.len();
    }
    let request_id = pattern!(r"(?i-u:request ?id)[:=] ?[A-Za-z0-9-]+").find(body);
    request_id.map_or(body.len(), |found| found.start())
}

/// The parameters that say something of what was asked.
pub(super) fn telling_parameters<'r>(
    record: &Record<'r>,
    template: &Template<'_>,
) -> impl Iterator<Item = (Json<'r>, Json<'r>)> + use<'r> {
    let has_object = !template.object.is_empty();
    record.fields.parameters.members().filter(move |(key, _)| {
        let is_own =
            PER_REQUEST.iter().any(|name| key.is_key(name)) || (has_object && key.is_key("key"));
        !is_own
    })
}

/// The same JSON however the record spelt it.
pub(super) fn parameters(record: &Record<'_>, template: &Template<'_>) -> String {
    if !record.fields.parameters.0.starts_with(b"{") {
        return String::new();
    }
    let members = telling_parameters(record, template);
    let mut parameters = Value::Object(
        members
            .map(|(key, value)| (key.text().into(), value.value()))
            .collect(),
    );
    if !template.object.is_empty() {
        parameters["key"] = OBJECT.into();
    }
    parameters.sort_all_objects();
    scrub_json(&mut parameters);
    parameters.to_string()
}

/// The names that a success must have to answer this failure, where they are not simply those of
/// its parameters.
pub(super) fn refused_names(
    record: &Record<'_>,
    code: &str,
    template: &Template<'_>,
) -> Option<String> {
    // S3's messages may name a key that the object depends on.
    if template.is_expected || (record.service == "s3" && !template.names.is_empty()) {
        return None;
    }
    let event = Event {
        operation: record.operation.into(),
        error_code: code.into(),
        message: template
            .message
            .replace(SESSION, "arn:aws:sts::0:assumed-role/role/session"),
        ..Event::default()
    };
    let worded = message::from_event(&event).facts.resource;
    let launches = matches!(record.service, "ec2" | "autoscaling");
    let profile = names::profile_parameter(record.fields.parameters, MAX_PROFILE_DEPTH);
    if launches && let Some(profile) = profile {
        // EC2 names the role where the parameters name the profile that holds it.
        let own = worded
            .as_deref()
            .filter(|arn| Arn::parse(arn).is_some_and(|arn| arn.service == "ec2"));
        return Some(names::of_resources(
            own.into_iter().chain([&*profile.text()]),
            record.account,
        ));
    }
    let refused = names::of_resources([worded?.as_str()], record.account);
    Some(if refused.is_empty() {
        names::ANY.into()
    } else {
        refused
    })
}

/// One failure by the values that a batch has of it.
pub(crate) struct FailedCall<'a> {
    pub stamp: Stamp,
    pub call: Call<'a>,
    pub client: Client<'a>,
    pub refusal: Refusal<'a>,
    pub trailer: &'a str,
    pub request: Request<'a>,
    pub resource: &'a str,
}

impl FailedCall<'_> {
    pub fn event(&self) -> Event {
        let Self {
            call,
            client,
            refusal,
            request,
            ..
        } = *self;
        let mut message = refusal.error_message.replace(SESSION, client.session) + self.trailer;
        let mut listed = Cow::Borrowed(request.listed_resources);
        let mut parameters: Value = serde_json::from_str(request.parameters).unwrap_or_default();
        if refusal.is_on_objects(call)
            && let Some((_, object)) = self.resource.split_once('/')
        {
            message = message.replace(OBJECT, object);
            listed = listed.replace(OBJECT, object).into();
            if let Some(key) = parameters.get_mut("key") {
                *key = object.into();
            }
        }
        Event {
            time: self.stamp.time,
            id: self.stamp.id,
            account: call.account_id.into(),
            region: call.aws_region.into(),
            service: call.service.into(),
            operation: call.operation.into(),
            actor: call.actor.into(),
            session: client.session.into(),
            error_code: refusal.error_code.into(),
            message,
            user_agent: client.user_agent.into(),
            parameters,
            resources: listed.lines().map(str::to_owned).collect(),
            context: self.context(),
            web_identity: self.web_identity(),
        }
    }

    /// The condition keys that a record settles. An empty value stands for a key that is known to
    /// be absent.
    fn context(&self) -> Vec<(&'static str, String)> {
        let Self { call, client, .. } = *self;
        let time = self.stamp.time;
        let mut context = vec![
            ("aws:CurrentTime", time.to_string()),
            ("aws:EpochTime", time.0.to_string()),
        ];
        let role = if call.actor.contains(":role/") {
            client.session_issuer
        } else {
            ""
        };
        for (key, value) in [
            ("aws:RequestedRegion", call.aws_region),
            ("aws:userid", client.principal_id),
            ("aws:SourceIdentity", client.source_identity),
            ("aws:MultiFactorAuthPresent", client.mfa),
            ("aws:SourceVpce", client.vpc_endpoint_id),
            ("aws:PrincipalArn", role),
            ("aws:SecureTransport", client.tls),
        ] {
            if !value.is_empty() {
                context.push((key, value.into()));
            }
        }
        if client.mfa == "absent" {
            context.push(("aws:MultiFactorAuthPresent", String::new()));
        }
        if client.source_address.parse::<IpAddr>().is_ok() && client.invoked_by.is_empty() {
            let (address_key, absent) = match client.vpc_endpoint_id {
                "" => (
                    "aws:SourceIp",
                    &["aws:SourceVpce", "aws:SourceVpc", "aws:VpcSourceIp"][..],
                ),
                _ => ("aws:VpcSourceIp", &["aws:SourceIp"][..]),
            };
            context.push(("aws:ViaAWSService", "false".into()));
            context.push((address_key, client.source_address.into()));
            let by_a_service = [
                "aws:CalledVia",
                "aws:CalledViaFirst",
                "aws:CalledViaLast",
                "kms:ViaService",
            ];
            context.extend(
                absent
                    .iter()
                    .chain(&by_a_service)
                    .map(|&key| (key, String::new())),
            );
        }
        context
    }

    fn web_identity(&self) -> Option<Box<WebIdentity>> {
        if self.client.identity_type != "WebIdentityUser" {
            return None;
        }
        let provider = self.client.identity_provider;
        let subject = self.call.actor;
        // `provider:audience:subject`, and each part may hold colons.
        let rest = self.client.principal_id.strip_prefix(provider);
        let audience = rest
            .and_then(|rest| rest.strip_suffix(subject))
            .unwrap_or_default();
        Some(Box::new(WebIdentity {
            provider: provider.into(),
            subject: subject.into(),
            audience: audience.trim_matches(':').into(),
        }))
    }
}

/// The failures in pasted JSON of any export format.
pub(crate) fn events_in_json(text: &str) -> Vec<Event> {
    let mut events = Vec::new();
    read_text(text, &mut |record| {
        if let Some(failed) = record.error() {
            events.push(event_of(record, &failed));
        }
    });
    events
}

fn event_of(record: &Record<'_>, failed: &Failed<'_>) -> Event {
    let client = client_of(record.fields);
    let call = record.call(&client.actor).map(clean);
    let template = Template::of(record, failed);
    let failed = FailedCall {
        stamp: record.stamp(),
        call: Call::from_values(call.each_ref().map(|text| &**text)),
        client: client.client(),
        refusal: Refusal {
            error_code: &clean(&failed.code),
            error_message: &clean(&template.message),
            subject: template.subject(),
        },
        trailer: &clean(template.trailer),
        request: Request {
            parameters: &parameters(record, &template),
            listed_resources: &template.listed_resources(record),
        },
        resource: &template.names,
    };
    failed.event()
}
