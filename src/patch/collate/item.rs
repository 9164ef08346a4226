//! The item that an image loads to. It stays an 8-bit picture until it is collated.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{TensorLayout, Tensors, batch::Batch};
use crate::error::require;
use crate::patch::plan::Plan;
use crate::{Alpha, Error, Fault, Grid, Padding, Recipe, Rect, Size};

/// One picture as the model will see it, and the recipe that makes tensors of it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Patches {
    recipe: Arc<Recipe>,
    info: Info,
    #[serde(with = "serde_bytes")]
    pixels: Vec<u8>,
}

/// What was done to one picture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Info {
    /// The file's format, such as `jpeg`.
    pub format: String,
    /// The picture's size, after `orientation` was applied.
    pub source: Size,
    /// The part of `source` that was resized: all of it, but for a random crop.
    pub region: Rect,
    /// The size that `region` was resized to.
    pub resized: Size,
    /// The part of `resized` that the model sees.
    pub crop: Rect,
    /// The patches in `crop`.
    pub grid: Grid,
    /// How many patches that is.
    pub tokens: usize,
    /// The EXIF orientation that was applied, from 1 (none) to 8.
    pub orientation: u8,
    /// Whether an ICC profile was applied.
    pub profile: bool,
    /// What became of transparency, if the picture had any.
    pub alpha: Option<Alpha>,
    /// Whether the result was mirrored left to right.
    pub flip: bool,
}

/// What only decoding can tell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Applied {
    pub(crate) format: &'static str,
    pub(crate) profile: bool,
    pub(crate) alpha: bool,
}

impl Patches {
    /// `rgb` is interleaved, and the size of the plan's crop.
    pub(crate) fn new(recipe: Arc<Recipe>, plan: &Plan, rgb: Vec<u8>, applied: Applied) -> Self {
        let size = |(width, height)| Size { width, height };
        let grid = recipe.rules().grid(plan.crop.size());
        let info = Info {
            format: applied.format.into(),
            source: size(plan.upright),
            region: plan.source,
            resized: size(plan.resized),
            crop: plan.crop,
            grid,
            tokens: grid.tokens() as usize,
            orientation: plan.orientation,
            profile: applied.profile,
            alpha: applied.alpha.then_some(plan.alpha),
            flip: plan.flip,
        };
        let item = Self { recipe, info, pixels: rgb };
        debug_assert!(item.is_consistent());
        item
    }

    /// The recipe that made this item.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// What was done to the picture.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// The patches down and across.
    pub fn grid(&self) -> Grid {
        self.info.grid
    }

    /// The number of patches, without padding.
    pub fn tokens(&self) -> usize {
        self.info.tokens
    }

    /// The size of [`Patches::pixels`].
    pub fn size(&self) -> Size {
        self.info.crop.size()
    }

    /// The picture that the model sees: RGB bytes, row by row.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }

    /// This picture's tensors, padded to the budget, without a batch axis.
    pub fn tensors(&self) -> Tensors {
        self.alone().tensors(&[self])
    }

    /// The name, type and shape of each of [`Patches::tensors`]. Their bytes are those of a batch
    /// of one.
    pub fn layout(&self) -> Vec<TensorLayout> {
        self.alone().layouts
    }

    /// Whether this item may join the batch that `first` began: see [`Recipe::joins`].
    pub fn joins(&self, first: &Self) -> Result<(), Fault> {
        self.recipe.joins(&first.info, &self.info)
    }

    /// All that the item holds beside its [`Info`], to send it elsewhere.
    pub fn bytes(&self) -> &[u8] {
        &self.pixels
    }

    /// The item that had this [`Patches::info`] and these [`Patches::bytes`].
    pub fn from_parts(recipe: Arc<Recipe>, info: Info, bytes: Vec<u8>) -> Result<Self, Error> {
        let item = Self { recipe, info, pixels: bytes };
        require(item.is_consistent(), "the pixels do not fit their recipe").map(|()| item)
    }

    pub(super) fn check_recipe(&self, recipe: &Recipe, index: usize) -> Result<(), Error> {
        require(*self.recipe == *recipe, format_args!("item {index} was made by another recipe"))
    }

    fn alone(&self) -> Batch<'_> {
        let batch = Batch::new(&self.recipe, &[&self.info], Padding::Budget);
        batch.expect("the plan checked their size").alone()
    }

    fn is_consistent(&self) -> bool {
        let (rules, size) = (self.recipe.rules(), self.size());
        let area = u64::from(size.width) * u64::from(size.height);
        area > 0
            && area.checked_mul(3) == Some(self.pixels.len() as u64)
            && rules.holds(size)
            && rules.grid(size) == self.grid()
            && self.grid().tokens() == self.tokens() as u64
            && rules.budget().is_none_or(|budget| self.tokens() <= budget as usize)
    }
}

impl fmt::Debug for Patches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.recipe.rules().name;
        f.debug_struct("Patches").field("recipe", name).field("info", &self.info).finish()
    }
}

#[derive(Deserialize)]
struct Unchecked {
    recipe: Arc<Recipe>,
    info: Info,
    #[serde(with = "serde_bytes")]
    pixels: Vec<u8>,
}

impl TryFrom<Unchecked> for Patches {
    type Error = Error;

    fn try_from(Unchecked { recipe, info, pixels }: Unchecked) -> Result<Self, Self::Error> {
        Self::from_parts(recipe, info, pixels)
    }
}
