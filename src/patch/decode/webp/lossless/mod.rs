//! Lossless WebP pictures, and the alpha planes of lossy ones (RFC 9649).

mod bits;
mod codes;
mod pixels;
mod predict;
mod transform;

use self::bits::Bits;
use self::transform::Transform;
use super::FORMAT;
use crate::Fault;
use crate::patch::decode::fault::{damaged, truncated};

/// Takes a row of pixels, each as blue, green, red and alpha.
type Rows<'a> = &'a mut dyn FnMut(&[[u8; 4]]);

/// The contents of a `VP8L` chunk.
pub(super) fn decode(stream: &[u8], size: (u32, u32), row: Rows<'_>) -> Result<(), Fault> {
    if stream[0] != 0x2F || stream[4] >> 5 != 0 {
        return Err(damaged(FORMAT, "its lossless header is wrong"));
    }
    without_header(&stream[5..], size, row)
}

fn without_header(data: &[u8], (width, height): (u32, u32), row: Rows<'_>) -> Result<(), Fault> {
    let (bits, mut size) = (&mut Bits::new(data), (width as usize, height as usize));
    let (mut transforms, mut seen) = (Vec::new(), [false; 4]);
    while bits.flag() {
        let kind = bits.number(2);
        if std::mem::replace(&mut seen[kind], true) {
            return Err(corrupt(bits));
        }
        transforms.push(Transform::read(kind, bits, &mut size)?);
    }
    let mut line = Vec::new();
    for (y, coded) in pixels::read(bits, size, true)?.chunks_exact(size.0).enumerate() {
        coded.clone_into(&mut line);
        transforms.iter_mut().rev().for_each(|transform| transform.undo(y, &mut line));
        row(bytemuck::cast_slice(&line));
    }
    Ok(())
}

/// What is read past the end looks like damage.
fn corrupt(bits: &Bits<'_>) -> Fault {
    if bits.overran() { truncated(FORMAT) } else { damaged(FORMAT, "its lossless data is corrupt") }
}

/// The contents of an `ALPH` chunk, one byte for each pixel.
pub(super) fn alpha_plane(chunk: &[u8], size: (u32, u32)) -> Result<Vec<u8>, Fault> {
    let (width, len) = (size.0 as usize, size.0 as usize * size.1 as usize);
    let (&method, data) = chunk.split_first().ok_or_else(|| truncated(FORMAT))?;
    let mut plane = match method & 3 {
        0 => data.get(..len).ok_or_else(|| truncated(FORMAT))?.to_vec(),
        1 => {
            let mut greens = Vec::new();
            without_header(data, size, &mut |row| greens.extend(row.iter().map(|pixel| pixel[1])))?;
            greens
        }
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
