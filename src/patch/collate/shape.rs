//! The shapes of tensors, for one item and for a batch.

use super::pools::Pools;
use crate::{Content, DType, Info, Layout, Output, Padding, RecipeRules, Size, TileRule};

/// What each item of a batch is padded to.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// The size of a whole picture or a tile.
    pub(super) size: Size,
    /// The length of a sequence of patches.
    pub(super) length: u64,
    /// The number of tiles, with the thumbnail.
    pub(super) tiles: u64,
}

impl Extent {
    pub(super) fn of(rules: &RecipeRules, infos: &[&Info], padding: Padding) -> Self {
        let mut extent = Self { size: Size::default(), length: 0, tiles: 0 };
        for info in infos {
            extent.tiles = extent.tiles.max(info.tiles.len() as u64);
            for tile in info.inputs_in(rules, Content::Pixels) {
                extent.size = extent.size.max(info.zeros.grow(tile.size));
                extent.length = extent.length.max(rules.grid(tile.size).tokens());
            }
        }
        if infos.is_empty() {
            extent.size = rules.fixed_size().unwrap_or_default();
        }
        let drawn = infos.first().and_then(|info| info.seq_len);
        if let (Some(budget), Padding::Budget) = (drawn.or(rules.budget()), padding) {
            extent.length = budget.into();
        }
        if let Some(tiles) = rules.tiles.as_ref().filter(|tiles| tiles.rule == TileRule::Mllama) {
            extent.tiles = tiles.max.into();
        }
        extent
    }

    /// The shape of one tile's part of a tensor, or of a whole item's where tiles have none each.
    /// Only [`share`](Self::share) knows that of pools.
    pub(super) fn part(&self, rules: &RecipeRules, holds: Content) -> Vec<u64> {
        use Content::*;
        let (length, side) = (self.length, u64::from(rules.patch_size));
        let (patch, width, height) =
            (3 * side * side, self.size.width.into(), self.size.height.into());
        match holds {
            Pixels => match rules.layout {
                Layout::Image => vec![3, height, width],
                Layout::Patches { .. } | Layout::PackedLast { .. } => vec![length, patch],
                Layout::Numbered => vec![length, 2 + patch],
                Layout::Packed { temporal_patch_size: frames, .. }
                | Layout::Frames { temporal_patch_size: frames } => {
                    vec![length, patch * u64::from(frames)]
                }
                Layout::Squares => vec![length, 3, side, side],
                Layout::Strip => vec![1, 3, side, length.saturating_mul(side)],
            },
            Tiles => {
                let side = rules.tiles.as_ref().map_or(0, |tiles| tiles.side.into());
                vec![3, side, side]
            }
            Coords | Positions => vec![length, 2],
            Valid => vec![length],
            Mask | Shown => vec![height, width],
            PatchMask => vec![height / side, width / side],
            TileMask => vec![rules.tiles.as_ref().map_or(0, |tiles| tiles.max.into())],
            PoolGrids => vec![4],
            GridThw => vec![3],
            Grid | SourceSize | ResizedSize | CanvasSize | RuleSize | TileGrid => vec![2],
            TileCount | TileRows | TileColumns | TileGridId | Blocks | PooledTokens | MergeSize
            | Zero | One | CutCount | TileValid | Rows | Columns | Height | Width | Scale
            | BatchOne | Pools | FrameCount | ChunkCount => Vec::new(),
        }
    }

    /// The shape of an item's share of a tensor. Without an item, what lies end to end is empty.
    pub(super) fn share(
        &self,
        rules: &RecipeRules,
        output: &Output,
        info: Option<&Info>,
    ) -> Vec<u64> {
        let mut shape = self.part(rules, output.holds);
        if output.holds == Content::Pixels && rules.layout.is_packed() {
            let tokens = |info: &Info| info.inputs().map(|it| rules.grid(it.size).tokens()).sum();
            shape = Self { length: info.map_or(0, tokens), ..*self }.part(rules, output.holds);
        } else if output.holds == Content::Pools {
            shape = Pools::new(rules, info).shape().into();
        } else if output.holds.is_per_tile() && rules.lies_end_to_end(output.holds) {
            let count = |info: &Info| info.inputs_in(rules, output.holds).count() as u64;
            shape.insert(0, info.map_or(0, count));
        } else if output.holds.is_per_tile() && rules.tiles.is_some() {
            shape.insert(0, self.tiles);
        }
        if output.nested {
            shape.insert(0, 1);
        }
        shape
    }
}

/// The bytes in the tensors of one picture, padded to the budget.
pub(crate) fn item_bytes(rules: &RecipeRules, info: &Info) -> u64 {
    let extent = Extent::of(rules, &[info], Padding::Budget);
    let bytes = |output| byte_len(rules.dtype_of(output), &extent.share(rules, output, Some(info)));
    rules.tensors.iter().map(bytes).fold(0, u64::saturating_add)
}

pub(super) fn byte_len(dtype: DType, shape: &[u64]) -> u64 {
    shape.iter().copied().fold(dtype.size() as u64, u64::saturating_mul)
}
