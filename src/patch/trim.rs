//! Finds a page's content within its light margins, as Nougat does.

use super::simd::{kernel, nearest_byte};
use crate::{Picture, Rect, Resampler};

/// Content is darker than this, once the page's greys are spread from 0 to 255.
const THRESHOLD: f32 = 200.0;

/// The least part of `region` that holds all its content, or all of it if it is blank.
pub(super) fn content(picture: &Picture, region: Rect, resampler: Resampler) -> Rect {
    let (width, stride) = (region.width as usize, picture.size.width as usize);
    let mut greys = vec![0; width * region.height as usize];
    let rows = picture.pixels.as_chunks().0.chunks_exact(stride).skip(region.y as usize);
    for (greys, row) in greys.chunks_exact_mut(width).zip(rows) {
        let to_grey = if resampler == Resampler::Torchvision { torchvision } else { pillow };
        to_grey(&row[region.x as usize..], greys);
    }
    let (black, white) = range(&greys);
    let is_dark =
        |&grey: &u8| f32::from(grey - black) / f32::from(white - black) * 255.0 < THRESHOLD;
    let Some(lightest) = (black..white).rfind(is_dark) else { return region };

    let (mut left, mut right, mut top, mut bottom) = (width, 0, usize::MAX, 0);
    for (y, row) in
        greys.chunks_exact(width).enumerate().filter(|(_, row)| range(row).0 <= lightest)
    {
        left = row[..left].iter().position(|&grey| grey <= lightest).unwrap_or(left);
        right += row[right..].iter().rposition(|&grey| grey <= lightest).map_or(0, |at| at + 1);
        (top, bottom) = (top.min(y), y + 1);
    }
    let [x, y, width, height] = [left, top, right - left, bottom - top].map(|n| n as u32);
    Rect { x: region.x + x, y: region.y + y, width, height }
}

kernel! {
    fn range(_s: S, greys: &[u8]) -> (u8, u8) {
        let (mut black, mut white) = (u8::MAX, 0);
        for &grey in greys {
            (black, white) = (black.min(grey), white.max(grey));
        }
        (black, white)
    }
}

kernel! {
    /// torch fuses each multiplication with its addition. In `f64` the products are exact, so it is the same.
    fn torchvision(_s: S, pixels: &[[u8; 3]], greys: &mut [u8]) {
        for (grey, &[r, g, b]) in greys.iter_mut().zip(pixels) {
            let sum = f32::from(r) * 0.2989;
            let sum = (f64::from(sum) + f64::from(g) * f64::from(0.587_f32)) as f32;
            let sum = (f64::from(sum) + f64::from(b) * f64::from(0.114_f32)) as f32;
            *grey = nearest_byte(sum.floor());
        }
    }
}

fn pillow(pixels: &[[u8; 3]], greys: &mut [u8]) {
    for (grey, pixel) in greys.iter_mut().zip(pixels) {
        let [r, g, b] = pixel.map(u32::from);
        *grey = ((19595 * r + 38470 * g + 7471 * b + 0x8000) >> 16) as u8;
    }
}
