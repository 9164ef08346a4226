//! The vocabulary of a recipe: plain data, which `validate` checks.

use std::borrow::Cow;

use serde::Serialize;

use super::clip::Clip;
use super::output::{Content, Layout, Output, Padding};
use super::sizing::{Anchor, Canvas, Grid, Multiple, Pad, Round, Size, SizeRule};
use super::spelling::words;
use super::tiling::{TileRule, Tiles};
use crate::{Augment, DType, TargetRules};

/// Everything a recipe decides, in the order it happens. Change it with [`Recipe::with`].
///
/// [`Recipe::with`]: crate::Recipe::with
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RecipeRules {
    /// A label for messages. It changes nothing.
    pub name: String,
    /// Makes each sample a clip, whose pictures are its frames.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clip: Option<Clip>,
    /// The samples that are black and white in pictures of more than 8 bits, such as `[0, 4095]`.
    /// Without it each file decides, and one that cannot is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample_range: Option<[f64; 2]>,
    /// Whether the EXIF orientation is applied. A TIFF's always is, as in Pillow.
    pub exif: bool,
    /// Whether an embedded ICC profile is converted to sRGB.
    pub icc: bool,
    /// What becomes of transparency.
    pub alpha: Alpha,
    /// Whether the picture of a dataset by name is blended onto white, where `alpha` is `Drop`.
    /// `datasets` leaves alpha to the processor, and one with `do_convert_rgb` does this.
    #[serde(skip_serializing_if = "is_default")]
    pub convert_rgb: bool,
    /// For training: the steps to draw for each picture, in place of `random_crop` and `flip`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub augment: Option<Augment>,
    /// For training: blends each picture with another of its batch. This is the parameter of the
    /// beta distribution that their shares are drawn from, or 0.
    #[serde(skip_serializing_if = "is_default")]
    pub mixup: f64,
    /// The same for pasting a box of the other picture. With both, half of the batches have each.
    #[serde(skip_serializing_if = "is_default")]
    pub cutmix: f64,
    /// For training: each batch draws one of these in place of the size rule's `max_seq_len`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seq_lens: Vec<u32>,
    /// For training: a random part of the picture takes the place of the whole.
    pub random_crop: Option<RandomCrop>,
    /// The width and height of the middle part that takes the place of the whole picture, as shares
    /// of its shorter side. A random crop replaces it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub middle: Option<[f64; 2]>,
    /// Whether a page's light margins are cut off, as Nougat does.
    #[serde(skip_serializing_if = "is_default")]
    pub trim: bool,
    /// Whether a picture that lies the other way than the canvas is turned clockwise.
    #[serde(skip_serializing_if = "is_default")]
    pub align: bool,
    /// Lays the picture on a square before it is resized.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub square: Option<Anchor>,
    /// The side of a patch, in pixels.
    pub patch_size: u32,
    /// The size to resize to.
    pub size: SizeRule,
    /// What the sides of that size are rounded to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub multiple: Option<Multiple>,
    /// The resize's kernel.
    pub filter: Filter,
    /// Whose resize to equal.
    pub resampler: Resampler,
    /// Resizes floats, in place of bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub floats: Option<Floats>,
    /// Resizes bytes by sampling at points, with no antialiasing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub points: Option<Points>,
    /// Whether a large picture is first averaged in blocks, as Pillow's `reducing_gap=3` does.
    pub reduce: bool,
    /// The centre crop, taken after the resize. Where the picture is smaller, it has the `fill`.
    pub crop: Option<Size>,
    /// How the crop's distance from the top and the left is rounded.
    #[serde(skip_serializing_if = "is_down")]
    pub crop_round: Round,
    /// What the result is laid on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canvas: Option<Canvas>,
    /// Cuts the picture into tiles, whose rule then chooses the size and the canvas.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tiles: Option<Tiles>,
    /// The colour of whatever the picture is laid on.
    #[serde(skip_serializing_if = "is_default")]
    pub fill: [u8; 3],
    /// For training: the chance of a left-right mirror, from 0 to 1.
    pub flip: f64,
    /// What each byte is multiplied by. Without this and `normalize`, pixels stay `u8`.
    pub rescale: Option<f64>,
    /// What is then taken away.
    #[serde(skip_serializing_if = "is_default")]
    pub offset: f64,
    /// The mean and deviation to take out after that.
    pub normalize: Option<Normalize>,
    /// What each channel is then divided by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub divide: Option<[f64; 3]>,
    /// Whose rounding to equal in those steps.
    pub arithmetic: Arithmetic,
    /// The type of every tensor of floats: `F32`, `F16` or `BF16`. `U8` leaves the pixels as bytes.
    #[serde(skip_serializing_if = "is_f32")]
    pub dtype: DType,
    /// Whether the channels are blue, green, red.
    #[serde(skip_serializing_if = "is_default")]
    pub bgr: bool,
    /// Pads a whole picture with zeros.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pad: Option<Pad>,
    /// How the pixels are arranged in their tensor.
    pub layout: Layout,
    /// The tensors to make.
    pub tensors: Vec<Output>,
    /// How the model takes boxes or masks, if its processor does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub targets: Option<TargetRules>,
}

// A rule that most recipes do without is not written while it does nothing.
pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn is_down(round: &Round) -> bool {
    *round == Round::Down
}

fn is_f32(dtype: &DType) -> bool {
    *dtype == DType::F32
}

impl RecipeRules {
    /// The size of every output picture, if the recipe has one.
    pub fn fixed_size(&self) -> Option<Size> {
        let exact = match (self.size, self.multiple, &self.tiles) {
            (SizeRule::Exact { width, height }, None, None) => Some(Size { width, height }),
            _ => None,
        };
        self.canvas.map(Canvas::size).or(self.crop).or(exact)
    }

    /// The length that sequences are padded to, if the recipe has one.
    pub fn budget(&self) -> Option<u32> {
        { self.size }.budget().copied()
    }

    /// Whether a draw changes its tensors.
    pub fn is_random(&self) -> bool {
        let is_drawn = self.augment.is_some() || self.mixes() || !self.seq_lens.is_empty();
        is_drawn || self.random_crop.is_some() || self.flip > 0.0
    }

    /// Leaves out all that is for training.
    pub fn stop_drawing(&mut self) {
        (self.augment, self.mixup, self.cutmix, self.seq_lens, self.random_crop, self.flip) =
            Default::default();
    }

    pub(crate) fn mixes(&self) -> bool {
        self.mixup > 0.0 || self.cutmix > 0.0
    }

    /// How many views share each tensor, if there are several.
    pub(crate) fn view_groups(&self) -> Option<&[usize]> {
        self.augment.as_ref().filter(|augment| augment.views() > 1).map(Augment::groups)
    }

    /// Whether its sizing is more than steps can say, and so comes after all that are drawn.
    pub(crate) fn sizes_last(&self) -> bool {
        self.tiles.is_some() || self.floats.is_some() || self.points.is_some() || self.trim
    }

    /// These rules, for a picture that drew this one of `seq_lens`.
    pub(crate) fn of_length(&self, length: Option<u32>) -> Cow<'_, Self> {
        let mut rules = Cow::Borrowed(self);
        if let Some(length) = length {
            rules.to_mut().size.budget().into_iter().for_each(|budget| *budget = length);
        }
        rules
    }

    /// These rules for a tile or, if it `is_thumbnail`, as they are.
    pub(crate) fn of_tile(&self, is_thumbnail: bool) -> Cow<'_, Self> {
        let mut rules = Cow::Borrowed(self);
        if let Some(Tiles { normalize: own @ Some(_), .. }) = self.tiles
            && !is_thumbnail
        {
            rules.to_mut().normalize = own;
        }
        rules
    }

    /// Each channel's mean and deviation in levels, which are mid-grey's if it does not normalise.
    pub(crate) fn statistics(&self) -> [[f64; 2]; 3] {
        let Some(Normalize { mean, std }) = self.normalize else { return [[128.0, 64.0]; 3] };
        let levels = 1.0 / self.rescale.unwrap_or(1.0);
        [0, 1, 2].map(|channel| [(mean[channel] + self.offset) * levels, std[channel] * levels])
    }

    /// Whether each picture's patches are padded to one length.
    pub(crate) fn pads_sequences(&self) -> bool {
        matches!(self.layout, Layout::Patches { .. } | Layout::Numbered)
    }

    /// Whether an item's bytes depend on the rest of its batch.
    pub(crate) fn pads_to_batch(&self, padding: Padding) -> bool {
        let pads_tiles = |tiles: &Tiles| !tiles.are_joined() && tiles.rule != TileRule::Mllama;
        self.pads_sequences() && (padding == Padding::Longest || self.budget().is_none())
            || self.mixes()
            || self.clip.is_some()
            || self.tensors.iter().any(|output| self.is_shared(output.holds))
            || self.pad == Some(Pad::Batch)
            || self.tiles.as_ref().is_some_and(pads_tiles)
    }

    /// Whether a batch's items share this tensor's first axis, in place of having one of their own.
    pub(crate) fn lies_end_to_end(&self, holds: Content) -> bool {
        holds == Content::Pixels && self.layout.is_packed()
            || matches!(holds, Content::Pools | Content::BatchOne)
            || holds.is_per_tile() && self.tiles.as_ref().is_some_and(Tiles::are_joined)
    }

    /// Whether no stretch of this tensor is one item's own, so that it is made for a whole batch.
    pub(crate) fn is_shared(&self, holds: Content) -> bool {
        holds == Content::BatchOne || holds == Content::Pixels && self.layout == Layout::Strip
    }

    /// Whether the tiles have a tensor of their own.
    pub(crate) fn has_tiles_apart(&self) -> bool {
        self.tiles.as_ref().is_some_and(Tiles::are_apart)
    }

    /// The whole patches in a picture of this size.
    pub(crate) fn grid(&self, size: Size) -> Grid {
        Grid { rows: size.height / self.patch_size, columns: size.width / self.patch_size }
    }

    /// The side, in patches, of the squares whose patches stay together in the sequence.
    pub fn merge_size(&self) -> u32 {
        match self.layout {
            Layout::Packed { merge_size, .. } | Layout::PackedLast { merge_size } => merge_size,
            _ => 1,
        }
    }

    /// The side, in pixels, of those squares.
    pub(crate) fn merged_side(&self) -> u32 {
        self.patch_size * self.merge_size()
    }

    /// The side, in pixels, of the blocks that a size rule counts.
    pub(crate) fn block(&self) -> u32 {
        self.multiple.map_or(self.merged_side(), |multiple| multiple.pixels)
    }

    /// Whether the layout can hold every pixel of a picture of this size.
    pub(crate) fn holds(&self, size: Size) -> bool {
        let whole = |side: u32| side.is_multiple_of(self.merged_side());
        self.layout == Layout::Image || (whole(size.width) && whole(size.height))
    }

    pub(crate) fn makes_floats(&self) -> bool {
        self.rescale.is_some() || self.normalize.is_some() || self.floats.is_some()
    }

    pub(crate) fn pixel_dtype(&self) -> DType {
        if self.makes_floats() { self.dtype } else { DType::U8 }
    }

    pub(crate) fn dtype_of(&self, output: &Output) -> DType {
        match output.dtype {
            None => self.pixel_dtype(),
            Some(DType::F32) if self.dtype != DType::U8 => self.dtype,
            Some(other) => other,
        }
    }
}

/// Per-channel statistics, in red, green, blue order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Normalize {
    pub mean: [f64; 3],
    pub std: [f64; 3],
}

/// The ranges of torchvision's `RandomResizedCrop`, whose defaults these are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct RandomCrop {
    /// The least and greatest share of the picture's area.
    pub scale: [f64; 2],
    /// The least and greatest width over height.
    pub ratio: [f64; 2],
}

impl Default for RandomCrop {
    fn default() -> Self {
        Self { scale: [0.08, 1.0], ratio: [3.0 / 4.0, 4.0 / 3.0] }
    }
}

words! {
    /// The kernel of a resize.
    Filter {
        /// A triangle of radius 1.
        Bilinear = "bilinear",
        /// Keys' cubic with a = -0.5.
        Bicubic = "bicubic",
        /// A windowed sinc of radius 3.
        Lanczos = "lanczos",
        /// The one sample that is nearest.
        Nearest = "nearest",
    }
}

words! {
    /// Whose resize to equal. They differ in the order of their passes and in their precision.
    Resampler {
        /// Pillow 13.
        Pillow = "pillow",
        /// Pillow 12.2 and 12.3.
        Pillow12 = "pillow12",
        /// torchvision on 8-bit tensors, which is transformers' default backend.
        Torchvision = "torchvision",
    }
}

words! {
    /// What becomes of transparency.
    Alpha {
        /// Blend onto black.
        Black = "black",
        /// Blend onto white.
        White = "white",
        /// Keep the colours under it.
        Drop = "drop",
    }
}

words! {
    /// Whose rounding to equal when bytes become floats.
    Arithmetic {
        /// transformers', in the backend that goes with the resampler.
        Transformers = "transformers",
        /// timm's: torchvision's `ToTensor`, then `Normalize`.
        Timm = "timm",
        /// Llama 4's: each step is rounded to bfloat16.
        Bfloat16 = "bfloat16",
    }
}

words! {
    /// How floats are resized. Their last bits depend on torch's build, so they are only close to its.
    Floats {
        /// By the filter, widened to the scale.
        Antialias = "antialias",
        /// By a Gaussian blur and then the filter, as OWLv2 does.
        Gaussian = "gaussian",
        /// As `antialias`, with the picture's own mean and deviation taken out, as Pix2Struct does.
        Standardized = "standardized",
        /// By the filter at its own width, as torch does without `antialias`.
        Points = "points",
    }
}

words! {
    /// Whose arithmetic to equal in a resize at points. Its bicubic filter has a = -0.75.
    Points {
        /// torch's for bytes, in two passes.
        Bytes = "bytes",
        /// torch's for floats on one thread, rounded to bytes.
        Floats = "floats",
        /// Bilinear weights of 11 bits, like OpenCV's, in one pass.
        OpenCv = "opencv",
    }
}
