//! A picture's objects as a dataset gives them, and the refusal of boxes that are in another format.

use serde::{Deserialize, Serialize};

use super::boxes::{self, BoxFormat, clipped, sides};
use super::mask::Plane;
use super::{Mark, Mask, Outline, mismatch};
use crate::{Fault, Size, Step};

/// A box of a format that nobody named may reach this share of a side past the picture.
const MAX_OVERHANG: f32 = 0.1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Objects {
    pub image_id: Option<i64>,
    /// The width and height that the dataset says the picture has.
    pub stated: Option<[u32; 2]>,
    pub format: BoxFormat,
    pub trust: Trust,
    pub outlines: Outlines,
    pub list: Vec<Object>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Object {
    pub name: String,
    pub class: i64,
    pub numbers: [f64; 4],
    pub area: Option<f64>,
    /// Whether it is many things at once. Such a one has no box, as in transformers.
    pub is_crowd: bool,
    pub outline: Option<Outline>,
    pub keypoints: Vec<f32>,
}

/// How sure it is that boxes are in their format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Trust {
    /// It is the one that such datasets should have.
    Usual,
    /// The caller named it.
    Named,
    /// Nothing is refused.
    Full,
}

/// What becomes of the objects' outlines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Outlines {
    None,
    /// A mask for each object.
    Each,
    /// What the segmenter takes: that too, or else one mask of classes.
    Segments,
}

impl Objects {
    /// Each object that is no crowd, after `steps` on a picture of this size.
    pub(super) fn follow(
        &self,
        size: Size,
        steps: &[Step],
        has_masks: bool,
    ) -> Result<Vec<Mark>, Fault> {
        if let Some([width, height]) = self.stated.filter(|it| *it != [size.width, size.height]) {
            let stated = Size { width, height };
            return Err(mismatch(format!("it is annotated as {stated}, but is {size} upright")));
        }
        let mut marks = Vec::new();
        for object in self.list.iter().filter(|object| !object.is_crowd) {
            let (Object { name, class, numbers, .. }, format) = (object, self.format);
            let given = format.edges(*numbers, size);
            if let Some(why) = self.misfit(object, given, size) {
                let [a, b, c, d] = numbers;
                return Err(mismatch(format!(
                    "{name}: read as {format}, the box [{a}, {b}, {c}, {d}] {why} in a picture of \
                     {size}; if it is in another format, name that as box_format"
                )));
            }
            let source = clipped(given, size);
            let [width, height] = sides(source);
            let area = object.area.map_or(width * height, |area| area as f32);
            let is_seen = width > 0.0 && height > 0.0;
            let left = is_seen.then(|| boxes::follow((source, area), size, steps)).flatten();
            let mut mask = None;
            if has_masks && left.is_some() {
                let mut plane = Plane::zeros(size);
                self.draw(object, 1, &mut plane)?;
                mask = Some(plane.follow(steps, Mask::OUTSIDE));
            }
            marks.push(Mark {
                name: name.clone(),
                class: *class,
                source,
                edges: left.map(|it| it.0),
                area: left.map_or(0.0, |it| it.1),
                mask,
                keypoints: object.keypoints.clone(),
            });
        }
        Ok(marks)
    }

    /// One mask of classes, with 0 where there is no object. A later object covers an earlier one.
    pub(super) fn paint(&self, size: Size) -> Result<Plane, Fault> {
        let mut plane = Plane::zeros(size);
        for object @ Object { name, class, .. } in &self.list {
            let Ok(number @ 1..) = i32::try_from(*class) else {
                let why =
                    "but a mask of classes has 0 where there is no object; number them from 1";
                return Err(mismatch(format!("{name}: its class is {class}, {why}")));
            };
            self.draw(object, number, &mut plane)?;
        }
        Ok(plane)
    }

    fn draw(&self, object: &Object, number: i32, plane: &mut Plane) -> Result<(), Fault> {
        let unit = self.format.unit(plane.size);
        let drawn = object.outline.as_ref().map_or(Ok(()), |it| it.draw(unit, number, plane));
        drawn.map_err(|fault| fault.within(&object.name))
    }

    /// Why a box with these `edges` is plainly not in the format that it was read as.
    fn misfit(&self, object: &Object, edges: [f32; 4], size: Size) -> Option<&'static str> {
        let [width, height] = sides(edges);
        let reaches_past = |share: f32| {
            let reach = |at: usize| {
                let side = size.sides()[at % 2] as f32;
                (-edges[at]).max(edges[at] - side) > (share * side).max(2.0)
            };
            (0..4).any(reach)
        };
        let is_small = |object: &Object| object.numbers.iter().all(|number| *number <= 1.0);
        let is_shares = || !self.format.is_in_shares() && self.list.iter().all(is_small);
        // One outline's area may be that of another reading of its box by chance, but not that of all.
        let has_area_of_corners = |object: &Object| {
            let ([a, b, c, d], area) = (object.numbers, object.area.unwrap_or(0.0));
            area > 0.0 && c > a && ((c - a) * (d - b) - area).abs() <= 1e-6 * area
        };
        let is_corners = || {
            let has_other_area =
                object.area.is_some_and(|it| it < 0.99 * f64::from(width * height));
            has_other_area && self.list.len() > 1 && self.list.iter().all(has_area_of_corners)
        };
        Some(match self.trust {
            Trust::Full => return None,
            _ if width < 0.0 || height < 0.0 => "ends before it starts",
            _ if width > 0.0 && height > 0.0 && is_shares() => "is under a pixel",
            Trust::Named if reaches_past(2.0) => "lies far outside",
            Trust::Usual if reaches_past(MAX_OVERHANG) => "reaches well past the edge",
            Trust::Usual if self.format == BoxFormat::Xywh && is_corners() => {
                "has the area of xyxy"
            }
            _ => return None,
        })
    }
}
