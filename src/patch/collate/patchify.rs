//! Moves one picture's pixels to their places in a tensor, writing each byte once and in order.

use super::Patches;
use super::levels::{self, Levels};
use crate::{Grid, Layout, Margins, RecipeRules, Rect, Size, Tile};

/// How a layout arranges a picture: cell after cell. The image layout has one cell.
pub(super) struct Cells {
    pub(super) size: Size,
    grid: Grid,
    merge: u32,
    /// How often each channel's plane is repeated; `None` if channels are interleaved.
    pub(super) planes: Option<usize>,
    /// The elements before a cell's pixels.
    pub(super) lead: usize,
}

impl Cells {
    pub(super) fn new(rules: &RecipeRules, size: Size) -> Self {
        let planes = match rules.layout {
            Layout::Image => {
                let grid = Grid { rows: 1, columns: 1 };
                return Self { size, grid, merge: 1, planes: Some(1), lead: 0 };
            }
            Layout::Patches { channels_last: false } | Layout::Squares => Some(1),
            Layout::Packed { temporal_patch_size, .. } => Some(temporal_patch_size as usize),
            Layout::Patches { .. } | Layout::PackedLast { .. } | Layout::Numbered => None,
        };
        let lead = if rules.layout == Layout::Numbered { 2 } else { 0 };
        Self { planes, lead, ..Self::patches(rules, rules.grid(size)) }
    }

    /// The patches of `grid`, in the order the model numbers them.
    pub(super) fn patches(rules: &RecipeRules, grid: Grid) -> Self {
        let size = Size::square(rules.patch_size);
        Self { size, grid, merge: rules.merge_size(), planes: None, lead: 0 }
    }

    /// The elements in one cell.
    pub(super) fn len(&self) -> usize {
        self.lead + self.size.area() as usize * 3 * self.planes.unwrap_or(1)
    }

    pub(super) fn rect(&self, index: u32) -> Rect {
        let (Size { width, height }, merge) = (self.size, self.merge);
        let (block, inside) = (index / (merge * merge), index % (merge * merge));
        let across = self.grid.columns / merge;
        let row = block / across * merge + inside / merge;
        let column = block % across * merge + inside % merge;
        Rect { x: column * width, y: row * height, width, height }
    }
}

/// Writes one of an item's pictures to the start of `out`, and gives the rest, which is padding.
/// A whole picture is padded with zeros to `padded`.
pub(super) fn write<'o>(
    item: &Patches,
    tile: Tile,
    padded: Size,
    out: &'o mut [u8],
) -> &'o mut [u8] {
    let rules = item.recipe().rules();
    let is_image = rules.layout == Layout::Image;
    let cells = Cells::new(rules, if is_image { padded } else { tile.size });
    let element = rules.pixel_dtype().size();
    let (out, rest) = out.split_at_mut(cells.grid.tokens() as usize * cells.len() * element);
    let zeros = if is_image { item.info().zeros } else { Margins::default() };
    let inner = zeros.place(if is_image { tile.size } else { cells.size });
    let (bytes, stride, is_floats) = item.samples(tile);
    let writer = Writer { rules, cells, inner, bytes, stride };
    match (element, is_floats) {
        (1, _) if writer.cells.planes.is_none() => writer.copy(out),
        (1, _) => writer.by_levels::<1>(&levels::table(rules), out),
        (2, false) => writer.by_levels::<2>(&levels::table(rules), out),
        (_, false) => writer.by_levels::<4>(&levels::table(rules), out),
        (2, true) => writer.each::<2, 2>(out, |_, element| element),
        (_, true) => writer.each::<4, 4>(out, |_, element| element),
    }
    rest
}

struct Writer<'a> {
    rules: &'a RecipeRules,
    cells: Cells,
    /// The part of a cell that has pixels.
    inner: Rect,
    /// Interleaved samples from the picture's top left corner on, and the pixels from row to row.
    bytes: &'a [u8],
    stride: usize,
}

impl Writer<'_> {
    /// The rows of cell number `index`, whose samples have `M` bytes.
    fn rows<const M: usize>(&self, index: u32) -> impl Iterator<Item = &[[[u8; M]; 3]]> {
        let (pixels, rect) = (self.bytes.as_chunks().0.as_chunks().0, self.cells.rect(index));
        let (first, width) = (rect.y as usize * self.stride + rect.x as usize, self.inner.width);
        (0..self.inner.height as usize)
            .map(move |y| &pixels[first + y * self.stride..][..width as usize])
    }

    fn copy(&self, out: &mut [u8]) {
        // A length known at compile time is three vector moves, where any other is a call.
        const USUAL: usize = 16;
        for (index, out) in (0..).zip(out.chunks_exact_mut(self.cells.len())) {
            let (out, rows) = (out.as_chunks_mut().0.as_chunks_mut().0, self.rows::<1>(index));
            match self.inner.width as usize {
                USUAL => (out.as_chunks_mut::<USUAL>().0.iter_mut().zip(rows))
                    .for_each(|(out, row)| out.copy_from_slice(&row[..USUAL])),
                width => (out.chunks_exact_mut(width).zip(rows))
                    .for_each(|(out, row)| out.copy_from_slice(row)),
            }
        }
    }

    fn by_levels<const N: usize>(&self, levels: &Levels<N>, out: &mut [u8]) {
        self.each(out, |channel, [byte]| levels[channel][usize::from(byte)]);
    }

    /// `level` makes an element of `N` bytes from a channel's number and a sample of `M`.
    fn each<const M: usize, const N: usize>(
        &self,
        out: &mut [u8],
        level: impl Fn(usize, [u8; M]) -> [u8; N],
    ) {
        for (index, out) in (0..).zip(out.as_chunks_mut().0.chunks_exact_mut(self.cells.len())) {
            let (lead, out) = out.split_at_mut(self.cells.lead);
            if !lead.is_empty() {
                self.number(index, lead.as_flattened_mut());
            }
            if let Some(repeats) = self.cells.planes {
                self.planar(index, repeats, out, &level);
                continue;
            }
            let rows = out.as_chunks_mut::<3>().0.chunks_exact_mut(self.inner.width as usize);
            for (out, row) in rows.zip(self.rows(index)) {
                for (out, &[r, g, b]) in out.iter_mut().zip(row) {
                    *out = [level(0, r), level(1, g), level(2, b)];
                }
            }
        }
    }

    fn number(&self, index: u32, lead: &mut [u8]) {
        let (columns, mut elements) = (self.cells.grid.columns, Vec::new());
        let numbers = [index / columns, index % columns].map(|number| (number + 1) as f32);
        levels::append(&numbers, self.rules.dtype, &mut elements);
        lead.copy_from_slice(&elements);
    }

    #[inline(always)]
    fn planar<const M: usize, const N: usize>(
        &self,
        index: u32,
        repeats: usize,
        out: &mut [[u8; N]],
        level: &impl Fn(usize, [u8; M]) -> [u8; N],
    ) {
        let (stride, plane_len) = (self.cells.size.width as usize, self.cells.size.area() as usize);
        let (first, rest) = out.split_at_mut(repeats * plane_len);
        let (green, last) = rest.split_at_mut(repeats * plane_len);
        let (red, blue) = if self.rules.bgr { (last, first) } else { (first, last) };
        let mut start = self.inner.y as usize * stride + self.inner.x as usize;
        for row in self.rows(index) {
            let span = start..start + row.len();
            let (red, green) = (&mut red[span.clone()], &mut green[span.clone()]);
            for (((r, g), b), pixel) in red.iter_mut().zip(green).zip(&mut blue[span]).zip(row) {
                (*r, *g, *b) = (level(0, pixel[0]), level(1, pixel[1]), level(2, pixel[2]));
            }
            start += stride;
        }
        for channel in [red, green, blue] {
            if self.inner.size() != self.cells.size {
                self.zero_around(channel.as_flattened_mut(), N);
            }
            for repeat in 1..repeats {
                channel.copy_within(..plane_len, repeat * plane_len);
            }
        }
    }

    fn zero_around(&self, plane: &mut [u8], element: usize) {
        let Rect { x, y, width, height } = self.inner;
        let [left, right, stride] =
            [x, x + width, self.cells.size.width].map(|n| n as usize * element);
        for (at, row) in (0..).zip(plane.chunks_exact_mut(stride)) {
            let (left, right) = if (y..y + height).contains(&at) { (left, right) } else { (0, 0) };
            row[..left].fill(0);
            row[right..].fill(0);
        }
    }
}
