use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::Decision::{Allow, ExplicitDeny, ImplicitDeny, Unknown};
use super::*;
use crate::model::Layer;

const USER: &str = "arn:aws:iam::111122223333:user/ana";
const ROLE: &str = "arn:aws:iam::111122223333:role/team/app";
const SESSION: &str = "arn:aws:sts::111122223333:assumed-role/app/s1";
const ROOT: &str = "arn:aws:iam::111122223333:root";
const KEY: &str = "arn:aws:kms:eu-west-1:111122223333:key/k";

fn doc(statements: Value) -> Value {
    json!({"Version": "2012-10-17", "Statement": statements})
}

fn allow(action: &str) -> Value {
    doc(json!({"Effect": "Allow", "Action": action, "Resource": "*"}))
}

fn deny_all() -> Value {
    doc(json!({"Effect": "Deny", "Action": "*", "Resource": "*"}))
}

fn grant(principal: &str) -> Value {
    doc(json!({"Effect": "Allow", "Action": "*", "Principal": {"AWS": principal}}))
}

fn simulation(members: Value) -> Simulation {
    let mut line =
        json!({"principal": SESSION, "action": "s3:GetObject", "resource": "arn:aws:s3:::b/ana/x"});
    line.as_object_mut()
        .unwrap()
        .extend(members.as_object().unwrap().clone());
    Simulation::from_json(&line.to_string()).unwrap()
}

#[test]
fn layers_combine_as_aws_documents() {
    let other = "444455556666";
    let linked =
        "arn:aws:iam::111122223333:role/aws-service-role/rds.amazonaws.com/AWSServiceRoleForRDS";
    let not_ana =
        doc(json!({"Effect": "Deny", "Action": "*", "NotPrincipal": {"AWS": [USER, ROOT]}}));
    let (all, none) = (allow("*"), allow("ec2:*"));
    for (line, wanted) in [
        (json!({}), ImplicitDeny),
        (json!({"identity_policies": [allow("S3:get*")]}), Allow),
        (
            json!({"identity_policies": [all, deny_all()]}),
            ExplicitDeny,
        ),
        (json!({"resource_policy": grant(ROLE)}), Allow),
        (json!({"resource_policy": grant(ROOT)}), ImplicitDeny),
        (
            json!({"resource_policy": grant(ROLE), "boundary": none}),
            ImplicitDeny,
        ),
        (
            json!({"resource_policy": grant(SESSION), "boundary": none, "session_policies": [none]}),
            Allow,
        ),
        (
            json!({"resource_policy": grant("*"), "boundary": none}),
            Allow,
        ),
        (
            json!({"resource_policy": grant(SESSION), "scps": [[none]]}),
            ImplicitDeny,
        ),
        (
            json!({"identity_policies": [all], "session_policies": [none]}),
            ImplicitDeny,
        ),
        (
            json!({"identity_policies": [all], "resource_account": other}),
            ImplicitDeny,
        ),
        (
            json!({"resource_policy": grant(SESSION), "resource_account": other}),
            ImplicitDeny,
        ),
        (
            json!({"identity_policies": [all], "resource_policy": grant("111122223333"), "resource_account": other}),
            Allow,
        ),
        (
            json!({"identity_policies": [all], "scps": [[none, all], [all]]}),
            Allow,
        ),
        (
            json!({"identity_policies": [all], "scps": [[all], [none]]}),
            ImplicitDeny,
        ),
        (json!({"identity_policies": [all], "rcps": [[none]]}), Allow),
        (
            json!({"identity_policies": [all], "endpoint_policies": [none]}),
            ImplicitDeny,
        ),
        (
            json!({"principal": linked, "identity_policies": [all], "scps": [[deny_all()]], "rcps": [[deny_all()]]}),
            Allow,
        ),
        (
            json!({"principal": "anonymous", "resource_policy": grant("*"), "scps": [[deny_all()]]}),
            Allow,
        ),
        (
            json!({"principal": "anonymous", "resource_policy": grant("*"), "rcps": [[deny_all()]]}),
            ExplicitDeny,
        ),
        (json!({"principal": ROOT}), Allow),
        (json!({"principal": ROOT, "scps": [[none]]}), ImplicitDeny),
        (
            json!({"principal": "arn:aws:sts::111122223333:federated-user/f", "identity_policies": [all]}),
            ImplicitDeny,
        ),
        (
            json!({"principal": USER, "identity_policies": [all], "resource_policy": not_ana}),
            Allow,
        ),
        (
            json!({"principal": USER, "identity_policies": [all], "resource_policy": not_ana, "boundary": all}),
            ExplicitDeny,
        ),
        (
            json!({"action": "kms:Decrypt", "resource": KEY, "identity_policies": [all]}),
            ImplicitDeny,
        ),
        (
            json!({"action": "kms:Decrypt", "resource": KEY, "identity_policies": [all], "resource_policy": grant(ROOT)}),
            Allow,
        ),
        (
            json!({"action": "sts:AssumeRole", "resource": ROLE, "identity_policies": [all]}),
            ImplicitDeny,
        ),
        (
            json!({"action": "sts:AssumeRole", "resource": ROLE, "resource_policy": grant(ROLE)}),
            Allow,
        ),
        (
            json!({"action": "sts:GetCallerIdentity", "identity_policies": [deny_all()]}),
            Allow,
        ),
        (
            json!({"action": "iam:DeletePolicy", "resource": "arn:aws:iam::aws:policy/X", "identity_policies": [all]}),
            ImplicitDeny,
        ),
        (
            json!({"action": "s3:ListAllMyBuckets", "identity_policies": [doc(json!({"Effect": "Allow", "Action": "*", "Resource": "arn:*"}))]}),
            ImplicitDeny,
        ),
    ] {
        assert_eq!(simulation(line.clone()).decision(), wanted, "{line}");
    }
}

#[test]
fn condition_operators_follow_the_reference() {
    let absent = Value::Null;
    for (operator, wanted, actual, holds) in [
        ("StringEquals", json!("a*"), json!("ab"), false),
        ("StringLike", json!("a?c*"), json!("aéc"), true),
        ("StringEqualsIgnoreCase", json!("AB"), json!("ab"), true),
        ("StringNotEquals", json!(["a", "b"]), json!("b"), false),
        ("StringEquals", json!("a"), absent.clone(), false),
        ("StringNotLike", json!("a"), absent.clone(), true),
        ("StringEqualsIfExists", json!("a"), absent.clone(), true),
        (
            "StringNotEquals",
            json!("${aws:PrincipalTag/none}"),
            json!("a"),
            true,
        ),
        (
            "StringEquals",
            json!("${aws:PrincipalTag/none, 'a'}"),
            json!("a"),
            true,
        ),
        ("StringLike", json!("${*}"), json!("a"), false),
        (
            "ForAllValues:StringEquals",
            json!(["a", "b"]),
            json!(["a", "c"]),
            false,
        ),
        (
            "ForAllValues:StringEquals",
            json!("a"),
            absent.clone(),
            true,
        ),
        (
            "ForAnyValue:StringEquals",
            json!("a"),
            json!(["c", "a"]),
            true,
        ),
        (
            "ForAnyValue:StringNotEquals",
            json!("a"),
            absent.clone(),
            false,
        ),
        ("NumericLessThanEquals", json!(10), json!("10"), true),
        ("NumericNotEquals", json!(10), json!("ten"), false),
        (
            "DateGreaterThan",
            json!("2020-01-01T00:00:01Z"),
            json!("1600000000"),
            true,
        ),
        ("Bool", json!(true), json!("true"), true),
        (
            "IpAddress",
            json!("203.0.113.0/24"),
            json!("203.0.113.9"),
            true,
        ),
        (
            "NotIpAddress",
            json!("2001:db8::/32"),
            json!("2001:db8::1"),
            false,
        ),
        (
            "ArnLike",
            json!("arn:aws:sns:*:1:t*"),
            json!("arn:aws:sns:eu-west-1:1:topic"),
            true,
        ),
        (
            "ArnLike",
            json!("arn:aws:sns:*:1:t"),
            json!("arn:aws:sns:eu-west-1:2:x:1:t"),
            false,
        ),
        ("Null", json!("true"), absent.clone(), true),
        ("Null", json!("true"), json!("x"), false),
    ] {
        let policy = doc(
            json!({"Effect": "Allow", "Action": "*", "Resource": "*", "Condition": {operator: {"x:Key": wanted}}}),
        );
        let decision =
            simulation(json!({"identity_policies": [policy], "context": {"X:key": actual}}))
                .decision();
        assert_eq!(decision == Allow, holds, "{operator} {wanted} on {actual}");
    }
}

#[test]
fn variables_need_the_current_policy_version() {
    let mut policy = doc(
        json!({"Effect": "Allow", "Action": "*", "Resource": "arn:aws:s3:::b/${aws:username}/*"}),
    );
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

#[test]
fn a_key_that_is_not_known_gives_unknown_and_is_named() {
    let policy = doc(
        json!({"Effect": "Allow", "Action": "*", "Resource": "*", "Condition": {"Bool": {"aws:SecureTransport": true}}}),
    );
    let level = Level::new(
        Layer::Identity,
        ROLE,
        vec![Policy::parse("p", &policy).unwrap().into()],
    );
    let (request, stack) = (
        Request::new(ROLE, "s3:GetObject", None),
        Stack {
            levels: vec![level],
            unseen: vec![],
        },
    );
    let evaluation = evaluate(&request, &stack);
    assert_eq!(
        (evaluation.decision, evaluation.missing(&request, &stack)),
        (Unknown, vec!["aws:SecureTransport".to_owned()])
    );
}

#[test]
fn the_trace_names_every_blocker_and_the_nearest_miss() {
    let policy = doc(
        json!([{"Effect": "Allow", "Action": "iam:PassRole", "Resource": "arn:aws:iam::*:role/other"},
        {"Sid": "PassToEcs", "Effect": "Allow", "Action": "iam:PassRole", "Resource": "*",
         "Condition": {"StringEquals": {"iam:PassedToService": "ecs.amazonaws.com"}}}]),
    );
    let context = json!({"iam:PassedToService": "ec2.amazonaws.com"});
    let line = json!({"action": "iam:PassRole", "resource": ROLE, "identity_policies": [policy], "scps": [[allow("s3:*")]], "context": context});
    let answer = simulation(line).to_json();
    assert_eq!(answer["blocked_by"], json!(["scp", "identity"]));
    assert_eq!(answer["trace"][1]["sid"], "PassToEcs");
    assert!(
        answer["trace"][1]["text"]
            .as_str()
            .unwrap()
            .ends_with("here it is ec2.amazonaws.com")
    );
}

#[test]
fn many_stars_do_not_backtrack_exponentially() {
    assert!(!wildcard_match(
        &format!("{}b", "*a".repeat(200)),
        &"a".repeat(2000)
    ));
}

fn naive_match(pattern: &[char], text: &[char]) -> bool {
    match pattern.split_first() {
        None => text.is_empty(),
        Some(('*', rest)) => (0..=text.len()).any(|skip| naive_match(rest, &text[skip..])),
        Some((first, rest)) => {
            text.first().is_some_and(|c| *first == '?' || c == first)
                && naive_match(rest, &text[1..])
        }
    }
}

fn statement(effect: impl Strategy<Value = &'static str>) -> impl Strategy<Value = Value> {
    let pick = prop::sample::select::<&str>;
    let parts = (
        effect,
        pick(vec!["Action", "NotAction"]),
        pick(vec!["*", "s3:*", "s3:Put*", "ec2:*"]),
        pick(vec!["Resource", "NotResource"]),
        pick(vec!["*", "arn:aws:s3:::b/*", "arn:aws:s3:::c/*"]),
        pick(vec![
            "StringEquals",
            "StringNotEquals",
            "StringLikeIfExists",
        ]),
        pick(vec!["aws:PrincipalAccount", "x:absent"]),
    );
    parts.prop_map(|(effect, action_key, action, resource_key, resource, operator, key)| {
        json!({"Effect": effect, action_key: action, resource_key: resource, "Condition": {operator: {key: "111122223333"}}})
    })
}

fn statements() -> impl Strategy<Value = Vec<Value>> {
    prop::collection::vec(
        statement(prop::sample::select(vec![
            "Allow", "Allow", "Allow", "Deny",
        ])),
        0..5,
    )
}

fn decide(identity: &[Value], boundary: &[Value]) -> Decision {
    simulation(
        json!({"identity_policies": [doc(json!(identity))], "boundary": doc(json!(boundary))}),
    )
    .decision()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_matcher_agrees_with_a_naive_one(pattern in "[abé*?]{0,7}", text in "[abé*]{0,8}") {
        let characters = |text: &str| text.chars().collect::<Vec<_>>();
        prop_assert_eq!(wildcard_match(&pattern, &text), naive_match(&characters(&pattern), &characters(&text)));
    }

    #[test]
    fn a_deny_never_adds_access(mut identity in statements(), boundary in statements(), deny in statement(Just("Deny"))) {
        let before = decide(&identity, &boundary);
        identity.push(deny);
        prop_assert!(decide(&identity, &boundary) != Allow || before == Allow);
    }

    #[test]
    fn order_never_matters((identity, shuffled) in statements().prop_flat_map(|list| (Just(list.clone()), Just(list).prop_shuffle())), boundary in statements()) {
        prop_assert_eq!(decide(&identity, &boundary), decide(&shuffled, &boundary));
    }
}
