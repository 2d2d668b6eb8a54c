//! A stored document gives back what it was given.

use std::sync::Arc;

use serde_json::json;

use super::fixtures::allow;
use crate::policy::Document;

#[test]
fn an_indented_document_is_written_as_it_was_read() {
    let value = json!({"z": ["a b", "quote \" then space", "backslash \\", " é "], "a": 1});
    let indented = serde_json::to_string_pretty(&value).unwrap();
    let document: Document = serde_json::from_str(&indented).unwrap();
    assert_eq!(document.value(), value);
    assert_eq!(serde_json::to_string_pretty(&document).unwrap(), indented);
}

#[test]
fn a_document_is_parsed_once_under_its_first_name() {
    let document = Document::from(allow("*"));
    let first = document.policy("first").unwrap();
    let second = document.policy("second").unwrap();
    assert!(Arc::ptr_eq(&first, &second));
    assert_eq!(second.name, "first");
}

#[test]
fn an_unreadable_document_has_no_policy() {
    assert!(Document::from(json!({})).policy("p").is_none());
}
