//! Turns inputs of any kind into one sequence of samples.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::host::{Host, Node};
use super::names::{Container, LeftOut, has_image_extension};
use super::walk::Walker;
use super::{Place, Sample, TarIndex};
use crate::{Error, Fault, Kind, Location};

/// How inputs are read as samples.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct DatasetOptions {
    /// The column, or the tar member's extension, that holds the picture.
    pub image_column: Option<String>,
    /// Whether the name of the folder that directly holds a picture is its field `label`.
    pub labels: bool,
}

impl DatasetOptions {
    /// Names the column, or the tar member's extension, that holds the picture.
    #[must_use]
    pub fn image_column(self, name: impl Into<String>) -> Self {
        Self { image_column: Some(name.into()), ..self }
    }

    /// Makes the name of the folder that directly holds a picture its field `label`.
    #[must_use]
    pub fn labels(self, labels: bool) -> Self {
        Self { labels, ..self }
    }
}

/// Keeps the samples that a [`Lister`] finds.
pub(crate) trait Sink {
    /// Takes a run of `count` samples, of which `first` is the first.
    fn push(&mut self, first: Sample, count: u64) -> Result<(), Error>;

    /// How many samples it has taken.
    fn len(&self) -> u64;
}

/// What a listing has to say beside its samples.
#[derive(Clone, Debug, Default)]
pub(crate) struct Remarks {
    pub notes: Vec<String>,
    /// The keys of the inputs that do not exist.
    pub missing: Vec<String>,
    unsaid: u64,
}

impl Remarks {
    const MAX_NOTES: usize = 100;

    pub fn note(&mut self, note: String) {
        if self.notes.len() < Self::MAX_NOTES {
            return self.notes.push(note);
        }
        self.unsaid += 1;
        self.notes.truncate(Self::MAX_NOTES);
        self.notes.push(format!("and {} more such notes", self.unsaid));
    }
}

pub(crate) struct Lister<'a, H, S> {
    pub host: &'a H,
    pub options: &'a DatasetOptions,
    pub sink: S,
    pub remarks: Remarks,
}

impl<'a, H: Host, S: Sink> Lister<'a, H, S> {
    pub fn new(host: &'a H, options: &'a DatasetOptions, sink: S) -> Self {
        Self { host, options, sink, remarks: Remarks::default() }
    }

    /// Adds what one input holds. A `listed` one is a line of a list, and not the caller's own word.
    pub async fn add(&mut self, input: Location, listed: bool) -> Result<(), Error> {
        // Asking a network drive about a million lines, one by one, would delay the start for minutes.
        let is_plain = listed && has_image_extension(&*input.file_name());
        if let Some(path) = input.as_path().filter(|_| !is_plain) {
            match self.host.node(path).await {
                Ok(Node::Folder) => return self.add_folder(path).await,
                Err(fault) if fault.kind == Kind::NotFound && !listed => {
                    self.remarks.missing.push(input.to_string());
                }
                _ => {}
            }
        }
        self.add_file(input).await
    }

    /// The samples, unless there are none. `inputs` spells what was asked for.
    pub fn finish(self, inputs: &[String]) -> Result<(S, Remarks), Error> {
        if self.sink.len() > 0 {
            return Ok((self.sink, self.remarks));
        }
        let notes = self.remarks.notes.iter().filter(|note| !note.ends_with(NOTHING));
        let notes = String::from_iter(notes.map(|note| format!("; {note}")));
        Err(Error::Invalid(format!("found no images in {}{notes}", inputs.join(", "))))
    }

    /// Says what `input` left out, and whether it gave nothing since there were `before` samples.
    pub fn sum_up(&mut self, input: &impl std::fmt::Display, before: u64, left_out: &LeftOut) {
        if !left_out.is_empty() {
            self.remarks.note(format!("{input}: left out {left_out}"));
        }
        if self.sink.len() == before {
            self.remarks.note(format!("{input}{NOTHING}"));
        }
    }

    pub fn fail(&mut self, key: &Location, fault: Fault) -> Result<(), Error> {
        self.sink.push(Sample::failed(key, fault), 1)
    }

    async fn add_file(&mut self, file: Location) -> Result<(), Error> {
        match Container::of(&file.file_name()) {
            Some(Container::Tar) => self.add_tar(file).await,
            None => self.add_picture(file).await,
        }
    }

    async fn add_picture(&mut self, file: Location) -> Result<(), Error> {
        let label = if self.options.labels { self.holder(&file).await } else { None };
        self.push_labelled(Sample::at(Place::File(file)), label.as_deref())
    }

    /// The name of the folder that holds `file`, also where its path does not spell it.
    async fn holder(&self, file: &Location) -> Option<String> {
        let mut folder = file.parent();
        if let Some(path) = folder.as_path().filter(|path| path.file_name().is_none()) {
            folder = self.host.resolve(&Path::new(".").join(path)).await.ok()?.into();
        }
        Some(folder.file_name().into_owned()).filter(|name| !name.is_empty())
    }

    fn push_labelled(&mut self, mut sample: Sample, label: Option<&str>) -> Result<(), Error> {
        sample.fields.extend(label.map(|label| ("label".into(), label.into())));
        self.sink.push(sample, 1)
    }

    /// Adds an archive's member, whose label is the folder in its `name`.
    fn push_member(&mut self, place: Place, name: &str, loose: &mut u64) -> Result<(), Error> {
        let folder = name.rsplit('/').skip(1).find(|part| !matches!(*part, "" | "."));
        *loose += u64::from(self.options.labels && folder.is_none());
        self.push_labelled(Sample::at(place), folder.filter(|_| self.options.labels))
    }

    fn note_loose(&mut self, archive: &Location, loose: u64) {
        if loose > 0 {
            self.remarks.note(format!("{archive}: no label for {loose} that lie in no folder"));
        }
    }

    async fn add_folder(&mut self, folder: &Path) -> Result<(), Error> {
        let (before, mut walker) = (self.sink.len(), Walker::new(folder.into()));
        while let Some(found) = walker.next(self.host).await {
            match found {
                Ok(path) if has_image_extension(&path) => self.add_picture(path.into()).await?,
                Ok(path) => walker.leave_out(&path),
                Err(failure) => self.sink.push(Sample::at(Place::Failed(failure)), 1)?,
            }
        }
        self.sum_up(&Location::from(folder), before, &walker.left_out);
        Ok(())
    }

    async fn add_tar(&mut self, shard: Location) -> Result<(), Error> {
        let file = match self.host.open(&shard).await {
            Ok(file) => file,
            Err(fault) => return self.fail(&shard, fault),
        };
        let column = self.options.image_column.as_deref();
        let index = TarIndex::of(self.host, &file, column).await.map_err(|extensions| {
            let (column, found) = (column.unwrap_or_default(), Vec::from_iter(extensions));
            Error::Invalid(format!(
                "{shard} has no member that ends in {column}; it has {}",
                found.join(", ")
            ))
        })?;
        let (before, mut loose) = (self.sink.len(), 0);
        for entry in index.entries {
            let name = entry.name.clone();
            self.push_member(Place::Member { shard: shard.clone(), entry }, &name, &mut loose)?;
        }
        index.fault.map_or(Ok(()), |fault| self.fail(&shard, fault))?;
        if index.joins > 0 {
            self.remarks.note(format!("{shard}: read as {} joined archives", index.joins + 1));
        }
        self.note_loose(&shard, loose);
        self.sum_up(&shard, before, &index.left_out);
        Ok(())
    }
}

const NOTHING: &str = " gave no pictures";
