//! The steps that mix a pixel's channels.

use super::{blend, whole};
use crate::patch::simd::kernel;

/// Pillow's mode `L`.
#[inline(always)]
fn grey(red: u8, green: u8, blue: u8) -> u32 {
    (u32::from(red) * 19595 + u32::from(green) * 38470 + u32::from(blue) * 7471 + 0x8000) >> 16
}

pub(super) fn mean_grey([red, green, blue]: [&mut [u8]; 3]) -> u8 {
    // The greys of this many fit 32 bits.
    const MOST: usize = 1 << 24;
    let parts = red.chunks(MOST).zip(green.chunks(MOST)).zip(blue.chunks(MOST));
    let sum: u64 =
        parts.map(|((red, green), blue)| u64::from(sum_of_greys(red, green, blue))).sum();
    (sum as f64 / red.len() as f64 + 0.5) as u8
}

kernel! { widest:
    fn sum_of_greys(_s: S, red: &[u8], green: &[u8], blue: &[u8]) -> u32 {
        let mut sum = 0_u32;
        for ((&r, &g), &b) in red.iter().zip(green).zip(blue) {
            sum = sum.wrapping_add(grey(r, g, b));
        }
        sum
    }
}

kernel! { widest:
    pub(super) fn saturate(_s: S, planes: [&mut [u8]; 3], factor: f32) {
        let [red, green, blue] = planes;
        for ((r, g), b) in red.iter_mut().zip(green).zip(blue) {
            let grey = grey(*r, *g, *b) as u8;
            (*r, *g, *b) = (blend(grey, *r, factor), blend(grey, *g, factor), blend(grey, *b, factor));
        }
    }
}

kernel! { widest:
    /// Adds `shift` to the hue of Pillow's HSV, whose three bytes lose some of each colour.
    pub(super) fn turn_hue(_s: S, planes: [&mut [u8]; 3], shift: u8) {
        let [red, green, blue] = planes;
        for ((r, g), b) in red.iter_mut().zip(green).zip(blue) {
            let (hue, saturation, value) = to_hsv(*r, *g, *b);
            (*r, *g, *b) = to_rgb(hue.wrapping_add(shift.into()) & 255, saturation, value);
        }
    }
}

/// Pillow rounds to single precision between some steps and not others, and each shows in a few colours.
#[inline(always)]
fn to_hsv(r: u8, g: u8, b: u8) -> (u32, u32, u8) {
    let (most, least) = (r.max(g).max(b), r.min(g).min(b));
    let (start, ahead, behind) = match (r == most, g == most) {
        (true, _) => (0.0_f32, b, g),
        (_, true) => (2.0, r, b),
        _ => (4.0, g, r),
    };
    let spread = f32::from((most - least).max(1));
    let (ahead, behind) = (f32::from(most - ahead) / spread, f32::from(most - behind) / spread);
    let sixths = (f64::from(start) + f64::from(ahead) - f64::from(behind)) as f32;
    let turns = f64::from(sixths) / 6.0 + 1.0;
    let hue = whole(f64::from((turns - turns.floor()) as f32) * 255.0);
    let saturation = f32::from(most - least) / f32::from(most.max(1));
    (hue, whole(f64::from(saturation) * 255.0), most)
}

#[inline(always)]
fn to_rgb(hue: u32, saturation: u32, value: u8) -> (u8, u8, u8) {
    // It is `hue * 6 / 255`.
    let sixth = (hue * 1543) >> 16;
    let within = (hue * 6 - sixth * 255) as i32 as f32 / 255.0;
    let saturation = saturation as i32 as f32 / 255.0;
    let low = lowered(value, saturation.into());
    let falling = f64::from(saturation * within);
    let rising = f64::from(saturation) * (1.0 - f64::from(within));
    let middle = lowered(value, if sixth & 1 == 1 { falling } else { rising });
    let sixth = if sixth == 6 { 0 } else { sixth };
    (
        pick(sixth == 0 || sixth == 5, sixth == 1 || sixth == 4, [value, middle, low]),
        pick(sixth == 1 || sixth == 2, sixth == 0 || sixth == 3, [value, middle, low]),
        pick(sixth == 3 || sixth == 4, sixth == 2 || sixth == 5, [value, middle, low]),
    )
}

#[inline(always)]
fn lowered(value: u8, share: f64) -> u8 {
    whole(f64::from(value) * (1.0 - share) + 0.5) as u8
}

/// By masks, since a branch would keep the loop from being vectorised.
#[inline(always)]
fn pick(is_high: bool, is_middle: bool, [high, middle, low]: [u8; 3]) -> u8 {
    let (is_high, is_middle) =
        (u8::from(is_high).wrapping_neg(), u8::from(is_middle).wrapping_neg());
    high & is_high | middle & is_middle | low & !(is_high | is_middle)
}
