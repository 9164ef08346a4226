//! The changes that a caller may make to any recipe by name.

use serde::{Deserialize, Serialize};

use crate::{Augment, DType, Error, RandomCrop, Recipe, Resampler};

/// Changes to a model's recipe. What is left out stays as the recipe has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecipeOptions {
    /// Whose resize to equal.
    pub resampler: Option<Resampler>,
    /// The side of a patch, in pixels.
    pub patch_size: Option<u32>,
    /// The most patches in one picture.
    pub max_seq_len: Option<u32>,
    /// The type of the tensors of floats. `U8` leaves the pixels as bytes.
    pub dtype: Option<DType>,
    /// Takes a random part of each picture.
    pub random_crop: Option<Crop>,
    /// The chance that a picture is mirrored left to right.
    pub flip: Option<f64>,
    /// The steps to draw for each picture, in place of the recipe's own crop and flip.
    pub augment: Option<Augment>,
    /// Blends each picture with another of its batch, by shares from the beta distribution of this parameter.
    pub mixup: Option<f64>,
    /// The same for pasting a box of the other picture.
    pub cutmix: Option<f64>,
    /// Each batch draws one of these in place of `max_seq_len`.
    pub seq_lens: Option<Vec<u32>>,
    /// For a recipe of clips: how many frames the model's rule chooses of each, or all of them.
    pub frames: Option<Frames>,
}

/// In JSON, a number or `"all"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "expected a number of frames, or \"all\"")]
pub enum Frames {
    /// Every frame that a sample has.
    All,
    /// So many of them.
    #[serde(untagged)]
    Count(u32),
}

/// A random crop. A range that it leaves out is the recipe's own, or else torchvision's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected true, false, the least share of the area, the least and the most, or \
                 the ranges scale and ratio"
)]
pub enum Crop {
    /// Whether there is one.
    On(bool),
    /// Of at least this share of the picture's area.
    Least(f64),
    /// Of the least to the most share.
    Scale([f64; 2]),
    /// The ranges of [`RandomCrop`].
    #[allow(missing_docs)]
    Ranges { scale: Option<[f64; 2]>, ratio: Option<[f64; 2]> },
}

impl Crop {
    fn over(self, own: RandomCrop) -> Option<RandomCrop> {
        let (scale, ratio) = match self {
            Self::On(is_on) => return is_on.then_some(own),
            Self::Least(least) => (Some([least, 1.0]), None),
            Self::Scale(scale) => (Some(scale), None),
            Self::Ranges { scale, ratio } => (scale, ratio),
        };
        Some(RandomCrop { scale: scale.unwrap_or(own.scale), ratio: ratio.unwrap_or(own.ratio) })
    }
}

impl RecipeOptions {
    /// The changed recipe. An option that does not apply to it is refused.
    pub fn apply(&self, recipe: Recipe) -> Result<Recipe, Error> {
        let recipe = self.patch_size.into_iter().try_fold(recipe, Recipe::patch_size)?;
        let recipe = self.max_seq_len.into_iter().try_fold(recipe, Recipe::max_seq_len)?;
        let recipe = self.resampler.into_iter().try_fold(recipe, Recipe::resampler)?;
        let recipe = match self.frames {
            Some(Frames::Count(count)) => recipe.frames(Some(count))?,
            Some(Frames::All) => recipe.frames(None)?,
            None => recipe,
        };
        self.dtype.into_iter().try_fold(recipe, Recipe::dtype)?.with(|rules| {
            if self.augment.is_some() {
                (rules.augment, rules.random_crop, rules.flip) = (self.augment.clone(), None, 0.0);
            }
            rules.mixup = self.mixup.unwrap_or(rules.mixup);
            rules.cutmix = self.cutmix.unwrap_or(rules.cutmix);
            self.seq_lens.iter().for_each(|lengths| rules.seq_lens.clone_from(lengths));
            rules.flip = self.flip.unwrap_or(rules.flip);
            if let Some(crop) = self.random_crop {
                rules.random_crop = crop.over(rules.random_crop.unwrap_or_default());
            }
        })
    }

    /// These options, and those of `earlier` where these have none.
    #[must_use]
    pub fn or(self, earlier: Self) -> Self {
        Self {
            resampler: self.resampler.or(earlier.resampler),
            patch_size: self.patch_size.or(earlier.patch_size),
            max_seq_len: self.max_seq_len.or(earlier.max_seq_len),
            dtype: self.dtype.or(earlier.dtype),
            random_crop: self.random_crop.or(earlier.random_crop),
            flip: self.flip.or(earlier.flip),
            augment: self.augment.or(earlier.augment),
            mixup: self.mixup.or(earlier.mixup),
            cutmix: self.cutmix.or(earlier.cutmix),
            seq_lens: self.seq_lens.or(earlier.seq_lens),
            frames: self.frames.or(earlier.frames),
        }
    }

    /// Reads a JSON object of options. An error names its key.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        super::options::from_json(text)
    }
}
