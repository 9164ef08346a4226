//! Tensors back to pictures, for any recipe. The tensors are the caller's, so nothing is trusted.

use super::patchify::Cells;
use super::shape::{Extent, byte_len};
use super::{TensorView, levels, strip};
use crate::{Content, DType, Error, Floats, Grid, Layout, Recipe, RecipeRules, Rect, Size};

/// Standardized floats have lost their mean and deviation, and are shown with these.
const STANDARD_LINE: [f64; 2] = [-128.0 / 48.0, 1.0 / 48.0];

/// An 8-bit RGB picture.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Picture {
    /// Its width and height.
    pub size: Size,
    /// Its bytes, row by row.
    pub pixels: Vec<u8>,
}

impl Picture {
    pub(crate) fn rows(&self) -> impl Iterator<Item = &[u8]> {
        self.pixels.chunks_exact(3 * self.size.width as usize).take(self.size.height as usize)
    }
}

impl Recipe {
    /// The pictures in this recipe's tensors, which may be one item's or a batch's. Each tile or frame is
    /// a picture, and zeros that pad one are part of it. Tiles with a tensor of their own come last.
    ///
    /// Floats go to the nearest byte, so from `f32` this undoes [`Recipe::collate`] exactly, and also shows
    /// tensors that a model has changed.
    pub fn pictures(&self, tensors: &[TensorView]) -> Result<Vec<Picture>, Error> {
        let rules = self.rules();
        let pixels = find(rules, tensors, Content::Pixels)?
            .ok_or_else(|| Error::Invalid("the tensor of pixels is missing".into()))?;
        let mut all = pictures(rules, tensors, &pixels)?;
        if let Some(tiles) = find(rules, tensors, Content::Tiles)? {
            all.extend(pictures(&rules.of_tile(false), tensors, &tiles)?);
        }
        Ok(all)
    }

    /// Where patch number `index` lies in a picture with this grid, or `None` for padding.
    pub fn patch_rect(&self, grid: Grid, index: usize) -> Option<Rect> {
        let rules = self.rules();
        let index = u32::try_from(index).ok().filter(|&index| u64::from(index) < grid.tokens())?;
        let size = grid_size(rules, grid.rows.into(), grid.columns.into()).ok()?;
        rules.holds(size).then(|| Cells::patches(rules, grid).rect(index))
    }
}

fn pictures(
    rules: &RecipeRules,
    tensors: &[TensorView],
    pixels: &Checked,
) -> Result<Vec<Picture>, Error> {
    let sizes = match rules.layout {
        Layout::Image => vec![pixels.size; pixels.items],
        _ => sizes(rules, tensors, pixels)?,
    };
    let packed = rules.layout.is_packed();
    if !packed && sizes.len() != pixels.items {
        return Err(mismatch());
    }

    let squares = (rules.layout == Layout::Strip).then(|| strip::squares(rules, pixels.bytes));
    let mut rest = squares.as_deref().unwrap_or(pixels.bytes);
    let picture = |size: Size| {
        let extent = Extent { size, length: rules.grid(size).tokens(), tiles: 1 };
        let shape = extent.part(rules, Content::Pixels);
        let used = usize::try_from(byte_len(pixels.dtype, &shape)).map_err(|_| mismatch())?;
        let slot = if packed { used } else { pixels.bytes.len() / pixels.items };
        if used == 0 || used > slot || slot > rest.len() || !rules.holds(size) {
            return Err(mismatch());
        }
        let elements = &rest[..used];
        rest = &rest[slot..];
        Ok(Picture { size, pixels: unpatchify(rules, size, elements) })
    };
    sizes.into_iter().map(picture).collect()
}

/// A tensor whose shape and length are known to suit its recipe.
struct Checked<'a> {
    bytes: &'a [u8],
    dtype: DType,
    /// The pictures that it has room for, unless they lie end to end.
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
    let (dtype, axes) =
        (rules.dtype_of(output), shape.iter().map(|&n| n as u64).collect::<Vec<_>>());
    let from_end = |back: usize| axes.len().checked_sub(back).map_or(0, |axis| axes[axis]);
    let size = Size { width: from_end(1) as u32, height: from_end(2) as u32 };
    let length = match (holds, rules.layout) {
        (Content::Pixels, Layout::Squares) => from_end(4),
        (Content::Pixels, Layout::Strip) => from_end(1) / u64::from(rules.patch_size),
        _ => from_end(2),
    };
    let extent = Extent { size, length, tiles: 1 };
    let outer = axes.strip_suffix(&extent.part(rules, holds)[..]);
    let items = match outer.map(|outer| byte_len(DType::U8, outer)) {
        Some(items) if items <= bytes.len().max(1) as u64 => items as usize,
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
    if rules.layout == Layout::Numbered {
        return each_item(pixels).map(|item| numbered_size(rules, item, pixels)).collect();
    }
    let room = Size::square(rules.patch_size).area();
    for holds in [Content::Grid, Content::GridThw, Content::Coords, Content::Positions] {
        let Some(tensor @ Checked { dtype, .. }) = find(rules, tensors, holds)? else {
            continue;
        };
        let size = |item: &[u8]| {
            // -1 is padding. Another negative number reads as a huge one, which no pixels can match.
            let integer = |bytes: &[u8]| bytes.iter().rfold(0, |n, &b| n << 8 | u64::from(b));
            let elements = item.chunks_exact(dtype.size());
            let numbers = elements.take_while(|bytes| bytes.iter().any(|&byte| byte != 0xff));
            let numbers = Vec::from_iter(numbers.map(integer));
            let count = |axis: usize| {
                numbers.iter().skip(axis).step_by(2).max().map_or(0, |last| last.saturating_add(1))
            };
            // A temporal patch shows as its first frame. Each takes bytes, which bounds their number.
            let times = if holds == Content::GridThw { numbers.first().copied() } else { None };
            let times = times.unwrap_or(1).min(pixels.bytes.len() as u64 / room + 1) as usize;
            let size = match (holds, &numbers[..]) {
                (Content::Grid | Content::GridThw, &[.., rows, columns]) => {
                    grid_size(rules, rows, columns)
                }
                (Content::Positions, _) => grid_size(rules, count(1), count(0)),
                _ => grid_size(rules, count(0), count(1)),
            };
            size.map(|size| (size, times))
        };
        let mut sizes = Vec::new();
        for item in each_item(&tensor) {
            let (size, times) = size(item)?;
            sizes.extend(std::iter::repeat_n(size, times));
            if sizes.len() as u64 > pixels.bytes.len() as u64 / room {
                return Err(mismatch());
            }
        }
        return Ok(sizes);
    }
    let tile = rules.tiles.as_ref().map(|tiles| Size::square(tiles.side));
    let size = rules.fixed_size().or(tile).ok_or_else(|| {
        Error::Invalid("no tensor holds the grid or the coords, so the shape is unknown".into())
    })?;
    let picture =
        byte_len(pixels.dtype, &[Cells::new(rules, size).len() as u64, rules.grid(size).tokens()]);
    let packed = (pixels.bytes.len() as u64 / picture) as usize;
    Ok(vec![size; if rules.layout.is_packed() { packed } else { pixels.items }])
}

fn each_item<'a>(tensor: &Checked<'a>) -> impl Iterator<Item = &'a [u8]> {
    tensor.bytes.chunks((tensor.bytes.len() / tensor.items.max(1)).max(1))
}

/// The last patch that is not padding has the numbers of the last row and column.
fn numbered_size(rules: &RecipeRules, item: &[u8], pixels: &Checked) -> Result<Size, Error> {
    let element = pixels.dtype.size();
    let number =
        |patch: &[u8], at| levels::value(&patch[at * element..][..element], pixels.dtype) as u64;
    let mut patches = item.chunks_exact(pixels.size.width as usize * element);
    let last = patches.rfind(|patch| number(patch, 0) > 0).ok_or_else(mismatch)?;
    grid_size(rules, number(last, 0), number(last, 1))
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

fn unpatchify(rules: &RecipeRules, size: Size, elements: &[u8]) -> Vec<u8> {
    let is_standard = rules.floats == Some(Floats::Standardized);
    let lines = if is_standard { [STANDARD_LINE; 3] } else { levels::lines(rules) };
    let lines = lines.map(|[black, rise]| (black as f32, (1.0 / rise) as f32));
    let (dtype, element) = (rules.pixel_dtype(), rules.pixel_dtype().size());

    let (cells, stride) = (Cells::new(rules, size), size.width as usize);
    let (pixel_step, channel_step) =
        cells.planes.map_or((3, 1), |repeats| (1, repeats * cells.size.area() as usize));
    let (width, height) = (cells.size.width as usize, cells.size.height as usize);
    let mut pixels = vec![[0; 3]; stride * size.height as usize];
    for (index, cell) in (0..).zip(elements.chunks_exact(cells.len() * element)) {
        let rect = cells.rect(index);
        for y in 0..height {
            let row = &mut pixels[(rect.y as usize + y) * stride + rect.x as usize..][..width];
            for (x, pixel) in row.iter_mut().enumerate() {
                for (channel, (out, (black, slope))) in pixel.iter_mut().zip(lines).enumerate() {
                    let plane = if rules.bgr { 2 - channel } else { channel };
                    let at = cells.lead + (y * width + x) * pixel_step + plane * channel_step;
                    let value = levels::value(&cell[at * element..][..element], dtype);
                    *out = ((value - black) * slope + 0.5) as u8;
                }
            }
        }
    }
    pixels.into_flattened()
}
