//! What AWS's actions take and need. `scripts/refresh_catalog.py` writes the data and describes its lines.

use std::cmp::Ordering;
use std::io::Read;
use std::sync::LazyLock;

static TEXT: LazyLock<String> = LazyLock::new(|| {
    let mut text = String::with_capacity(3 << 20);
    let mut data = flate2::read::GzDecoder::new(&include_bytes!("actions.tsv.gz")[..]);
    data.read_to_string(&mut text)
        .expect("the embedded catalogue is gzipped text");
    text
});

/// The lines are sorted, and searching them in place spares a short run the building of an index.
fn field(key: &str, index: usize) -> Option<&'static str> {
    let (key, mut lines) = (key.to_ascii_lowercase(), TEXT.as_str());
    while !lines.is_empty() {
        let start =
            memchr::memrchr(b'\n', &lines.as_bytes()[..lines.len() / 2]).map_or(0, |at| at + 1);
        let end = start + memchr::memchr(b'\n', &lines.as_bytes()[start..])?;
        let (own, fields) = lines[start..end].split_once('\t')?;
        lines = match key.as_str().cmp(own) {
            Ordering::Less => &lines[..start],
            Ordering::Equal => return fields.split('\t').nth(index),
            Ordering::Greater => &lines[end + 1..],
        };
    }
    None
}

/// The action that authorizes an operation: `s3:ListBucket` for `ListObjectsV2`.
pub(crate) fn action_for(service: &str, operation: &str) -> Option<String> {
    let renamed = field(&format!("{service}>{operation}"), 0).map(str::to_owned);
    renamed.or_else(|| {
        Some(format!(
            "{service}:{}",
            field(&format!("{service}:{operation}"), 0)?
        ))
    })
}

/// The form of the action's main resource, with `${Name}` for each part; `*` if it takes none.
pub(crate) fn resource_form(action: &str) -> Option<&'static str> {
    field(action, 1).filter(|form| !form.is_empty())
}

pub(crate) fn takes_no_resource(action: &str) -> bool {
    resource_form(action) == Some("*")
}

pub(crate) fn passes_role(action: &str) -> bool {
    field(action, 2) == Some("P")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_found() {
        for (key, fields) in TEXT.lines().map(|line| line.split_once('\t').unwrap()) {
            assert_eq!(field(key, 0), fields.split('\t').next(), "{key}");
        }
        assert_eq!(
            action_for("s3", "ListObjectsV2").as_deref(),
            Some("s3:ListBucket")
        );
        assert_eq!(action_for("s3", "Nonsense"), None);
    }
}
