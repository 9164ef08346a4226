//! Turns the INPUT arguments into a numbered list of single pictures.

mod list;
mod table;

use std::ffi::{OsStr, OsString};
use std::path::Path;

use patchfeed::{Error, Failure, Fault, TarEntry, TarIndex};
use patchfeed::{has_image_extension, path_key, walk};
use serde::{Deserialize, Serialize};

pub use table::Inputs;

use crate::h5;

/// Where one picture is. Paths are `OsString`s, which serialise even when they are not UTF-8.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Input {
    File(OsString),
    Member {
        shard: OsString,
        entry: TarEntry,
    },
    Row {
        file: OsString,
        dataset: String,
        row: u64,
    },
    /// Something that was asked for and cannot be listed. It keeps its place, and fails there.
    Failed {
        key: String,
        fault: Fault,
    },
}

impl Input {
    pub fn key(&self) -> String {
        match self {
            Self::File(path) => path_key(path),
            Self::Member { shard, entry } => entry.key(shard.as_ref()),
            Self::Row { file, dataset, row } => format!("{}::{dataset}[{row}]", path_key(file)),
            Self::Failed { key, .. } => key.clone(),
        }
    }
}

/// Lists what the arguments name, in their order. Finding nothing at all is an error.
pub fn gather(arguments: &[OsString]) -> Result<Inputs, Error> {
    let mut inputs = Inputs::new();
    for argument in arguments {
        match list::named_by(argument) {
            Some(list) => list::read(&list, |line| add(&mut inputs, &line, true))?,
            None => add(&mut inputs, argument, false)?,
        }
    }
    if inputs.len() == 0 {
        let arguments = Vec::from_iter(arguments.iter().map(path_key)).join(", ");
        return Err(Error::Invalid(format!("found no images in {arguments}")));
    }
    Ok(inputs)
}

fn add(inputs: &mut Inputs, name: &OsStr, listed: bool) -> Result<(), Error> {
    let path = Path::new(name);
    // Asking a network drive about a million lines, one by one, would delay the start for minutes.
    let plain = listed && has_image_extension(path);
    if !plain && path.is_dir() {
        walk(path).try_for_each(|found| match found {
            Ok(path) => inputs.push(Input::File(path.into()), 1),
            Err(Failure { key, stage, message, .. }) => {
                inputs.push(Input::Failed { key, fault: Fault::new(stage, message) }, 1)
            }
        })
    } else if let Some((file, dataset)) = split_dataset(name) {
        add_rows(inputs, file, dataset)
    } else if is_shard(path) {
        let TarIndex { entries, fault, .. } = TarIndex::read(path);
        let members = entries.into_iter().map(|entry| Input::Member { shard: name.into(), entry });
        let failed = fault.map(|fault| Input::Failed { key: path_key(path), fault });
        members.chain(failed).try_for_each(|input| inputs.push(input, 1))
    } else {
        inputs.push(Input::File(name.into()), 1)
    }
}

fn add_rows(inputs: &mut Inputs, file: &str, dataset: &str) -> Result<(), Error> {
    h5::require()?;
    match h5::count_rows(file.as_ref(), dataset) {
        Ok(rows) => {
            inputs.push(Input::Row { file: file.into(), dataset: dataset.into(), row: 0 }, rows)
        }
        Err(fault) => inputs.push(Input::Failed { key: format!("{file}::{dataset}"), fault }, 1),
    }
}

/// Compressed shards count too, so that they fail with advice and not as unknown pictures.
fn is_shard(path: &Path) -> bool {
    let is = |path: &Path, wanted| path.extension().is_some_and(|e| e.eq_ignore_ascii_case(wanted));
    let inner = path.with_extension("");
    is(path, "tar") || is(path, "tgz") || (is(&inner, "tar") && !has_image_extension(path))
}

/// Splits `FILE::DATASET`. Either part may itself hold `::`, and so may a picture's name.
fn split_dataset(name: &OsStr) -> Option<(&str, &str)> {
    let name = name.to_str().filter(|name| name.contains("::") && !Path::new(name).exists())?;
    let mut splits = name.match_indices("::").map(|(at, _)| (&name[..at], &name[at + 2..]));
    let found = splits.find(|(file, _)| Path::new(file).is_file());
    found.or_else(|| name.split_once("::").filter(|_| !has_image_extension(name)))
}
