//! An RGB matrix profile in 1.14 fixed point: samples to linear light, then to linear sRGB.

use std::sync::OnceLock;

/// The light of two samples at once, with the first in the low half of both the index and the entry.
/// Neighbours in a photograph are alike, so the entries in use stay in the first cache.
pub(crate) type Pairs = [u32; 1 << 16];

/// Curve values are in 0..=32767, and a row of the matrix times them cannot overflow an `i32`.
pub(crate) struct Shaper {
    pub(crate) curves: [[i32; 256]; 3],
    pub(crate) matrix: [[i32; 3]; 3],
    pairs: [OnceLock<Box<Pairs>>; 3],
}

impl Shaper {
    pub(crate) fn new(curves: [[i32; 256]; 3], matrix: [[i32; 3]; 3]) -> Self {
        Self { curves, matrix, pairs: Default::default() }
    }

    /// Made on first use. Channels with the same curve, as nearly all have, share one.
    pub(crate) fn pairs(&self, channel: usize) -> &Pairs {
        let curve = &self.curves[channel];
        let first = self.curves[..channel].iter().position(|other| other == curve);
        self.pairs[first.unwrap_or(channel)].get_or_init(|| {
            let mut pairs = Vec::with_capacity(1 << 16);
            for second in curve {
                pairs.extend(curve.iter().map(|first| (second << 16 | first) as u32));
            }
            pairs.try_into().expect("256 times 256 entries")
        })
    }
}
