//! Users' own recipes, and the file format that keeps them.

use patchfeed::patch::SizeRule;
use patchfeed::{DType, Recipe, Resampler};
use serde_json::{Value, json};

use crate::{assert_refused, every_host, expected, named, read, recipe_of};

#[every_host]
fn version_1_is_read_and_written_as_it_always_was() {
    let saved: Vec<Value> = serde_json::from_str(include_str!("version1.json")).unwrap();
    assert_eq!(saved.len(), Recipe::NAMES.len());
    for (json, name) in saved.iter().zip(Recipe::NAMES) {
        // These files do not have that rule, so it is off for them.
        let recipe = named(name).with(|rules| rules.convert_rgb = false).unwrap();
        assert_eq!(read(json).unwrap(), recipe);
        assert_eq!(&recipe.to_json().parse::<Value>().unwrap(), json);
    }
}

#[every_host]
fn every_recipe_survives_saving() {
    for case in
        ["named", "configs", "crops", "classes", "small", "dtypes"].into_iter().flat_map(expected)
    {
        let recipe = recipe_of(&case);
        assert_eq!(Recipe::from_json(&recipe.to_json()).unwrap(), recipe);
        assert_eq!(serde_json::from_value::<Recipe>(json!(recipe)).unwrap(), recipe);
    }
}

#[every_host]
fn rules_that_cannot_work_are_refused_by_name() {
    let pixels = json!({"name": "x", "holds": "pixels"});
    let with = |name, holds, dtype| json!([pixels, {"name": name, "holds": holds, "dtype": dtype}]);
    let cases = [
        ("vit", "version", json!(2), "version is 2"),
        ("vit", "base", json!("vitt"), "no recipe is named \"vitt\""),
        ("vit", "flips", json!(0.5), "flips is not a known key"),
        ("vit", "flip", json!(true), "flip is true"),
        ("vit", "flip", json!(1.5), "flip"),
        ("vit", "filter", json!("cubic"), "filter: \"cubic\" is not one of bilinear, bicubic"),
        ("vit", "patch_size", json!(-1), "patch_size is -1"),
        ("vit", "patch_size", json!(1e12), "too large"),
        ("vit", "patch_size", json!(225), "patch_size"),
        ("vit", "size", json!({"rule": "exact", "width": 9}), "size.height is missing"),
        ("vit", "size", json!({"rule": "keep", "width": 9}), "size.width is not a known key"),
        ("vit", "random_crop", json!({"scale": [0.9, 0.1]}), "random_crop.scale"),
        ("vit", "random_crop", json!({"ratio": [0, 1]}), "random_crop.ratio"),
        ("vit", "normalize", json!({"mean": [0, 0, "0"], "std": 1}), "normalize.mean[2]"),
        ("vit", "tensors", json!([]), "exactly one"),
        ("vit", "tensors", with("mask", "valid", "bool"), "needs the layout patches"),
        ("jtp3", "tensors", with("x", "grid", "i64"), "listed twice"),
        ("jtp3", "tensors", with("__metadata__", "grid", "i64"), "needs a name"),
        ("jtp3", "tensors", with("grid", "grid", "u8"), "needs a dtype"),
        ("jtp3", "crop", json!({"width": 16, "height": 16}), "crop needs"),
        ("jtp3", "dtype", json!("f16"), "dtype does not apply"),
        ("jtp3", "bgr", json!(true), "need the layout image"),
        ("vit", "dtype", json!("f64"), "dtype must be"),
        ("vit", "align", json!(true), "align needs a canvas"),
        ("vit", "fill", json!([0, 0, 256]), "fill[2] is 256"),
        ("vit", "floats", json!("antialias"), "resampler pillow does not apply"),
        ("vit", "pad", json!({"to": "multiple", "pixels": 0}), "pad.pixels is 0"),
        ("vit", "tiles", json!({"rule": "internvl", "side": 32, "max": 1025}), "tiles.max"),
        ("vit", "tiles", json!({"rule": "llava", "side": 32, "max": 4}), "tiles.grids"),
        ("clip", "tiles", json!({"rule": "cohere", "side": 32, "max": 4}), "do not go with crop"),
        ("vit", "tensors", with("mask", "tile_mask", "i64"), "needs tiles"),
        ("jtp3", "size", json!({"rule": "exact", "width": 20, "height": 16}), "cannot be cut"),
        ("jtp3", "size", json!({"rule": "shortest_edge", "pixels": 32}), "needs a crop"),
        ("qwen2-vl", "size", json!({"rule": "fit", "max_seq_len": 64}), "merge_size"),
    ];
    for (base, key, value, words) in cases {
        let mut recipe = json!({"version": 1, "base": base});
        recipe[key] = value;
        assert_refused(read(&recipe), words);
        assert_refused(serde_json::from_value::<Recipe>(recipe), words);
    }
    assert_refused(read(&json!({"base": "vit"})), "version is missing");
    assert_refused(read(&json!([1])), "must be an object");
    assert_refused(Recipe::from_json("{\"version\": 1,\n}"), "line 2");
    assert_refused(named("vit").with(|rules| rules.flip = f64::NAN), "flip");
}

#[every_host]
fn options_that_do_not_apply_are_refused() {
    assert_refused(named("clip").max_seq_len(49), "max_seq_len does not apply");
    assert_refused(named("jtp3").dtype(DType::F32), "dtype does not apply");
    assert_refused(named("jtp3").resampler(Resampler::Torchvision), "does not apply");
    assert_refused(named("timm-naflex").resampler(Resampler::Torchvision), "does not apply");
    for name in Recipe::NAMES {
        for bad in [0, u32::MAX] {
            assert_refused(named(name).patch_size(bad), "patch_size");
            assert_refused(named(name).max_seq_len(bad), "max_seq_len");
        }
    }
}

#[every_host]
fn qwens_area_follows_the_patch_size_and_budget_in_either_order() {
    let one = named("qwen2-vl").patch_size(16).unwrap().max_seq_len(100).unwrap();
    let other = named("qwen2-vl").max_seq_len(100).unwrap().patch_size(16).unwrap();
    assert_eq!(one.rules().size, SizeRule::Area { min_pixels: 3136, max_pixels: 25_600 });
    assert_eq!(one, other);
}

#[every_host]
fn a_recipe_has_at_most_64_tensors() {
    let with = |count: usize| {
        let grid = |at| json!({"name": format!("grid{at}"), "holds": "grid", "dtype": "i64"});
        let tensors = (1..count).map(grid).chain([json!({"name": "x", "holds": "pixels"})]);
        read(&json!({"version": 1, "tensors": Vec::from_iter(tensors)}))
    };
    assert_eq!(with(64).unwrap().rules().tensors.len(), 64);
    assert_refused(with(65), "the number of tensors is 65; it must be from 1 to 64");
    assert_refused(with(100_000), "the number of tensors is 100000");
}

#[every_host]
fn recipes_are_equal_by_what_they_do() {
    let with = |key: &str, value: Value| read(&json!({"version": 1, "base": "vit", key: value}));
    assert_eq!(with("name", json!("mine")).unwrap(), named("vit"));
    assert_eq!(with("dtype", json!("f32")).unwrap(), named("vit"));
    assert_ne!(with("dtype", json!("f16")).unwrap(), named("vit"));
}
