//! CSV from the console, Athena and Logs Insights. Columns are matched by their headers, and each row becomes a record.

use std::cell::Cell;
use std::io::{self, Read};

use serde_json::{Map, Value, json};

use super::athena::athena_struct;
use super::stream::too_large;
use super::{MAX_RECORD_BYTES, Tally, envelope};
use crate::text::{member, member_text};
use crate::trail::fields::KEYS;
use crate::trail::source::explain_io;

const NO_MESSAGES: &str = "A CSV has no error messages, request parameters or caller ARNs, so most causes cannot be told apart. \
                           Choose \"Download as JSON\" in Event history, or use --live.";

/// `Event time`, `eventtime` and `EVENT_TIME` are one column.
fn plain(header: &str) -> String {
    header
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

fn holds_whole_records(header: &str) -> bool {
    matches!(header, "message" | "cloudtrailevent")
}

/// Where the header starts and what separates its cells, if these first bytes are a table's.
pub(super) fn find_header(start: &[u8]) -> Option<(usize, u8)> {
    let mut at = 0;
    for line in start
        .split_inclusive(|&byte| byte == b'\n' || byte == b'\r')
        .take(40)
    {
        let text = String::from_utf8_lossy(line);
        if text.trim_start().starts_with(['{', '[']) {
            return None;
        }
        for separator in [',', ';', '\t', '|'] {
            let cells: Vec<_> = text.split(separator).map(plain).collect();
            if cells.len() > 1
                && cells.iter().any(|cell| {
                    cell == "eventname" || cell == "eventsource" || holds_whole_records(cell)
                })
            {
                return Some((at, separator as u8));
            }
        }
        at += line.len();
    }
    None
}

/// Stops a row that never ends.
struct Metered<'m> {
    reader: &'m mut dyn Read,
    row_bytes: &'m Cell<usize>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.row_bytes.set(self.row_bytes.get() + count);
        if self.row_bytes.get() > MAX_RECORD_BYTES {
            Err(io::Error::other(too_large()))
        } else {
            Ok(count)
        }
    }
}

pub(super) fn read(reader: &mut dyn Read, separator: u8, tally: &mut Tally<'_>) {
    let row_bytes = Cell::new(0);
    let table = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(Metered {
            reader,
            row_bytes: &row_bytes,
        });
    let mut headers = Vec::new();
    for row in table.into_byte_records() {
        let row = match row {
            Ok(row) => row,
            Err(error) => {
                return tally.fault(if let csv::ErrorKind::Io(error) = error.kind() {
                    explain_io(error)
                } else {
                    error.to_string()
                });
            }
        };
        let cells: Vec<_> = row
            .iter()
            .map(|cell| String::from_utf8_lossy(cell.trim_ascii()))
            .collect();
        if cells.iter().all(|cell| cell.is_empty() || cell == "```") {
            continue;
        }
        row_bytes.set(0);
        if headers.is_empty() {
            headers = cells.iter().map(|cell| plain(cell)).collect();
            let has = |wanted: &str| headers.iter().any(|header| header == wanted);
            tally.recognised = has("eventname") || has("eventsource");
            if has("eventsource") && !has("eventname") {
                return tally.fault("the table has no event name column; export all columns");
            } else if has("eventname") && !has("errorcode") {
                return tally
                    .fault("the table has no error code column, so failures would look like successes; export all columns");
            } else if has("eventname") && !has("errormessage") {
                tally.note(NO_MESSAGES);
            }
        } else if let Some((_, whole)) = headers
            .iter()
            .zip(&cells)
            .find(|(header, cell)| holds_whole_records(header) && cell.starts_with('{'))
        {
            envelope::read_embedded(whole, tally, 1);
        } else if cells
            .iter()
            .map(|cell| plain(cell))
            .eq(headers.iter().cloned())
        {
            // Pages that were joined repeat the header.
        } else if cells.len() < headers.len()
            && headers[cells.len()..]
                .iter()
                .any(|header| !header.is_empty())
            || cells
                .iter()
                .skip(headers.len())
                .any(|cell| !cell.is_empty())
        {
            let line = row.position().map_or(0, csv::Position::line);
            tally.fault(format!(
                "row {line} has {} cells where the header has {}; export the table again",
                cells.len(),
                headers.len()
            ));
        } else {
            if headers
                .iter()
                .zip(&cells)
                .any(|(header, cell)| header == "recipientaccountid" && account_id(cell).is_none())
            {
                tally.note("A spreadsheet has rounded the account ids in a CSV, so they count as unknown. Use the file as it was downloaded.");
            }
            envelope::read_embedded(
                &row_to_json(
                    headers
                        .iter()
                        .zip(&cells)
                        .map(|(header, cell)| (header.as_str(), cell.as_ref())),
                ),
                tally,
                1,
            );
        }
    }
}

/// A record from the headers and cells of one row.
pub(super) fn row_to_json<'a>(cells: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let (mut record, mut user) = (Map::new(), None);
    for (header, cell) in cells.filter(|(_, cell)| !matches!(*cell, "" | "null" | "NULL" | "-")) {
        let header = plain(header);
        if header == "username" {
            user = Some(cell);
        }
        let Some(&key) = KEYS.iter().find(|key| key.eq_ignore_ascii_case(&header)) else {
            continue;
        };
        let is_nested = matches!(
            key,
            "userIdentity"
                | "requestParameters"
                | "responseElements"
                | "resources"
                | "tlsDetails"
                | "addendum"
        );
        let nested = is_nested
            .then(|| {
                serde_json::from_str(cell)
                    .ok()
                    .or_else(|| athena_struct(cell))
            })
            .flatten();
        let value = match nested {
            Some(value) => value,
            None if key == "recipientAccountId" => account_id(cell).into(),
            None => cell.into(),
        };
        // An absent struct may be printed with every field null.
        if !value.as_object().is_some_and(|members| {
            key != "requestParameters" && members.values().all(Value::is_null)
        }) {
            record.insert(key.into(), value);
        }
    }
    if !record.contains_key("userIdentity") {
        record.insert("userIdentity".into(), json!({"userName": user}));
        let parameters = record
            .get("resources")
            .and_then(Value::as_array)
            .map(|resources| parameters_from(resources));
        record.extend(
            parameters
                .filter(|parameters| !parameters.is_empty())
                .map(|parameters| ("requestParameters".into(), parameters.into())),
        );
    }
    Value::Object(record).to_string()
}

/// Spreadsheets drop an id's leading zeros, add `.0`, or round it to `1.11122E+11`, which leaves it unknown.
fn account_id(cell: &str) -> Option<String> {
    let digits = cell
        .trim_start_matches('\'')
        .split(['.', ','])
        .next()
        .unwrap_or_default();
    // A mask stays as it is.
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) && !cell.contains('+') {
        return Some(cell.to_owned());
    }
    (!cell.contains(['E', 'e'])).then(|| format!("{digits:0>12}"))
}

/// The console's CSV lists resources where the record had parameters.
fn parameters_from(resources: &[Value]) -> Map<String, Value> {
    let parameter = |resource| {
        let name = member(resource, "resourceName")?;
        let key = match (
            member_text(resource, "resourceType")?,
            name.as_str()?.starts_with("arn:"),
        ) {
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
    };
    resources.iter().filter_map(parameter).collect()
}
