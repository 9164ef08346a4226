//! A profile's tone curves, which map 0..1 to 0..1.

use super::icc::fixed;
use crate::patch::decode::bytes::big;

pub(super) enum Curve {
    /// `(a·x + b)^gamma + e` from `d` on, and `c·x + f` below it.
    Power { gamma: f64, a: f64, b: f64, c: f64, d: f64, e: f64, f: f64 },
    /// At least two evenly spaced samples.
    Table(Vec<u16>),
}

impl Curve {
    /// A `curv` or `para` element, and its length in bytes.
    pub(super) fn parse(data: &[u8]) -> Option<(Self, usize)> {
        let power = |[gamma, a, b, c, d, e, f]: [f64; 7]| Self::Power { gamma, a, b, c, d, e, f };
        let plain = |gamma| power([gamma, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
        match data.get(..4)? {
            b"curv" => match big(data, 8, 4)? as usize {
                0 => Some((plain(1.0), 12)),
                1 => Some((plain(f64::from(big(data, 12, 2)?) / 256.0), 14)),
                count @ ..=0x7FFF => {
                    Some((Self::Table(samples(&data[12..], count, 2)?), 12 + 2 * count))
                }
                _ => None,
            },
            b"para" => match big(data, 8, 2)? {
                0 => fixed(data, 12).map(|[gamma]| (plain(gamma), 16)),
                1 => fixed(data, 12).map(|[g, a, b]| (power([g, a, b, 0.0, -b / a, 0.0, 0.0]), 24)),
                2 => fixed(data, 12).map(|[g, a, b, c]| {
                    // Little CMS leaves the offset out where the base is exactly zero.
                    let (start, below) =
                        if b == 0.0 { (f64::MIN_POSITIVE, 0.0) } else { (-b / a, c) };
                    (power([g, a, b, 0.0, start, c, below]), 28)
                }),
                3 => fixed(data, 12).map(|[g, a, b, c, d]| (power([g, a, b, c, d, 0.0, 0.0]), 32)),
                4 => fixed(data, 12).map(|all| (power(all), 40)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The argument and the result are rounded to `f32`, as between the stages of Little CMS.
    pub(super) fn at(&self, x: f64) -> f64 {
        let x = f64::from(x as f32);
        let y = match *self {
            Self::Power { gamma, a, b, d, e, .. } if x >= d => {
                let base = a * x + b;
                e + if base > 0.0 { libm::pow(base, gamma) } else { 0.0 }
            }
            Self::Power { c, f, .. } => c * x + f,
            Self::Table(ref table) => {
                let (cell, rest) = locate(to_word(x), table.len());
                f64::from(between(table[cell], table[(cell + 1).min(table.len() - 1)], rest))
                    / 65535.0
            }
        };
        f64::from(y as f32)
    }
}

/// `count` samples of `size` bytes, 1 or 2, widened to 16 bits.
pub(super) fn samples(data: &[u8], count: usize, size: usize) -> Option<Vec<u16>> {
    let data = data.get(..count.checked_mul(size)?)?;
    Some(
        data.chunks_exact(size)
            .map(|sample| u16::from_be_bytes([sample[0], sample[size - 1]]))
            .collect(),
    )
}

/// 0..1 as a 16-bit sample, clamped.
pub(super) fn to_word(unit: f64) -> u16 {
    (unit * 65535.0 + 0.5) as u16
}

/// The node at or below a sample, among `nodes` even ones, and the way to the next in 65536ths.
pub(super) fn locate(word: u16, nodes: usize) -> (usize, u32) {
    let scaled = u32::from(word) * (nodes as u32 - 1);
    let position = scaled + (scaled + 0x7FFF) / 0xFFFF;
    ((position >> 16) as usize, position & 0xFFFF)
}

pub(super) fn between(low: u16, high: u16, rest: u32) -> u16 {
    (i64::from(low) + (((i64::from(high) - i64::from(low)) * i64::from(rest) + 0x8000) >> 16))
        as u16
}
