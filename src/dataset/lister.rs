//! Turns inputs of any kind into one sequence of samples.

use std::fmt::Display;
use std::path::Path;

use super::host::{Host, Node};
use super::names::{Container, LeftOut, has_image_extension, is_hidden, is_hub_shard};
use super::remarks::Remarks;
use super::table::Table;
use super::walk::Walker;
use super::{DatasetOptions, Place, Sample, Trouble, pattern, shard, zip};
use crate::{Error, Fault, Kind, Location, Stage};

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
    waiting: Vec<(Location, bool)>,
}

/// What a folder has shown so far, beside its pictures.
#[derive(Default)]
struct Scan {
    /// Its loose pictures are then those of its README.
    is_from_hub: bool,
    has_pictures: bool,
    shards: Vec<(Container, Location)>,
    left_out: LeftOut,
}

impl<'a, H: Host, S: Sink> Lister<'a, H, S> {
    pub fn new(host: &'a H, options: &'a DatasetOptions, sink: S) -> Self {
        Self { host, options, sink, remarks: Remarks::default(), waiting: Vec::new() }
    }

    /// Adds what one input holds. A `listed` one is a line of a list, not the caller's own word.
    pub async fn add(&mut self, input: Location, listed: bool) -> Result<(), Error> {
        // Asking a network drive about a million lines, one by one, would delay the start for minutes.
        if listed && has_image_extension(&*input.file_name()) {
            return self.add_file(input, false).await;
        }
        if self.node(&input).await.is_some_and(|found| found.is_ok()) {
            return self.add_name(input, !listed).await;
        }
        for name in pattern::expand_braces(&input)? {
            if !pattern::is_glob(&name) || self.node(&name).await.is_some_and(|found| found.is_ok())
            {
                self.add_name(name, !listed).await?;
                continue;
            }
            match pattern::expand_glob(self.host, &name).await {
                Ok(found) if found.is_empty() => {
                    let fault = Fault::new(Stage::Read, "no file has or matches this name");
                    self.fail(&name, fault.of(Kind::NotFound), !listed).await?;
                }
                Ok(found) => {
                    for name in found {
                        self.add_name(name, false).await?;
                    }
                }
                Err(fault) => self.fail(&name, fault, !listed).await?,
            }
        }
        Ok(())
    }

    /// Adds a run of samples that the host found by itself.
    pub async fn push(&mut self, first: Sample, count: u64) -> Result<(), Error> {
        self.index_waiting().await?;
        self.sink.push(first, count)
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

    /// As [`finish`](Self::finish), but finding none is an error. `inputs` are the inputs' keys.
    pub async fn finish_some(self, inputs: &[String]) -> Result<(S, Remarks), Error> {
        match self.finish().await? {
            (sink, remarks) if sink.len() == 0 => Err(remarks.nothing_found(inputs)),
            found => Ok(found),
        }
    }

    fn push_failure(&mut self, key: &impl Display, fault: Fault, asked: bool) -> Result<(), Error> {
        if asked && fault.kind == Kind::NotFound {
            self.remarks.missing.push(key.to_string());
        }
        self.sink.push(Sample::failed(key, fault), 1)
    }

    /// What a local name leads to.
    async fn node(&self, name: &Location) -> Option<Result<Node, Fault>> {
        Some(self.host.node(name.as_path()?).await)
    }

    /// Adds one file or folder.
    async fn add_name(&mut self, name: Location, asked: bool) -> Result<(), Error> {
        let is_picture = has_image_extension(&*name.file_name());
        let is_container = Container::of(&name.file_name()).is_some();
        match self.node(&name).await {
            Some(Ok(Node::Folder)) => return self.add_folder(&name, None).await,
            Some(Err(fault)) if asked && !is_container && fault.kind == Kind::NotFound => {
                self.remarks.missing.push(name.to_string());
            }
            None if pattern::can_list(&name) && !is_picture && !is_container => {
                let listed = self.host.list(&name).await;
                if listed.as_ref().is_ok_and(|files| !files.is_empty()) {
                    return self.add_folder(&name, listed.ok()).await;
                } else if let Err(fault) = self.host.open(&name).await {
                    return self.fail(&name, listed.err().unwrap_or(fault), asked).await;
                }
            }
            _ => {}
        }
        self.add_file(name, asked).await
    }

    /// Adds one file, by its exact name.
    pub async fn add_file(&mut self, file: Location, asked: bool) -> Result<(), Error> {
        let container = Container::of(&file.file_name()).filter(|_| S::OPENS_SHARDS);
        if matches!(container, Some(Container::Tar | Container::Parquet)) {
            let is_local = file.as_path().is_some();
            self.waiting.push((file, asked));
            let is_due = is_local || self.waiting.len() == SHARDS_AT_ONCE;
            return if is_due { self.index_waiting().await } else { Ok(()) };
        }
        let before = self.len().await?;
        let listed = match container {
            Some(Container::Zip) => self.add_zip(&file).await,
            Some(table) => self.add_table(&file, table == Container::JsonLines).await,
            None => return self.push_file(Sample::at(Place::File(file))).await,
        };
        match listed {
            Ok(()) => self.remarks.gave(&file, self.sink.len() - before),
            Err(Trouble::Input(fault)) => self.push_failure(&file, fault, asked)?,
            Err(Trouble::Job(error)) => return Err(error),
        }
        Ok(())
    }

    /// Adds a folder's pictures, or else its shards. A remote one comes with the `files` in it.
    async fn add_folder(
        &mut self,
        folder: &Location,
        files: Option<Vec<String>>,
    ) -> Result<(), Error> {
        let is_from_hub = self.is_from_hub(folder, files.as_deref().unwrap_or_default()).await;
        let (before, mut scan) = (self.len().await?, Scan { is_from_hub, ..Scan::default() });
        for file in files.unwrap_or_default() {
            match file.split('/').any(|part| part.starts_with('.')) {
                true => scan.left_out.add_hidden(),
                false => self.scan(folder.join(&file), &mut scan).await?,
            }
        }
        if let Some(path) = folder.as_path() {
            let mut walker = Walker::new(path.into());
            while let Some(found) = walker.next(self.host).await {
                match found {
                    Ok(path) => self.scan(path.into(), &mut scan).await?,
                    Err(failure) => self.sink.push(Sample::at(Place::Failed(failure)), 1)?,
                }
            }
            scan.left_out.merge(&walker.left_out);
        }
        // Tools write the same samples twice, as a tar with a Parquet file of its captions.
        let wanted = scan.shards.iter().map(|(kind, _)| *kind).min().filter(|_| !scan.has_pictures);
        for (kind, shard) in scan.shards {
            match Some(kind) == wanted {
                true => self.add_file(shard, false).await?,
                false => scan.left_out.add(&shard.file_name()),
            }
        }
        let count = self.len().await? - before;
        self.remarks.left_out(folder, &scan.left_out);
        self.remarks.gave(folder, count);
        Ok(())
    }

    /// Whether a folder has a README, and the hub's Parquet shards beside it or in `data`.
    async fn is_from_hub(&self, folder: &Location, remote: &[String]) -> bool {
        let Some(path) = folder.as_path() else {
            return remote.iter().any(|file| file == "README.md")
                && remote
                    .iter()
                    .any(|file| is_hub_shard(file.strip_prefix("data/").unwrap_or(file)));
        };
        if self.host.node(&path.join("README.md")).await.is_err() {
            return false;
        }
        for place in [path.join("data"), path.into()] {
            let names = self.host.entries(&place).await.unwrap_or_default();
            if names.iter().any(|(name, _)| is_hub_shard(&name.to_string_lossy())) {
                return true;
            }
        }
        false
    }

    async fn scan(&mut self, file: Location, scan: &mut Scan) -> Result<(), Error> {
        if !scan.is_from_hub && has_image_extension(&*file.file_name()) {
            scan.has_pictures = true;
            return self.push_file(Sample::at(Place::File(file))).await;
        }
        match Container::of(&file.file_name()) {
            Some(kind) if kind <= Container::Zip && !scan.has_pictures => {
                scan.shards.push((kind, file))
            }
            _ => scan.left_out.add(&file.file_name()),
        }
        Ok(())
    }

    /// Adds a sample whose label, if labels are wanted, is the folder that holds its file.
    async fn push_file(&mut self, mut sample: Sample) -> Result<(), Error> {
        if let (true, Place::File(file)) = (self.options.labels, &sample.place) {
            let mut folder = file.parent();
            // The path need not spell the folder's name: `a.jpg`, `../a.jpg`.
            if let Some(path) = folder.as_path().filter(|path| path.file_name().is_none())
                && let Ok(real) = self.host.resolve(&Path::new(".").join(path)).await
            {
                folder = real.into();
            }
            sample.label(&folder.file_name());
        }
        self.sink.push(sample, 1)
    }

    /// Adds a sample whose label, if labels are wanted, is the folder in its member's name.
    fn push_member(
        &mut self,
        mut sample: Sample,
        count: u64,
        unlabelled: &mut u64,
    ) -> Result<(), Error> {
        if let Some(name) = sample.member().filter(|_| self.options.labels) {
            let folder = name.rsplit('/').skip(1).find(|part| !matches!(*part, "" | "."));
            *unlabelled += if folder.is_none() { count } else { 0 };
            sample.label(&String::from(folder.unwrap_or_default()));
        }
        self.sink.push(sample, count)
    }

    async fn index_waiting(&mut self) -> Result<(), Error> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let (shards, host) = (std::mem::take(&mut self.waiting), self.host);
        let column = self.options.image_column.as_deref();
        let index = async |at: usize| shard::index(host, &shards[at].0, column).await;
        for ((shard, asked), index) in shards.iter().zip(host.together(shards.len(), index).await) {
            self.push_index(shard, index?, *asked)?;
        }
        Ok(())
    }

    /// Adds what was found in a shard. No other may be waiting.
    pub(super) fn push_index(
        &mut self,
        shard: &Location,
        shard::Index { runs, fault, notes, .. }: shard::Index,
        asked: bool,
    ) -> Result<(), Error> {
        let (before, mut unlabelled) = (self.sink.len(), 0);
        for (first, count) in runs {
            self.push_member(first, count, &mut unlabelled)?;
        }
        fault.map_or(Ok(()), |fault| self.push_failure(shard, fault, asked))?;
        notes.into_iter().for_each(|note| self.remarks.note(shard, note));
        self.remarks.unlabelled(shard, unlabelled);
        self.remarks.gave(shard, self.sink.len() - before);
        Ok(())
    }

    async fn add_zip(&mut self, archive: &Location) -> Result<(), Trouble> {
        let file = self.host.open(archive).await?;
        let (mut left_out, mut unlabelled) = (LeftOut::default(), 0);
        let listed = zip::list(self.host, &file, |member| {
            if is_hidden(&member.name) {
                left_out.add_hidden();
            } else if has_image_extension(&member.name) {
                let sample = Sample::at(Place::Zipped { archive: file.clone(), member });
                self.push_member(sample, 1, &mut unlabelled)?;
            } else {
                left_out.add(&member.name);
            }
            Ok(())
        })
        .await;
        self.remarks.left_out(archive, &left_out);
        self.remarks.unlabelled(archive, unlabelled);
        listed
    }

    async fn add_table(&mut self, table: &Location, is_json: bool) -> Result<(), Trouble> {
        let (file, column) = (self.host.open(table).await?, self.options.image_column.as_deref());
        let mut rows = Table::open(self.host, &file, is_json, column).await?;
        while let Some(sample) = rows.next().await? {
            self.push_file(sample).await?;
        }
        rows.notes().for_each(|note| self.remarks.note(table, note));
        Ok(())
    }
}
