//! Each step of an augmentation, and the draws of each named one.

use patchfeed::{Draw, Preprocessor, Recipe};
use serde_json::{Value, json};
#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as test;

use crate::{fnv1a, pictures};

/// Compares a section of `steps.json`, whose rows are a checksum and its steps, with what `found` gives.
fn check(section: &str, found: impl Fn(&Value) -> u64) {
    let table: Value = serde_json::from_str(include_str!("steps.json")).unwrap();
    let rows = table[section].as_array().unwrap();
    let ours = rows.iter().map(|row| json!([format!("{:016x}", found(&row[1])), row[1]]));
    let wrong = Vec::from_iter(ours.filter(|row| !rows.contains(row)).map(|row| row.to_string()));
    assert!(!rows.is_empty() && wrong.is_empty(), "{}", wrong.join("\n"));
}

fn preprocessor(augment: Value) -> Preprocessor {
    let recipe = json!({"version": 1, "base": "vit", "augment": augment});
    Preprocessor::new(Recipe::from_json(&recipe.to_string()).unwrap())
}

/// The bytes after `steps`, on a picture whose width fills no whole number of vectors.
fn painted(steps: &Value) -> u64 {
    let mut all = vec![json!({"op": "resize", "size": [141, 93], "filter": "bicubic"})];
    all.extend(steps.as_array().unwrap().clone());
    fnv1a(preprocessor(all.into()).process(&pictures::file("plain.jpg")).unwrap().pixels())
}

/// `pillow.py` prints these.
#[test]
fn each_step_gives_pillows_bytes() {
    check("pillow", painted);
}

#[test]
fn steps_with_no_exact_reference_give_the_same_bytes_on_every_host() {
    check("own", painted);
}

#[test]
fn named_recipes_draw_the_same_tensors_on_every_host() {
    let file = pictures::file("small.jpg");
    check("drawn", |name| {
        let mut preprocessor = preprocessor(name.clone());
        let draws = if name == "dino" { 2 } else { 12 };
        let tensors = |index| {
            let item = preprocessor.process_with(&file, Draw { seed: 1, epoch: 2, index }).unwrap();
            fnv1a(&*item.bytes()).to_le_bytes()
        };
        fnv1a(&Vec::from_iter((0..draws).flat_map(tensors)))
    });
}
