//! The pixels of one macroblock, as every stage holds them.

use bytemuck::{Pod, Zeroable};

/// One macroblock's pixels, below the last rows of the one above. A chroma row is U, then V.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub(super) struct Tile {
    pub luma: [[u8; 16]; Tile::KEPT + 16],
    pub chroma: [[u8; 16]; Tile::KEPT + 8],
}

impl Tile {
    /// The filter changes the rows above a macroblock, so they are given out this many rows late.
    pub const KEPT: usize = 8;
}
