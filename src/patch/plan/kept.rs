//! The part of a picture that is left after all of its steps.

use super::map::Map;
use super::{Info, Rect, Space};

type Corners = Vec<[f64; 2]>;

impl Info {
    /// Where the picture lies in [`Space::Model`], inside its `padding` and `zeros`.
    pub fn content(&self) -> Rect {
        self.zeros.and(self.padding).place(self.crop.size())
    }

    /// The corners, in [`Space::Upright`], of the part of the picture that the model sees. It is
    /// a rectangle, unless a step has rotated or sheared the picture.
    pub fn kept(&self) -> Vec<[f64; 2]> {
        let [width, height] = self.source.sides();
        let mut corners = vec![[0.0, 0.0], [width, 0.0], [width, height], [0.0, height]];
        let (mut map, mut size) = (Map::SAME, self.source);
        for step in &self.steps {
            (map, size) = (map.then(Map::of_step(step, size)), step.size(size));
            corners = clip(corners, map, Rect::whole(size));
        }
        clip(clip(corners, map, self.region), self.map_from_upright(Space::Model), self.content())
    }

    /// The share of the picture's area that the model does not see, from 0 to 1.
    pub fn cut(&self) -> f64 {
        let kept = area(&self.kept()) / self.source.area() as f64;
        // A transform leaves an error in the last bits.
        ((1.0 - kept) * 1e9).round().max(0.0) / 1e9
    }

    /// How many pixels of the model's input, or of all of its tiles, show the picture.
    pub(crate) fn shown_pixels(&self) -> f64 {
        let kept = self.kept();
        let shown = |space, window| {
            let map = self.map_from_upright(space);
            let corners = clip(kept.clone(), map, window).into_iter().map(|it| map.point(it));
            area(&Vec::from_iter(corners)).round()
        };
        if self.tiles.is_empty() {
            return shown(Space::Model, self.content());
        }
        let tiles = self.tiles.iter().enumerate();
        tiles.map(|(at, tile)| shown(Space::Tile(at), tile.padding.place(tile.inner()))).sum()
    }

    fn map_from_upright(&self, to: Space) -> Map {
        self.transform(Space::Upright, to).map_or(Map::SAME, Map)
    }
}

/// The part of a convex polygon that `map` takes into `window`.
fn clip(mut corners: Corners, map: Map, window: Rect) -> Corners {
    let ([x, y], [width, height]) = ([window.x, window.y].map(f64::from), window.size().sides());
    for (axis, edge, sign) in
        [(0, x, 1.0), (1, y, 1.0), (0, x + width, -1.0), (1, y + height, -1.0)]
    {
        // Rounded, or an edge that lies on the window's would be cut at some point along it.
        let depth = |point| (sign * (map.point(point)[axis] - edge) * 1e9).round();
        let mut inside = Vec::new();
        for (from, to) in edges(&corners) {
            let (here, there) = (depth(from), depth(to));
            inside.extend((here >= 0.0).then_some(from));
            if here * there < 0.0 {
                inside.push([0, 1].map(|i| from[i] + (to[i] - from[i]) * here / (here - there)));
            }
        }
        corners = inside;
    }
    corners
}

fn edges(corners: &[[f64; 2]]) -> impl Iterator<Item = ([f64; 2], [f64; 2])> {
    corners.iter().copied().zip(corners.iter().copied().cycle().skip(1))
}

fn area(corners: &[[f64; 2]]) -> f64 {
    edges(corners).map(|([a, b], [c, d])| a * d - b * c).sum::<f64>().abs() / 2.0
}
