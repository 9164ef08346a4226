//! Boxes and masks, taken along the steps of their picture.
//!
//! An [`Annotation`] is what a dataset says of a picture. [`Marks`] are what is left of it on the
//! model's input, and `tensors` gives those the form that the model's processor has.

mod boxes;
mod mask;
mod objects;
mod outline;
mod tensors;

use serde::{Deserialize, Serialize};

pub use boxes::BoxFormat;
pub use mask::Mask;
use mask::Plane;
pub(crate) use objects::{Object, Objects, Outlines, Trust};
pub(crate) use outline::Outline;
pub(crate) use tensors::stack;

use super::bundle::{Part, Role};
use super::decode::{MaskFile, Options};
use crate::{
    Fault, Info, Kind, Limits, Patches, Pixels, Preprocessor, Recipe, Size, Stage, Step,
    TargetForm, TargetRules,
};

/// The boxes or the mask of one picture, in its own upright pixels.
///
/// ```
/// use patchfeed::patch::Annotation;
/// use patchfeed::{Limits, Preprocessor, Recipe};
///
/// let recipe = Recipe::from_json(r#"{"image_processor_type": "RTDetrImageProcessor"}"#)?;
/// let coco = r#"{"image_id": 7, "annotations": [{"bbox": [8, 8, 40, 30], "category_id": 3}]}"#;
/// let item = Preprocessor::new(recipe.clone())
///     .process(&std::fs::read("samples/balloons.jpg")?)?
///     .annotate(Annotation::from_coco(&coco.parse()?, false)?, &Limits::default())?;
/// assert_eq!(recipe.targets(&[item])?["labels.0.class_labels"].as_slice::<i64>()?, [3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Annotation {
    body: Body,
    as_processor: bool,
    classes: Option<Vec<(i32, i64)>>,
    /// Whether [`Marks::source_mask`] is wanted.
    pub(crate) keeps_source: bool,
}

#[derive(Clone, Debug)]
enum Body {
    Objects(Objects),
    Mask(Plane),
}

/// What is left of an [`Annotation`] on the model's input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Marks {
    /// The picture's id in its dataset, or else its index.
    pub image_id: i64,
    /// The size of the picture that they lie on, before a batch pads it.
    pub size: Size,
    /// Every object, also those that a crop removed.
    pub objects: Vec<Mark>,
    /// Whether each object that is left has a mask.
    pub has_object_masks: bool,
    /// The class of each pixel.
    pub mask: Option<Mask>,
    /// The same for the upright picture, where that was asked for.
    pub source_mask: Option<Mask>,
    /// For a model that takes a mask for each segment: their numbers in `mask`, and their classes.
    pub segments: Vec<(i32, i64)>,
}

/// One object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mark {
    /// What messages call it: `annotation 17` by its id, or else `object 2` by its place.
    pub name: String,
    /// The number of its class.
    pub class: i64,
    /// Its left, top, right and bottom in the upright picture.
    pub source: [f32; 4],
    /// The same in the model's input, unless nothing of it is left there.
    pub edges: Option<[f32; 4]>,
    /// Its area there.
    pub area: f32,
    /// 1 where it is.
    pub mask: Option<Mask>,
    /// As they were given, which is how transformers returns them.
    pub keypoints: Vec<f32>,
}

impl Annotation {
    fn new(body: Body) -> Self {
        Self { body, as_processor: false, classes: None, keeps_source: false }
    }

    pub(crate) fn of_objects(objects: Objects) -> Self {
        Self::new(Body::Objects(objects))
    }

    /// A mask of these class numbers, row by row.
    pub fn from_numbers(size: Size, numbers: Vec<i32>) -> Result<Self, Fault> {
        if size.area() != numbers.len() as u64 {
            return Err(mismatch(format!("{} numbers are not a mask of {size}", numbers.len())));
        }
        Ok(Self::new(Body::Mask(Plane { size, numbers, orientation: 1 })))
    }

    /// The mask in a PNG, TIFF, GIF, BMP or WebP file. Its classes are its palette's indices, or its greys.
    pub fn from_mask_file(bytes: &[u8], limits: &Limits) -> Result<Self, Fault> {
        Self::of_file(bytes, None, limits)
    }

    /// One that cannot be the mask of a `picture` of this size is not decoded.
    fn of_file(bytes: &[u8], picture: Option<Size>, limits: &Limits) -> Result<Self, Fault> {
        let mut options = Options::new(None);
        options.limits = limits.clone();
        let of_mask = |fault: Fault| fault.within("its mask");
        let file = MaskFile::open(bytes, &options).map_err(of_mask)?;
        let mut plane =
            Plane { size: file.size(), numbers: Vec::new(), orientation: file.orientation() };
        picture.map_or(Ok(()), |size| plane.check_size(size))?;
        plane.numbers = file.numbers().map_err(of_mask)?;
        Ok(Self::new(Body::Mask(plane)))
    }

    /// That of the picture at this `index`, which has this size.
    pub(super) fn of_part(
        part: &Part,
        index: u64,
        size: Size,
        limits: &Limits,
    ) -> Result<Self, Fault> {
        if part.role == Role::Mask {
            return Self::of_file(&part.bytes, Some(size), limits);
        }
        let damaged = |_| Fault::new(Stage::Decode, "its objects are damaged").of(Kind::Damaged);
        let mut objects: Objects = postcard::from_bytes(&part.bytes).map_err(damaged)?;
        objects.image_id.get_or_insert(index as i64);
        Ok(Self::of_objects(objects))
    }

    /// Has it treated exactly as transformers does, also where that harms it: no box is refused, a
    /// mask is padded with 0, and the processors of BEiT and DPT blend its class numbers.
    #[must_use]
    pub fn as_processor(mut self) -> Self {
        if let Body::Objects(objects) = &mut self.body {
            objects.trust = Trust::Full;
        }
        Self { as_processor: true, ..self }
    }

    /// Says that a mask's numbers are instances, of these classes.
    #[must_use]
    pub fn with_classes(self, classes: Vec<(i32, i64)>) -> Self {
        Self { classes: Some(classes), ..self }
    }

    fn follow(self, recipe: &Recipe, info: &Info, limits: &Limits) -> Result<Marks, Fault> {
        if !info.views.is_empty() {
            return Err(mismatch("boxes and masks follow one view, and augment makes several"));
        }
        let (target, steps) = (recipe.rules().targets.unwrap_or_default(), recipe.way(info));
        let size = steps.iter().fold(info.source, |size, step| step.size(size));
        let mut marks = Marks { size, ..Marks::default() };
        let mut plane = match self.body {
            Body::Mask(plane) => plane,
            Body::Objects(objects) => {
                let is_painted =
                    objects.outlines == Outlines::Segments && target.form != TargetForm::Segments;
                let has_masks = objects.outlines != Outlines::None && !is_painted;
                // An element of a tensor takes up to four bytes for each object.
                let count = if has_masks { objects.list.len() as u64 } else { 0 };
                limits.check_output(size.area().saturating_mul(4 * count))?;
                marks.image_id = objects.image_id.unwrap_or_default();
                marks.objects = objects.follow(info.source, &steps, has_masks)?;
                marks.has_object_masks = has_masks;
                if !is_painted {
                    return Ok(marks);
                }
                objects.paint(info.source)?
            }
        };
        plane.check_size(info.source)?;
        let reduce = reduction(target)?;
        if target.reduce {
            plane.numbers.iter_mut().for_each(|number| *number = reduce(*number));
        }
        marks.source_mask = self.keeps_source.then(|| plane.follow(&[], Mask::OUTSIDE));
        let is_segments = target.form == TargetForm::Segments;
        let fill = match self.as_processor {
            true if is_segments && target.reduce => reduce(0),
            true => 0,
            false => Mask::OUTSIDE,
        };
        let blends = self.as_processor && target.blends && !recipe.rules().is_random();
        let mask = match blends.then(|| blended(&plane, recipe, &steps)).flatten() {
            Some(mask) => mask,
            None => plane.follow(&recipe.way_of_mask(info, steps)?, fill),
        };
        if is_segments {
            marks.segments = segments(&mask, target, self.classes.as_deref())?;
        }
        let count = 2 + marks.segments.len() as u64;
        limits.check_output(mask.size.area().saturating_mul(4 * count))?;
        Ok(Marks { mask: Some(mask), ..marks })
    }
}

impl Patches {
    /// Takes `annotation` along this picture's steps, for [`Recipe::targets`].
    pub fn annotate(mut self, annotation: Annotation, limits: &Limits) -> Result<Self, Fault> {
        self.marks = Some(annotation.follow(self.recipe(), self.info(), limits)?.into());
        Ok(self)
    }

    /// Its boxes or its mask, if it has any.
    pub fn marks(&self) -> Option<&Marks> {
        self.marks.as_deref()
    }
}

/// What `do_reduce_labels` makes of a number.
fn reduction(target: TargetRules) -> Result<impl Fn(i32) -> i32, Fault> {
    let Some(ignore) = target.ignore.or((!target.reduce).then_some(0)) else {
        return Err(mismatch("do_reduce_labels needs an ignore_index"));
    };
    let also = if target.form == TargetForm::Segments { 0 } else { ignore };
    Ok(
        move |number: i32| {
            if number == 0 || number == also { ignore } else { number.wrapping_sub(1) }
        },
    )
}

/// The mask resized as if it were a grey picture, if its numbers are bytes.
fn blended(plane: &Plane, recipe: &Recipe, steps: &[Step]) -> Option<Mask> {
    let greys = plane.numbers.iter().map(|&number| u8::try_from(number).ok());
    let greys = greys.collect::<Option<Vec<_>>>().filter(|_| plane.orientation == 1)?;
    let pixels = Pixels::new(greys, plane.size.width, plane.size.height, 1);
    let item = Preprocessor::new(recipe.clone()).process_pixels(pixels).ok()?;
    let numbers = item.pixels().iter().step_by(3).map(|&grey| grey.into()).collect();
    let zeros = steps.last().filter(|step| **step == Step::Pad(item.info().zeros));
    let plane = Plane { size: item.size(), numbers, orientation: 1 };
    Some(plane.follow(zeros.map_or(&[], std::slice::from_ref), 0))
}

/// The numbers in `mask` that are not ignored, in order, each with its class.
fn segments(
    mask: &Mask,
    target: TargetRules,
    classes: Option<&[(i32, i64)]>,
) -> Result<Vec<(i32, i64)>, Fault> {
    let (mut found, shift) = (Vec::<(i32, i64)>::new(), i32::from(target.reduce));
    for &(number, _) in &mask.runs {
        let Err(at) = found.binary_search_by_key(&number, |it| it.0) else { continue };
        if number == Mask::OUTSIDE || Some(number) == target.ignore {
            continue;
        }
        let instance = number.wrapping_add(shift);
        let class = classes.map_or(Some(number.into()), |classes| {
            classes.iter().find(|it| it.0 == instance).map(|it| it.1.wrapping_sub(shift.into()))
        });
        let unknown = || mismatch(format!("no class is given for the mask's instance {instance}"));
        found.insert(at, (number, class.ok_or_else(unknown)?));
    }
    Ok(found)
}

fn mismatch(why: impl std::fmt::Display) -> Fault {
    Fault::new(Stage::Decode, why).of(Kind::Mismatch)
}
