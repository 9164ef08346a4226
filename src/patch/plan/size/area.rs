//! The size rules that count blocks of patches, and keep their area within bounds.

use super::{Sides, least, most, over, product};
use crate::Round;

const MAX_AREA_RULE_RATIO: f64 = 200.0;

/// The side of a block, and the least and the most area.
pub(super) struct Bounds {
    block: f64,
    least: f64,
    most: f64,
}

impl Bounds {
    pub(super) fn new(block: f64, least: u64, most: u64) -> Self {
        Self { block, least: least as f64, most: most as f64 }
    }

    /// Each pixel counts `frames` times, and no side is at first rounded to under `floor`.
    pub(super) fn area(&self, sides: [f64; 2], frames: f64, floor: f64) -> [f64; 2] {
        let block = self.block;
        let nearest = sides.map(|side| ((side / block).round_ties_even() * block).max(floor));
        if frames * product(nearest) > self.most {
            let factor = (frames * product(sides) / self.most).sqrt();
            sides.map(|side| (side / factor / block).floor().max(1.0) * block)
        } else if frames * product(nearest) < self.least {
            let factor = (self.least / (frames * product(sides))).sqrt();
            sides.map(|side| (side * factor / block).ceil() * block)
        } else {
            nearest
        }
    }

    pub(super) fn nemotron(&self, sides: [f64; 2], patch: f64) -> [f64; 2] {
        let [least, most] = [self.least, self.most].map(|area| area / (patch * patch));
        let mut grid = sides.map(|side| (side / patch + 0.5).round_ties_even());
        let factor = (most / product(grid)).sqrt().min(1.0);
        grid = grid.map(|count| (factor * count).floor());
        if most > least && product(grid) < least {
            let factor = (least / product(grid)).sqrt();
            grid = grid.map(|count| (factor * count).ceil());
        }
        // The rows, and then the columns, grow to whole blocks if there is room, or else shrink.
        let merge = self.block / patch;
        for (axis, other) in [(1, 0), (0, 1)] {
            let up = (grid[axis] / merge).ceil() * merge;
            let may_grow = up == grid[axis] || up * grid[other] <= most;
            grid[axis] = if may_grow { up } else { (up - merge).max(merge) };
        }
        grid.map(|count| count * patch)
    }

    pub(super) fn muse(&self, sides: [f64; 2]) -> [f64; 2] {
        let budget = self.most / (self.block * self.block);
        let mut ideal = sides.map(|side| side / self.block);
        if product(ideal) > budget {
            let ratio = ideal[0] / ideal[1];
            let rows = (budget / ratio).sqrt();
            ideal = [rows * ratio, rows];
        }
        let ([left, top], [right, bottom]) = (ideal.map(f64::floor), ideal.map(f64::ceil));
        let grids = in_set_order([[left, top], [right, top], [left, bottom], [right, bottom]]);
        let fits = |grid: &[f64; 2]| least(*grid) >= 1.0 && product(*grid) <= budget;
        let error = |[columns, rows]: [f64; 2]| (rows / columns - sides[1] / sides[0]).abs();
        let better = |best, grid| if error(grid) < error(best) { grid } else { best };
        let best = grids.into_iter().flatten().filter(fits).reduce(better);
        best.unwrap_or(ideal.map(|count| count.round_ties_even().max(1.0))).map(|n| n * self.block)
    }

    /// The size of the picture on [`glm5_canvas`](Self::glm5_canvas).
    pub(super) fn glm5(&self, sides: [f64; 2]) -> [f64; 2] {
        let canvas = self.glm5_canvas(sides);
        let scale = least(over(canvas, sides));
        let scale = if product(sides) < self.least { scale } else { scale.min(1.0) };
        [0, 1].map(|i| (sides[i] * scale).floor().min(canvas[i]).max(1.0))
    }

    pub(super) fn glm5_canvas(&self, sides: [f64; 2]) -> [f64; 2] {
        let mut canvas = whole_blocks(sides, self.block);
        if product(canvas) < self.least {
            let scale = (self.least / product(sides)).sqrt();
            canvas = whole_blocks(sides.map(|side| side * scale), self.block);
        }
        if product(canvas) <= self.most {
            return canvas;
        }
        // The greatest height whose blocks are few enough.
        let (mut best, mut low, mut high) = ([self.block; 2], 1.0, sides[1]);
        while low <= high {
            let height = ((low + high) / 2.0).floor();
            let width = (sides[0] * height / sides[1]).floor().max(1.0);
            match whole_blocks([width, height], self.block) {
                canvas if product(canvas) <= self.most => (best, low) = (canvas, height + 1.0),
                _ => high = height - 1.0,
            }
        }
        best
    }

    pub(super) fn neomme(&self, sides: [f64; 2], longest: f64) -> [f64; 2] {
        let to = |area: f64| (area / product(sides)).sqrt();
        let scale = to(self.least).max(1.0).min(longest / most(sides)).min(to(self.most));
        let rounded = |round: Round| sides.map(|side| round.apply(side * scale).max(1.0));
        let is_over = |sides| most(sides) > longest || product(sides) > self.most;
        let (nearest, mut down, up) =
            (rounded(Round::Nearest), rounded(Round::Down), rounded(Round::Up));
        if !is_over(nearest) {
            let is_short = product(sides).max(product(nearest)) < self.least;
            return if is_short && !is_over(up) { up } else { nearest };
        }
        if product(down) > self.most {
            let long = usize::from(down[1] >= down[0]);
            down[long] = (self.most / down[1 - long]).floor().max(1.0);
        }
        down
    }
}

pub(super) fn whole_blocks(sides: [f64; 2], block: f64) -> [f64; 2] {
    sides.map(|side| (side / block).ceil() * block)
}

/// The slots of a 64-bit CPython's `set` of these grids, each as the tuple (rows, columns). Their
/// order settles a tie between two grids, which every square picture has.
fn in_set_order(grids: [[f64; 2]; 4]) -> [Option<[f64; 2]>; 8] {
    // A tuple's hash is a short form of xxHash, and these are its primes.
    const PRIMES: [u64; 3] = [11400714785074694791, 14029467366897019727, 2870177450012600261];
    let mix = |hash: u64, &count: &f64| {
        let sum = hash.wrapping_add((count as u64).wrapping_mul(PRIMES[1]));
        sum.rotate_left(31).wrapping_mul(PRIMES[0])
    };
    let mut slots = [None; 8];
    for grid in grids {
        let mut hash = grid.iter().rfold(PRIMES[2], mix).wrapping_add(2 ^ PRIMES[2] ^ 3527539);
        let mut at = hash as usize % 8;
        while slots[at].is_some_and(|other| other != grid) {
            hash >>= 5;
            at = (at * 5 + 1 + hash as usize % 8) % 8;
        }
        slots[at] = Some(grid);
    }
    slots
}

pub(super) fn glm_image(sides: [f64; 2], block: f64, [shortest, longest]: [f64; 2]) -> Sides {
    if least(sides) < block || most(sides) / least(sides) > 4.0 {
        return Err(
            "has a side under one block, or over 4 times the other, which this recipe refuses",
        );
    }
    let scale = (shortest / least(sides)).max(1.0);
    let scale = if most(sides) * scale > longest { longest / most(sides) } else { scale };
    let blocks = |side: f64| ((side / 2.0).floor() * scale / block).round_ties_even().max(1.0);
    let sides = sides.map(|side| blocks(side) * block);
    let excess = (most(sides) / longest).max(1.0);
    Ok(sides.map(|side| (side / excess / block).floor().max(1.0) * block))
}

pub(super) fn not_too_thin(sides: [f64; 2]) -> Sides {
    if most(sides) / least(sides) > MAX_AREA_RULE_RATIO {
        return Err("has one side over 200 times the other, which this recipe refuses");
    }
    Ok(sides)
}

pub(super) fn paddle(mut sides: [f64; 2], block: f64) -> [f64; 2] {
    for (short, other) in [(1, 0), (0, 1)] {
        if sides[short] < block {
            sides[other] = (sides[other] * block / sides[short]).round_ties_even();
            sides[short] = block;
        }
    }
    sides
}

pub(super) fn ovis(sides: [f64; 2], block: f64) -> [f64; 2] {
    let short = least(sides);
    sides.map(|side| match short < block {
        true => (block / short * side).round_ties_even(),
        false => side.min(MAX_AREA_RULE_RATIO * short),
    })
}
