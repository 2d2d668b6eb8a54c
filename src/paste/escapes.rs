//! Output that was captured inside a string. `select` unescapes it to find its lines, and `unwrap`
//! to restore its quotes.

use regex::Captures;

use crate::text::pattern;

/// Undoes the escapes of text that was quoted as JSON or Go, perhaps more than once.
pub(super) fn unescape(text: &str) -> String {
    let escape = pattern!(r#"[A-Z]:\\[^ ]*|\\+(?:u([0-9a-fA-F]{4})|(["'/ntr]))"#);
    escape.replace_all(text, meaning).into_owned()
}

fn meaning(escape: &Captures<'_>) -> String {
    if let Some(digits) = escape.get(1) {
        let code = u32::from_str_radix(digits.as_str(), 16).ok();
        return code.and_then(char::from_u32).unwrap_or(' ').to_string();
    }
    match escape.get(2).map(|letter| letter.as_str()) {
        Some("n") => "\n".to_owned(),
        Some("t") => "\t".to_owned(),
        Some("r") => String::new(),
        Some(literal) => literal.to_owned(),
        // A Windows path, whose backslashes escape nothing.
        None => escape[0].to_owned(),
    }
}
