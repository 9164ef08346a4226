//! A recipe with the caller's changes, and the transformers config that it stands for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use patchfeed::patch::{Alpha, ProcessorConfig};
use patchfeed::{Error, Images, Limits, RecipeOptions, Resampler};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::batch::json;
use crate::errors::{exception, invalid};
use crate::options::Options;
use crate::wait::blocking;

/// All that decides a picture's tensors. It pickles as this, so that a copy reads no file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub recipe: patchfeed::Recipe,
    pub config: Option<ProcessorConfig>,
    changes: RecipeOptions,
    pub fast: bool,
    pub limits: Limits,
}

impl Settings {
    fn new(recipe: patchfeed::Recipe, config: Option<ProcessorConfig>) -> Self {
        Self {
            recipe,
            config,
            changes: RecipeOptions::default(),
            fast: false,
            limits: Limits::default(),
        }
    }

    fn images(&self) -> Images {
        Images::new(self.recipe.clone()).limits(self.limits.clone()).fast(self.fast)
    }

    /// The value of one of the config's keys.
    pub fn key(&self, name: &str) -> Value {
        self.config.as_ref().and_then(|config| config.keys().remove(name)).unwrap_or_default()
    }

    /// The same, for pictures that are already decoded: a processor blends those onto white, where
    /// its library drops a file's alpha.
    fn for_pixels(&self) -> Result<Self, Error> {
        let blends = self.key("do_convert_rgb") == true;
        let recipe = self.recipe.clone();
        let recipe = recipe.with(|it| it.alpha = if blends { Alpha::White } else { it.alpha })?;
        Ok(Self { recipe, ..self.clone() })
    }
}

/// The config of the class that a named recipe stands for.
fn config_of_name(name: &str) -> Option<ProcessorConfig> {
    let config = match name {
        "siglip2" => json!({ "image_processor_type": "Siglip2ImageProcessor" }),
        "qwen2-vl" => json!({ "image_processor_type": "Qwen2VLImageProcessor" }),
        "vit" => json!({ "image_processor_type": "ViTImageProcessor" }),
        "clip" => json!({ "image_processor_type": "CLIPImageProcessor" }),
        "dinov2" => json!({
            "image_processor_type": "BitImageProcessor",
            "size": { "shortest_edge": 256 },
            "image_mean": [0.485, 0.456, 0.406],
            "image_std": [0.229, 0.224, 0.225],
        }),
        _ => return None,
    };
    patchfeed::Recipe::from_json(&config.to_string()).ok()?.processor().cloned()
}

/// [`Settings`], and a source of pictures for each kind.
pub struct Ready {
    pub settings: Settings,
    pub files: Arc<Images>,
    pub pixels: Arc<Images>,
    /// Whether arrays are blended onto white in floats, as the torchvision backend blends them.
    pub blends_floats: bool,
}

#[pyclass(frozen, module = "patchfeed._patchfeed")]
pub struct Recipe(pub Arc<Ready>);

impl Recipe {
    pub fn of(settings: Settings) -> Result<Self, Error> {
        settings.limits.validate()?;
        let (files, pixels) = (settings.images().into(), settings.for_pixels()?.images().into());
        let blends_floats = settings.key("do_convert_rgb") == true
            && settings.recipe.rules().resampler == Resampler::Torchvision;
        Ok(Self(Arc::new(Ready { settings, files, pixels, blends_floats })))
    }

    fn read(recipe: patchfeed::Recipe) -> Result<Self, Error> {
        let config = recipe.processor().cloned();
        Self::of(Settings::new(recipe, config))
    }
}

#[pymethods]
impl Recipe {
    /// Unpickles one.
    #[new]
    fn restore(state: &str) -> PyResult<Self> {
        Self::of(serde_json::from_str(state).map_err(invalid)?).map_err(exception)
    }

    fn __getnewargs__(&self) -> (String,) {
        (json(&self.0.settings),)
    }

    /// What the command's `--recipe` takes, and values for the hub's variables.
    #[staticmethod]
    fn resolve(
        py: Python<'_>,
        name: PathBuf,
        variables: BTreeMap<String, String>,
    ) -> PyResult<Self> {
        blocking(py, move || {
            let recipe = patchfeed::Recipe::resolve_with(&name, variables)?;
            let Some(config) = name.to_str().and_then(config_of_name) else {
                return Self::read(recipe);
            };
            let changes = RecipeOptions {
                resampler: Some(recipe.rules().resampler),
                ..RecipeOptions::default()
            };
            Self::of(Settings { changes, ..Settings::new(recipe, Some(config)) })
        })
    }

    /// The text of a model's config, or of a saved recipe.
    #[staticmethod]
    fn parse(py: Python<'_>, text: String) -> PyResult<Self> {
        blocking(py, move || {
            let base = patchfeed::Recipe::base_of(&text).map(patchfeed::Recipe::open);
            Self::read(patchfeed::Recipe::from_file(
                "",
                &text,
                &mut |_| Ok(None),
                base.transpose()?,
            )?)
        })
    }

    /// With the options that every host has: `changes` as JSON, and `fast` and `limits`.
    fn changed(&self, changes: &str, options: Options<'_>) -> PyResult<Self> {
        let mut settings = self.0.settings.clone();
        let changes = RecipeOptions::from_json(changes).map_err(exception)?;
        settings.recipe = changes.apply(settings.recipe).map_err(exception)?;
        settings.changes = changes.or(settings.changes);
        settings.fast = options.get("fast")?.unwrap_or(settings.fast);
        if let Some(limits) = options.get::<String>("limits")? {
            let refuse = |why| invalid(format_args!("limits: {why}"));
            settings.limits = serde_json::from_str(&limits).map_err(refuse)?;
        }
        Self::of(settings).map_err(exception)
    }

    /// With other values, as JSON, for some of its config's keys.
    fn configured(&self, keys: &str) -> PyResult<Self> {
        let mut settings = self.0.settings.clone();
        let config = settings.config.ok_or_else(|| invalid("the recipe has no config"))?;
        let recipe =
            config.with(serde_json::from_str(keys).map_err(invalid)?).map_err(exception)?;
        settings.config = recipe.processor().cloned();
        settings.recipe = settings.changes.apply(recipe).map_err(exception)?;
        Self::of(settings).map_err(exception)
    }

    /// The recipe that loads a file as this one does, and leaves its pixels as they are.
    fn decoding(&self) -> PyResult<Self> {
        let Settings { recipe, limits, .. } = &self.0.settings;
        let own = recipe.rules();
        let rules = json!({
            "version": 1, "base": "vit", "size": { "rule": "keep" }, "rescale": null, "normalize": null,
            "exif": own.exif, "icc": own.icc, "alpha": own.alpha, "sample_range": own.sample_range,
            "convert_rgb": own.convert_rgb,
        });
        let plain = patchfeed::Recipe::from_json(&rules.to_string()).map_err(exception)?;
        Self::of(Settings { limits: limits.clone(), ..Settings::new(plain, None) })
            .map_err(exception)
    }

    /// The saved recipe.
    #[getter]
    fn rules(&self) -> String {
        self.0.settings.recipe.to_json()
    }

    /// As JSON: its config's own keys, and those over its class's defaults. Or two empty objects.
    #[getter]
    fn config(&self) -> String {
        let config = self.0.settings.config.as_ref();
        json(&config.map(|config| (config.given(), config.keys())).unwrap_or_default())
    }

    /// Whether a seed changes its tensors.
    #[getter]
    fn is_random(&self) -> bool {
        self.0.settings.recipe.rules().is_random()
    }

    /// Whether it chooses among a clip's frames, if it is one of clips.
    #[getter]
    fn samples_frames(&self) -> Option<bool> {
        self.0.settings.recipe.rules().clip.map(|clip| clip.sample)
    }

    /// The frames that its rule chooses of a video, which is given as JSON.
    fn choose_frames(&self, video: &str) -> PyResult<Vec<u32>> {
        let video = serde_json::from_str(video)
            .map_err(|why| invalid(format_args!("video_metadata: {why}")))?;
        self.0.settings.recipe.choose_frames(video).map_err(|fault| invalid(fault.message))
    }

    /// As JSON, how its bytes become floats.
    fn levels(&self) -> PyResult<String> {
        self.0.settings.recipe.levels().map(|levels| json(&levels)).map_err(exception)
    }
}
