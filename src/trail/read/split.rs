//! Finds the end of a JSON object and the commas between its own members, from which `Fields`
//! takes the values. This is the hot loop.
//!
//! It goes 64 bytes at a step. Each kind of byte that matters becomes a mask with one bit for each
//! byte of the block, the first byte lowest, and the rest is arithmetic on those masks.

use super::limits::MAX_NESTING;

const BLOCK_BYTES: usize = 64;
/// The one bit in which `[` and `{` differ, as do `]` and `}`.
const BRACKET_BIT: u8 = 0x20;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Split {
    Whole { length: usize },
    Incomplete,
    TooDeep,
}

/// One bit for each byte of a block.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Marks {
    quotes: u64,
    backslashes: u64,
    opening: u64,
    closing: u64,
    commas: u64,
}

/// Puts the places of the object's own commas in `commas`. The first byte is taken to open the
/// object, whatever it is.
pub(super) fn split(text: &[u8], commas: &mut Vec<u32>) -> Split {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1") {
        // SAFETY: the processor has the features that the function is compiled for.
        #[allow(unsafe_code)]
        return unsafe { avx2::split(text, commas) };
    }
    split_with(text, commas, portable_marks)
}

pub(super) fn portable_marks(block: &[u8; BLOCK_BYTES]) -> Marks {
    Marks {
        quotes: places_of(block, b'"', 0),
        backslashes: places_of(block, b'\\', 0),
        opening: places_of(block, b'{', BRACKET_BIT),
        closing: places_of(block, b'}', BRACKET_BIT),
        commas: places_of(block, b',', 0),
    }
}

/// Marks the bytes that equal `byte` once the bits of `fold` are set in them.
#[inline]
fn places_of(block: &[u8; BLOCK_BYTES], byte: u8, fold: u8) -> u64 {
    /// Times a byte, gives that byte eight times.
    const ONES: u64 = 0x0101_0101_0101_0101;
    const LOW_BITS: u64 = ONES * 0x7f;
    const HIGH_BITS: u64 = ONES << 7;
    /// A product with this gathers the lowest bit of each byte into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;

    let words = block.as_chunks::<8>().0;
    words.iter().enumerate().fold(0, |marks, (index, word)| {
        let folded = u64::from_le_bytes(*word) | (ONES * u64::from(fold));
        let difference = folded ^ (ONES * u64::from(byte));
        // The sum carries into the high bit of each byte that has a lower bit set.
        let zeros = !(((difference & LOW_BITS) + LOW_BITS) | difference) & HIGH_BITS;
        let gathered = (zeros >> 7).wrapping_mul(GATHER) >> 56;
        marks | (gathered << (8 * index))
    })
}

/// One body for both ways to mark a block. It is inlined so that it is compiled with the
/// processor features of its caller.
#[inline(always)]
pub(super) fn split_with(
    text: &[u8],
    commas: &mut Vec<u32>,
    marks_of: impl Fn(&[u8; BLOCK_BYTES]) -> Marks,
) -> Split {
    commas.clear();
    let mut depth = 1;
    let mut start = 1;
    // All ones if the block starts inside a string.
    let mut starts_in_string = 0_u64;
    // One if the block before ended with a backslash that escapes this block's first byte.
    let mut starts_escaped = 0_u64;
    while start < text.len() {
        let marks = match text[start..].first_chunk() {
            Some(block) => marks_of(block),
            None => {
                let mut padded = [b' '; BLOCK_BYTES];
                padded[..text.len() - start].copy_from_slice(&text[start..]);
                marks_of(&padded)
            }
        };

        // A backslash escapes the next byte, unless it is escaped itself.
        let mut escaped = std::mem::take(&mut starts_escaped);
        let mut backslashes = marks.backslashes & !escaped;
        while backslashes != 0 {
            let first = backslashes & backslashes.wrapping_neg();
            escaped |= first << 1;
            starts_escaped = first >> 63;
            backslashes &= !(first | (first << 1));
        }

        // A byte is in a string if the quotes up to it are odd in number: a running exclusive or.
        let quotes = marks.quotes & !escaped;
        let odd_quotes = [1, 2, 4, 8, 16, 32]
            .iter()
            .fold(quotes, |sum, shift| sum ^ (sum << shift));
        let in_string = odd_quotes ^ starts_in_string;
        starts_in_string = (in_string.cast_signed() >> 63).cast_unsigned();

        // `own` is the bytes that lie directly in the object: each bracket that enters or leaves
        // it flips all bits above.
        let mut brackets = (marks.opening | marks.closing) & !in_string;
        let mut own = if depth == 1 { u64::MAX } else { 0 };
        let mut end = None;
        while brackets != 0 {
            let first = brackets & brackets.wrapping_neg();
            let from_here_on = first.wrapping_neg();
            let opens = marks.opening & first != 0;
            let was_own = depth == 1;
            depth = if opens { depth + 1 } else { depth - 1 };
            let crosses = was_own != (depth == 1);
            own ^= if crosses { from_here_on } else { 0 };
            if depth == 0 || depth > MAX_NESTING {
                end = Some(if depth == 0 {
                    Split::Whole {
                        length: start + first.trailing_zeros() as usize + 1,
                    }
                } else {
                    Split::TooDeep
                });
                break;
            }
            brackets ^= first;
        }

        let mut own_commas = marks.commas & !in_string & own;
        while own_commas != 0 {
            commas.push(start as u32 + own_commas.trailing_zeros());
            own_commas &= own_commas - 1;
        }
        if let Some(end) = end {
            return end;
        }
        start += BLOCK_BYTES;
    }
    Split::Incomplete
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{
        __m256i, _mm256_cmpeq_epi8, _mm256_movemask_epi8, _mm256_or_si256, _mm256_set1_epi8,
    };

    use super::{BRACKET_BIT, Marks, Split};

    #[target_feature(enable = "avx2,bmi1")]
    pub fn split(text: &[u8], commas: &mut Vec<u32>) -> Split {
        super::split_with(text, commas, |block| {
            // SAFETY: both types are 64 bytes, and every bit pattern is valid in each.
            #[allow(unsafe_code)]
            let [low, high] = unsafe { std::mem::transmute::<[u8; 64], [__m256i; 2]>(*block) };
            let folded_low = _mm256_or_si256(low, _mm256_set1_epi8(BRACKET_BIT as i8));
            let folded_high = _mm256_or_si256(high, _mm256_set1_epi8(BRACKET_BIT as i8));
            Marks {
                quotes: places_of(low, high, b'"'),
                backslashes: places_of(low, high, b'\\'),
                opening: places_of(folded_low, folded_high, b'{'),
                closing: places_of(folded_low, folded_high, b'}'),
                commas: places_of(low, high, b','),
            }
        })
    }

    /// Marks the bytes that equal `byte` in the two halves of a block.
    #[inline]
    #[target_feature(enable = "avx2,bmi1")]
    fn places_of(low: __m256i, high: __m256i, byte: u8) -> u64 {
        let wanted = _mm256_set1_epi8(byte as i8);
        let in_low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) as u32;
        let in_high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) as u32;
        u64::from(in_low) | (u64::from(in_high) << 32)
    }
}
