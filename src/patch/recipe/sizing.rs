//! The rules that decide sizes: of the resize, the canvas, the tiles and the padding.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::spelling::{tagged, words};

/// A width and a height, in pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub(crate) const fn square(side: u32) -> Self {
        Self { width: side, height: side }
    }

    pub(crate) fn area(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    pub(crate) fn sides(self) -> [f64; 2] {
        [self.width.into(), self.height.into()]
    }

    pub(crate) fn turned(self) -> Self {
        Self { width: self.height, height: self.width }
    }

    /// The least size that holds both.
    pub(crate) fn max(self, other: Self) -> Self {
        Self { width: self.width.max(other.width), height: self.height.max(other.height) }
    }

    pub(crate) fn holds(self, other: Self) -> bool {
        self.max(other) == self
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {}", self.width, self.height)
    }
}

/// How many patches, or tiles, a picture has down and across.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Grid {
    pub rows: u32,
    pub columns: u32,
}

impl Grid {
    pub(crate) fn tokens(self) -> u64 {
        u64::from(self.rows) * u64::from(self.columns)
    }
}

tagged! {
    /// How a picture's size decides the size it is resized to. A rule with a model's name rounds as
    /// that model's Python does.
    SizeRule by "rule" {
        /// JTP-3: the picture's own whole patches, or fewer if they are over `max_seq_len`.
        Shrink { max_seq_len: u32 } = "shrink",
        /// NaFlex: the largest grid of about the picture's shape within `max_seq_len`.
        Fit { max_seq_len: u32 } = "fit",
        /// Qwen2-VL: the nearest whole blocks of patches, with the area kept between two bounds.
        Area { min_pixels: u64, max_pixels: u64 } = "area",
        /// Stretch to one size.
        Exact { width: u32, height: u32 } = "exact",
        /// Keep the shape, and make the shorter side this long.
        ShortestEdge { pixels: u32 } = "shortest_edge",
        /// Do not resize.
        Keep = "keep",
        /// DETR: the same, unless the longer side would pass `longest`.
        Edges { shortest: u32, longest: u32 } = "edges",
        /// Keep the shape, and just fit inside this size.
        Within { width: u32, height: u32 } = "within",
        /// As `Edges`.
        Yolos { shortest: u32, longest: u32 } = "yolos",
        /// As `Edges`.
        Vilt { shortest: u32, longest: u32 } = "vilt",
        /// As `ShortestEdge`.
        Lcnet { pixels: u32 } = "lcnet",
        /// Shrink to `longest`, then stretch a side that is under `shortest`.
        Idefics2 { shortest: u32, longest: u32 } = "idefics2",
        /// Make the longer side this long, and the other even.
        Idefics3 { longest: u32 } = "idefics3",
        /// Make the longer side this long.
        Sam { longest: u32 } = "sam",
        /// The same, and stretch a side that is under `shortest`.
        Janus { shortest: u32, longest: u32 } = "janus",
        /// As `Within`.
        TimmWithin { width: u32, height: u32 } = "timm_within",
        /// Keep the shape, and just cover this size.
        TimmCover { width: u32, height: u32 } = "timm_cover",
        /// Keep the shape, and meet whichever side takes the least scaling.
        Dpt { width: u32, height: u32 } = "dpt",
        /// As `Within`, but never grow.
        Pixtral { width: u32, height: u32 } = "pixtral",
        /// Two resizes: to the shorter of these sides, and then down to fit inside both.
        Donut { width: u32, height: u32 } = "donut",
        /// The same, and the second is bicubic.
        Nougat { width: u32, height: u32 } = "nougat",
        /// As `Fit`, in whole blocks.
        Gemma4 { max_seq_len: u32 } = "gemma4",
        /// As `Fit`.
        Pix2Struct { max_seq_len: u32 } = "pix2struct",
        /// As `Area`, where the bounds count each of `frames`.
        Glm { min_pixels: u64, max_pixels: u64, frames: u32 } = "glm",
        /// As `Area`.
        Paddle { min_pixels: u64, max_pixels: u64 } = "paddle",
        /// As `Area`.
        Ovis { min_pixels: u64, max_pixels: u64 } = "ovis",
        /// As `Area`, with sequences padded to `max_seq_len`.
        Lfm2 { min_pixels: u64, max_pixels: u64, max_seq_len: u32 } = "lfm2",
    }
}

impl SizeRule {
    /// The length that the rule pads sequences to.
    pub(super) fn budget(&mut self) -> Option<&mut u32> {
        match self {
            Self::Shrink { max_seq_len }
            | Self::Fit { max_seq_len }
            | Self::Gemma4 { max_seq_len }
            | Self::Pix2Struct { max_seq_len }
            | Self::Lfm2 { max_seq_len, .. } => Some(max_seq_len),
            _ => None,
        }
    }

    /// The bound on the area, and how many times it counts each pixel.
    pub(super) fn most_area(&mut self) -> Option<(&mut u64, u64)> {
        match self {
            Self::Area { max_pixels, .. }
            | Self::Paddle { max_pixels, .. }
            | Self::Ovis { max_pixels, .. } => Some((max_pixels, 1)),
            Self::Glm { max_pixels, frames, .. } => Some((max_pixels, (*frames).into())),
            _ => None,
        }
    }
}

words! {
    /// Which way a number is rounded.
    Round {
        /// Towards zero.
        Down = "down",
        /// To the nearest, and from a tie to the even one.
        Nearest = "nearest",
        /// Away from zero.
        Up = "up",
    }
}

impl Round {
    pub(crate) fn apply(self, value: f64) -> f64 {
        match self {
            Self::Down => value.trunc(),
            Self::Nearest => value.round_ties_even(),
            Self::Up => value.ceil(),
        }
    }
}

/// Rounds each resized side to a multiple. The rules that work in blocks take it as their block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct Multiple {
    pub pixels: u32,
    pub round: Round,
}

words! {
    /// Where a picture lies on something larger.
    Anchor {
        /// At the top left.
        Corner = "corner",
        /// In the middle. An odd margin is smaller at the top and on the left.
        Centre = "centre",
    }
}

/// What the resized picture is laid on. The rest of it has the recipe's `fill`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct Canvas {
    pub width: u32,
    pub height: u32,
    pub anchor: Anchor,
}

impl Canvas {
    pub(crate) fn size(self) -> Size {
        Size { width: self.width, height: self.height }
    }
}

tagged! {
    /// What a whole picture is padded to with zeros, after it is normalised.
    Pad by "to" {
        /// The largest sides in its batch, from the top left.
        Batch = "batch",
        /// This size, from the top left.
        Size { width: u32, height: u32 } = "size",
        /// The next multiple, from the middle.
        Multiple { pixels: u32 } = "multiple",
    }
}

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
    /// How many times its greatest area a picture may have before [`TileRule::Lfm2`] cuts it.
    pub tolerance: f64,
}

impl Tiles {
    /// The most tiles that a picture may be cut into.
    pub const MAX: u32 = 1024;

    /// Up to `max` tiles, and a thumbnail.
    pub fn new(rule: TileRule, side: u32, max: u32) -> Self {
        Self { rule, side, min: 1, max, thumbnail: true, grids: Vec::new(), tolerance: 1.0 }
    }

    /// Whether a batch's tiles lie end to end. Otherwise each item is padded with empty tiles.
    pub(crate) fn are_joined(&self) -> bool {
        use TileRule::*;
        matches!(self.rule, InternVl | Cohere | Llama4 | Lfm2)
    }

    /// Every grid of `min` to `max` tiles, by rows and then by columns.
    pub(crate) fn all_grids(&self) -> impl Iterator<Item = Grid> {
        let with_rows = |rows| (1..=self.max / rows).map(move |columns| Grid { rows, columns });
        (1..=self.max).flat_map(with_rows).filter(|grid| grid.tokens() >= self.min.into())
    }
}
