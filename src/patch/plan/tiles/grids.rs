//! The ways to choose a picture's grid of tiles.

use crate::patch::plan::size::{least, most, over, product};
use crate::{Dense, Grid, TileRule, Tiles};

pub(super) const ONE: Grid = Grid { rows: 1, columns: 1 };
const MAX_GRANITE_SIDE: u32 = 16;

pub(super) fn canvas(tiles: &Tiles, grid: Grid) -> [f64; 2] {
    [grid.columns, grid.rows].map(|count| f64::from(count * tiles.side))
}

/// The least grid that covers the picture, unless it has too many tiles.
pub(super) fn covering(tiles: &Tiles, sides: [f64; 2]) -> Option<Grid> {
    let [columns, rows] = sides.map(|side| (side / f64::from(tiles.side)).ceil().max(1.0) as u32);
    Some(Grid { rows, columns }).filter(|grid| grid.tokens() <= tiles.max.into())
}

/// The first of `grids` with the least `cost`.
fn best(grids: &mut dyn Iterator<Item = Grid>, cost: &dyn Fn(Grid) -> [f64; 3]) -> Grid {
    grids.reduce(|best, grid| if cost(grid) < cost(best) { grid } else { best }).unwrap_or(ONE)
}

/// Among grids of the nearest shape, the largest that the picture more than half fills, or else the least.
pub(super) fn nearest_shape(tiles: &Tiles, sides: [f64; 2]) -> Grid {
    let longest = if tiles.rule == TileRule::Granite { MAX_GRANITE_SIDE } else { Tiles::MAX };
    best(&mut tiles.all_grids().filter(|grid| grid.rows.max(grid.columns) <= longest), &|grid| {
        let (columns, count) = (f64::from(grid.columns), grid.tokens() as f64);
        let distance = (sides[0] / sides[1] - columns / f64::from(grid.rows)).abs();
        let sign = if product(sides) > 0.5 * product(canvas(tiles, grid)) { -1.0 } else { 1.0 };
        [distance, sign * count, sign * columns]
    })
}

/// The same among more grids, if the page counts as dense.
pub(super) fn nearest_for_density(tiles: &Tiles, sides: [f64; 2]) -> Grid {
    let (usual, ratio) = (nearest_shape(tiles, sides), sides[0] / sides[1]);
    let is_dense = |&Dense { scale, ratio: [low, high], .. }: &Dense| {
        let is_small = scale <= 0.0 || canvas(tiles, usual)[0] / sides[0] < scale;
        is_small && ratio > low && (high <= 0.0 || ratio <= high)
    };
    match tiles.dense.filter(is_dense) {
        Some(Dense { max, .. }) => {
            let (rule, side, min) = (tiles.rule, tiles.side, tiles.min.min(max));
            nearest_shape(&Tiles { min, ..Tiles::new(rule, side, max) }, sides)
        }
        None => usual,
    }
}

/// The least grid that needs no shrinking, or else the one that needs least.
pub(super) fn least_growth(tiles: &Tiles, scale: &dyn Fn(Grid) -> f64) -> Grid {
    best(&mut tiles.all_grids(), &|grid| match scale(grid) {
        scale @ 1.0.. => [0.0, scale, grid.tokens() as f64],
        scale => [1.0, -scale, grid.tokens() as f64],
    })
}

/// The least grid among those that keep most of the picture's pixels.
pub(super) fn most_detail(tiles: &Tiles, sides: [f64; 2]) -> Grid {
    best(&mut tiles.grids.iter().copied(), &|grid| {
        let scale = least(over(canvas(tiles, grid), sides));
        let kept = product(sides.map(|side| (side * scale).trunc())).min(product(sides));
        [-kept, grid.tokens() as f64, 0.0]
    })
}

/// The grid that lets the shorter side grow most. If none holds the picture, the largest of the
/// nearest shape that is less long than the picture's.
pub(super) fn most_growth(tiles: &Tiles, sides: [f64; 2]) -> Grid {
    let ratio = sides[0] / sides[1];
    let scale = |grid| least(over(canvas(tiles, grid), sides));
    if tiles.all_grids().any(|grid| scale(grid) >= 1.0) {
        return best(&mut tiles.all_grids().filter(|&grid| scale(grid) >= 1.0), &|grid| {
            let [width, height] = sides.map(|side| side * scale(grid));
            let short = if ratio > 1.0 { width / ratio } else { height * ratio };
            let short = if ratio == 1.0 { short } else { short.floor() };
            // Python lists the shapes by their largest grids, from large to small and then from
            // narrow to wide, and keeps the last of equals.
            let Grid { rows, columns } = largest_of_shape(grid, tiles.max);
            [-short, f64::from(rows * columns * 2 * Tiles::MAX - columns), grid.tokens() as f64]
        });
    }
    let shape = |grid: Grid| f64::from(grid.columns) / f64::from(grid.rows);
    best(&mut tiles.all_grids().filter(|&grid| (shape(grid) <= ratio) == (ratio >= 1.0)), &|grid| {
        let distance =
            if ratio >= 1.0 { ratio - shape(grid) } else { 1.0 / ratio - 1.0 / shape(grid) };
        [distance, -(grid.tokens() as f64), 0.0]
    })
}

fn largest_of_shape(Grid { rows, columns }: Grid, most: u32) -> Grid {
    let common = (1..=rows).rfind(|&n| rows.is_multiple_of(n) && columns.is_multiple_of(n));
    let [rows, columns] = [rows, columns].map(|count| count / common.unwrap_or(1));
    let times = (most / (rows * columns)).isqrt();
    Grid { rows: rows * times, columns: columns * times }
}

/// Among grids of about as many tiles as the picture's area holds, the one of the nearest shape.
/// A picture that one tile holds has none.
pub(super) fn by_area(tiles: &Tiles, sides: [f64; 2]) -> Option<Grid> {
    let count = (product(sides) / product(canvas(tiles, ONE))).ceil().min(tiles.max.into()) as u64;
    let is_near = |grid: &Grid| grid.tokens() > 1 && grid.tokens().abs_diff(count) <= 1;
    let cost = |grid: Grid| {
        let (rows, columns) = (f64::from(grid.rows), f64::from(grid.columns));
        [(libm::log(sides[0] / sides[1]) - libm::log(columns / rows)).abs(), -rows, columns]
    };
    (count > 1).then(|| best(&mut tiles.all_grids().filter(is_near), &cost))
}

/// The row or column of parts that pan and scan cuts a long picture into.
pub(super) fn pan(tiles: &Tiles, sides: [f64; 2]) -> Option<Grid> {
    let (ratio, edge) = (most(sides) / least(sides), f64::from(tiles.edge));
    let count = (ratio + 0.5).min(most(sides) / edge).floor().max(2.0).min(tiles.max.into());
    let (rows, columns) = if sides[0] < sides[1] { (count as u32, 1) } else { (1, count as u32) };
    let is_large = (most(sides) / count).ceil().min(least(sides)) >= edge;
    (ratio >= tiles.tolerance && is_large).then_some(Grid { rows, columns })
}
