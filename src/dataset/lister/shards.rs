//! The files that hold or name many pictures: which are wanted, and the samples in each.

use super::{Lister, SHARDS_AT_ONCE, Sink};
use crate::dataset::annotations::Beside;
use crate::dataset::catalog::Choice;
use crate::dataset::columns::Evidence;
use crate::dataset::host::Host;
use crate::dataset::hub::{features, splits};
use crate::dataset::names::{Container, LeftOut, has_image_extension, hub_split, is_hidden};
use crate::dataset::stream::Slice;
use crate::dataset::table::{Ids, Table};
use crate::dataset::tar::slice::Cut;
use crate::dataset::{Fields, Place, Sample, Trouble, partitions, shard, zip};
use crate::{Error, Fault, Location, Stage};

/// A file, and what its place in a dataset gives to every sample in it.
#[derive(Clone, Debug)]
pub(crate) struct Unopened {
    pub file: Location,
    pub(super) fields: Fields,
    pub(super) as_datasets: bool,
    /// Of a plain tar, the only samples that are wanted.
    pub(in crate::dataset) slice: Option<Slice>,
}

impl From<Location> for Unopened {
    fn from(file: Location) -> Self {
        Self { file, fields: Fields::default(), as_datasets: false, slice: None }
    }
}

impl Unopened {
    /// The shard or table that a sample stands for, in a sink that opens none.
    pub fn of(Sample { place, fields, as_datasets, .. }: &Sample) -> Option<Self> {
        let Place::File(file) = place else { return None };
        Container::of(&file.file_name())?;
        Some(Self {
            file: file.clone(),
            fields: fields.clone(),
            as_datasets: *as_datasets,
            slice: None,
        })
    }

    /// Each of `files`, with its partitions' columns.
    pub(super) fn all(files: Vec<Location>) -> impl Iterator<Item = Self> {
        let columns = partitions::columns(&files);
        files.into_iter().zip(columns).map(|(file, fields)| Self { fields, ..file.into() })
    }

    pub(super) fn in_split(mut self, split: Option<&str>) -> Self {
        self.fields.extend(split.map(|name| ("split".into(), name.into())));
        self
    }

    /// A sample from it. The sample's own fields win.
    pub(super) fn holding(&self, mut sample: Sample) -> Sample {
        for (name, value) in self.fields.iter() {
            sample.fields.entry(name).or_insert_with(|| value.clone());
        }
        Sample { as_datasets: self.as_datasets, ..sample }
    }
}

impl<H: Host, S: Sink> Lister<'_, H, S> {
    /// Of the `files` that `input` names, those that are not shards of an unwanted split.
    pub(super) fn of_wanted_splits(
        &mut self,
        input: &Location,
        files: Vec<Location>,
    ) -> Result<Vec<Unopened>, Error> {
        let own =
            Vec::from_iter(files.iter().map(|it| hub_split(&it.file_name()).map(String::from)));
        let (splits, all) =
            (splits::in_order(own.iter().flatten().map(|it| &**it)), Unopened::all(files));
        if splits.is_empty() {
            return Ok(all.collect());
        }
        Ok(match self.remarks.catalog.choose(input, &splits, self.options)? {
            Choice::All => all.zip(&own).map(|(file, own)| file.in_split(own.as_deref())).collect(),
            Choice::One(_) if self.options.split.is_none() => all.collect(),
            Choice::One(at) => {
                let (mut wanted, mut left_out) = (Vec::new(), LeftOut::default());
                for (found, own) in all.zip(&own) {
                    match own {
                        Some(own) => wanted.extend((own == splits[at]).then_some(found)),
                        None => left_out.add(&found.file.file_name()),
                    }
                }
                self.remarks.left_out(input, &left_out);
                wanted
            }
        })
    }

    /// Adds one file, by its exact name.
    pub async fn add_file(&mut self, found: Unopened, asked: bool) -> Result<(), Error> {
        let (file, kind) = (&found.file, Container::of(&found.file.file_name()));
        if S::OPENS_SHARDS && kind.is_some_and(|kind| kind < Container::Zip) {
            let is_local = file.as_path().is_some();
            self.waiting.push((found, asked));
            let is_due = is_local || self.waiting.len() == SHARDS_AT_ONCE;
            return if is_due { self.index_waiting().await } else { Ok(()) };
        }
        let before = self.len().await?;
        let itself = || found.holding(Sample::at(Place::File(file.clone())));
        let listed = match kind {
            None => return self.push_labelled(itself(), 1).await.map(drop),
            Some(_) if !S::OPENS_SHARDS => return self.keep(itself(), 1),
            Some(Container::Zip) => self.add_zip(&found).await,
            // A pattern may match the JSON beside each picture, and that must not stop the job.
            Some(Container::Json) if !asked => {
                self.add_table(&found).await.map_err(|it| match it {
                    Trouble::Job(Error::Invalid(why)) => Fault::new(Stage::Read, why).into(),
                    other => other,
                })
            }
            Some(_) => self.add_table(&found).await,
        };
        self.settle(file, listed, asked)?;
        self.remarks.gave(file, self.sink.len() - before);
        Ok(())
    }

    pub(super) async fn index_waiting(&mut self) -> Result<(), Error> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let (shards, host) = (std::mem::take(&mut self.waiting), self.host);
        let column = self.options.columns();
        let index = async |at: usize| {
            let (Unopened { file, slice, .. }, _) = &shards[at];
            shard::index(host, file, column, slice.as_ref()).await
        };
        for (at, index) in host.together(shards.len(), index).await.into_iter().enumerate() {
            self.push_index(&shards[at].0, index?, shards[at].1).await?;
            self.note_starts(at + 1);
        }
        Ok(())
    }

    /// Adds what was found in a shard. No other may be waiting.
    pub(in crate::dataset) async fn push_index(
        &mut self,
        shard: &Unopened,
        shard::Index { runs, stretches, wanted, fault, notes, features }: shard::Index,
        asked: bool,
    ) -> Result<(), Error> {
        let (file, before) = (&shard.file, self.sink.len());
        let mut cut = Cut::new(wanted.unwrap_or(0..u64::MAX));
        let mut unlabelled = self.push_runs(shard, runs, &mut cut).await?;
        for stretch in stretches {
            let lost = |fault: Fault| Error::Io(format!("the index of {file} is lost: {fault}"));
            let entries = stretch.entries(self.host).await.map_err(lost)?;
            unlabelled += self.push_runs(shard, shard::runs(file, entries), &mut cut).await?;
        }
        fault.or(cut.fault).map_or(Ok(()), |fault| self.push_failure(file, fault, asked))?;
        notes.into_iter().for_each(|note| self.remarks.note(file, note));
        let names = features.as_deref().map(features::in_schema).unwrap_or_default();
        let doubted = self.remarks.catalog.learn(names, shard.as_datasets);
        self.remarks.doubted(file, doubted);
        self.remarks.unlabelled(file, unlabelled);
        if shard.slice.as_ref().is_none_or(Slice::is_last) {
            self.remarks.gave(file, self.sink.len() - before + cut.earlier);
        }
        Ok(())
    }

    /// Gives how many of the samples are left without a label.
    async fn push_runs(
        &mut self,
        shard: &Unopened,
        runs: Vec<(Sample, u64)>,
        cut: &mut Cut,
    ) -> Result<u64, Error> {
        let mut unlabelled = 0;
        for (mut first, count) in runs {
            if let Place::Member { entry, .. } = &mut first.place {
                if !cut.keeps(entry) {
                    continue;
                }
                entry.name_parts(&self.options.parts);
                entry.parses_json = self.options.parse_json;
            }
            unlabelled += count * u64::from(self.push_labelled(shard.holding(first), count).await?);
        }
        Ok(unlabelled)
    }

    async fn add_zip(&mut self, archive: &Unopened) -> Result<(), Trouble> {
        let file = self.host.open(&archive.file).await?;
        let (mut pictures, mut left_out, mut unlabelled) = (Vec::new(), LeftOut::default(), 0);
        let listed = zip::list(self.host, &file, |member| {
            match &member.name {
                name if is_hidden(name) => left_out.add_hidden(),
                name if has_image_extension(name) => pictures.push(member),
                name => left_out.add(name),
            }
            Ok(())
        })
        .await;
        for member in pictures {
            let sample = Sample::at(Place::Zipped { archive: file.clone(), member });
            unlabelled += u64::from(self.push_labelled(archive.holding(sample), 1).await?);
        }
        self.remarks.left_out(&archive.file, &left_out);
        self.remarks.unlabelled(&archive.file, unlabelled);
        listed
    }

    async fn add_table(&mut self, table: &Unopened) -> Result<(), Trouble> {
        let file = self.host.open(&table.file).await?;
        if Container::of(&table.file.file_name()) == Some(Container::Json)
            && self.add_coco(&file, table).await?
        {
            return Ok(());
        }
        let column = self.options.columns();
        let rows = Table::open(self.host, &file, None, column).await?;
        let (host, mut ids) = (self.host, Ids::new(&table.file, column.picture.is_some()));
        let find = async |cell: &str| ids.find(host, cell).await.map(Place::File);
        self.add_rows(rows, &table.file, table, find).await
    }

    /// Adds the rows of `table`, each at the place that `find` gives, and with what `within` gives.
    pub(super) async fn add_rows(
        &mut self,
        mut rows: Table<'_, H>,
        table: &Location,
        within: &Unopened,
        mut find: impl AsyncFnMut(&str) -> Result<Place, Fault>,
    ) -> Result<(), Trouble> {
        while let Some(row) = rows.next().await? {
            let mut sample = row.sample(table, &mut find).await;
            let mask = sample.fields.iter().find_map(|(name, cell)| {
                let is_mask = |path: &&str| {
                    self.options.wanted.is_mask(name) && Evidence::of_value(path) == Evidence::Paths
                };
                Some((name, cell.get("path").unwrap_or(cell).as_str().filter(is_mask)?))
            });
            if let Some((name, path)) = mask {
                let place =
                    find(path).await.unwrap_or_else(|fault| Sample::failed(path, fault).place);
                sample.beside = Some(Beside::mask(name, place));
            }
            self.push_labelled(within.holding(sample), 1).await?;
        }
        rows.notes().for_each(|note| self.remarks.note(table, note));
        Ok(())
    }

    /// Keeps the fault that ended the listing of `input`, as a sample that fails.
    pub(super) fn settle(
        &mut self,
        input: &Location,
        listed: Result<(), Trouble>,
        asked: bool,
    ) -> Result<(), Error> {
        match listed {
            Ok(()) => Ok(()),
            Err(Trouble::Input(fault)) => self.push_failure(input, fault, asked),
            Err(Trouble::Job(error)) => Err(error),
        }
    }
}
