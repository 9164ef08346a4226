//! What is left to do to the pixels of `dtype` u8, on a device that they reach as a quarter of the bytes.

use super::levels::Formula;
use super::patchify::Cells;
use crate::error::require;
use crate::{Content, Error, Layout, Recipe, Size, Tiles};

/// How a tensor of bytes becomes the recipe's floats: `table[channel][byte]`, and 0 for padding.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Levels {
    /// The name of the tensor of pixels.
    pub pixels: String,
    /// 256 floats for red, then for green, then for blue.
    pub table: Vec<f32>,
    /// The channel of each place along one axis of that tensor.
    pub channels: Vec<u8>,
    /// How many axes follow that one.
    pub later_axes: usize,
    /// The tensor that is 0 for padding, if there is any. It has every axis but that one.
    pub mask: Option<String>,
}

impl Recipe {
    /// How to normalise the bytes of [`dtype`](Self::dtype) `U8`, with the result that `F32` has.
    /// It fails for a recipe that pads with zeros and makes no mask of them.
    pub fn levels(&self) -> Result<Levels, Error> {
        let rules = self.rules();
        let name_of = |holds: &[Content]| {
            let found = rules.tensors.iter().find(|tensor| holds.contains(&tensor.holds));
            found.map(|tensor| tensor.name.clone())
        };
        let mask = name_of(&[Content::Mask, Content::Valid]);
        let pads = rules.pad.is_some()
            || rules.pads_sequences()
            || !rules.tiles.as_ref().is_none_or(Tiles::are_joined);
        require(
            rules.makes_floats()
                && rules.floats.is_none()
                && !rules.has_tiles_apart()
                && (mask.is_some() || !pads),
            format_args!(
                "the floats of the recipe {:?} do not follow from its bytes and masks",
                rules.name
            ),
        )?;
        let cells = Cells::new(rules, Size::square(rules.patch_size));
        let (channels, later_axes) = match (rules.layout, cells.planes) {
            (Layout::Image | Layout::Squares | Layout::Strip, _) => {
                (if rules.bgr { vec![2, 1, 0] } else { vec![0, 1, 2] }, 2)
            }
            (_, Some(_)) => (
                (0..cells.len())
                    .map(|at| (3 * cells.frames * at / cells.len() % 3) as u8)
                    .collect(),
                0,
            ),
            (_, None) => ([0, 1, 2].repeat(cells.len() / 3), 0),
        };
        let table = (0..3 * 256).map(|at| Formula::of(rules).level(at / 256, at as u8)).collect();
        Ok(Levels {
            pixels: name_of(&[Content::Pixels]).unwrap_or_default(),
            table,
            channels,
            later_axes,
            mask,
        })
    }
}
