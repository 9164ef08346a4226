//! The configs of timm and open_clip, whose transforms for evaluation are torchvision's, on Pillow.

use serde_json::Value;

use crate::patch::recipe::fields::{Field, Object};
use crate::patch::recipe::named;
use crate::{Arithmetic, Error, Filter, Layout, Normalize, RecipeRules, Round, Size, SizeRule};

const USUAL_SIDE: u32 = 224;
const USUAL_CROP_SHARE: f64 = 0.875;

/// Older configs have no `pretrained_cfg`: its keys lie at the top.
pub(in crate::patch::recipe) fn is_timm(config: &Value) -> bool {
    let has = |key: &str| config.get(key).is_some();
    has("pretrained_cfg") || has("architecture") && has("input_size")
}

/// Reads timm's `config.json`.
pub(super) fn timm(config: &Value) -> Result<RecipeRules, Error> {
    let (mut keys, none) = (Field::root(config).object()?, Value::Object(Default::default()));
    let architecture = keys.need("architecture")?;
    let mut settings = keys.take("pretrained_cfg").unwrap_or(Field::root(config)).object()?;
    let mut arguments = keys.some("model_args").unwrap_or(Field::root(&none)).object()?;
    if let Some(channels) = arguments.some("in_chans").filter(|field| *field.value != 3) {
        return Err(channels.refuse("patchfeed gives 3 channels"));
    }
    let is_naflex = architecture.text()?.starts_with("naflexvit");
    let mut rules = match is_naflex {
        true => named::timm_naflex(),
        false => classifier("timm", named::IMAGENET),
    };
    statistics(&mut settings, &mut rules)?;
    if let Some(field) = settings.some("interpolation") {
        rules.filter = field.word()?;
    }

    let mut words = architecture.text()?.split('_');
    let patch = words.find_map(|word| word.strip_prefix("patch")?.parse().ok());
    rules.patch_size = patch.unwrap_or(rules.patch_size);
    if is_naflex {
        return naflex(&mut arguments, rules);
    }
    let size = input_size(&mut settings, &mut arguments)?;
    let share = settings.some("crop_pct").map_or(Ok(0.0), |field| field.number())?;
    let share = if share == 0.0 { USUAL_CROP_SHARE } else { share };
    let [width, height] = size.sides().map(|side| (side / share) as u32);
    let mode = settings.some("crop_mode");
    rules.size = match mode.as_ref().map_or(Ok("center"), Field::text)? {
        "squash" => SizeRule::Exact { width, height },
        "border" => {
            let mean = rules.normalize.map_or([0.0; 3], |statistics| statistics.mean);
            rules.fill = mean.map(|mean| (255.0 * mean).round_ties_even() as u8);
            SizeRule::TimmWithin { width, height }
        }
        _ => covering(Size { width, height }),
    };
    Ok(RecipeRules { crop: Some(size), ..rules })
}

fn naflex(arguments: &mut Object, mut rules: RecipeRules) -> Result<RecipeRules, Error> {
    if let Some(field) = arguments.some("patch_size") {
        let Size { width, height } = sides(&field)?;
        rules.patch_size = if width == height { width } else { Err(field.cannot_honour())? };
    }
    if let Some(field) = arguments.some("max_seq_len") {
        rules.size = SizeRule::Fit { max_seq_len: field.positive()? };
    }
    if let Some(field) = arguments.some("patchify_channels_last") {
        rules.layout = Layout::Patches { channels_last: field.flag()? };
    }
    Ok(rules)
}

/// A model that takes one size only is given the size that it was built for.
fn input_size(settings: &mut Object, arguments: &mut Object) -> Result<Size, Error> {
    let is =
        |keys: &mut Object, key, value: bool| keys.take(key).is_some_and(|f| *f.value == value);
    let is_fixed = is(settings, "fixed_input_size", true)
        && !is(arguments, "dynamic_img_size", true)
        && !is(arguments, "use_naflex", true)
        && !is(arguments, "strict_img_size", false);
    let published = match settings.some("input_size") {
        Some(field) => match field.several(Field::positive)? {
            [3, height, width] => Size { width, height },
            _ => return Err(field.refuse("patchfeed gives 3 channels")),
        },
        None => Size::square(USUAL_SIDE),
    };
    arguments.some("img_size").filter(|_| is_fixed).map_or(Ok(published), |field| sides(&field))
}

/// Reads `open_clip_config.json`.
pub(super) fn open_clip(config: &Value) -> Result<RecipeRules, Error> {
    let (mut keys, none) = (Field::root(config).object()?, Value::Object(Default::default()));
    let mut vision = keys.need("model_cfg")?.object()?.need("vision_cfg")?.object()?;
    let mut settings = keys.some("preprocess_cfg").unwrap_or(Field::root(&none)).object()?;
    let size =
        vision.some("image_size").map_or(Ok(Size::square(USUAL_SIDE)), |size| sides(&size))?;
    let mut rules = RecipeRules { crop: Some(size), ..classifier("open_clip", named::CLIP) };
    statistics(&mut settings, &mut rules)?;
    if let Some(Ok(pixels)) = vision.some("patch_size").map(|field| field.positive()) {
        rules.patch_size = pixels;
    }
    match settings.some("interpolation") {
        // Only training draws among the filters.
        Some(field) if *field.value != "random" => rules.filter = field.word()?,
        _ => {}
    }
    let (Size { width, height }, fill) = (size, settings.some("fill_color"));
    rules.size = match settings.some("resize_mode") {
        Some(mode) if *mode.value == "squash" => SizeRule::Exact { width, height },
        Some(mode) if *mode.value == "longest" => {
            rules.fill = [fill.map_or(Ok(0), |field| field.whole())?; 3];
            SizeRule::TimmWithin { width, height }
        }
        Some(mode) if *mode.value != "shortest" => return Err(mode.cannot_honour()),
        _ => covering(size),
    };
    if let Some(mode) = settings.some("mode").filter(|mode| *mode.value != "RGB") {
        return Err(mode.cannot_honour());
    }
    // open_clip puts the model's own size in this one's place.
    settings.take("size");
    settings.honoured().map(|()| rules)
}

fn classifier(name: &str, statistics: Normalize) -> RecipeRules {
    RecipeRules {
        name: name.into(),
        exif: false,
        filter: Filter::Bicubic,
        crop_round: Round::Nearest,
        normalize: Some(statistics),
        arithmetic: Arithmetic::Timm,
        ..named::vit()
    }
}

fn statistics(settings: &mut Object, rules: &mut RecipeRules) -> Result<(), Error> {
    let Some(Normalize { mean, std }) = &mut rules.normalize else { return Ok(()) };
    for (key, slot) in [("mean", mean), ("std", std)] {
        if let Some(field) = settings.some(key) {
            *slot = field.numbers().map(|[all]| [all; 3]).or_else(|_| field.numbers())?;
        }
    }
    Ok(())
}

fn covering(Size { width, height }: Size) -> SizeRule {
    match width == height {
        true => SizeRule::ShortestEdge { pixels: width },
        false => SizeRule::TimmCover { width, height },
    }
}

/// One number, or `[height, width]`.
fn sides(field: &Field) -> Result<Size, Error> {
    if field.value.is_number() {
        return field.positive().map(Size::square);
    }
    field.several(Field::positive).map(|[height, width]| Size { width, height })
}
