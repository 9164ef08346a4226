//! A block of 8 x 8 coefficients, stored in the order in which the inverse DCT multiplies them.

use crate::patch::simd::MAX_BYTES;

pub(super) type Block = [i16; 64];

/// How many blocks the widest vector transforms at once.
pub(super) const GROUP: usize = MAX_BYTES / 16;

/// The transform takes frequencies in the pairs 0 and 4, 2 and 6, 1 and 3, 5 and 7: each one's rank in that order.
const RANKS: [usize; 8] = [0, 4, 2, 5, 1, 6, 3, 7];

/// Each eight entries hold a pair of rows, zipped, for four columns: first the even columns, then the odd.
pub(super) const fn place(row: usize, column: usize) -> usize {
    let (row, column) = (RANKS[row], RANKS[column]);
    column / 4 * 32 + row / 2 * 8 + column % 4 * 2 + row % 2
}

/// The place of each coefficient, in the order of the file. Past the block's end it gives place 0,
/// so that a decoder can write there first and look at where it is later. It reaches two bytes' worth
/// past the end, so that no step needs a check.
pub(super) static ZIGZAG: [u8; 640] = {
    let mut order = [0; 640];
    let (mut k, mut diagonal) = (0, 0);
    while diagonal < 15 {
        let mut i = 0;
        while i <= diagonal {
            let row = if diagonal % 2 == 1 { i } else { diagonal - i };
            if row < 8 && diagonal - row < 8 {
                order[k] = place(row, diagonal - row) as u8;
                k += 1;
            }
            i += 1;
        }
        diagonal += 1;
    }
    order
};

/// How many blocks of slack follow the last one of a buffer, so that it too has a [`Window`].
pub(super) const SLACK: usize = 3;

/// A block and those after it: enough that any byte is an index, which then needs no check.
pub(super) struct Window<'a>(&'a mut [i16; 256]);

impl<'a> Window<'a> {
    #[inline(always)]
    pub fn at(blocks: &'a mut [Block], index: usize) -> Self {
        let blocks: &mut [Block; SLACK + 1] = blocks[index..].first_chunk_mut().expect("slack");
        Self(bytemuck::cast_mut(blocks))
    }

    /// The block's coefficient number `k`, in the order of the file.
    #[inline(always)]
    pub fn coefficient(&mut self, k: usize) -> &mut i16 {
        &mut self.0[usize::from(ZIGZAG[k])]
    }
}
