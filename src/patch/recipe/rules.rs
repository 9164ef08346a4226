//! The vocabulary of a recipe: plain data, which `validate` checks.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{DType, Error};

/// Everything a recipe decides, in the order it happens. Change it with [`Recipe::with`].
///
/// [`Recipe::with`]: crate::Recipe::with
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RecipeRules {
    /// A label for messages. It changes nothing.
    pub name: String,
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
    /// For training: a random part of the picture takes the place of the whole.
    pub random_crop: Option<RandomCrop>,
    /// The side of a patch, in pixels.
    pub patch_size: u32,
    /// The size to resize to.
    pub size: SizeRule,
    /// The resize's kernel.
    pub filter: Filter,
    /// Whose resize to equal.
    pub resampler: Resampler,
    /// Whether a large picture is first averaged in blocks, as Pillow's `reducing_gap=3` does.
    pub reduce: bool,
    /// The centre crop, taken after the resize.
    pub crop: Option<Size>,
    /// For training: the chance of a left-right mirror, from 0 to 1.
    pub flip: f64,
    /// What each byte is multiplied by. Without this and `normalize`, pixels stay `u8`.
    pub rescale: Option<f64>,
    /// The mean and deviation to take out after rescaling.
    pub normalize: Option<Normalize>,
    /// Whose rounding to equal in those two steps.
    pub arithmetic: Arithmetic,
    /// How the pixels are arranged in their tensor.
    pub layout: Layout,
    /// The tensors to make.
    pub tensors: Vec<Output>,
}

impl RecipeRules {
    /// The size of every output picture, if the recipe has one.
    pub fn fixed_size(&self) -> Option<Size> {
        match self.size {
            SizeRule::Exact { width, height } => self.crop.or(Some(Size { width, height })),
            _ => self.crop,
        }
    }

    /// The length that sequences are padded to, if the recipe has one.
    pub fn budget(&self) -> Option<u32> {
        match self.size {
            SizeRule::Shrink { max_seq_len } | SizeRule::Fit { max_seq_len } => Some(max_seq_len),
            _ => None,
        }
    }

    pub(crate) fn pads_sequences(&self) -> bool {
        matches!(self.layout, Layout::Patches { .. })
    }

    /// Whether an item's bytes depend on the rest of its batch.
    pub(crate) fn pads_to_batch(&self, padding: Padding) -> bool {
        self.pads_sequences() && (padding == Padding::Longest || self.budget().is_none())
    }

    /// The whole patches in a picture of this size.
    pub(crate) fn grid(&self, size: Size) -> Grid {
        Grid { rows: size.height / self.patch_size, columns: size.width / self.patch_size }
    }

    /// The side, in patches, of the squares whose patches stay together in the sequence.
    pub fn merge_size(&self) -> u32 {
        match self.layout {
            Layout::Packed { merge_size, .. } => merge_size,
            _ => 1,
        }
    }

    /// The side, in pixels, of those squares.
    pub(crate) fn block(&self) -> u32 {
        self.patch_size * self.merge_size()
    }

    /// Whether the layout can hold every pixel of a picture of this size.
    pub(crate) fn holds(&self, size: Size) -> bool {
        let whole = |side: u32| side.is_multiple_of(self.block());
        self.layout == Layout::Image || (whole(size.width) && whole(size.height))
    }

    pub(crate) fn pixel_dtype(&self) -> DType {
        if self.rescale.is_some() || self.normalize.is_some() { DType::F32 } else { DType::U8 }
    }
}

/// A width and a height, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {}", self.width, self.height)
    }
}

/// How many patches a picture has down and across.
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

/// How a picture's size decides the size it is resized to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "rule", rename_all = "snake_case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum SizeRule {
    /// JTP-3: the picture's own whole patches, or fewer if they are over `max_seq_len`.
    Shrink { max_seq_len: u32 },
    /// NaFlex: the largest grid of about the picture's shape within `max_seq_len`.
    Fit { max_seq_len: u32 },
    /// Qwen2-VL: the nearest whole blocks of patches, with the area kept between two bounds.
    Area { min_pixels: u64, max_pixels: u64 },
    /// Stretch to one size.
    Exact { width: u32, height: u32 },
    /// Keep the shape, and make the shorter side this long.
    ShortestEdge { pixels: u32 },
    /// Do not resize.
    Keep,
}

/// How the pixels are arranged in their tensor. `P` is the patch size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Layout {
    /// `[length, 3·P·P]`, row by row and padded with zeros. A patch is ordered (y, x, channel),
    /// or (channel, y, x) without `channels_last`.
    Patches { channels_last: bool },
    /// `[patches, 3·T·P·P]` with a batch's pictures end to end, in squares of `merge_size`
    /// patches. A patch is ordered (channel, frame, y, x), with `T` equal frames.
    Packed { merge_size: u32, temporal_patch_size: u32 },
    /// `[3, height, width]`: the model cuts the patches.
    Image,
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

/// One tensor that a recipe makes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// The name that the model knows it by.
    pub name: String,
    /// What is in it.
    pub holds: Content,
    /// Its type. `None` for the pixels, whose type follows from `rescale` and `normalize`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dtype: Option<DType>,
}

impl Output {
    /// The tensor of pixels.
    pub fn pixels(name: &str) -> Self {
        Self { name: name.into(), holds: Content::Pixels, dtype: None }
    }

    /// A tensor that describes the patches.
    pub fn new(name: &str, holds: Content, dtype: DType) -> Self {
        Self { name: name.into(), holds, dtype: Some(dtype) }
    }
}

/// Declares an enum that has one spelling in JSON, on the command line and in messages.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $word)] $variant,)+
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(word: &str) -> Result<Self, Error> {
                match word {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(not_one_of(word, &[$($word),+])),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $word,)+ })
            }
        }
    };
}

pub(super) fn not_one_of(word: &str, words: &[&str]) -> Error {
    Error::Invalid(format!("{word:?} is not one of {}", words.join(", ")))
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
        /// `[3]`: one frame, rows and columns.
        GridThw = "grid_thw",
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
