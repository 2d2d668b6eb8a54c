//! Reads the first bytes of a file, from which `decoder` and `unpack` tell what it is.

use std::io::{self, Read};

/// What follows the first bytes. An error that came while peeking is given at its own place in
/// the stream, so that the bytes before it are still read.
pub(super) struct Rest<R> {
    reader: R,
    error: Option<io::Error>,
}

impl<R> Rest<R> {
    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }
}

impl<R: Read> Read for Rest<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.error.take() {
            Some(error) => Err(error),
            None => self.reader.read(buffer),
        }
    }
}

/// Reads until the buffer is full or the reader ends, and gives the count.
pub(super) fn peek<R: Read>(mut reader: R, buffer: &mut [u8]) -> (usize, Rest<R>) {
    let mut filled = 0;
    let mut error = None;
    while filled < buffer.len() && error.is_none() {
        match reader.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => error = Some(cause),
        }
    }
    (filled, Rest { reader, error })
}
