//! Reading a trail through Athena or Trino.

#[cfg(unix)]
use std::time::Duration;

use serde_json::{Value, json};

use super::assert_only_documented_calls;
#[cfg(unix)]
use crate::support::Run;
use crate::support::Sandbox;
use crate::support::server::{Call, Reply, Server};
use crate::support::trail::demo;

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

fn columns() -> Vec<Value> {
    let names = "useridentity eventtime eventsource eventname awsregion errorcode errormessage \
                 requestparameters eventid timestamp";
    names
        .split(' ')
        .map(|name| json!({"Name": name, "Type": "varchar"}))
        .collect()
}

/// A row that stands for two records.
fn row(record: &Value) -> Value {
    json!({"Data": [{"VarCharValue": record.to_string()}, {}, {"VarCharValue": "2"}]})
}

/// The first result describes the table; the next two are pages of the demo.
fn finished_queries(call: &Call) -> Reply {
    let body = match (call.name.as_str(), call.earlier) {
        ("athena:StartQueryExecution", _) => json!({"QueryExecutionId": "q"}),
        ("athena:GetQueryExecution", _) => json!({"QueryExecution": {
            "Status": {"State": "SUCCEEDED"},
            "Statistics": {"DataScannedInBytes": 3 << 20},
        }}),
        ("athena:GetQueryResults", 0) => {
            json!({"ResultSet": {"ResultSetMetadata": {"ColumnInfo": columns()}}})
        }
        ("athena:GetQueryResults", 1) => {
            let rows: Vec<_> = demo()[..300].iter().map(row).collect();
            json!({"ResultSet": {"Rows": rows}, "NextToken": "n"})
        }
        ("athena:GetQueryResults", _) => {
            let rows: Vec<_> = demo()[300..].iter().map(row).collect();
            json!({"ResultSet": {"Rows": rows}})
        }
        _ => return call.by_default(),
    };
    body.into()
}

#[test]
fn athena_discovers_the_partitions_and_pages_its_results() {
    let server = Server::start(finished_queries);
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
