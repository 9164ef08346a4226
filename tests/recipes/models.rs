//! Which of a model's files its recipe is read from.

use patchfeed::patch::SizeRule;
use patchfeed::{Error, Recipe};
use serde_json::{Value, json};

use crate::{assert_refused, every_host, read};

fn model(files: &Value) -> Result<Recipe, Error> {
    Recipe::from_model(&mut |name| {
        assert!(Recipe::MODEL_FILES.contains(&name));
        Ok(files.get(name).map(Value::to_string))
    })
}

fn class(name: &str) -> Value {
    json!({"image_processor_type": format!("{name}ImageProcessor")})
}

#[every_host]
fn the_first_file_that_tells_the_preprocessing_wins() {
    let mut files = json!({
        "processor_config.json": {"image_processor": class("Sam")},
        "preprocessor_config.json": class("Detr"),
        "config.json": {"architecture": "resnet18", "pretrained_cfg": {}},
        "open_clip_config.json": {"model_cfg": {"vision_cfg": {}}},
    });
    for (file, name) in Recipe::MODEL_FILES.iter().zip(["sam", "detr", "timm", "open_clip"]) {
        assert_eq!(model(&files).unwrap().rules().name, name);
        files.as_object_mut().unwrap().remove(*file);
    }
    assert_refused(model(&files), "has no preprocessor_config.json");
}

#[every_host]
fn config_json_names_the_class_before_its_model_type_does() {
    let with = |config| model(&json!({"preprocessor_config.json": {}, "config.json": config}));
    let both = json!({"model_type": "vit", "image_processor_type": "BlipImageProcessor"});
    assert_eq!(with(both), read(&class("Blip")));
    assert_eq!(with(json!({"model_type": "table-transformer"})), read(&class("Detr")));
    let own = json!({"model_type": "vit", "auto_map": {"AutoImageProcessor": "own.Code"}});
    assert_refused(with(own), "auto_map");
}

#[every_host]
fn a_text_only_model_and_an_unreadable_file_are_told_apart_from_a_missing_config() {
    assert_refused(model(&json!({"config.json": {"model_type": "gpt2"}})), "text-only");
    assert_refused(model(&json!({"config.json": {"model_type": "vit"}})), "has no preprocessor");
    let audio =
        json!({"feature_extractor_type": "WhisperFeatureExtractor", "sampling_rate": 16000});
    assert_refused(model(&json!({"preprocessor_config.json": audio})), "an audio model");
    let unreadable = Recipe::from_model(&mut |name| match name {
        "preprocessor_config.json" => Ok(Some(class("ViT").to_string())),
        "config.json" => Err(Error::Io("locked".into())),
        _ => Ok(None),
    });
    assert_refused(unreadable, "locked");
}

#[every_host]
fn a_models_processor_may_override_its_image_processor() {
    let with = |name, file: &str, config: Value| {
        let files = json!({"preprocessor_config.json": class(name), file: config});
        model(&files).unwrap().rules().clone()
    };
    let internvl = json!({"processor_class": "InternVLProcessor"});
    assert!(with("GotOcr2", "processor_config.json", internvl).tiles.is_some());
    assert!(with("GotOcr2", "config.json", json!({"model_type": "internvl"})).tiles.is_some());
    assert!(with("GotOcr2", "config.json", json!({"model_type": "got_ocr2"})).tiles.is_none());
    let mistral = json!({"model_type": "mistral3", "spatial_merge_size": 2});
    assert_eq!(with("Pixtral", "config.json", mistral).multiple.unwrap().pixels, 32);
}

#[every_host]
fn a_base_that_is_not_a_name_is_the_hosts_to_find() {
    let text = json!({"version": 1, "base": "hf://a/b", "flip": 0.5}).to_string();
    assert_eq!(Recipe::base_of(&text).as_deref(), Some("hf://a/b"));
    assert_eq!(Recipe::base_of(r#"{"version": 1, "base": "vit"}"#), None);
    let base = read(&class("Detr")).unwrap();
    let recipe = Recipe::from_file("mine.json", &text, &mut |_| panic!(), Some(base)).unwrap();
    assert_eq!(recipe.rules().size, SizeRule::Edges { shortest: 800, longest: 1333 });
    assert_eq!(recipe.rules().flip, 0.5);
}
