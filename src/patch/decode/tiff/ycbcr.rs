//! YCbCr that is stored outside JPEG: its chroma subsampling and its conversion to RGB.

use super::tags::{FORMAT, Tags, tag};
use crate::Fault;
use crate::patch::decode::fault::damaged;

pub(super) struct YCbCr {
    /// Pixels across and down that share one chroma pair.
    pub(super) subsampling: (usize, usize),
    weights: [f32; 3],
    /// The codes of black and white for luma, then of neutral and full for each chroma.
    reference: [f32; 6],
}

impl YCbCr {
    pub(super) fn new(tags: Tags<'_>) -> Result<Self, Fault> {
        let factors = tags.list(tag::SUBSAMPLING)?;
        let [Some(across @ (1 | 2 | 4)), Some(down @ (1 | 2 | 4))] =
            [0, 1].map(|i| factors.map_or(Some(2), |f| f.get(i)))
        else {
            return Err(damaged(FORMAT, "its chroma subsampling is not 1, 2 or 4"));
        };
        Ok(Self {
            subsampling: (across as usize, down as usize),
            weights: ratios(tags, tag::LUMA_WEIGHTS, [0.299, 0.587, 0.114])?,
            reference: ratios(
                tags,
                tag::BLACK_AND_WHITE,
                [0.0, 255.0, 128.0, 255.0, 128.0, 255.0],
            )?,
        })
    }

    pub(super) fn to_rgb(&self, pixel: [u8; 3]) -> [u8; 3] {
        let [y, cb, cr] = [(0, 255.0), (1, 127.0), (2, 127.0)].map(|(i, span)| {
            (f32::from(pixel[i]) - self.reference[2 * i]) * span
                / (self.reference[2 * i + 1] - self.reference[2 * i])
        });
        let [red, green, blue] = self.weights;
        let (r, b) = (y + cr * (2.0 - 2.0 * red), y + cb * (2.0 - 2.0 * blue));
        [r, (y - red * r - blue * b) / green, b].map(|value| (value + 0.5) as u8)
    }
}

fn ratios<const N: usize>(tags: Tags<'_>, tag: u16, default: [f32; N]) -> Result<[f32; N], Fault> {
    let values = tags.list(tag)?;
    let ratio = |i: usize| {
        Some(values?.get(2 * i)? as f32 / values?.get(2 * i + 1).filter(|&below| below > 0)? as f32)
    };
    Ok(std::array::from_fn(|i| ratio(i).unwrap_or(default[i])))
}

/// Gives each pixel of a block `width` wide the chroma of its unit, which is its lumas, then Cb and Cr.
pub(super) fn spread(units: &[u8], (across, down): (usize, usize), width: usize, out: &mut [u8]) {
    let lumas = across * down;
    for (at, pixel) in out.as_chunks_mut().0.iter_mut().enumerate() {
        let (x, y) = (at % width, at / width);
        let unit = &units[(y / down * width.div_ceil(across) + x / across) * (lumas + 2)..];
        *pixel = [unit[y % down * across + x % across], unit[lumas], unit[lumas + 1]];
    }
}
