//! What an evaluation says besides its decision.

use serde_json::{Value, json};

use super::fixtures::{ROLE, allow, doc, simulation};
use crate::model::Layer;
use crate::policy::Decision::{Allow, ExplicitDeny, ImplicitDeny, Unknown};
use crate::policy::missing::Missing;
use crate::policy::{Level, Policy, Request, Stack, evaluate};

fn identity_stack(document: &Value) -> Stack {
    let policy = Policy::parse("p", document).unwrap();
    Stack {
        levels: vec![Level::new(Layer::Identity, ROLE, vec![policy.into()])],
        unseen: vec![],
    }
}

#[test]
fn a_key_that_is_not_known_gives_unknown_and_is_named() {
    let stack = identity_stack(&doc(json!({
        "Effect": "Allow",
        "Action": "*",
        "Resource": "*",
        "Condition": {"Bool": {"aws:SecureTransport": true}},
    })));
    let request = Request::new(ROLE, "s3:GetObject", None);
    let evaluation = evaluate(&request, &stack);
    assert_eq!(evaluation.decision, Unknown);
    assert_eq!(
        evaluation.missing(&request, &stack),
        [Missing::Key("aws:SecureTransport".to_owned())]
    );
}

#[test]
fn what_is_missing_is_listed_once_in_the_order_of_its_text() {
    let mut stack = identity_stack(&doc(json!({
        "Effect": "Allow",
        "Action": "*",
        "Resource": "arn:aws:s3:::b/${x:Key}",
        "Condition": {"StringEquals": {"x:Key": "a"}},
    })));
    stack.levels[0].complete = false;
    let request = Request::new(ROLE, "s3:GetObject", None);
    let missing = evaluate(&request, &stack).missing(&request, &stack);
    let texts: Vec<_> = missing.iter().map(Missing::to_string).collect();
    assert_eq!(
        texts,
        ["the resource", "the rest of the identity policies", "x:Key"]
    );
}

#[test]
fn the_trace_names_every_blocker_and_the_nearest_miss() {
    let policy = doc(json!([
        {"Effect": "Allow", "Action": "iam:PassRole", "Resource": "arn:aws:iam::*:role/other"},
        {
            "Sid": "PassToEcs",
            "Effect": "Allow",
            "Action": "iam:PassRole",
            "Resource": "*",
            "Condition": {"StringEquals": {"iam:PassedToService": "ecs.amazonaws.com"}},
        },
    ]));
    let line = json!({
        "action": "iam:PassRole",
        "resource": ROLE,
        "identity_policies": [policy],
        "scps": [[allow("s3:*")]],
        "context": {"iam:PassedToService": "ec2.amazonaws.com"},
    });
    let answer = simulation(line).to_json();
    assert_eq!(answer["blocked_by"], json!(["scp", "identity"]));
    assert_eq!(answer["trace"][1]["sid"], "PassToEcs");
    let text = answer["trace"][1]["text"].as_str().unwrap();
    assert!(text.ends_with("here it is ec2.amazonaws.com"));
}

#[test]
fn a_decision_has_one_spelling() {
    for decision in [Allow, ExplicitDeny, ImplicitDeny, Unknown] {
        assert_eq!(json!(decision), decision.as_str());
    }
}
