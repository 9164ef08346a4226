//! Recipes from files and model folders.
#![cfg(feature = "threads")]

use std::fs;

use patchfeed::Recipe;

use crate::{assert_refused, named};

#[test]
fn a_model_is_opened_by_its_folder_or_its_config() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text| fs::write(folder.path().join(name), text).unwrap();
    let opened = |name| {
        let recipe = Recipe::resolve(folder.path().join(name)).unwrap();
        format!("{} {}", recipe.rules().name, recipe.rules().patch_size)
    };
    write("config.json", r#"{"model_type": "clip", "vision_config": {"patch_size": 14}}"#);
    assert_refused(Recipe::open(folder.path()), "has no preprocessor_config.json");

    write("preprocessor_config.json", r#"{"size": 224, "crop_size": 224}"#);
    write("processor_config.json", r#"{"processor_class": "CLIPProcessor"}"#);
    assert_eq!([opened(""), opened("preprocessor_config.json")], ["clip 14", "clip 14"]);

    let nested = r#"{"image_processor": {"image_processor_type": "SiglipImageProcessor"}}"#;
    write("processor_config.json", nested);
    assert_eq!(opened(""), "siglip 14");

    write("config.json", "{");
    assert_refused(Recipe::open(folder.path()), "config.json is not valid JSON");
}

#[test]
fn a_timm_folder_has_only_its_config_json() {
    let folder = tempfile::tempdir().unwrap();
    let config = r#"{"architecture": "naflexvit_base_patch16_gap", "pretrained_cfg": {}}"#;
    fs::write(folder.path().join("config.json"), config).unwrap();
    assert_eq!(Recipe::open(folder.path()).unwrap(), named("timm-naflex"));
}

#[test]
fn a_recipe_saved_on_windows_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("recipe.json");
    let text = format!("\u{feff}{}\r\n", named("clip").to_json().replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for bytes in [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        fs::write(&file, bytes).unwrap();
        assert_eq!(Recipe::open(&file).unwrap(), named("clip"));
    }
}

#[test]
fn what_is_not_a_recipe_is_refused_with_its_path() {
    assert_eq!(Recipe::resolve("vit").unwrap(), named("vit"));
    assert_refused(
        Recipe::resolve("vitt"),
        "\"vitt\" is not a file, a model folder or one of jtp3",
    );

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("model.safetensors");
    fs::write(&file, [0x80, 0x80]).unwrap();
    assert_refused(Recipe::open(&file), "model.safetensors: not UTF-8");
    fs::File::create(&file).unwrap().set_len((16 << 20) + 1).unwrap();
    assert_refused(Recipe::open(&file), "model.safetensors: over 16 MiB");
}
