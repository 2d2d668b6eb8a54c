//! Tests that need moto, Trino or Chromium. `scripts/server-tests` installs and starts them, and runs these.

use serde_json::{Value, json};

use crate::support::trail::{delivery, demo, with_secrets};
use crate::support::{Sandbox, gzip, rules_of};

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run scripts/server-tests"))
}

/// `scripts/seed_moto.py` has filled it.
fn moto() -> Sandbox {
    Sandbox::calling(&setting("IAMDX_MOTO"))
}

/// The organization's one member account.
fn member() -> String {
    setting("IAMDX_MOTO_MEMBER")
}

#[test]
#[ignore = "needs moto"]
fn an_organizations_snapshot_explains_a_bare_denial() {
    let (sandbox, member) = (moto(), member());
    sandbox
        .run(&[
            "snapshot",
            "--output",
            "s.json",
            "--org-role",
            "OrganizationAccountAccessRole",
        ])
        .expect(0, "in 2 accounts");
    let snapshot: Value = serde_json::from_str(&sandbox.read("s.json")).unwrap();
    let account = &snapshot["accounts"][&member];
    assert_eq!(account["roles"]["app"]["max_session_seconds"], 7200);
    assert_eq!(
        account["oidc_providers"]["gitlab.com"]["audiences"],
        json!(["sts.amazonaws.com"])
    );
    assert_eq!(
        (
            &account["buckets"]["reports"]["blocks_public_access"],
            &account["buckets"]["reports"]["policy"]["Statement"][0]["Sid"]
        ),
        (&json!(true), &json!("TlsOnly"))
    );
    let key = account["keys"]
        .as_object()
        .unwrap()
        .values()
        .next()
        .unwrap();
    assert_eq!(
        (&key["aliases"], &key["state"], key["policy"].is_object()),
        (&json!(["alias/vault"]), &json!("Enabled"), true)
    );

    let paste = format!(
        "User: arn:aws:sts::{member}:assumed-role/app/1 is not authorized to perform: sqs:ListQueues"
    );
    sandbox
        .run(&["explain", "--iam", "s.json", &paste])
        .expect(0, "[scp-deny]")
        .expect(0, "statement NoQueues of guard");
    assert_eq!(
        rules_of(&sandbox.json(&["scan", "--iam", "s.json"])),
        ["instance-profile-no-role"]
    );
}

/// moto has no event history, so that part is listed as skipped.
#[test]
#[ignore = "needs moto"]
fn explain_fetches_entities_and_finds_a_key_in_another_account() {
    let (sandbox, member) = (moto(), member());
    let role = format!("arn:aws:iam::{member}:role/OrganizationAccountAccessRole");
    let explain = |paste: &str| {
        sandbox.run(&[
            "explain",
            "--live",
            "--assume-role",
            &role,
            "--external-id",
            "blue",
            paste,
        ])
    };
    explain(
        "NotFoundException: Alias arn:aws:kms:us-east-1:123456789012:alias/vault is not found.",
    )
    .expect(3, "[kms-wrong-account]")
    .expect(3, &format!("{member}:alias/vault"));
    explain("User: arn:aws:iam::123456789012:user/ci is not authorized to perform: sns:ListTopics")
        .expect(3, "[identity-explicit-deny]")
        .expect(3, "NoTopics");
}

#[test]
#[ignore = "needs moto"]
fn a_bucket_gives_the_findings_of_its_files_and_imports_once() {
    let sandbox = moto();
    let local = sandbox
        .write("trail", delivery(&demo()))
        .json(&["scan", "trail"]);
    let remote = sandbox.json(&["scan", "s3://trail/org", "--since", "2026-03-09"]);
    assert_eq!(
        (&remote["findings"], &remote["coverage"]["records"]),
        (&local["findings"], &json!(638))
    );
    sandbox
        .run(&["import", "s3://trail/org", "--store", "store"])
        .expect(0, "Imported 639 records");
    sandbox
        .run(&["import", "s3://trail/org", "--store", "store"])
        .expect(0, "Imported 0 records");
    sandbox
        .run(&["scan", "s3://absent"])
        .expect(2, "NoSuchBucket");
}

#[test]
#[ignore = "needs moto"]
fn athenas_protocol_works() {
    let rows: Vec<_> = demo()
        .iter()
        .map(|record| json!({"Data": [{"VarCharValue": record.to_string()}]}))
        .collect();
    let results = json!({"region": "us-east-1", "results": [{"rows": rows, "column_info": [{"Name": "first_record", "Type": "varchar"}]}]});
    ureq::post(format!(
        "{}/moto-api/static/athena/query-results",
        setting("IAMDX_MOTO")
    ))
    .content_type("application/json")
    .send(results.to_string())
    .unwrap();
    let run = moto().run(&[
        "scan",
        "--athena",
        "--table",
        "logs.trail",
        "--partitions",
        "ymd",
        "--output-location",
        "s3://results/",
    ]);
    run.expect(1, "missing-passrole")
        .expect(1, "Read 638 records")
        .expect(1, "The query scanned");
}

fn trino(sql: &str) {
    let read = |mut answer: ureq::http::Response<ureq::Body>| {
        serde_json::from_str::<Value>(&answer.body_mut().read_to_string().unwrap()).unwrap()
    };
    let mut page = read(
        ureq::post(format!("{}/v1/statement", setting("IAMDX_TRINO")))
            .header("X-Trino-User", "test")
            .send(sql)
            .unwrap(),
    );
    while let Some(next) = page["nextUri"].as_str() {
        page = read(ureq::get(next).call().unwrap());
    }
    assert!(
        page["error"].is_null(),
        "{sql}: {}",
        page["error"]["message"]
    );
}

/// This Trino has no CloudTrail format, so a view gives deliveries the columns of AWS's documented table.
fn create_tables(folder: &std::path::Path) {
    let texts = "eventtime eventsource eventname awsregion sourceipaddress useragent errorcode errormessage requestparameters responseelements \
                 requestid eventid readonly recipientaccountid sharedeventid vpcendpointid";
    let texts: Vec<_> = texts
        .split_whitespace()
        .map(|name| format!("{name} varchar"))
        .collect();
    let identity = "row(type varchar, principalid varchar, arn varchar, accountid varchar, invokedby varchar, accesskeyid varchar, username varchar, \
                    identityprovider varchar, sessioncontext row(attributes row(mfaauthenticated varchar), sessionissuer row(type varchar, arn varchar)))";
    trino("DROP SCHEMA IF EXISTS hive.logs CASCADE");
    trino("CREATE SCHEMA hive.logs");
    trino(&format!(
        "CREATE TABLE hive.logs.raw (records array(row(useridentity {identity}, resources array(row(arn varchar, accountid varchar, type varchar)), {}))) \
         WITH (format = 'OPENX_JSON', external_location = 'file://{}')",
        texts.join(", "),
        folder.display()
    ));
    let by_day = ", substr(eventtime, 1, 4) AS year, substr(eventtime, 6, 2) AS month, substr(eventtime, 9, 2) AS day";
    for (name, partitions) in [
        ("plain", ""),
        ("by_day", by_day),
        (
            "projected",
            ", replace(substr(eventtime, 1, 10), '-', '/') AS \"timestamp\"",
        ),
    ] {
        trino(&format!(
            "CREATE VIEW hive.logs.{name} AS SELECT r.* {partitions} FROM hive.logs.raw CROSS JOIN UNNEST(records) AS r"
        ));
    }
}

#[test]
#[ignore = "needs Trino"]
fn trino_gives_the_findings_of_a_local_scan() {
    let sandbox = Sandbox::new();
    let mut old = demo()[0].clone();
    (old["eventTime"], old["eventID"]) = (json!("2026-01-01T00:00:00Z"), json!("old"));
    let all = [demo(), demo()[300..340].to_vec(), with_secrets()].concat();
    sandbox
        .write("logs/recent/a.json.gz", gzip(delivery(&all)))
        .write("logs/old/b.json.gz", gzip(delivery(&[old])));
    create_tables(&sandbox.path("logs"));
    let local = sandbox.json(&["scan", "logs/recent"]);
    for table in ["hive.logs.plain", "hive.logs.by_day", "hive.logs.projected"] {
        let remote = sandbox.json(&[
            "scan",
            "--trino",
            &setting("IAMDX_TRINO"),
            "--table",
            table,
            "--since",
            "2026-03-08",
        ]);
        for part in [
            "/findings",
            "/unexplained",
            "/coverage/records",
            "/coverage/failures",
            "/coverage/first_record",
            "/coverage/last_record",
        ] {
            assert_eq!(remote.pointer(part), local.pointer(part), "{table} {part}");
        }
    }
    sandbox
        .run(&[
            "scan",
            "--trino",
            &setting("IAMDX_TRINO"),
            "--table",
            "hive.logs.raw",
        ])
        .expect(2, "has no column useridentity");
    sandbox
        .run(&[
            "scan",
            "--trino",
            &setting("IAMDX_TRINO"),
            "--table",
            "hive.logs.by_day",
            "--since",
            "2026-03-08",
            "--print-sql",
        ])
        .expect(0, "lpad(\"month\"");
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_filters_makes_no_request_and_runs_no_log_text() {
    let sandbox = crate::reports::with_nasty_trail();
    sandbox
        .run(&["scan", "--demo", "trail.json", "--output", "report.html"])
        .expect(1, "");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/inspect_page.py");
    let output = std::process::Command::new(setting("IAMDX_PYTHON"))
        .arg(script)
        .arg(sandbox.path("report.html"))
        .arg("vault")
        .output()
        .unwrap();
    let seen: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    assert_eq!(
        seen,
        json!({"requests": [], "complaints": [], "scripts": 1, "has_chart": true, "rows": 8, "filtered": ["kms-wrong-account"]})
    );
}
