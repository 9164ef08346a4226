//! LZW, as GIF and TIFF use it.
//!
//! Each code stands for a stretch of what is already written, so the table holds only places, and
//! nearly every code is one move of a fixed length.

use super::fault::{damaged, truncated};
use super::memory::{LZW_RATIO, zeroed};
use crate::Fault;

const MAX_WIDTH: usize = 12;
const CODES: usize = 1 << MAX_WIDTH;
/// Every byte is written once before the output, so that it too is a stretch.
const ALPHABET: usize = 256;
const MOVE: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Coding {
    /// Codes start at a byte's lowest bit, and symbols have this many bits: 1 to 11.
    Gif(u8),
    /// Codes start at a byte's highest bit, and grow one code sooner.
    Tiff,
}

enum Stop {
    Short,
    Corrupt,
}

/// The first `len` bytes. What follows in the stream, even its end code, does not matter.
pub(super) fn expand(
    format: &str,
    coding: Coding,
    input: &[u8],
    len: u64,
) -> Result<Vec<u8>, Fault> {
    if len > LZW_RATIO * input.len() as u64 {
        return Err(truncated(format));
    }
    let mut out = zeroed(len + (ALPHABET + MOVE) as u64)?;
    out.iter_mut().zip(0..=255).for_each(|(out, byte)| *out = byte);
    let filled = match coding {
        Coding::Gif(bits) => fill::<false>(bits.into(), input, &mut out),
        Coding::Tiff => fill::<true>(8, input, &mut out),
    };
    filled.map_err(|stop| match stop {
        Stop::Short => truncated(format),
        Stop::Corrupt => damaged(format, "its compressed pixels are corrupt"),
    })?;
    out.truncate(out.len() - MOVE);
    out.drain(..ALPHABET);
    Ok(out)
}

fn fill<const IS_TIFF: bool>(bits: usize, input: &[u8], out: &mut [u8]) -> Result<(), Stop> {
    let (clear, end) = (1 << bits, out.len() - MOVE);
    // Each code's start and length. The last place is for the codes that a full table has no room for.
    let mut table = vec![(0, 0); CODES + 1];
    let table: &mut [(usize, usize); CODES + 1] = (&mut table[..]).try_into().expect("its length");
    (0..clear).for_each(|symbol| table[symbol] = (symbol % ALPHABET, 1));
    table[clear..clear + 2].fill((0, usize::MAX));
    let (mut newest, mut width, mut bit, mut at) = (clear + 1, bits + 1, 0_u64, ALPHABET);
    while at < end {
        let rest = &input[(bit / 8) as usize..];
        let word = match rest.first_chunk() {
            Some(&word) => word,
            None if bit + width as u64 > 8 * input.len() as u64 => return Err(Stop::Short),
            None => std::array::from_fn(|i| rest.get(i).copied().unwrap_or(0)),
        };
        let code = match IS_TIFF {
            true => (u32::from_be_bytes(word) << (bit % 8) >> (32 - width)) as usize,
            false => (u32::from_le_bytes(word) >> (bit % 8)) as usize & ((1 << width) - 1),
        };
        bit += width as u64;
        let (start, len) = table[code % CODES];
        if code < newest && len <= MOVE {
            out.copy_within(start..start + MOVE, at);
        } else if code == clear {
            (newest, width) = (clear + 1, bits + 1);
            continue;
        } else if code == clear + 1 {
            return Err(Stop::Short);
        } else if code > newest {
            return Err(Stop::Corrupt);
        } else {
            // The newest code ends with the first byte that is written here.
            let last = len.min(end - at) - 1;
            out.copy_within(start..start + last, at);
            out[at + last] = out[start + last];
        }
        newest = CODES.min(newest + 1);
        table[newest] = (at, len + 1);
        at += len;
        if (newest + usize::from(IS_TIFF)) >> width != 0 && width < MAX_WIDTH {
            // As a branch, this is not among what the next code waits for.
            std::hint::black_box(());
            width += 1;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[cfg(target_arch = "wasm32")]
    use wasm_bindgen_test::wasm_bindgen_test as test;
    use weezl::BitOrder;
    use weezl::encode::Encoder;

    use super::{Coding, expand};
    use crate::Kind;

    #[test]
    fn it_gives_what_weezl_packed_or_any_start_of_that() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..64 {
            let (coding, bits, mut encoder) = match round % 8 {
                0 => (Coding::Tiff, 8, Encoder::with_tiff_size_switch(BitOrder::Msb, 8)),
                n => (Coding::Gif(n + 1), n + 1, Encoder::new(BitOrder::Lsb, n + 1)),
            };
            let (mut bytes, longest) = (Vec::new(), 1 << (round / 8));
            while bytes.len() < 30_000 {
                bytes.extend([rng.u8(..) >> (8 - bits)].repeat(rng.usize(1..=longest)));
            }
            let packed = encoder.encode(&bytes).unwrap();
            let read = |packed, len: usize| expand("tiff", coding, packed, len as u64);
            for len in [bytes.len(), rng.usize(..bytes.len())] {
                assert!(read(&packed, len).unwrap() == bytes[..len]);
            }
            assert_eq!(read(&packed, bytes.len() + 1).unwrap_err().kind, Kind::CutShort);
            let cut = &packed[..packed.len() - 4];
            assert_eq!(read(cut, bytes.len()).unwrap_err().kind, Kind::CutShort);
        }
    }
}
