//! Reads an input that is needed whole, within a limit, and turns its bytes into text.

use std::borrow::Cow;
use std::io::{self, Read};

/// Past this, an input gets all its room at once: a buffer that doubled would need far more.
const SMALL_BYTES: usize = 16 << 20;

/// `None` when there is more than `max_bytes`.
pub(crate) fn read_at_most(reader: impl Read, max_bytes: usize) -> io::Result<Option<Vec<u8>>> {
    let mut reader = reader.take(max_bytes as u64 + 1);
    let mut bytes = Vec::new();
    let start = reader
        .by_ref()
        .take(SMALL_BYTES as u64)
        .read_to_end(&mut bytes)?;
    if start == SMALL_BYTES {
        bytes.try_reserve_exact(max_bytes)?;
        reader.read_to_end(&mut bytes)?;
    }
    Ok((bytes.len() <= max_bytes).then_some(bytes))
}

#[derive(Debug, thiserror::Error)]
#[error(
    "it is not text in UTF-8, or in UTF-16 with a byte order mark; \
     unpack an archive first, or save the file as UTF-8"
)]
pub(crate) struct NotText;

pub(crate) struct Decoded<'b> {
    pub text: Cow<'b, str>,
    /// Some bytes were not valid, and stand as U+FFFD.
    pub is_lossy: bool,
}

impl Decoded<'_> {
    /// What a report should say about the bytes that could not be read, if there were any.
    pub fn note(&self, name: &str) -> Option<String> {
        self.is_lossy.then(|| {
            let name = super::printable(name);
            format!("Some bytes of {name} are not UTF-8 and were read as \u{fffd}.")
        })
    }
}

/// UTF-8, or what a byte order mark says.
pub(crate) fn decode(bytes: &[u8]) -> Result<Decoded<'_>, NotText> {
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
    if is_binary(text.as_bytes()) {
        return Err(NotText);
    }
    Ok(Decoded { text, is_lossy })
}

/// Whether the start is full of the lowest control codes. A terminal's log may hold a few.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(1000)];
    let controls = start.iter().filter(|&&byte| byte < 7).count();
    controls > 2 + start.len() / 50
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str) -> Vec<u8> {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    #[test]
    fn only_a_byte_order_mark_changes_the_encoding() {
        assert_eq!(decode(&utf16("\u{feff}denied")).unwrap().text, "denied");
        assert_eq!(decode("\u{feff}denied".as_bytes()).unwrap().text, "denied");
        assert!(decode(&utf16("denied")).is_err());
    }

    #[test]
    fn bytes_that_are_not_utf8_are_reported() {
        let note = decode(b"caf\xe9").unwrap().note("a.log").unwrap();
        assert!(note.contains("a.log are not UTF-8"), "{note}");
        assert_eq!(decode("café".as_bytes()).unwrap().note("a.log"), None);
    }
}
