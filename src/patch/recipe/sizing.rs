//! The rules that decide sizes: of the resize, the canvas and the padding.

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
        /// As `Within`, for a picture that does not fit.
        Fuyu { width: u32, height: u32 } = "fuyu",
        /// As `Janus`.
        Aria { shortest: u32, longest: u32 } = "aria",
        /// As `Sam`.
        Tvp { longest: u32 } = "tvp",
        /// Make the longer side `pixels` long if it is longer, or in any case with `grows`. With
        /// `of_shortest`, only grow the shorter side to that. Then shrink to `longest`.
        PpOcr { pixels: u32, of_shortest: bool, grows: bool, longest: Option<u32> } = "ppocr",
        /// Half of what `Edges` gives a picture that may also keep its size, in whole blocks.
        GlmImage { shortest: u32, longest: u32 } = "glm_image",
        /// As `Area`.
        Nemotron { min_pixels: u64, max_pixels: u64 } = "nemotron",
        /// As `Area`, in the blocks of the nearest shape.
        Muse { max_pixels: u64 } = "muse",
        /// Keep the shape, shrink to about `max_pixels` and to `longest`, and fill the last blocks.
        Kimi { max_pixels: u64, longest: u32 } = "kimi",
        /// Keep the shape, on whole blocks whose area is between two bounds. The rest is filled.
        Glm5 { min_pixels: u64, max_pixels: u64 } = "glm5",
        /// Keep the shape, meet whichever bounds there are, and fill the last blocks.
        NeoMme { min_pixels: Option<u64>, max_pixels: Option<u64>, longest: Option<u32> } = "neomme",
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

    /// Whether it reaches whole blocks by filling, and not by stretching.
    pub(crate) fn fills(self) -> bool {
        matches!(self, Self::Kimi { .. } | Self::Glm5 { .. } | Self::NeoMme { .. })
    }

    /// The bound on the area, and how many times it counts each pixel.
    pub(super) fn most_area(&mut self) -> Option<(&mut u64, u64)> {
        match self {
            Self::Area { max_pixels, .. }
            | Self::Paddle { max_pixels, .. }
            | Self::Ovis { max_pixels, .. }
            | Self::Nemotron { max_pixels, .. }
            | Self::Muse { max_pixels }
            | Self::Kimi { max_pixels, .. }
            | Self::Glm5 { max_pixels, .. } => Some((max_pixels, 1)),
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
