//! Principals, policies and requests that the tests share.

use serde_json::{Value, json};

use crate::policy::Simulation;

pub(super) const USER: &str = "arn:aws:iam::111122223333:user/ana";
pub(super) const ROLE: &str = "arn:aws:iam::111122223333:role/team/app";
pub(super) const SESSION: &str = "arn:aws:sts::111122223333:assumed-role/app/s1";
pub(super) const ROOT: &str = "arn:aws:iam::111122223333:root";
pub(super) const KEY: &str = "arn:aws:kms:eu-west-1:111122223333:key/k";

pub(super) fn doc(statements: Value) -> Value {
    json!({"Version": "2012-10-17", "Statement": statements})
}

pub(super) fn allow(action: &str) -> Value {
    doc(json!({"Effect": "Allow", "Action": action, "Resource": "*"}))
}

pub(super) fn deny_all() -> Value {
    doc(json!({"Effect": "Deny", "Action": "*", "Resource": "*"}))
}

pub(super) fn grant(principal: &str) -> Value {
    doc(json!({"Effect": "Allow", "Action": "*", "Principal": {"AWS": principal}}))
}

/// A session that reads an object, with `members` laid over the line.
pub(super) fn simulation(members: Value) -> Simulation {
    let mut line = json!({
        "principal": SESSION,
        "action": "s3:GetObject",
        "resource": "arn:aws:s3:::b/ana/x",
    });
    line.as_object_mut()
        .unwrap()
        .extend(members.as_object().unwrap().clone());
    Simulation::from_json(&line.to_string()).unwrap()
}
