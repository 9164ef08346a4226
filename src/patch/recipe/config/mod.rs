//! Recipes from the configs that come with models, read as their Python reads them.
//!
//! A key that could change the tensors is either honoured or refused by name.

mod apart;
mod clips;
mod family;
mod pages;
mod patches;
mod processor;
mod reader;
mod targets;
mod tiled;
mod timm;
mod whole;

use serde_json::Value;

use super::fields::Field;
use crate::{Error, Layout, RecipeRules};
use family::{CLASS_KEYS, Family, VIDEO_KEY};
pub use processor::ProcessorConfig;
use reader::Reader;
pub(super) use timm::is_timm;

/// The model's other files: its `processor_config.json` and its `config.json`.
#[derive(Clone, Copy, Default)]
pub(super) struct Around<'a> {
    pub(super) processor: Option<&'a Value>,
    pub(super) model: Option<&'a Value>,
    /// Whether its video processor is wanted, even from a config that names an image processor.
    pub(super) is_video: bool,
}

/// Whether this JSON is a model's config, and not a saved recipe.
pub(super) fn is_config(value: &Value) -> bool {
    let has = |keys: &[&str]| keys.iter().any(|key| value.get(key).is_some());
    has(&CLASS_KEYS) || has(&[VIDEO_KEY]) || !has(&["version", "base", "layout", "tensors"])
}

/// Whether a model's `config.json` has any sign of vision.
pub(super) fn takes_pictures(model: &Value) -> bool {
    let mut keys = model.as_object().into_iter().flat_map(|keys| keys.keys());
    let signs = ["vision", "visual", "image", "backbone", "num_channels"];
    keys.any(|key| signs.iter().any(|sign| key.contains(sign)))
        || model["model_type"].as_str().is_some_and(|name| Family::of_model(name).is_some())
}

/// Reads any of a model's configs that can tell its preprocessing.
pub(super) fn read<'a>(
    config: &'a Value,
    mut around: Around<'a>,
) -> Result<(RecipeRules, Option<ProcessorConfig>), Error> {
    if is_timm(config) {
        return Ok((timm::timm(config)?, None));
    } else if config.get("model_cfg").is_some() {
        return Ok((timm::open_clip(config)?, None));
    }
    let pictures = config.get("image_processor").filter(|_| !around.is_video);
    let nested = pictures.or(config.get("video_processor"));
    around.processor = around.processor.or(nested.and(Some(config)));
    let config = nested.unwrap_or(config);
    let is_video = around.is_video
        || nested.is_some() && pictures.is_none()
        || config.get(VIDEO_KEY).is_some() && config[CLASS_KEYS[0]].is_null();
    let family = if is_video { Family::of_video } else { Family::of }(config, around.model)?;
    if family.kind == "timm" {
        let missing = || Error::Invalid("a timm model is read from its config.json".into());
        return Ok((timm::timm(around.model.ok_or_else(missing)?)?, None));
    }

    let settings = family.settings(config)?;
    let mut reader = Reader::new(&family, &settings, config, around)?;
    let kinds = [whole::KINDS, pages::KINDS, patches::KINDS, tiled::KINDS, apart::KINDS].concat();
    let kinds = if is_video { clips::KINDS } else { &kinds };
    let &(_, read) = kinds.iter().find(|(kind, _)| *kind == family.kind).expect("a known kind");
    if is_video { clips::read(&mut reader, read) } else { read(&mut reader) }?;
    reader.rules.targets = if is_video { None } else { targets::read(&mut reader)? };
    let mut rules = reader.finish()?;
    let converts = [config, &settings].into_iter().find_map(|keys| keys.get("do_convert_rgb"));
    rules.convert_rgb = converts.is_some_and(|switch| *switch == true);
    if rules.layout == Layout::Image && settings.get("patch_size").is_none() {
        rules.patch_size = around.model.and_then(model_patch_size).unwrap_or(rules.patch_size);
    }
    Ok((rules, Some(ProcessorConfig::new(family, config, around))))
}

/// The patch size of a model that cuts its own patches. It only informs `Info::grid`.
fn model_patch_size(model: &Value) -> Option<u32> {
    let holders = [model.get("vision_config"), model.get("encoder"), Some(model)];
    let size = holders.into_iter().flatten().find_map(|holder| holder.get("patch_size"))?;
    Field::root(size).positive().ok()
}

/// Whether any of a model's configs, or the defaults of its class, name this patch size.
pub(super) fn names_patch_size(
    config: &Value,
    around: Around,
    processor: Option<&ProcessorConfig>,
    pixels: u32,
) -> bool {
    fn names(key: &str, value: &Value, pixels: u32) -> bool {
        match value {
            Value::Object(keys) => keys.iter().any(|(key, value)| names(key, value, pixels)),
            Value::String(name) => {
                key == "architecture" && name.contains(&format!("patch{pixels}"))
            }
            _ => key == "patch_size" && *value == pixels,
        }
    }
    let defaults = processor.map(|it| Value::Object(it.keys()));
    let configs = [Some(config), around.processor, around.model, defaults.as_ref()];
    configs.into_iter().flatten().any(|config| names("", config, pixels))
}
