//! Moves one picture's pixels to their places in a tensor, writing each byte once and in order.

use super::Patches;
use super::levels::Levels;
use crate::{Grid, Layout, RecipeRules, Rect, Size};

type Rgb = [u8; 3];

/// How a layout arranges a picture: tile after tile. The image layout has one tile.
pub(super) struct Tiling {
    pub(super) tile: Size,
    grid: Grid,
    merge: u32,
    /// How often each channel's plane is repeated; `None` if channels are interleaved.
    pub(super) planes: Option<usize>,
}

impl Tiling {
    pub(super) fn new(rules: &RecipeRules, size: Size) -> Self {
        let planes = match rules.layout {
            Layout::Image => {
                let grid = Grid { rows: 1, columns: 1 };
                return Self { tile: size, grid, merge: 1, planes: Some(1) };
            }
            Layout::Patches { channels_last } => (!channels_last).then_some(1),
            Layout::Packed { temporal_patch_size, .. } => Some(temporal_patch_size as usize),
        };
        Self { planes, ..Self::patches(rules, rules.grid(size)) }
    }

    /// The patches of `grid`, in the order the model numbers them.
    pub(super) fn patches(rules: &RecipeRules, grid: Grid) -> Self {
        let tile = Size { width: rules.patch_size, height: rules.patch_size };
        Self { tile, grid, merge: rules.merge_size(), planes: None }
    }

    /// The elements in one tile.
    pub(super) fn tile_len(&self) -> usize {
        self.tile.width as usize * self.tile.height as usize * 3 * self.planes.unwrap_or(1)
    }

    pub(super) fn rect(&self, index: u32) -> Rect {
        let (Size { width, height }, merge) = (self.tile, self.merge);
        let (block, inside) = (index / (merge * merge), index % (merge * merge));
        let across = self.grid.columns / merge;
        let row = block / across * merge + inside / merge;
        let column = block % across * merge + inside % merge;
        Rect { x: column * width, y: row * height, width, height }
    }
}

/// Writes `item` as floats if there are `levels`, and as bytes otherwise.
pub(super) fn write(rules: &RecipeRules, item: &Patches, levels: Option<&Levels>, out: &mut [u8]) {
    let tiling = Tiling::new(rules, item.size());
    let (pixels, stride) = (item.pixels().as_chunks().0, item.size().width as usize);
    let tile_bytes = tiling.tile_len() * levels.map_or(1, |_| size_of::<f32>());
    for (index, out) in (0..).zip(out.chunks_exact_mut(tile_bytes)) {
        let rect = tiling.rect(index);
        let pixels = &pixels[rect.y as usize * stride + rect.x as usize..];
        let tile = Tile { pixels, stride, width: rect.width as usize };
        match (tiling.planes, levels) {
            (None, None) => tile.copy(out.as_chunks_mut().0),
            (None, Some(levels)) => tile.interleaved(levels, out.as_chunks_mut().0),
            (Some(repeats), None) => tile.planar(repeats, out, |_, byte| byte),
            (Some(repeats), Some(levels)) => {
                let level = |channel: usize, byte: u8| levels[channel][usize::from(byte)];
                tile.planar(repeats, out.as_chunks_mut().0, level);
            }
        }
    }
}

/// A picture from a tile's top left corner on. The output's length says where the tile ends.
struct Tile<'a> {
    pixels: &'a [Rgb],
    stride: usize,
    width: usize,
}

impl Tile<'_> {
    fn row(&self, y: usize) -> &[Rgb] {
        &self.pixels[y * self.stride..][..self.width]
    }

    fn copy(&self, out: &mut [Rgb]) {
        // A length known at compile time is three vector moves, where any other is a call.
        const USUAL: usize = 16;
        if self.width == USUAL {
            for (y, out) in out.as_chunks_mut::<USUAL>().0.iter_mut().enumerate() {
                out.copy_from_slice(self.row(y));
            }
        } else {
            for (y, out) in out.chunks_exact_mut(self.width).enumerate() {
                out.copy_from_slice(self.row(y));
            }
        }
    }

    fn interleaved(&self, levels: &Levels, out: &mut [[u8; 4]]) {
        for (y, out) in out.as_chunks_mut::<3>().0.chunks_exact_mut(self.width).enumerate() {
            for (out, &[r, g, b]) in out.iter_mut().zip(self.row(y)) {
                *out = [levels[0][r as usize], levels[1][g as usize], levels[2][b as usize]];
            }
        }
    }

    fn planar<T: Copy>(&self, repeats: usize, out: &mut [T], level: impl Fn(usize, u8) -> T) {
        let (channel_len, width) = (out.len() / 3, self.width);
        let plane_len = channel_len / repeats;
        let (red, rest) = out.split_at_mut(channel_len);
        let (green, blue) = rest.split_at_mut(channel_len);
        for y in 0..plane_len / width {
            let (row, span) = (self.row(y), y * width..y * width + width);
            let (red, green) = (&mut red[span.clone()], &mut green[span.clone()]);
            let blue = &mut blue[span];
            for (((r, g), b), pixel) in red.iter_mut().zip(green).zip(blue).zip(row) {
                (*r, *g, *b) = (level(0, pixel[0]), level(1, pixel[1]), level(2, pixel[2]));
            }
        }
        for channel in [red, green, blue] {
            for repeat in 1..repeats {
                channel.copy_within(..plane_len, repeat * plane_len);
            }
        }
    }
}
