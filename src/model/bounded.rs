//! Reads an input that is needed whole, within a limit.

use std::io::{self, Read};

/// Past this, an input gets all its room at once: a buffer that doubled as it grew would need far more.
const SMALL_BYTES: usize = 16 << 20;

/// `None` when there is more than `most`.
pub(crate) fn read_at_most(reader: impl Read, most: usize) -> io::Result<Option<Vec<u8>>> {
    let (mut reader, mut bytes) = (reader.take(most as u64 + 1), Vec::new());
    if reader
        .by_ref()
        .take(SMALL_BYTES as u64)
        .read_to_end(&mut bytes)?
        == SMALL_BYTES
    {
        bytes.try_reserve_exact(most)?;
        reader.read_to_end(&mut bytes)?;
    }
    Ok(Some(bytes).filter(|bytes| bytes.len() <= most))
}
