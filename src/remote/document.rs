//! Policy documents as every AWS service returns them, made ready for a snapshot.

use serde_json::Value;

use crate::policy::{Document, document_from};

/// Text that is not JSON is kept as it is, so that whoever evaluates it can say what is wrong.
pub(super) fn document(text: &str) -> Document {
    let text = Value::from(text);
    let value = document_from(&text).unwrap_or(text);
    Document::from(value)
}
