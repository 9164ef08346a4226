//! Lossy WebP: one VP8 key frame (RFC 6386), a row of macroblocks at a time, with libwebp's pixels.

mod bits;
mod deblock;
mod frame;
mod parse;
mod predict;
mod tables;
mod tile;
mod transform;
mod yuv;

use bytemuck::Zeroable;

use self::frame::Frame;
use self::parse::{Macroblock, Side};
use self::predict::Predictor;
use self::tile::Tile;
use self::yuv::Converter;
use super::FORMAT;
use crate::Fault;
use crate::patch::decode::decoder::Rows;
use crate::patch::decode::fault::{damaged, truncated};
use crate::patch::decode::planar::interleave;
use crate::patch::plane::{Plane, Row, row_of};
use crate::patch::simd::kernel;

/// Gives the lines of [`planar`] as interleaved RGB.
pub(super) fn decode(data: &[u8], size: (u32, u32), row: Rows<'_>) -> Result<(), Fault> {
    let (width, mut planes, mut rgb) = (size.0 as usize, <[Plane; 3]>::default(), Vec::new());
    planes.iter_mut().for_each(|plane| plane.reshape(width, 1));
    planar(data, size, &mut |write| {
        write(row_of(&mut planes, 0));
        rgb.clear();
        interleave(planes.each_ref().map(|plane| plane.row(0)), width, &mut rgb);
        row(&rgb);
    })
}

/// Writes one row as red, green and blue.
type Write<'a> = &'a mut dyn FnMut(Row<'_>);

/// Gives each line of a frame whose size is at least 1 x 1.
pub(super) fn planar(
    data: &[u8],
    size: (u32, u32),
    line: &mut dyn FnMut(Write<'_>),
) -> Result<(), Fault> {
    // A key frame that is shown, of version 0 to 3.
    if !matches!(data, [tag, _, _, 0x9D, 0x01, 0x2A, ..] if tag & 0x19 == 0x10) {
        return Err(damaged(FORMAT, "its lossy header is wrong"));
    }
    let mut frame = Frame::parse(data).ok_or_else(|| truncated(FORMAT))?;
    let (width, height) = (size.0 as usize, size.1 as usize);
    let (columns, bands) = (width.div_ceil(16), height.div_ceil(16));
    let mut tiles = vec![Tile::zeroed(); columns.next_multiple_of(2)];
    let mut sides = vec![Side::default(); columns];
    let (mut predictor, mut converter) = (Predictor::new(columns), Converter::new(width));
    let mut block = Macroblock::default();
    let filter = if frame.simple_filter {
        deblock::macroblock::<true>
    } else {
        deblock::macroblock::<false>
    };

    for band in 0..bands {
        let partition = band % frame.partitions.len();
        let mut left = Side::default();
        for (x, above) in sides.iter_mut().enumerate() {
            read(&mut block, &mut frame, partition, above, &mut left);
            let segment = &frame.segments[block.segment];
            let (before, rest) = tiles.split_at_mut(x);
            let tile = &mut rest[0];
            tile.luma.copy_within(16.., 0);
            tile.chroma.copy_within(8.., 0);
            rebuild(&mut predictor, &mut block, (x, band), tile);
            if let Some(strength) = segment.strengths[usize::from(block.luma.is_none())] {
                filter(
                    strength,
                    block.luma.is_none() || block.with_any != 0,
                    before.last_mut(),
                    band > 0,
                    tile,
                );
            }
        }
        if frame.modes.overran || frame.partitions[partition].overran {
            return Err(truncated(FORMAT));
        }
        let end = if band + 1 == bands { height } else { 16 * band + 16 - Tile::KEPT };
        for y in (16 * band).saturating_sub(Tile::KEPT)..end {
            let far = if y % 2 == 0 {
                (y / 2).saturating_sub(1)
            } else {
                (y / 2 + 1).min((height - 1) / 2)
            };
            let [near, far] = [y / 2, far].map(|chroma| chroma + Tile::KEPT - 8 * band);
            line(&mut |to| converter.row(&tiles, y + Tile::KEPT - 16 * band, near, far, to));
        }
    }
    Ok(())
}

kernel! {
    /// No vectors here, but each decision counts leading zeros and shifts, which the instruction set does sooner.
    fn read(_s: S, block: &mut Macroblock, frame: &mut Frame<'_>, partition: usize, above: &mut Side, left: &mut Side) {
        block.read_modes(frame, above, left);
        let segment = &frame.segments[block.segment];
        block.read_coefficients(&mut frame.partitions[partition], &frame.tokens, segment, above, left);
    }
}

kernel! {
    fn rebuild(s: S, predictor: &mut Predictor, block: &mut Macroblock, place: (usize, usize), tile: &mut Tile) {
        predictor.rebuild(s, block, place, tile);
    }
}
