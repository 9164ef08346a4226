//! Recipes from the file system, on hosts that have one.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use super::Recipe;
use crate::Error;

/// How many recipe files may stand on each other, which ends a circle of them.
const MAX_BASES: usize = 8;

impl Recipe {
    /// Reads a saved recipe, a model's config, or a model's folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        open(path.as_ref(), MAX_BASES)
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

fn open(path: &Path, bases: usize) -> Result<Recipe, Error> {
    let recipe = if path.is_dir() {
        Recipe::from_model(&mut |name| read_text(&path.join(name)))
    } else {
        open_file(path, bases)
    };
    recipe.map_err(|error| Error::Invalid(format!("{}: {error}", path.display())))
}

fn open_file(path: &Path, bases: usize) -> Result<Recipe, Error> {
    let text = read_text(path)?.ok_or_else(|| Error::Io("no such file or folder".into()))?;
    let base = Recipe::base_of(&text).map(|base| match bases.checked_sub(1) {
        Some(left) => open(&path.with_file_name(base), left),
        None => Err(Error::Invalid(format!("base leads through over {MAX_BASES} files"))),
    });
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let beside = &mut |name| read_text(&path.with_file_name(name));
    Recipe::from_file(&name, &text, beside, base.transpose()?)
}

fn read_text(path: &Path) -> Result<Option<String>, Error> {
    let fail = |why: &dyn std::fmt::Display| Error::Io(format!("{}: {why}", path.display()));
    let mut bytes = Vec::new();
    let read = |file: File| file.take(Recipe::MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
    match File::open(path).and_then(read) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(fail(&error)),
        Ok(len) if len as u64 > Recipe::MAX_FILE_BYTES => {
            Err(fail(&"over 16 MiB, so not a recipe or a config"))
        }
        Ok(_) => match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(Some(text.into_owned())),
            (_, encoding, true) => Err(fail(&format_args!("not {} text", encoding.name()))),
        },
    }
}
