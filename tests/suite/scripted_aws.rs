//! The real SDK against a scripted server: paging, throttling, denials and dropped connections.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::server::{Call, Reply, Server};
use crate::support::trail::{ACCOUNT, delivery, demo, records, with_arns};
use crate::support::{Run, Sandbox, gzip, rules_of, testdata};

fn events(records: &[Value], next: Option<&str>) -> Reply {
    json!({"Events": records.iter().map(|record| json!({"CloudTrailEvent": record.to_string()})).collect::<Vec<_>>(), "NextToken": next}).into()
}

fn documented_actions() -> BTreeSet<String> {
    let policy: Value = serde_json::from_str(
        &std::fs::read_to_string(testdata("../docs/least-policy.json")).unwrap(),
    )
    .unwrap();
    let actions = policy["Statement"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|statement| statement["Action"].as_array().unwrap());
    actions
        .map(|action| action.as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn the_documented_policy_is_exactly_the_calls_in_the_code() {
    let label = regex::Regex::new(
        r#""((?:iam|kms|s3|sts|organizations|cloudtrail|athena):[A-Z][A-Za-z]+)""#,
    )
    .unwrap();
    let sources: String = std::fs::read_dir(testdata("../src/remote"))
        .unwrap()
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    let mut in_code: BTreeSet<_> = label
        .captures_iter(&sources)
        .map(|found| found[1].to_owned())
        .collect();
    in_code.remove("sts:GetCallerIdentity");
    assert_eq!(in_code, documented_actions());
    let writes: Vec<_> = in_code
        .iter()
        .filter(|action| {
            ![":Get", ":List", ":Describe", ":Lookup", ":Decode"]
                .iter()
                .any(|verb| action.contains(verb))
        })
        .collect();
    assert_eq!(
        writes,
        [
            "athena:StartQueryExecution",
            "athena:StopQueryExecution",
            "sts:AssumeRole"
        ]
    );
}

fn assert_only_documented_calls(server: &Server) {
    let made: BTreeSet<_> = server
        .calls("")
        .into_iter()
        .map(|call| call.name)
        .filter(|name| name != "sts:GetCallerIdentity")
        .collect();
    assert!(made.is_subset(&documented_actions()), "{made:?}");
}

#[test]
fn nothing_is_called_unless_asked() {
    let server = Server::start(Call::by_default);
    let sandbox = Sandbox::calling(&server.url);
    sandbox
        .run(&["scan", "--demo", "--profile", "x"])
        .expect(1, "findings");
    sandbox
        .run(&[
            "explain",
            "UnauthorizedOperation: Encoded authorization failure message: abc",
        ])
        .expect(0, "access-denied");
    assert!(server.calls("").is_empty());
}

#[test]
fn event_history_is_paged_to_the_end_through_empty_pages_throttling_and_a_dropped_connection() {
    let server = Server::start(|call| {
        let own: Vec<_> = demo()
            .into_iter()
            .filter(|record| record["awsRegion"] == call.region)
            .collect();
        match (
            call.name.as_str(),
            call.earlier,
            call.json()["NextToken"].as_str(),
        ) {
            ("cloudtrail:LookupEvents", 1, _) => {
                call.refuse(400, "ThrottlingException", "Rate exceeded")
            }
            ("cloudtrail:LookupEvents", 3, _) => Reply::HangUp,
            ("cloudtrail:LookupEvents", _, None) => events(&own[..5], Some("empty")),
            ("cloudtrail:LookupEvents", _, Some("empty")) => events(&[], Some("last")),
            ("cloudtrail:LookupEvents", ..) => events(&own[5..], None),
            _ => call.by_default(),
        }
    });
    let report = Sandbox::calling(&server.url).json(&[
        "scan",
        "--live",
        "--aws-region",
        "eu-west-1",
        "--since",
        "2026-03-09",
    ]);
    assert_eq!(
        (
            &report["coverage"]["records"],
            &report["coverage"]["skipped"]
        ),
        (&json!(638), &json!([]))
    );
    assert!(
        rules_of(&report).contains(&"iam-propagation-delay"),
        "IAM's changes come from us-east-1"
    );
    assert!(
        ["data events", "ends 90 days back"]
            .iter()
            .all(|words| report["coverage"]["notes"].to_string().contains(words))
    );
    let times: Vec<_> = server
        .calls("cloudtrail")
        .into_iter()
        .filter(|call| call.region == "eu-west-1")
        .map(|call| call.at)
        .collect();
    assert!(
        times.len() == 5
            && times
                .windows(2)
                .all(|pair| pair[1] - pair[0] >= Duration::from_millis(500)),
        "two requests a second at most"
    );
    assert_only_documented_calls(&server);
}

#[test]
fn a_refused_region_is_listed_and_the_rest_reported() {
    let server = Server::start(|call| {
        if call.name.starts_with("cloudtrail") && call.region == "eu-west-1" {
            events(&demo(), None)
        } else {
            call.by_default()
        }
    });
    Sandbox::calling(&server.url)
        .run(&["scan", "--live", "--aws-region", "eu-west-1"])
        .expect(3, "missing-passrole")
        .expect(3, "in us-east-1: An error occurred (AccessDenied)");
}

#[test]
fn iamdx_explains_its_own_credentials() {
    let server = Server::start(|call| {
        call.refuse(
            403,
            "ExpiredToken",
            "The security token included in the request is expired",
        )
    });
    let sandbox = Sandbox::calling(&server.url);
    sandbox
        .run(&["snapshot", "--output", "s.json"])
        .expect(2, "[credentials-expired]");
    assert!(!sandbox.path("s.json").exists());
    let without = sandbox
        .command(&["scan", "--live"])
        .env_remove("AWS_ACCESS_KEY_ID")
        .env_remove("AWS_SECRET_ACCESS_KEY")
        .spawn()
        .unwrap();
    Run::of(without).expect(2, "[credentials-missing]");
}

fn role_xml(name: &str) -> String {
    format!(
        "<RoleName>{name}</RoleName><Arn>{}</Arn><Path>/</Path><RoleId>AROA</RoleId><CreateDate>2020-01-01T00:00:00Z</CreateDate>",
        with_arns(&format!("@role/{name}"))
    )
}

#[test]
fn a_snapshot_is_paged_and_records_what_was_refused() {
    let server = Server::start(|call| {
        match (call.name.as_str(), call.body.contains("Marker=")) {
        ("iam:GetAccountAuthorizationDetails", false) => call.answer(&format!(
            "<IsTruncated>true</IsTruncated><Marker>m</Marker><RoleDetailList><member>{}</member></RoleDetailList>",
            role_xml("one")
        )),
        ("iam:GetAccountAuthorizationDetails", true) if call.earlier == 1 => call.refuse(400, "Throttling", "Rate exceeded"),
        ("iam:GetAccountAuthorizationDetails", true) => {
            call.answer(&format!("<RoleDetailList><member>{}</member></RoleDetailList>", role_xml("two")))
        }
        _ => call.by_default(),
    }
    });
    let sandbox = Sandbox::calling(&server.url);
    sandbox
        .run(&["snapshot", "--output", "s.json"])
        .expect(
            3,
            "iam:ListInstanceProfiles in 111122223333 counts as unknown",
        )
        .expect(3, "2 roles");
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(
            &sandbox.path("s.json").metadata().unwrap().permissions()
        ) & 0o777,
        0o600
    );
    let report = sandbox.json(&[
        "explain",
        "--iam",
        "s.json",
        &with_arns("User: @session/two/1 is not authorized to perform: sqs:ListQueues"),
    ]);
    let unseen = &report["findings"][0]["fixes"][0]["unseen"];
    assert!(
        unseen.to_string().contains("service control policies"),
        "{report:#}"
    );
    assert_only_documented_calls(&server);
}

#[test]
fn explain_decodes_the_message_finds_the_record_and_fetches_only_what_is_involved() {
    let server = Server::start(|call| match call.name.as_str() {
        "sts:DecodeAuthorizationMessage" => {
            let decoded = json!({"allowed": false, "explicitDeny": false, "context": {"principal": {"arn": "@session/ci/1"}, "action": "iam:PassRole", "resource": "@role/node"}});
            call.answer(&format!(
                "<DecodedMessage>{}</DecodedMessage>",
                with_arns(&decoded.to_string())
            ))
        }
        "cloudtrail:LookupEvents" if call.body.contains("RunInstances") => events(
            &records(
                &json!([[0, "ci/1", "ec2:RunInstances", {"iamInstanceProfile": {"name": "web"}}, "Client.UnauthorizedOperation: You are not authorized to perform this operation."]]),
            ),
            None,
        ),
        "cloudtrail:LookupEvents" => events(&[], None),
        "iam:GetRole" => call.answer(&format!(
            "<Role>{}</Role>",
            role_xml(call.body.rsplit('=').next().unwrap())
        )),
        "iam:ListRolePolicies"
        | "iam:ListAttachedRolePolicies"
        | "iam:GetInstanceProfile"
        | "iam:ListInstanceProfilesForRole" => call.answer(""),
        _ => call.by_default(),
    });
    let paste = "Error: creating EC2 Instance: operation error EC2: RunInstances, RequestID: request-000000000000, api error UnauthorizedOperation: \
                 You are not authorized to perform this operation. Encoded authorization failure message: abc_DEF";
    let run = Sandbox::calling(&server.url).run(&["explain", "--live", paste]);
    run.expect(0, "[missing-passrole]: ci may not pass node")
        .expect(0, "Verified")
        .expect(0, "event 00000000-")
        .expect(0, "Asked AWS as");
    assert!(
        server
            .calls("iam:GetAccountAuthorizationDetails")
            .is_empty()
    );
    assert_only_documented_calls(&server);

    let elsewhere =
        "User: arn:aws:iam::999988887777:user/x is not authorized to perform: sqs:ListQueues";
    Sandbox::calling(&server.url)
        .run(&["explain", "--live", elsewhere])
        .expect(
            0,
            "from account 999988887777, but these credentials are for 111122223333",
        )
        .expect(0, "minutes to arrive");
}

#[test]
fn a_bucket_is_listed_by_day_and_unreadable_objects_are_skipped() {
    let day = |date: &str, name: &str| {
        format!("AWSLogs/{ACCOUNT}/CloudTrail/eu-west-1/{date}/{name}.json.gz")
    };
    let keys = [
        day("2026/01/01", "old"),
        day("2026/03/09", "flaky"),
        day("2026/03/09", "archived"),
        format!("AWSLogs/{ACCOUNT}/CloudTrail-Digest/x"),
    ];
    let server = Server::start(move |call| match call.name.as_str() {
        "s3:ListBucket" => {
            let prefix = call
                .target
                .split("prefix=")
                .nth(1)
                .unwrap_or_default()
                .split('&')
                .next()
                .unwrap();
            let entry = |key: &String| match key[prefix.len()..]
                .find('/')
                .filter(|_| call.target.contains("delimiter"))
            {
                Some(at) => format!(
                    "<CommonPrefixes><Prefix>{}</Prefix></CommonPrefixes>",
                    &key[..=prefix.len() + at]
                ),
                None => format!("<Contents><Key>{key}</Key></Contents>"),
            };
            let entries: BTreeSet<_> = keys
                .iter()
                .filter(|key| key.starts_with(prefix))
                .map(entry)
                .collect();
            Reply::Whole(
                200,
                format!(
                    "<ListBucketResult>{}</ListBucketResult>",
                    String::from_iter(entries)
                )
                .into(),
            )
        }
        "s3:GetObject" if call.target.contains("archived") => {
            call.refuse(403, "InvalidObjectState", "Not valid for the storage class")
        }
        "s3:GetObject" => match call
            .headers
            .split("bytes=")
            .nth(1)
            .and_then(|range| range.split('-').next()?.parse().ok())
        {
            Some(from) => Reply::Whole(206, gzip(delivery(&demo())).split_off(from)),
            None => Reply::Half(gzip(delivery(&demo()))),
        },
        _ => call.by_default(),
    });
    let run = Sandbox::calling(&server.url).run(&[
        "scan",
        "s3://trail",
        "--since",
        "2026-03-09",
        "--lookback",
        "2d",
    ]);
    run.expect(3, "Read 638 records")
        .expect(3, "it is archived")
        .expect(3, "days before 2026-03-07");
    assert!(
        server
            .calls("s3")
            .iter()
            .all(|call| !call.target.contains("2026/01") && !call.target.contains("Digest"))
    );
    assert_only_documented_calls(&server);
}

#[cfg(unix)]
fn interrupt_once(server: &Server, seen: &str, mut command: std::process::Command) -> Run {
    let mut child = command.spawn().unwrap();
    while server.calls(seen).is_empty() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .status()
        .unwrap();
    Run::of(child)
}

#[cfg(unix)]
#[test]
fn ctrl_c_cancels_the_query_in_both_engines() {
    let server = Server::start(|call| match call.name.as_str() {
        "athena:StartQueryExecution" | "athena:StopQueryExecution" => {
            json!({"QueryExecutionId": "q-1"}).into()
        }
        "athena:GetQueryExecution" => {
            json!({"QueryExecution": {"Status": {"State": "RUNNING"}}}).into()
        }
        "POST" | "GET" => json!({"nextUri": "http://127.0.0.1:9/v1/statement/q-1/2"}).into(),
        "DELETE" => Reply::Whole(204, Vec::new()),
        _ => call.by_default(),
    });
    let sandbox = Sandbox::calling(&server.url);
    interrupt_once(
        &server,
        "athena:GetQueryExecution",
        sandbox.command(&["scan", "--athena", "--table", "db.t"]),
    )
    .expect(130, "cancelled");
    assert_eq!(
        server.calls("athena:StopQueryExecution")[0].json()["QueryExecutionId"],
        "q-1"
    );

    let mut command = sandbox.command(&["scan", "--trino", &server.url, "--table", "hive.db.t"]);
    command.env("TRINO_TOKEN", "t0ken");
    interrupt_once(&server, "GET", command).expect(130, "cancelled");
    assert!(
        server.calls("DELETE")[0].target.ends_with("/q-1/2")
            && server.calls("POST")[0].headers.contains("Bearer t0ken")
    );
}

#[test]
fn athena_discovers_the_partitions_and_pages_its_results() {
    let row = |record: &Value| json!({"Data": [{"VarCharValue": record.to_string()}, {}, {"VarCharValue": "2"}]});
    let server = Server::start(move |call| {
        match (call.name.as_str(), call.earlier) {
        ("athena:StartQueryExecution", _) => json!({"QueryExecutionId": "q"}).into(),
        ("athena:GetQueryExecution", _) => {
            json!({"QueryExecution": {"Status": {"State": "SUCCEEDED"}, "Statistics": {"DataScannedInBytes": 3 << 20}}}).into()
        }
        ("athena:GetQueryResults", 0) => {
            let names = "useridentity eventtime eventsource eventname awsregion errorcode errormessage requestparameters eventid timestamp";
            json!({"ResultSet": {"ResultSetMetadata": {"ColumnInfo": names.split(' ').map(|name| json!({"Name": name, "Type": "varchar"})).collect::<Vec<_>>()}}}).into()
        }
        ("athena:GetQueryResults", 1) => {
            json!({"ResultSet": {"Rows": demo()[..300].iter().map(row).collect::<Vec<_>>()}, "NextToken": "n"}).into()
        }
        ("athena:GetQueryResults", _) => json!({"ResultSet": {"Rows": demo()[300..].iter().map(row).collect::<Vec<_>>()}}).into(),
        _ => call.by_default(),
    }
    });
    let run = Sandbox::calling(&server.url).run(&[
        "scan",
        "--athena",
        "--table",
        "db.t",
        "--workgroup",
        "w",
        "--since",
        "2026-03-09",
        "--lookback",
        "1d",
    ]);
    run.expect(1, "Read 1276 records")
        .expect(1, "The query scanned 3.00 MiB");
    let query = server.calls("athena:StartQueryExecution")[1].json();
    assert!(
        query["WorkGroup"] == "w"
            && query["QueryString"]
                .as_str()
                .unwrap()
                .contains(r#""timestamp" >= '2026/03/08'"#),
        "{query}"
    );
    assert_only_documented_calls(&server);
}
