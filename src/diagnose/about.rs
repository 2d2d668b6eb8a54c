//! Which action, role, profile, key, bucket and provider a failure is about.

use serde_json::Value;

use super::episode::Episode;
use super::rules::Matched;
use super::world::World;
use crate::text::{find_member, member, member_text, printable};
use crate::model::{Arn, Event, Symptom, Time, arns_in, partition_of};
use crate::text::pattern;
use crate::catalog;
use crate::trail::{Edit, Kind};

#[derive(Debug, Default)]
pub(super) struct About {
    pub partition: String,
    pub action: Option<String>,
    /// An ARN where one can be told.
    pub resource: Option<String>,
    /// The role assumed, passed or edited: an ARN where the account is known.
    pub role: Option<String>,
    /// Further roles that the parameters name.
    pub other_roles: Vec<String>,
    pub service_principal: Option<String>,
    pub profile: Option<String>,
    pub bucket: Option<String>,
    pub key: Option<String>,
    pub oidc_url: Option<String>,
    pub subject: Option<String>,
    pub audience: Option<String>,
    /// The role or profile is a guess from what the caller had just created.
    pub is_inferred: bool,
}

/// Services that assume the roles handed to them as `SERVICE.amazonaws.com`.
const PLAIN_RECEIVERS: &str = "lambda states events scheduler pipes glue sagemaker codebuild codepipeline codedeploy cloudformation \
    firehose cloudtrail config backup apigateway ssm redshift dms iot bedrock appsync transfer datasync sns";
/// How long before a failure with no parameters a creation by the same caller is taken to be what it used.
const JUST_CREATED_SECONDS: i64 = 600;
const MAX_OTHER_ROLES: usize = 8;

impl About {
    pub fn new(
        symptom: &Symptom,
        event: Option<&Event>,
        episode: Option<Episode<'_>>,
        matched: &[Matched<'_>],
        world: &World<'_>,
        at: Time,
    ) -> Self {
        let facts = &symptom.facts;
        let caught = |name: &str| {
            matched
                .iter()
                .flat_map(|matched| &matched.captures)
                .find(|(own, _)| *own == name)
                .map(|(_, text)| text.clone())
        };
        let parameters = event.map_or(&Value::Null, |event| &event.parameters);
        let parameter =
            |key: &str| member_text(parameters, key).map(|text| printable(text).into_owned());
        let named = facts.resource.as_deref().and_then(Arn::parse);
        let caller = facts.principal.as_deref().and_then(Arn::parse);
        let account = facts.account.as_deref();
        let partition = caller
            .or(named)
            .map(|arn| arn.partition)
            .unwrap_or(partition_of(facts.region.as_deref().unwrap_or_default()));
        let named_if = |holds: fn(&Arn<'_>) -> bool| {
            facts
                .resource
                .clone()
                .filter(|_| named.as_ref().is_some_and(holds))
        };
        let listed = |part: &str| {
            event.and_then(|event| {
                event
                    .resources
                    .iter()
                    .find(|arn| arn.contains(part))
                    .cloned()
            })
        };
        let by_operation =
            || catalog::action_for(facts.service.as_deref()?, facts.operation.as_deref()?);
        let web = event.and_then(|event| event.web_identity.as_deref());

        let mut about = Self {
            partition: partition.to_owned(),
            action: facts.action.clone().or_else(by_operation),
            ..Self::default()
        };
        let profile = find_member(parameters, "iamInstanceProfile").and_then(|value| {
            value
                .as_str()
                .or(member_text(value, "name"))
                .or(member_text(value, "arn"))
        });
        let profile = profile
            .map(|name| printable(name).into_owned())
            .or(caught("profile"))
            .or(parameter("instanceProfileName"));
        about.profile = profile
            .or(named_if(|arn| arn.kind() == "instance-profile"))
            .map(|name| Arn::name_of(&name).to_owned());
        let in_s3 = named
            .filter(|arn| arn.service == "s3" && arn.region.is_empty())
            .map(|arn| arn.kind().to_owned());
        about.bucket = in_s3.or(parameter("bucketName")).or(caught("bucket"));
        let given_key = ["keyId", "kmsKeyId", "kmsKeyArn", "kmsMasterKeyId"]
            .into_iter()
            .find_map(|key| find_member(parameters, key)?.as_str());
        about.key = caught("key")
            .or(named_if(|arn| arn.service == "kms"))
            .or(listed(":kms:"))
            .or(given_key.map(|key| printable(key).into_owned()));
        let issuer = caught("oidc_url")
            .or(web.map(|web| web.provider.clone()))
            .or(parameter("url").filter(|_| facts.service.as_deref() == Some("iam")));
        about.oidc_url = issuer
            .or(named_if(|arn| arn.kind() == "oidc-provider"))
            .map(|url| {
                let url = url
                    .split_once("oidc-provider/")
                    .map_or(url.as_str(), |parts| parts.1);
                printable(url.trim_start_matches("https://").trim_end_matches('/')).into_owned()
            });
        let claim = |pattern: &regex::Regex| {
            Some(
                pattern
                    .captures(&symptom.nearby)
                    .filter(|_| event.is_none())?[1]
                    .to_owned(),
            )
        };
        about.subject = web
            .map(|web| printable(&web.subject).into_owned())
            .or_else(|| claim(pattern!(r#""sub": ?"([^"]+)""#)));
        about.audience = web
            .map(|web| printable(&web.audience).into_owned())
            .or_else(|| claim(pattern!(r#""aud": ?"([^"]+)""#)));

        let worded = facts
            .resource
            .as_deref()
            .and_then(|resource| resource.strip_prefix("role "))
            .map(str::to_owned);
        let in_text = || {
            arns_in(&symptom.text).find(|arn| {
                Arn::parse(arn).is_some_and(|arn| {
                    arn.kind() == "role" && caller.is_none_or(|caller| !caller.same_identity(&arn))
                })
            })
        };
        about.role = named_if(|arn| arn.kind() == "role")
            .or(caught("role"))
            .or(worded)
            .or(parameter("roleName"));
        let mut given = Vec::new();
        add_roles(parameters, &mut given);
        about.role = about.role.take().or_else(|| {
            given
                .first()
                .copied()
                .or_else(in_text)
                .map(|arn| printable(arn).into_owned())
        });
        about.other_roles = given
            .into_iter()
            .skip(1)
            .take(MAX_OTHER_ROLES)
            .map(|arn| printable(arn).into_owned())
            .collect();
        if let Some(event) = event.filter(|event| {
            event.parameters.is_null()
                && about.role.is_none()
                && about.profile.is_none()
                && facts.action.is_none()
        }) {
            about.infer(symptom, event, episode, world, at);
        }
        if let (None, Some(profile), Some(account)) = (&about.role, &about.profile, account) {
            about.role = world
                .profile(account, profile, at)
                .role
                .value
                .flatten()
                .map(str::to_owned);
        }
        if let (Some(name), Some(account)) = (
            about
                .role
                .as_deref()
                .filter(|role| !role.starts_with("arn:") && *role != "*"),
            account,
        ) {
            let stored = world.identity(Kind::Role, account, name, at).stored;
            about.role = Some(stored.map_or_else(
                || Arn::iam(partition, account, "role", name),
                |stored| stored.arn.clone(),
            ));
        }
        about.service_principal = caught("service_principal").or_else(|| about.receiver(symptom));
        about.resource = named
            .and(facts.resource.clone())
            .or_else(|| about.resource_from(symptom, event));
        about
    }

    /// A failure's record often has no parameters. If the caller had just created one role or profile, it is that one.
    fn infer(
        &mut self,
        symptom: &Symptom,
        event: &Event,
        episode: Option<Episode<'_>>,
        world: &World<'_>,
        at: Time,
    ) {
        let text = symptom.text.to_ascii_lowercase();
        let kind = match () {
            () if text.contains("profile") || event.operation == "CreateLaunchConfiguration" => {
                Kind::Profile
            }
            () if text.contains(" role") && !event.operation.starts_with("AssumeRole") => {
                Kind::Role
            }
            () => return,
        };
        let recent = world
            .history
            .changes_between(Time(event.time.0.min(at.0) - JUST_CREATED_SECONDS), at)
            .iter();
        let mut created = recent.filter(|change| {
            change.actor == event.actor
                && change.entity.kind() == kind
                && matches!(change.edit, Edit::Created { .. })
                && episode.is_none_or(|episode| episode.may_be_about(world, kind, &change.name))
        });
        if let (Some(only), None) = (created.next(), created.next()) {
            *if kind == Kind::Role {
                &mut self.role
            } else {
                &mut self.profile
            } = Some(only.name.clone());
            self.is_inferred = true;
        }
    }

    fn receiver(&self, symptom: &Symptom) -> Option<String> {
        let facts = &symptom.facts;
        if let Some(service) = facts
            .principal
            .as_ref()
            .filter(|name| name.ends_with(".amazonaws.com") && !name.starts_with("arn:"))
        {
            return Some(service.clone());
        }
        if self.role.is_none() && self.profile.is_none() && !symptom.text.contains("ole") {
            return None;
        }
        // Role names often hold a service's name, so only the words outside ARNs count.
        let words = symptom
            .text
            .split(' ')
            .filter(|word| !word.contains("arn:"))
            .collect::<String>()
            .to_ascii_lowercase()
            .replace('_', "");
        let has = |any: &[&str]| any.iter().any(|word| words.contains(word));
        let worded = [
            (
                "lambda",
                &[
                    "lambdafunction",
                    "bylambda",
                    "createfunction",
                    "lambda::function",
                    "service:lambda",
                ][..],
            ),
            ("states", &["statemachine"]),
            ("codebuild", &["codebuild"]),
            ("codepipeline", &["codepipeline"]),
            ("firehose", &["firehose"]),
            ("sagemaker", &["sagemaker"]),
            ("glue", &["gluejob", "gluecrawler", "glue::"]),
            (
                "events",
                &["puttargets", "eventtarget", "eventbridgetarget"],
            ),
            (
                "cloudformation",
                &["createstack", "updatestack", "createchangeset"],
            ),
        ];
        let service = match facts.service.as_deref() {
            _ if has(&["flowlog"]) => "vpc-flow-logs",
            _ if has(&["spotfleet"]) => "spotfleet",
            _ if self.profile.is_some()
                || has(&[
                    "runinstances",
                    "launchconfiguration",
                    "instanceprofile",
                    "awsinstance.",
                    "ec2instance",
                    "launchtemplate",
                ]) =>
            {
                "ec2"
            }
            _ if has(&["taskdefinition", "runtask", "ecsservice", "ecswasunable"]) => "ecs-tasks",
            Some("ecs") => "ecs-tasks",
            _ if has(&["ekscluster"])
                || facts.service.as_deref() == Some("eks") && has(&["createcluster"]) =>
            {
                "eks"
            }
            Some(service) if PLAIN_RECEIVERS.split(' ').any(|known| known == service) => service,
            _ => worded.iter().find(|(_, any)| has(any))?.0,
        };
        Some(format!("{service}.amazonaws.com"))
    }

    fn resource_from(&self, symptom: &Symptom, event: Option<&Event>) -> Option<String> {
        let action = self.action.as_deref()?.to_ascii_lowercase();
        let form = catalog::resource_form(&action).unwrap_or_default();
        let role = || self.role.clone().filter(|role| role.starts_with("arn:"));
        if form == "*" || symptom.facts.resource.as_deref() == Some("*") {
            return Some("*".into());
        } else if action.starts_with("sts:")
            || action.starts_with("iam:") && form.contains(":role/")
        {
            return role();
        } else if action.starts_with("kms:") {
            return self.key.clone().filter(|key| key.contains(":key/"));
        }
        let parameters = event.map_or(&Value::Null, |event| &event.parameters);
        if let Some(bucket) = self.bucket.as_ref().filter(|_| action.starts_with("s3:")) {
            let object = form
                .contains("ObjectName")
                .then(|| member_text(parameters, "key").map(|key| format!("/{}", printable(key))));
            return Some(format!(
                "arn:{}:s3:::{bucket}{}",
                self.partition,
                object.unwrap_or(Some(String::new()))?
            ));
        }
        let event = event.filter(|event| event.service != "ec2")?;
        let own = event
            .resources
            .iter()
            .find(|arn| Arn::parse(arn).is_some_and(|arn| action.starts_with(arn.service)));
        let mut is_whole = !form.is_empty();
        let filled =
            pattern!(r"\$\{([A-Za-z]+)\}").replace_all(form, |part: &regex::Captures<'_>| {
                match &part[1] {
                    "Partition" => self.partition.clone(),
                    "Region" => event.region.clone(),
                    "Account" => event.account.clone(),
                    name => {
                        let value = member(parameters, name)
                            .and_then(Value::as_str)
                            .filter(|value| !value.starts_with("arn:"));
                        is_whole &= value.is_some();
                        printable(value.unwrap_or_default()).into_owned()
                    }
                }
            });
        own.cloned().or(is_whole.then(|| filled.into_owned()))
    }

    pub fn does(&self, action: &str) -> bool {
        self.action
            .as_deref()
            .is_some_and(|own| own.eq_ignore_ascii_case(action))
    }

    pub fn assumes_a_role(&self) -> bool {
        self.action.as_deref().is_some_and(|action| {
            action.starts_with("sts:AssumeRole") || action == "sts:TagSession"
        })
    }
}

fn add_roles<'v>(value: &'v Value, roles: &mut Vec<&'v str>) {
    match value {
        Value::String(text) => roles.extend(
            Arn::parse(text)
                .is_some_and(|arn| arn.kind() == "role")
                .then_some(text.as_str()),
        ),
        Value::Array(items) => items.iter().for_each(|item| add_roles(item, roles)),
        Value::Object(members) => members
            .iter()
            .filter(|(key, _)| !key.ends_with("olicy"))
            .for_each(|(_, value)| add_roles(value, roles)),
        _ => {}
    }
}
