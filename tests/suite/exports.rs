//! The same events in every export, as people save them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::support::trail::{delivery, failing_part, lines};
use crate::support::{Sandbox, gzip, rules_of, tar, utf16, zip};

/// Files, each with the name that a failed assertion shows.
type Exports = Vec<(&'static str, Vec<u8>)>;

fn member<'r>(record: &'r Value, name: &str) -> Option<&'r Value> {
    let mut members = record.as_object().unwrap().iter();
    let (_, value) = members.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value)
}

fn table(
    separator: u8,
    header: &[&str],
    records: &[Value],
    cell: impl Fn(&Value, &str) -> String,
) -> String {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(separator)
        .from_writer(Vec::new());
    writer.write_record(header).unwrap();
    for record in records {
        let row = header.iter().map(|name| cell(record, name));
        writer.write_record(row).unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn athena_struct(value: &Value) -> String {
    match value {
        Value::Object(members) => {
            let pairs: Vec<_> = members
                .iter()
                .map(|(key, value)| format!("{}={}", key.to_lowercase(), athena_struct(value)))
                .collect();
            format!("{{{}}}", pairs.join(", "))
        }
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn athena_csv(separator: u8, records: &[Value]) -> String {
    let header = [
        "useridentity",
        "eventtime",
        "eventsource",
        "eventname",
        "awsregion",
        "sourceipaddress",
        "useragent",
        "errorcode",
        "errormessage",
        "requestparameters",
        "eventid",
        "readonly",
        "recipientaccountid",
    ];
    table(separator, &header, records, |record, name| {
        match member(record, name) {
            Some(value) if name == "requestparameters" => value.to_string(),
            Some(value) => athena_struct(value),
            None => String::new(),
        }
    })
}

fn halves(all: &[Value]) -> (&[Value], &[Value]) {
    all.split_at(all.len() / 2)
}

fn pretty(records: &[Value]) -> String {
    format!("{:#}", json!({"Records": records}))
}

fn as_json(all: &[Value]) -> Exports {
    let (first, second) = halves(all);
    let other_case = delivery(all)
        .replace("\"eventName\"", "\"EventName\"")
        .replace("\"errorCode\"", "\"errorcode\"")
        .replace("\"Records\"", "\"records\"");
    vec![
        ("array", json!(all).to_string().into()),
        (
            "lines with CRLF and blanks",
            lines(all, |record| format!("{record}\r\n")).into(),
        ),
        ("concatenated", (delivery(first) + &delivery(second)).into()),
        ("escaped slashes", pretty(all).replace('/', "\\/").into()),
        ("other letter case", other_case.into()),
    ]
}

/// From an editor, a shell or a chat.
fn as_saved(all: &[Value]) -> Exports {
    let pretty = pretty(all);
    vec![
        ("byte order mark", format!("\u{feff}{pretty}").into()),
        ("UTF-16", utf16(&pretty.replace('\n', "\r\n"))),
        (
            "a prompt above",
            format!("PS C:\\> aws s3 cp trail.json -\n\n{pretty}").into(),
        ),
        ("a code fence", format!("```json\n{pretty}\n```\n").into()),
    ]
}

fn lookup_event(record: &Value) -> Value {
    json!({
        "EventId": record["eventID"],
        "EventName": record["eventName"],
        "EventTime": "2026-03-09T01:00:00-08:00",
        "CloudTrailEvent": record.to_string(),
    })
}

fn lookup_page(records: &[Value]) -> Value {
    let events: Vec<_> = records.iter().map(lookup_event).collect();
    json!({"Events": events, "NextToken": "more"})
}

fn as_lookups(all: &[Value]) -> Exports {
    let (first, second) = halves(all);
    let pages = format!("{:#}\n{:#}", lookup_page(first), lookup_page(second));
    let strings: Vec<_> = all.iter().map(Value::to_string).collect();
    vec![
        ("LookupEvents pages", pages.into()),
        (
            "LookupEvents lines",
            lines(all, |record| lookup_event(record).to_string()).into(),
        ),
        ("LookupEvents strings", json!(strings).to_string().into()),
    ]
}

fn bridge_event(record: &Value) -> String {
    let event = json!({
        "detail-type": "AWS API Call via CloudTrail",
        "region": "x",
        "resources": [],
        "detail": record,
    });
    event.to_string()
}

/// Through EventBridge or CloudWatch Logs.
fn as_forwarded(all: &[Value]) -> Exports {
    let messages: Vec<_> = all
        .iter()
        .map(|record| json!({"timestamp": 1, "message": record.to_string()}))
        .collect();
    let subscription = json!({
        "messageType": "DATA_MESSAGE",
        "subscriptionFilters": ["all"],
        "logEvents": messages,
    });
    let subscription = gzip(subscription.to_string());
    let for_lambda = json!({"awslogs": {"data": STANDARD.encode(&subscription)}});
    let filtered = json!({"events": messages, "searchedLogStreams": []});
    let stamped = lines(all, |record| format!("2026-03-09T09:00:00.000Z {record}"));
    vec![
        ("EventBridge", lines(all, bridge_event).into()),
        ("subscription", subscription),
        ("Lambda's subscription event", for_lambda.to_string().into()),
        ("filter-log-events", filtered.to_string().into()),
        ("log export", gzip(stamped)),
    ]
}

fn as_tables(all: &[Value]) -> Exports {
    let edited = athena_csv(b';', all).replacen("eventtime", "Event Time", 1);
    let sheet = format!("Query results;;\r\n\r\n{edited}\r\n;;\r\n");
    vec![
        ("Athena", athena_csv(b',', all).into()),
        ("Athena from a spreadsheet", utf16(&sheet)),
    ]
}

fn as_archives(all: &[Value]) -> Exports {
    let (first, second) = halves(all);
    let parts = [delivery(first), delivery(second)];
    let size = pretty(all).len();
    let padded = parts.clone().map(|part| {
        let padding = " ".repeat(size - part.len());
        gzip(part + &padding)
    });
    let zipped = zip(&[
        ("a/1.json.gz", &gzip(&parts[0])),
        ("README", b"hello"),
        ("a/2.json", parts[1].as_bytes()),
    ]);
    let long_name = format!("{}/trail.json.gz", "deep".repeat(40));
    vec![
        ("gzip members of one size", padded.concat()),
        ("gzip members", parts.map(gzip).concat()),
        ("zip", zipped),
        ("tar.gz", gzip(tar(&long_name, &gzip(delivery(all))))),
    ]
}

#[test]
fn every_export_gives_the_same_findings() {
    let all = failing_part();
    let exports = [
        as_json(&all),
        as_saved(&all),
        as_lookups(&all),
        as_forwarded(&all),
        as_tables(&all),
        as_archives(&all),
    ]
    .concat();
    let sandbox = Sandbox::new();
    let clean = sandbox
        .write("clean", delivery(&all))
        .json(&["scan", "clean"]);
    assert_eq!(rules_of(&clean).len(), 5);
    for (name, bytes) in exports {
        let report = sandbox
            .write("export.txt", bytes)
            .json(&["scan", "export.txt"]);
        assert_eq!(report["coverage"]["skipped"], json!([]), "{name}");
        assert!(
            report["findings"] == clean["findings"] && report["coverage"]["records"] == all.len(),
            "{name}: {report:#}"
        );
    }
    assert_eq!(
        sandbox
            .feed(&["scan", "-", "--format", "json"], gzip(delivery(&all)))
            .json()["findings"],
        clean["findings"]
    );
}

#[test]
fn the_consoles_tables_say_what_they_lack() {
    let current = [
        "User name",
        "Event time",
        "Event source",
        "Event name",
        "AWS region",
        "Error code",
        "Resources",
        "Event ID",
        "Recipient Account Id",
    ];
    let old = [
        "Event ID",
        "Event time",
        "User name",
        "Event name",
        "Resource type",
        "Resources",
        "AWS region",
        "Error code",
    ];
    for header in [&current[..], &old] {
        let cell = |record: &Value, name: &str| match name {
            "User name" => "ci".into(),
            "Event time" if header.len() == old.len() => "2026-03-09, 04:10:11 AM".into(),
            _ => member(record, &name.replace(' ', ""))
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned(),
        };
        let report = Sandbox::new()
            .write("history.csv", table(b',', header, &failing_part(), cell))
            .json(&["scan", "history.csv"]);
        assert_eq!(report["coverage"]["failures"], 79);
        assert!(
            rules_of(&report).contains(&"access-denied")
                && report["coverage"]["notes"]
                    .to_string()
                    .contains("Download as JSON"),
            "{report:#}"
        );
    }
}

#[test]
fn a_table_that_would_be_misread_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "dates.csv",
        "Event time,Event name,Error code\n03/09/2026 09:00,GetObject,AccessDenied\n",
    );
    sandbox
        .run(&["scan", "dates.csv"])
        .expect(2, "names two different days");
    sandbox.write(
        "ids.csv",
        "Event time,Event name,Error code,Recipient Account Id\n\
         2026-03-09 09:00,GetObject,AccessDenied,1.11122E+11\n",
    );
    assert!(
        !sandbox
            .run(&["scan", "ids.csv"])
            .expect(0, "has rounded the account ids")
            .stdout
            .contains("E+11")
    );
    sandbox.write(
        "masked.csv",
        "Event time,Event name,Error code,Recipient Account Id\n\
         2026-03-09 09:00,GetObject,AccessDenied,REDACTED\n",
    );
    assert_eq!(
        sandbox.json(&["scan", "masked.csv"])["findings"][0]["facts"]["account"],
        "REDACTED"
    );
    sandbox.write(
        "columns.csv",
        "Event time,Event name\n2026-03-09 09:00,GetObject\n",
    );
    sandbox
        .run(&["scan", "columns.csv"])
        .expect(2, "failures would look like successes");
}
