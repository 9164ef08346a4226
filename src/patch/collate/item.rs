//! The item that an image loads to. It stays an 8-bit picture until it is collated.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{TensorLayout, Tensors, batch::Batch};
use crate::error::require;
use crate::patch::plan::{Choice, Plan};
use crate::{Error, Fault, Grid, Info, Padding, Recipe, RecipeRules, Size, Tile, TileRule};

/// One picture as the model will see it, and the recipe that makes tensors of it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Patches {
    recipe: Arc<Recipe>,
    info: Info,
    /// The canvas and any thumbnail, as RGB. If floats were resized, their elements follow.
    #[serde(with = "serde_bytes")]
    pixels: Vec<u8>,
}

impl Patches {
    pub(crate) fn new(recipe: Arc<Recipe>, info: Info, pixels: Vec<u8>) -> Self {
        let item = Self { recipe, info, pixels };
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
        self.info.size()
    }

    /// The picture that the model sees or, with tiles, that they are cut from: RGB bytes, row by row.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels[..3 * self.size().area() as usize]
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

    /// The interleaved samples from the top left of `tile` on, the pixels from one row to the next,
    /// and whether the samples are already elements of the tensor.
    pub(super) fn samples(&self, tile: Tile) -> (&[u8], usize, bool) {
        let rules = self.recipe.rules();
        let [canvas, thumbnail, _] = parts(rules, &self.info).map(|bytes| bytes as usize);
        let (width, stride) = (tile.size.width as usize, self.size().width as usize);
        if is_floats(rules, tile) {
            (&self.pixels[canvas + thumbnail..], width, true)
        } else if tile.thumbnail {
            (&self.pixels[canvas..], width, false)
        } else {
            (
                &self.pixels[3 * (tile.rect.y as usize * stride + tile.rect.x as usize)..],
                stride,
                false,
            )
        }
    }

    /// Whether the recipe would have planned the same, and made as many bytes.
    fn is_consistent(&self) -> bool {
        let (rules, info) = (self.recipe.rules(), &self.info);
        let Some(Ok(plan)) = Choice::of(info).map(|choice| Plan::new(rules, choice)) else {
            return false;
        };
        let Info { profile, alpha, .. } = *info;
        let bytes = parts(rules, &plan.info).into_iter().fold(0, u64::saturating_add);
        *info == Info { format: info.format.clone(), profile, alpha, ..plan.info }
            && bytes == self.pixels.len() as u64
            && super::item_bytes(rules, info) <= isize::MAX as u64
    }
}

fn is_floats(rules: &RecipeRules, tile: Tile) -> bool {
    let is_phi4 = rules.tiles.as_ref().is_some_and(|tiles| tiles.rule == TileRule::Phi4);
    rules.floats.is_some() || tile.thumbnail && is_phi4
}

/// The bytes that a thumbnail adds to an item.
pub(crate) fn thumbnail_bytes(rules: &RecipeRules, info: &Info) -> usize {
    let [_, thumbnail, floats] = parts(rules, info);
    if thumbnail == 0 { 0 } else { (thumbnail + floats) as usize }
}

/// The bytes of an item's canvas, of its thumbnail, and of its floats.
fn parts(rules: &RecipeRules, info: &Info) -> [u64; 3] {
    let samples = |tile: Option<Tile>| tile.map_or(0, |tile| 3 * tile.size.area());
    let thumbnail = samples(info.inputs().find(|tile| tile.thumbnail));
    let floats = samples(info.inputs().find(|&tile| is_floats(rules, tile)));
    [3 * info.size().area(), thumbnail, floats.saturating_mul(rules.dtype.size() as u64)]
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
