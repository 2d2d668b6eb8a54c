//! Expands the short form of testdata/incidents into CloudTrail records, and holds the sample
//! trails and errors that several tests use.

use std::io::Read;

use serde_json::{Value, json};

use super::files::testdata;
use super::sandbox::Sandbox;

pub const ACCOUNT: &str = "111122223333";
pub const SCP_DENIAL: &str = "User: arn:aws:iam::111122223333:user/ci is not authorized to \
    perform: s3:GetObject with an explicit deny in a service control policy";
/// All that EC2 logs of a denial, in the short form.
pub const EC2_DENIAL: &str =
    "Client.UnauthorizedOperation: You are not authorized to perform this operation.";
const NASTY: &str = "x<script>alert(1)</script>'\"`$(id)`|*]]>&\u{1b}[31m\u{7}\u{202e}@team";
const START: i64 = 1_773_046_800;

pub fn with_arns(text: &str) -> String {
    text.replace("@role/", &format!("arn:aws:iam::{ACCOUNT}:role/"))
        .replace(
            "@session/",
            &format!("arn:aws:sts::{ACCOUNT}:assumed-role/"),
        )
}

pub fn event_id(index: usize) -> String {
    format!("00000000-0000-4000-8000-{index:012x}")
}

/// `call` is `[seconds, caller, action, parameters, "code: message", other members]`.
pub fn record(index: usize, call: &Value) -> Value {
    let caller = call[1].as_str().unwrap();
    let (account, session) = caller.split_once(':').unwrap_or((ACCOUNT, caller));
    let (service, operation) = call[2].as_str().unwrap().split_once(':').unwrap();
    let issuer = format!(
        "arn:aws:iam::{account}:role/{}",
        session.split('/').next().unwrap()
    );
    let mut record = json!({
        "eventVersion": "1.10",
        "userIdentity": {
            "type": "AssumedRole",
            "arn": format!("arn:aws:sts::{account}:assumed-role/{session}"),
            "accountId": account,
            "sessionContext": {"sessionIssuer": {"type": "Role", "arn": issuer}},
        },
        "eventTime": iamdx::Time(START + call[0].as_i64().unwrap()),
        "eventSource": format!("{service}.amazonaws.com"),
        "eventName": operation,
        "awsRegion": if service == "iam" { "us-east-1" } else { "eu-west-1" },
        "sourceIPAddress": "198.51.100.7",
        "userAgent": "APN/1.0 HashiCorp/1.0 Terraform/1.9.8",
        "requestParameters": call[3],
        "responseElements": null,
        "requestID": format!("request-{index:012}"),
        "eventID": event_id(index),
        "recipientAccountId": account,
    });
    if let Some((code, message)) = call[4].as_str().and_then(|error| error.split_once(": ")) {
        record["errorCode"] = code.into();
        record["errorMessage"] = message.into();
    }
    for (key, value) in call[5].as_object().into_iter().flatten() {
        record[key] = value.clone();
    }
    serde_json::from_str(&with_arns(&record.to_string())).unwrap()
}

pub fn records(calls: &Value) -> Vec<Value> {
    calls
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, call)| record(index, call))
        .collect()
}

pub fn delivery(records: &[Value]) -> String {
    json!({"Records": records}).to_string()
}

/// The records of `--demo`.
pub fn demo() -> Vec<Value> {
    let mut lines = String::new();
    let file = std::fs::File::open(testdata("demo/trail.jsonl.gz")).unwrap();
    flate2::read::GzDecoder::new(file)
        .read_to_string(&mut lines)
        .unwrap();
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The demo without its monitoring role.
pub fn failing_part() -> Vec<Value> {
    demo()
        .into_iter()
        .filter(|record| !record["userIdentity"].to_string().contains("monitoring"))
        .collect()
}

pub fn lines(records: &[Value], line: impl Fn(&Value) -> String) -> String {
    records.iter().map(|record| line(record) + "\n").collect()
}

pub fn with_secrets() -> Vec<Value> {
    let credentials = json!({"credentials": {
        "accessKeyId": "ASIASECRETSECRET1234",
        "sessionToken": "IQoJb3JpZ2luX2VjSECRETSECRETSECRETSECRET",
    }});
    records(&json!([
        [
            0, "ci/1", "sts:AssumeRole", {"roleArn": "@role/app"},
            null,
            {"responseElements": credentials},
        ],
        [
            9, "app/1", "rds:CreateDBInstance", {"masterUserPassword": "SECRET"},
            "AccessDenied: Denied for X-Amz-Security-Token=SECRETSECRETSECRETSECRET",
            {"responseElements": credentials},
        ],
    ]))
}

/// A trail whose names are full of markup, quotes and control characters.
pub fn with_nasty_trail() -> Sandbox {
    let calls = json!([
        [
            0, "admin/jane.doe@example.org", "iam:RemoveRoleFromInstanceProfile",
            {"instanceProfileName": NASTY, "roleName": NASTY},
        ],
        [
            900, "ci/run-4711", "autoscaling:CreateLaunchConfiguration",
            {"iamInstanceProfile": NASTY},
            "ValidationException: You are not authorized to perform this operation.",
        ],
        [
            950, "ci/run-4711", "s3:GetObject",
            {"bucketName": "b", "key": NASTY},
            "AccessDenied: Access Denied from 203.0.113.9 and 2a05:d014::7 \
             for @session/ci/run-4711",
        ],
        [
            990, "ci/run-4711", "s3:DeleteBucket",
            {"bucketName": "b"},
            format!("BucketNotEmpty: {NASTY}"),
        ],
    ]);
    let sandbox = Sandbox::new();
    sandbox
        .write("trail.json", delivery(&records(&calls)))
        .write("cut.json", "{\"Records\":[");
    sandbox
}
