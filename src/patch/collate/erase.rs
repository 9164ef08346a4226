//! Gives an erased box of floats its exact zeros or noise, of which the picture has only the nearest bytes.

use super::{levels, runs};
use crate::patch::paint::Noise;
use crate::{DType, Info, RecipeRules, Size, Step};

/// `out` has the picture's elements. An erasure that other steps follow stays as those left it.
pub(super) fn last_boxes(rules: &RecipeRules, info: &Info, padded: Size, out: &mut [u8]) {
    let dtype = rules.pixel_dtype();
    if dtype == DType::U8 || rules.normalize.is_none() || rules.sizes_last() {
        return;
    }
    let others = info.steps.iter().rposition(|step| !matches!(step, Step::Erase { .. }));
    let (mut values, mut elements) = (Vec::new(), Vec::new());
    for step in &info.steps[others.map_or(0, |at| at + 1)..] {
        let Step::Erase { rect, noise } = *step else { continue };
        let noise = Noise::new(noise);
        runs::each(rules, info, padded, rect.within(info.size()), &mut |run| {
            values.clear();
            values.extend((0..run.elements.len() as u32).map(|at| match run.channel {
                Some(channel) => noise.at(run.x + at, run.y, channel),
                None => noise.at(run.x + at / 3, run.y, at as usize % 3),
            }));
            elements.clear();
            levels::append(&values, dtype, &mut elements);
            out[run.elements.start * dtype.size()..][..elements.len()].copy_from_slice(&elements);
        });
    }
}
