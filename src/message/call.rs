//! Which call failed: its service, operation and request id.

use crate::model::{Facts};
use crate::text::pattern;

/// The IAM prefix for an event source (`monitoring.amazonaws.com`).
pub(crate) fn service_of(source: &str) -> &str {
    match source
        .strip_suffix(".amazonaws.com")
        .or_else(|| source.strip_suffix(".amazonaws.com.cn"))
        .unwrap_or(source)
    {
        "monitoring" => "cloudwatch",
        "email" => "ses",
        "tagging" => "tag",
        prefix => prefix,
    }
}

/// Lambda and CloudFront log `CreateFunction20150331v2` and `CreateFunction2020_05_31`.
pub(crate) fn without_api_version(event_name: &str) -> &str {
    if !event_name.ends_with(|last: char| last.is_ascii_digit()) {
        return event_name;
    }
    match event_name.find("20") {
        Some(at)
            if event_name.len() - at >= 8
                && event_name[at..]
                    .bytes()
                    .all(|byte| byte.is_ascii_digit() || b"_v".contains(&byte)) =>
        {
            &event_name[..at]
        }
        _ => event_name,
    }
}

/// The IAM prefix for the name that an SDK gives a service (`Secrets Manager`, `AWSKMS`).
fn service_named(name: &str) -> String {
    let name = name.to_ascii_lowercase().replace(' ', "");
    match name
        .trim_start_matches("amazon")
        .trim_start_matches("aws")
        .trim_end_matches("v2")
    {
        "identitymanagement" => "iam",
        "securitytokenservice" => "sts",
        "cloudwatchlogs" => "logs",
        "eventbridge" | "cloudwatchevents" => "events",
        "sfn" | "stepfunctions" => "states",
        "efs" => "elasticfilesystem",
        "emr" => "elasticmapreduce",
        "configservice" => "config",
        "simplesystemsmanagement" => "ssm",
        other => other,
    }
    .to_owned()
}

/// The AWS CLI and boto3 name only the operation. These belong to one service each.
fn service_with(operation: &str) -> Option<&'static str> {
    let has = |words: &[&str]| words.iter().any(|word| operation.ends_with(word));
    Some(match () {
        () if has(&[
            "GetObject",
            "PutObject",
            "HeadObject",
            "CopyObject",
            "DeleteObject",
            "ListObjects",
            "ListObjectsV2",
            "UploadPart",
        ]) =>
        {
            "s3"
        }
        () if has(&[
            "CreateMultipartUpload",
            "ListBuckets",
            "HeadBucket",
            "BucketPolicy",
            "BucketAcl",
            "ObjectAcl",
            "BucketLocation",
        ]) =>
        {
            "s3"
        }
        () if operation.starts_with("AssumeRole") && operation != "AssumeRoleForPodIdentity" => {
            "sts"
        }
        () if has(&["GenerateDataKey", "KeyPolicy"])
            || matches!(operation, "Decrypt" | "Encrypt" | "DescribeKey") =>
        {
            "kms"
        }
        () if has(&["RunInstances"]) => "ec2",
        () if has(&["CreateLaunchConfiguration", "AutoScalingGroup"]) => "autoscaling",
        () => return None,
    })
}

pub(super) fn read(text: &str, facts: &mut Facts) {
    // Go nests calls: the last one with an answer from AWS is the one that failed.
    let nested = pattern!(r"operation error ([A-Za-z0-9 ]+): ([A-Z][A-Za-z0-9]+)")
        .captures_iter(text)
        .last();
    if let Some(found) = nested {
        facts.service = Some(service_named(&found[1]));
        facts.operation = Some(found[2].to_owned());
    } else {
        facts.operation = pattern!(r"when calling the ([A-Za-z0-9]+) operation")
            .captures(text)
            .map(|found| found[1].to_owned());
        facts.service = pattern!(r"\(Service: ([A-Za-z0-9 ]+)[;,]")
            .captures(text)
            .map(|found| service_named(&found[1]));
    }
    if let Some(found) = pattern!(r"(?:[Ee]rror calling|API:) (([a-z0-9-]+):([A-Z][A-Za-z]+))")
        .captures(text)
        .filter(|_| facts.operation.is_none())
    {
        [facts.action, facts.service, facts.operation] =
            [1, 2, 3].map(|group| Some(found[group].to_owned()));
    }
    if facts.service.is_none() {
        facts.service = facts
            .operation
            .as_deref()
            .and_then(service_with)
            .map(str::to_owned);
    }
    let request =
        pattern!(r#"(?i-u:request[ _-]?id)["']?[:=] ?["']?([A-Za-z0-9-]{8,})"#).captures(text);
    facts.request_id = request.map(|found| found[1].to_owned());
}
