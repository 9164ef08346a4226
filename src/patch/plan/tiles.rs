//! The tile rules: each chooses a grid, and the size that a picture has on it.

mod grids;

use self::grids::{ONE, canvas, covering, least_growth, nearest_shape};
use super::size::{self, least, most, over, product};
use super::{Info, Margins, Rect, Tile};
use crate::{Anchor, Fault, Grid, RecipeRules, Size, SizeRule, Stage, TileRule, Tiles};

const MIN_PHI4_SIDE: f64 = 10.0;
/// Phi-4 adds the thumbnail's tokens, a mark after each of its 16 rows, and one between the views.
const PHI4_THUMBNAIL_TOKENS: u32 = 256 + 16 + 1;

/// What a rule makes its thumbnail of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Thumbnail {
    Picture,
    /// The picture, once it is shrunk to the rule's `edge`.
    Shrunk,
    Canvas,
    /// The canvas, in floats and with the recipe's filter. The canvas itself is then bilinear.
    Floats,
}

impl Thumbnail {
    pub(super) fn of(rule: TileRule) -> Self {
        match rule {
            TileRule::Idefics3 | TileRule::UltraVBert | TileRule::DeepseekVl => Self::Canvas,
            TileRule::Phi4 => Self::Floats,
            TileRule::Step3 => Self::Shrunk,
            _ => Self::Picture,
        }
    }
}

/// How one picture is cut.
pub(super) struct Cut {
    pub(super) grid: Grid,
    /// The size after the first resize, if there are two.
    pub(super) between: Option<Size>,
    pub(super) resized: Size,
    pub(super) padding: Margins,
    pub(super) tiles: Vec<Tile>,
}

/// What a rule decides for a picture that it cuts.
struct Lattice {
    grid: Grid,
    resized: [f64; 2],
    /// The part of the canvas in each tile, and what it shares with the one before.
    cell: [f64; 2],
    overlap: f64,
}

pub(super) fn cut(rules: &RecipeRules, tiles: &Tiles, source: Size) -> Result<Cut, Fault> {
    use TileRule::*;
    let (sides, side) = (source.sides(), f64::from(tiles.side));
    let checked = |sides| size::checked(source, Ok(sides));
    let refuse = |why: &str| Fault::new(Stage::Resize, format!("{source} {why}"));
    let (mut tile, mut between) = (Size::square(tiles.side), None);
    let mut thumbnail = match tiles.rule {
        Lfm2 | DeepseekOcr | Step3 | DeepseekVl => size::resized(rules, source)?,
        MiniCpm => checked(of_area(rules, side, sides))?,
        _ => tile,
    };
    let laid = |grid, resized| Some(Lattice { grid, resized, cell: [side; 2], overlap: 0.0 });
    let stretched = |grid| laid(grid, canvas(tiles, grid));
    let growth = |grid| least(over(canvas(tiles, grid), sides));
    let lattice = match tiles.rule {
        InternVl => stretched(nearest_shape(tiles, sides)),
        Granite => stretched(grids::nearest_for_density(tiles, sides)),
        Cohere => stretched(least_growth(tiles, &growth)),
        PerceptionLm => stretched(grids::most_growth(tiles, sides)),
        Llava => {
            let grid = grids::most_detail(tiles, sides);
            laid(grid, inside(sides, canvas(tiles, grid), f64::ceil))
        }
        Mllama | Llama4 => {
            let grid = least_growth(tiles, &growth);
            let room = [0, 1].map(|i| sides[i].clamp(side, canvas(tiles, grid)[i]));
            laid(grid, inside(sides, room, f64::floor).map(|side| side.max(1.0)))
        }
        Phi4 => {
            let grid = covering(tiles, sides).unwrap_or_else(|| nearest_shape(tiles, sides));
            let resized = inside(sides, canvas(tiles, grid), f64::trunc);
            if least(resized) < MIN_PHI4_SIDE {
                let why = "would be under 10 pixels across its tiles, which this recipe refuses";
                return Err(refuse(why));
            }
            laid(grid, resized)
        }
        Idefics3 | UltraVBert => {
            let whole = |first| size::longest_edge(first, (most(first) / side).ceil() * side);
            let mut first = size::resized(rules, source)?.sides();
            if let (UltraVBert, SizeRule::Idefics3 { mut longest }) = (tiles.rule, rules.size) {
                while longest > tiles.side && covering(tiles, whole(first)).is_none() {
                    longest -= tiles.side;
                    first = size::idefics3(sides, longest.into());
                }
            }
            between = Some(checked(first)?);
            match covering(tiles, whole(first)) {
                Some(grid) => stretched(grid),
                None if tiles.max == 1 => stretched(ONE),
                None => return Err(refuse(&format!("would be cut into over {} tiles", tiles.max))),
            }
        }
        Lfm2 if tiles.max > 1 && is_large(rules, tiles, sides) => {
            stretched(nearest_shape(tiles, sides))
        }
        Lfm2 => {
            tile = thumbnail;
            Some(Lattice::even(ONE, tile.sides(), 0.0))
        }
        Molmo2 => Some(overlapping(rules, tiles, sides)),
        MiniCpm => grids::by_area(tiles, sides).map(|grid| {
            let part = over(sides, counts(grid)).map(|side| side.round_ties_even().max(1.0));
            Lattice::even(grid, of_area(rules, side, part), 0.0)
        }),
        Gemma3 => grids::pan(tiles, sides).map(|grid| {
            let cell = over(sides, counts(grid)).map(f64::ceil);
            Lattice { grid, resized: sides, cell, overlap: 0.0 }
        }),
        DeepseekOcr if most(sides) > tiles.edge.into() => stretched(nearest_shape(tiles, sides)),
        DeepseekOcr => None,
        Step3 => windows(shrunk(tiles, source)?.sides(), side, most(thumbnail.sides())),
        DeepseekVl => {
            thumbnail = size::resized(rules, tile)?;
            laid(ONE, size::janus(sides, side.min(tiles.edge.into()), side))
        }
    };

    let square = Size::square(thumbnail.width.max(thumbnail.height));
    let size = if tiles.are_apart() { square } else { thumbnail };
    let padding = Margins::around(thumbnail, size, Anchor::Centre);
    let small =
        Tile { rect: Rect::whole(size), size, thumbnail: true, padding: Margins::default() };
    let Some(Lattice { grid, resized, cell, overlap }) = lattice else {
        between = (tiles.rule == Step3).then(|| shrunk(tiles, source)).transpose()?;
        return Ok(Cut { grid: ONE, between, resized: thumbnail, padding, tiles: vec![small] });
    };
    let small = Tile { padding, ..small };
    let spanned = checked(Lattice::even(grid, cell, overlap).resized)?;
    let (resized, cell, overlap) = (checked(resized)?, checked(cell)?, overlap as u32);
    let canvas = if tiles.rule == Gemma3 { resized } else { spanned };
    let is_centred = matches!(tiles.rule, Llava | DeepseekVl);
    let anchor = if is_centred { Anchor::Centre } else { Anchor::Corner };
    let padding = Margins::around(resized, canvas, anchor);
    if tiles.rule == Step3 && grid.tokens() > tiles.max.into() {
        return Err(refuse(&format!("would be cut into over {} tiles", tiles.max)));
    }

    let mut list = Vec::new();
    for index in 0..grid.rows * grid.columns {
        let x = index % grid.columns * (cell.width - overlap);
        let y = index / grid.columns * (cell.height - overlap);
        let rest = [canvas.width.saturating_sub(x), canvas.height.saturating_sub(y)];
        let part = checked([cell.width.min(rest[0]), cell.height.min(rest[1])].map(f64::from))?;
        let (rect, padding) = (Rect { x, y, ..Rect::whole(part) }, Margins::default());
        let size = if tiles.rule == MiniCpm { cell } else { tile };
        list.push(Tile { rect, size, thumbnail: false, padding });
    }
    let is_first = tiles.has_thumbnail_first();
    if tiles.thumbnail && (is_first || list.len() > 1) {
        let rect = match Thumbnail::of(tiles.rule) {
            Thumbnail::Picture => padding.place(resized),
            _ => Rect::whole(canvas),
        };
        list.insert(if is_first { 0 } else { list.len() }, Tile { rect, ..small });
    }
    Ok(Cut { grid, between, resized, padding, tiles: list })
}

impl Lattice {
    /// Stretches the picture over whole cells.
    fn even(grid: Grid, cell: [f64; 2], overlap: f64) -> Self {
        let resized = [0, 1].map(|i| counts(grid)[i] * (cell[i] - overlap) + overlap);
        Self { grid, resized, cell, overlap }
    }
}

/// Where a picture lies on a square before it is cut, if the rule puts a sliver on one.
pub(super) fn square(tiles: &Tiles, source: Size) -> Option<Anchor> {
    let (short, long) = (least(source.sides()), most(source.sides()));
    (tiles.rule == TileRule::Step3 && short < 32.0 && long > 4.0 * short).then_some(Anchor::Corner)
}

/// The size that a [`Thumbnail::Shrunk`] is made from.
pub(super) fn shrunk(tiles: &Tiles, source: Size) -> Result<Size, Fault> {
    size::checked(source, Ok(size::shrunk(source.sides(), tiles.edge.into())))
}

fn counts(grid: Grid) -> [f64; 2] {
    [grid.columns.into(), grid.rows.into()]
}

/// Whole blocks of about the shape of `sides`, and the area of a square of `side`.
fn of_area(rules: &RecipeRules, side: f64, sides: [f64; 2]) -> [f64; 2] {
    let (block, ratio) = (f64::from(rules.block()), sides[0] / sides[1]);
    let height = (side / ratio.sqrt()).trunc();
    [(height * ratio).trunc(), height].map(|side| (side / block).round_ties_even().max(1.0) * block)
}

fn overlapping(rules: &RecipeRules, tiles: &Tiles, sides: [f64; 2]) -> Lattice {
    let side = f64::from(tiles.side);
    let overlap = f64::from((tiles.overlap[0] + tiles.overlap[1]) * rules.patch_size);
    // Its Python compares the scales as `f32`.
    let scale = |grid| {
        let room = counts(grid).map(|count| count * (side - overlap));
        f64::from(least(over(room, sides.map(|side| side - overlap))) as f32)
    };
    Lattice::even(least_growth(tiles, &scale), [side; 2], overlap)
}

/// Squares of `side`, or of the shorter side where the picture is long. A part of one counts if it
/// is over a fifth. A picture that its thumbnail shows well has none.
fn windows(sides: [f64; 2], side: f64, thumbnail: f64) -> Option<Lattice> {
    let (short, long) = (least(sides), most(sides));
    let window = match long / short {
        ratio if long <= thumbnail => (ratio > 1.5).then_some(short)?,
        ratio if ratio > 4.0 => short.min(side),
        _ => side,
    };
    let count = |side: f64| (side / window) as u32 + u32::from(side % window > 0.2 * window);
    let [columns, rows] = sides.map(|side| count(side).max(1));
    Some(Lattice::even(Grid { rows, columns }, sides.map(|side| side.min(window)), 0.0))
}

/// The patches of `tile` that show some of the picture. A thumbnail's all count.
pub(crate) fn shown(rules: &RecipeRules, info: &Info, tile: Tile) -> Rect {
    let (side, picture) = (rules.patch_size, info.padding.place(info.resized));
    let Grid { rows, columns } = rules.grid(tile.size);
    let span = |start: u32, len: u32, from: u32, count: u32| match tile.thumbnail {
        true => (0, count),
        false => {
            let first = (start.saturating_sub(from) / side).min(count);
            (first, (start + len).saturating_sub(from).div_ceil(side).min(count) - first)
        }
    };
    let (x, width) = span(picture.x, picture.width, tile.rect.x, columns);
    let (y, height) = span(picture.y, picture.height, tile.rect.y, rows);
    Rect { x, y, width, height }
}

/// Phi-4's count: every second patch that shows the picture, and a mark after each row of them.
pub(crate) fn pooled_tokens(rules: &RecipeRules, info: &Info) -> u32 {
    let tokens = |&tile: &Tile| {
        let Rect { width, height, .. } = shown(rules, info, tile);
        height.div_ceil(2) * (width.div_ceil(2) + u32::from(tile.rect.x == 0))
    };
    let tiles = info.tiles.iter().filter(|tile| !tile.thumbnail);
    tiles.map(tokens).fold(PHI4_THUMBNAIL_TOKENS, u32::saturating_add)
}

/// Keeps the shape, and meets one side of `room`.
fn inside(sides: [f64; 2], room: [f64; 2], round: fn(f64) -> f64) -> [f64; 2] {
    let [across, down] = over(room, sides);
    match across < down {
        true => [room[0], round(sides[1] * across).min(room[1])],
        false => [round(sides[0] * down).min(room[0]), room[1]],
    }
}

fn is_large(rules: &RecipeRules, tiles: &Tiles, sides: [f64; 2]) -> bool {
    let SizeRule::Lfm2 { max_pixels, .. } = rules.size else { return true };
    let (block, patch) = (f64::from(rules.block()), f64::from(rules.patch_size));
    let nearest = sides.map(|side| ((side / block).round_ties_even() * block).max(patch));
    product(nearest) > max_pixels as f64 * tiles.tolerance
}
