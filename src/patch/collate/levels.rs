//! The float that each byte becomes, rounded step by step as each library rounds it.

use crate::{Arithmetic, RecipeRules, Resampler};

/// For each channel, the little-endian `f32` of each byte.
pub(super) type Levels = [[[u8; 4]; 256]; 3];

pub(super) fn table(rules: &RecipeRules) -> Levels {
    let mut table = [[[0; 4]; 256]; 3];
    for (channel, levels) in table.iter_mut().enumerate() {
        for (byte, slot) in (0..=255).zip(levels) {
            *slot = level(rules, channel, byte).to_le_bytes();
        }
    }
    table
}

#[inline]
pub(super) fn level(rules: &RecipeRules, channel: usize, byte: u8) -> f32 {
    let (value, factor) = (f32::from(byte), rules.rescale.unwrap_or(1.0));
    let divisor = (1.0 / factor) as f32;
    let stats = rules.normalize.map(|n| (n.mean[channel] as f32, n.std[channel] as f32));
    let rescaled = match (rules.arithmetic, rules.resampler, stats) {
        (Arithmetic::Timm, ..) => value / divisor,
        // This backend scales the statistics up, in place of scaling the picture down.
        (_, Resampler::Torchvision, Some((mean, std))) => {
            return (value - mean * divisor) / (std * divisor);
        }
        (_, Resampler::Torchvision, None) => value * factor as f32,
        _ => (f64::from(byte) * factor) as f32,
    };
    stats.map_or(rescaled, |(mean, std)| (rescaled - mean) / std)
}
