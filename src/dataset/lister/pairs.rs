//! Masks and YOLO's text files that have their pictures' names, in a folder beside theirs.
//!
//! That folder's name stands in for one of the picture's: `images/train/a.jpg` has
//! `masks/train/a.png`, or `labels/train/a.txt`.

use std::collections::HashMap;

use super::{Lister, Sink};
use crate::dataset::annotations::{Beside, Task, Wanted, yolo};
use crate::dataset::host::Host;
use crate::dataset::names::{extension, has_image_extension, is_among};
use crate::dataset::{Place, Sample, pattern};
use crate::{Error, Fault, Kind, Location, Stage};

/// How far up from a picture such a folder is looked for.
const MAX_DEPTH: usize = 3;
/// Past so many names, the folders that were listed are forgotten.
const MAX_KEPT_NAMES: usize = 1 << 21;
pub(super) const PICTURES: &[&str] = &["images", "JPEGImages", "imgs", "img"];
const LABELS: &str = "labels";
const MASKS: &[&str] = &["masks", "annotations", "SegmentationClass", LABELS];

/// What is known of each folder of pictures.
#[derive(Default)]
pub(super) struct Pairs {
    folders: HashMap<Location, Pairing>,
    names: usize,
}

enum Pairing {
    None,
    /// It holds the targets of another.
    Targets,
    /// `files` are the names in `folder`, by their stems. `name` is that of a folder of masks.
    With {
        folder: Location,
        files: HashMap<String, String>,
        name: Option<String>,
    },
}

impl<H: Host, S: Sink> Lister<'_, H, S> {
    /// Adds a picture that was found in a folder, unless it is the mask of another.
    pub(super) async fn add_loose(&mut self, sample: Sample) -> Result<(), Error> {
        if !matches!(self.pairing(&sample).await?, Some((Pairing::Targets, _))) {
            self.push_labelled(sample, 1).await?;
        }
        Ok(())
    }

    /// Gives a sample the file that is its target, if its folder has such files.
    pub(super) async fn pair(&mut self, sample: &mut Sample) -> Result<(), Error> {
        let Some((Pairing::With { folder, files, name }, picture)) = self.pairing(sample).await?
        else {
            return Ok(());
        };
        let own = stem(&picture.file_name()).to_owned();
        let file = files.get(&own).or_else(|| files.get(&format!("{own}_mask")));
        let file = file.map(|file| folder.join(file));
        let beside = match name.clone() {
            None => Beside::Yolo(file),
            Some(name) => {
                let missing =
                    || Fault::new(Stage::Read, "no mask there has its name").of(Kind::NotFound);
                let place =
                    file.map_or_else(|| Sample::failed(folder, missing()).place, Place::File);
                Beside::Mask { name, place }
            }
        };
        sample.beside = Some(beside.into());
        Ok(())
    }

    async fn pairing(&mut self, sample: &Sample) -> Result<Option<(&Pairing, Location)>, Error> {
        let (Place::File(picture), Some(wanted)) = (&sample.place, self.options.wanted.if_any())
        else {
            return Ok(None);
        };
        let is_field = wanted.target.as_ref().is_some_and(|name| {
            sample.fields.contains_key(name) || self.options.labels && name == super::LABEL
        });
        if is_field
            || sample.beside.is_some()
            || !picture.is_trusted()
            || wanted.is_in(&sample.fields)
        {
            return Ok(None);
        }
        let folder = picture.parent();
        if !self.pairs.folders.contains_key(&folder) {
            let unlisted =
                |fault| Error::Io(format!("the targets of {folder} cannot be listed now: {fault}"));
            let found = self.search(&folder, wanted).await.map_err(unlisted)?;
            if self.pairs.names > MAX_KEPT_NAMES {
                self.pairs = Pairs::default();
            }
            self.pairs.names += 1;
            if let Pairing::With { folder, files, name } = &found {
                self.pairs.names += files.len();
                if name.is_none() {
                    let names =
                        yolo::class_names(self.host, folder.clone()).await.map_err(unlisted)?;
                    self.name_objects(folder, names);
                }
            }
            self.pairs.folders.insert(folder.clone(), found);
        }
        Ok(Some((&self.pairs.folders[&folder], picture.clone())))
    }

    async fn search(&self, own: &Location, wanted: &Wanted) -> Result<Pairing, Fault> {
        let (named, takes_masks) = (wanted.target.as_deref(), wanted.task != Some(Task::Detection));
        let usual = if takes_masks { MASKS } else { &[LABELS] };
        let names = if named.is_some() { named.as_slice() } else { usual };
        let is_path = named.is_some_and(|name| name.contains(['/', '\\']));
        let (mut folder, mut below) = (own.clone(), String::new());
        for _ in 0..MAX_DEPTH {
            let (name, parent) = (folder.file_name().into_owned(), folder.parent());
            if is_path && folder == Location::new(names[0]) {
                return Ok(Pairing::Targets);
            } else if names.contains(&&*name) {
                for pictures in PICTURES {
                    if named.is_some() || !self.names(&parent.join(pictures)).await?.is_empty() {
                        return Ok(Pairing::Targets);
                    }
                }
            }
            for &target in names.iter().filter(|_| named.is_some() || is_among(&name, PICTURES)) {
                let top = if is_path { Location::new(target) } else { parent.join(target) };
                let folder = if below.is_empty() { top } else { top.join(&below) };
                let files = self.names(&folder).await?;
                let has_masks =
                    (takes_masks || named.is_some()) && files.iter().any(has_image_extension);
                if has_masks || target != "annotations" && files.iter().any(|it| is_text(it)) {
                    return Ok(with(folder, files, has_masks.then(|| target.into())));
                }
            }
            below = if below.is_empty() { name } else { format!("{name}/{below}") };
            folder = parent;
        }
        // Text beside the pictures is as often their captions.
        if named.is_none_or(|name| name == yolo::EXTENSION) && wanted.task.is_some() {
            let files = self.names(own).await?;
            if named.is_some() || files.iter().any(|name| name == yolo::CLASSES) {
                return Ok(with(own.clone(), files, None));
            }
        }
        Ok(Pairing::None)
    }

    /// The names in a folder. One that is not there has none.
    async fn names(&self, folder: &Location) -> Result<Vec<String>, Fault> {
        let listed = match folder.as_path() {
            Some(path) => {
                let path = if path.as_os_str().is_empty() { ".".as_ref() } else { path };
                let names = self.host.entries(path).await.unwrap_or_default().into_iter();
                Ok(names.map(|(name, _)| name.to_string_lossy().into()).collect())
            }
            None if pattern::can_list(folder) => self.host.list(folder).await,
            None => Ok(Vec::new()),
        };
        let first = |path: String| path.split('/').next().unwrap_or_default().to_owned();
        match listed {
            Ok(paths) => {
                Ok(paths.into_iter().map(first).filter(|it| !it.starts_with('.')).collect())
            }
            Err(fault) if fault.may_pass() => Err(fault),
            Err(_) => Ok(Vec::new()),
        }
    }
}

/// `name` is that of a folder of masks. Without it, the text files are taken.
fn with(folder: Location, mut files: Vec<String>, name: Option<String>) -> Pairing {
    files.retain(|file| if name.is_some() { has_image_extension(file) } else { is_text(file) });
    // Of two with one stem, a PNG counts, and every host takes the same.
    files.sort_by_cached_key(|file| (is_among(extension(file), &["png"]), file.clone()));
    let files = files.into_iter().map(|file| (stem(&file).to_owned(), file)).collect();
    Pairing::With { folder, files, name }
}

fn is_text(name: &str) -> bool {
    is_among(extension(name), &[yolo::EXTENSION])
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
