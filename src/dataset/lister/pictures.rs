//! A split that is pictures, loose or in zips: the rows of its metadata, or else its class folders.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use super::{Lister, Sink, Unopened, folder_in};
use crate::dataset::catalog::LABEL;
use crate::dataset::host::Host;
use crate::dataset::hub::card::Config;
use crate::dataset::hub::splits::{self, Split, is_metadata};
use crate::dataset::names::{Container, LeftOut, file_name, has_image_extension, is_hidden};
use crate::dataset::table::{self, Table};
use crate::dataset::tree::Tree;
use crate::dataset::zip::{self, ZipMember};
use crate::dataset::{Place, Sample, Trouble};
use crate::store::Version;
use crate::{Error, Fault, Kind, Limits, Location, Stage, StoredFile};

/// What such a split holds.
pub(super) struct Album<'a> {
    tree: &'a Tree,
    loose: Vec<&'a str>,
    metadata: Vec<&'a str>,
    zips: Vec<Zip>,
    /// The folders that directly hold its pictures. One without a name is the top.
    folders: BTreeSet<String>,
    /// Whether they look like classes: they lie at one depth, and are not named after the split.
    has_classes: bool,
}

struct Zip {
    location: Location,
    file: Option<StoredFile>,
    pictures: Vec<ZipMember>,
    metadata: Vec<ZipMember>,
    left_out: LeftOut,
    /// Why some or all of it could not be listed.
    fault: Option<Fault>,
}

impl Album<'_> {
    fn has_metadata(&self) -> bool {
        !self.metadata.is_empty() || self.zips.iter().any(|zip| !zip.metadata.is_empty())
    }
}

/// The classes of a dataset's folders, if they are classes. `forced` is the card's word on that.
pub(super) fn classes<'a>(
    albums: impl Iterator<Item = &'a Album<'a>> + Clone,
    forced: Option<bool>,
) -> Option<Vec<String>> {
    let classed = albums.clone().filter(|album| album.has_classes);
    let names = BTreeSet::from_iter(classed.flat_map(|album| &album.folders));
    let names = Vec::from_iter(names.into_iter().filter(|name| !name.is_empty()).cloned());
    let is_enough = names.len() > usize::from(forced.is_none());
    (is_enough && !albums.into_iter().any(Album::has_metadata)).then_some(names)
}

impl<H: Host, S: Sink> Lister<'_, H, S> {
    pub(super) async fn album<'a>(
        &self,
        tree: &'a Tree,
        split: &Split<'a>,
        config: &Config,
    ) -> Result<Album<'a>, Error> {
        let files = |is: &dyn Fn(&str) -> bool| {
            Vec::from_iter(split.files.iter().copied().filter(|path| is(path)))
        };
        let loose = files(&|path| has_image_extension(path));
        let metadata = files(&|path| is_metadata(path) && !config.drops_metadata);
        let mut zips = Vec::new();
        for path in files(&|path| Container::of(file_name(path)) == Some(Container::Zip)) {
            zips.push(self.zip(tree.locate(path), config).await?);
        }
        let members = zips.iter().flat_map(|zip| &zip.pictures).map(|member| &*member.name);
        let paths = loose.iter().map(|path| &path[config.folder.len()..]).chain(members);
        let folders = BTreeSet::from_iter(paths.clone().map(folder_in));
        let depths = BTreeSet::from_iter(paths.map(|path| path.matches('/').count()));
        let is_class =
            |name: &&str| !["", &split.name].contains(name) && splits::named_by(name).is_none();
        let has_classes =
            config.labels.unwrap_or(depths.len() == 1 && folders.iter().any(is_class));
        let folders = folders.into_iter().map(String::from).collect();
        Ok(Album { tree, loose, metadata, zips, folders, has_classes })
    }

    async fn zip(&self, location: Location, config: &Config) -> Result<Zip, Error> {
        let (pictures, metadata, left_out) = Default::default();
        let mut zip = Zip { location, file: None, pictures, metadata, left_out, fault: None };
        let listed = async {
            let file = zip.file.insert(self.host.open(&zip.location).await?);
            zip::list(self.host, file, |member| {
                match &member.name {
                    name if is_hidden(name) => zip.left_out.add_hidden(),
                    name if has_image_extension(name) => zip.pictures.push(member),
                    name if is_metadata(name) && !config.drops_metadata => {
                        zip.metadata.push(member)
                    }
                    name => zip.left_out.add(name),
                }
                Ok(())
            })
            .await
        };
        match listed.await {
            Ok(()) => {}
            Err(Trouble::Input(fault)) => zip.fault = Some(fault),
            Err(Trouble::Job(error)) => return Err(error),
        }
        // As Python walks the unpacked archive: a folder's files come before its subfolders.
        let walk = |name: &str| {
            Vec::from_iter(
                name.split_inclusive('/')
                    .map(|part| (part.ends_with('/'), part.trim_end_matches('/').to_owned())),
            )
        };
        zip.pictures.sort_by_cached_key(|member| walk(&member.name));
        Ok(zip)
    }

    /// `within` has what every sample gets, and `classes` are those of all splits.
    pub(super) async fn add_album(
        &mut self,
        album: Album<'_>,
        within: &Unopened,
        classes: Option<&[String]>,
    ) -> Result<(), Error> {
        let (before, has_metadata) = (self.len().await?, album.has_metadata());
        let Album { tree, loose, metadata, zips, has_classes, .. } = album;
        let pictures = loose.len() + zips.iter().map(|zip| zip.pictures.len()).sum::<usize>();
        let sample = |path: &str, place| {
            let mut sample = within.holding(Sample::at(place));
            if let Some(classes) = classes {
                let number = classes.binary_search_by(|name| (**name).cmp(folder_in(path)));
                sample.fields.insert(LABEL.into(), number.ok().filter(|_| has_classes).into());
            }
            sample
        };
        for path in loose.into_iter().filter(|_| !has_metadata) {
            self.add_loose(sample(path, Place::File(tree.locate(path)))).await?;
        }
        for table in metadata.into_iter().map(|path| tree.locate(path)) {
            let listed = self.add_metadata(&table, within).await;
            self.settle(&table, listed, false)?;
        }
        for zip in zips {
            for table in &zip.metadata {
                let name = PathBuf::from(format!("{}::{}", zip.location, table.name)).into();
                let listed = self.add_zipped_metadata(&zip, table, &name, within).await;
                self.settle(&name, listed, false)?;
            }
            for member in zip.pictures.iter().filter(|_| !has_metadata) {
                self.push_labelled(sample(&member.name, zip.place(member)), 1).await?;
            }
            self.remarks.left_out(&zip.location, &zip.left_out);
            zip.fault.map_or(Ok(()), |fault| self.push_failure(&zip.location, fault, false))?;
        }
        let rows = self.sink.len() - before;
        if has_metadata && rows < pictures as u64 {
            let note = format_args!("its metadata has {rows} rows, for {pictures} pictures");
            self.remarks.note(&tree.root, note);
        }
        Ok(())
    }

    async fn add_metadata(&mut self, table: &Location, within: &Unopened) -> Result<(), Trouble> {
        let (host, file) = (self.host, self.host.open(table).await?);
        let rows = Table::open(host, &file, None, self.options.columns()).await?;
        let place = async |cell: &str| table::at_path(host, table, cell).await.map(Place::File);
        self.add_rows(rows, table, within, place).await
    }

    async fn add_zipped_metadata(
        &mut self,
        zip: &Zip,
        table: &ZipMember,
        name: &Location,
        within: &Unopened,
    ) -> Result<(), Trouble> {
        let bytes = table.read(self.host, zip.stored(), &Limits::default()).await?;
        let file =
            StoredFile::new(name.clone(), Version { len: table.bytes, tag: None, modified: None });
        let column = self.options.columns();
        let rows = Table::open(self.host, &file, Some(&bytes), column).await?;
        let members =
            HashMap::<_, _>::from_iter(zip.pictures.iter().map(|it| (tidy(&it.name), it)));
        let folder = &table.name[..table.name.len() - file_name(&table.name).len()];
        let place = async |cell: &str| {
            let why = || Fault::new(Stage::Read, format!("the archive has no picture {cell}"));
            let member = members.get(&tidy(&format!("{folder}{}", cell.trim())));
            member.map(|member| zip.place(member)).ok_or_else(|| why().of(Kind::NotFound))
        };
        self.add_rows(rows, name, within, place).await
    }
}

impl Zip {
    fn stored(&self) -> &StoredFile {
        self.file.as_ref().expect("an archive that has members was opened")
    }

    fn place(&self, member: &ZipMember) -> Place {
        Place::Zipped { archive: self.stored().clone(), member: member.clone() }
    }
}

fn tidy(path: &str) -> String {
    Vec::from_iter(path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."))).join("/")
}
