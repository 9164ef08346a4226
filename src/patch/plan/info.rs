//! The record of what is done to one picture, and the way between its points and the model's.

use serde::{Deserialize, Serialize};

use super::{Margins, Rect};
use crate::{Alpha, Grid, Size};

/// What was done to one picture, in that order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// The part of `source` that was resized: all of it, but for a random crop or trimmed margins.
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
    /// The size of the canvas: `crop` with its `padding`.
    pub fn size(&self) -> Size {
        self.padding.grow(self.crop.size())
    }

    /// Where a point of one space lies in another, or `None` if there is no such tile. It may lie
    /// outside, as a point that was cropped away does.
    pub fn map_point(&self, [x, y]: [f64; 2], from: Space, to: Space) -> Option<[f64; 2]> {
        let [a, b, c, d, e, f] = self.transform(from, to)?;
        Some([a * x + c * y + e, b * x + d * y + f])
    }

    /// The same for a box of left, top, right and bottom, which keep that order.
    pub fn map_box(&self, edges: [f64; 4], from: Space, to: Space) -> Option<[f64; 4]> {
        let [x0, y0] = self.map_point([edges[0], edges[1]], from, to)?;
        let [x1, y1] = self.map_point([edges[2], edges[3]], from, to)?;
        Some([x0.min(x1), y0.min(y1), x0.max(x1), y0.max(y1)])
    }

    /// The same as `[a, b, c, d, e, f]`, where (x, y) goes to (a·x + c·y + e, b·x + d·y + f).
    pub fn transform(&self, from: Space, to: Space) -> Option<[f64; 6]> {
        let Map { swap, scale: [across, down], shift: [e, f] } =
            self.map_to(from)?.inverse().then(self.map_to(to)?);
        Some(if swap { [0.0, down, across, 0.0, e, f] } else { [across, 0.0, 0.0, down, e, f] })
    }

    /// The map from the upright picture.
    fn map_to(&self, space: Space) -> Option<Map> {
        Some(match space {
            Space::Stored => Map::turn(self.orientation, self.source).inverse(),
            Space::Upright => Map::SAME,
            Space::Model => self.map_to_canvas().then(Map::shift(self.zeros.left, self.zeros.top)),
            Space::Tile(index) => {
                let tile = self.tiles.get(index)?;
                self.map_to_canvas().then(Map::stretch(tile.rect, tile.size))
            }
        })
    }

    fn map_to_canvas(&self) -> Map {
        let size = self.region.size();
        let size = if self.turned { size.turned() } else { size };
        let crop = if self.flip { self.crop.mirrored(self.resized) } else { self.crop };
        Map::shift(self.region.x, self.region.y)
            .inverse()
            .then(Map::turn(if self.turned { 6 } else { 1 }, size))
            .then(Map::turn(if self.flip { 2 } else { 1 }, size))
            .then(Map::shift(self.border.left, self.border.top))
            .then(Map::stretch(Rect::whole(self.border.grow(size)), self.resized))
            .then(Map::shift(crop.x, crop.y).inverse())
            .then(Map::shift(self.padding.left, self.padding.top))
    }
}

/// Swaps x and y or not, then scales each, then shifts each.
#[derive(Clone, Copy)]
struct Map {
    swap: bool,
    scale: [f64; 2],
    shift: [f64; 2],
}

impl Map {
    const SAME: Self = Self { swap: false, scale: [1.0; 2], shift: [0.0; 2] };

    fn shift(x: u32, y: u32) -> Self {
        Self { shift: [x.into(), y.into()], ..Self::SAME }
    }

    /// Makes `rect` fill a picture of size `to`.
    fn stretch(rect: Rect, to: Size) -> Self {
        let scale = [0, 1].map(|i| to.sides()[i] / rect.size().sides()[i]);
        Self::shift(rect.x, rect.y).inverse().then(Self { scale, ..Self::SAME })
    }

    /// Applies an EXIF orientation, which gives a picture of size `to`.
    fn turn(orientation: u8, to: Size) -> Self {
        let mirrored = super::mirrored_axes(orientation);
        let shift = [0, 1].map(|i| if mirrored[i] { to.sides()[i] } else { 0.0 });
        Self { swap: orientation >= 5, scale: mirrored.map(|m| if m { -1.0 } else { 1.0 }), shift }
    }

    /// The axis before the swap that becomes axis `i`.
    fn axis(self, i: usize) -> usize {
        i ^ usize::from(self.swap)
    }

    #[inline(never)]
    fn then(self, next: Self) -> Self {
        Self {
            swap: self.swap != next.swap,
            scale: [0, 1].map(|i| self.scale[next.axis(i)] * next.scale[i]),
            shift: [0, 1].map(|i| self.shift[next.axis(i)] * next.scale[i] + next.shift[i]),
        }
    }

    fn inverse(self) -> Self {
        Self {
            swap: self.swap,
            scale: [0, 1].map(|i| 1.0 / self.scale[self.axis(i)]),
            shift: [0, 1].map(|i| -self.shift[self.axis(i)] / self.scale[self.axis(i)]),
        }
    }
}
