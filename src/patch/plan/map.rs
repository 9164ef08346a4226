//! Affine maps of the plane, which take points where steps take pixels.

use super::{Rect, mirrored_axes};
use crate::{Size, Step};

/// `[a, b, c, d, e, f]`, where (x, y) goes to (a·x + c·y + e, b·x + d·y + f).
#[derive(Clone, Copy)]
pub(crate) struct Map(pub(crate) [f64; 6]);

impl Map {
    pub(super) const SAME: Self = Self([1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);

    pub(super) fn shift(x: u32, y: u32) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x.into(), y.into()])
    }

    /// Makes `rect` fill a picture of size `to`.
    pub(super) fn stretch(rect: Rect, to: Size) -> Self {
        let [across, down] = [0, 1].map(|i| to.sides()[i] / rect.size().sides()[i]);
        Self::shift(rect.x, rect.y).inverse().then(Self([across, 0.0, 0.0, down, 0.0, 0.0]))
    }

    /// Applies an EXIF orientation, which gives a picture of size `to`.
    pub(super) fn turn(orientation: u8, to: Size) -> Self {
        let mirrored = mirrored_axes(orientation);
        let [e, f] = [0, 1].map(|i| if mirrored[i] { to.sides()[i] } else { 0.0 });
        let [x, y] = mirrored.map(|is_mirrored| if is_mirrored { -1.0 } else { 1.0 });
        Self(if orientation >= 5 { [0.0, y, x, 0.0, e, f] } else { [x, 0.0, 0.0, y, e, f] })
    }

    /// What `step` does to a picture of this size.
    pub(crate) fn of_step(step: &Step, size: Size) -> Self {
        match *step {
            Step::Crop(rect) => Self::shift(rect.x, rect.y).inverse(),
            Step::Resize { size: to, .. } => Self::stretch(Rect::whole(size), to),
            Step::Flip => Self::turn(2, size),
            Step::FlipVertical => Self::turn(4, size),
            Step::Turn => Self::turn(6, size.turned()),
            Step::Pad(margins) => Self::shift(margins.left, margins.top),
            Step::Affine { matrix: [a, c, e, b, d, f], .. } => Self([a, b, c, d, e, f]).inverse(),
            _ => Self::SAME,
        }
    }

    pub(super) fn of_steps(steps: &[Step], size: Size) -> Self {
        let then = |(map, size): (Self, Size), step: &Step| {
            (map.then(Self::of_step(step, size)), step.size(size))
        };
        steps.iter().fold((Self::SAME, size), then).0
    }

    pub(super) fn point(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let [a, b, c, d, e, f] = self.0;
        [a * x + c * y + e, b * x + d * y + f]
    }

    /// The least box that holds the corners of this one: left, top, right and bottom.
    pub(crate) fn around(self, [left, top, right, bottom]: [f64; 4]) -> [f64; 4] {
        let mut edges = [f64::INFINITY, f64::INFINITY, f64::NEG_INFINITY, f64::NEG_INFINITY];
        for corner in [[left, top], [right, top], [left, bottom], [right, bottom]] {
            let [x, y] = self.point(corner);
            edges = [edges[0].min(x), edges[1].min(y), edges[2].max(x), edges[3].max(y)];
        }
        edges
    }

    #[inline(never)]
    pub(super) fn then(self, next: Self) -> Self {
        let ([a, b, c, d, e, f], [g, h, i, j, ..]) = (self.0, next.0);
        let [e, f] = next.point([e, f]);
        // Adding zero leaves none negative.
        Self([g * a + i * b, h * a + j * b, g * c + i * d, h * c + j * d, e, f].map(|it| it + 0.0))
    }

    #[inline(never)]
    pub(super) fn inverse(self) -> Self {
        let [a, b, c, d, e, f] = self.0;
        Self([d, -b, -c, a, c * f - d * e, b * e - a * f].map(|it| it / (a * d - b * c)))
    }
}
