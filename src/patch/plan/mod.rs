//! Decides all of one picture's geometry from its header, before any pixel is decoded.

mod random;
mod size;

use serde::{Deserialize, Serialize};

use super::collate::item_bytes;
use crate::{
    Alpha, Content, DType, Draw, Fault, Filter, Grid, Limits, Recipe, RecipeRules, Resampler, Size,
    Stage,
};

/// A part of a picture, in pixels from its top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Rect {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Rect {
    /// The width and height.
    pub fn size(self) -> Size {
        Size { width: self.width, height: self.height }
    }

    /// `part` in the middle of `whole`. An odd margin is smaller at the top and on the left.
    fn centred(part: Size, whole: Size) -> Self {
        let Size { width, height } = part;
        Self { x: (whole.width - width) / 2, y: (whole.height - height) / 2, width, height }
    }
}

/// What to do with one picture. Pairs are (width, height).
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Plan {
    /// The EXIF orientation to apply; 1 if the recipe ignores it.
    pub(crate) orientation: u8,
    /// The size after that turn.
    pub(crate) upright: (u32, u32),
    /// The part of the upright picture that is resized, as if it were cut out first.
    pub(crate) source: Rect,
    /// What `source` is resized to.
    pub(crate) resized: (u32, u32),
    /// The part of the resized picture that is kept. It lies inside it.
    pub(crate) crop: Rect,
    /// Whether to mirror left to right, last.
    pub(crate) flip: bool,
    pub(crate) filter: Filter,
    pub(crate) resampler: Resampler,
    /// Whether to average blocks first, as Pillow's `reducing_gap=3` does.
    pub(crate) reduce: bool,
    pub(crate) alpha: Alpha,
    pub(crate) icc: bool,
}

impl Plan {
    pub(crate) fn new(
        recipe: &Recipe,
        stored: (u32, u32),
        orientation: u8,
        draw: Draw,
        limits: &Limits,
    ) -> Result<Self, Fault> {
        let rules = recipe.rules();
        let orientation = if (1..=8).contains(&orientation) { orientation } else { 1 };
        let (width, height) = if orientation >= 5 { (stored.1, stored.0) } else { stored };
        let upright = Size { width, height };
        check_not_empty(upright)?;

        let source = match &rules.random_crop {
            Some(ranges) => random::crop(ranges, upright, draw),
            None => Rect::centred(upright, upright),
        };
        let (resized, kept) = sizes(rules, source.size())?;
        // A sliver can grow enormously. Lowered limits are meant for files, and do not count here.
        if Limits::default().check_size(resized.width, resized.height).is_err() {
            limits.check_size(resized.width, resized.height).map_err(|fault| {
                Fault::new(fault.stage, format!("once resized from {upright}, {}", fault.message))
            })?;
        }
        let bytes = item_bytes(rules, kept);
        limits.check_output(bytes)?;
        if isize::try_from(bytes).is_err() {
            let why = format!("the output would be {bytes} bytes, more than this host can address");
            return Err(Fault::new(Stage::Limits, why));
        }

        Ok(Self {
            orientation,
            upright: (width, height),
            source,
            resized: (resized.width, resized.height),
            crop: Rect::centred(kept, resized),
            flip: random::flip(rules.flip, draw),
            filter: rules.filter,
            resampler: rules.resampler,
            // torchvision's resized_crop has no pre-reduction.
            reduce: rules.reduce && rules.random_crop.is_none(),
            alpha: rules.alpha,
            icc: rules.icc,
        })
    }
}

impl Recipe {
    /// The grid of an upright picture of this size, without loading it: to sort a dataset into
    /// batches of like length, say. Under a random crop, `size` is the crop's.
    pub fn grid(&self, size: Size) -> Result<Grid, Fault> {
        check_not_empty(size)?;
        sizes(self.rules(), size).map(|(_, kept)| self.rules().grid(kept))
    }
}

/// What `source` is resized to, and how much of that is kept.
fn sizes(rules: &RecipeRules, source: Size) -> Result<(Size, Size), Fault> {
    let resized = match rules.fixed_size() {
        // The random crop takes the centre crop's place.
        Some(fixed) if rules.random_crop.is_some() => fixed,
        _ => size::resized(rules, source)?,
    };
    let kept = rules.crop.unwrap_or(resized);
    check_shape(rules, resized, kept).map(|()| (resized, kept))
}

fn check_not_empty(size: Size) -> Result<(), Fault> {
    if size.width == 0 || size.height == 0 {
        return Err(Fault::new(Stage::Decode, format!("{size} has no pixels")));
    }
    Ok(())
}

/// Refuses a picture that the recipe's crop or tensors cannot hold.
fn check_shape(rules: &RecipeRules, resized: Size, kept: Size) -> Result<(), Fault> {
    let grid = rules.grid(kept);
    let short_coords = rules
        .tensors
        .iter()
        .any(|tensor| tensor.holds == Content::Coords && tensor.dtype == Some(DType::I16));
    let why = if kept.width > resized.width || kept.height > resized.height {
        format!("{resized} is smaller than the crop, {kept}, and the recipe does not resize")
    } else if !rules.holds(kept) {
        format!("{kept} is not whole squares of {}, and the recipe does not resize", rules.block())
    } else if short_coords && grid.rows.max(grid.columns) > 1 << 15 {
        format!("{kept} has more patches along a side than i16 coords can number")
    } else {
        return Ok(());
    };
    Err(Fault::new(Stage::Resize, why))
}
