//! Finds a recipe, wherever it is: `store` gives the files, and `patch` says what they mean.
#![cfg(any(feature = "threads", feature = "wasm"))]

use std::path::Path;

use crate::patch::ReadFile;
use crate::store::host::{Credentials, Found, Get, text_of, unreadable};
use crate::store::hub::HubName;
use crate::store::hub::model::read_model;
use crate::store::{Address, Host};
use crate::{Error, Fault, Kind, Location, Recipe, Stage};

/// How many recipe files may stand on each other, which ends a circle of them.
const MAX_BASES: usize = 8;
/// After a model's name or folder, it asks for the model's video processor.
const VIDEO: &str = "#video";

/// Which of a model's processors is read.
type Reader = fn(ReadFile<'_>) -> Result<Recipe, Error>;

/// A name without its [`VIDEO`], and what reads the model that it names.
fn split(name: &Path) -> (&Path, Reader) {
    match name.to_str().and_then(|name| name.strip_suffix(VIDEO)) {
        Some(model) => (Path::new(model), Recipe::from_video_model),
        None => (name, Recipe::from_model),
    }
}

#[cfg(feature = "threads")]
impl Recipe {
    /// Reads a saved recipe, a model's config or a model's folder, by path or URL, or the model
    /// `hf://OWNER/NAME[@REVISION]`. URLs and the hub need the feature `http`. With `#video`
    /// after a model, it reads the video processor.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (path, reader) = split(path.as_ref());
        open(&Location::new(path), reader, MAX_BASES, &mut machine([]))
    }

    /// One of [`Recipe::NAMES`], or else what [`Recipe::open`] takes.
    pub fn resolve(name_or_path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::resolve_with(name_or_path, [])
    }

    /// As [`Recipe::resolve`], with these values for the hub's variables, such as `HF_TOKEN`.
    pub fn resolve_with(
        name_or_path: impl AsRef<Path>,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self, Error> {
        resolve(name_or_path.as_ref(), &mut machine(variables))
    }
}

#[cfg(feature = "threads")]
fn machine(variables: impl IntoIterator<Item = (String, String)>) -> impl Host {
    let variables = variables.into_iter().collect();
    crate::store::machine::Machine { max_bytes: Recipe::MAX_FILE_BYTES, variables }
}

/// [`Recipe::resolve`], on any host.
pub(crate) fn resolve(name: &Path, host: &mut impl Host) -> Result<Recipe, Error> {
    let (place, reader) = split(name);
    let location = &Location::new(place);
    let Some(path) = location.as_path() else { return open(location, reader, MAX_BASES, host) };
    match name.to_str() {
        Some(name) if Recipe::NAMES.contains(&name) => Recipe::named(name),
        _ if host.exists(path).is_none() => Err(Error::Invalid(format!(
            "the recipe {path:?} is not a file, a model folder or one of {}; a model on the hub \
             is hf://OWNER/NAME",
            Recipe::NAMES.join(", ")
        ))),
        _ => open(location, reader, MAX_BASES, host),
    }
}

/// A recipe's text that came from no file. A path in its `base` is relative to `here`, a file.
#[cfg(feature = "wasm")]
pub(crate) fn from_text(
    text: &str,
    here: &Location,
    host: &mut impl Host,
) -> Result<Recipe, Error> {
    let base = base_of(text, here, MAX_BASES, host)?;
    Recipe::from_file("", text, &mut |_| Ok(None), base)
}

fn open(
    location: &Location,
    reader: Reader,
    bases: usize,
    host: &mut impl Host,
) -> Result<Recipe, Error> {
    let is_json = location.file_name().to_ascii_lowercase().ends_with(".json");
    let recipe = match location.address() {
        Address::Hub(name) => HubName::parse(name)
            .map_err(|fault| Error::Invalid(fault.message))
            .and_then(|name| read_model(&name, host, reader)),
        Address::Bucket(_) => {
            Err(Error::Invalid("a recipe is read from a path, an HTTP URL or the hub".into()))
        }
        Address::Web(_) if !is_json => open_folder(location, reader, host),
        Address::Path(path) if host.exists(path) == Some(Found::Folder) => {
            open_folder(location, reader, host)
        }
        _ => open_file(location, bases, host),
    };
    recipe.map_err(|error| match error {
        Error::Io(why) => Error::Io(format!("{location}: {why}")),
        error => Error::Invalid(format!("{location}: {error}")),
    })
}

fn open_folder(folder: &Location, reader: Reader, host: &mut impl Host) -> Result<Recipe, Error> {
    // Where all is refused, the refusal says more than that there are no configs.
    let mut refusal = None;
    let mut found_any = false;
    let recipe = reader(&mut |name| {
        let found = read(&folder.join_as(name, folder), host);
        found_any |= found.is_ok();
        refusal = found.as_ref().err().filter(|fault| fault.kind == Kind::Denied).cloned();
        optional(name, found, folder, host)
    });
    refusal.filter(|_| !found_any).map_or(recipe, |fault| Err(unreadable(fault)))
}

fn open_file(file: &Location, bases: usize, host: &mut impl Host) -> Result<Recipe, Error> {
    let bytes = read(file, host).map_err(|fault| match fault.kind {
        Kind::TooLarge => {
            let limit = Recipe::MAX_FILE_BYTES >> 20;
            Error::Io(format!("over {limit} MiB, so not a recipe or a config"))
        }
        _ => unreadable(fault),
    })?;
    let text = host.text(&bytes)?;
    let base = base_of(&text, file, bases, host)?;
    let beside = &mut |name| {
        let found = read(&file.parent().join_as(name, file), host);
        optional(name, found, file, host)
    };
    Recipe::from_file(&file.file_name(), &text, beside, base)
}

fn base_of(
    text: &str,
    file: &Location,
    bases: usize,
    host: &mut impl Host,
) -> Result<Option<Recipe>, Error> {
    let Some(base) = Recipe::base_of(text) else { return Ok(None) };
    let too_deep = || Error::Invalid(format!("base leads through over {MAX_BASES} files"));
    let left = bases.checked_sub(1).ok_or_else(too_deep)?;
    let (base, reader) = split(base.as_ref());
    let base = file
        .named_inside(&base.to_string_lossy())
        .map_err(|fault| unreadable(fault.within("base")))?;
    if base.as_path().is_some_and(|path| host.exists(path).is_none()) {
        let names = Recipe::NAMES.join(", ");
        return Err(Error::Invalid(format!(
            "base: {base} is not a file, a model folder or one of {names}"
        )));
    }
    open(&base, reader, left, host).map(Some)
}

fn read(file: &Location, host: &mut impl Host) -> Result<Vec<u8>, Fault> {
    let url = match file.address() {
        Address::Path(path) => return host.read(path),
        Address::Web(url) | Address::Bucket(url) | Address::Hub(url) => url,
    };
    let credentials = if file.is_trusted() { Credentials::Callers } else { Credentials::None };
    let (reply, bytes) = host.get(Get { url, head: false, credentials, patient: true })?;
    reply.check()?;
    // The server of a one-page site answers every path with that page.
    match bytes.trim_ascii_start().starts_with(b"<") {
        true => Err(Fault::new(Stage::Read, "the server sent a web page").of(Kind::NotFound)),
        false => Ok(bytes),
    }
}

/// The text of a file that a model need not have. A bucket answers 403 for a missing one.
fn optional(
    name: &str,
    found: Result<Vec<u8>, Fault>,
    near: &Location,
    host: &impl Host,
) -> Result<Option<String>, Error> {
    match found {
        Ok(bytes) => text_of(name, Some(bytes), host),
        Err(Fault { kind: Kind::NotFound, .. }) => Ok(None),
        Err(Fault { kind: Kind::Denied, .. }) if near.as_url().is_some() => Ok(None),
        Err(fault) => Err(unreadable(fault.within(name))),
    }
}
