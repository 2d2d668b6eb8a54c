//! Reading a trail straight from its S3 bucket.

use std::collections::BTreeSet;

use super::assert_only_documented_calls;
use crate::support::server::{Call, Reply, Server};
use crate::support::trail::{ACCOUNT, delivery, demo};
use crate::support::{Sandbox, between, gzip};

fn key_on(date: &str, name: &str) -> String {
    format!("AWSLogs/{ACCOUNT}/CloudTrail/eu-west-1/{date}/{name}.json.gz")
}

fn listing(call: &Call, keys: &[String]) -> Reply {
    let prefix = if call.target.contains("prefix=") {
        between(&call.target, "prefix=", "&")
    } else {
        ""
    };
    let by_folder = call.target.contains("delimiter");
    let mut entries = BTreeSet::new();
    for key in keys {
        let Some(rest) = key.strip_prefix(prefix) else {
            continue;
        };
        let entry = match rest.split_once('/') {
            Some((folder, _)) if by_folder => {
                format!("<CommonPrefixes><Prefix>{prefix}{folder}/</Prefix></CommonPrefixes>")
            }
            _ => format!("<Contents><Key>{key}</Key></Contents>"),
        };
        entries.insert(entry);
    }
    let entries = String::from_iter(entries);
    let body = format!("<ListBucketResult>{entries}</ListBucketResult>");
    Reply::Whole(200, body.into())
}

/// Breaks off halfway, and gives the rest to a request for a range.
fn interrupted_download(call: &Call) -> Reply {
    let mut object = gzip(delivery(&demo()));
    if call.headers.contains("bytes=") {
        let from: usize = between(&call.headers, "bytes=", "-").parse().unwrap();
        Reply::Whole(206, object.split_off(from))
    } else {
        Reply::Half(object)
    }
}

#[test]
fn a_bucket_is_listed_by_day_and_unreadable_objects_are_skipped() {
    let keys = [
        key_on("2026/01/01", "old"),
        key_on("2026/03/09", "flaky"),
        key_on("2026/03/09", "archived"),
        format!("AWSLogs/{ACCOUNT}/CloudTrail-Digest/x"),
    ];
    let server = Server::start(move |call| match call.name.as_str() {
        "s3:ListBucket" => listing(call, &keys),
        "s3:GetObject" if call.target.contains("archived") => {
            call.refuse(403, "InvalidObjectState", "Not valid for the storage class")
        }
        "s3:GetObject" => interrupted_download(call),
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
