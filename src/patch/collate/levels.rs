//! The float that each byte becomes, rounded step by step as each library rounds it.

use half::{bf16, f16};

use crate::{Arithmetic, DType, Normalize, RecipeRules, Resampler};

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
    if rules.pixel_dtype() == DType::U8 {
        return [[0.0, 1.0]; 3];
    }
    let formula = Formula::of(rules);
    [0, 1, 2].map(|channel| {
        let [black, white] = [0, 255].map(|byte| f64::from(formula.level(channel, byte)));
        [black, (white - black) / 255.0]
    })
}

/// All the rules that decide a level.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Formula {
    factor: f64,
    offset: f32,
    normalize: Option<Normalize>,
    divide: Option<[f64; 3]>,
    arithmetic: Arithmetic,
    resampler: Resampler,
}

impl Formula {
    pub(super) fn of(rules: &RecipeRules) -> Self {
        let RecipeRules { normalize, divide, arithmetic, resampler, .. } = *rules;
        let (factor, offset) = (rules.rescale.unwrap_or(1.0), rules.offset as f32);
        Self { factor, offset, normalize, divide, arithmetic, resampler }
    }

    fn divisor(&self) -> f32 {
        (1.0 / self.factor) as f32
    }

    fn statistics(&self, channel: usize) -> [f32; 2] {
        self.normalize.map_or([0.0, 1.0], |n| [n.mean[channel] as f32, n.std[channel] as f32])
    }

    /// The mean and deviation in steps of a byte, not of a level.
    fn scaled_statistics(&self, channel: usize) -> [f32; 2] {
        self.statistics(channel).map(|value| value * self.divisor())
    }

    /// The shortcuts that may give this formula's levels.
    pub(super) fn shortcuts(&self, channel: usize) -> [Shortcut; 2] {
        // With 16 bits, its product with a byte is exact.
        let high = f32::from_bits((self.factor as f32).to_bits() & !0xFF);
        let factor = [high, (self.factor - f64::from(high)) as f32];
        [
            Shortcut { factor: [1.0, 0.0], statistics: self.scaled_statistics(channel) },
            Shortcut { factor, statistics: self.statistics(channel) },
        ]
    }

    #[inline]
    pub(super) fn level(&self, channel: usize, byte: u8) -> f32 {
        let (value, Self { factor, offset, .. }) = (f32::from(byte), *self);
        let [mean, std] = self.statistics(channel);
        let normalised = |rescaled: f32| (rescaled - offset - mean) / std;
        let level = match (self.arithmetic, self.resampler) {
            (Arithmetic::Timm, _) => normalised(value / self.divisor()),
            (Arithmetic::Bfloat16, _) => {
                let short = |value| bf16::from_f32(value).to_f32();
                short(short(short(value * factor as f32 - offset) - short(mean)) / short(std))
            }
            // This backend scales the statistics up, in place of scaling the picture down.
            (_, Resampler::Torchvision) if self.normalize.is_some() && offset == 0.0 => {
                standardised(value, self.scaled_statistics(channel))
            }
            (_, Resampler::Torchvision) => normalised(value * factor as f32),
            _ => normalised((f64::from(byte) * factor) as f32),
        };
        self.divide.map_or(level, |by| level / by[channel] as f32)
    }
}

/// A formula in `f32` with one division, which vectorises well.
#[derive(Clone, Copy)]
pub(super) struct Shortcut {
    /// In two parts, which together round as a division or an `f64` does.
    factor: [f32; 2],
    statistics: [f32; 2],
}

impl Shortcut {
    #[inline(always)]
    pub(super) fn level(self, byte: u8) -> f32 {
        let (value, [high, low]) = (f32::from(byte), self.factor);
        standardised(value * high + value * low, self.statistics)
    }
}

#[inline(always)]
fn standardised(value: f32, [mean, std]: [f32; 2]) -> f32 {
    (value - mean) / std
}
