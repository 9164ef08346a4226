//! The rules that cut a picture into tiles.

use serde::Serialize;

use super::rules::{Filter, Normalize, is_default};
use super::sizing::Grid;
use super::spelling::words;

words! {
    /// Whose way of cutting a picture into tiles to follow.
    TileRule {
        /// The one of `grids` that keeps most detail, with the picture in the middle. The thumbnail is first.
        Llava = "llava",
        /// Stretch to the grid of the nearest shape. The thumbnail is last.
        InternVl = "internvl",
        /// Stretch to the grid that takes the least growth. The thumbnail is last.
        Cohere = "cohere",
        /// Resize by the size rule, then stretch to whole tiles. The thumbnail is last, and made of those.
        Idefics3 = "idefics3",
        /// The grid that takes the least growth, with the picture in the corner.
        Mllama = "mllama",
        /// The same, and the thumbnail is last.
        Llama4 = "llama4",
        /// The grid that covers the picture. The thumbnail is first, and made of the tiles' floats.
        Phi4 = "phi4",
        /// As `internvl` for a large picture. A small one, and the thumbnail, follow the size rule.
        Lfm2 = "lfm2",
        /// As `internvl`, with at most 16 tiles along a side.
        Granite = "granite",
        /// As `idefics3`, with the size rule's longest side shortened until the tiles are few enough.
        UltraVBert = "ultravbert",
        /// Stretch to the grid that lets the picture grow most. The thumbnail is first.
        PerceptionLm = "perception_lm",
        /// Stretch to tiles that `overlap`, on the grid that takes the least growth. The thumbnail is first.
        Molmo2 = "molmo2",
        /// Tiles of about a square of `side` in area, and of any shape. The thumbnail is first.
        MiniCpm = "minicpm",
        /// Pan and scan: a long picture is cut across, and each part resized. The thumbnail is first.
        Gemma3 = "gemma3",
        /// As `internvl`, with no tiles for a picture that fits in one. The thumbnail is first: it
        /// follows the size rule, and is laid on a square.
        DeepseekOcr = "deepseek_ocr",
        /// As many tiles as the picture about holds. The thumbnail is first, and follows the size rule.
        Step3 = "step3",
        /// One tile with the picture in the middle. The thumbnail is first, made of that by the size rule.
        DeepseekVl = "deepseek_vl",
    }
}

/// Cuts a picture into squares, which the model takes one by one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tiles {
    /// How the grid is chosen.
    pub rule: TileRule,
    /// The side of a tile, in pixels.
    pub side: u32,
    /// The fewest tiles in a grid.
    pub min: u32,
    /// The most tiles in a grid.
    pub max: u32,
    /// Whether a view of the whole picture goes with the tiles.
    pub thumbnail: bool,
    /// The grids that [`TileRule::Llava`] chooses from.
    pub grids: Vec<Grid>,
    /// How many times its greatest area a picture may have before [`TileRule::Lfm2`] cuts it,
    /// or how many times its shorter side the longer must be before [`TileRule::Gemma3`] does.
    pub tolerance: f64,
    /// In pixels: the shortest side of a part that [`TileRule::Gemma3`] cuts, or of the picture on
    /// [`TileRule::DeepseekVl`]'s tile. Under [`TileRule::Step3`], the longest side of a picture.
    #[serde(skip_serializing_if = "is_default")]
    pub edge: u32,
    /// The patches at a tile's start and at its end that [`TileRule::Molmo2`] leaves to its neighbours.
    #[serde(skip_serializing_if = "is_default")]
    pub overlap: [u32; 2],
    /// The rows and columns of patches that the model pools into one token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<Grid>,
    /// When [`TileRule::Granite`] takes another number for `max`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dense: Option<Dense>,
    /// The tiles' filter, if only the thumbnail has the recipe's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<Filter>,
    /// The statistics of tiles that have a tensor of their own, if they are not the recipe's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub normalize: Option<Normalize>,
}

/// Up to `max` tiles for a page that meets every bound that is not 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Dense {
    /// The most tiles in its grid.
    pub max: u32,
    /// The usual grid would scale its width by less than this.
    pub scale: f64,
    /// Its width over its height is over the first, and at most the second.
    pub ratio: [f64; 2],
}

impl Tiles {
    /// The most tiles that a picture may be cut into.
    pub const MAX: u32 = 1024;

    /// Up to `max` tiles, and a thumbnail.
    pub fn new(rule: TileRule, side: u32, max: u32) -> Self {
        Self {
            rule,
            side,
            min: 1,
            max,
            thumbnail: true,
            grids: Vec::new(),
            tolerance: 1.0,
            edge: 0,
            overlap: [0; 2],
            pool: None,
            dense: None,
            filter: None,
            normalize: None,
        }
    }

    /// Whether a batch's tiles lie end to end. Otherwise each item is padded with empty tiles.
    pub(crate) fn are_joined(&self) -> bool {
        use TileRule::*;
        matches!(self.rule, InternVl | Cohere | Llama4 | Lfm2 | Molmo2 | MiniCpm | Gemma3)
            || self.are_apart()
    }

    /// Whether the tiles have a tensor of their own, as their size is not the thumbnail's.
    pub(crate) fn are_apart(&self) -> bool {
        matches!(self.rule, TileRule::DeepseekOcr | TileRule::Step3 | TileRule::DeepseekVl)
    }

    /// Whether the thumbnail comes before the tiles. It then goes even with a single tile.
    pub(crate) fn has_thumbnail_first(&self) -> bool {
        use TileRule::*;
        matches!(self.rule, Llava | Phi4 | PerceptionLm | Molmo2 | MiniCpm | Gemma3)
            || self.are_apart()
    }

    /// Whether the model has no way to tell empty tiles, so that a batch's items need one count.
    pub(crate) fn must_be_as_many(&self) -> bool {
        self.rule == TileRule::PerceptionLm
    }

    /// Every grid of `min` to `max` tiles, by rows and then by columns.
    pub(crate) fn all_grids(&self) -> impl Iterator<Item = Grid> {
        let with_rows = |rows| (1..=self.max / rows).map(move |columns| Grid { rows, columns });
        (1..=self.max).flat_map(with_rows).filter(|grid| grid.tokens() >= self.min.into())
    }
}
