//! Which of a sample's fields, columns, members or files is its target.

use serde::{Deserialize, Serialize};

use crate::dataset::names::is_among;
use crate::patch::BoxFormat;
use crate::patch::spelling::words;
use crate::{Fields, Recipe, TargetForm};

/// What columns, members and folders of masks are called, without their dashes and underscores.
const MASK_NAMES: &[&str] = &[
    "mask",
    "masks",
    "annotation",
    "annotations",
    "label",
    "labels",
    "seg",
    "segmentation",
    "segmentationmap",
    "segmentationmask",
    "semanticsegmentation",
];

words! {
    /// What is looked for as the samples' targets, when none is named.
    Task {
        /// Boxes.
        Detection = "detection",
        /// A mask, or else the outlines of objects.
        Segmentation = "segmentation",
        /// A mask, or else boxes.
        Any = "any",
    }
}

/// What a caller may say about boxes and masks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Wanted {
    /// The field, column, tar member or folder that holds the targets.
    pub target: Option<String>,
    /// What to look for without that. A loader takes it from its model.
    pub task: Option<Task>,
    /// What a box's numbers are, if not the format's own: `cxcywhn` in YOLO's files, and else `xywh`.
    pub box_format: Option<BoxFormat>,
    /// Whether each box comes with its object's mask, from polygons or run lengths.
    pub object_masks: bool,
    /// Whether steps are drawn that move the pictures, so that the stored targets are of no use.
    #[doc(hidden)]
    pub is_moved: bool,
}

impl Wanted {
    /// The same for a loader of this `recipe`. What it leaves out is as the dataset was `listed`.
    pub(crate) fn under(&self, recipe: &Recipe, listed: &Self) -> Self {
        let target = self.target.clone().or(listed.target.clone());
        let of_model = recipe.rules().targets.filter(|rules| rules.sought || target.is_some());
        let of_model = of_model.map(|rules| match rules.form {
            TargetForm::Boxes | TargetForm::Corners => Task::Detection,
            TargetForm::Mask | TargetForm::Segments => Task::Segmentation,
        });
        let box_format = self.box_format.or(listed.box_format);
        let object_masks = self.object_masks || listed.object_masks;
        let implied = (box_format.is_some() || object_masks).then_some(Task::Detection);
        Self {
            target,
            task: self.task.or(listed.task).or(of_model).or(implied),
            box_format,
            object_masks,
            is_moved: recipe.rules().draws_geometry(),
        }
    }

    /// Itself, unless it looks for nothing.
    pub(crate) fn if_any(&self) -> Option<&Self> {
        (self.target.is_some() || self.task.is_some()).then_some(self)
    }

    /// Whether the objects that it wants are among these fields, sound or not.
    pub(crate) fn is_in(&self, fields: &Fields) -> bool {
        !matches!(super::objects::find(fields, self), Ok(None))
    }

    /// Whether pictures under this name are masks: a column's, or a member's such as `seg.png`.
    pub(crate) fn is_mask(&self, name: &str) -> bool {
        let own = name.strip_suffix("_file_name").unwrap_or(name);
        let stem = own.rsplit_once('.').map_or(own, |(stem, _)| stem);
        match &self.target {
            Some(target) => is_among(target.trim_start_matches('.'), &[name, own, stem]),
            None if self.task.is_none_or(|task| task == Task::Detection) => false,
            None => {
                let stem = stem.replace([' ', '-', '_'], "").to_ascii_lowercase();
                let ends = ["path", "file", "url", "class", ""];
                ends.iter()
                    .filter_map(|end| stem.strip_suffix(end))
                    .any(|it| MASK_NAMES.contains(&it))
            }
        }
    }
}
