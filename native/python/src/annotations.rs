//! A call's `annotations` and `segmentation_maps`.

use patchfeed::patch::{Annotation, TargetForm};
use patchfeed::{Failure, Fault, Kind, Limits, Patches, Size, Stage};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::batch::Report;
use crate::errors::invalid;
use crate::recipe::{Recipe, Settings};
use crate::tensor::{Named, own};
use crate::wait::blocking;

/// What `_annotations.py` makes of one picture's.
#[derive(FromPyObject)]
pub enum Given {
    Objects {
        #[pyo3(item)]
        coco: String,
        #[pyo3(item)]
        has_masks: bool,
    },
    Mask {
        #[pyo3(item)]
        mask: Mask,
        #[pyo3(item)]
        classes: Option<Vec<(i32, i64)>>,
    },
}

#[derive(FromPyObject)]
pub enum Mask {
    File(PyBackedBytes),
    /// With their height and width.
    Numbers(PyBackedBytes, u32, u32),
}

impl Given {
    /// Refuses what the image processor that these `settings` stand in for does not take.
    fn check(&self, settings: &Settings) -> PyResult<()> {
        let form = settings.recipe.rules().targets.map(|rules| rules.form);
        let takes_boxes = form.map(|form| matches!(form, TargetForm::Boxes | TargetForm::Corners));
        let is_boxes = matches!(self, Self::Objects { .. });
        if settings.config.is_none() || takes_boxes == Some(is_boxes) {
            return Ok(());
        }
        let name = if is_boxes { "annotations" } else { "segmentation_maps" };
        Err(invalid(format_args!("patchfeed takes no {name} for this image processor")))
    }

    fn read(&self, limits: &Limits) -> Result<Annotation, Fault> {
        let (mask, classes) = match self {
            Self::Objects { coco, has_masks } => {
                let why = "its annotation has a number that is not finite";
                let damaged = |_| Fault::new(Stage::Read, why).of(Kind::Damaged);
                return Annotation::from_coco(&coco.parse().map_err(damaged)?, *has_masks);
            }
            Self::Mask { mask, classes } => (mask, classes.clone()),
        };
        let mask = match *mask {
            Mask::File(ref bytes) => Annotation::from_mask_file(bytes, limits)?,
            Mask::Numbers(ref bytes, height, width) => {
                let numbers = bytes.as_chunks().0.iter().copied().map(i32::from_le_bytes);
                Annotation::from_numbers(Size { width, height }, numbers.collect())?
            }
        };
        Ok(classes.into_iter().fold(mask, Annotation::with_classes))
    }
}

/// The items with what is `given` for each, and their targets. The first that is unsound is among
/// the `report`'s errors instead.
pub fn annotate(
    py: Python<'_>,
    recipe: &Recipe,
    items: Vec<Patches>,
    given: Option<Vec<Given>>,
    report: &mut Report,
) -> PyResult<(Vec<Patches>, Named)> {
    let Some(given) = given.filter(|_| report.errors.is_empty()) else {
        return Ok((items, Vec::new()));
    };
    given.iter().try_for_each(|it| it.check(&recipe.0.settings))?;
    let (ready, keys) = (recipe.0.clone(), report.keys.clone());
    let (annotated, targets) = blocking(py, move || {
        let limits = &ready.settings.limits;
        let one = |((item, given), key): ((Patches, Given), String)| {
            let annotated =
                given.read(limits).and_then(|it| item.annotate(it.as_processor(), limits));
            annotated.map_err(|fault| Failure::new(key, fault))
        };
        let items = items.into_iter().zip(given).zip(keys).map(one).collect::<Result<Vec<_>, _>>();
        let targets = ready.settings.recipe.targets(items.as_deref().unwrap_or_default())?;
        Ok((items, targets))
    })?;
    Ok((annotated.map_err(|failure| report.errors.push(failure)).unwrap_or_default(), own(targets)))
}
