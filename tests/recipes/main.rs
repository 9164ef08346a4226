//! Recipes against the Python libraries (`expected.py` writes `expected.json`), on every host.

mod augment;
mod clips;
mod collate;
mod configs;
mod files;
mod items;
mod models;
mod python;
mod saved;
mod steps;
mod way_back;

use patchfeed::{Draw, Error, Patches, Preprocessor, Recipe};
use serde_json::Value;
#[cfg(not(target_arch = "wasm32"))]
use std::prelude::rust_2024::test as every_host;
#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as every_host;

/// One section of `expected.json`.
fn expected(section: &str) -> Vec<Value> {
    let all: Value = serde_json::from_str(include_str!("expected.json")).unwrap();
    let cases: Vec<Value> = from(&all[section]);
    assert!(!cases.is_empty());
    cases
}

fn from<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

/// Ramps under noise, as a PNG.
fn png(spec @ [width, _, channels, _]: [u32; 4]) -> Vec<u8> {
    png_of(spec, |x, y, c| {
        let noise = ((y * width + x) * channels + c).wrapping_mul(2654435761);
        let noise = (noise ^ (noise >> 15)).wrapping_mul(2246822519) >> 26;
        (x * (c + 1) + y * 2 + noise) as u8
    })
}

/// A PNG whose samples are `at(x, y, channel)`.
fn png_of(
    [width, height, channels, orientation]: [u32; 4],
    at: impl Fn(u32, u32, u32) -> u8,
) -> Vec<u8> {
    let sample = |index| at(index / channels % width, index / channels / width, index % channels);
    let mut exif = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0".to_vec();
    exif.extend([orientation, 0].map(u32::to_le_bytes).concat());

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_compression(png::Compression::NoCompression);
    encoder.set_color(match channels {
        1 => png::ColorType::Grayscale,
        3 => png::ColorType::Rgb,
        _ => png::ColorType::Rgba,
    });
    let mut writer = encoder.write_header().unwrap();
    writer.write_chunk(png::chunk::eXIf, &exif).unwrap();
    writer.write_image_data(&Vec::from_iter((0..width * height * channels).map(sample))).unwrap();
    writer.finish().unwrap();
    file
}

fn load(recipe: &Recipe, width: u32, height: u32) -> Patches {
    load_with(&mut Preprocessor::new(recipe.clone()), &png([width, height, 3, 1]), Draw::default())
}

fn load_with(preprocessor: &mut Preprocessor, file: &[u8], draw: Draw) -> Patches {
    preprocessor.prepare(file, draw).unwrap().run().unwrap()
}

fn named(name: &str) -> Recipe {
    Recipe::named(name).unwrap()
}

fn read(json: &Value) -> Result<Recipe, Error> {
    Recipe::from_json(&json.to_string())
}

/// The recipe of one case of `expected.json`.
fn recipe_of(case: &Value) -> Recipe {
    let model = case["model"].is_object().then(|| case["model"].to_string());
    let mut recipe = Recipe::from_config(&case["recipe"].to_string(), model.as_deref());
    if let Some(resampler) = case["resampler"].as_str() {
        recipe = recipe.and_then(|recipe| recipe.resampler(resampler.parse()?));
    }
    if let Some(dtype) = case["dtype"].as_str() {
        recipe = recipe.and_then(|recipe| recipe.dtype(dtype.parse()?));
    }
    recipe.unwrap_or_else(|error| panic!("{}: {error}", case["recipe"]))
}

/// Recipes with small outputs that, together, use every rule.
fn small_recipes() -> Vec<Recipe> {
    let cases = expected("small").into_iter().filter(|case| case["resampler"].is_null());
    let mut recipes = Vec::from_iter(cases.map(|case| recipe_of(&case)));
    recipes.dedup();
    recipes
}

fn crc(bytes: &[u8]) -> String {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    format!("{:08x}", crc.sum())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, impl std::fmt::Display>, words: &str) {
    match result {
        Ok(value) => panic!("expected an error about {words}, and got {value:?}"),
        Err(error) => assert!(error.to_string().contains(words), "{words} is not in: {error}"),
    }
}
