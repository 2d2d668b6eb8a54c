//! Cuts a message into its parts, for the rooms that compare messages, show them or decode them.

use crate::text::pattern;

/// The part of a pasted error that the service wrote, without what the AWS CLI put before it.
pub(crate) fn service_words(text: &str) -> &str {
    let words = match text.split_once(" operation:") {
        Some((_, words)) if text.starts_with("An error occurred (") => words,
        _ => text,
    };
    without_trailer(words).trim()
}

/// The message without the ending that identifies one request.
pub(crate) fn without_trailer(message: &str) -> &str {
    let trailer = pattern!(r" ?Encoded authorization failure message| Go to https://| \(Service: ");
    match trailer.find(message) {
        Some(found) => &message[..found.start()],
        None => message,
    }
}

/// EC2's encoded authorization message, if the text holds one.
pub(crate) fn encoded_message(text: &str) -> Option<&str> {
    let encoded = pattern!(r"Encoded authorization failure message: ?([A-Za-z0-9_-]+)");
    let found = encoded.captures(text)?;
    Some(found.get(1)?.as_str())
}
