//! Policies as input: IAM files and batch lines, and what may be concluded from them.

use serde_json::{Value, json};

use crate::support::trail::{delivery, records, with_arns};
use crate::support::{Sandbox, rules_of, utf16};

/// Two pages of `aws iam get-account-authorization-details`.
fn authorization_details() -> Value {
    let passing = json!({
        "Sid": "PassToEcs",
        "Effect": "Allow",
        "Action": "iam:PassRole",
        "Resource": "*",
        "Condition": {"StringEquals": {"iam:PassedToService": "ecs-tasks.amazonaws.com"}},
    });
    let encoded = json!({"Version": "2012-10-17", "Statement": [passing]})
        .to_string()
        .replace('{', "%7B")
        .replace('"', "%22");
    let everything = json!({"Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]});
    let versions = json!([
        {"Document": everything, "IsDefaultVersion": false},
        {"Document": encoded, "IsDefaultVersion": true},
    ]);
    let policy_arn = "arn:aws:iam::111122223333:policy/deploy";
    let role = json!({
        "Arn": with_arns("@role/team/ci"),
        "AttachedManagedPolicies": [{"PolicyArn": policy_arn}],
    });
    json!([
        {"RoleDetailList": [role], "IsTruncated": true},
        {"Policies": [{"Arn": policy_arn, "PolicyVersionList": versions}], "IsTruncated": false},
    ])
}

#[test]
fn simulate_names_the_nearest_miss_and_what_it_lacks() {
    let sandbox = Sandbox::new();
    let pages = authorization_details();
    sandbox.write(
        "iam.json",
        utf16(&format!("{:#}\r\n{:#}", pages[0], pages[1])),
    );
    let caller = with_arns("@session/ci/1");
    let role = with_arns("@role/app");
    let question = [
        "simulate",
        "--iam",
        "iam.json",
        "--principal",
        &caller,
        "--action",
        "iam:PassRole",
        "--resource",
        &role,
    ];
    let ask = |context: &[&str]| sandbox.run(&[&question[..], context].concat());
    ask(&["--context", "iam:PassedToService=ecs-tasks.amazonaws.com"])
        .expect(0, "allow: iam:PassRole");
    ask(&["--context", "iam:PassedToService=ec2.amazonaws.com"])
        .expect(1, "implicit-deny")
        .expect(1, "PassToEcs of deploy");
    ask(&[])
        .expect(1, "unknown")
        .expect(1, "It depends on iam:PassedToService");
}

#[test]
fn a_batch_answers_every_line_even_a_bad_one() {
    let allow = json!({"Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]});
    let request = json!({
        "principal": with_arns("@role/a"),
        "action": "s3:GetObject",
        "resource": "arn:aws:s3:::b/k",
        "identity_policies": [allow],
    });
    let mut guarded = request.clone();
    guarded["scps"] = json!([[allow], []]);
    let run = Sandbox::new().feed(
        &["simulate", "--batch", "-"],
        format!("{request}\nnonsense\n{guarded}\n"),
    );
    let answers: Vec<Value> = run
        .expect(3, "line 2")
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        answers
            .iter()
            .map(|answer| &answer["decision"])
            .collect::<Vec<_>>(),
        ["allow", "unknown", "implicit-deny"]
    );
    assert_eq!(answers[2]["blocked_by"], json!(["scp"]));
}

#[test]
fn one_page_of_several_does_not_prove_a_role_absent() {
    let sandbox = Sandbox::new();
    sandbox
        .write("page.json", authorization_details()[0].to_string())
        .write("all.json", authorization_details().to_string());
    let calls = json!([[
        0,
        "ci/1",
        "sts:AssumeRole",
        null,
        "AccessDenied: User: @session/ci/1 is not authorized to perform: sts:AssumeRole \
         on resource: @role/admin"
    ]]);
    sandbox.write("trail.json", delivery(&records(&calls)));
    assert_eq!(
        rules_of(&sandbox.json(&["scan", "trail.json", "--iam", "all.json"])),
        ["assume-role-not-found"]
    );
    assert_eq!(
        sandbox.json(&["scan", "trail.json", "--iam", "page.json"])["findings"][0]["confidence"],
        "possible"
    );
}
