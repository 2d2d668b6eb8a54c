use serde_json::{Value, json};

use crate::support::trail::{delivery, records};
use crate::support::{Sandbox, rules_of, testdata};

const NASTY: &str = "x<script>alert(1)</script>'\"`$(id)`|*]]>&\u{1b}[31m\u{7}\u{202e}@team";

fn validate(schema: &str, instance: &Value) {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    // The published schema allows later fields; here every field must be in it.
    let text = std::fs::read_to_string(testdata(schema)).unwrap();
    let text = if schema.contains("report") {
        text.replace(
            "\"properties\":",
            "\"additionalProperties\": false, \"properties\":",
        )
    } else {
        text
    };
    compiler
        .add_resource("file:///schema.json", serde_json::from_str(&text).unwrap())
        .unwrap();
    let schema = compiler
        .compile("file:///schema.json", &mut schemas)
        .unwrap();
    schemas
        .validate(instance, schema)
        .unwrap_or_else(|error| panic!("{error:#}"));
}

/// A trail whose names are full of markup, quotes and control characters.
pub fn with_nasty_trail() -> Sandbox {
    let calls = json!([
        [0, "admin/jane.doe@example.org", "iam:RemoveRoleFromInstanceProfile", {"instanceProfileName": NASTY, "roleName": NASTY}],
        [900, "ci/run-4711", "autoscaling:CreateLaunchConfiguration", {"iamInstanceProfile": NASTY}, "ValidationException: You are not authorized to perform this operation."],
        [950, "ci/run-4711", "s3:GetObject", {"bucketName": "b", "key": NASTY}, "AccessDenied: Access Denied from 203.0.113.9 and 2a05:d014::7 for @session/ci/run-4711"],
        [990, "ci/run-4711", "s3:DeleteBucket", {"bucketName": "b"}, format!("BucketNotEmpty: {NASTY}")],
    ]);
    let sandbox = Sandbox::new();
    sandbox
        .write("trail.json", delivery(&records(&calls)))
        .write("cut.json", "{\"Records\":[");
    sandbox
}

#[test]
fn json_keeps_to_its_schema_and_is_the_same_every_time() {
    let sandbox = with_nasty_trail();
    let args = [
        "scan",
        "--demo",
        "trail.json",
        "cut.json",
        "--format",
        "json",
    ];
    validate("../docs/report.schema.json", &sandbox.run(&args).json());
    validate(
        "../docs/report.schema.json",
        &sandbox.json(&["explain", "--file", &testdata("pastes/github-actions.log")]),
    );
    assert_eq!(sandbox.run(&args).stdout, sandbox.run(&args).stdout);
}

#[test]
fn sarif_keeps_to_the_official_schema_and_points_at_the_source() {
    let sandbox = with_nasty_trail();
    let scanned = sandbox
        .run(&[
            "scan",
            "--demo",
            "trail.json",
            "cut.json",
            "--format",
            "sarif",
        ])
        .json();
    let explained = sandbox
        .run(&[
            "explain",
            "--file",
            &testdata("pastes/github-actions.log"),
            "--format",
            "sarif",
        ])
        .json();
    [&scanned, &explained]
        .into_iter()
        .for_each(|sarif| validate("sarif-schema-2.1.0.json", sarif));
    let place =
        |sarif: &Value| sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"].clone();
    assert_eq!(
        place(&explained),
        json!({"artifactLocation": {"uri": "modules/app/main.tf"}, "region": {"startLine": 24}})
    );
    assert_eq!(
        place(&scanned)["artifactLocation"]["uri"],
        "demo/trail.jsonl"
    );
    assert_eq!(
        scanned["runs"][0]["invocations"][0]["executionSuccessful"],
        false
    );
}

#[test]
fn one_run_writes_every_format_and_log_text_stays_text() {
    let sandbox = with_nasty_trail();
    let args = [
        "scan",
        "trail.json",
        "cut.json",
        "-o",
        "r.md",
        "-o",
        "r.xml",
        "-o",
        "r.html",
        "-o",
        "r.json",
        "-o",
        "r.txt",
    ];
    sandbox.run(&args).expect(3, "cut.json");
    for name in ["r.md", "r.xml", "r.html", "r.json", "r.txt"] {
        let text = sandbox.read(name);
        assert!(
            text.contains("alert") && !text.contains(['\u{1b}', '\u{7}', '\u{202e}']),
            "{name}"
        );
    }
    assert!(!sandbox.read("r.html").contains("<script>alert"));
    let outside_code: String = sandbox.read("r.md").split("\n```").step_by(2).collect();
    assert!(
        !outside_code.contains("<script>") && !outside_code.contains("@team"),
        "{outside_code}"
    );

    let xml = sandbox.read("r.xml");
    let suite = roxmltree::Document::parse(&xml).unwrap();
    assert_eq!(
        ["tests", "failures", "errors"].map(|name| suite.root_element().attribute(name).unwrap()),
        ["3", "2", "1"]
    );
}

#[cfg(unix)]
#[test]
fn a_suggested_command_passes_a_name_as_one_word() {
    let report =
        with_nasty_trail().json(&["scan", "trail.json", "--rule", "instance-profile-no-role"]);
    let script = format!(
        "aws() {{ printf '%s\\n' \"$@\"; }}\n{}",
        report["findings"][0]["fixes"][0]["text"].as_str().unwrap()
    );
    let printed = String::from_utf8(
        std::process::Command::new("sh")
            .args(["-c", &script])
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap();
    assert_eq!(
        printed.lines().nth(3),
        report["findings"][0]["facts"]["resource"].as_str()
    );
    assert!(printed.contains("'\"`$(id)`"), "{printed}");
}

#[test]
fn markdown_is_cut_visibly_to_fit_a_comment() {
    let call = |index: i32| {
        json!([
            index,
            format!("role-{index}/1"),
            "ec2:DescribeVpcs",
            {},
            "Client.UnauthorizedOperation: You are not authorized to perform this operation."
        ])
    };
    let run = Sandbox::new()
        .write("trail", delivery(&records(&(0..200).map(call).collect())))
        .run(&["scan", "trail", "--format", "markdown"]);
    assert!((30_000..65_536).contains(&run.expect(0, "Cut to fit GitHub's limit").stdout.len()));
}

#[test]
fn redaction_is_consistent_and_leaves_nothing() {
    let sandbox = with_nasty_trail();
    for format in ["text", "json", "markdown", "sarif", "junit", "html"] {
        let text = sandbox
            .run(&[
                "scan",
                "trail.json",
                "--demo",
                "--redact",
                "--format",
                format,
            ])
            .stdout;
        for private in [
            "111122223333",
            "444455556666",
            "jane",
            "run-4711",
            "morning-apply",
            "203.0.113.9",
            "2a05:",
        ] {
            assert!(
                text.contains("000000000001") && !text.contains(private),
                "{format} has {private}"
            );
        }
    }
    let report = sandbox.json(&["scan", "--demo", "--redact", "--rule", "kms-wrong-account"]);
    let summary = report["findings"][0]["summary"].as_str().unwrap();
    assert!(
        summary.contains("in account 000000000001")
            && summary.contains("eu-west-1:000000000002:key/6d1c0e7a"),
        "{summary}"
    );
}

#[test]
fn a_baseline_lets_only_new_findings_fail() {
    let sandbox = with_nasty_trail();
    sandbox
        .run(&["scan", "--demo", "--write-baseline", "known.json"])
        .expect(1, "6 findings");
    sandbox
        .run(&["scan", "--demo", "--baseline", "known.json"])
        .expect(0, "6 findings silenced by the baseline");
    sandbox
        .run(&["scan", "trail.json", "--baseline", "known.json"])
        .expect(1, "In the baseline but no longer found");
    sandbox
        .run(&["scan", "--demo", "--baseline", "trail.json"])
        .expect(2, "cannot read the baseline trail.json");
}

#[test]
fn the_configuration_is_found_upward_and_checked() {
    let sandbox = Sandbox::new();
    let config = "[defaults]\nformat = 'json'\n[severity]\nmissing-passrole = 'note'\n[accounts]\n111122223333 = 'prod'\n\
                  [[ignore]]\ncaller = 'vault'\nreason = 'moving'\n[[ignore]]\nrule = 'oidc-*'\nreason = 'old'\nexpires = 2020-01-31\n";
    sandbox
        .write("iamdx.toml", config)
        .write("deep/er/.keep", "");
    let report = crate::support::Run::of(
        sandbox
            .command(&["scan", "--demo", "--account", "prod"])
            .current_dir(sandbox.path("deep/er"))
            .spawn()
            .unwrap(),
    )
    .json();
    assert_eq!(
        rules_of(&report),
        [
            "oidc-trust-mismatch",
            "identity-no-allow",
            "instance-profile-no-role",
            "missing-passrole",
            "iam-propagation-delay"
        ]
    );
    assert_eq!(report["findings"][0]["facts"]["account_name"], "prod");
    assert_eq!(
        (
            &report["suppressed"]["by_config"],
            &report["suppressed"]["expired_ignores"]
        ),
        (&json!(1), &json!(["old (until 2020-01-31)"]))
    );
    for (from, to, complaint) in [
        ("format", "fromat", "line 2: unknown field `fromat`"),
        ("reason = 'moving'", "", "missing field `reason`"),
        ("missing-passrole", "passrole", "no rule \"passrole\""),
    ] {
        sandbox
            .write("iamdx.toml", config.replace(from, to))
            .run(&["scan", "--demo"])
            .expect(2, complaint)
            .expect(2, "iamdx.toml");
    }
}
