//! What holds for every pattern and every policy.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::fixtures::{doc, simulation};
use crate::policy::Decision::{self, Allow};
use crate::policy::wildcard_match;

#[test]
fn many_stars_do_not_backtrack_exponentially() {
    assert!(!wildcard_match(
        &format!("{}b", "*a".repeat(200)),
        &"a".repeat(2000)
    ));
}

fn characters(text: &str) -> Vec<char> {
    text.chars().collect()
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
    parts.prop_map(
        |(effect, action_key, action, resource_key, resource, operator, key)| {
            json!({
                "Effect": effect,
                action_key: action,
                resource_key: resource,
                "Condition": {operator: {key: "111122223333"}},
            })
        },
    )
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

/// The same statements in two orders.
fn statements_and_shuffled() -> impl Strategy<Value = (Vec<Value>, Vec<Value>)> {
    statements().prop_flat_map(|list| (Just(list.clone()), Just(list).prop_shuffle()))
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn the_matcher_agrees_with_a_naive_one(pattern in "[abé*?]{0,7}", text in "[abé*]{0,8}") {
        let naive = naive_match(&characters(&pattern), &characters(&text));
        prop_assert_eq!(wildcard_match(&pattern, &text), naive);
    }

    #[test]
    fn a_deny_never_adds_access(
        mut identity in statements(),
        boundary in statements(),
        deny in statement(Just("Deny"))
    ) {
        let before = decide(&identity, &boundary);
        identity.push(deny);
        prop_assert!(decide(&identity, &boundary) != Allow || before == Allow);
    }

    #[test]
    fn order_never_matters(
        (identity, shuffled) in statements_and_shuffled(),
        boundary in statements()
    ) {
        prop_assert_eq!(decide(&identity, &boundary), decide(&shuffled, &boundary));
    }
}
