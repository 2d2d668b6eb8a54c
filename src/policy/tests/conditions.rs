//! Condition operators and policy variables follow AWS's reference.

use serde_json::{Value, json};

use super::fixtures::{USER, doc, simulation};
use crate::policy::Decision::{Allow, ImplicitDeny};

const ABSENT: Value = Value::Null;

/// Whether an Allow under this one condition lets a request through.
fn holds(operator: &str, wanted: Value, actual: Value) -> bool {
    let policy = doc(json!({
        "Effect": "Allow",
        "Action": "*",
        "Resource": "*",
        "Condition": {operator: {"x:Key": wanted}},
    }));
    let line = json!({"identity_policies": [policy], "context": {"X:key": actual}});
    simulation(line).decision() == Allow
}

#[test]
fn strings_are_compared() {
    assert!(!holds("StringEquals", json!("a*"), json!("ab")));
    assert!(holds("StringLike", json!("a?c*"), json!("aéc")));
    assert!(holds("StringEqualsIgnoreCase", json!("AB"), json!("ab")));
    assert!(!holds("StringNotEquals", json!(["a", "b"]), json!("b")));
}

#[test]
fn an_absent_key_passes_only_negated_and_optional_tests() {
    assert!(!holds("StringEquals", json!("a"), ABSENT));
    assert!(holds("StringNotLike", json!("a"), ABSENT));
    assert!(holds("StringEqualsIfExists", json!("a"), ABSENT));
}

#[test]
fn variables_are_filled_in() {
    assert!(holds(
        "StringNotEquals",
        json!("${aws:PrincipalTag/none}"),
        json!("a")
    ));
    assert!(holds(
        "StringEquals",
        json!("${aws:PrincipalTag/none, 'a'}"),
        json!("a")
    ));
    assert!(!holds("StringLike", json!("${*}"), json!("a")));
}

#[test]
fn sets_are_quantified() {
    assert!(!holds(
        "ForAllValues:StringEquals",
        json!(["a", "b"]),
        json!(["a", "c"])
    ));
    assert!(holds("ForAllValues:StringEquals", json!("a"), ABSENT));
    assert!(holds(
        "ForAnyValue:StringEquals",
        json!("a"),
        json!(["c", "a"])
    ));
    assert!(!holds("ForAnyValue:StringNotEquals", json!("a"), ABSENT));
}

#[test]
fn typed_values_are_compared() {
    assert!(holds("NumericLessThanEquals", json!(10), json!("10")));
    assert!(!holds("NumericNotEquals", json!(10), json!("ten")));
    assert!(holds(
        "DateGreaterThan",
        json!("2020-01-01T00:00:01Z"),
        json!("1600000000")
    ));
    assert!(holds("Bool", json!(true), json!("true")));
    assert!(holds(
        "IpAddress",
        json!("203.0.113.0/24"),
        json!("203.0.113.9")
    ));
    assert!(!holds(
        "NotIpAddress",
        json!("2001:db8::/32"),
        json!("2001:db8::1")
    ));
    assert!(holds(
        "ArnLike",
        json!("arn:aws:sns:*:1:t*"),
        json!("arn:aws:sns:eu-west-1:1:topic")
    ));
    assert!(!holds(
        "ArnLike",
        json!("arn:aws:sns:*:1:t"),
        json!("arn:aws:sns:eu-west-1:2:x:1:t")
    ));
}

#[test]
fn null_tests_for_absence() {
    assert!(holds("Null", json!("true"), ABSENT));
    assert!(!holds("Null", json!("true"), json!("x")));
}

#[test]
fn variables_need_the_current_policy_version() {
    let mut policy = doc(json!({
        "Effect": "Allow",
        "Action": "*",
        "Resource": "arn:aws:s3:::b/${aws:username}/*",
    }));
    assert_eq!(
        simulation(json!({"principal": USER, "identity_policies": [policy]})).decision(),
        Allow
    );
    policy["Version"] = json!("2008-10-17");
    assert_eq!(
        simulation(json!({"principal": USER, "identity_policies": [policy]})).decision(),
        ImplicitDeny
    );
}
