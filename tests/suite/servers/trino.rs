//! The generated SQL against a real Trino.

use serde_json::{Value, json};

use super::setting;
use crate::support::trail::{delivery, demo, with_secrets};
use crate::support::{Sandbox, gzip};

fn read_page(mut answer: ureq::http::Response<ureq::Body>) -> Value {
    serde_json::from_str(&answer.body_mut().read_to_string().unwrap()).unwrap()
}

fn trino(sql: &str) {
    let mut page = read_page(
        ureq::post(format!("{}/v1/statement", setting("IAMDX_TRINO")))
            .header("X-Trino-User", "test")
            .send(sql)
            .unwrap(),
    );
    while let Some(next) = page["nextUri"].as_str() {
        page = read_page(ureq::get(next).call().unwrap());
    }
    assert!(
        page["error"].is_null(),
        "{sql}: {}",
        page["error"]["message"]
    );
}

/// This Trino has no CloudTrail format, so a view gives deliveries the columns of AWS's documented
/// table.
fn create_tables(folder: &std::path::Path) {
    let texts = "eventtime eventsource eventname awsregion sourceipaddress useragent errorcode \
                 errormessage requestparameters responseelements requestid eventid readonly \
                 recipientaccountid sharedeventid vpcendpointid";
    let texts: Vec<_> = texts
        .split_whitespace()
        .map(|name| format!("{name} varchar"))
        .collect();
    let identity = "row(type varchar, principalid varchar, arn varchar, accountid varchar, \
                    invokedby varchar, accesskeyid varchar, username varchar, \
                    identityprovider varchar, \
                    sessioncontext row(attributes row(mfaauthenticated varchar), \
                    sessionissuer row(type varchar, arn varchar)))";
    trino("DROP SCHEMA IF EXISTS hive.logs CASCADE");
    trino("CREATE SCHEMA hive.logs");
    trino(&format!(
        "CREATE TABLE hive.logs.raw (records array(row(useridentity {identity}, \
         resources array(row(arn varchar, accountid varchar, type varchar)), {}))) \
         WITH (format = 'OPENX_JSON', external_location = 'file://{}')",
        texts.join(", "),
        folder.display()
    ));
    let by_day = ", substr(eventtime, 1, 4) AS year, substr(eventtime, 6, 2) AS month, \
                  substr(eventtime, 9, 2) AS day";
    for (name, partitions) in [
        ("plain", ""),
        ("by_day", by_day),
        (
            "projected",
            ", replace(substr(eventtime, 1, 10), '-', '/') AS \"timestamp\"",
        ),
    ] {
        trino(&format!(
            "CREATE VIEW hive.logs.{name} AS SELECT r.* {partitions} \
             FROM hive.logs.raw CROSS JOIN UNNEST(records) AS r"
        ));
    }
}

#[test]
#[ignore = "needs Trino"]
fn trino_gives_the_findings_of_a_local_scan() {
    let sandbox = Sandbox::new();
    let url = setting("IAMDX_TRINO");
    let mut old = demo()[0].clone();
    old["eventTime"] = json!("2026-01-01T00:00:00Z");
    old["eventID"] = json!("old");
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
            &url,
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
        .run(&["scan", "--trino", &url, "--table", "hive.logs.raw"])
        .expect(2, "has no column useridentity");
    sandbox
        .run(&[
            "scan",
            "--trino",
            &url,
            "--table",
            "hive.logs.by_day",
            "--since",
            "2026-03-08",
            "--print-sql",
        ])
        .expect(0, "lpad(\"month\"");
}
