//! The tensors that describe the pixels: sizes, counts, coordinates and masks.

use super::pools::Pools;
use super::{clips, levels};
use crate::patch::plan;
use crate::{Content, DType, Grid, Info, RecipeRules, Rect, Size, Tile};

/// One picture or tile, and the type of the tensor that describes it.
pub(super) struct Subject<'a> {
    pub(super) rules: &'a RecipeRules,
    pub(super) info: &'a Info,
    pub(super) tile: Tile,
    /// How many frames of a clip it stands for.
    pub(super) frames: u32,
    pub(super) dtype: DType,
}

impl Subject<'_> {
    /// Writes the start of `out`, and gives the rest, which is padding. Pictures are padded to `padded`.
    pub(super) fn write<'o>(
        &self,
        holds: Content,
        padded: Size,
        out: &'o mut [u8],
    ) -> &'o mut [u8] {
        let Self { rules, info, dtype, .. } = *self;
        let Grid { rows, columns } = rules.grid(self.tile.size);
        let tiles = info.tile_grid.unwrap_or(Grid { rows: 1, columns: 1 });
        let sides = |size: Size| vec![size.height, size.width];
        let cells = |cell: fn(u32, u32) -> [u32; 2]| {
            let mut numbers = Vec::with_capacity(2 * rows as usize * columns as usize);
            (0..rows).for_each(|i| numbers.extend((0..columns).flat_map(|j| cell(i, j))));
            numbers
        };
        let row_of = |width| Rect::whole(Size { width, height: 1 });
        let numbers = match holds {
            Content::Valid => return mask(row_of(rows * columns), rows * columns, dtype, out),
            Content::TileValid => return mask(row_of(1), 1, dtype, out),
            Content::TileMask => {
                let count = tiles.rows * tiles.columns;
                return mask(row_of(count), count, dtype, out);
            }
            Content::Mask => {
                return mask(info.zeros.place(self.tile.size), padded.width, dtype, out);
            }
            Content::PatchMask => {
                return mask(plan::shown(rules, info, self.tile), columns, dtype, out);
            }
            Content::Shown => {
                let picture = info.zeros.and(info.padding).place(info.crop.size());
                return mask(picture, padded.width, dtype, out);
            }
            Content::Scale => {
                let scale = f64::from(info.resized.height) / f64::from(info.region.height);
                return write_floats(&[scale as f32], dtype, out);
            }
            Content::Coords => cells(|i, j| [i, j]),
            Content::Positions => cells(|i, j| [j, i]),
            Content::Grid => vec![rows, columns],
            Content::GridThw => {
                vec![self.frames.div_ceil(rules.temporal_patch_size()), rows, columns]
            }
            Content::FrameCount => vec![self.frames],
            Content::ChunkCount => vec![self.frames.div_ceil(clips::chunk(rules) as u32)],
            Content::SourceSize => sides(info.region.size()),
            Content::ResizedSize => sides(info.resized),
            Content::CanvasSize => sides(info.size()),
            Content::RuleSize => {
                sides(plan::resized(rules, info.region.size()).unwrap_or_default())
            }
            Content::TileCount => vec![info.tiles.len().max(1) as u32],
            Content::TileGrid => vec![tiles.rows, tiles.columns],
            Content::TileRows => vec![tiles.rows],
            Content::TileColumns => vec![tiles.columns],
            Content::TileGridId => {
                let at =
                    rules.tiles.as_ref().and_then(|all| all.all_grids().position(|g| g == tiles));
                vec![at.map_or(0, |at| at as u32 + 1)]
            }
            Content::Blocks => {
                vec![(info.size().area() / Size::square(rules.block()).area()) as u32]
            }
            Content::PooledTokens => vec![plan::pooled_tokens(rules, info)],
            Content::MergeSize => vec![rules.merge_size()],
            Content::CutCount => vec![info.tiles.iter().filter(|it| !it.thumbnail).count() as u32],
            Content::Rows => vec![info.grid.rows],
            Content::Columns => vec![info.grid.columns],
            Content::Height => vec![info.resized.height],
            Content::Width => vec![info.resized.width],
            Content::Pools => Pools::new(rules, Some(info)).numbers(),
            Content::PoolGrids => Pools::new(rules, Some(info)).grids(),
            Content::One | Content::BatchOne => vec![1],
            Content::Zero | Content::Pixels | Content::Tiles => vec![0],
        };
        if matches!(dtype, DType::F32 | DType::F16 | DType::BF16) {
            return write_floats(&Vec::from_iter(numbers.iter().map(|&n| n as f32)), dtype, out);
        }
        let (used, rest) = out.split_at_mut(numbers.len() * dtype.size());
        match dtype.size() {
            2 => write_integers::<2>(&numbers, used),
            4 => write_integers::<4>(&numbers, used),
            _ => write_integers::<8>(&numbers, used),
        }
        rest
    }
}

/// Writes rows of `width` elements down to the end of `ones`, and gives the rest.
fn mask(ones: Rect, width: u32, dtype: DType, out: &mut [u8]) -> &mut [u8] {
    let bytes = |elements: u32| elements as usize * dtype.size();
    let (rows, rest) = out.split_at_mut(bytes(width) * (ones.y + ones.height) as usize);
    let (above, rows) = rows.split_at_mut(bytes(width) * ones.y as usize);
    above.fill(0);
    if let Some((first, others)) = rows.split_at_mut_checked(bytes(width)) {
        first.fill(0);
        fill_with_ones(&mut first[bytes(ones.x)..][..bytes(ones.width)], dtype);
        others.chunks_exact_mut(first.len()).for_each(|row| row.copy_from_slice(first));
    }
    rest
}

pub(super) fn fill_with_ones(out: &mut [u8], dtype: DType) {
    let mut one = Vec::new();
    match dtype {
        DType::F32 | DType::F16 | DType::BF16 => levels::append(&[1.0], dtype, &mut one),
        _ => one.extend(&1_u64.to_le_bytes()[..dtype.size()]),
    }
    out.copy_from_slice(&one.repeat(out.len() / one.len()));
}

fn write_floats<'o>(values: &[f32], dtype: DType, out: &'o mut [u8]) -> &'o mut [u8] {
    let mut elements = Vec::new();
    levels::append(values, dtype, &mut elements);
    let (used, rest) = out.split_at_mut(elements.len());
    used.copy_from_slice(&elements);
    rest
}

/// The greatest number stands for -1.
fn write_integers<const N: usize>(numbers: &[u32], out: &mut [u8]) {
    for (slot, &number) in out.as_chunks_mut::<N>().0.iter_mut().zip(numbers) {
        slot.copy_from_slice(&(i64::from(number.wrapping_add(1)) - 1).to_le_bytes()[..N]);
    }
}
