//! Inflates gzip of any number of members, for `decoder` and `unpack`. flate2's own reader drops
//! what it inflated in the call that meets damage, and with it whole records.

use std::io::{self, BufRead, BufReader, Read};

use flate2::{Decompress, FlushDecompress, Status};

const MAX_BYTES_AT_ONCE: usize = 8 << 20;
const INPUT_BYTES: usize = 64 << 10;
/// The largest window that deflate has.
const WINDOW_BITS: u8 = 15;
const MAGIC: &[u8] = &[0x1f, 0x8b];
/// The magic number, and the code for deflate.
const MEMBER_START: &[u8] = &[0x1f, 0x8b, 8];

pub(super) fn is_gzip(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}

/// Inflates a small, sound file of one member in one call, in two thirds of the time that
/// streaming takes. Gives the text's length, or `None` for any other file.
pub(super) fn at_once(
    inflater: &mut libdeflater::Decompressor,
    packed: &[u8],
    output: &mut Vec<u8>,
) -> Option<usize> {
    // A member ends with the length of its text.
    let length = u32::from_le_bytes(*packed.last_chunk()?) as usize;
    if length > MAX_BYTES_AT_ONCE {
        return None;
    }
    // libdeflate would stop after the first member without a word.
    if memchr::memmem::find(packed.strip_prefix(MEMBER_START)?, MEMBER_START).is_some() {
        return None;
    }
    output.resize(output.len().max(length), 0);
    inflater
        .gzip_decompress(packed, output)
        .ok()
        .filter(|&count| count == length)
}

/// Inflates as it is read.
pub(super) struct Gunzip<R> {
    input: BufReader<R>,
    /// `None` between members.
    member: Option<Decompress>,
    /// Damage that is reported once the text before it has been handed over.
    error: Option<io::Error>,
}

impl<R: Read> Gunzip<R> {
    pub fn new(reader: R) -> Self {
        Self {
            input: BufReader::with_capacity(INPUT_BYTES, reader),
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
            let member = self
                .member
                .get_or_insert_with(|| Decompress::new_gzip(WINDOW_BITS));
            let in_before = member.total_in();
            let out_before = member.total_out();
            let status = member.decompress(input, output, FlushDecompress::None);
            let consumed = (member.total_in() - in_before) as usize;
            let produced = (member.total_out() - out_before) as usize;
            match status {
                Ok(Status::StreamEnd) => self.member = None,
                Ok(_) if consumed == 0 && produced == 0 => {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                Ok(_) => {}
                Err(_) => {
                    self.error = Some(io::Error::new(io::ErrorKind::InvalidData, "bad gzip data"));
                }
            }
            self.input.consume(consumed);
            if produced > 0 {
                return Ok(produced);
            }
        }
        Ok(0)
    }
}
