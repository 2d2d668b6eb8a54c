//! Inflates gzip of any number of members. flate2's own reader drops what it inflated in the call that meets damage,
//! and with it whole records.

use std::io::{self, BufRead, BufReader, Read};

use flate2::{Decompress, FlushDecompress, Status};

const MAX_AT_ONCE: usize = 8 << 20;

/// Inflates a small, sound file of one member in one call, in two thirds of the time that streaming takes.
/// Gives the text's length, or `None` for any other file.
pub(super) fn at_once(
    inflater: &mut libdeflater::Decompressor,
    packed: &[u8],
    output: &mut Vec<u8>,
) -> Option<usize> {
    const MEMBER: &[u8] = &[0x1f, 0x8b, 8];
    let length = u32::from_le_bytes(*packed.last_chunk()?) as usize;
    // libdeflate would stop after the first member without a word.
    if length > MAX_AT_ONCE || memchr::memmem::find(packed.strip_prefix(MEMBER)?, MEMBER).is_some()
    {
        return None;
    }
    output.resize(output.len().max(length), 0);
    inflater
        .gzip_decompress(packed, output)
        .ok()
        .filter(|&count| count == length)
}

pub(super) struct Gunzip<R> {
    input: BufReader<R>,
    /// `None` between members.
    member: Option<Decompress>,
    error: Option<io::Error>,
}

impl<R: Read> Gunzip<R> {
    pub fn new(reader: R) -> Self {
        Self {
            input: BufReader::with_capacity(64 << 10, reader),
            member: None,
            error: None,
        }
    }
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        while !output.is_empty() {
            if let Some(error) = self.error.take() {
                return Err(error);
            }
            let input = self.input.fill_buf()?;
            match (input.first(), &self.member) {
                (None, None) => break,
                // Some tools pad the last member to a block.
                (Some(0 | b'\n' | b'\r'), None) => {
                    self.input.consume(1);
                    continue;
                }
                _ => {}
            }
            let member = self.member.get_or_insert_with(|| Decompress::new_gzip(15));
            let before = (member.total_in(), member.total_out());
            let status = member.decompress(input, output, FlushDecompress::None);
            let (consumed, count) = (
                (member.total_in() - before.0) as usize,
                (member.total_out() - before.1) as usize,
            );
            match status {
                Ok(Status::StreamEnd) => self.member = None,
                Ok(_) if consumed == 0 && count == 0 => {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                Ok(_) => {}
                Err(_) => {
                    self.error = Some(io::Error::new(io::ErrorKind::InvalidData, "bad gzip data"))
                }
            }
            self.input.consume(consumed);
            if count > 0 {
                return Ok(count);
            }
        }
        Ok(0)
    }
}
