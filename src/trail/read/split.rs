//! Finds the end of a JSON object and the commas between its own members, 64 bytes at a step. This is the hot loop.

use super::MAX_NESTING;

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

/// The first byte is taken to open the object, whatever it is.
pub(super) fn split(text: &[u8], commas: &mut Vec<u32>) -> Split {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1") {
        // SAFETY: the processor has the features that the function is compiled for.
        #[allow(unsafe_code)]
        return unsafe { avx2::split(text, commas) };
    }
    split_with(text, commas, portable_marks)
}

pub(super) fn portable_marks(block: &[u8; 64]) -> Marks {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let marks = |byte: u8, fold: u8| {
        block
            .as_chunks::<8>()
            .0
            .iter()
            .enumerate()
            .fold(0, |marks, (index, word)| {
                let word = (u64::from_le_bytes(*word) | (ONES * u64::from(fold)))
                    ^ (ONES * u64::from(byte));
                let zeros = !(((word & (ONES * 0x7f)) + ONES * 0x7f) | word) & (ONES << 7);
                // The product gathers the eight high bits into the top byte.
                marks | ((zeros >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * index)
            })
    };
    // `[` and `{` differ in one bit, as do `]` and `}`.
    Marks {
        quotes: marks(b'"', 0),
        backslashes: marks(b'\\', 0),
        opening: marks(b'{', 0x20),
        closing: marks(b'}', 0x20),
        commas: marks(b',', 0),
    }
}

#[inline(always)]
pub(super) fn split_with(
    text: &[u8],
    commas: &mut Vec<u32>,
    marks_of: impl Fn(&[u8; 64]) -> Marks,
) -> Split {
    commas.clear();
    let (mut depth, mut start, mut in_string, mut escaped_first) = (1, 1, 0_u64, 0_u64);
    while start < text.len() {
        let marks = match text[start..].first_chunk() {
            Some(block) => marks_of(block),
            None => {
                let mut padded = [b' '; 64];
                padded[..text.len() - start].copy_from_slice(&text[start..]);
                marks_of(&padded)
            }
        };
        let mut escaped = std::mem::take(&mut escaped_first);
        let mut backslashes = marks.backslashes & !escaped;
        while backslashes != 0 {
            let bit = backslashes & backslashes.wrapping_neg();
            (escaped, escaped_first) = (escaped | bit << 1, bit >> 63);
            backslashes &= !(bit | bit << 1);
        }
        let inside = [1, 2, 4, 8, 16, 32]
            .iter()
            .fold(marks.quotes & !escaped, |sum, shift| sum ^ sum << shift)
            ^ in_string;
        in_string = (inside.cast_signed() >> 63).cast_unsigned();

        let mut brackets = (marks.opening | marks.closing) & !inside;
        // The bytes that lie directly in the object: each bracket that enters or leaves it flips all bits above.
        let mut own = if depth == 1 { u64::MAX } else { 0 };
        let mut end = None;
        while brackets != 0 {
            let bit = brackets & brackets.wrapping_neg();
            let was_own = depth == 1;
            depth = if marks.opening & bit != 0 {
                depth + 1
            } else {
                depth - 1
            };
            own ^= if was_own != (depth == 1) {
                bit.wrapping_neg()
            } else {
                0
            };
            if depth == 0 || depth > MAX_NESTING {
                end = Some(if depth == 0 {
                    Split::Whole {
                        length: start + bit.trailing_zeros() as usize + 1,
                    }
                } else {
                    Split::TooDeep
                });
                break;
            }
            brackets ^= bit;
        }
        let mut found = marks.commas & !inside & own;
        while found != 0 {
            commas.push(start as u32 + found.trailing_zeros());
            found &= found - 1;
        }
        if let Some(end) = end {
            return end;
        }
        start += 64;
    }
    Split::Incomplete
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{
        __m256i, _mm256_cmpeq_epi8, _mm256_movemask_epi8, _mm256_or_si256, _mm256_set1_epi8,
    };

    use super::{Marks, Split};

    #[target_feature(enable = "avx2,bmi1")]
    pub fn split(text: &[u8], commas: &mut Vec<u32>) -> Split {
        super::split_with(text, commas, |block| {
            // SAFETY: both types are 64 bytes, and every bit pattern is valid in each.
            #[allow(unsafe_code)]
            let [low, high] = unsafe { std::mem::transmute::<[u8; 64], [__m256i; 2]>(*block) };
            let marks = |low, high, byte: u8| {
                let half = |half| {
                    u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(
                        half,
                        _mm256_set1_epi8(byte as i8),
                    )) as u32)
                };
                half(low) | half(high) << 32
            };
            let (folded_low, folded_high) = (
                _mm256_or_si256(low, _mm256_set1_epi8(0x20)),
                _mm256_or_si256(high, _mm256_set1_epi8(0x20)),
            );
            Marks {
                quotes: marks(low, high, b'"'),
                backslashes: marks(low, high, b'\\'),
                opening: marks(folded_low, folded_high, b'{'),
                closing: marks(folded_low, folded_high, b'}'),
                commas: marks(low, high, b','),
            }
        })
    }
}
