//! Builds a record from the cells of one row, for `table`'s CSV and for the rows that `envelope`
//! finds as JSON.

use serde_json::{Map, Value, json};

use super::athena::athena_struct;
use crate::text::{member, member_text};
use crate::trail::fields::KEYS;

/// Keys whose cells hold an object or a list.
const NESTED_KEYS: [&str; 6] = [
    "userIdentity",
    "requestParameters",
    "responseElements",
    "resources",
    "tlsDetails",
    "addendum",
];

/// `Event time`, `eventtime` and `EVENT_TIME` are one column.
pub(super) fn column_name(header: &str) -> String {
    header
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

/// Takes each cell after its header.
pub(super) fn row_to_json<'a>(cells: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut record = Map::new();
    let mut user = None;
    for (header, cell) in cells {
        if matches!(cell, "" | "null" | "NULL" | "-") {
            continue;
        }
        let column = column_name(header);
        if column == "username" {
            user = Some(cell);
        }
        let Some(&key) = KEYS.iter().find(|key| key.eq_ignore_ascii_case(&column)) else {
            continue;
        };
        let value = cell_value(key, cell);
        if key == "requestParameters" || !is_absent_struct(&value) {
            record.insert(key.into(), value);
        }
    }
    if !record.contains_key("userIdentity") {
        complete_console_row(&mut record, user);
    }
    Value::Object(record).to_string()
}

fn cell_value(key: &str, cell: &str) -> Value {
    if NESTED_KEYS.contains(&key) {
        serde_json::from_str::<Value>(cell)
            .ok()
            .or_else(|| athena_struct(cell))
            .unwrap_or_else(|| cell.into())
    } else if key == "recipientAccountId" {
        account_id(cell).into()
    } else {
        cell.into()
    }
}

/// An absent struct may be printed with every field null.
fn is_absent_struct(value: &Value) -> bool {
    value
        .as_object()
        .is_some_and(|members| members.values().all(Value::is_null))
}

/// Spreadsheets drop an id's leading zeros, add `.0`, or round it to `1.11122E+11`, which leaves
/// it unknown.
pub(super) fn account_id(cell: &str) -> Option<String> {
    let digits = cell
        .trim_start_matches('\'')
        .split(['.', ','])
        .next()
        .unwrap_or_default();
    let is_mask = !digits.bytes().all(|byte| byte.is_ascii_digit()) && !cell.contains('+');
    if is_mask {
        Some(cell.to_owned())
    } else if cell.contains(['E', 'e']) {
        None
    } else {
        Some(format!("{digits:0>12}"))
    }
}

/// The console's CSV has a user name where the record had an identity, and lists resources where
/// it had parameters.
fn complete_console_row(record: &mut Map<String, Value>, user: Option<&str>) {
    record.insert("userIdentity".into(), json!({"userName": user}));
    let Some(resources) = record.get("resources").and_then(Value::as_array) else {
        return;
    };
    let parameters: Map<String, Value> = resources.iter().filter_map(parameter_for).collect();
    if !parameters.is_empty() {
        record.insert("requestParameters".into(), parameters.into());
    }
}

/// The key and value of the request parameter that named this resource.
fn parameter_for(resource: &Value) -> Option<(String, Value)> {
    let name = member(resource, "resourceName")?;
    let is_arn = name.as_str()?.starts_with("arn:");
    let key = match (member_text(resource, "resourceType")?, is_arn) {
        ("AWS::IAM::Role", true) => "roleArn",
        ("AWS::IAM::Role", false) => "roleName",
        ("AWS::IAM::User", false) => "userName",
        ("AWS::IAM::InstanceProfile", false) => "instanceProfileName",
        ("AWS::IAM::Policy", true) => "policyArn",
        ("AWS::IAM::Policy", false) => "policyName",
        ("AWS::S3::Bucket", false) => "bucketName",
        ("AWS::KMS::Key", _) => "keyId",
        _ => return None,
    };
    Some((key.to_owned(), name.clone()))
}
