//! Tensors equal Python's in name, type, shape and every bit.

use patchfeed::{Draw, Padding, Preprocessor, Recipe, Size, Stage};
use serde_json::{Value, json};

use crate::{crc, every_host, expected, from, load_with, named, png};

fn tensors(case: &Value) -> Value {
    let model = case["model"].is_object().then(|| case["model"].to_string());
    let mut recipe = Recipe::from_config(&case["recipe"].to_string(), model.as_deref()).unwrap();
    if let Some(resampler) = case["resampler"].as_str() {
        recipe = recipe.resampler(resampler.parse().unwrap()).unwrap();
    }
    let mut preprocessor = Preprocessor::new(recipe.clone());
    let load = |spec| load_with(&mut preprocessor, &png(spec), Draw::default());
    let items = Vec::from_iter(from::<Vec<[u32; 4]>>(&case["pictures"]).into_iter().map(load));
    let tensors = recipe.collate(&items, Padding::Budget).unwrap().into_iter();
    Value::from_iter(tensors.map(|(name, array)| {
        let dtype = format!("{:?}", array.dtype()).to_lowercase();
        (name, format!("{dtype}{:?} {}", array.shape(), crc(array.bytes())))
    }))
}

fn assert_all_equal(section: &str) {
    let miss = |case: &Value| {
        let ours = tensors(case);
        (ours != case["tensors"]).then(|| format!("{case}\n  gave {ours}"))
    };
    let misses = Vec::from_iter(expected(section).iter().filter_map(miss));
    assert!(misses.is_empty(), "{} differ:\n{}", misses.len(), misses.join("\n"));
}

#[every_host]
fn named_recipes_give_their_librarys_batches() {
    assert_all_equal("named");
}

#[every_host]
fn configs_give_what_auto_image_processor_gives_on_both_backends() {
    assert_all_equal("configs");
}

#[every_host]
fn grids_equal_pythons_from_slivers_to_gigapixels() {
    for case in expected("grids") {
        let [width, height] = from(&case["size"]);
        for (name, theirs) in case["grids"].as_object().unwrap() {
            match named(name).grid(Size { width, height }) {
                Ok(grid) => assert_eq!(&json!([grid.rows, grid.columns]), theirs, "{name} {case}"),
                Err(fault) => assert_eq!((fault.stage, theirs), (Stage::Resize, &Value::Null)),
            }
        }
    }
}
