//! What a box's four numbers mean, and where steps take it.
//!
//! The arithmetic is in `f32`, in transformers' order, so that the bits are the same.

use crate::patch::plan::Map;
use crate::patch::spelling::words;
use crate::{Size, Step};

words! {
    /// What a box's four numbers are. With a final `n` they are shares of the picture's sides, and
    /// without it pixels.
    BoxFormat {
        /// Left, top, width and height, as in COCO.
        Xywh = "xywh",
        /// Left, top, right and bottom, as in Pascal VOC.
        Xyxy = "xyxy",
        /// The middle, the width and the height.
        Cxcywh = "cxcywh",
        /// Top, left, bottom and right.
        Yxyx = "yxyx",
        /// `xywh` in shares.
        XywhShares = "xywhn",
        /// `xyxy` in shares, as in Open Images.
        XyxyShares = "xyxyn",
        /// `cxcywh` in shares, as in YOLO's text files.
        CxcywhShares = "cxcywhn",
        /// `yxyx` in shares, as in TensorFlow's datasets.
        YxyxShares = "yxyxn",
    }
}

impl BoxFormat {
    /// The pixels, across and down, that 1 stands for in a picture of this size.
    pub(super) fn unit(self, size: Size) -> [f64; 2] {
        if self.is_in_shares() { size.sides() } else { [1.0; 2] }
    }

    pub(super) fn is_in_shares(self) -> bool {
        self.word().ends_with('n')
    }

    /// Left, top, right and bottom, in pixels.
    pub(super) fn edges(self, [a, b, c, d]: [f64; 4], size: Size) -> [f32; 4] {
        let ([across, down], short) = (self.unit(size), |number: f64| f64::from(number as f32));
        let [left, top, right, bottom] = match self {
            Self::Xywh => [a, b, short(a) + short(c), short(b) + short(d)],
            Self::XywhShares => [a, b, a + c, b + d],
            Self::Xyxy | Self::XyxyShares => [a, b, c, d],
            Self::Yxyx | Self::YxyxShares => [b, a, d, c],
            Self::Cxcywh | Self::CxcywhShares => {
                [a - c / 2.0, b - d / 2.0, a + c / 2.0, b + d / 2.0]
            }
        };
        [left * across, top * down, right * across, bottom * down].map(|edge| edge as f32)
    }
}

pub(super) fn sides([left, top, right, bottom]: [f32; 4]) -> [f32; 2] {
    [right - left, bottom - top]
}

/// As much of a box as lies in a picture of this size.
pub(super) fn clipped(edges: [f32; 4], size: Size) -> [f32; 4] {
    std::array::from_fn(|at| edges[at].max(0.0).min(size.sides()[at % 2] as f32))
}

/// The box and the area that `steps` leave of these, which lie within a picture of this size.
/// A box goes once it is cut to less than a pixel across.
pub(super) fn follow(
    (mut edges, mut area): ([f32; 4], f32),
    mut size: Size,
    steps: &[Step],
) -> Option<([f32; 4], f32)> {
    for step in steps {
        let map = Map::of_step(step, size);
        let [a, b, c, d, ..] = map.0;
        let short = Map(map.0.map(|number| f64::from(number as f32)));
        edges = short.around(edges.map(f64::from)).map(|edge| edge as f32);
        area *= (a * d - b * c).abs() as f32;
        size = step.size(size);
        // A resize moves nothing out, but for a last bit that transformers keeps.
        let kept = if let Step::Resize { .. } = step { edges } else { clipped(edges, size) };
        for (whole, left) in sides(edges).into_iter().zip(sides(kept)) {
            if !whole.is_finite() || left <= 0.0 || left < whole.min(1.0) - 1e-3 {
                return None;
            }
            area *= left / whole;
        }
        edges = kept;
    }
    Some((edges, area))
}
