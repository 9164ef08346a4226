//! Moves one picture's pixels to their places in a tensor, writing each byte once and in order.

mod table;
#[cfg(test)]
mod tests;

use std::ops::Range;

use self::table::Table;
use super::{Patches, levels};
use crate::patch::decode::planar::split;
use crate::patch::plane::{Plane, row_of};
use crate::{Grid, Layout, Margins, RecipeRules, Rect, Size, Tile};

/// How many pixels are taken at a time where rows follow each other with no gap. They stay in the first cache.
const RUN: usize = 2048;
/// The bytes in one move. A length known at compile time is an instruction, where any other is a call.
const MOVE: usize = 16;

/// How a layout arranges a picture: cell after cell. The image layout has one cell.
pub(super) struct Cells {
    pub(super) size: Size,
    grid: Grid,
    merge: u32,
    /// How often each channel's plane is repeated; `None` if channels are interleaved.
    pub(super) planes: Option<usize>,
    /// How often all of a cell's planes are then repeated.
    pub(super) frames: usize,
    /// The elements before a cell's pixels.
    pub(super) lead: usize,
}

impl Cells {
    pub(super) fn new(rules: &RecipeRules, size: Size) -> Self {
        let planes = match rules.layout {
            Layout::Image => {
                let grid = Grid { rows: 1, columns: 1 };
                return Self { size, grid, merge: 1, planes: Some(1), frames: 1, lead: 0 };
            }
            Layout::Patches { channels_last: false } | Layout::Squares => Some(1),
            Layout::Frames { .. } | Layout::Strip => Some(1),
            Layout::Packed { temporal_patch_size, .. } => Some(temporal_patch_size as usize),
            Layout::Patches { .. } | Layout::PackedLast { .. } | Layout::Numbered => None,
        };
        let lead = if rules.layout == Layout::Numbered { 2 } else { 0 };
        let frames = match rules.layout {
            Layout::Frames { temporal_patch_size } => temporal_patch_size as usize,
            _ => 1,
        };
        Self { planes, frames, lead, ..Self::patches(rules, rules.grid(size)) }
    }

    /// The patches of `grid`, in the order the model numbers them.
    pub(super) fn patches(rules: &RecipeRules, grid: Grid) -> Self {
        let size = Size::square(rules.patch_size);
        Self { size, grid, merge: rules.merge_size(), planes: None, frames: 1, lead: 0 }
    }

    /// The elements in one cell.
    pub(super) fn len(&self) -> usize {
        self.lead + self.size.area() as usize * 3 * self.planes.unwrap_or(1) * self.frames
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
    write_frames(item, &[], tile, padded, out)
}

/// The same for a frame, and the `later` ones that share its patches. The last fills what is left.
pub(super) fn write_frames<'i, 'o>(
    mut item: &'i Patches,
    later: &[&'i Patches],
    tile: Tile,
    padded: Size,
    out: &'o mut [u8],
) -> &'o mut [u8] {
    for (time, next) in later.iter().enumerate() {
        write_at(std::mem::replace(&mut item, next), time..time + 1, tile, padded, out);
    }
    write_at(item, later.len()..usize::MAX, tile, padded, out)
}

/// Of a patch's frames, it writes those at these `times`.
fn write_at<'o>(
    item: &Patches,
    times: Range<usize>,
    tile: Tile,
    padded: Size,
    out: &'o mut [u8],
) -> &'o mut [u8] {
    let rules = &*item.recipe().rules().of_tile(tile.thumbnail);
    let is_image = rules.layout == Layout::Image;
    let cells = Cells::new(rules, if is_image { padded } else { tile.size });
    let element = rules.pixel_dtype().size();
    let (out, rest) = out.split_at_mut(cells.grid.tokens() as usize * cells.len() * element);
    let zeros = if is_image { item.info().zeros } else { Margins::default() };
    let inner = zeros.place(if is_image { tile.size } else { cells.size });
    let (bytes, stride, is_floats) = item.samples(tile);
    let table = (element > 1 && !is_floats).then(|| Table::of(rules));
    let sample = if is_floats { element } else { 1 };
    let writer =
        Writer { rules, cells, inner, bytes, stride, sample, element, table: table.as_deref() };
    match writer.cells.planes {
        _ if is_image => writer.image(out),
        Some(repeats) => writer.planar_patches(repeats, times.start..times.end.min(repeats), out),
        None => writer.interleaved_patches(out),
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
    /// The bytes in a sample, and in an element.
    sample: usize,
    element: usize,
    /// `None` if the samples are the elements.
    table: Option<&'a Table>,
}

impl Writer<'_> {
    /// `len` pixels from (`x`, `y`) on.
    fn pixels(&self, x: usize, y: usize, len: usize) -> &[u8] {
        &self.bytes[3 * self.sample * (y * self.stride + x)..][..3 * self.sample * len]
    }

    /// Puts each channel of `pixels` in row `y` of its plane.
    fn split(&self, pixels: &[u8], planes: &mut [Plane; 3], y: usize) {
        let mut rows = row_of(planes, y);
        match self.sample {
            1 => split::<3>(pixels, &mut rows),
            2 => split_elements::<2>(pixels, rows),
            _ => split_elements::<4>(pixels, rows),
        }
    }

    /// Fills `out` from as many samples of one channel.
    fn put(&self, channel: usize, samples: &[u8], out: &mut [u8]) {
        match self.table {
            Some(table) => table.look_up(channel, &samples[..out.len() / self.element], out),
            None => out.copy_from_slice(&samples[..out.len()]),
        }
    }

    /// The channel that a tensor's plane shows.
    fn channel(&self, plane: usize) -> usize {
        if self.rules.bgr { 2 - plane } else { plane }
    }

    fn image(&self, out: &mut [u8]) {
        let Rect { x, y, width, height } = self.inner;
        let (width, padded) = (width as usize, self.cells.size.width as usize);
        let rows = if width == padded && width == self.stride { RUN.div_ceil(width) } else { 1 };
        let (plane_len, mut planes) = (out.len() / 3, planes(rows * width * self.sample, 1));
        for top in (0..height as usize).step_by(rows) {
            let len = width * rows.min(height as usize - top);
            self.split(self.pixels(0, top, len), &mut planes, 0);
            let start = ((y as usize + top) * padded + x as usize) * self.element;
            for (plane, out) in out.chunks_exact_mut(plane_len).enumerate() {
                let channel = self.channel(plane);
                self.put(channel, planes[channel].row(0), &mut out[start..][..len * self.element]);
            }
        }
        if self.inner.size() != self.cells.size {
            out.chunks_exact_mut(plane_len).for_each(|plane| self.zero_around(plane));
        }
    }

    /// Splits a row of blocks into planes, and gathers each patch's samples from those.
    fn planar_patches(&self, repeats: usize, times: Range<usize>, out: &mut [u8]) {
        let Cells { size, grid, merge, .. } = self.cells;
        let (side, rows) = (size.width as usize, (merge * size.height) as usize);
        let (width, line) = (grid.columns as usize * side, side * self.sample);
        let (mut band, mut patch) =
            (planes(width * self.sample, rows), vec![0; side * line + MOVE]);
        let (frame, stride) = (side * side * self.element, band[0].stride());
        for (index, out) in (0..).zip(out.chunks_exact_mut(self.cells.len() * self.element)) {
            let (out, copies) = out.split_at_mut(3 * repeats * frame);
            let Rect { x, y, .. } = self.cells.rect(index);
            let (left, top) = (x as usize * self.sample, y as usize);
            if x == 0 && top % rows == 0 {
                (0..rows).for_each(|y| self.split(self.pixels(0, top + y, width), &mut band, y));
            }
            for (plane, out) in out.chunks_exact_mut(repeats * frame).enumerate() {
                let channel = self.channel(plane);
                gather(&band[channel].rows(top % rows, side)[left..], stride, line, &mut patch);
                let (first, others) =
                    out[times.start * frame..times.end * frame].split_at_mut(frame);
                self.put(channel, &patch, first);
                others.chunks_exact_mut(frame).for_each(|other| other.copy_from_slice(first));
            }
            copies.chunks_exact_mut(out.len()).for_each(|copy| copy.copy_from_slice(out));
        }
    }

    fn interleaved_patches(&self, out: &mut [u8]) {
        let side = self.cells.size.width as usize;
        let mut patch = vec![0; 3 * side * side];
        for (index, out) in (0..).zip(out.chunks_exact_mut(self.cells.len() * self.element)) {
            let (lead, out) = out.split_at_mut(self.cells.lead * self.element);
            if !lead.is_empty() {
                self.number(index, lead);
            }
            self.copy(self.cells.rect(index), if self.table.is_some() { &mut patch } else { out });
            if let Some(table) = self.table {
                table.look_up_pixels(&patch, out);
            }
        }
    }

    fn copy(&self, rect: Rect, out: &mut [u8]) {
        const USUAL: usize = 3 * MOVE;
        let (x, width) = (rect.x as usize, rect.width as usize);
        let rows = (rect.y as usize..).map(|y| self.pixels(x, y, width));
        match 3 * width * self.sample {
            USUAL => (out.as_chunks_mut::<USUAL>().0.iter_mut().zip(rows))
                .for_each(|(out, row)| out.copy_from_slice(&row[..USUAL])),
            line => (out.chunks_exact_mut(line).zip(rows))
                .for_each(|(out, row)| out.copy_from_slice(row)),
        }
    }

    fn number(&self, index: u32, lead: &mut [u8]) {
        let (columns, mut elements) = (self.cells.grid.columns, Vec::new());
        let numbers = [index / columns, index % columns].map(|number| (number + 1) as f32);
        levels::append(&numbers, self.rules.dtype, &mut elements);
        lead.copy_from_slice(&elements);
    }

    fn zero_around(&self, plane: &mut [u8]) {
        let Rect { x, y, width, height } = self.inner;
        let [left, right, stride] =
            [x, x + width, self.cells.size.width].map(|n| n as usize * self.element);
        for (at, row) in (0..).zip(plane.chunks_exact_mut(stride)) {
            let (left, right) = if (y..y + height).contains(&at) { (left, right) } else { (0, 0) };
            row[..left].fill(0);
            row[right..].fill(0);
        }
    }
}

fn planes(row_bytes: usize, rows: usize) -> [Plane; 3] {
    let mut planes = <[Plane; 3]>::default();
    planes.iter_mut().for_each(|plane| plane.reshape(row_bytes, rows));
    planes
}

fn split_elements<const N: usize>(pixels: &[u8], rows: [&mut [u8]; 3]) {
    let [red, green, blue] = rows.map(|row| row.as_chunks_mut::<N>().0);
    let pixels = pixels.as_chunks().0.as_chunks().0;
    for (((r, g), b), &pixel) in red.iter_mut().zip(green).zip(blue).zip(pixels) {
        [*r, *g, *b] = pixel;
    }
}

/// Puts the first `line` bytes of each row end to end. Each move may take some more, which the next
/// writes over, so `rows` have a plane's slack, and `out` has that of one move.
#[inline]
fn gather(rows: &[u8], stride: usize, line: usize, out: &mut [u8]) {
    let starts = (0..out.len() - MOVE).step_by(line);
    for (at, row) in starts.zip(rows.chunks(stride)) {
        match line {
            ..=MOVE => out[at..at + MOVE].copy_from_slice(&row[..MOVE]),
            _ => out[at..at + line].copy_from_slice(&row[..line]),
        }
    }
}
