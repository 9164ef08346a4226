//! The image and video processor classes of transformers that a recipe can stand in for.
//!
//! `scripts/families.py` derives `families.json` and `videos.json` from the library. A class's row has
//! its kind, the `model_type`s that use it, and the default of each key that its Python reads.

use serde_json::{Map, Value};

use crate::Error;
use crate::patch::recipe::fields::Field;

pub(super) const CLASS_KEYS: [&str; 2] = ["image_processor_type", "feature_extractor_type"];
pub(super) const VIDEO_KEY: &str = "video_processor_type";
const IMAGES: &str = include_str!("families.json");
const VIDEOS: &str = include_str!("videos.json");

/// Switches that published configs carry, and that only some classes read, or none any more.
const STRAY_SWITCHES: &str = "do_center_crop do_convert_annotations do_convert_rgb do_flip_channels \
    do_normalize do_pad do_reduce_labels do_rescale do_resize do_resize_and_center_crop \
    do_sample_frames";

pub(super) struct Family {
    /// The class's name, up to `ImageProcessor` or `VideoProcessor`.
    pub(super) class: String,
    /// Which function reads the keys that not all classes have.
    pub(super) kind: String,
    pub(super) defaults: Map<String, Value>,
}

impl Family {
    /// The family that `AutoImageProcessor` would choose.
    pub(super) fn of(config: &Value, model: Option<&Value>) -> Result<Self, Error> {
        Field::root(config).object()?;
        let find = |value, key| Field::root(value).object().ok()?.some(key);
        let unknown = |field: &Field| {
            field.refuse(match config.get("sampling_rate") {
                Some(_) => "this is an audio model, which takes no pictures",
                None => "patchfeed cannot equal this image processor; docs/recipes.md lists those it can",
            })
        };
        let named = CLASS_KEYS.iter().find_map(|key| find(config, key));
        if let Some(class) = named.or_else(|| find(model?, CLASS_KEYS[0])) {
            return Self::of_class(class.text()?).ok_or_else(|| unknown(&class));
        }
        if let Some(model) = model {
            refuse_own_code(model, false)?;
            if let Some(model_type) = find(model, "model_type") {
                return Self::of_model(model_type.text()?).ok_or_else(|| unknown(&model_type));
            }
        }
        // The first ViT models name no class. Configs that crop may mean either kind of bare size.
        let has = |key: &str| config.get(key).is_some();
        let is_vit =
            has("size") && has("image_mean") && !has("crop_size") && !has("do_center_crop");
        Self::of_model("vit").filter(|_| is_vit).ok_or_else(|| {
            Error::Invalid(
                "image_processor_type is missing: give the model's folder, with its \
                 preprocessor_config.json and config.json; a recipe of your own needs \"version\": 1"
                    .into(),
            )
        })
    }

    /// The family that `AutoVideoProcessor` would choose.
    pub(super) fn of_video(config: &Value, model: Option<&Value>) -> Result<Self, Error> {
        let find = |value, key| Field::root(value).object().ok()?.some(key);
        let of_class = |field: &Field| {
            let name = field.text().ok()?;
            let stem = name.strip_suffix("VideoProcessor").or(name.strip_suffix("ImageProcessor"));
            Self::find(VIDEOS, &|class, _| Some(class) == stem)
        };
        let own = find(config, VIDEO_KEY);
        if let (None, Some(family)) =
            (&own, find(config, CLASS_KEYS[0]).as_ref().and_then(of_class))
        {
            return Ok(family);
        }
        let named = own.or_else(|| find(model?, VIDEO_KEY)).or_else(|| find(model?, "model_type"));
        let named = named.ok_or_else(|| Error::Invalid(format!("{VIDEO_KEY} is missing")))?;
        let is_named = |_: &str, models: &str| models.split(' ').any(|it| *named.value == it);
        of_class(&named).or_else(|| Self::find(VIDEOS, &is_named)).ok_or_else(|| {
            named
                .refuse("patchfeed has no video processor for it; docs/clips.md lists those it has")
        })
    }

    /// The family of a class name in any of its spellings.
    fn of_class(name: &str) -> Option<Self> {
        let endings =
            ["ImageProcessor", "ImageProcessorFast", "ImageProcessorPil", "FeatureExtractor"];
        let stem = endings.iter().find_map(|ending| name.strip_suffix(ending))?;
        Self::find(IMAGES, &|class, _| class == stem)
    }

    pub(super) fn of_model(model_type: &str) -> Option<Self> {
        // transformers maps no class to this one, whose checkpoints all use ViT's.
        let model_type = if model_type == "trocr" { "vit" } else { model_type };
        Self::find(IMAGES, &|_, models| models.split(' ').any(|model| model == model_type))
    }

    fn find(table: &str, wanted: &dyn Fn(&str, &str) -> bool) -> Option<Self> {
        let table: Value = serde_json::from_str(table).ok()?;
        let mut rows = table.as_object()?.iter();
        let (class, row) =
            rows.find(|(class, row)| wanted(class, row[1].as_str().unwrap_or("")))?;
        let (kind, defaults) = (row[0].as_str()?.into(), row[2].as_object()?.clone());
        Some(Self { class: class.clone(), kind, defaults })
    }

    pub(super) fn is_video(&self) -> bool {
        self.defaults.contains_key("do_sample_frames")
    }

    /// The defaults, under the values of `config`. Python ignores its other keys, and so do we,
    /// unless one asks for other code, another layout, or a step that is new to us.
    pub(super) fn settings(&self, config: &Value) -> Result<Value, Error> {
        refuse_own_code(config, self.is_video())?;
        let mut settings = self.defaults.clone();
        for (key, field) in Field::root(config).object()?.rest() {
            let is_new_step = key.starts_with("do_")
                && *field.value == true
                && !STRAY_SWITCHES.split(' ').any(|stray| stray == key)
                // SmolVLM's two processors share one config.
                && !(self.is_video() && key == "do_image_splitting");
            if let Some(setting) = settings.get_mut(key) {
                *setting = field.value.clone();
            } else if is_new_step || key == "data_format" && *field.value == "channels_last" {
                return Err(field.cannot_honour());
            }
        }
        Ok(settings.into())
    }
}

/// `auto_map` names code that comes with the model, which matters if that code handles the images.
fn refuse_own_code(config: &Value, is_video: bool) -> Result<(), Error> {
    let Some(map) = Field::root(config).object()?.some("auto_map") else { return Ok(()) };
    let own = if is_video { "AutoVideoProcessor" } else { "AutoFeatureExtractor" };
    let classes = ["AutoImageProcessor", own].map(|key| map.value.get(key));
    if classes == [None; 2] { Ok(()) } else { Err(map.cannot_honour()) }
}
