//! Reads one macroblock's prediction modes and coefficients.

use super::bits::Bits;
use super::frame::{Frame, Probabilities, Segment};
use super::tables::{EXTRA_BITS, SUBBLOCK_MODES, ZIGZAG};
use super::transform::spread_dc;

/// In the specification's order. Whole blocks use the first four.
#[derive(Clone, Copy, Default)]
pub(super) enum Mode {
    #[default]
    Mean,
    Gradient,
    Vertical,
    Horizontal,
    DownLeft,
    DownRight,
    VerticalRight,
    VerticalLeft,
    HorizontalDown,
    HorizontalUp,
}

/// What a macroblock tells its neighbour below, or to the right, about their shared side.
#[derive(Clone, Copy, Default)]
pub(super) struct Side {
    modes: [Mode; 4],
    /// Whether each block has coefficients: four of luma, two of U, two of V, then the luma DC block.
    coded: [u8; 9],
}

#[derive(Default)]
pub(super) struct Macroblock {
    pub(super) segment: usize,
    /// `None` if each sub-block has its own mode.
    pub(super) luma: Option<Mode>,
    pub(super) subblocks: [Mode; 16],
    pub(super) chroma: Mode,
    skipped: bool,
    /// Dequantised: 16 blocks of luma, 4 of U and 4 of V. Whoever uses a block zeroes it.
    pub(super) coefficients: [[i16; 16]; 24],
    /// One bit for each block that has an AC coefficient, and for each that has any.
    pub(super) with_ac: u32,
    pub(super) with_any: u32,
}

impl Macroblock {
    #[inline(always)]
    pub(super) fn read_modes(&mut self, frame: &mut Frame<'_>, above: &mut Side, left: &mut Side) {
        // A local copy stays in registers.
        let mut bits = frame.modes;
        if let Some(tree) = frame.segment_tree {
            let high = usize::from(bits.bit(tree[0]));
            self.segment = 2 * high + usize::from(bits.bit(tree[1 + high]));
        }
        self.skipped = frame.skip_probability.is_some_and(|probability| bits.bit(probability));
        self.luma = match bits.bit(145) {
            false => None,
            true if bits.bit(156) => {
                Some(if bits.bit(128) { Mode::Gradient } else { Mode::Horizontal })
            }
            true => Some(if bits.bit(163) { Mode::Vertical } else { Mode::Mean }),
        };
        if let Some(mode) = self.luma {
            (above.modes, left.modes) = ([mode; 4], [mode; 4]);
        } else {
            for (index, mode) in self.subblocks.iter_mut().enumerate() {
                let (above, left) = (&mut above.modes[index % 4], &mut left.modes[index / 4]);
                *mode = subblock_mode(
                    &mut bits,
                    &SUBBLOCK_MODES.as_chunks().0[10 * *above as usize + *left as usize],
                );
                (*above, *left) = (*mode, *mode);
            }
        }
        self.chroma = match () {
            () if !bits.bit(142) => Mode::Mean,
            () if !bits.bit(114) => Mode::Vertical,
            () if !bits.bit(183) => Mode::Horizontal,
            () => Mode::Gradient,
        };
        frame.modes = bits;
    }

    #[inline(always)]
    pub(super) fn read_coefficients(
        &mut self,
        partition: &mut Bits<'_>,
        tokens: &[Probabilities; 4],
        segment: &Segment,
        above: &mut Side,
        left: &mut Side,
    ) {
        let (above, left, has_dc_block) = (&mut above.coded, &mut left.coded, self.luma.is_some());
        (self.with_ac, self.with_any) = (0, 0);
        if self.skipped {
            for side in [above, left] {
                *side = [0, 0, 0, 0, 0, 0, 0, 0, if has_dc_block { 0 } else { side[8] }];
            }
            return;
        }
        let mut bits = *partition;
        if has_dc_block {
            let mut block = [0; 16];
            let end = read_block(
                &mut bits,
                &tokens[1],
                above[8] + left[8],
                0,
                segment.luma_dc,
                &mut block,
            );
            (above[8], left[8]) = ((end > 0).into(), (end > 0).into());
            if end > 0 {
                self.coefficients
                    .iter_mut()
                    .zip(spread_dc(block))
                    .for_each(|(block, dc)| block[0] = dc);
            }
        }
        let (mut with_ac, mut with_any) = (0, 0);
        let luma = &tokens[if has_dc_block { 0 } else { 3 }];
        for index in 0..24 {
            let ((x, y), tokens, first, steps) = match index {
                0..16 => ((index % 4, index / 4), luma, has_dc_block.into(), segment.luma),
                _ => {
                    ((index / 4 * 2 - 4 + index % 2, index / 2 - 4), &tokens[2], 0, segment.chroma)
                }
            };
            let block = &mut self.coefficients[index];
            let end = read_block(&mut bits, tokens, above[x] + left[y], first, steps, block);
            (above[x], left[y]) = ((end > first).into(), (end > first).into());
            with_ac |= u32::from(end > 1) << index;
            with_any |= u32::from((end > 1) | (block[0] != 0)) << index;
        }
        (self.with_ac, self.with_any, *partition) = (with_ac, with_any, bits);
    }
}

#[inline(always)]
fn subblock_mode(bits: &mut Bits<'_>, tree: &[u8; 9]) -> Mode {
    match () {
        () if !bits.bit(tree[0]) => Mode::Mean,
        () if !bits.bit(tree[1]) => Mode::Gradient,
        () if !bits.bit(tree[2]) => Mode::Vertical,
        () if !bits.bit(tree[3]) => match () {
            () if !bits.bit(tree[4]) => Mode::Horizontal,
            () if !bits.bit(tree[5]) => Mode::DownRight,
            () => Mode::VerticalRight,
        },
        () if !bits.bit(tree[6]) => Mode::DownLeft,
        () if !bits.bit(tree[7]) => Mode::VerticalLeft,
        () if !bits.bit(tree[8]) => Mode::HorizontalDown,
        () => Mode::HorizontalUp,
    }
}

/// Reads coefficients from position `at`, and gives the position after the last.
#[inline(always)]
fn read_block(
    bits: &mut Bits<'_>,
    tokens: &Probabilities,
    context: u8,
    mut at: usize,
    steps: [i16; 2],
    block: &mut [i16; 16],
) -> usize {
    let mut tree = &tokens[at][usize::from(context)];
    while at < 16 && bits.bit(tree[0]) {
        while !bits.bit(tree[1]) {
            at += 1;
            if at >= 16 {
                return 16;
            }
            tree = &tokens[at][0];
        }
        let (magnitude, context) = if bits.bit(tree[2]) { (large(bits, tree), 2) } else { (1, 1) };
        let value = bits.signed(magnitude) * i32::from(steps[usize::from(at > 0)]);
        block[usize::from(ZIGZAG[at] & 15)] = value as i16;
        at += 1;
        tree = &tokens[at][context];
    }
    at
}

/// A magnitude of two or more.
#[inline(always)]
fn large(bits: &mut Bits<'_>, tree: &[u8; 11]) -> i32 {
    if !bits.bit(tree[3]) {
        return if bits.bit(tree[4]) { 3 + i32::from(bits.bit(tree[5])) } else { 2 };
    }
    let (base, extra): (i32, &[u8]) = if bits.bit(tree[6]) {
        let high = usize::from(bits.bit(tree[8]));
        let category = 2 * high + usize::from(bits.bit(tree[9 + high]));
        (3 + (8 << category), EXTRA_BITS[category])
    } else if bits.bit(tree[7]) {
        (7, &[165, 145])
    } else {
        (5, &[159])
    };
    let mut offset = 0;
    for &probability in extra {
        offset = 2 * offset + i32::from(bits.bit(probability));
    }
    base + offset
}
