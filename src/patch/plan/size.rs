//! The size rules. Each keeps its library's order of floating-point steps, as a last bit can
//! move a side by a whole patch.

use crate::{Fault, RecipeRules, Size, SizeRule, Stage};

/// The searches for a scale stop at this precision.
const TOLERANCE: f64 = 1e-5;
const MAX_AREA_RULE_RATIO: f64 = 200.0;

/// The size that the recipe resizes `source` to.
pub(super) fn resized(rules: &RecipeRules, source: Size) -> Result<Size, Fault> {
    let (sides, patch) = ([source.width, source.height].map(f64::from), rules.patch_size.into());
    let sides = match rules.size {
        SizeRule::Shrink { max_seq_len } => shrink(sides, patch, max_seq_len.into()),
        SizeRule::Fit { max_seq_len } => fit(sides, patch, max_seq_len.into()),
        SizeRule::Area { min_pixels, max_pixels } => {
            area(sides, rules.block().into(), min_pixels as f64, max_pixels as f64)
        }
        SizeRule::Exact { width, height } => Ok([width, height].map(f64::from)),
        SizeRule::ShortestEdge { pixels } => {
            Ok(sides.map(|side| (f64::from(pixels) * side / sides[0].min(sides[1])).trunc()))
        }
        SizeRule::Keep => Ok(sides),
    };
    let why = match sides {
        Ok([width, height]) if width.max(height) <= f64::from(i32::MAX) => {
            return Ok(Size { width: width as u32, height: height as u32 });
        }
        Ok(_) => "would be resized to more than 2^31 pixels along a side",
        Err(why) => why,
    };
    Err(Fault::new(Stage::Resize, format!("{source} {why}")))
}

type Sides = Result<[f64; 2], &'static str>;

fn shrink(sides: [f64; 2], patch: f64, budget: f64) -> Sides {
    let grid = |scale: f64| {
        sides.map(|side| (side * scale / patch).ceil().min((side / patch).floor().max(1.0)))
    };
    let (mut fits, mut over) = (if product(grid(1.0)) <= budget { 1.0 } else { TOLERANCE }, 1.0);
    while over - fits >= TOLERANCE && product(grid(fits)) < budget {
        let scale = (fits + over) / 2.0;
        *(if product(grid(scale)) <= budget { &mut fits } else { &mut over }) = scale;
    }
    in_pixels(grid(fits), patch, budget)
}

fn fit(sides: [f64; 2], patch: f64, budget: f64) -> Sides {
    let grid = |scale: f64| sides.map(|side| (side * scale / patch).ceil().max(1.0));
    let (mut fits, mut over) = (TOLERANCE / 10.0, 100.0);
    while over - fits >= TOLERANCE {
        let scale = (fits + over) / 2.0;
        *(if product(grid(scale)) <= budget { &mut fits } else { &mut over }) = scale;
    }
    in_pixels(grid(fits), patch, budget)
}

fn in_pixels(grid: [f64; 2], patch: f64, budget: f64) -> Sides {
    if product(grid) > budget {
        return Err("cannot be shrunk to max_seq_len patches; raise max_seq_len or patch_size");
    }
    Ok(grid.map(|patches| patches * patch))
}

fn area(sides: [f64; 2], block: f64, least: f64, most: f64) -> Sides {
    if sides[0].max(sides[1]) / sides[0].min(sides[1]) > MAX_AREA_RULE_RATIO {
        return Err("has one side over 200 times the other, which this recipe refuses");
    }
    let nearest = sides.map(|side| (side / block).round_ties_even() * block);
    Ok(if product(nearest) > most {
        let factor = (product(sides) / most).sqrt();
        sides.map(|side| (side / factor / block).floor().max(1.0) * block)
    } else if product(nearest) < least {
        let factor = (least / product(sides)).sqrt();
        sides.map(|side| (side * factor / block).ceil() * block)
    } else {
        nearest
    })
}

fn product([width, height]: [f64; 2]) -> f64 {
    width * height
}
