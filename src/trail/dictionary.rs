//! Numbers for values that repeat. Both types compare the values themselves; the hash only finds
//! where to look.

use foldhash::HashMap;
use polars::prelude::DataFrame;

use super::frame::{frame_of, text_column};

/// Stands between the parts of a key. It occurs in no UTF-8 text.
const BETWEEN: u8 = 0xff;
/// What a key costs beside its bytes.
const ENTRY_BYTES: usize = 48;

/// What was worked out from some bytes, so that it need not be again.
#[derive(Default)]
pub(super) struct Memo<T> {
    known: HashMap<Box<[u8]>, T>,
    /// Reused, so that a hit allocates nothing.
    key: Vec<u8>,
    pub bytes: usize,
}

impl<T: Copy> Memo<T> {
    #[inline]
    pub fn get<'p>(&mut self, parts: impl IntoIterator<Item = &'p [u8]>) -> Option<T> {
        self.key.clear();
        for part in parts {
            self.key.extend_from_slice(part);
            self.key.push(BETWEEN);
        }
        self.known.get(self.key.as_slice()).copied()
    }

    /// Remembers the value for the parts that `get` was last asked for.
    pub fn answer(&mut self, value: T) -> T {
        self.bytes += self.key.len() + ENTRY_BYTES;
        self.known.insert(self.key.as_slice().into(), value);
        value
    }
}

/// Rows of text, each kept once and numbered from 0.
#[derive(Default)]
pub(super) struct Dictionary<const N: usize>(Memo<u32>);

impl<const N: usize> Dictionary<N> {
    #[inline]
    pub fn code(&mut self, values: [&str; N]) -> u32 {
        match self.0.get(values.map(str::as_bytes)) {
            Some(code) => code,
            None => self.0.answer(self.0.known.len() as u32),
        }
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// A row's number is its code.
    pub fn into_frame(self, names: [&str; N]) -> DataFrame {
        let mut rows = vec![[""; N]; self.0.known.len()];
        for (key, &code) in &self.0.known {
            let mut start = 0;
            for (value, end) in rows[code as usize]
                .iter_mut()
                .zip(memchr::memchr_iter(BETWEEN, key))
            {
                *value = std::str::from_utf8(&key[start..end]).expect("the parts were text");
                start = end + 1;
            }
        }
        let columns = (0..N).map(|at| text_column(names[at], rows.iter().map(|row| row[at])));
        frame_of(columns.collect())
    }
}
