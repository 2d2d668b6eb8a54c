//! Runs the stories of testdata/incidents, whose README gives their form, and checks the findings.

use serde_json::{Value, json};

use crate::support::trail::{ACCOUNT, delivery, event_id, records, with_arns};
use crate::support::{Sandbox, gzip, read_testdata};

fn document(role: &Value, key: &str) -> Value {
    json!({"Version": "2012-10-17", "Statement": role.get(key).unwrap_or(&json!([]))})
}

fn snapshot(incident: &Value) -> Value {
    let mut snapshot = json!({
        "iamdx_snapshot": 1,
        "policies": {},
        "accounts": {ACCOUNT: {"complete": ["roles"], "roles": {}}},
    });
    for (name, role) in incident["roles"].as_object().unwrap() {
        let mut boundary = None;
        if role.get("boundary").is_some() {
            let arn = format!("arn:aws:iam::{ACCOUNT}:policy/{name}-boundary");
            snapshot["policies"][&arn] = document(role, "boundary");
            boundary = Some(arn);
        }
        snapshot["accounts"][ACCOUNT]["roles"][name] = json!({
            "arn": with_arns(&format!("@role/{name}")),
            "policies_known": true,
            "trust": document(role, "trust"),
            "boundary": boundary,
            "inline": {"own": document(role, "allow")},
            "attached": role.get("attached").unwrap_or(&json!([])),
        });
    }
    for (key, value) in incident["account"].as_object().into_iter().flatten() {
        snapshot["accounts"][ACCOUNT][key] = value.clone();
    }
    snapshot
}

fn report(incident: &Value) -> Value {
    let sandbox = Sandbox::new();
    let paste = incident["paste"].as_str();
    let mut args = match paste {
        Some(paste) => vec!["explain", paste],
        None => vec!["scan"],
    };
    let mut all = records(&incident["calls"]);
    if !all.is_empty() {
        // Out of order, and some delivered twice.
        all.reverse();
        sandbox
            .write("logs/a.json.gz", gzip(delivery(&all)))
            .write("logs/b.json", delivery(&all[..1]));
        if paste.is_some() {
            args.push("--logs");
        }
        args.push("logs");
    }
    if incident.get("roles").is_some() {
        sandbox.write("iam.json", snapshot(incident).to_string());
        args.extend(["--iam", "iam.json"]);
    }
    sandbox.json(&args)
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Whether the finding meets one expectation.
fn holds(finding: &Value, key: &str, value: &Value) -> bool {
    let said = finding.to_string();
    match key {
        "says" => items(value).all(|text| said.contains(text.as_str().unwrap())),
        "never_says" => !items(value).any(|text| said.contains(text.as_str().unwrap())),
        "cites" => items(value).all(|index| {
            let id = event_id(index.as_u64().unwrap() as usize);
            items(&finding["evidence"]).any(|item| item["event_id"] == id)
        }),
        "verified" => *value == items(&finding["fixes"]).any(|fix| fix["verified"] == true),
        _ => finding[key] == *value,
    }
}

/// The first expectation that the findings miss.
fn shortfall(wanted: &[Value], found: &[Value]) -> Option<String> {
    if wanted.len() != found.len() {
        return Some(format!("wanted {} findings", wanted.len()));
    }
    for (expectations, finding) in wanted.iter().zip(found) {
        for (key, value) in expectations.as_object().unwrap() {
            if !holds(finding, key, value) {
                return Some(format!("wanted {key} {value}"));
            }
        }
    }
    None
}

fn brief(finding: &Value) -> String {
    format!(
        "\n    {} {} {} {} {}",
        finding["rule"],
        finding["confidence"],
        finding["status"],
        finding["summary"],
        finding["evidence"]
    )
}

fn run_all(file: &str) {
    let incidents: Value = serde_json::from_str(&with_arns(&read_testdata(file))).unwrap();
    let mut faults = Vec::new();
    for (name, incident) in incidents.as_object().unwrap() {
        let report = report(incident);
        let wanted = incident["expect"].as_array().unwrap();
        let found = report["findings"].as_array().unwrap();
        if let Some(fault) = shortfall(wanted, found) {
            let briefs: String = found.iter().map(brief).collect();
            faults.push(format!("{name}: {fault}{briefs}"));
        }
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
        let error = format!(
            "AccessDenied: User: @session/{session} is not authorized to perform: \
             ssm:GetParameter on resource: p"
        );
        json!([index, session, "ssm:GetParameter", null, error])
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
