//! The item that an image loads to. It stays an 8-bit picture until it is collated.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{TensorLayout, Tensors, batch::Batch};
use crate::error::require;
use crate::patch::plan::{Choice, Made, Plan};
use crate::{Error, Fault, Grid, Info, Padding, Recipe, Size, Tile};

/// One picture as the model will see it, and the recipe that makes tensors of it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Patches {
    recipe: Arc<Recipe>,
    info: Info,
    /// Its views, one after another.
    #[serde(with = "serde_bytes")]
    pixels: Vec<u8>,
    #[serde(skip)]
    views: Vec<Made>,
}

impl Patches {
    pub(crate) fn new(recipe: Arc<Recipe>, plan: Plan, pixels: Vec<u8>) -> Self {
        let item = Self { views: plan.made(recipe.rules()), recipe, info: plan.info, pixels };
        debug_assert_eq!(item.planned_views().as_ref(), Some(&item.views));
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
        self.info.size()
    }

    /// The picture that the model sees or, with tiles, that they are cut from: RGB bytes, row by row.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels[..3 * self.size().area() as usize]
    }

    /// The size and the RGB bytes of each view: [`Patches::pixels`], and then any others, such as a thumbnail.
    pub fn views(&self) -> impl Iterator<Item = (Size, &[u8])> {
        self.stored().map(|(made, rgb, _)| (made.size, rgb))
    }

    /// Each view's RGB bytes, and its elements if it has any.
    fn stored(&self) -> impl Iterator<Item = (Made, &[u8], &[u8])> {
        self.views.iter().scan(&self.pixels[..], |rest, &made| {
            let (rgb, floats) =
                rest.split_off(..made.bytes() as usize)?.split_at(made.rgb_bytes() as usize);
            Some((made, rgb, floats))
        })
    }

    /// [`Patches::pixels`] as an image.
    #[cfg(feature = "image")]
    pub fn to_image(&self) -> image::RgbImage {
        let Size { width, height } = self.size();
        image::RgbImage::from_raw(width, height, self.pixels().into()).expect("they have that size")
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
        let item = Self { recipe, info, pixels: bytes, views: Vec::new() };
        let unfit = || Error::Invalid("the pixels do not fit their recipe".into());
        Ok(Self { views: item.planned_views().ok_or_else(unfit)?, ..item })
    }

    pub(super) fn check_recipe(&self, recipe: &Recipe, index: usize) -> Result<(), Error> {
        require(*self.recipe == *recipe, format_args!("item {index} was made by another recipe"))
    }

    fn alone(&self) -> Batch<'_> {
        let batch = Batch::new(&self.recipe, &[&self.info], Padding::Budget);
        batch.expect("the plan checked their size").alone()
    }

    /// The interleaved samples from the top left of `tile` on, the pixels from one row to the next,
    /// and whether the samples are already elements of the tensor.
    pub(super) fn samples(&self, tile: Tile) -> (&[u8], usize, bool) {
        let view = self.stored().nth(tile.thumbnail.into());
        let (Made { size, .. }, rgb, floats) = view.expect("the plan made a view for each tile");
        let stride = size.width as usize;
        match floats {
            [] if tile.thumbnail => (rgb, stride, false),
            [] => {
                (&rgb[3 * (tile.rect.y as usize * stride + tile.rect.x as usize)..], stride, false)
            }
            _ => (floats, stride, true),
        }
    }

    /// Its views, if the recipe would have planned the same, and made as many bytes.
    fn planned_views(&self) -> Option<Vec<Made>> {
        let (rules, info) = (self.recipe.rules(), &self.info);
        let plan = Plan::new(rules, Choice::of(info)?).ok()?;
        let (views, Info { profile, alpha, .. }) = (plan.made(rules), info);
        let bytes = views.iter().map(|view| view.bytes()).fold(0, u64::saturating_add);
        let (format, profile, alpha) = (info.format.clone(), *profile, *alpha);
        let fits = *info == Info { format, profile, alpha, ..plan.info }
            && bytes == self.pixels.len() as u64
            && super::item_bytes(rules, info) <= isize::MAX as u64;
        fits.then_some(views)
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
