//! The same events in every export, as people save them, and damaged.

use std::io::Write;

use base64::Engine;
use serde_json::{Value, json};

use crate::support::trail::{delivery, demo};
use crate::support::{Sandbox, gzip, rules_of, utf16};

fn failing_part() -> Vec<Value> {
    demo()
        .into_iter()
        .filter(|record| !record["userIdentity"].to_string().contains("monitoring"))
        .collect()
}

fn lines(records: &[Value], line: impl Fn(&Value) -> String) -> String {
    records.iter().map(|record| line(record) + "\n").collect()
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
    records.iter().for_each(|record| {
        writer
            .write_record(header.iter().map(|name| cell(record, name)))
            .unwrap()
    });
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn athena_struct(value: &Value) -> String {
    match value {
        Value::Object(members) => format!(
            "{{{}}}",
            members
                .iter()
                .map(|(key, value)| format!("{}={}", key.to_lowercase(), athena_struct(value)))
                .collect::<Vec<_>>()
                .join(", ")
        ),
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
        match record
            .as_object()
            .unwrap()
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
        {
            Some((_, value)) if name == "requestparameters" => value.to_string(),
            found => found
                .map(|(_, value)| athena_struct(value))
                .unwrap_or_default(),
        }
    })
}

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in files {
        archive
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn tar(name: &str, content: &[u8]) -> Vec<u8> {
    let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(content.len() as u64);
    archive.append_data(&mut header, name, content).unwrap();
    archive.into_inner().unwrap()
}

#[test]
fn every_export_gives_the_same_findings() {
    let all = failing_part();
    let (first, second) = all.split_at(all.len() / 2);
    let lookup = |record: &Value| json!({"EventId": record["eventID"], "EventName": record["eventName"], "EventTime": "2026-03-09T01:00:00-08:00", "CloudTrailEvent": record.to_string()});
    let page = |records: &[Value]| json!({"Events": records.iter().map(lookup).collect::<Vec<_>>(), "NextToken": "more"});
    let messages: Vec<_> = all
        .iter()
        .map(|record| json!({"timestamp": 1, "message": record.to_string()}))
        .collect();
    let subscription = json!({"messageType": "DATA_MESSAGE", "subscriptionFilters": ["all"], "logEvents": messages}).to_string();
    let pretty = format!("{:#}", json!({"Records": all}));
    let padded =
        |records| gzip(delivery(records) + &" ".repeat(pretty.len() - delivery(records).len()));
    let exports: Vec<(&str, Vec<u8>)> = vec![
        ("array", json!(all).to_string().into()),
        ("lines with CRLF and blanks", lines(&all, |record| format!("{record}\r\n")).into()),
        ("concatenated", (delivery(first) + &delivery(second)).into()),
        ("gzip members of one size", [padded(first), padded(second)].concat()),
        ("gzip members", [gzip(delivery(first)), gzip(delivery(second))].concat()),
        ("byte order mark", format!("\u{feff}{pretty}").into()),
        ("UTF-16", utf16(&pretty.replace('\n', "\r\n"))),
        ("a prompt above", format!("PS C:\\> aws s3 cp trail.json -\n\n{pretty}").into()),
        ("a code fence", format!("```json\n{pretty}\n```\n").into()),
        ("escaped slashes", pretty.replace('/', "\\/").into()),
        (
            "other letter case",
            delivery(&all)
                .replace("\"eventName\"", "\"EventName\"")
                .replace("\"errorCode\"", "\"errorcode\"")
                .replace("\"Records\"", "\"records\"")
                .into(),
        ),
        ("LookupEvents pages", format!("{:#}\n{:#}", page(first), page(second)).into()),
        ("LookupEvents lines", lines(&all, |record| lookup(record).to_string()).into()),
        ("LookupEvents strings", json!(all.iter().map(Value::to_string).collect::<Vec<_>>()).to_string().into()),
        (
            "EventBridge",
            lines(&all, |record| {
                json!({"detail-type": "AWS API Call via CloudTrail", "region": "x", "resources": [], "detail": record})
                    .to_string()
            })
            .into(),
        ),
        ("subscription", gzip(&subscription)),
        (
            "Lambda's subscription event",
            json!({"awslogs": {"data": base64::engine::general_purpose::STANDARD.encode(gzip(&subscription))}})
                .to_string()
                .into(),
        ),
        ("filter-log-events", json!({"events": messages, "searchedLogStreams": []}).to_string().into()),
        ("log export", gzip(lines(&all, |record| format!("2026-03-09T09:00:00.000Z {record}")))),
        ("Athena", athena_csv(b',', &all).into()),
        (
            "Athena from a spreadsheet",
            utf16(&format!("Query results;;\r\n\r\n{}\r\n;;\r\n", athena_csv(b';', &all).replacen("eventtime", "Event Time", 1))),
        ),
        ("zip", zip(&[("a/1.json.gz", &gzip(delivery(first))), ("README", b"hello"), ("a/2.json", delivery(second).as_bytes())])),
        ("tar.gz", gzip(tar(&format!("{}/trail.json.gz", "deep".repeat(40)), &gzip(delivery(&all))))),
    ];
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
            _ => record
                .as_object()
                .unwrap()
                .iter()
                .find(|(key, _)| key.eq_ignore_ascii_case(&name.replace(' ', "")))
                .and_then(|(_, value)| value.as_str())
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
        "Event time,Event name,Error code,Recipient Account Id\n2026-03-09 09:00,GetObject,AccessDenied,1.11122E+11\n",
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
        "Event time,Event name,Error code,Recipient Account Id\n2026-03-09 09:00,GetObject,AccessDenied,REDACTED\n",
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

#[test]
fn damage_costs_only_the_records_that_it_touches() {
    let all = failing_part();
    let (whole, count) = (delivery(&all), all.len() as u64);
    let mut corrupt = gzip(&whole);
    let late = corrupt.len() * 9 / 10;
    corrupt[late..late + 40].fill(0xff);
    let mut odd = all.clone();
    odd[3].as_object_mut().unwrap().remove("eventTime");
    (
        odd[4]["userIdentity"],
        odd[5]["requestParameters"],
        odd[6]["errorCode"],
    ) = (json!(7), json!([1]), json!({}));
    let cut_line = lines(&all, |record| {
        if *record == all[5] {
            record.to_string()[..200].into()
        } else {
            record.to_string()
        }
    });
    let archive = zip(&[("1.json", whole.as_bytes()), ("2.json", whole.as_bytes())]);
    for (name, bytes, at_least) in [
        (
            "cut text",
            whole.as_bytes()[..whole.len() / 2].to_vec(),
            count / 3,
        ),
        ("cut gzip", gzip(&whole)[..late].to_vec(), count * 3 / 4),
        ("corrupt gzip", corrupt, count * 3 / 4),
        (
            "text after the gzip",
            [gzip(&whole), b"more".to_vec()].concat(),
            count,
        ),
        ("cut zip", archive[..archive.len() * 3 / 4].to_vec(), count),
        ("odd records", delivery(&odd).into(), count - 1),
        ("a cut line", cut_line.into(), count - 1),
        (
            "a lost quote",
            whole
                .replacen("\"RunInstances\"", "\"RunInstances", 1)
                .into(),
            count - 1,
        ),
    ] {
        let run = Sandbox::new()
            .write("trail", bytes)
            .run(&["scan", "trail", "--format", "json"]);
        let coverage = &run.json()["coverage"];
        assert!(
            run.status == 3 && coverage["records"].as_u64() >= Some(at_least),
            "{name}: exit {} {coverage:#}",
            run.status
        );
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let endless = [
        gzip(r#"{"Records":[{"eventName":""#),
        gzip(vec![b'a'; 1 << 20]).repeat(4096),
    ]
    .concat();
    let nested = (0..8).fold(delivery(&failing_part()[..1]).into_bytes(), |inner, _| {
        gzip(inner)
    });
    for (bytes, complaint) in [
        (endless, "larger than 16 MiB"),
        (vec![b'['; 200_000], "nests deeper than 128"),
        (
            [r#"{"eventName":"#.as_bytes(), &[b'['; 200_000]].concat(),
            "nests deeper than 128",
        ),
        (nested, "layers deep"),
    ] {
        Sandbox::new()
            .write("bomb", bytes)
            .run(&["scan", "bomb"])
            .expect(2, complaint);
    }
}

#[cfg(unix)]
#[test]
fn strays_are_passed_over_and_loops_are_named() {
    let sandbox = Sandbox::new();
    sandbox
        .write("logs/trail.json", delivery(&failing_part()))
        .write("logs/.DS_Store", [0, 0, 0, 1, 66])
        .write("logs/package.json", r#"{"name": "x"}"#);
    sandbox
        .write(
            "logs/digest.json.gz",
            gzip(r#"{"awsAccountId":"1","logFiles":[]}"#),
        )
        .write(
            "logs/insight.json",
            r#"{"Records":[{"eventTime":"2026-03-09T09:00:00Z","insightDetails":{}}]}"#,
        );
    sandbox
        .run(&["scan", "logs"])
        .expect(1, "Passed over 2 files without CloudTrail records")
        .expect(1, "Digest, Insights");
    std::os::unix::fs::symlink(sandbox.path("logs"), sandbox.path("logs/again")).unwrap();
    sandbox
        .run(&["scan", "logs"])
        .expect(3, "leads back to its own folder");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named() {
    Sandbox::new()
        .run(&["scan", "--demo", "--output", "/dev/full"])
        .expect(2, "cannot write /dev/full: No space left");
}
