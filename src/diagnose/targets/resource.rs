//! The ARN of a call's resource, where the message gives none.

use serde_json::Value;

use super::found::Targets;
use crate::catalog;
use crate::model::{Arn, Event, Symptom};
use crate::text::{member_text, printable};

pub(super) fn resource(
    symptom: &Symptom,
    event: Option<&Event>,
    targets: &Targets,
) -> Option<String> {
    let action = targets.action.as_deref()?.to_ascii_lowercase();
    let form = catalog::resource_form(&action).unwrap_or_default();
    if form == "*" || symptom.facts.resource.as_deref() == Some("*") {
        return Some("*".into());
    }
    if action.starts_with("sts:") || (action.starts_with("iam:") && form.contains(":role/")) {
        return targets.role_arn().map(str::to_owned);
    }
    if action.starts_with("kms:") {
        return targets.key.clone().filter(|key| key.contains(":key/"));
    }
    if action.starts_with("s3:")
        && let Some(bucket) = &targets.bucket
    {
        let bucket = format!("arn:{}:s3:::{bucket}", targets.partition);
        if !form.contains("ObjectName") {
            return Some(bucket);
        }
        let parameters = event.map_or(&Value::Null, |event| &event.parameters);
        return Some(format!(
            "{bucket}/{}",
            printable(member_text(parameters, "key")?)
        ));
    }
    // EC2's calls touch several kinds of resource at once.
    let event = event.filter(|event| event.service != "ec2")?;
    let mut listed = event.resources.iter();
    match listed.find(|arn| Arn::parse(arn).is_some_and(|arn| action.starts_with(arn.service))) {
        Some(own) => Some(own.clone()),
        None if form.is_empty() => None,
        None => from_parameters(form, event, &targets.partition),
    }
}

fn from_parameters(form: &str, event: &Event, partition: &str) -> Option<String> {
    catalog::fill_form(form, |part| match part {
        "Partition" => Some(partition.to_owned()),
        "Region" => Some(event.region.clone()),
        "Account" => Some(event.account.clone()),
        name => {
            let value = member_text(&event.parameters, name)?;
            (!value.starts_with("arn:")).then(|| printable(value).into_owned())
        }
    })
}
