//! JSON inside a paste: Terraform's `-json`, structured logs, CloudTrail records and decoded authorization messages.

use serde_json::Value;

use super::block::Block;
use super::line::{self, Frame, Line};
use crate::message;
use crate::text::{member, member_text, printable};

const MAX_DOCUMENT_LINES: usize = 5000;

/// Takes the JSON documents out of the lines. Those that are mere log entries go back in as their text.
pub(super) fn extract(lines: Vec<Line<'_>>) -> (Vec<Line<'_>>, Vec<Block>) {
    let (mut plain, mut blocks) = (Vec::new(), Vec::new());
    let mut at = 0;
    // Bounds the work on text that only looks like the start of JSON, again and again.
    let mut attempts = 200;
    while at < lines.len() {
        let first = &lines[at];
        let Some((document, length)) = document_at(&lines[at..], &mut attempts) else {
            plain.push(first.clone());
            at += 1;
            continue;
        };
        at += length;
        let block = Block {
            line: first.number,
            last_line: lines[at - 1].number,
            is_framed: true,
            ..Block::default()
        };
        if let Some(symptom) = message::from_decoded(&document) {
            blocks.push(Block {
                symptom: Some(symptom),
                ..block
            });
        } else if is_trail(&document) {
            blocks.push(Block {
                symptom: Some(Default::default()),
                record: Some(document.to_string()),
                ..block
            });
        } else if let Some(diagnostic) = member(&document, "diagnostic") {
            blocks.extend(from_diagnostic(diagnostic).map(|symptom| Block {
                symptom: Some(symptom),
                ..block
            }));
        } else {
            let mut entries = Vec::new();
            flatten(&document, &mut entries);
            for entry in entries {
                let parts = entry.split('\n').enumerate();
                plain.extend(parts.map(|(index, part)| Line {
                    is_entry: index == 0,
                    width: 0,
                    ..line::owned(line::strip(first.number, part))
                }));
            }
            plain.push(Line {
                text: "".into(),
                frame: Frame::Edge,
                number: lines[at - 1].number,
                ..first.clone()
            });
        }
    }
    (plain, blocks)
}

fn document_at(lines: &[Line<'_>], attempts: &mut u32) -> Option<(Value, usize)> {
    let first = lines[0].text.trim();
    if !(first.starts_with("{\"")
        || first.starts_with("[{")
        || first.starts_with("{ ")
        || first == "{"
        || first == "[")
    {
        return None;
    }
    match serde_json::from_str(first.trim_end_matches(',')) {
        Ok(document) => return Some((document, 1)),
        Err(error) if error.is_eof() && *attempts > 0 => {}
        Err(_) => return None,
    }
    let text = lines
        .iter()
        .take(MAX_DOCUMENT_LINES)
        .map(|line| line.text.as_ref())
        .collect::<Vec<_>>()
        .join("\n");
    let mut documents = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
    let document = documents.next().and_then(Result::ok);
    *attempts -= u32::from(document.is_none());
    Some((
        document?,
        text[..documents.byte_offset()].matches('\n').count() + 1,
    ))
}

fn is_trail(document: &Value) -> bool {
    let inner = ["Records", "Events", "detail"]
        .into_iter()
        .find_map(|key| member(document, key))
        .unwrap_or(document);
    let record = inner.get(0).unwrap_or(inner);
    member(record, "CloudTrailEvent").is_some()
        || member(record, "eventName").is_some() && member(record, "eventTime").is_some()
}

fn from_diagnostic(diagnostic: &Value) -> Option<crate::model::Symptom> {
    let part = |key| member_text(diagnostic, key).unwrap_or_default();
    let address =
        member_text(diagnostic, "address").filter(|address| !address.starts_with("provider"));
    let place = address
        .map(|address| format!(" with {address},"))
        .unwrap_or_default();
    let source = member(diagnostic, "snippet")
        .and_then(|snippet| member_text(snippet, "context"))
        .map(|context| format!(" in {context}:"));
    let mut symptom = message::from_text(&format!(
        "Error: {} {}{place}{}",
        part("summary"),
        part("detail"),
        source.unwrap_or_default()
    ));
    symptom.facts.address = address.map(|address| printable(address).into_owned());
    symptom.facts.file = diagnostic
        .pointer("/range/filename")
        .and_then(Value::as_str)
        .map(|file| printable(file).into_owned());
    symptom.facts.line = diagnostic
        .pointer("/range/start/line")
        .and_then(Value::as_u64);
    (part("severity") != "warning").then_some(symptom)
}

/// One line of text for an object, or one for each of the objects that it lists.
fn flatten(value: &Value, entries: &mut Vec<String>) {
    fn words(key: &str, value: &Value, text: &mut String, entries: &mut Vec<String>) {
        let key = key.to_ascii_lowercase();
        match value {
            Value::Object(members) => members
                .iter()
                .for_each(|(key, member)| words(key, member, text, entries)),
            Value::Array(items) if items.iter().all(Value::is_object) => {
                items.iter().for_each(|item| flatten(item, entries))
            }
            Value::Array(items) if !key.contains("trace") => items
                .iter()
                .for_each(|item| words(&key, item, text, entries)),
            Value::String(_)
                if key.contains("time")
                    || key.contains("stack")
                    || key.contains("level")
                    || key == "ts" => {}
            Value::String(word)
                if key.ends_with("message")
                    || ["msg", "error", "err", "log"].contains(&key.as_str()) =>
            {
                text.extend([word, " "]);
            }
            Value::String(word)
                if ["code", "errorcode", "errortype", "__type"].contains(&key.as_str()) =>
            {
                text.extend(["Code: ", word, " "])
            }
            Value::String(word) => text.extend([&key, "=", word, " "]),
            _ => {}
        }
    }
    let mut text = String::new();
    // The progress lines of `terraform -json` repeat themselves in their other fields.
    let is_progress = member(value, "hook").is_some() || member(value, "change").is_some();
    words(
        "message",
        member(value, "@message")
            .filter(|_| is_progress)
            .unwrap_or(value),
        &mut text,
        entries,
    );
    entries.push(text);
}

/// Undoes the escapes of text that was quoted as JSON or Go, perhaps more than once.
pub(super) fn unescape(text: &str) -> String {
    let escape = crate::text::pattern!(r#"[A-Z]:\\[^ ]*|\\+(?:u([0-9a-fA-F]{4})|(["'/ntr]))"#);
    let plain = escape.replace_all(text, |found: &regex::Captures<'_>| {
        match (found.get(1), found.get(2).map(|letter| letter.as_str())) {
            (Some(code), _) => u32::from_str_radix(code.as_str(), 16)
                .ok()
                .and_then(char::from_u32)
                .unwrap_or(' ')
                .to_string(),
            (_, Some("n")) => "\n".into(),
            (_, Some("t")) => "\t".into(),
            (_, Some("r")) => String::new(),
            (_, Some(quote)) => quote.into(),
            // A Windows path.
            (None, None) => found[0].into(),
        }
    });
    plain.into_owned()
}
