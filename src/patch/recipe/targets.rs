//! The form in which a model takes boxes or masks.

use serde::Serialize;

use super::Op;
use super::fields::Field;
use super::spelling::words;
use crate::error::require;
use crate::{Error, RecipeRules, Size, SizeRule};

/// How a model takes boxes or masks. Without this, boxes come as DETR takes them, and a mask as
/// SegFormer does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TargetRules {
    /// Which tensors they become.
    pub form: TargetForm,
    /// Whether a loader looks for them when no `target` is named.
    pub sought: bool,
    /// Whether a mask's 0 becomes `ignore`, and its other numbers one less.
    pub reduce: bool,
    /// The class that the model ignores, which pads a mask.
    pub ignore: Option<i32>,
    /// A mask's size, where that is not its picture's: `Exact` or `Sam`.
    pub size: Option<SizeRule>,
    /// What such a mask is padded to.
    pub pad: Option<Size>,
    /// Whether transformers resizes a mask by the picture's filter. No loader does.
    pub blends: bool,
}

words! {
    /// The tensors that a model takes as its targets.
    TargetForm {
        /// `labels`: for each picture, `class_labels`, and `boxes` as middles and sides in shares of it.
        Boxes = "boxes",
        /// The same, with `boxes` as corners in pixels.
        Corners = "corners",
        /// `labels`: each pixel's class.
        Mask = "mask",
        /// `mask_labels` and `class_labels`: for each picture, a mask and a class for each segment.
        Segments = "segments",
    }
}

impl Default for TargetRules {
    fn default() -> Self {
        let (reduce, size, pad, blends) = Default::default();
        Self { form: TargetForm::Mask, sought: true, reduce, ignore: Some(255), size, pad, blends }
    }
}

impl TargetRules {
    /// `size` reads a width and a height.
    pub(super) fn read(
        field: &Field,
        size: fn(&Field) -> Result<Size, Error>,
    ) -> Result<Self, Error> {
        let (mut keys, mut rules) = (field.object()?, Self::default());
        rules.form = keys.need("form")?.word()?;
        keys.read("sought", &mut rules.sought, Field::flag)?;
        keys.read("reduce", &mut rules.reduce, Field::flag)?;
        keys.read_option("ignore", &mut rules.ignore, class)?;
        keys.read_option("size", &mut rules.size, SizeRule::read)?;
        keys.read_option("pad", &mut rules.pad, size)?;
        keys.read("blends", &mut rules.blends, Field::flag)?;
        keys.finish().map(|()| rules)
    }
}

/// Refuses a size that no model gives its masks.
pub(super) fn validate(rules: &RecipeRules) -> Result<(), Error> {
    use SizeRule::{Exact, Sam};
    let size = rules.targets.and_then(|targets| targets.size);
    let is_known =
        matches!(size, None | Some(Exact { width: 1.., height: 1.. } | Sam { longest: 1.. }));
    require(is_known, "a mask's size must be a height and a width, or a longest edge")
}

/// A class to ignore, which may be negative.
pub(super) fn class(field: &Field) -> Result<i32, Error> {
    let number = field.value.as_i64().and_then(|number| number.try_into().ok());
    number.ok_or_else(|| field.refuse("it must be a class's number"))
}

impl RecipeRules {
    /// Whether a draw decides where the picture's points go.
    pub(crate) fn draws_geometry(&self) -> bool {
        use Op::*;
        let moving = [
            Crop,
            RandomCrop,
            Flip,
            FlipVertical,
            Turn,
            Pad,
            Affine,
            Rotate,
            Shear,
            Shift,
            ShiftPixels,
        ];
        let mut views = self.augment.iter().flat_map(|augment| augment.templates());
        self.random_crop.is_some() || self.flip > 0.0 || views.any(|view| view.has(&moving))
    }

    /// Refuses what boxes and masks cannot follow.
    pub(crate) fn check_targets(&self) -> Result<(), Error> {
        let name = if self.mixup > 0.0 { "mixup" } else { "cutmix" };
        require(
            !self.mixes(),
            format_args!("{name} is for classes, and cannot mix boxes or masks"),
        )?;
        require(
            self.view_groups().is_none(),
            "augment makes several views, and boxes and masks follow only one",
        )
    }
}
