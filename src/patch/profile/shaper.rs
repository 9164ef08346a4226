//! An RGB matrix profile in 1.14 fixed point: samples to linear light, then to linear sRGB.

use std::sync::OnceLock;

/// The light of two samples at once, with the first in the low half of both the index and the entry.
/// Neighbours in a photograph are alike, so the entries in use stay in the first cache.
pub(crate) type Pairs = [u32; 1 << 16];

/// Curve values are in 0..=32767, and a row of the matrix times them cannot overflow an `i32`.
pub(crate) struct Shaper {
    pub(crate) curves: [[i32; 256]; 3],
    pub(crate) matrix: [[i32; 3]; 3],
    /// For each channel, the first with the same curve. Nearly always, all three have one.
    twins: [usize; 3],
    pairs: [OnceLock<Box<Pairs>>; 3],
    /// Each curve's low bytes and its high ones.
    #[cfg(target_arch = "x86_64")]
    pub(crate) bytes: Box<[[[u8; 256]; 2]; 3]>,
}

impl Shaper {
    pub(crate) fn new(curves: [[i32; 256]; 3], matrix: [[i32; 3]; 3]) -> Self {
        let twins =
            [0, 1, 2].map(|c| (0..c).find(|&first| curves[first] == curves[c]).unwrap_or(c));
        Self {
            curves,
            matrix,
            twins,
            pairs: Default::default(),
            #[cfg(target_arch = "x86_64")]
            bytes: Box::new(
                curves.map(|curve| [0, 8].map(|bit| curve.map(|it| (it >> bit) as u8))),
            ),
        }
    }

    /// Made on first use.
    pub(crate) fn pairs(&self, channel: usize) -> &Pairs {
        let curve = &self.curves[channel];
        self.pairs[self.twins[channel]].get_or_init(|| {
            let mut pairs = Vec::with_capacity(1 << 16);
            for second in curve {
                pairs.extend(curve.iter().map(|first| (second << 16 | first) as u32));
            }
            pairs.try_into().expect("256 times 256 entries")
        })
    }
}
