//! Which of a model's files its recipe is read from. The host reads them, and decides nothing.

use serde_json::Value;

use super::{Recipe, config, fields, saved};
use crate::Error;

const PROCESSOR: &str = "processor_config.json";
const PREPROCESSOR: &str = "preprocessor_config.json";
const VIDEO: &str = "video_preprocessor_config.json";
const MODEL: &str = "config.json";
const OPEN_CLIP: &str = "open_clip_config.json";

/// Gives the text of the file of this name, or `None` if there is no such file.
pub type ReadFile<'a> = &'a mut dyn FnMut(&'static str) -> Result<Option<String>, Error>;

impl Recipe {
    /// Every file that [`Recipe::from_model`] may ask for, for a host that has to fetch them first.
    pub const MODEL_FILES: &[&str] = &[PROCESSOR, PREPROCESSOR, MODEL, OPEN_CLIP, VIDEO];

    /// The most that a host reads of a recipe or a config: enough for a `config.json` with 20,000
    /// labels, and too little for a model's weights.
    pub const MAX_FILE_BYTES: u64 = 16 << 20;

    /// Reads a model, wherever its files are. A message starts with the name of the file at fault.
    pub fn from_model(read: ReadFile<'_>) -> Result<Self, Error> {
        let processor = parsed(PROCESSOR, read)?;
        let nested = processor.as_ref().filter(|json| json.get("image_processor").is_some());
        let own = if nested.is_none() { parsed(PREPROCESSOR, read)? } else { None };
        let model = parsed(MODEL, read)?;
        let around = around(&processor, &model, false);
        let timm = model.as_ref().filter(|json| config::is_timm(json));
        let found = [(PROCESSOR, nested), (PREPROCESSOR, own.as_ref()), (MODEL, timm)];
        if let Some((name, Some(json))) = found.into_iter().find(|(_, json)| json.is_some()) {
            return Self::from_value(json, around, None).map_err(|error| within(name, error));
        }
        if let Some(json) = parsed(OPEN_CLIP, read)? {
            return Self::from_value(&json, around, None).map_err(|error| within(OPEN_CLIP, error));
        }
        // Some models take nothing but clips.
        if processor.is_some_and(|json| json.get("video_processor").is_some())
            || parsed(VIDEO, read)?.is_some()
        {
            return Self::from_video_model(read);
        }
        Err(match model {
            Some(model) if !config::takes_pictures(&model) => Error::Invalid(format!(
                "it takes no pictures, so it is a text-only or audio model: it has no \
                 {PREPROCESSOR}, and its {MODEL} describes no vision"
            )),
            _ => Error::Io(format!("it has no {PREPROCESSOR}, nor a config of timm or open_clip")),
        })
    }

    /// The same for its video processor, whose samples are clips.
    pub fn from_video_model(read: ReadFile<'_>) -> Result<Self, Error> {
        let (processor, model) = (parsed(PROCESSOR, read)?, parsed(MODEL, read)?);
        let nested = processor.clone().filter(|json| json.get("video_processor").is_some());
        let mut found = (PROCESSOR, nested);
        for name in [VIDEO, PREPROCESSOR] {
            if found.1.is_none() {
                found = (name, parsed(name, read)?);
            }
        }
        let json = found.1.ok_or_else(|| Error::Io(format!("it has no {VIDEO}")))?;
        Self::from_value(&json, around(&processor, &model, true), None)
            .map_err(|error| within(found.0, error))
    }

    /// Reads the `text` of the file `name`: a saved recipe, or a model's config.
    ///
    /// `beside` reads the files next to it, which only a model's config asks for. `base` is the
    /// recipe that the host found for [`Recipe::base_of`].
    pub fn from_file(
        name: &str,
        text: &str,
        beside: ReadFile<'_>,
        base: Option<Self>,
    ) -> Result<Self, Error> {
        let json = fields::parse(text)?;
        let in_model = [PROCESSOR, PREPROCESSOR, VIDEO].contains(&name);
        let mut read = |name| if in_model { parsed(name, beside) } else { Ok(None) };
        let (processor, model) = (read(PROCESSOR)?, read(MODEL)?);
        Self::from_value(&json, around(&processor, &model, name == VIDEO), base)
    }

    /// The `base` of a saved recipe, if it is not one of [`Recipe::NAMES`]: a model or another
    /// recipe file, for the host to find. A path is relative to the recipe's own file.
    pub fn base_of(text: &str) -> Option<String> {
        saved::outside_base(&fields::parse(text).ok()?).map(String::from)
    }
}

fn around<'a>(
    processor: &'a Option<Value>,
    model: &'a Option<Value>,
    is_video: bool,
) -> config::Around<'a> {
    config::Around { processor: processor.as_ref(), model: model.as_ref(), is_video }
}

fn parsed(name: &'static str, read: ReadFile<'_>) -> Result<Option<Value>, Error> {
    let json = read(name)?.map(|text| fields::parse(&text)).transpose();
    json.map_err(|error| Error::Invalid(format!("{name} is {error}")))
}

fn within(name: &str, error: Error) -> Error {
    Error::Invalid(format!("{name}: {error}"))
}
