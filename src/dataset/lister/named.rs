//! A dataset by name: the files of one config's splits, as `datasets` finds them.

use std::collections::HashSet;

use serde_json::Value;

use super::{Lister, Sink, Unopened};
use crate::dataset::catalog::{Choice, LABEL};
use crate::dataset::host::{Host, Node};
use crate::dataset::hub::card::{self, Card, MAX_CARD_BYTES};
use crate::dataset::hub::splits::{self, Patterns, Split};
use crate::dataset::names::{Container, file_name, is_among};
use crate::dataset::tree::Tree;
use crate::dataset::{Place, Sample};
use crate::{Error, Fault, Location};

/// What makes a folder a dataset by name.
pub(super) struct Papers {
    card: Card,
    /// The splits that `save_to_disk` wrote.
    saved: Option<Vec<Patterns>>,
}

impl<H: Host, S: Sink> Lister<'_, H, S> {
    /// A `remote` folder is listed already.
    pub(super) async fn papers(
        &self,
        folder: &Location,
        remote: Option<&Tree>,
    ) -> Result<Option<Papers>, Error> {
        let has = async |name: &str| match remote {
            Some(tree) => tree.paths.binary_search_by(|path| (**path).cmp(name)).is_ok(),
            None => self.node(&folder.join(name)).await == Some(Ok(Node::File)),
        };
        let mut card = None;
        if has(card::FILE_NAME).await {
            let readme = folder.join(card::FILE_NAME);
            card = Card::read(&self.start_of(&readme).await?).map_err(invalid(&readme))?;
        }
        let mut saved = None;
        if has("dataset_dict.json").await {
            for name in self.names_in(&folder.join("dataset_dict.json"), "splits", "").await? {
                let split = self.saved(folder, &format!("{name}/"), name.clone()).await?;
                saved.get_or_insert_with(Vec::new).push(split);
            }
        } else if has("state.json").await && has("dataset_info.json").await {
            saved = Some(vec![self.saved(folder, "", "train".into()).await?]);
        }
        let is_named = card.is_some() || saved.is_some() || folder.is_hub_root();
        Ok(is_named.then(|| Papers { card: card.unwrap_or_default(), saved }))
    }

    /// Only the files that its state names count: `datasets` keeps its caches beside them.
    async fn saved(&self, root: &Location, folder: &str, split: String) -> Result<Patterns, Error> {
        let state = root.join(card::FILE_NAME).named_inside(&format!("./{folder}state.json"));
        let names =
            self.names_in(&state.map_err(unreadable(root))?, "_data_files", "/filename").await?;
        let exact = |name: String| glob::Pattern::escape(&format!("{folder}{name}"));
        Ok(Patterns { split, patterns: names.into_iter().map(exact).collect() })
    }

    /// The text at `pointer` in each entry of a JSON file's list.
    async fn names_in(
        &self,
        file: &Location,
        key: &str,
        pointer: &str,
    ) -> Result<Vec<String>, Error> {
        let json = serde_json::from_slice::<Value>(&self.start_of(file).await?);
        let name = |entry: &Value| Some(entry.pointer(pointer)?.as_str()?.into());
        let names = json.ok().and_then(|json| json[key].as_array()?.iter().map(name).collect());
        names.ok_or_else(|| {
            invalid(file)(format!("it has no list of {key}, as save_to_disk writes"))
        })
    }

    /// Without one of these small files no row can be trusted, so its fault stops the job.
    async fn start_of(&self, location: &Location) -> Result<Vec<u8>, Error> {
        let file = self.host.open(location).await.map_err(unreadable(location))?;
        let start = self.host.read(&file, 0..file.size().min(MAX_CARD_BYTES + 1));
        start.await.map_err(unreadable(location))
    }

    /// A folder without `papers` is here because a split was named.
    pub(super) async fn add_named(
        &mut self,
        tree: Tree,
        papers: Option<Papers>,
    ) -> Result<(), Error> {
        let (root, as_datasets) = (&tree.root, papers.is_some());
        let Papers { card, saved } =
            papers.unwrap_or(Papers { card: Card::default(), saved: None });
        let mut config = card.config(self.options.config.as_deref()).map_err(|why| {
            let names = card.configs();
            let among = Vec::from_iter(names.iter().map(String::as_str));
            Error::unchosen("config", &among, format!("{root}: {why}"))
        })?;
        self.remarks.catalog.add_configs(card.configs());
        let named = config.splits.take().or(saved);
        let splits = splits::find(&tree.paths, &config.folder, named).map_err(invalid(root))?;
        let kinds = Vec::from_iter(splits.iter().map(Split::kind));
        self.remark_on(&tree, &splits, &kinds, card.configs().len() == 1);
        for failure in &tree.failures {
            self.push(Sample::at(Place::Failed(failure.clone())), 1).await?;
        }
        if splits.is_empty() {
            return Ok(());
        }
        let names = Vec::from_iter(splits.iter().map(|split| &*split.name));
        let choice = self.remarks.catalog.choose(root, &names, self.options)?;
        let is_wanted = |at| !matches!(choice, Choice::One(one) if one != at);

        // The classes are those of all splits, so that a number means the same in each.
        let mut albums = Vec::new();
        for (split, kind) in splits.iter().zip(&kinds) {
            albums.push(match kind {
                None => Some(self.album(&tree, split, &config).await?),
                Some(_) => None,
            });
        }
        let classes = super::pictures::classes(albums.iter().flatten(), config.labels);
        // `train/images` and `train/masks` are no classes.
        let is_paired = |names: &Vec<String>| {
            self.options.wanted.task.is_some()
                && names.iter().any(|it| is_among(it, super::pairs::PICTURES))
        };
        let classes = classes.filter(|names| !is_paired(names));
        config.class_names.extend(classes.clone().map(|names| (LABEL.into(), names)));
        let doubted = self.remarks.catalog.declare(config.class_names);
        self.remarks.doubted(root, doubted);

        for (at, (split, album)) in splits.iter().zip(albums).enumerate() {
            let tag = matches!(choice, Choice::All).then_some(&*split.name);
            let within = |file: Unopened| Unopened { as_datasets, ..file.in_split(tag) };
            match (&split.lacks, album) {
                _ if !is_wanted(at) => {}
                (Some(lacks), _) => {
                    let why = format!("its split {} names {lacks}, which is not there", split.name);
                    return Err(invalid(root)(why));
                }
                _ if split.files.is_empty() && tag.is_none() => {
                    return Err(invalid(root)(format!("no file is in its split {}", split.name)));
                }
                (_, Some(album)) => {
                    self.add_album(album, &within(root.clone().into()), classes.as_deref()).await?;
                }
                (_, None) => {
                    let files = split.files.iter().filter(|path| is_read(path, kinds[at]));
                    for shard in Unopened::all(files.map(|path| tree.locate(path)).collect()) {
                        self.add_file(within(shard), false).await?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Notes the files that are taken twice and, unless they may be another config's, those never.
    fn remark_on(
        &mut self,
        tree: &Tree,
        splits: &[Split],
        kinds: &[Option<Container>],
        is_alone: bool,
    ) {
        let (mut taken, mut repeats) = (HashSet::new(), Vec::<&&str>::new());
        for (split, kind) in splits.iter().zip(kinds) {
            let files = split.files.iter().filter(|path| is_read(path, *kind));
            repeats.extend(files.filter(|path| !taken.insert(**path)));
        }
        if let Some(first) = repeats.first() {
            let count = repeats.len();
            let note =
                format_args!("{count} files are in two splits, or twice in one, such as {first}");
            self.remarks.note(&tree.root, note);
        }
        let mut left_out = tree.left_out.clone();
        let is_paper = |path: &str| {
            let papers = [card::FILE_NAME, "dataset_dict.json", "dataset_info.json", "state.json"];
            papers.contains(&file_name(path))
        };
        let others = tree.paths.iter().filter(|path| !taken.contains(&***path) && !is_paper(path));
        others.filter(|_| is_alone).for_each(|path| left_out.add(path));
        self.remarks.left_out(&tree.root, &left_out);
    }
}

/// Whether a file is read, in a split of this kind.
fn is_read(path: &str, kind: Option<Container>) -> bool {
    match (Container::of(file_name(path)), kind) {
        (Some(own), None) => own == Container::Zip || splits::is_metadata(path),
        (own, _) => own == kind,
    }
}

fn invalid(place: &Location) -> impl FnOnce(String) -> Error {
    move |why| Error::Invalid(format!("{place}: {why}"))
}

fn unreadable(file: &Location) -> impl FnOnce(Fault) -> Error {
    move |fault| Error::Io(format!("cannot read {file}: {}", fault.message))
}
