//! Lossless WebP pictures and the alpha planes of lossy ones, both decoded by image-webp.

use std::io::Cursor;

use image_webp::WebPDecoder;

use crate::Fault;
use crate::patch::decode::decoder::Rows;
use crate::patch::decode::fault::{damaged, truncated};
use crate::patch::decode::memory::zeroed;

const FORMAT: &str = "webp";

/// Gives rows of `count` channels: 3 or 4.
pub(super) fn decode(
    stream: &[u8],
    size: (u32, u32),
    count: usize,
    row: Rows<'_>,
) -> Result<(), Fault> {
    if stream[0] != 0x2F || stream[4] >> 5 != 0 {
        return Err(damaged(FORMAT, "its lossless header is wrong"));
    }
    let width = size.0 as usize;
    let mut rgb = vec![[0; 3]; width];
    for rgba in to_rgba(&stream[5..], size)?.chunks_exact(4 * width) {
        if count == 4 {
            row(rgba);
        } else {
            rgb.iter_mut().zip(rgba.as_chunks().0).for_each(|(to, &[r, g, b, _])| *to = [r, g, b]);
            row(rgb.as_flattened());
        }
    }
    Ok(())
}

/// The contents of an `ALPH` chunk, one byte for each pixel.
pub(super) fn alpha_plane(chunk: &[u8], size: (u32, u32)) -> Result<Vec<u8>, Fault> {
    let (width, len) = (size.0 as usize, size.0 as usize * size.1 as usize);
    let (&method, data) = chunk.split_first().ok_or_else(|| truncated(FORMAT))?;
    let mut plane = match method & 3 {
        0 => data.get(..len).ok_or_else(|| truncated(FORMAT))?.to_vec(),
        1 => to_rgba(data, size)?.as_chunks::<4>().0.iter().map(|pixel| pixel[1]).collect(),
        _ => return Err(damaged(FORMAT, "its alpha has an unknown compression")),
    };
    let filter = method >> 2 & 3;
    if filter != 0 {
        for at in 1..len {
            let guess = match filter {
                _ if at < width => plane[at - 1],
                _ if at % width == 0 => plane[at - width],
                1 => plane[at - 1],
                2 => plane[at - width],
                _ => {
                    let [left, above, corner] =
                        [1, width, width + 1].map(|back| i16::from(plane[at - back]));
                    (left + above - corner).clamp(0, 255) as u8
                }
            };
            plane[at] = plane[at].wrapping_add(guess);
        }
    }
    Ok(plane)
}

/// Decodes a lossless stream that has no header. The library takes only whole files, so this makes one.
fn to_rgba(data: &[u8], (width, height): (u32, u32)) -> Result<Vec<u8>, Fault> {
    let len = data.len() as u32 + 5;
    let size_and_alpha = (width - 1) | (height - 1) << 14 | 1 << 28;
    let [riff_len, len, header] =
        [len.saturating_add(12), len, size_and_alpha].map(u32::to_le_bytes);
    let file = [b"RIFF".as_slice(), &riff_len, b"WEBPVP8L", &len, &[0x2F], &header, data].concat();
    let mut rgba = zeroed(4 * u64::from(width) * u64::from(height))?;
    let decoded = WebPDecoder::new(Cursor::new(file.as_slice()))
        .and_then(|mut decoder| decoder.read_image(&mut rgba));
    decoded.map(|()| rgba).map_err(|error| damaged(FORMAT, error))
}
