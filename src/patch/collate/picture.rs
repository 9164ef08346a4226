//! Tensors back to pictures, for any recipe. The tensors are the caller's, so nothing is trusted.

use super::batch::{byte_len, dtype, item_shape};
use super::patchify::Tiling;
use super::{TensorView, levels};
use crate::{Content, DType, Error, Grid, Layout, Recipe, RecipeRules, Rect, Size};

/// An 8-bit RGB picture.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Picture {
    /// Its width and height.
    pub size: Size,
    /// Its bytes, row by row.
    pub pixels: Vec<u8>,
}

impl Recipe {
    /// The pictures in this recipe's tensors, which may be one item's or a batch's.
    ///
    /// Floats go to the nearest byte, so this undoes [`Recipe::collate`] exactly, and also shows
    /// tensors that a model has changed.
    pub fn pictures(&self, tensors: &[TensorView]) -> Result<Vec<Picture>, Error> {
        let rules = self.rules();
        let pixels = find(rules, tensors, Content::Pixels)?
            .ok_or_else(|| Error::Invalid("the tensor of pixels is missing".into()))?;
        let sizes = match rules.layout {
            Layout::Image => vec![pixels.size; pixels.items],
            _ => sizes(rules, tensors, &pixels)?,
        };
        let packed = matches!(rules.layout, Layout::Packed { .. });
        if !packed && sizes.len() != pixels.items {
            return Err(mismatch());
        }

        let (mut rest, element) = (pixels.bytes, rules.pixel_dtype().size());
        let picture = |size: Size| {
            let shape = item_shape(rules, Content::Pixels, size, rules.grid(size).tokens());
            let used = usize::try_from(byte_len(pixels.dtype, &shape)).map_err(|_| mismatch())?;
            let slot = if packed { used } else { pixels.bytes.len() / pixels.items };
            if used == 0 || used > slot || slot > rest.len() || !rules.holds(size) {
                return Err(mismatch());
            }
            let elements = &rest[..used];
            rest = &rest[slot..];
            Ok(Picture { size, pixels: unpatchify(rules, size, elements, element) })
        };
        sizes.into_iter().map(picture).collect()
    }

    /// Where patch number `index` lies in a picture with this grid, or `None` for padding.
    pub fn patch_rect(&self, grid: Grid, index: usize) -> Option<Rect> {
        let rules = self.rules();
        let index = u32::try_from(index).ok().filter(|&index| u64::from(index) < grid.tokens())?;
        let size = grid_size(rules, grid.rows.into(), grid.columns.into()).ok()?;
        rules.holds(size).then(|| Tiling::patches(rules, grid).rect(index))
    }
}

/// A tensor whose shape and length are known to suit its recipe.
struct Checked<'a> {
    bytes: &'a [u8],
    dtype: DType,
    items: usize,
    /// Its last two axes.
    size: Size,
}

fn find<'a>(
    rules: &RecipeRules,
    tensors: &[TensorView<'a>],
    holds: Content,
) -> Result<Option<Checked<'a>>, Error> {
    let Some(output) = rules.tensors.iter().find(|output| output.holds == holds) else {
        return Ok(None);
    };
    let Some(&TensorView { name, shape, bytes }) = tensors.iter().find(|t| t.name == output.name)
    else {
        return Ok(None);
    };
    let (dtype, axes) = (dtype(rules, output), shape.iter().map(|&n| n as u64).collect::<Vec<_>>());
    let from_end = |back: usize| axes.len().checked_sub(back).map_or(0, |axis| axes[axis]);
    let size = Size { width: from_end(1) as u32, height: from_end(2) as u32 };
    let expected = item_shape(rules, holds, size, from_end(2));
    let items = match axes.strip_suffix(&expected[..]) {
        Some([]) => 1,
        Some(&[items]) if items <= bytes.len() as u64 => items as usize,
        _ => return Err(Error::Invalid(format!("{name} cannot have the shape {shape:?}"))),
    };
    let (given, needed) = (bytes.len() as u64, byte_len(dtype, &axes));
    if given != needed {
        return Err(Error::Invalid(format!(
            "{name} has {given} bytes, and its shape needs {needed}"
        )));
    }
    Ok(Some(Checked { bytes, dtype, items, size }))
}

/// Each picture's size, from whichever tensor tells its grid.
fn sizes(
    rules: &RecipeRules,
    tensors: &[TensorView],
    pixels: &Checked,
) -> Result<Vec<Size>, Error> {
    for holds in [Content::Grid, Content::GridThw, Content::Coords] {
        let Some(Checked { bytes, dtype, items, .. }) = find(rules, tensors, holds)? else {
            continue;
        };
        let size = |item: &[u8]| {
            // A negative number reads as a huge one, which no tensor of pixels can match.
            let integer = |bytes: &[u8]| bytes.iter().rfold(0, |n, &b| n << 8 | u64::from(b));
            let numbers: Vec<u64> = item.chunks_exact(dtype.size()).map(integer).collect();
            let count = |axis: usize| {
                numbers.iter().skip(axis).step_by(2).max().map_or(0, |last| last.saturating_add(1))
            };
            match (holds, &numbers[..]) {
                (Content::Grid | Content::GridThw, &[.., rows, columns]) => {
                    grid_size(rules, rows, columns)
                }
                _ => grid_size(rules, count(0), count(1)),
            }
        };
        return bytes.chunks((bytes.len() / items.max(1)).max(1)).map(size).collect();
    }
    let size = rules.fixed_size().ok_or_else(|| {
        Error::Invalid("no tensor holds the grid or the coords, so the shape is unknown".into())
    })?;
    let items = match rules.layout {
        Layout::Packed { .. } => {
            (u64::from(pixels.size.height) / rules.grid(size).tokens()) as usize
        }
        _ => pixels.items,
    };
    Ok(vec![size; items])
}

fn grid_size(rules: &RecipeRules, rows: u64, columns: u64) -> Result<Size, Error> {
    let side = |patches: u64| {
        u32::try_from(patches.saturating_mul(rules.patch_size.into())).map_err(|_| mismatch())
    };
    Ok(Size { width: side(columns)?, height: side(rows)? })
}

fn mismatch() -> Error {
    Error::Invalid("the grids do not match the tensor of pixels".into())
}

fn unpatchify(rules: &RecipeRules, size: Size, elements: &[u8], element: usize) -> Vec<u8> {
    // Every normalisation is a straight line, to far less than a level.
    let lines = [0, 1, 2].map(|channel| {
        let [black, white] = [0, 255].map(|byte| levels::level(rules, channel, byte));
        (black, 255.0 / (white - black))
    });
    let byte = |channel: usize, element: &[u8]| match *element {
        [a, b, c, d] => {
            let (black, slope) = lines[channel];
            ((f32::from_le_bytes([a, b, c, d]) - black) * slope + 0.5) as u8
        }
        _ => element[0],
    };

    let (tiling, stride) = (Tiling::new(rules, size), size.width as usize);
    let (pixel_step, channel_step) = tiling.planes.map_or((3, 1), |_| (1, tiling.tile_len() / 3));
    let (width, height) = (tiling.tile.width as usize, tiling.tile.height as usize);
    let mut pixels = vec![[0; 3]; stride * size.height as usize];
    for (index, tile) in (0..).zip(elements.chunks_exact(tiling.tile_len() * element)) {
        let rect = tiling.rect(index);
        for y in 0..height {
            let row = &mut pixels[(rect.y as usize + y) * stride + rect.x as usize..][..width];
            for (x, pixel) in row.iter_mut().enumerate() {
                for (channel, out) in pixel.iter_mut().enumerate() {
                    let at = (y * width + x) * pixel_step + channel * channel_step;
                    *out = byte(channel, &tile[at * element..][..element]);
                }
            }
        }
    }
    pixels.into_flattened()
}
