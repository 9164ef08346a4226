//! Recipes from the configs that come with models, read as transformers and timm read them.
//!
//! A key that could change the tensors is either honoured or refused by name.

use serde_json::Value;

use super::family::{FAMILIES, Family, Kind};
use super::fields::{Field, Object};
use super::named;
use super::rules::*;
use crate::Error;

const CLASS_KEYS: [&str; 2] = ["image_processor_type", "feature_extractor_type"];

/// Keys that change nothing for pictures loaded by `load_image`, or that a switch leaves unused.
const INERT: &[&str] = &[
    "crop_size",
    "device",
    "disable_grouping",
    "do_convert_rgb",
    "feature_extractor_type",
    "image_mean",
    "image_processor_type",
    "image_seq_length",
    "image_std",
    "input_data_format",
    "pad_size",
    "processor_class",
    "rescale_factor",
    "return_tensors",
    "size",
    "transformers_version",
];

/// Whether this JSON is a model's config, and not a saved recipe.
pub(super) fn is_config(value: &Value) -> bool {
    let has = |keys: &[&str]| keys.iter().any(|key| value.get(key).is_some());
    has(&CLASS_KEYS) || !has(&["version", "base", "layout", "tensors"])
}

/// The model's other files: its `processor_config.json` and its `config.json`.
#[derive(Clone, Copy, Default)]
pub(super) struct Around<'a> {
    #[expect(dead_code)]
    pub(super) processor: Option<&'a Value>,
    pub(super) model: Option<&'a Value>,
}

pub(super) fn is_timm(config: &Value) -> bool {
    config.get("pretrained_cfg").is_some()
}

/// Whether a model's `config.json` has any sign of vision.
pub(super) fn takes_pictures(model: &Value) -> bool {
    let mut keys = model.as_object().into_iter().flat_map(|keys| keys.keys());
    let signs = ["vision", "visual", "image", "backbone", "num_channels"];
    keys.any(|key| signs.iter().any(|sign| key.contains(sign)))
}

/// Reads a `preprocessor_config.json`.
pub(super) fn read(config: &Value, Around { model, .. }: Around) -> Result<RecipeRules, Error> {
    if is_timm(config) {
        return timm(config);
    }
    let config = config.get("image_processor").unwrap_or(config);
    let mut keys = Field::root(config).object()?;
    let family = family(config, model)?;
    let mut rules = RecipeRules { resampler: Resampler::Torchvision, ..(family.defaults)() };

    // In transformers a null does not mean the default: it turns a switch off.
    let resize = switch(&mut keys, "do_resize", true)?;
    keys.read("resample", &mut rules.filter, filter)?;
    let mut square = family.kind == Kind::Plain { square: true };
    square = switch(&mut keys, "default_to_square", square)?;
    match family.kind {
        Kind::Plain { .. } => plain(&mut keys, &mut rules, resize, square)?,
        Kind::ConvNext => convnext(&mut keys, &mut rules, resize, square)?,
        Kind::Siglip2 => siglip2(&mut keys, &mut rules, resize)?,
        Kind::Qwen2Vl => qwen2_vl(&mut keys, &mut rules)?,
    }
    if !resize {
        rules.size = SizeRule::Keep;
    }
    if rules.layout == Layout::Image {
        rules.patch_size = model.and_then(model_patch_size).unwrap_or(rules.patch_size);
    }
    levels(&mut keys, &mut rules)?;

    match keys.rest().find(|(key, field)| !is_inert(key, field.value)) {
        Some((_, field)) => Err(field.refuse("patchfeed cannot honour this option")),
        None => Ok(rules),
    }
}

fn family(config: &Value, model: Option<&Value>) -> Result<&'static Family, Error> {
    let find = |value, key| Field::root(value).object().ok()?.take(key)?.nullable();
    let unsupported = |field: &Field| {
        let classes = Vec::from_iter(FAMILIES.iter().map(|family| family.class)).join(", ");
        field.refuse(&format!("patchfeed knows the image processors of {classes}"))
    };
    if let Some(class) = CLASS_KEYS.iter().find_map(|key| find(config, key)) {
        return Family::of_class(class.text()?).ok_or_else(|| unsupported(&class));
    }
    if let Some(model_type) = model.and_then(|model| find(model, "model_type")) {
        return Family::of_model(model_type.text()?).ok_or_else(|| unsupported(&model_type));
    }
    // The first ViT models name no class. Configs that crop may mean either kind of bare size.
    let has = |key: &str| config.get(key).is_some();
    if has("size") && has("image_mean") && !has("crop_size") && !has("do_center_crop") {
        return Ok(&FAMILIES[0]);
    }
    Err(Error::Invalid(
        "image_processor_type is missing: give the model's folder, with its preprocessor_config.json \
         and config.json; a recipe of your own needs \"version\": 1"
            .into(),
    ))
}

fn is_inert(key: &str, value: &Value) -> bool {
    match key {
        "data_format" if value == "channels_first" => true,
        // It names code that comes with the model, which matters if that code handles the images.
        "auto_map" => {
            ["AutoImageProcessor", "AutoFeatureExtractor"].map(|k| value.get(k)) == [None; 2]
        }
        _ => key.starts_with('_') || INERT.contains(&key) || value.is_null() || value == false,
    }
}

fn switch(keys: &mut Object, key: &'static str, default: bool) -> Result<bool, Error> {
    keys.take(key).map_or(Ok(default), |field| field.nullable().map_or(Ok(false), |on| on.flag()))
}

fn filter(field: &Field) -> Result<Filter, Error> {
    match field.whole::<u8>() {
        Ok(1) => Ok(Filter::Lanczos),
        Ok(2) => Ok(Filter::Bilinear),
        Ok(3) => Ok(Filter::Bicubic),
        _ => Err(field.refuse("use the number 1 (Lanczos), 2 (bilinear) or 3 (bicubic)")),
    }
}

/// A size in any of its spellings: `224`, `[height, width]`, or an object.
fn size(field: &Field, square: bool) -> Result<SizeRule, Error> {
    let exact = |height: &Field, width: &Field| {
        Ok(SizeRule::Exact { width: width.whole()?, height: height.whole()? })
    };
    let edge = |pixels: &Field| Ok(SizeRule::ShortestEdge { pixels: pixels.whole()? });
    match field.value {
        Value::Number(_) if square => return exact(field, field),
        Value::Number(_) => return edge(field),
        Value::Array(_) => {
            if let [height, width] = &field.list()?[..] {
                return exact(height, width);
            }
        }
        Value::Object(_) => {
            let mut keys = field.object()?;
            let sides = ["height", "width", "shortest_edge"].map(|key| keys.take(key)?.nullable());
            if let Some((_, other)) = keys.rest().find(|(_, other)| !other.value.is_null()) {
                return Err(other.refuse("patchfeed cannot honour this option"));
            }
            match &sides {
                [Some(height), Some(width), None] => return exact(height, width),
                [None, None, Some(pixels)] => return edge(pixels),
                _ => {}
            }
        }
        _ => {}
    }
    Err(field.refuse("it must be a number, a height and a width, or a shortest_edge"))
}

fn plain(
    keys: &mut Object,
    rules: &mut RecipeRules,
    resize: bool,
    square: bool,
) -> Result<(), Error> {
    if resize && let Some(field) = keys.take("size") {
        rules.size = size(&field, square)?;
    }
    if !switch(keys, "do_center_crop", rules.crop.is_some())? {
        rules.crop = None;
    } else if rules.crop.is_none() || keys.take("crop_size").is_some() {
        let field = keys.need("crop_size")?;
        let SizeRule::Exact { width, height } = size(&field, true)? else {
            return Err(field.refuse("it must be a number, or a height and a width"));
        };
        rules.crop = Some(Size { width, height });
    }
    Ok(())
}

fn convnext(
    keys: &mut Object,
    rules: &mut RecipeRules,
    resize: bool,
    square: bool,
) -> Result<(), Error> {
    let mut share = 224.0 / 256.0;
    if let Some(field) = keys.take("crop_pct").and_then(Field::nullable) {
        share = field.number()?;
        if share <= 0.0 || share > 1.0 {
            return Err(field.refuse("it must be over 0 and at most 1"));
        }
    }
    if !resize {
        return Ok(());
    }
    if let Some(field) = keys.take("size") {
        rules.size = size(&field, square)?;
    }
    match rules.size {
        SizeRule::ShortestEdge { pixels: side @ 384.. } => {
            rules.size = SizeRule::Exact { width: side, height: side };
        }
        SizeRule::ShortestEdge { pixels: side } => {
            rules.size = SizeRule::ShortestEdge { pixels: (f64::from(side) / share) as u32 };
            rules.crop = Some(Size { width: side, height: side });
        }
        _ => return Err(keys.need("size")?.refuse("this processor takes a shortest_edge")),
    }
    Ok(())
}

fn siglip2(keys: &mut Object, rules: &mut RecipeRules, resize: bool) -> Result<(), Error> {
    if !resize {
        return Err(keys.need("do_resize")?.refuse("patchfeed always resizes to max_num_patches"));
    }
    keys.read("patch_size", &mut rules.patch_size, Field::whole)?;
    if let SizeRule::Fit { max_seq_len } = &mut rules.size {
        keys.read("max_num_patches", max_seq_len, Field::positive)?;
    }
    Ok(())
}

fn qwen2_vl(keys: &mut Object, rules: &mut RecipeRules) -> Result<(), Error> {
    keys.read("patch_size", &mut rules.patch_size, Field::whole)?;
    if let Layout::Packed { merge_size, temporal_patch_size } = &mut rules.layout {
        keys.read("merge_size", merge_size, Field::whole)?;
        keys.read("temporal_patch_size", temporal_patch_size, Field::whole)?;
    }
    let mut size = keys.take("size").and_then(Field::nullable).map(|s| s.object()).transpose()?;
    if let SizeRule::Area { min_pixels, max_pixels } = &mut rules.size {
        let bounds = [
            (min_pixels, "min_pixels", "shortest_edge"),
            (max_pixels, "max_pixels", "longest_edge"),
        ];
        for (bound, key, edge) in bounds {
            let mut inner = |key| size.as_mut()?.take(key);
            let spellings = [keys.take(key), inner(edge), inner(key)];
            if let Some(field) = spellings.into_iter().flatten().find_map(Field::nullable) {
                *bound = field.whole()?;
            }
        }
    }
    match size.iter().flat_map(Object::rest).find(|(_, other)| !other.value.is_null()) {
        Some((_, other)) => Err(other.refuse("patchfeed cannot honour this option")),
        None => Ok(()),
    }
}

fn levels(keys: &mut Object, rules: &mut RecipeRules) -> Result<(), Error> {
    if !switch(keys, "do_rescale", true)? {
        rules.rescale = None;
    }
    if !switch(keys, "do_normalize", true)? {
        rules.normalize = None;
    }
    if let Some(factor) = &mut rules.rescale {
        keys.read("rescale_factor", factor, Field::number)?;
    }
    if let Some(Normalize { mean, std }) = &mut rules.normalize {
        keys.read("image_mean", mean, per_channel)?;
        keys.read("image_std", std, per_channel)?;
    }
    Ok(())
}

fn per_channel(field: &Field) -> Result<[f64; 3], Error> {
    field.value.as_f64().map_or_else(|| field.numbers(), |all| Ok([all; 3]))
}

/// The patch size of a model that cuts its own patches. It only informs `Info::grid`.
fn model_patch_size(model: &Value) -> Option<u32> {
    let holders = [model.get("vision_config"), model.get("encoder"), Some(model)];
    let size = holders.into_iter().flatten().find_map(|holder| holder.get("patch_size"))?;
    Field::root(size).positive().ok()
}

/// timm keeps its settings in the model's `config.json`.
fn timm(config: &Value) -> Result<RecipeRules, Error> {
    let mut keys = Field::root(config).object()?;
    let architecture = keys.need("architecture")?;
    let mut words = architecture.text()?.split('_');
    let patch_size = (words.next() == Some("naflexvit"))
        .then(|| words.find_map(|word| word.strip_prefix("patch")?.parse().ok()))
        .flatten()
        .ok_or_else(|| architecture.refuse("of timm's models, patchfeed knows naflexvit_*"))?;
    let mut rules = RecipeRules { patch_size, ..named::timm_naflex() };
    let mut settings = keys.need("pretrained_cfg")?.object()?;
    settings.read("interpolation", &mut rules.filter, Field::word)?;
    if let Some(Normalize { mean, std }) = &mut rules.normalize {
        settings.read("mean", mean, Field::numbers)?;
        settings.read("std", std, Field::numbers)?;
    }
    Ok(rules)
}
