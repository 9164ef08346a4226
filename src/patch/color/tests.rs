//! The colour kernels against their formulas, one pixel at a time.

use std::sync::Arc;

#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as test;

use super::{Converter, Scratch, Unchanged, interleave};
use crate::patch::Alpha;
use crate::patch::decode::Channels;
use crate::patch::plane::{Plane, row_of};
use crate::patch::profile::{Shaper, Transform};
use crate::patch::simd::on_each_instruction_set;

fn assert_converts(
    pixels: &[u8],
    channels: Channels,
    alpha: Alpha,
    transform: Option<Transform>,
    expected: &[u8],
) {
    let (width, transform) = (pixels.len() / channels.count(), transform.map(Arc::new));
    for rgb in on_each_instruction_set(|| {
        let (mut scratch, mut planes, mut rgb) =
            (Scratch::default(), <[Plane; 3]>::default(), Vec::new());
        planes.iter_mut().for_each(|plane| plane.reshape(width, 1));
        let mut converter = Converter::new(channels, alpha, transform.clone(), false, &mut scratch);
        converter.convert(pixels, row_of(&mut planes, 0));
        interleave(
            [0, 1, 2].map(|c| planes[if converter.is_grey() { 0 } else { c }].row(0)),
            width,
            &mut rgb,
        );
        rgb
    }) {
        assert!(rgb == expected, "{channels:?} onto {alpha:?}, {width} wide");
    }
}

#[test]
fn every_layout_and_background_follows_pillows_formulas() {
    use Channels::*;
    let mut rng = fastrand::Rng::with_seed(4);
    for channels in [Grey, GreyAlpha, Rgb, Rgba, Cmyk, CmykAlpha] {
        for (alpha, width) in [Alpha::Black, Alpha::White, Alpha::Drop]
            .into_iter()
            .cycle()
            .zip((1..70).chain([99_999; 3]))
        {
            let pixels: Vec<u8> = (0..width * channels.count()).map(|_| rng.u8(..)).collect();
            let sample = |pixel: &[u8], c: usize| {
                let at = |i: usize| u32::from(pixel[i]);
                let v = match channels {
                    Grey | GreyAlpha => at(0),
                    Rgb | Rgba => at(c),
                    Cmyk | CmykAlpha => ((255 - at(c)) * (255 - at(3)) + 127) / 255,
                };
                let a = if channels.has_alpha() && alpha != Alpha::Drop {
                    at(pixel.len() - 1)
                } else {
                    255
                };
                ((v * a + if alpha == Alpha::White { 255 * (255 - a) } else { 0 } + 127) / 255)
                    as u8
            };
            let expected: Vec<u8> = pixels
                .chunks(channels.count())
                .flat_map(|p| [0, 1, 2].map(|c| sample(p, c)))
                .collect();
            assert_converts(&pixels, channels, alpha, None, &expected);
        }
    }
}

fn with_srgb_curves(matrix: [[i32; 3]; 3]) -> Shaper {
    let linear = |v: f64| if v <= 0.04045 { v / 12.92 } else { ((v + 0.055) / 1.055).powf(2.4) };
    let curve = std::array::from_fn(|i| (16384.0 * linear(i as f64 / 255.0)).round() as i32);
    Shaper::new([curve; 3], matrix)
}

const SRGB: [[i32; 3]; 3] = [[16384, 0, 0], [0, 16384, 0], [0, 0, 16384]];
const NEARLY_SRGB: [[i32; 3]; 3] = [[16380, 7, -3], [-1, 16385, 0], [0, 2, 16382]];
const DISPLAY_P3: [[i32; 3]; 3] = [[20069, -3685, 0], [-689, 17073, 0], [-322, -1288, 17994]];
const VERY_WIDE: [[i32; 3]; 3] =
    [[33329, -11919, -5026], [-3749, 20181, -48], [-140, -2512, 19036]];

#[test]
fn matrix_profiles_follow_little_cms_whether_or_not_pixels_are_skipped() {
    let encode = |level: i32| {
        let linear = f64::from(level) / 16384.0;
        let encoded = if linear <= 0.003_130_8 {
            12.92 * linear
        } else {
            1.055 * linear.powf(1.0 / 2.4) - 0.055
        };
        ((65281 * (65535.0 * f64::from(encoded as f32) + 0.5) as u32 + (1 << 23)) >> 24) as u8
    };
    let encoded: Vec<u8> = (0..=16384).map(encode).collect();
    let mut rng = fastrand::Rng::with_seed(5);
    let pixels: Vec<u8> = (0..3 * 200_003).map(|_| rng.u8(..) >> rng.u8(..3)).collect();
    let [usual, ..] = with_srgb_curves(SRGB).curves;
    let uneven =
        Shaper::new([usual, std::array::from_fn(|i| (i * i / 4) as i32), usual], DISPLAY_P3);
    let even = [SRGB, NEARLY_SRGB, DISPLAY_P3, VERY_WIDE].map(with_srgb_curves);
    for shaper in even.into_iter().chain([uneven]) {
        let matrix = shaper.matrix;
        let sum = |p: &[u8], m: [i32; 3]| {
            (0..3).map(|c| m[c] * shaper.curves[c][usize::from(p[c])]).sum::<i32>()
        };
        let expected: Vec<u8> = (pixels.chunks(3))
            .flat_map(|p| {
                matrix.map(|m| encoded[((sum(p, m) + 8192) >> 14).clamp(0, 16384) as usize])
            })
            .collect();
        assert_eq!(expected == pixels, matrix == SRGB);
        assert_eq!(Unchanged::of(&shaper).is_some(), [SRGB, NEARLY_SRGB].contains(&matrix));
        assert_converts(
            &pixels,
            Channels::Rgb,
            Alpha::Black,
            Some(Transform::Shaper(shaper)),
            &expected,
        );
    }
}
