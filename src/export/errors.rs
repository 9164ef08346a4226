//! errors.jsonl: every failure, in the order of the batches, whichever run wrote them.

use std::collections::BTreeSet;
use std::path::Path;

use super::file::{Found, PendingFile, Stored};
use super::folder::Names;
use crate::{Error, Failure};

pub struct ErrorList<'a> {
    file: PendingFile,
    names: &'a Names,
    kept: &'a BTreeSet<u64>,
    next_batch: u64,
    count: u64,
}

impl<'a> ErrorList<'a> {
    /// The failures of the batches in `kept` come from their files.
    pub fn create(names: &'a Names, kept: &'a BTreeSet<u64>) -> Result<Self, Error> {
        let file = PendingFile::create(&names.errors())?;
        Ok(Self { file, names, kept, next_batch: 0, count: 0 })
    }

    /// Adds the failures of a batch that this run made.
    pub fn add(&mut self, number: u64, failures: &[Failure]) -> Result<(), Error> {
        self.add_kept_before(number)?;
        self.next_batch = number + 1;
        self.write(failures)
    }

    /// The whole file, and the number of failures in it.
    pub fn finish(mut self) -> Result<(PendingFile, u64), Error> {
        self.add_kept_before(u64::MAX)?;
        Ok((self.file, self.count))
    }

    fn add_kept_before(&mut self, number: u64) -> Result<(), Error> {
        self.kept.range(self.next_batch..number).try_for_each(|&kept| {
            let failures = read_kept(&self.names.batch(kept))?.json::<Vec<Failure>>("errors");
            self.write(&failures.unwrap_or_default())
        })
    }

    fn write(&mut self, failures: &[Failure]) -> Result<(), Error> {
        self.count += failures.len() as u64;
        let lines = failures.iter().map(|failure| format!("{}\n", serde_json::json!(failure)));
        self.file.write(String::from_iter(lines).as_bytes())
    }
}

/// A batch that was found sound when this run began.
pub fn read_kept(path: &Path) -> Result<Stored, Error> {
    match Found::at(path)? {
        Found::Batch(stored) => Ok(stored),
        _ => Err(Error::Io(format!("{} changed during the export", path.display()))),
    }
}
