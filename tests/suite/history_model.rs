//! Holds the history against a naive model, however the records are cut into files.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::trail::{ACCOUNT, delivery, record};

const ROLES: [&str; 2] = ["app", "batch"];
const SECRETS: [&str; 3] = ["db-master", "db-reader", "db"];
const ACTIONS: [&str; 2] = [
    "secretsmanager:GetSecretValue",
    "secretsmanager:DescribeSecret",
];
const FILES: usize = 4;

#[derive(Clone, Debug)]
struct Call {
    role: &'static str,
    session: u8,
    action: &'static str,
    secret: &'static str,
    fails: bool,
    has_masked_id: bool,
    is_network_activity: bool,
    /// It is in each of these.
    files: Vec<usize>,
}

prop_compose! {
    fn any_call()(
        role in prop::sample::select(&ROLES[..]),
        session in 0..3_u8,
        action in prop::sample::select(&ACTIONS[..]),
        secret in prop::sample::select(&SECRETS[..]),
        fails in prop::bool::weighted(0.4),
        has_masked_id in prop::bool::weighted(0.3),
        is_network_activity in prop::bool::weighted(0.1),
        files in prop::collection::vec(0..FILES, 1..3),
    ) -> Call {
        Call { role, session, action, secret, fails, has_masked_id, is_network_activity, files }
    }
}

impl Call {
    fn caller(&self) -> String {
        format!("arn:aws:iam::{ACCOUNT}:role/{}", self.role)
    }

    fn resource(&self) -> String {
        format!(
            "arn:aws:secretsmanager:eu-west-1:{ACCOUNT}:secret:{}-AbCdEf",
            self.secret
        )
    }

    /// Calls happen in the order of their indexes.
    fn record(&self, index: usize) -> Value {
        let session = format!("{}/{}", self.role, self.session);
        let error = self.fails.then(|| {
            format!(
                "AccessDenied: User: @session/{session} is not authorized to perform: {0} on \
                 resource: {1} because no identity-based policy allows the {0} action",
                self.action,
                self.resource()
            )
        });
        let mut record = record(
            index,
            &json!([index * 7, session, self.action, {"secretId": self.secret}, error]),
        );
        if self.has_masked_id {
            record["eventID"] = "xxxx".into();
        }
        if self.is_network_activity {
            record["eventType"] = "AwsVpceEvent".into();
        }
        record
    }

    fn resolves(&self, failure: &Self) -> bool {
        let is_success = !self.fails && !self.is_network_activity;
        is_success
            && (self.role, self.action, self.secret)
                == (failure.role, failure.action, failure.secret)
    }
}

/// By caller and resource: how many failures, and whether any is open.
type Summary = BTreeMap<(String, String), (u64, bool)>;

fn by_the_model(calls: &[Call]) -> Summary {
    let mut summary = Summary::new();
    for (index, failure) in calls.iter().enumerate().filter(|(_, call)| call.fails) {
        let (count, is_open) = summary
            .entry((failure.caller(), failure.resource()))
            .or_default();
        *count += 1;
        *is_open |= !calls[index..].iter().any(|later| later.resolves(failure));
    }
    summary
}

fn by_the_report(report: &Value) -> Summary {
    let findings = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| {
            let [caller, resource] = ["caller", "resource"]
                .map(|fact| finding["facts"][fact].as_str().unwrap().to_owned());
            (
                (caller, resource),
                (
                    finding["count"].as_u64().unwrap(),
                    finding["status"] == "open",
                ),
            )
        });
    findings.collect()
}

/// Without what counts files and repeats.
fn comparable(mut report: Value) -> Value {
    report["coverage"]["files"].take();
    report["coverage"]["records"].take();
    report
}

proptest! {
    #![proptest_config(Config {
        cases: 10,
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_split_order_or_repetition_and_a_store_give_the_models_report(
        (calls, order) in prop::collection::vec(any_call(), 1..60).prop_flat_map(|calls| {
            let order = Just((0..calls.len()).collect::<Vec<_>>()).prop_shuffle();
            (Just(calls), order)
        })
    ) {
        let records: Vec<_> = (0..).zip(&calls).map(|(index, call)| call.record(index)).collect();
        let mut files = vec![Vec::new(); FILES];
        for index in order {
            for &file in &calls[index].files {
                files[file].push(records[index].clone());
            }
        }
        let sandbox = Sandbox::new();
        sandbox.write("whole.json", delivery(&records));
        for (number, file) in files.iter().enumerate().filter(|(_, file)| !file.is_empty()) {
            let name = format!("split/{number}.json");
            sandbox.write(&name, delivery(file));
            sandbox.run(&["import", &name, "--store", "store"]).expect(0, "Imported");
        }

        let whole = comparable(sandbox.json(&["scan", "whole.json"]));
        prop_assert_eq!(by_the_report(&whole), by_the_model(&calls));
        prop_assert_eq!(&comparable(sandbox.json(&["scan", "split"])), &whole);
        prop_assert_eq!(&comparable(sandbox.json(&["scan", "store"])), &whole);
    }
}
