use serde_json::{Value, json};

use crate::support::trail::{ACCOUNT, delivery, event_id, records, with_arns};
use crate::support::{Sandbox, gzip, testdata};

fn snapshot(incident: &Value) -> Value {
    let mut snapshot = json!({"iamdx_snapshot": 1, "policies": {}, "accounts": {ACCOUNT: {"complete": ["roles"], "roles": {}}}});
    for (name, role) in incident["roles"].as_object().unwrap() {
        let document = |key: &str| json!({"Version": "2012-10-17", "Statement": role.get(key).unwrap_or(&json!([]))});
        let boundary = role
            .get("boundary")
            .map(|_| format!("arn:aws:iam::{ACCOUNT}:policy/{name}-boundary"));
        boundary
            .iter()
            .for_each(|arn| snapshot["policies"][arn] = document("boundary"));
        snapshot["accounts"][ACCOUNT]["roles"][name] = json!({
            "arn": with_arns(&format!("@role/{name}")), "policies_known": true, "trust": document("trust"), "boundary": boundary,
            "inline": {"own": document("allow")}, "attached": role.get("attached").unwrap_or(&json!([])),
        });
    }
    incident["account"]
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(key, value)| snapshot["accounts"][ACCOUNT][key] = value.clone());
    snapshot
}

fn report(incident: &Value) -> Value {
    let sandbox = Sandbox::new();
    let mut args = incident["paste"]
        .as_str()
        .map_or(vec!["scan"], |paste| vec!["explain", paste]);
    let mut all = records(&incident["calls"]);
    if !all.is_empty() {
        // Out of order, and some delivered twice.
        all.reverse();
        sandbox
            .write("logs/a.json.gz", gzip(delivery(&all)))
            .write("logs/b.json", delivery(&all[..1]));
        args.extend(if args[0] == "scan" {
            &["logs"][..]
        } else {
            &["--logs", "logs"]
        });
    }
    if incident.get("roles").is_some() {
        sandbox.write("iam.json", snapshot(incident).to_string());
        args.extend(["--iam", "iam.json"]);
    }
    sandbox.json(&args)
}

fn shortfall(wanted: &Value, finding: &Value) -> Option<String> {
    let said = finding.to_string();
    let items = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let holds = |key: &str, value: &Value| match key {
        "says" => items(value)
            .iter()
            .all(|text| said.contains(text.as_str().unwrap())),
        "never_says" => !items(value)
            .iter()
            .any(|text| said.contains(text.as_str().unwrap())),
        "cites" => items(value).iter().all(|index| {
            items(&finding["evidence"])
                .iter()
                .any(|item| item["event_id"] == event_id(index.as_u64().unwrap() as usize))
        }),
        "verified" => {
            *value
                == items(&finding["fixes"])
                    .iter()
                    .any(|fix| fix["verified"] == true)
        }
        _ => finding[key] == *value,
    };
    wanted
        .as_object()
        .unwrap()
        .iter()
        .find(|(key, value)| !holds(key, value))
        .map(|(key, value)| format!("wanted {key} {value}"))
}

fn run_all(file: &str) {
    let incidents: Value = serde_json::from_str(&with_arns(
        &std::fs::read_to_string(testdata(file)).unwrap(),
    ))
    .unwrap();
    let mut faults = Vec::new();
    for (name, incident) in incidents.as_object().unwrap() {
        let report = report(incident);
        let (wanted, found) = (
            incident["expect"].as_array().unwrap(),
            report["findings"].as_array().unwrap(),
        );
        let fault =
            (wanted.len() != found.len()).then(|| format!("wanted {} findings", wanted.len()));
        let brief = |finding: &Value| {
            format!(
                "\n    {} {} {} {} {}",
                finding["rule"],
                finding["confidence"],
                finding["status"],
                finding["summary"],
                finding["evidence"]
            )
        };
        let fault = fault.or_else(|| {
            wanted
                .iter()
                .zip(found)
                .find_map(|(wanted, finding)| shortfall(wanted, finding))
        });
        faults.extend(fault.map(|fault| {
            format!(
                "{name}: {fault}{}",
                found.iter().map(brief).collect::<String>()
            )
        }));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn races_and_their_near_misses() {
    run_all("incidents/races.json");
}

#[test]
fn causes_that_history_shows() {
    run_all("incidents/history.json");
}

#[test]
fn causes_that_policies_show() {
    run_all("incidents/policies.json");
}

#[test]
fn four_hundred_retries_from_fifty_sessions_are_one_finding() {
    let call = |index: i32| {
        let session = format!("app/run-{}", index % 50);
        json!([
            index,
            session,
            "ssm:GetParameter",
            null,
            format!(
                "AccessDenied: User: @session/{session} is not authorized to perform: ssm:GetParameter on resource: p"
            )
        ])
    };
    let report = report(&json!({"calls": (0..400).map(call).collect::<Vec<_>>()}));
    assert_eq!(
        (
            report["findings"].as_array().unwrap().len(),
            &report["findings"][0]["count"]
        ),
        (1, &json!(400))
    );
    assert_eq!(
        (
            &report["coverage"]["records"],
            &report["coverage"]["failures"]
        ),
        (&json!(401), &json!(400))
    );
}
