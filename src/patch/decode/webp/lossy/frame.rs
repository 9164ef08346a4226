//! A key frame's header: its partitions, quantisers, filter strengths and token probabilities.

use std::array::from_fn;

use super::bits::Bits;
use super::deblock::Strength;
use super::tables::{AC_STEPS, BANDS, DC_STEPS, TOKEN_UPDATES, TOKENS};
use crate::patch::decode::bytes::little;

/// One block kind's token probabilities, by position and context.
pub(super) type Probabilities = [[[u8; 11]; 3]; 17];

pub(super) struct Frame<'a> {
    /// The partition that holds the prediction modes, and those that hold the coefficients.
    pub(super) modes: Bits<'a>,
    pub(super) partitions: Vec<Bits<'a>>,
    pub(super) segments: [Segment; 4],
    pub(super) segment_tree: Option<[u8; 3]>,
    pub(super) skip_probability: Option<u8>,
    pub(super) simple_filter: bool,
    pub(super) tokens: Box<[Probabilities; 4]>,
}

/// Each quantiser is a DC step and an AC step.
pub(super) struct Segment {
    pub(super) luma: [i16; 2],
    pub(super) luma_dc: [i16; 2],
    pub(super) chroma: [i16; 2],
    /// For macroblocks that are predicted whole, and in sub-blocks.
    pub(super) strengths: [Option<Strength>; 2],
}

impl<'a> Frame<'a> {
    /// `None` if the data ends first.
    pub(super) fn parse(data: &'a [u8]) -> Option<Self> {
        let (first, rest) = data.get(10..)?.split_at_checked(little(data, 0, 3)? as usize >> 5)?;
        let mut bits = Bits::new(first);
        // The colour space and the clamping type, which change nothing.
        bits.number(2);

        let segmented = bits.flag();
        let (mut absolute, mut quantisers, mut levels, mut segment_tree) =
            (segmented, [0; 4], [0; 4], None);
        if segmented {
            let has_map = bits.flag();
            if bits.flag() {
                absolute = bits.flag();
                quantisers = from_fn(|_| bits.optional(7));
                levels = from_fn(|_| bits.optional(6));
            }
            segment_tree =
                has_map.then(|| from_fn(|_| if bits.flag() { bits.number(8) as u8 } else { 255 }));
        }

        let (simple_filter, level, sharpness) = (bits.flag(), bits.number(6), bits.number(3));
        let has_deltas = bits.flag() && bits.flag();
        // Four by reference frame, then four by mode. A key frame uses the first of each.
        let deltas: [i32; 8] = from_fn(|_| if has_deltas { bits.optional(6) } else { 0 });

        let (sizes, mut rest) = rest.split_at_checked(3 * ((1 << bits.number(2)) - 1))?;
        let sized = sizes
            .chunks_exact(3)
            .map(|size| rest.split_off(..little(size, 0, 3)? as usize).map(Bits::new));
        let mut partitions = sized.collect::<Option<Vec<_>>>()?;
        partitions.push(Bits::new(rest));

        let quantiser = bits.number(7);
        let [luma_dc, second_dc, second_ac, chroma_dc, chroma_ac] = from_fn(|_| bits.optional(4));
        let segments = from_fn(|index| {
            let own =
                |frame: i32, segment: [i32; 4]| segment[index] + if absolute { 0 } else { frame };
            let step = |steps: &[i16; 128], delta: i32| {
                steps[(own(quantiser, quantisers) + delta).clamp(0, 127) as usize]
            };
            let strength =
                |delta: i32| Strength::new(own(level, levels) + deltas[0] + delta, sharpness);
            Segment {
                luma: [step(&DC_STEPS, luma_dc), step(&AC_STEPS, 0)],
                luma_dc: [
                    2 * step(&DC_STEPS, second_dc),
                    (step(&AC_STEPS, second_ac) * 31 / 20).max(8),
                ],
                chroma: [step(&DC_STEPS, chroma_dc).min(132), step(&AC_STEPS, chroma_ac)],
                strengths: if level == 0 { [None; 2] } else { [0, deltas[4]].map(strength) },
            }
        });

        // Whether later frames keep the probabilities.
        bits.flag();
        let by_band: [u8; 1056] =
            from_fn(|i| if bits.bit(TOKEN_UPDATES[i]) { bits.number(8) as u8 } else { TOKENS[i] });
        let by_band = by_band.as_chunks::<11>().0.as_chunks::<3>().0;
        let tokens = Box::new(from_fn(|kind| BANDS.map(|band| by_band[8 * kind + band])));
        let skip_probability = bits.flag().then(|| bits.number(8) as u8);
        Some(Self {
            modes: bits,
            partitions,
            segments,
            segment_tree,
            skip_probability,
            simple_filter,
            tokens,
        })
    }
}
