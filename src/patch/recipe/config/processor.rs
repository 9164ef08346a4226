//! The config of a transformers image processor, kept for a caller that stands in for one.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Around, CLASS_KEYS, Family, VIDEO_KEY};
use crate::{Error, Recipe};

/// Keys that a model's processor passes to its image processor, whatever the config says.
const PASSED: [&str; 2] = ["crop_to_patches", "patch_size"];
/// Older spellings of a part of `size`, which win over it in a config.
const IN_SIZE: [&str; 2] = ["min_pixels", "max_pixels"];

/// The transformers image or video processor that a [`Recipe`] was read from.
///
/// ```
/// use patchfeed::Recipe;
///
/// let recipe = Recipe::from_json(r#"{"image_processor_type": "Siglip2ImageProcessor"}"#)?;
/// let config = recipe.processor().unwrap();
/// assert_eq!(config.keys()["max_num_patches"], 256);
/// let longer = config.with(serde_json::from_str(r#"{"max_num_patches": 576}"#)?)?;
/// assert_eq!(longer.rules().budget(), Some(576));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProcessorConfig {
    class: String,
    given: Map<String, Value>,
    defaults: Map<String, Value>,
    processor: Option<Value>,
    model: Option<Value>,
}

impl ProcessorConfig {
    pub(super) fn new(family: Family, given: &Value, around: Around) -> Self {
        let medium = if family.is_video() { "Video" } else { "Image" };
        Self {
            class: format!("{}{medium}Processor", family.class),
            given: given.as_object().cloned().unwrap_or_default(),
            defaults: family.defaults,
            processor: around.processor.cloned(),
            model: around.model.cloned(),
        }
    }

    /// The config's own keys, with its class under `image_processor_type` or `video_processor_type`.
    pub fn given(&self) -> Map<String, Value> {
        let mut given = self.given.clone();
        let key = if self.class.ends_with("VideoProcessor") { VIDEO_KEY } else { CLASS_KEYS[0] };
        given.remove(CLASS_KEYS[0]);
        given.insert(key.into(), self.class.clone().into());
        given
    }

    /// The keys that its class reads, with their defaults, under those that are [given](Self::given).
    pub fn keys(&self) -> Map<String, Value> {
        self.defaults.clone().into_iter().chain(self.given()).collect()
    }

    /// The recipe of a call that passes these keys. Each is honoured or refused, as in a config.
    pub fn with(&self, changes: Map<String, Value>) -> Result<Recipe, Error> {
        let (mut given, mut processor) = (self.given(), self.processor.clone());
        if changes.contains_key("size") {
            given.retain(|key, _| !IN_SIZE.contains(&key.as_str()));
        }
        if PASSED.iter().any(|key| changes.contains_key(*key)) {
            processor = Some(serde_json::json!({ "processor_class": "" }));
        }
        // SmolVLM's `video_sampling` wins over its config's keys, but not over a call's.
        for (key, own) in [("num_frames", "max_frames"), ("fps", "fps")] {
            if let (Some(value), Some(Value::Object(sampling))) =
                (changes.get(key), given.get_mut("video_sampling"))
            {
                sampling.insert(own.into(), value.clone());
            }
        }
        given.extend(changes);
        let around =
            Around { processor: processor.as_ref(), model: self.model.as_ref(), is_video: false };
        Recipe::from_value(&given.into(), around, None)
    }
}
