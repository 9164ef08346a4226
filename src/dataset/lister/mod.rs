//! Turns inputs of any kind into one sequence of samples.

mod coco;
mod folder;
mod named;
mod pairs;
mod pictures;
mod shards;

use std::collections::VecDeque;
use std::fmt::Display;
use std::path::Path;

use super::catalog::LABEL;
use super::host::{Host, Node};
use super::names::{Container, has_image_extension};
use super::remarks::Remarks;
use super::{DatasetOptions, Place, Sample, pattern};
use crate::{Error, Failure, Fault, Kind, Location, Stage};
pub(crate) use shards::Unopened;

/// How many remote shards are indexed at the same time.
pub(super) const SHARDS_AT_ONCE: usize = 16;

/// Keeps the samples that a [`Lister`] finds.
pub(crate) trait Sink {
    /// Whether it wants the samples in an archive or table, or only the file's name.
    const OPENS_SHARDS: bool = true;

    /// Takes a run of `count` samples, of which `first` is the first.
    fn push(&mut self, first: Sample, count: u64) -> Result<(), Error>;

    /// How many samples it has taken.
    fn len(&self) -> u64;
}

pub(crate) struct Lister<'a, H, S> {
    host: &'a H,
    options: &'a DatasetOptions,
    sink: S,
    pub remarks: Remarks,
    /// Shards that come next, and are not indexed yet; each with whether the caller named it.
    waiting: Vec<(Unopened, bool)>,
    /// For each input that has begun since, how many of them come before it.
    begun: VecDeque<usize>,
    pairs: pairs::Pairs,
}

impl<'a, H: Host, S: Sink> Lister<'a, H, S> {
    pub fn new(host: &'a H, options: &'a DatasetOptions, sink: S) -> Self {
        let (remarks, waiting, begun, pairs) = Default::default();
        Self { host, options, sink, remarks, waiting, begun, pairs }
    }

    /// What is added from now on is of the caller's next input.
    pub fn begin_input(&mut self) {
        self.begun.push_back(self.waiting.len());
        self.note_starts(0);
    }

    /// So many of the shards that were waiting have been added.
    fn note_starts(&mut self, added: usize) {
        while self.begun.front() == Some(&added) {
            self.begun.pop_front();
            self.remarks.starts.push(self.sink.len());
        }
    }

    /// Adds what one input holds. A `listed` one is a line of a list, not the caller's own word.
    pub async fn add(&mut self, input: Location, listed: bool) -> Result<(), Error> {
        // Asking a network drive about a million lines, one by one, would delay the start for minutes.
        if listed && has_image_extension(&*input.file_name()) {
            return self.add_file(input.into(), false).await;
        }
        if self.exists(&input).await {
            return self.add_names(&input, vec![input.clone()], !listed).await;
        }
        for name in pattern::expand_braces(&input)? {
            if !pattern::is_glob(&name) || self.exists(&name).await {
                self.add_names(&name, vec![name.clone()], !listed).await?;
                continue;
            }
            match pattern::expand_glob(self.host, &name).await {
                Ok(found) if found.is_empty() => {
                    let fault = Fault::new(Stage::Read, "no file has or matches this name");
                    self.fail(&name, fault.of(Kind::NotFound), !listed).await?;
                }
                Ok(found) => self.add_names(&name, found, false).await?,
                Err(fault) => self.fail(&name, fault, !listed).await?,
            }
        }
        Ok(())
    }

    /// Adds a run of samples that the host found by itself.
    pub async fn push(&mut self, first: Sample, count: u64) -> Result<(), Error> {
        self.index_waiting().await?;
        self.keep(first, count)
    }

    /// Adds an input that cannot be listed. `asked` says that the caller named it.
    pub async fn fail(
        &mut self,
        key: &impl Display,
        fault: Fault,
        asked: bool,
    ) -> Result<(), Error> {
        self.index_waiting().await?;
        self.push_failure(key, fault, asked)
    }

    /// How many samples there are so far.
    pub async fn len(&mut self) -> Result<u64, Error> {
        self.index_waiting().await.map(|()| self.sink.len())
    }

    /// All the samples.
    pub async fn finish(mut self) -> Result<(S, Remarks), Error> {
        self.index_waiting().await.map(|()| (self.sink, self.remarks))
    }

    /// As [`finish`](Self::finish), but finding none is an error, and so is a config or split that
    /// no input has. `inputs` are the inputs' keys.
    pub async fn finish_some(self, inputs: &[String]) -> Result<(S, Remarks), Error> {
        let options = self.options;
        let (sink, remarks) = self.finish().await?;
        if sink.len() == 0 {
            return Err(remarks.nothing_found(inputs));
        } else if remarks.unlisted < sink.len() {
            remarks.catalog.check(inputs, options)?;
        }
        Ok((sink, remarks))
    }

    fn keep(&mut self, mut first: Sample, count: u64) -> Result<(), Error> {
        first.as_datasets |= self.options.as_datasets;
        self.sink.push(first, count)
    }

    fn push_failure(&mut self, key: &impl Display, fault: Fault, asked: bool) -> Result<(), Error> {
        // Another rank, or a later run, would count other samples.
        if fault.may_pass() && Location::new(key.to_string()).as_url().is_some() {
            return Err(Error::Io(format!("{key} cannot be listed now: {}", fault.message)));
        }
        if asked && fault.kind == Kind::NotFound {
            self.remarks.missing.push(key.to_string());
        }
        if Container::of(&Location::new(key.to_string()).file_name()).is_some() {
            self.remarks.lost.push(Failure::new(key.to_string(), fault.clone()));
        }
        self.remarks.unlisted += 1;
        self.keep(Sample::failed(key, fault), 1)
    }

    /// What a local name leads to.
    async fn node(&self, name: &Location) -> Option<Result<Node, Fault>> {
        Some(self.host.node(name.as_path()?).await)
    }

    async fn exists(&self, name: &Location) -> bool {
        self.node(name).await.is_some_and(|found| found.is_ok())
    }

    /// Adds the files and folders that `input` names.
    async fn add_names(
        &mut self,
        input: &Location,
        names: Vec<Location>,
        asked: bool,
    ) -> Result<(), Error> {
        for name in self.of_wanted_splits(input, names)? {
            self.add_name(name, asked).await?;
        }
        Ok(())
    }

    async fn add_name(&mut self, found: Unopened, asked: bool) -> Result<(), Error> {
        let name = &found.file;
        let is_picture = has_image_extension(&*name.file_name());
        let is_container = Container::of(&name.file_name()).is_some();
        match self.node(name).await {
            Some(Ok(Node::Folder)) => return self.add_folder(name, None).await,
            Some(Err(fault)) if asked && !is_container && fault.kind == Kind::NotFound => {
                self.remarks.missing.push(name.to_string());
                self.remarks.unlisted += 1;
            }
            None if pattern::can_list(name)
                && (name.is_hub_root() || !is_picture && !is_container) =>
            {
                let listed = self.host.list(name).await;
                if listed.as_ref().is_ok_and(|files| !files.is_empty()) {
                    return self.add_folder(name, listed.ok()).await;
                } else if let Err(fault) = self.host.open(name).await {
                    return self.fail(name, listed.err().unwrap_or(fault), asked).await;
                }
            }
            _ => {}
        }
        self.add_file(found, asked).await
    }

    /// Adds samples whose label, if labels are wanted, is the folder that holds their picture. It
    /// tells whether that left them without one.
    async fn push_labelled(&mut self, mut first: Sample, count: u64) -> Result<bool, Error> {
        let folder = match (&first.place, first.member()) {
            _ if !self.options.labels => None,
            (Place::File(file), _) => Some(self.name_of(file.parent()).await),
            (_, member) => member.map(|name| folder_in(name).into()),
        };
        if let Some(folder) = folder.as_deref().filter(|name| !name.is_empty()) {
            self.remarks.catalog.add_folder(folder);
            first.fields.insert(LABEL.into(), folder.into());
        }
        self.pair(&mut first).await?;
        self.keep(first, count).map(|()| folder.is_some_and(|name| name.is_empty()))
    }

    async fn name_of(&self, mut folder: Location) -> String {
        // The path need not spell the folder's name: `a.jpg`, `../a.jpg`.
        if let Some(path) = folder.as_path().filter(|path| path.file_name().is_none())
            && let Ok(real) = self.host.resolve(&Path::new(".").join(path)).await
        {
            folder = real.into();
        }
        folder.file_name().into()
    }
}

/// The name of the folder that directly holds `path`, or nothing.
fn folder_in(path: &str) -> &str {
    path.rsplit('/').skip(1).find(|part| !matches!(*part, "" | ".")).unwrap_or_default()
}
