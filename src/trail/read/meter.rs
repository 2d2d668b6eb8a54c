//! Stops a decompression bomb, by comparing the bytes that a source has with those that all its
//! layers of packaging give.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::fault::PackagingFault;
use super::limits::MAX_EXPANSION;

/// Any source may unpack to this much, however small it is.
const FREE_BYTES: u64 = 256 << 20;

/// The counts are atomic because `pipe` may inflate on another thread.
#[derive(Default)]
pub(super) struct Meter {
    packed: AtomicU64,
    unpacked: AtomicU64,
}

impl Meter {
    /// Counts what is read from the source itself.
    pub fn count_packed<R>(&self, reader: R) -> Counted<'_, R> {
        Counted {
            reader,
            meter: self,
            total: &self.packed,
        }
    }

    /// Counts what comes out of one layer of packaging.
    pub fn count_unpacked<R>(&self, reader: R) -> Counted<'_, R> {
        Counted {
            reader,
            meter: self,
            total: &self.unpacked,
        }
    }

    fn is_exceeded(&self) -> bool {
        self.unpacked.load(Relaxed) > FREE_BYTES + MAX_EXPANSION * self.packed.load(Relaxed)
    }
}

pub(super) struct Counted<'m, R> {
    reader: R,
    meter: &'m Meter,
    /// The count of the meter that this reader adds to.
    total: &'m AtomicU64,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.meter.is_exceeded() {
            return Err(io::Error::other(PackagingFault::TooMuchExpansion));
        }
        let count = self.reader.read(buffer)?;
        self.total.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
