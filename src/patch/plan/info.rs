//! The record of what is done to one picture, and the way between its points and the model's.

use serde::{Deserialize, Serialize};

use super::map::Map;
use super::{Frame, Margins, Rect};
use crate::{Alpha, Grid, Mixing, Resampler, Size, Step};

/// What was done to one picture, in that order. For a sample that is a list of pictures, only
/// `pictures` and their sums, `tokens` and `placeholders`, say anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Info {
    /// The file's format, such as `jpeg`.
    pub format: String,
    /// The EXIF orientation that was applied, from 1 (none) to 8.
    pub orientation: u8,
    /// Whether an ICC profile was applied.
    pub profile: bool,
    /// What became of transparency, if the picture had any.
    pub alpha: Option<Alpha>,
    /// The picture's size, after `orientation` was applied.
    pub source: Size,
    /// What the recipe's `augment` drew. The rest is then about the picture that these steps leave.
    #[serde(default)]
    pub steps: Vec<Step>,
    /// The part of the picture that was resized: all of it, but for `random_crop` or trimmed margins.
    pub region: Rect,
    /// Whether `region` was turned clockwise, to lie as the canvas does.
    pub turned: bool,
    /// The fill that was put around it before the resize.
    pub border: Margins,
    /// The size that it was resized to.
    pub resized: Size,
    /// The part of `resized` that the model sees.
    pub crop: Rect,
    /// Whether that was mirrored left to right.
    pub flip: bool,
    /// The fill that was put around `crop`, to make the canvas.
    pub padding: Margins,
    /// The zeros around the canvas in its tensor. A batch may add more, on the right and below.
    pub zeros: Margins,
    /// The tiles down and across the canvas, if the recipe has tiles.
    pub tile_grid: Option<Grid>,
    /// Those tiles and any thumbnail, in the order of their tensors.
    pub tiles: Vec<Tile>,
    /// The patches in the canvas.
    pub grid: Grid,
    /// How many patches that is or, with tiles, how many they hold together.
    pub tokens: usize,
    /// How many places it takes in a language model's text: its tokens, once the recipe's squares
    /// of them are merged.
    #[serde(default)]
    pub placeholders: usize,
    /// Which of the recipe's `seq_lens` was drawn.
    pub seq_len: Option<u32>,
    /// What it drew of the recipe's `mixup` and `cutmix`.
    pub mixing: Option<Mixing>,
    /// Its place in its clip. Of the frames that share their patches, the first has all the `tokens`.
    pub frame: Option<Frame>,
    /// The same for each further view that `augment` makes.
    #[serde(default)]
    pub views: Vec<Info>,
    /// The same for each picture, if the sample is a list of them.
    #[serde(default)]
    pub pictures: Option<Vec<Info>>,
}

/// One of the pictures that a model takes in the place of a large one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tile {
    /// The part of the canvas that it shows.
    pub rect: Rect,
    /// Its own size.
    pub size: Size,
    /// Whether it is a view of the whole picture, and not a cut of the canvas.
    pub thumbnail: bool,
    /// The fill around what it shows, within its `size`.
    #[serde(default)]
    pub padding: Margins,
}

impl Tile {
    /// Its size without the `padding`.
    pub(super) fn inner(self) -> Size {
        let Margins { left, top, right, bottom } = self.padding;
        let width = self.size.width.saturating_sub(left).saturating_sub(right);
        Size { width, height: self.size.height.saturating_sub(top).saturating_sub(bottom) }
    }
}

/// What a point is measured in. In each, the top left pixel reaches from (0, 0) to (1, 1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Space {
    /// The pixels as the file holds them.
    Stored,
    /// The picture after its orientation was applied, which is how viewers show it.
    Upright,
    /// The model's input or, with tiles, the canvas that they are cut from.
    Model,
    /// One of [`Info::tiles`].
    Tile(usize),
}

impl Info {
    pub(crate) fn of_list(pictures: Vec<Self>) -> Self {
        let mut list = Self { orientation: 1, ..Self::default() };
        for picture in &pictures {
            list.tokens = list.tokens.saturating_add(picture.tokens);
            list.placeholders = list.placeholders.saturating_add(picture.placeholders);
        }
        Self { pictures: Some(pictures), ..list }
    }

    /// Itself or, if it is that of a list, those of its none to many pictures.
    pub fn each_picture(&self) -> &[Self] {
        self.pictures.as_deref().unwrap_or(std::slice::from_ref(self))
    }

    /// The size of the canvas: `crop` with its `padding`.
    pub fn size(&self) -> Size {
        self.padding.grow(self.crop.size())
    }

    /// Itself, which is that of the first view, and then those of the others.
    pub fn each_view(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.views)
    }

    /// The size that `steps` leave.
    pub(crate) fn augmented(&self) -> Size {
        self.steps.iter().fold(self.source, |size, step| step.size(size))
    }

    /// Where a point of one space lies in another, or `None` if there is no such tile. It may lie
    /// outside, as a point that was cropped away does.
    pub fn map_point(&self, [x, y]: [f64; 2], from: Space, to: Space) -> Option<[f64; 2]> {
        Some(Map(self.transform(from, to)?).point([x, y]))
    }

    /// The same for a box of left, top, right and bottom, which keep that order. Under a
    /// rotation it is the least box that holds the corners.
    pub fn map_box(&self, edges: [f64; 4], from: Space, to: Space) -> Option<[f64; 4]> {
        Some(Map(self.transform(from, to)?).around(edges))
    }

    /// The same as `[a, b, c, d, e, f]`, where (x, y) goes to (a·x + c·y + e, b·x + d·y + f).
    pub fn transform(&self, from: Space, to: Space) -> Option<[f64; 6]> {
        Some(self.map_to(from)?.inverse().then(self.map_to(to)?).0)
    }

    /// The map from the upright picture.
    fn map_to(&self, space: Space) -> Option<Map> {
        Some(match space {
            _ if self.pictures.is_some() => return None,
            Space::Stored => Map::turn(self.orientation, self.source).inverse(),
            Space::Upright => Map::SAME,
            Space::Model => self.map_to_canvas().then(Map::shift(self.zeros.left, self.zeros.top)),
            Space::Tile(index) => {
                let tile = self.tiles.get(index)?;
                let shown = self.map_to_canvas().then(Map::stretch(tile.rect, tile.inner()));
                shown.then(Map::shift(tile.padding.left, tile.padding.top))
            }
        })
    }

    fn map_to_canvas(&self) -> Map {
        Map::of_steps(&self.way(Resampler::Pillow), self.source)
    }
}
