//! The tile rules: each chooses a grid, and the size that a picture has on it.

use super::size::{self, least, most, over, product};
use super::{Info, Margins, Rect, Tile};
use crate::{Anchor, Fault, Grid, RecipeRules, Size, SizeRule, Stage, TileRule, Tiles};

const ONE: Grid = Grid { rows: 1, columns: 1 };
const MIN_PHI4_SIDE: f64 = 10.0;
/// Phi-4 adds the thumbnail's tokens, a mark after each of its 16 rows, and one between the views.
const PHI4_THUMBNAIL_TOKENS: u32 = 256 + 16 + 1;

/// What a rule makes its thumbnail of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Thumbnail {
    Picture,
    Canvas,
    /// The canvas, in floats and with the recipe's filter. The canvas itself is then bilinear.
    Floats,
}

impl Thumbnail {
    pub(super) fn of(rule: TileRule) -> Self {
        match rule {
            TileRule::Idefics3 => Self::Canvas,
            TileRule::Phi4 => Self::Floats,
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

pub(super) fn cut(rules: &RecipeRules, tiles: &Tiles, source: Size) -> Result<Cut, Fault> {
    let (sides, side) = (source.sides(), f64::from(tiles.side));
    let (mut tile, mut thumbnail) = (Size::square(tiles.side), Size::square(tiles.side));
    let (mut between, mut anchor) = (None, Anchor::Corner);
    let stretched = |grid| (grid, Ok(canvas(tiles, grid)));
    let (grid, resized) = match tiles.rule {
        TileRule::InternVl => stretched(nearest_shape(tiles, sides)),
        TileRule::Cohere => stretched(least_growth(tiles, sides)),
        TileRule::Llava => {
            let grid = most_detail(tiles, sides);
            anchor = Anchor::Centre;
            (grid, Ok(inside(sides, canvas(tiles, grid), f64::ceil)))
        }
        TileRule::Mllama | TileRule::Llama4 => {
            let grid = least_growth(tiles, sides);
            let room = [0, 1].map(|i| sides[i].clamp(side, canvas(tiles, grid)[i]));
            (grid, Ok(inside(sides, room, f64::floor).map(|side| side.max(1.0))))
        }
        TileRule::Phi4 => {
            let grid = covering(tiles, sides).unwrap_or_else(|| nearest_shape(tiles, sides));
            let resized = inside(sides, canvas(tiles, grid), f64::trunc);
            let thin = "would be under 10 pixels across its tiles, which this recipe refuses";
            (grid, if least(resized) < MIN_PHI4_SIDE { Err(thin) } else { Ok(resized) })
        }
        TileRule::Idefics3 => {
            let first = between.insert(size::resized(rules, source)?).sides();
            let whole = size::longest_edge(first, (most(first) / side).ceil() * side);
            match covering(tiles, whole) {
                Some(grid) => stretched(grid),
                None if tiles.max == 1 => stretched(ONE),
                None => {
                    let why = format!("{source} would be cut into over {} tiles", tiles.max);
                    return Err(Fault::new(Stage::Resize, why));
                }
            }
        }
        TileRule::Lfm2 => {
            thumbnail = size::resized(rules, source)?;
            if tiles.max > 1 && is_large(rules, tiles, sides) {
                stretched(nearest_shape(tiles, sides))
            } else {
                tile = thumbnail;
                (ONE, Ok(tile.sides()))
            }
        }
    };
    let resized = size::checked(source, resized)?;
    let canvas = Size { width: grid.columns * tile.width, height: grid.rows * tile.height };
    let padding = Margins::around(resized, canvas, anchor);

    let mut list = Vec::from_iter((0..grid.rows * grid.columns).map(|index| {
        let (x, y) = (index % grid.columns * tile.width, index / grid.columns * tile.height);
        Tile { rect: Rect { x, y, ..Rect::whole(tile) }, size: tile, thumbnail: false }
    }));
    let is_first = matches!(tiles.rule, TileRule::Llava | TileRule::Phi4);
    if tiles.thumbnail && (is_first || list.len() > 1) {
        let rect = match Thumbnail::of(tiles.rule) {
            Thumbnail::Picture => padding.place(resized),
            _ => Rect::whole(canvas),
        };
        let at = if is_first { 0 } else { list.len() };
        list.insert(at, Tile { rect, size: thumbnail, thumbnail: true });
    }
    Ok(Cut { grid, between, resized, padding, tiles: list })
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

fn canvas(tiles: &Tiles, grid: Grid) -> [f64; 2] {
    [grid.columns, grid.rows].map(|count| f64::from(count * tiles.side))
}

/// Keeps the shape, and meets one side of `room`.
fn inside(sides: [f64; 2], room: [f64; 2], round: fn(f64) -> f64) -> [f64; 2] {
    let [across, down] = over(room, sides);
    match across < down {
        true => [room[0], round(sides[1] * across).min(room[1])],
        false => [round(sides[0] * down).min(room[0]), room[1]],
    }
}

/// The least grid that covers the picture, unless it has too many tiles.
fn covering(tiles: &Tiles, sides: [f64; 2]) -> Option<Grid> {
    let [columns, rows] = sides.map(|side| (side / f64::from(tiles.side)).ceil().max(1.0) as u32);
    Some(Grid { rows, columns }).filter(|grid| grid.tokens() <= tiles.max.into())
}

/// The first of `grids` with the least `cost`.
fn best(grids: &mut dyn Iterator<Item = Grid>, cost: &dyn Fn(Grid) -> [f64; 3]) -> Grid {
    grids.reduce(|best, grid| if cost(grid) < cost(best) { grid } else { best }).unwrap_or(ONE)
}

/// Among grids of the nearest shape, the largest that the picture more than half fills, or else the least.
fn nearest_shape(tiles: &Tiles, sides: [f64; 2]) -> Grid {
    best(&mut tiles.all_grids(), &|grid| {
        let (columns, count) = (f64::from(grid.columns), grid.tokens() as f64);
        let distance = (sides[0] / sides[1] - columns / f64::from(grid.rows)).abs();
        let sign = if product(sides) > 0.5 * product(canvas(tiles, grid)) { -1.0 } else { 1.0 };
        [distance, sign * count, sign * columns]
    })
}

/// The least grid that needs no shrinking, or else the one that needs least.
fn least_growth(tiles: &Tiles, sides: [f64; 2]) -> Grid {
    best(&mut tiles.all_grids(), &|grid| match least(over(canvas(tiles, grid), sides)) {
        scale @ 1.0.. => [0.0, scale, grid.tokens() as f64],
        scale => [1.0, -scale, grid.tokens() as f64],
    })
}

/// The least grid among those that keep most of the picture's pixels.
fn most_detail(tiles: &Tiles, sides: [f64; 2]) -> Grid {
    best(&mut tiles.grids.iter().copied(), &|grid| {
        let scale = least(over(canvas(tiles, grid), sides));
        let kept = product(sides.map(|side| (side * scale).trunc())).min(product(sides));
        [-kept, grid.tokens() as f64, 0.0]
    })
}

fn is_large(rules: &RecipeRules, tiles: &Tiles, sides: [f64; 2]) -> bool {
    let SizeRule::Lfm2 { max_pixels, .. } = rules.size else { return true };
    let (block, patch) = (f64::from(rules.block()), f64::from(rules.patch_size));
    let nearest = sides.map(|side| ((side / block).round_ties_even() * block).max(patch));
    product(nearest) > max_pixels as f64 * tiles.tolerance
}
