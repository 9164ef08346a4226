//! The float that each byte becomes, rounded step by step as each library rounds it.

use half::{bf16, f16};

use crate::{Arithmetic, DType, RecipeRules, Resampler};

/// For each channel, the element that each byte becomes.
pub(super) type Levels<const N: usize> = [[[u8; N]; 256]; 3];

/// `N` is the size of the pixels' type.
pub(super) fn table<const N: usize>(rules: &RecipeRules) -> Levels<N> {
    let mut table = [[[0; N]; 256]; 3];
    table.as_flattened_mut().as_flattened_mut().copy_from_slice(&elements(rules));
    table
}

fn elements(rules: &RecipeRules) -> Vec<u8> {
    let (mut levels, mut elements) = ([[0.0; 256]; 3], Vec::new());
    for (channel, levels) in levels.iter_mut().enumerate() {
        (0..=255).zip(levels).for_each(|(byte, slot)| *slot = level(rules, channel, byte));
    }
    append(levels.as_flattened(), rules.pixel_dtype(), &mut elements);
    elements
}

/// Adds `values` as elements of a tensor of pixels. Like torch, it rounds a tie to even.
pub(crate) fn append(values: &[f32], dtype: DType, elements: &mut Vec<u8>) {
    let (all, values) = (values, values.iter().copied());
    match dtype {
        DType::U8 => elements.extend(values.map(|value| value as u8)),
        DType::F16 => elements.extend(values.flat_map(|value| f16::from_f32(value).to_le_bytes())),
        DType::BF16 => {
            elements.extend(values.flat_map(|value| bf16::from_f32(value).to_le_bytes()))
        }
        _ => elements.extend_from_slice(bytemuck::cast_slice(all)),
    }
}

/// The value of one element of a tensor of pixels.
pub(super) fn value(element: &[u8], dtype: DType) -> f32 {
    match *element {
        [a, b, c, d] => f32::from_le_bytes([a, b, c, d]),
        [a, b] if dtype == DType::F16 => f16::from_le_bytes([a, b]).to_f32(),
        [a, b] => bf16::from_le_bytes([a, b]).to_f32(),
        _ => element[0].into(),
    }
}

/// Each channel's level of 0, and its rise for each step. Every normalisation is such a line.
pub(crate) fn lines(rules: &RecipeRules) -> [[f64; 2]; 3] {
    [0, 1, 2].map(|channel| {
        let [black, white] = [0, 255].map(|byte| f64::from(level(rules, channel, byte)));
        [black, (white - black) / 255.0]
    })
}

#[inline]
pub(super) fn level(rules: &RecipeRules, channel: usize, byte: u8) -> f32 {
    if rules.dtype == DType::U8 {
        return byte.into();
    }
    let (value, factor) = (f32::from(byte), rules.rescale.unwrap_or(1.0));
    let (divisor, offset) = ((1.0 / factor) as f32, rules.offset as f32);
    let stats = rules.normalize.map(|n| (n.mean[channel] as f32, n.std[channel] as f32));
    let (mean, std) = stats.unwrap_or((0.0, 1.0));
    let normalised = |rescaled: f32| (rescaled - offset - mean) / std;
    let level = match (rules.arithmetic, rules.resampler) {
        (Arithmetic::Timm, _) => normalised(value / divisor),
        (Arithmetic::Bfloat16, _) => {
            let short = |value| bf16::from_f32(value).to_f32();
            short(short(short(value * factor as f32 - offset) - short(mean)) / short(std))
        }
        // This backend scales the statistics up, in place of scaling the picture down.
        (_, Resampler::Torchvision) if stats.is_some() && offset == 0.0 => {
            (value - mean * divisor) / (std * divisor)
        }
        (_, Resampler::Torchvision) => normalised(value * factor as f32),
        _ => normalised((f64::from(byte) * factor) as f32),
    };
    rules.divide.map_or(level, |by| level / by[channel] as f32)
}
