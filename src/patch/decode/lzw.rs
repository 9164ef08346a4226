//! LZW, as GIF and TIFF use it.

use weezl::LzwStatus;
use weezl::decode::Decoder;

use super::{damaged, truncated};
use crate::Fault;

/// Fills `out`. What follows in the stream, even its end code, does not matter.
pub(super) fn fill(
    format: &str,
    mut decoder: Decoder,
    mut input: &[u8],
    mut out: &mut [u8],
) -> Result<(), Fault> {
    loop {
        let step = decoder.decode_bytes(input, out);
        (input, out) = (&input[step.consumed_in..], &mut out[step.consumed_out..]);
        match step.status {
            _ if out.is_empty() => return Ok(()),
            Ok(LzwStatus::Ok) => {}
            Ok(_) => return Err(truncated(format)),
            Err(_) => return Err(damaged(format, "its compressed pixels are corrupt")),
        }
    }
}
