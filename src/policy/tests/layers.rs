//! Layers combine as AWS documents.

use serde_json::{Value, json};

use super::fixtures::{KEY, ROLE, ROOT, SESSION, USER, allow, deny_all, doc, grant, simulation};
use crate::policy::Decision::{self, Allow, ExplicitDeny, ImplicitDeny};

const OTHER_ACCOUNT: &str = "444455556666";

#[track_caller]
fn assert_decision(wanted: Decision, line: Value) {
    assert_eq!(simulation(line.clone()).decision(), wanted, "{line}");
}

#[test]
fn a_request_needs_an_allow_and_no_deny() {
    assert_decision(ImplicitDeny, json!({}));
    assert_decision(Allow, json!({"identity_policies": [allow("S3:get*")]}));
    assert_decision(
        ExplicitDeny,
        json!({"identity_policies": [allow("*"), deny_all()]}),
    );
}

#[test]
fn the_way_a_grant_names_the_caller_decides_what_limits_it() {
    assert_decision(Allow, json!({"resource_policy": grant(ROLE)}));
    assert_decision(ImplicitDeny, json!({"resource_policy": grant(ROOT)}));
    assert_decision(
        ImplicitDeny,
        json!({"resource_policy": grant(ROLE), "boundary": allow("ec2:*")}),
    );
    assert_decision(
        Allow,
        json!({
            "resource_policy": grant(SESSION),
            "boundary": allow("ec2:*"),
            "session_policies": [allow("ec2:*")],
        }),
    );
    assert_decision(
        Allow,
        json!({"resource_policy": grant("*"), "boundary": allow("ec2:*")}),
    );
    assert_decision(
        ImplicitDeny,
        json!({"resource_policy": grant(SESSION), "scps": [[allow("ec2:*")]]}),
    );
    assert_decision(
        ImplicitDeny,
        json!({"identity_policies": [allow("*")], "session_policies": [allow("ec2:*")]}),
    );
}

#[test]
fn across_accounts_both_sides_must_allow() {
    assert_decision(
        ImplicitDeny,
        json!({"identity_policies": [allow("*")], "resource_account": OTHER_ACCOUNT}),
    );
    assert_decision(
        ImplicitDeny,
        json!({"resource_policy": grant(SESSION), "resource_account": OTHER_ACCOUNT}),
    );
    assert_decision(
        Allow,
        json!({
            "identity_policies": [allow("*")],
            "resource_policy": grant("111122223333"),
            "resource_account": OTHER_ACCOUNT,
        }),
    );
}

#[test]
fn organization_and_endpoint_policies_limit_a_request() {
    assert_decision(
        Allow,
        json!({
            "identity_policies": [allow("*")],
            "scps": [[allow("ec2:*"), allow("*")], [allow("*")]],
        }),
    );
    assert_decision(
        ImplicitDeny,
        json!({"identity_policies": [allow("*")], "scps": [[allow("*")], [allow("ec2:*")]]}),
    );
    assert_decision(
        Allow,
        json!({"identity_policies": [allow("*")], "rcps": [[allow("ec2:*")]]}),
    );
    assert_decision(
        ImplicitDeny,
        json!({"identity_policies": [allow("*")], "endpoint_policies": [allow("ec2:*")]}),
    );
}

#[test]
fn each_kind_of_caller_is_bound_by_its_own_layers() {
    let linked =
        "arn:aws:iam::111122223333:role/aws-service-role/rds.amazonaws.com/AWSServiceRoleForRDS";
    assert_decision(
        Allow,
        json!({
            "principal": linked,
            "identity_policies": [allow("*")],
            "scps": [[deny_all()]],
            "rcps": [[deny_all()]],
        }),
    );
    assert_decision(
        Allow,
        json!({"principal": "anonymous", "resource_policy": grant("*"), "scps": [[deny_all()]]}),
    );
    assert_decision(
        ExplicitDeny,
        json!({"principal": "anonymous", "resource_policy": grant("*"), "rcps": [[deny_all()]]}),
    );
    assert_decision(Allow, json!({"principal": ROOT}));
    assert_decision(
        ImplicitDeny,
        json!({"principal": ROOT, "scps": [[allow("ec2:*")]]}),
    );
    assert_decision(
        ImplicitDeny,
        json!({
            "principal": "arn:aws:sts::111122223333:federated-user/f",
            "identity_policies": [allow("*")],
        }),
    );
}

#[test]
fn not_principal_spares_no_caller_with_a_boundary() {
    let not_ana = doc(json!({
        "Effect": "Deny",
        "Action": "*",
        "NotPrincipal": {"AWS": [USER, ROOT]},
    }));
    assert_decision(
        Allow,
        json!({"principal": USER, "identity_policies": [allow("*")], "resource_policy": not_ana}),
    );
    assert_decision(
        ExplicitDeny,
        json!({
            "principal": USER,
            "identity_policies": [allow("*")],
            "resource_policy": not_ana,
            "boundary": allow("*"),
        }),
    );
}

#[test]
fn key_policies_and_trust_policies_must_allow() {
    assert_decision(
        ImplicitDeny,
        json!({"action": "kms:Decrypt", "resource": KEY, "identity_policies": [allow("*")]}),
    );
    assert_decision(
        Allow,
        json!({
            "action": "kms:Decrypt",
            "resource": KEY,
            "identity_policies": [allow("*")],
            "resource_policy": grant(ROOT),
        }),
    );
    assert_decision(
        ImplicitDeny,
        json!({"action": "sts:AssumeRole", "resource": ROLE, "identity_policies": [allow("*")]}),
    );
    assert_decision(
        Allow,
        json!({"action": "sts:AssumeRole", "resource": ROLE, "resource_policy": grant(ROLE)}),
    );
}

#[test]
fn rules_of_aws_come_before_the_policies() {
    let any_arn = doc(json!({"Effect": "Allow", "Action": "*", "Resource": "arn:*"}));
    assert_decision(
        Allow,
        json!({"action": "sts:GetCallerIdentity", "identity_policies": [deny_all()]}),
    );
    assert_decision(
        ImplicitDeny,
        json!({
            "action": "iam:DeletePolicy",
            "resource": "arn:aws:iam::aws:policy/X",
            "identity_policies": [allow("*")],
        }),
    );
    assert_decision(
        ImplicitDeny,
        json!({"action": "s3:ListAllMyBuckets", "identity_policies": [any_arn]}),
    );
}
