//! Recipes: the rules that turn a picture into one model's input, and where they come from.
//!
//! A recipe is data. `plan` turns it into sizes, and `collate` into tensors.

mod augment;
mod clip;
mod config;
mod fields;
mod folder;
mod named;
mod output;
mod rules;
mod saved;
mod sizing;
pub(crate) mod spelling;
mod targets;
mod tiling;
mod validate;

pub(crate) use augment::{Action, Numbers, Op, Template};
pub use augment::{Augment, Step};
pub use clip::{Clip, FrameRule};
pub use config::ProcessorConfig;
pub use folder::ReadFile;
pub use output::{Content, Layout, Output, Padding};
pub use rules::{
    Alpha, Arithmetic, Filter, Floats, Normalize, Points, RandomCrop, RecipeRules, Resampler,
};
pub use sizing::{Anchor, Canvas, Grid, Multiple, Pad, Round, Size, SizeRule};
pub use targets::{TargetForm, TargetRules};
pub use tiling::{Dense, TileRule, Tiles};

use std::sync::Arc;

use serde_json::Value;

use crate::{DType, Error};

/// [`RecipeRules`] that have been checked to work together.
///
/// ```
/// use patchfeed::patch::{Filter};
/// use patchfeed::{RandomCrop, Recipe};
///
/// let long = Recipe::named("siglip2")?.max_seq_len(576)?;
/// let training = Recipe::named("vit")?.with(|rules| {
///     rules.filter = Filter::Bicubic;
///     rules.random_crop = Some(RandomCrop::default());
///     rules.flip = 0.5;
/// })?;
/// assert_eq!(Recipe::from_json(&training.to_json())?, training);
/// # Ok::<(), patchfeed::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Recipe(RecipeRules, Option<Arc<Origin>>);

/// What is known of the configs that a recipe was read from.
#[derive(Debug)]
struct Origin {
    processor: Option<ProcessorConfig>,
    guesses_patch_size: bool,
}

impl Recipe {
    /// The names that [`Recipe::named`] knows.
    pub const NAMES: &[&str] =
        &["jtp3", "siglip2", "timm-naflex", "qwen2-vl", "vit", "clip", "dinov2"];

    /// The default recipe: JTP-3's 8-bit patches, 16 pixels a side, at most 1024 of them.
    pub fn jtp3() -> Self {
        Self(named::jtp3(), None)
    }

    /// One of [`Recipe::NAMES`].
    pub fn named(name: &str) -> Result<Self, Error> {
        named::rules(name).map(|rules| Self(rules, None)).ok_or_else(|| {
            let names = Self::NAMES.join(", ");
            Error::Invalid(format!("no recipe is named {name:?}; the names are {names}"))
        })
    }

    /// Reads a saved recipe, or the text of a model's `preprocessor_config.json`.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        Self::from_config(text, None)
    }

    /// [`Recipe::from_json`], helped by the text of the model's `config.json`. That tells the
    /// patch size of a model that cuts its own patches, and the processor of a config that names
    /// none. The resampler of a transformers config is [`Resampler::Torchvision`].
    pub fn from_config(text: &str, model_config: Option<&str>) -> Result<Self, Error> {
        let model = model_config.map(fields::parse).transpose();
        let model = model.map_err(|error| Error::Invalid(format!("config.json is {error}")))?;
        let around = config::Around { model: model.as_ref(), ..Default::default() };
        Self::from_value(&fields::parse(text)?, around, None)
    }

    fn from_value(json: &Value, around: config::Around, base: Option<Self>) -> Result<Self, Error> {
        if !config::is_config(json) {
            return Self::checked(saved::read(json, base)?);
        }
        let (rules, processor) = config::read(json, around)?;
        let guesses_patch_size = rules.layout == Layout::Image
            && !config::names_patch_size(json, around, processor.as_ref(), rules.patch_size);
        Ok(Self(Self::checked(rules)?.0, Some(Arc::new(Origin { processor, guesses_patch_size }))))
    }

    /// The recipe as versioned JSON, with every rule written out.
    pub fn to_json(&self) -> String {
        saved::write(&self.0)
    }

    /// What the recipe does.
    pub fn rules(&self) -> &RecipeRules {
        &self.0
    }

    /// The transformers image processor that it was read from, unless it has been changed since.
    pub fn processor(&self) -> Option<&ProcessorConfig> {
        self.1.as_ref()?.processor.as_ref()
    }

    /// Whether it was read from configs that name no patch size, and has not been changed since.
    /// Its tensors do not depend on the guess, but [`Info::grid`](crate::Info::grid) and the tokens do.
    pub fn guesses_patch_size(&self) -> bool {
        self.1.as_ref().is_some_and(|origin| origin.guesses_patch_size)
    }

    /// Changes any rules, and checks that they still work together.
    pub fn with(mut self, change: impl FnOnce(&mut RecipeRules)) -> Result<Self, Error> {
        change(&mut self.0);
        Self::checked(self.0)
    }

    /// Sets the side of a patch, in pixels. The greatest number of patches stays as it was.
    pub fn patch_size(self, pixels: u32) -> Result<Self, Error> {
        self.with(|rules| {
            if let Some((max_pixels, frames)) = rules.size.most_area()
                && pixels != rules.patch_size
            {
                let patches = (*max_pixels / frames / u64::from(rules.patch_size).pow(2)).max(1);
                *max_pixels = (patches * frames).saturating_mul(u64::from(pixels).pow(2));
            }
            rules.patch_size = pixels;
        })
    }

    /// Sets the greatest number of patches in a picture. Recipes of a fixed size refuse it.
    pub fn max_seq_len(mut self, patches: u32) -> Result<Self, Error> {
        validate::within("max_seq_len", patches, validate::MAX_SEQ_LEN)?;
        let rules = &mut self.0;
        if let Some((max_pixels, frames)) = rules.size.most_area() {
            *max_pixels = u64::from(patches) * u64::from(rules.patch_size).pow(2) * frames;
        } else if let (Some(max_seq_len), None) = (rules.size.budget(), &rules.tiles) {
            *max_seq_len = patches;
        } else {
            return Err(Error::Invalid(format!(
                "max_seq_len does not apply to the recipe {:?}, which sets its size in pixels",
                rules.name
            )));
        }
        Self::checked(self.0)
    }

    /// What [`max_seq_len`](Self::max_seq_len) would set, unless it is refused.
    pub fn most_patches(&self) -> Option<u64> {
        let (rules, mut size) = (&self.0, self.0.size);
        match size.most_area() {
            Some((area, frames)) => Some(*area / frames / u64::from(rules.patch_size).pow(2)),
            None => rules.budget().filter(|_| rules.tiles.is_none()).map(u64::from),
        }
    }

    /// Chooses whose resize to equal.
    pub fn resampler(self, resampler: Resampler) -> Result<Self, Error> {
        self.with(|rules| rules.resampler = resampler)
    }

    /// Sets the type of every tensor of floats: `F32`, or `F16` or `BF16` rounded as torch rounds.
    /// A recipe whose pixels are bytes refuses those. `U8` leaves the pixels as they are before they
    /// are rescaled, for [`Recipe::levels`] to finish.
    pub fn dtype(self, dtype: DType) -> Result<Self, Error> {
        match (self.0.makes_floats(), dtype) {
            (true, _) => self.with(|rules| rules.dtype = dtype),
            (false, DType::U8) => Ok(self),
            _ => Err(Error::Invalid(validate::bytes_have_no_dtype(&self.0))),
        }
    }

    /// Has the model's rule choose so many of each clip's frames or, with `None`, takes them all.
    pub fn frames(self, count: Option<u32>) -> Result<Self, Error> {
        let name = &self.0.name;
        let why = match self.0.clip {
            None => "which takes pictures; for a model's video processor, add #video to its name",
            Some(Clip { rule: FrameRule::Glm4 | FrameRule::Glm46 | FrameRule::Glmga, .. })
                if count.is_some() =>
            {
                "which chooses frames by their times; it takes only \"all\""
            }
            Some(clip) => {
                let clip = Clip { sample: count.is_some(), frames: count.or(clip.frames), ..clip };
                return self.with(|rules| rules.clip = Some(clip));
            }
        };
        Err(Error::Invalid(format!("frames does not apply to the recipe {name:?}, {why}")))
    }

    /// Draws these steps for each picture.
    pub fn augment(self, augment: Augment) -> Result<Self, Error> {
        self.with(|rules| rules.augment = Some(augment))
    }

    fn checked(rules: RecipeRules) -> Result<Self, Error> {
        rules.validate().map(|()| Self(rules, None))
    }
}

/// Recipes are equal if they do the same, whatever their labels.
impl PartialEq for Recipe {
    fn eq(&self, other: &Self) -> bool {
        let relabelled = || RecipeRules { name: self.0.name.clone(), ..other.0.clone() };
        self.0 == other.0 || self.0 == relabelled()
    }
}

impl Default for Recipe {
    fn default() -> Self {
        Self::jtp3()
    }
}
