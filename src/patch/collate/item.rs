//! The item that an image loads to. It stays an 8-bit picture until it is collated.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::{TensorLayout, Tensors, batch::Batch};
use crate::error::require;
use crate::patch::Marks;
use crate::patch::plan::{Choice, Made, Plan};
use crate::{Augment, Error, Fault, Grid, Info, Padding, Recipe, Size, Step, Tile};

/// One picture as the model will see it, and the recipe that makes tensors of it.
///
/// A sample that is a list of pictures is one of these too. It has no size or pixels of its own: see
/// [`each_picture`](Self::each_picture). In a batch's tensors, its pictures stand one after the other.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "Parts")]
pub struct Patches {
    recipe: Arc<Recipe>,
    info: Info,
    /// Its canvas, and then any thumbnail or resized tiles.
    pixels: Vec<u8>,
    views: Vec<Made>,
    /// The further views that augmentation makes, each as an item of its own.
    others: Vec<Patches>,
    /// Its pictures, if it is a list.
    listed: Vec<Patches>,
    pub(in crate::patch) marks: Option<Arc<Marks>>,
}

impl Patches {
    pub(crate) fn new(recipe: Arc<Recipe>, plan: Plan, pixels: Vec<u8>) -> Self {
        let (views, others) = (plan.made(recipe.rules()), Vec::new());
        debug_assert_eq!(planned_views(&recipe, &plan.info).as_ref(), Some(&views));
        Self { views, recipe, info: plan.info, pixels, others, listed: Vec::new(), marks: None }
    }

    /// One item of those of a picture's views.
    pub(crate) fn of_views(mut others: Vec<Self>) -> Self {
        let mut first = others.remove(0);
        first.info.views = others.iter().map(|other| other.info.clone()).collect();
        Self { others, ..first }
    }

    /// One item of those of a sample's pictures.
    pub(crate) fn of_list(recipe: Arc<Recipe>, listed: Vec<Self>) -> Self {
        let info = Info::of_list(listed.iter().map(|picture| picture.info.clone()).collect());
        Self {
            recipe,
            info,
            pixels: Vec::new(),
            views: Vec::new(),
            others: Vec::new(),
            listed,
            marks: None,
        }
    }

    /// Itself or, if it is a list, its none to many pictures.
    pub fn each_picture(&self) -> &[Self] {
        if self.info.pictures.is_some() { &self.listed } else { std::slice::from_ref(self) }
    }

    pub(super) fn into_pictures(self) -> Vec<Self> {
        if self.info.pictures.is_some() { self.listed } else { vec![self] }
    }

    /// Each picture as its first view, and then its others.
    pub(super) fn each_view(&self) -> impl Iterator<Item = &Self> {
        self.each_picture().iter().flat_map(|it| std::iter::once(it).chain(&it.others))
    }

    /// For each view, the steps from the upright picture to its bytes: see [`Recipe::steps`].
    pub fn steps(&self) -> Vec<Vec<Step>> {
        self.recipe.steps(&self.info)
    }

    /// The size and the RGB bytes of the picture, or of each view that augmentation makes of it.
    pub fn pictures(&self) -> impl Iterator<Item = (Size, &[u8])> {
        self.each_view().map(|view| (view.size(), view.pixels()))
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
        self.each_view().flat_map(Self::stored).map(|(made, rgb, _)| (made.size, rgb))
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

    /// This picture's tensors, padded to the budget, without a batch axis. A list's are a batch.
    pub fn tensors(&self) -> Tensors {
        self.alone().tensors(&Vec::from_iter(self.each_picture()))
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

    /// Whether it has a picture, and so can say what may join its batch.
    pub(crate) fn leads(&self) -> bool {
        !self.each_picture().is_empty()
    }

    /// All that the item holds beside its [`Info`], to send it elsewhere.
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match self.others.is_empty() && self.listed.is_empty() {
            true => Cow::Borrowed(&self.pixels),
            false => Vec::from_iter(self.each_view().map(|view| &view.pixels[..])).concat().into(),
        }
    }

    /// The item that had this [`Patches::info`] and these [`Patches::bytes`].
    pub fn from_parts(recipe: Arc<Recipe>, info: Info, mut bytes: Vec<u8>) -> Result<Self, Error> {
        let item = match info.pictures {
            Some(infos) => {
                let mut listed = Vec::new();
                for info in infos.into_iter().rev() {
                    listed.insert(0, Self::from_end(&recipe, info, &mut bytes)?);
                }
                Self::of_list(recipe, listed)
            }
            None => Self::from_end(&recipe, info, &mut bytes)?,
        };
        bytes.is_empty().then_some(item).ok_or_else(unfit)
    }

    /// Takes one picture's views off the end of `bytes`.
    fn from_end(recipe: &Arc<Recipe>, mut info: Info, bytes: &mut Vec<u8>) -> Result<Self, Error> {
        let (mut infos, mut items) = (std::mem::take(&mut info.views), Vec::new());
        infos.insert(0, info);
        for info in infos.into_iter().rev() {
            let views = planned_views(recipe, &info).ok_or_else(unfit)?;
            let len = views.iter().map(|view| view.bytes()).fold(0, u64::saturating_add);
            let pixels = match (bytes.len() as u64).checked_sub(len).ok_or_else(unfit)? {
                0 => std::mem::take(bytes),
                start => bytes.split_off(start as usize),
            };
            let (recipe, others, listed) = (Arc::clone(recipe), Vec::new(), Vec::new());
            items.insert(0, Self { recipe, info, pixels, views, others, listed, marks: None });
        }
        let fits = items.len() == recipe.rules().augment.as_ref().map_or(1, Augment::views);
        fits.then(|| Self::of_views(items)).ok_or_else(unfit)
    }

    pub(super) fn check_recipe(&self, recipe: &Recipe, index: usize) -> Result<(), Error> {
        require(*self.recipe == *recipe, format_args!("item {index} was made by another recipe"))
    }

    fn alone(&self) -> Batch<'_> {
        let infos = Vec::from_iter(self.info.each_picture());
        let batch = Batch::new(&self.recipe, &infos, Padding::Budget);
        let batch = batch.expect("the plan checked their size");
        if self.info.pictures.is_some() { batch } else { batch.alone() }
    }

    /// The interleaved samples from the top left of `tile` on, the pixels from one row to the next,
    /// and whether the samples are already elements of the tensor.
    pub(super) fn samples(&self, tile: Tile) -> (&[u8], usize, bool) {
        let own = self.info.resized_tiles().position(|other| other == tile);
        let view = self.stored().nth(own.map_or(0, |at| at + 1));
        let (Made { size, .. }, rgb, floats) = view.expect("the plan made a view for each tile");
        let stride = size.width as usize;
        match floats {
            [] if own.is_some() => (rgb, stride, false),
            [] => {
                (&rgb[3 * (tile.rect.y as usize * stride + tile.rect.x as usize)..], stride, false)
            }
            _ => (floats, stride, true),
        }
    }
}

fn unfit() -> Error {
    Error::Invalid("the pixels do not fit their recipe".into())
}

/// The views that one plan made, if the recipe would have planned `info`.
fn planned_views(recipe: &Recipe, info: &Info) -> Option<Vec<Made>> {
    let rules = recipe.rules();
    let plan = Plan::new(rules, Choice::of(rules, info)?).ok()?;
    let (views, Info { format, profile, alpha, views: others, .. }) =
        (plan.made(rules), info.clone());
    let fits = *info == Info { format, profile, alpha, views: others, ..plan.info }
        && super::item_bytes(rules, info) <= isize::MAX as u64;
    fits.then_some(views)
}

impl fmt::Debug for Patches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.recipe.rules().name;
        f.debug_struct("Patches").field("recipe", name).field("info", &self.info).finish()
    }
}

/// An item as it is sent.
#[derive(Serialize, Deserialize)]
struct Parts<'a> {
    recipe: Arc<Recipe>,
    info: Cow<'a, Info>,
    #[serde(serialize_with = "serde_bytes::serialize", deserialize_with = "owned_bytes")]
    pixels: Cow<'a, [u8]>,
    #[serde(default)]
    marks: Option<Arc<Marks>>,
}

fn owned_bytes<'de, 'a, D: serde::Deserializer<'de>>(from: D) -> Result<Cow<'a, [u8]>, D::Error> {
    serde_bytes::deserialize(from).map(Cow::Owned)
}

impl Serialize for Patches {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (recipe, info) = (Arc::clone(&self.recipe), Cow::Borrowed(&self.info));
        Parts { recipe, info, pixels: self.bytes(), marks: self.marks.clone() }.serialize(to)
    }
}

impl TryFrom<Parts<'_>> for Patches {
    type Error = Error;

    fn try_from(Parts { recipe, info, pixels, marks }: Parts) -> Result<Self, Self::Error> {
        Ok(Self { marks, ..Self::from_parts(recipe, info.into_owned(), pixels.into_owned())? })
    }
}
