//! Recipes from the file system, on hosts that have one.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Recipe, fields};
use crate::Error;

/// Large enough for a `config.json` with 20,000 labels, and too small for a model's weights.
const MAX_FILE_BYTES: u64 = 16 << 20;

const PREPROCESSOR: &str = "preprocessor_config.json";
const PROCESSOR: &str = "processor_config.json";
const MODEL: &str = "config.json";

impl Recipe {
    /// Reads a saved recipe, a `preprocessor_config.json`, or a model's folder.
    ///
    /// The model's `config.json` is used too, if it is there: see [`Recipe::from_config`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = if path.is_dir() { config_in(path)? } else { path.into() };
        let model = file.with_file_name(MODEL);
        let in_model =
            (file.ends_with(PREPROCESSOR) || file.ends_with(PROCESSOR)) && model.is_file();
        let model = in_model.then(|| read_text(&model)).transpose()?;
        Self::from_config(&read_text(&file)?, model.as_deref())
            .map_err(|error| Error::Invalid(format!("{}: {error}", file.display())))
    }

    /// One of [`Recipe::NAMES`], or else a path for [`Recipe::open`].
    pub fn resolve(name_or_path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = name_or_path.as_ref();
        match path.to_str() {
            Some(name) if Self::NAMES.contains(&name) => Self::named(name),
            _ if matches!(path.try_exists(), Ok(false)) => Err(Error::Invalid(format!(
                "the recipe {path:?} is not a file, a model folder or one of {}",
                Self::NAMES.join(", ")
            ))),
            _ => Self::open(path),
        }
    }
}

/// The file that holds a model's image settings, in the order transformers looks for it.
fn config_in(folder: &Path) -> Result<PathBuf, Error> {
    let places = [
        (PROCESSOR, Some("image_processor")),
        (PREPROCESSOR, None),
        (MODEL, Some("pretrained_cfg")),
    ];
    for (name, key) in places {
        let file = folder.join(name);
        if !file.is_file() {
            continue;
        }
        let Some(key) = key else { return Ok(file) };
        // Broken JSON is chosen too, so that reading it reports the fault.
        if fields::parse(&read_text(&file)?).map_or(true, |json| json.get(key).is_some()) {
            return Ok(file);
        }
    }
    Err(Error::Io(format!("{} has no {PREPROCESSOR}", folder.display())))
}

fn read_text(path: &Path) -> Result<String, Error> {
    let fail = |why: &dyn std::fmt::Display| Error::Io(format!("{}: {why}", path.display()));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| fail(&error))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(fail(&"over 16 MiB, so not a recipe or a config"));
    }
    // Windows PowerShell's `>` writes UTF-16.
    let unit = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).map_err(|_| fail(&"not UTF-8 text")),
    };
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16(&units).map_err(|_| fail(&"not UTF-16 text, despite its byte-order mark"))
}
