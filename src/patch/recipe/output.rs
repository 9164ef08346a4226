//! The rules that decide a recipe's tensors: what each holds, and how the pixels are arranged.

use serde::Serialize;

use super::spelling::{tagged, words};
use crate::DType;

tagged! {
    /// How the pixels are arranged in their tensor. `P` is the patch size.
    Layout by "kind" {
        /// `[length, 3·P·P]`, row by row and padded with zeros. A patch is ordered (y, x, channel),
        /// or (channel, y, x) without `channels_last`.
        Patches { channels_last: bool } = "patches",
        /// `[patches, 3·T·P·P]` with a batch's pictures end to end, in squares of `merge_size`
        /// patches. A patch is ordered (channel, frame, y, x), with `T` equal frames.
        Packed { merge_size: u32, temporal_patch_size: u32 } = "packed",
        /// `[3, height, width]`: the model cuts the patches.
        Image = "image",
        /// As `Patches` with channels last, after each patch's row and column, counted from 1.
        Numbered = "numbered",
        /// As `Packed` with one frame, and ordered (y, x, channel).
        PackedLast { merge_size: u32 } = "packed_last",
        /// `[patches, 3, P, P]`, row by row, with a batch's pictures end to end.
        Squares = "squares",
        /// As `Packed`, row by row, and ordered (frame, channel, y, x).
        Frames { temporal_patch_size: u32 } = "frames",
        /// `[1, 3, P, patches·P]`: one picture that is a patch high, of all of a batch's patches.
        Strip = "strip",
    }
}

impl Layout {
    /// Whether a batch's patches lie end to end.
    pub(crate) fn is_packed(self) -> bool {
        !matches!(self, Self::Patches { .. } | Self::Image | Self::Numbered)
    }
}

/// One tensor that a recipe makes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// The name that the model knows it by.
    pub name: String,
    /// What is in it.
    pub holds: Content,
    /// Its type, where `F32` stands for the recipe's `dtype`. `None` for the pixels, whose type
    /// follows from `rescale` and `normalize`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dtype: Option<DType>,
    /// Whether it starts with an axis of length 1, as for a model that takes lists of pictures.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub nested: bool,
}

impl Output {
    /// The tensor of pixels.
    pub fn pixels(name: &str) -> Self {
        Self { name: name.into(), holds: Content::Pixels, dtype: None, nested: false }
    }

    /// A tensor that describes the pixels.
    pub fn new(name: &str, holds: Content, dtype: DType) -> Self {
        Self { holds, dtype: Some(dtype), ..Self::pixels(name) }
    }
}

words! {
    /// What a tensor holds, for one picture.
    Content {
        /// The pixels, as the [`Layout`] arranges them.
        Pixels = "pixels",
        /// `[length, 2]`: each patch's row and column.
        Coords = "coords",
        /// `[length]`: 1 for a patch, 0 for padding.
        Valid = "valid",
        /// `[2]`: rows and columns.
        Grid = "grid",
        /// `[3]`: 1 or a clip's temporal patches, then rows and columns.
        GridThw = "grid_thw",
        /// `[length, 2]`: each patch's column and row, and -1 for padding.
        Positions = "positions",
        /// `[height, width]`: 1 for the picture, 0 where it is padded with zeros.
        Mask = "mask",
        /// `[rows, columns]`: 0 for a patch that shows only the canvas, and otherwise 1.
        PatchMask = "patch_mask",
        /// `[2]`: the height and width before the resize.
        SourceSize = "source_size",
        /// `[2]`: the height and width after the resize.
        ResizedSize = "resized_size",
        /// `[2]`: the height and width of the canvas.
        CanvasSize = "canvas_size",
        /// `[2]`: the height and width that the size rule gives, whatever the tiles do.
        RuleSize = "rule_size",
        /// The number of tiles, with the thumbnail.
        TileCount = "tile_count",
        /// `[2]`: rows and columns of tiles.
        TileGrid = "tile_grid",
        /// The rows of tiles.
        TileRows = "tile_rows",
        /// The columns of tiles.
        TileColumns = "tile_columns",
        /// The grid's number among all grids, by rows and then by columns, counted from 1.
        TileGridId = "tile_grid_id",
        /// `[max]`: 1 for a tile, 0 for padding.
        TileMask = "tile_mask",
        /// The number of blocks of patches.
        Blocks = "blocks",
        /// The number of tokens that Phi-4 makes of the tiles.
        PooledTokens = "phi4_tokens",
        /// The layout's `merge_size`.
        MergeSize = "merge_size",
        /// 0, as for a count of extra crops.
        Zero = "zero",
        /// 1, as for a count of pictures.
        One = "one",
        /// `[tiles, 3, side, side]`: the tiles, where the pixels' own tensor has only the thumbnail.
        /// As the last tensor, it is left out of a batch that has no tiles.
        Tiles = "tiles",
        /// The number of tiles, without the thumbnail.
        CutCount = "cut_count",
        /// `[tiles]`: 1 for a tile or a thumbnail, 0 for those that pad a batch.
        TileValid = "tile_valid",
        /// `[height, width]`: 1 for the picture, 0 for the rest of its canvas.
        Shown = "shown",
        /// The rows of patches.
        Rows = "rows",
        /// The columns of patches.
        Columns = "columns",
        /// The height after the resize.
        Height = "height",
        /// The width after the resize.
        Width = "width",
        /// That height, over the one before the resize.
        Scale = "scale",
        /// `[tokens, patches]`: the numbers of the patches that each token pools, and -1 for none.
        Pools = "pools",
        /// `[4]`: rows and columns of those tokens, in the thumbnail and then in the tiles.
        PoolGrids = "pool_grids",
        /// 1, once for a whole batch.
        BatchOne = "batch_one",
        /// The number of a clip's frames.
        FrameCount = "frame_count",
        /// The number of its rows in `grid_thw`.
        ChunkCount = "chunk_count",
    }
}

impl Content {
    /// Whether each tile has its own.
    pub(crate) fn is_per_tile(self) -> bool {
        use Content::*;
        matches!(self, Coords | Valid | Grid | GridThw | Positions | Mask | PatchMask | TileValid)
            || self.is_pixels()
    }

    /// Whether it holds pictures, and not what describes them.
    pub(crate) fn is_pixels(self) -> bool {
        matches!(self, Self::Pixels | Self::Tiles)
    }

    /// Whether it holds only 0 and 1.
    pub(crate) fn is_mask(self) -> bool {
        use Content::*;
        matches!(self, Valid | Mask | PatchMask | TileMask | TileValid | Shown)
    }
}

words! {
    /// The length that a batch's sequences are padded to.
    Padding {
        /// The recipe's `max_seq_len`, so that every batch has the same shape.
        Budget = "budget",
        /// The batch's longest sequence.
        Longest = "longest",
    }
}
