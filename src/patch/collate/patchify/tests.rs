//! Holds every layout and type, on each instruction set, to a writer that places one element at a time.

#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as test;

use super::{Cells, levels, write};
use crate::patch::simd::on_each_instruction_set;
use crate::{DType, Layout, Output, Patches, Pixels, Preprocessor, Recipe, Size, SizeRule};

fn one_at_a_time(item: &Patches) -> Vec<u8> {
    let (rules, size) = (item.recipe().rules(), item.size());
    let (cells, formula) = (Cells::new(rules, size), levels::Formula::of(rules));
    let (width, area) = (cells.size.width as usize, cells.size.area() as usize);
    let mut values = Vec::new();
    for rect in (0..cells.grid.tokens() as u32).map(|index| cells.rect(index)) {
        values.extend((0..cells.len()).map(|at| {
            let (plane, pixel) = match cells.planes {
                Some(repeats) => (at / (repeats * area), at % area),
                None => (at % 3, at / 3),
            };
            let channel = if rules.bgr { 2 - plane } else { plane };
            let (x, y) = (rect.x as usize + pixel % width, rect.y as usize + pixel / width);
            formula.level(channel, item.pixels()[3 * (y * size.width as usize + x) + channel])
        }));
    }
    let mut elements = Vec::new();
    levels::append(&values, rules.pixel_dtype(), &mut elements);
    elements
}

#[test]
fn every_layout_and_type_equals_the_plain_writer() {
    let packed = Layout::Packed { merge_size: 2, temporal_patch_size: 2 };
    let patches = [true, false].map(|channels_last| Layout::Patches { channels_last });
    let layouts = [Layout::Image, packed, Layout::PackedLast { merge_size: 2 }, Layout::Squares];
    let mut rng = fastrand::Rng::with_seed(1);
    for layout in layouts.into_iter().chain(patches) {
        for (name, side, dtype) in [
            ("clip", 14, Some(DType::F32)),
            ("clip", 16, Some(DType::F16)),
            ("clip", 3, Some(DType::BF16)),
            ("vit", 17, Some(DType::F32)),
            ("vit", 14, Some(DType::F16)),
            ("timm-naflex", 16, Some(DType::F32)),
            ("vit", 16, None),
            ("vit", 14, None),
        ] {
            let size = Size { width: 6 * side, height: 4 * side };
            let colours = Recipe::named(name).unwrap();
            let (colours, recipe) = (colours.rules(), Recipe::named("vit").unwrap());
            let recipe = recipe.with(|rules| {
                (rules.layout, rules.patch_size, rules.size) =
                    (layout, side, SizeRule::Exact { width: size.width, height: size.height });
                rules.tensors = vec![Output::pixels("pixels")];
                (rules.arithmetic, rules.resampler) = (colours.arithmetic, colours.resampler);
                (rules.rescale, rules.normalize) =
                    (dtype.and(colours.rescale), dtype.and(colours.normalize));
                rules.dtype = dtype.unwrap_or(DType::F32);
                rules.bgr = layout == Layout::Image && side == 14;
            });
            let bytes = Vec::from_iter((0..3 * size.area()).map(|_| rng.u8(..)));
            let pixels = Pixels::new(&bytes, size.width, size.height, 3);
            let item = Preprocessor::new(recipe.unwrap()).process_pixels(pixels).unwrap();
            let (expected, tile) = (one_at_a_time(&item), item.info().inputs().next().unwrap());
            for written in on_each_instruction_set(|| {
                let mut out = vec![7; expected.len()];
                assert!(write(&item, tile, size, &mut out).is_empty());
                out
            }) {
                assert!(written == expected, "{layout:?} of {name}, {side} a side, in {dtype:?}");
            }
        }
    }
}
