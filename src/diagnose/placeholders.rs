//! The values that a rule's templates can use.

use minijinja::Value;

use super::case::Case;
use super::checks::Weight;
use super::judge::{Candidate, Verdict};
use super::rules::{Matched, Values};
use crate::model::{Arn, Confidence, Facts};
use crate::catalog;

/// The narrowest `Resource` that covers every failure of the group.
pub(super) fn policy_resource(group: &[&Verdict<'_>], facts: &Facts) -> String {
    let case = &group[0].case;
    let refused = case.passed_role();
    let action = case
        .about
        .action
        .as_deref()
        .or(facts.action.as_deref())
        .unwrap_or_default();
    let Some(resource) = refused
        .or(case.about.resource.as_ref())
        .filter(|resource| *resource != "*" || catalog::takes_no_resource(action))
    else {
        // EC2's calls touch several kinds of resource, and the catalogue's first is no guide.
        let form = catalog::resource_form(action)
            .filter(|_| !action.starts_with("ec2:") && facts.resource.as_deref() != Some("*"))
            .unwrap_or("*");
        let name = facts
            .resource
            .as_deref()
            .map(|name| name.rsplit(' ').next().unwrap_or(name))
            .filter(|_| form.matches("${").count() > 0);
        let filled = crate::text::pattern!(r"\$\{([A-Za-z]+)\}").replace_all(
            form,
            |part: &regex::Captures<'_>| match &part[1] {
                "Partition" => case.about.partition.clone(),
                "Region" => facts.region.clone().unwrap_or("REGION".into()),
                "Account" => facts.account.clone().unwrap_or("ACCOUNT_ID".into()),
                "BucketName" => case.about.bucket.clone().unwrap_or("BUCKET_NAME".into()),
                "ObjectName" => "*".into(),
                other => name.map_or_else(|| other.to_ascii_uppercase(), str::to_owned),
            },
        );
        return filled.into_owned();
    };
    if let Some((log_group, _)) = resource.split_once(":log-stream:") {
        return format!("{log_group}:*");
    }
    let names = || {
        group
            .iter()
            .filter_map(|verdict| verdict.case.episode)
            .flat_map(|episode| episode.occurrences)
            .map(|occurrence| occurrence.name)
    };
    let resources = || {
        group
            .iter()
            .filter_map(|verdict| verdict.case.about.resource.as_deref())
    };
    let is_one = resources().all(|other| other == resource)
        && (names().min() == names().max() || !resource.contains(":s3:"));
    if is_one || !resource.contains('/') || refused.is_some() {
        return resource.clone();
    }
    // Failures that share a kind share the bucket and the first folder.
    let folders = resource
        .match_indices('/')
        .take(if resource.contains(":s3:") { 2 } else { 1 })
        .map(|(at, _)| &resource[..=at]);
    format!(
        "{}*",
        folders
            .filter(|folder| resources().all(|other| other.starts_with(folder)))
            .last()
            .unwrap_or(resource)
    )
}

pub(super) fn shared_values(
    group: &[&Verdict<'_>],
    facts: &Facts,
    policy_resource: &str,
) -> Values<'static> {
    let Case { about, symptom, .. } = &group[0].case;
    let mut values = Values::new();
    let mut set = |name, value: Option<&str>| {
        values.extend(
            value
                .filter(|value| !value.is_empty())
                .map(|value| (name, Value::from(value))),
        )
    };
    fn account(arn: Option<&str>) -> Option<&str> {
        Some(Arn::parse(arn?)?.account)
    }
    let (caller, role, key) = (
        facts.caller.as_deref(),
        about.role.as_deref(),
        about.key.as_deref(),
    );
    let many_objects = Some(policy_resource).filter(|pattern| {
        pattern.ends_with('*')
            && about
                .resource
                .as_ref()
                .is_some_and(|own| own.contains(":s3:"))
    });
    let resource = many_objects
        .or(facts.resource.as_deref())
        .or(about.resource.as_deref().filter(|_| symptom.denied));
    let caller_kind = caller.and_then(|caller| {
        Arn::parse(caller)
            .map(|arn| arn.kind())
            .or(caller.ends_with(".amazonaws.com").then_some("service"))
    });
    let resource_type = facts.address.as_deref().and_then(|address| {
        address
            .split('.')
            .rev()
            .find(|part| part.starts_with("aws_"))
    });
    let oidc_account = account(role).or(facts.account.as_deref());
    let oidc_arn = about
        .oidc_url
        .as_deref()
        .zip(oidc_account)
        .map(|(url, account)| Arn::iam(&about.partition, account, "oidc-provider", url));
    let key_arn = key.and_then(Arn::parse);
    for (name, value) in [
        ("error_code", facts.error_code.as_deref()),
        ("service", facts.service.as_deref()),
        ("operation", facts.operation.as_deref()),
        (
            "action",
            facts.action.as_deref().or(about.action.as_deref()),
        ),
        ("text", Some(&symptom.text.to_ascii_lowercase())),
        (
            "nearby",
            Some(&format!("{} ", symptom.nearby.to_ascii_lowercase())),
        ),
        ("principal", facts.principal.as_deref()),
        ("caller", caller),
        ("caller_name", caller.map(Arn::name_of)),
        ("caller_kind", caller_kind),
        ("caller_account", account(caller)),
        ("resource", resource),
        (
            "resource_name",
            resource.map(|resource| {
                Arn::name_of(resource)
                    .rsplit(' ')
                    .next()
                    .unwrap_or(resource)
            }),
        ),
        ("resource_account", account(resource)),
        ("policy_resource", Some(policy_resource)),
        ("account", facts.account.as_deref()),
        ("region", facts.region.as_deref()),
        ("partition", Some(&about.partition)),
        ("address", facts.address.as_deref()),
        ("resource_type", resource_type),
        ("deny_policy", symptom.deny_policy.as_deref()),
        ("role", role),
        ("role_name", role.map(Arn::name_of)),
        ("role_account", account(role)),
        ("service_principal", about.service_principal.as_deref()),
        ("profile", about.profile.as_deref()),
        ("bucket", about.bucket.as_deref()),
        ("key", key),
        (
            "key_id",
            key_arn
                .map(|arn| arn.resource.trim_start_matches("key/"))
                .or(key),
        ),
        ("key_account", key_arn.map(|arn| arn.account)),
        ("key_region", key_arn.map(|arn| arn.region)),
        ("oidc_url", about.oidc_url.as_deref()),
        ("oidc_arn", oidc_arn.as_deref()),
        ("subject", about.subject.as_deref()),
        ("audience", about.audience.as_deref()),
    ] {
        set(name, value);
    }
    let mut actions: Vec<_> = group
        .iter()
        .filter_map(|verdict| verdict.case.about.action.as_deref())
        .chain(facts.action.as_deref())
        .collect();
    actions.sort_unstable();
    actions.dedup();
    values.extend([
        ("actions", actions.into_iter().map(Value::from).collect()),
        ("explicit", symptom.explicit_deny.into()),
    ]);
    values
}

pub(super) fn values_for(
    shared: &Values<'static>,
    matched: &Matched<'_>,
    candidate: &Candidate,
) -> Value {
    let mut values: Values<'_> = shared.clone();
    for (name, text) in &matched.captures {
        values.entry(name).or_insert_with(|| text.as_str().into());
    }
    if let Some(proof) = &candidate.proof {
        values.extend(
            proof
                .values
                .iter()
                .map(|(name, text)| (*name, text.as_str().into())),
        );
        values.insert(
            "proven",
            (proof.weight > Weight::Text && proof.confidence > Confidence::Possible).into(),
        );
    }
    Value::from_pairs(values)
}
