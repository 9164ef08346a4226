//! LZW, as GIF and TIFF use it.

use weezl::LzwStatus;
use weezl::decode::Decoder;

use super::fault::{damaged, truncated};
use super::memory::{LZW_RATIO, zeroed};
use crate::Fault;

/// The first `len` bytes. What follows in the stream, even its end code, does not matter.
pub(super) fn expand(
    format: &str,
    mut decoder: Decoder,
    mut input: &[u8],
    len: u64,
) -> Result<Vec<u8>, Fault> {
    if len > LZW_RATIO * input.len() as u64 {
        return Err(truncated(format));
    }
    let mut expanded = zeroed(len)?;
    let mut out = expanded.as_mut_slice();
    loop {
        let step = decoder.decode_bytes(input, out);
        (input, out) = (&input[step.consumed_in..], &mut out[step.consumed_out..]);
        match step.status {
            _ if out.is_empty() => return Ok(expanded),
            Ok(LzwStatus::Ok) => {}
            Ok(_) => return Err(truncated(format)),
            Err(_) => return Err(damaged(format, "its compressed pixels are corrupt")),
        }
    }
}
