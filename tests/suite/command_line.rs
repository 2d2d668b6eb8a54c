use serde_json::{Value, json};

use crate::support::trail::{delivery, records, with_arns, with_secrets};
use crate::support::{Run, Sandbox, rules_of, testdata, utf16};

const DENIAL: &str = "User: arn:aws:iam::111122223333:user/ci is not authorized to perform: s3:GetObject with an explicit deny in a service control policy";

#[test]
fn the_demo_reads_as_pinned() {
    let run = Sandbox::new().run(&["scan", "--demo"]);
    run.expect(
        1,
        "Verified: with this, every known layer allows the request",
    );
    insta::assert_snapshot!(run.stdout);
}

#[test]
fn the_readme_shows_real_output() {
    let readme = std::fs::read_to_string(testdata("../README.md")).unwrap();
    let shown = readme
        .split("```console\n$ iamdx ")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let (command, output) = shown.split_once('\n').unwrap();
    let printed = Sandbox::new()
        .run(&command.split(' ').collect::<Vec<_>>())
        .stdout;
    output.split("…\n").for_each(|part| {
        assert!(
            printed.contains(part),
            "the README has:\n{part}\niamdx prints:\n{printed}"
        )
    });
}

#[test]
fn help_reads_as_pinned() {
    let sandbox = Sandbox::new();
    insta::assert_snapshot!(
        sandbox.run(&["--help"]).stdout + &sandbox.run(&["scan", "--help"]).stdout
    );
    sandbox
        .run(&["completions", "bash"])
        .expect(0, "--write-baseline");
    sandbox.run(&["man"]).expect(0, ".TH iamdx 1");
}

#[test]
fn every_rule_passes_its_examples() {
    Sandbox::new()
        .run(&["rules", "test"])
        .expect(0, " 0 faults");
}

#[test]
fn rule_reference_is_current() {
    let (path, generated) = (
        testdata("../docs/rules.md"),
        Sandbox::new().run(&["rules", "show"]).stdout,
    );
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == generated,
        "run UPDATE_DOCS=1 cargo test rule_reference"
    );
}

#[test]
fn the_documented_rule_works_and_its_faults_name_the_file() {
    let guide = std::fs::read_to_string(testdata("../docs/writing-rules.md")).unwrap();
    let rule = guide
        .split("```toml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let sandbox = Sandbox::new();
    let paste =
        format!("{DENIAL}: arn:aws:organizations::1:policy/o-1/service_control_policy/p-freeze01");
    sandbox.write("mine/freeze.toml", utf16(&rule.replace('\n', "\r\n")));
    assert_eq!(
        rules_of(&sandbox.json(&["explain", "--rules", "mine", &paste])),
        ["deploy-freeze"]
    );
    for (from, to, complaint) in [
        ("rank =", "rnak =", "unknown field `rnak`"),
        (
            "links =",
            "checks = [\"psychic\"]\nlinks =",
            "unknown variant `psychic`",
        ),
        ("{{ action }}", "{{ acton }}", "\"acton\" is no placeholder"),
        (
            "--policy-id p-freeze01",
            "--policy-id '{{ deny_policy }}'",
            "inside shell quotes",
        ),
        ("version = 1", "version = 2", "upgrade iamdx"),
    ] {
        sandbox.write("mine/freeze.toml", rule.replace(from, to));
        sandbox
            .run(&["explain", "--rules", "mine", &paste])
            .expect(2, complaint)
            .expect(2, "freeze.toml");
    }
}

#[test]
fn the_four_classic_errors_rank_their_causes() {
    let sandbox = Sandbox::new();
    let explain = |text: &str| {
        let finding = sandbox.json(&["explain", text])["findings"][0].take();
        let others = finding["alternatives"].as_array().unwrap().iter();
        let ranked: Vec<_> = std::iter::once(&finding)
            .chain(others)
            .map(|cause| cause["rule"].as_str().unwrap().to_owned())
            .collect();
        (ranked.join(" "), finding.to_string())
    };
    let (ranked, _) = explain(
        "aws_launch_configuration.sandbox: Error creating launch configuration: ValidationError: You are not authorized to perform this operation.",
    );
    assert!(
        ranked.starts_with("iam-propagation-delay instance-profile-no-role missing-passrole"),
        "{ranked}"
    );
    let (ranked, said) = explain(
        r#"Error: error reading wrappers from "recovery_kms_hcl": NotFoundException: Key 'arn:aws:kms:us-east-2:0000000000:key/k' does not exist"#,
    );
    assert!(
        ranked.starts_with("kms-wrong-account")
            && ["assume_role", "web identity", "environment"]
                .iter()
                .all(|word| said.contains(word)),
        "{said}"
    );
    let (ranked, said) = explain("Error: Cannot assume IAM Role");
    assert!(
        ranked.starts_with("assume-role-trust assume-role-not-found iam-propagation-delay")
            && said.contains("retryable_errors"),
        "{said}"
    );
    let (ranked, said) = explain(
        "Error: creating IAM OIDC Provider: EntityAlreadyExists: Unknown\n\n  with aws_iam_openid_connect_provider.github,",
    );
    assert!(
        ranked.starts_with("oidc-provider-exists")
            && said.contains("data \\\"aws_iam_openid_connect_provider"),
        "{said}"
    );
}

#[test]
fn an_error_of_another_kind_gets_no_guess() {
    let run = Sandbox::new().feed(
        &["explain"],
        "An error occurred (BucketNotEmpty) when calling the DeleteBucket operation: The bucket is not empty",
    );
    run.expect(
        0,
        "this is not an identity or permission problem that iamdx knows",
    )
    .expect(0, "error code: BucketNotEmpty");
}

#[test]
fn exit_statuses_follow_the_contract() {
    let sandbox = Sandbox::new();
    sandbox
        .write("broken.json", r#"{"Records":[{"eventName""#)
        .write("notes.txt", "hello")
        .write("empty.json", r#"{"Records":[]}"#);
    sandbox
        .run(&["scan", "--demo", "--fail-on", "never"])
        .expect(0, "findings");
    sandbox
        .run(&["scan", "--demo", "--rule", "iam-propagation-delay"])
        .expect(0, "1 note");
    sandbox
        .run(&[
            "scan",
            "--demo",
            "--rule",
            "iam-propagation-delay",
            "--fail-on",
            "note",
        ])
        .expect(1, "1 note");
    sandbox
        .run(&["scan", "--demo", "broken.json"])
        .expect(3, "broken.json: the file is cut short");
    sandbox.run(&["explain", DENIAL]).expect(0, "scp-deny");
    sandbox
        .run(&["explain", DENIAL, "--fail-on", "error"])
        .expect(1, "scp-deny");
    sandbox
        .run(&["explain", DENIAL, "--logs", "absent"])
        .expect(3, "no such file");
    sandbox.run(&["explain"]).expect(2, "no text to explain");
    sandbox
        .run(&["explain", "notes.txt"])
        .expect(2, "use --file notes.txt");
    sandbox.run(&["scan"]).expect(2, "--demo");
    sandbox
        .run(&["scan", "notes.txt"])
        .expect(2, "holds no CloudTrail records");
    sandbox
        .run(&["scan", "empty.json"])
        .expect(2, "holds no CloudTrail records");
    sandbox
        .run(&["scan", "--iam", "notes.txt"])
        .expect(2, "get-account-authorization-details");
    sandbox
        .run(&["scan", "--demo", "--rule", "missing-pasrole"])
        .expect(2, "Did you mean missing-passrole?");
    sandbox
        .run(&["tui", "--demo"])
        .expect(2, "use `iamdx scan`");
}

#[test]
fn a_filter_narrows_the_findings_but_not_their_history() {
    let sandbox = Sandbox::new();
    let report = sandbox.json(&[
        "scan",
        "--demo",
        "--since",
        "2026-03-09T11:00Z",
        "--principal",
        "billing",
        "--region",
        "eu-west-1",
    ]);
    assert_eq!(
        (rules_of(&report), &report["findings"][0]["count"]),
        (vec!["identity-no-allow"], &json!(7))
    );
    assert!(
        report["findings"][0]["evidence"]
            .to_string()
            .contains("DetachRolePolicy")
    );
    assert!(rules_of(&sandbox.json(&["scan", "--demo", "--account", "444455556666"])).is_empty());
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let mut child = Sandbox::new()
        .command(&["scan", "--demo", "--fail-on", "never"])
        .current_dir("/")
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let run = Run::of(child);
    assert_eq!((run.status, run.stderr.as_str()), (0, ""));
}

#[test]
fn secrets_reach_no_format() {
    let sandbox = Sandbox::new();
    sandbox.write("trail.json", delivery(&with_secrets()));
    let paste = format!("{DENIAL} AWS_SECRET_ACCESS_KEY=SECRETSECRETSECRETSECRET");
    for format in ["text", "json", "markdown", "sarif", "junit", "html"] {
        for command in [["scan", "trail.json"], ["explain", &paste]] {
            let run = sandbox.run(&[&command[..], &["--format", format]].concat());
            assert!(
                run.stdout.contains("-den")
                    && !run.stdout.contains("SECRETSECRET")
                    && !run.stdout.contains("\"SECRET"),
                "{}",
                run.stdout
            );
        }
    }
}

fn authorization_details() -> Value {
    let passing = json!({"Sid": "PassToEcs", "Effect": "Allow", "Action": "iam:PassRole", "Resource": "*", "Condition": {"StringEquals": {"iam:PassedToService": "ecs-tasks.amazonaws.com"}}});
    let encoded = json!({"Version": "2012-10-17", "Statement": [passing]})
        .to_string()
        .replace('{', "%7B")
        .replace('"', "%22");
    let everything = json!({"Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]});
    let versions = json!([{"Document": everything, "IsDefaultVersion": false}, {"Document": encoded, "IsDefaultVersion": true}]);
    json!([
        {"RoleDetailList": [{"Arn": with_arns("@role/team/ci"), "AttachedManagedPolicies": [{"PolicyArn": "arn:aws:iam::111122223333:policy/deploy"}]}], "IsTruncated": true},
        {"Policies": [{"Arn": "arn:aws:iam::111122223333:policy/deploy", "PolicyVersionList": versions}], "IsTruncated": false},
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
    let (caller, role) = (with_arns("@session/ci/1"), with_arns("@role/app"));
    let ask = |context: &[&str]| {
        sandbox.run(
            &[
                &[
                    "simulate",
                    "--iam",
                    "iam.json",
                    "--principal",
                    &caller,
                    "--action",
                    "iam:PassRole",
                    "--resource",
                    &role,
                ],
                context,
            ]
            .concat(),
        )
    };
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
    let request = json!({"principal": with_arns("@role/a"), "action": "s3:GetObject", "resource": "arn:aws:s3:::b/k", "identity_policies": [allow]});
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
        "AccessDenied: User: @session/ci/1 is not authorized to perform: sts:AssumeRole on resource: @role/admin"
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

#[test]
fn files_of_every_released_format_open() {
    let [snapshot, baseline, config, rules, store] = [
        "snapshot.json",
        "baseline.json",
        "iamdx.toml",
        "rules",
        "store",
    ]
    .map(|name| testdata(&format!("formats/v1/{name}")));
    let report = Sandbox::new().json(&[
        "scan",
        &store,
        "--iam",
        &snapshot,
        "--baseline",
        &baseline,
        "--config",
        &config,
        "--rules",
        &rules,
    ]);
    assert_eq!(report["coverage"]["records"], 638);
    assert_eq!(
        (
            &report["suppressed"]["by_baseline"],
            &report["suppressed"]["by_config"]
        ),
        (&json!(1), &json!(1))
    );
    assert_eq!(
        rules_of(&report),
        [
            "missing-passrole",
            "oidc-trust-mismatch",
            "identity-no-allow",
            "bucket-not-empty",
            "iam-propagation-delay"
        ]
    );
    assert_eq!(report["findings"][0]["fixes"][0]["verified"], true);
}
