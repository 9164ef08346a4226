//! The size rules. Each keeps its library's order of floating-point steps, as a last bit can
//! move a side by a whole patch.

mod area;

use self::area::{Bounds, not_too_thin};
use super::Margins;
use crate::{Anchor, Fault, RecipeRules, Size, SizeRule, Stage};

/// The searches for a scale stop at this precision.
const TOLERANCE: f64 = 1e-5;
const MAX_IDEFICS3_SIDE: f64 = 4096.0;

/// A width and a height, or why a picture has none.
pub(super) type Sides = Result<[f64; 2], &'static str>;

/// The size that the recipe's size rule gives `source`.
pub(crate) fn resized(rules: &RecipeRules, source: Size) -> Result<Size, Fault> {
    let sides = by_rule(rules, source.sides()).map(|sides| match rules.multiple {
        Some(to) if !rules.size.fills() => {
            sides.map(|side| to.round.apply(side / real(to.pixels)) * real(to.pixels))
        }
        _ => sides.map(f64::round_ties_even),
    });
    checked(source, sides)
}

/// The fill that makes whole blocks of `source` once it is `resized`, under a rule that fills.
pub(super) fn fill(rules: &RecipeRules, source: Size, resized: Size) -> Result<Margins, Fault> {
    let block = real(rules.block());
    let sides = match rules.size {
        SizeRule::Glm5 { min_pixels, max_pixels } => {
            Bounds::new(block, min_pixels, max_pixels).glm5_canvas(source.sides())
        }
        rule if rule.fills() => area::whole_blocks(resized.sides(), block),
        _ => return Ok(Margins::default()),
    };
    Ok(Margins::around(resized, checked(source, Ok(sides))?.max(resized), Anchor::Corner))
}

/// The part of `source` whose sides are these `shares` of its shorter one.
pub(super) fn middle(source: Size, shares: [f64; 2]) -> Result<Size, Fault> {
    checked(source, Ok(shares.map(|share| (share * least(source.sides())).trunc())))
}

/// The size after the first resize, for a rule that takes two.
pub(super) fn between(rules: &RecipeRules, source: Size) -> Result<Option<Size>, Fault> {
    let (SizeRule::Donut { width, height } | SizeRule::Nougat { width, height }) = rules.size
    else {
        return Ok(None);
    };
    checked(source, Ok(shortest_edge(source.sides(), width.min(height).into()))).map(Some)
}

pub(super) fn checked(source: Size, sides: Sides) -> Result<Size, Fault> {
    let why = match sides {
        Ok(sides) if least(sides) < 1.0 => "would be resized to no pixels at all",
        Ok(sides) if most(sides) > f64::from(i32::MAX) => {
            "would be resized to more than 2^31 pixels along a side"
        }
        Ok([width, height]) => return Ok(Size { width: width as u32, height: height as u32 }),
        Err(why) => why,
    };
    Err(Fault::new(Stage::Resize, format!("{source} {why}")))
}

fn by_rule(rules: &RecipeRules, sides: [f64; 2]) -> Sides {
    use SizeRule::*;
    let (patch, block) = (real(rules.patch_size), real(rules.block()));
    let bounds = |least, most| Bounds::new(block, least, most);
    let pair = |width, height| Size { width, height }.sides();
    let scaled = |scale: f64| sides.map(|side| side * scale);
    let divided = |ratio: f64| sides.map(|side| side / ratio);
    Ok(match rules.size {
        Keep => sides,
        Exact { width, height } => pair(width, height),
        ShortestEdge { pixels } => shortest_edge(sides, real(pixels)),
        Lcnet { pixels } => scaled(real(pixels) / least(sides)).map(f64::round_ties_even),
        Edges { shortest, longest } => edges(sides, pair(shortest, longest), true),
        Yolos { shortest, longest } => edges(sides, pair(shortest, longest), sides[0] >= sides[1]),
        Vilt { shortest, longest } => vilt(sides, real(shortest), real(longest)),
        Idefics2 { shortest, longest } => {
            at_most(sides, real(longest)).map(|side| side.max(real(shortest)))
        }
        Idefics3 { longest } => idefics3(sides, real(longest)),
        Sam { longest } => scaled(real(longest) / most(sides)).map(|side| (side + 0.5).trunc()),
        Janus { shortest, longest } => janus(sides, real(shortest), real(longest)),
        Within { width, height } => scaled(least(over(pair(width, height), sides))).map(f64::trunc),
        TimmWithin { width, height } => divided(most(over(sides, pair(width, height)))),
        TimmCover { width, height } => divided(least(over(sides, pair(width, height)))),
        Pixtral { width, height } => {
            divided(most(over(sides, pair(width, height))).max(1.0)).map(f64::floor)
        }
        Dpt { width, height } => {
            let [across, down] = over(pair(width, height), sides);
            scaled(if (1.0 - across).abs() < (1.0 - down).abs() { across } else { down })
        }
        Donut { width, height } | Nougat { width, height } => page(sides, pair(width, height)),
        Shrink { max_seq_len } => shrink(sides, patch, real(max_seq_len))?,
        Fit { max_seq_len } => fit(sides, patch, real(max_seq_len))?,
        Gemma4 { max_seq_len } => gemma4(sides, patch, block, real(max_seq_len)),
        Pix2Struct { max_seq_len } => {
            let scale = (real(max_seq_len) * (patch / sides[1]) * (patch / sides[0])).sqrt();
            scaled(scale).map(|side| (side / patch).trunc().clamp(1.0, real(max_seq_len)) * patch)
        }
        Area { min_pixels, max_pixels } => {
            bounds(min_pixels, max_pixels).area(not_too_thin(sides)?, 1.0, 0.0)
        }
        Glm { min_pixels, max_pixels, frames } => {
            let sides = scaled((block / least(sides)).max(1.0)).map(f64::trunc);
            bounds(min_pixels, max_pixels).area(not_too_thin(sides)?, real(frames), 0.0)
        }
        Paddle { min_pixels, max_pixels } => {
            bounds(min_pixels, max_pixels).area(not_too_thin(area::paddle(sides, block))?, 1.0, 0.0)
        }
        Ovis { min_pixels, max_pixels } => {
            bounds(min_pixels, max_pixels).area(area::ovis(sides, block), 1.0, 0.0)
        }
        Lfm2 { min_pixels, max_pixels, .. } => {
            bounds(min_pixels, max_pixels).area(sides, 1.0, block)
        }
        Fuyu { width, height } => {
            scaled(least(over(pair(width, height), sides)).min(1.0)).map(f64::trunc)
        }
        Aria { shortest, longest } => {
            let short = (least(sides) * (real(longest) / most(sides))).trunc();
            lying_as(sides, real(longest), short.max(real(shortest)))
        }
        Tvp { longest } => {
            lying_as(sides, real(longest), (real(longest) * (least(sides) / most(sides))).trunc())
        }
        PpOcr { pixels, of_shortest, grows, longest } => {
            let sides = scaled(match real(pixels) {
                pixels if of_shortest => (pixels / least(sides)).max(1.0),
                pixels if grows => pixels / most(sides),
                pixels => (pixels / most(sides)).min(1.0),
            });
            let sides = sides.map(f64::trunc);
            longest.map_or(sides, |side| shrunk(sides, real(side))).map(|side| side.max(block))
        }
        GlmImage { shortest, longest } => area::glm_image(sides, block, pair(shortest, longest))?,
        Nemotron { min_pixels, max_pixels } => {
            bounds(min_pixels, max_pixels).nemotron(sides, patch)
        }
        Muse { max_pixels } => bounds(0, max_pixels).muse(sides),
        Kimi { max_pixels, longest } => {
            let held = product(sides.map(|side| (side / patch).floor().max(1.0) * patch));
            let scale = (max_pixels as f64 / held).sqrt().min(real(longest) / most(sides));
            scaled(scale.min(1.0)).map(|side| side.trunc().max(1.0).min(real(longest)))
        }
        Glm5 { min_pixels, max_pixels } => bounds(min_pixels, max_pixels).glm5(sides),
        NeoMme { min_pixels, max_pixels, longest } => {
            let bounds = bounds(min_pixels.unwrap_or(0), max_pixels.unwrap_or(u64::MAX));
            bounds.neomme(sides, longest.map_or(f64::MAX, real))
        }
    })
}

fn shortest_edge(sides: [f64; 2], pixels: f64) -> [f64; 2] {
    sides.map(|side| (pixels * side / least(sides)).trunc())
}

/// A long and a short side, the way that `sides` has them. A square counts as wide.
fn lying_as(sides: [f64; 2], long: f64, short: f64) -> [f64; 2] {
    if sides[0] < sides[1] { [short, long] } else { [long, short] }
}

/// Scales a picture whose longer side is over `longest`, and rounds both sides down.
pub(super) fn shrunk(sides: [f64; 2], longest: f64) -> [f64; 2] {
    sides.map(|side| (side * (longest / most(sides)).min(1.0)).trunc())
}

pub(super) fn janus(sides: [f64; 2], shortest: f64, longest: f64) -> [f64; 2] {
    sides.map(|side| (side * (longest / most(sides))).round_ties_even().max(shortest))
}

/// `may_keep`: whether a picture whose shorter side is already right keeps its longer one too.
fn edges(sides: [f64; 2], [shortest, longest]: [f64; 2], may_keep: bool) -> [f64; 2] {
    let (short, long) = (least(sides), most(sides));
    let exact = if long / short * shortest > longest { longest * short / long } else { shortest };
    if may_keep && exact.round_ties_even() == short {
        return sides;
    }
    lying_as(sides, (exact * long / short).trunc(), exact.round_ties_even())
}

fn vilt(sides: [f64; 2], shortest: f64, longest: f64) -> [f64; 2] {
    let long = most(sides) * (shortest / least(sides));
    let sides = if sides[1] < sides[0] { [long, shortest] } else { [shortest, long] };
    let scale = (longest / most(sides)).min(1.0);
    sides.map(|side| (side * scale + 0.5).trunc())
}

/// Makes the longer side `pixels` long, as the Idefics models do.
pub(super) fn longest_edge([width, height]: [f64; 2], pixels: f64) -> [f64; 2] {
    let shape = width / height;
    if width >= height {
        [pixels, (pixels / shape).trunc()]
    } else {
        [(pixels * shape).trunc(), pixels]
    }
}

fn at_most(sides: [f64; 2], pixels: f64) -> [f64; 2] {
    if most(sides) > pixels { longest_edge(sides, pixels) } else { sides }
}

pub(super) fn idefics3(sides: [f64; 2], longest: f64) -> [f64; 2] {
    let (mut even, other) = (longest_edge(sides, longest), usize::from(sides[0] >= sides[1]));
    even[other] = (even[other] + even[other] % 2.0).max(1.0);
    at_most(even, MAX_IDEFICS3_SIDE).map(|side| side.max(1.0))
}

fn page(sides: [f64; 2], page: [f64; 2]) -> [f64; 2] {
    let [width, height] = shortest_edge(sides, least(page));
    let (across, down) = (width.min(page[0]), height.min(page[1]));
    match [across, down] {
        same if same == [width, height] || width == height => same,
        _ if height > width => [(width * down / height).trunc(), down],
        _ => [across, (height * across / width).trunc()],
    }
}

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

fn gemma4(sides: [f64; 2], patch: f64, block: f64, budget: f64) -> [f64; 2] {
    let scale = (budget * patch * patch / product(sides)).sqrt();
    let blocks = sides.map(|side| (scale * side / block).floor());
    // A sliver gets one row of blocks, as long as its shape and the budget allow.
    let row = (most(sides) / least(sides)).floor().min((budget / (block / patch).powi(2)).floor());
    let blocks = match blocks {
        [(1.0..), 0.0] => [row, 1.0],
        [0.0, (1.0..)] => [1.0, row],
        _ => blocks,
    };
    blocks.map(|blocks| blocks * block)
}

fn real(number: u32) -> f64 {
    number.into()
}

pub(super) fn over(above: [f64; 2], below: [f64; 2]) -> [f64; 2] {
    [above[0] / below[0], above[1] / below[1]]
}

pub(super) fn least([width, height]: [f64; 2]) -> f64 {
    width.min(height)
}

pub(super) fn most([width, height]: [f64; 2]) -> f64 {
    width.max(height)
}

pub(super) fn product([width, height]: [f64; 2]) -> f64 {
    width * height
}
