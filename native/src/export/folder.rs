//! The names in the output folder, and which of those already there are this export's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use patchfeed::{Error, Shard};

use super::{Record, Saved};
use crate::output::final_name;
use crate::terminal::note;

const ERRORS: &str = "errors.jsonl";

pub struct Folder {
    path: PathBuf,
    /// `rank<R>-`, or nothing.
    prefix: String,
}

#[derive(PartialEq)]
enum Kind {
    Batch(u64),
    Errors,
    /// Left by a run that was killed.
    Partial,
}

impl Folder {
    pub fn new(path: PathBuf, shard: Option<Shard>) -> Self {
        let prefix = shard.map(|shard| format!("rank{}-", shard.rank())).unwrap_or_default();
        Self { path, prefix }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn batch(&self, number: u64) -> PathBuf {
        self.path.join(format!("{}{number:05}.safetensors", self.prefix))
    }

    pub fn errors(&self) -> PathBuf {
        self.path.join(format!("{}{ERRORS}", self.prefix))
    }

    pub fn refuse_existing(&self) -> Result<(), Error> {
        self.each_existing(|path, kind| match kind {
            Kind::Partial => Ok(()),
            _ => Err(Error::Invalid(format!(
                "{} exists; pass --resume to finish that export, or --overwrite to replace it",
                path.display()
            ))),
        })
    }

    /// The batches that an earlier run of the same job finished. Any other job is refused.
    pub fn finished(&self, record: &Record) -> Result<BTreeSet<u64>, Error> {
        let mut finished = BTreeSet::new();
        self.each_existing(|path, kind| {
            let Kind::Batch(number) = kind else { return Ok(()) };
            let Some(saved) = Saved::read(path)? else {
                note(format_args!("{} is not whole, and will be made again", path.display()));
                return Ok(());
            };
            finished.insert(number);
            record.difference(&saved).map_or(Ok(()), |difference| {
                Err(Error::Invalid(format!(
                    "cannot resume: {} {difference}; repeat the first command, or pass --overwrite",
                    path.display()
                )))
            })
        })?;
        Ok(finished)
    }

    /// Makes the folder, and removes this export's files but for the batches in `kept`.
    pub fn clear_but(&self, kept: &BTreeSet<u64>) -> Result<(), Error> {
        let failed = |verb, path: &Path, error| {
            Error::Io(format!("cannot {verb} {}: {error}", path.display()))
        };
        fs::create_dir_all(&self.path).map_err(|error| failed("create", &self.path, error))?;
        let remove = |path: &Path| fs::remove_file(path).map_err(|e| failed("remove", path, e));
        // The list goes first, because it marks an export as complete.
        if self.errors().is_file() {
            remove(&self.errors())?;
        }
        self.each_existing(|path, kind| match kind {
            Kind::Batch(number) if kept.contains(&number) => Ok(()),
            _ => remove(path),
        })
    }

    fn each_existing(
        &self,
        mut each: impl FnMut(&Path, Kind) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let unlisted = |error| Error::Io(format!("cannot use {}: {error}", self.path.display()));
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            entries => entries.map_err(unlisted)?,
        };
        for entry in entries {
            let entry = entry.map_err(unlisted)?;
            if let Some(kind) = entry.file_name().to_str().and_then(|name| self.kind(name)) {
                each(&entry.path(), kind)?;
            }
        }
        Ok(())
    }

    /// A rank sees its own files. Without ranks every rank's count, as they would mix with ours.
    fn kind(&self, name: &str) -> Option<Kind> {
        if let Some(name) = final_name(name) {
            return self.kind(name).map(|_| Kind::Partial);
        }
        let number = |text: &str| text.parse::<u64>().ok().filter(|_| !text.starts_with('+'));
        let name = match name.strip_prefix("rank").and_then(|rest| rest.split_once('-')) {
            Some((rank, rest)) if self.prefix.is_empty() => number(rank).and(Some(rest))?,
            _ => name.strip_prefix(&self.prefix)?,
        };
        if name == ERRORS {
            return Some(Kind::Errors);
        }
        let digits = name.strip_suffix(".safetensors")?;
        number(digits).filter(|number| format!("{number:05}") == digits).map(Kind::Batch)
    }
}
