//! LZF decompression. It depends on nothing else in the crate, so that it can be fuzzed alone.
//!
//! Compressed floats are a long series of tokens of two to four bytes each, and no predictor can
//! guess whether a literal or a match comes next. So the common tokens share one path without a
//! branch, which always copies [`WIDE`] bytes.

use std::hint::select_unpredictable as select;

/// The longest literal run.
const WIDE: usize = 32;
/// Control bytes from here up begin a match with an extra length byte.
const LONG: usize = 7 << 5;

/// Decompresses `input` into the start of `output`, and returns the length.
///
/// `None` means that `input` is not LZF or does not fit. Bytes past the length may be overwritten.
pub fn decompress(mut input: &[u8], output: &mut [u8]) -> Option<usize> {
    let mut at = 0;
    while !input.is_empty() {
        (input, at) = short_token(input, output, at).or_else(|| any_token(input, output, at))?;
    }
    Some(at)
}

/// Expands a literal, or a short match that does not overlap itself, far from both buffers' ends.
#[inline]
fn short_token<'a>(input: &'a [u8], output: &mut [u8], at: usize) -> Option<(&'a [u8], usize)> {
    let [control, after @ ..] = input.first_chunk::<{ 1 + WIDE }>()?;
    let control = usize::from(*control);
    let is_literal = control < WIDE;
    let len = select(is_literal, control + 1, (control >> 5) + 2);
    let distance = select(is_literal, len, distance(control, after[0]));
    if control >= LONG || distance < len {
        return None;
    }
    let earlier = output.get(at.checked_sub(distance)?..)?.first_chunk()?;
    let bytes = *select(is_literal, after, earlier);
    *output.get_mut(at..)?.first_chunk_mut()? = bytes;
    Some((&input[select(is_literal, control + 2, 2)..], at + len))
}

/// Expands one token, and returns the rest of the input and the new position.
fn any_token<'a>(input: &'a [u8], output: &mut [u8], at: usize) -> Option<(&'a [u8], usize)> {
    let (&control, after) = input.split_first()?;
    let control = usize::from(control);
    let (len, low, rest) = match (control, after) {
        (..WIDE, _) => {
            let (literal, rest) = after.split_at_checked(control + 1)?;
            output.get_mut(at..at + literal.len())?.copy_from_slice(literal);
            return Some((rest, at + literal.len()));
        }
        (WIDE..LONG, [low, rest @ ..]) => ((control >> 5) + 2, *low, rest),
        (LONG.., [more, low, rest @ ..]) => (usize::from(*more) + 9, *low, rest),
        _ => return None,
    };
    let mut filled = distance(control, low);
    let run = output.get_mut(at.checked_sub(filled)?..at + len)?;
    while filled < run.len() {
        let more = filled.min(run.len() - filled);
        run.copy_within(..more, filled);
        filled += more;
    }
    Some((rest, at + len))
}

fn distance(control: usize, low: u8) -> usize {
    ((control & 31) << 8 | usize::from(low)) + 1
}
