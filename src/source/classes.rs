//! The dataset that has one subfolder per class.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::host::{Stores, now};
use super::{path_key, walk};
use crate::dataset::catalog::LABEL;
use crate::dataset::hub::splits;
use crate::dataset::walk::entries;
use crate::dataset::{Place, Remarks};
use crate::{Dataset, DatasetOptions, Error, Failure, LeftOut, Order, Sample};

/// The pictures under a folder with one subfolder per class, and their labels.
///
/// Classes are numbered in the byte order of their names, as torchvision's `ImageFolder` numbers
/// them. An empty subfolder keeps its number, and so does a broken link, which is among the
/// [`errors`](Self::errors). Files beside the subfolders have no class, and are left out.
///
/// ```no_run
/// use patchfeed::{ClassFolder, Images, Loader, Pool, Recipe};
///
/// let dataset = ClassFolder::open("train")?;
/// let pool = Pool::builder().build(Images::new(Recipe::named("vit")?))?;
/// let mut loader = Loader::builder(pool, dataset.order().shuffle(42)).batch_size(32).start()?;
/// for batch in loader.epoch() {
///     let labels = dataset.labels_of(&batch?.indices);
/// }
/// # Ok::<(), patchfeed::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ClassFolder {
    root: PathBuf,
    classes: Vec<String>,
    paths: Arc<Vec<PathBuf>>,
    labels: Vec<u32>,
    errors: Vec<Failure>,
    left_out: LeftOut,
}

impl ClassFolder {
    /// Lists the classes, and finds each one's pictures as [`walk`] does.
    pub fn open(root: impl AsRef<Path>) -> Result<Self, Error> {
        let root = root.as_ref();
        let mut left_out = LeftOut::default();
        let entries = now(entries(&Stores::default(), root, &mut left_out))
            .map_err(|why| Error::Io(format!("cannot list {}: {}", path_key(root), why.message)))?;
        let mut names = Vec::new();
        for (name, entry) in entries {
            match entry.is_folder() {
                true => names.push(name),
                false => left_out.add(&name.to_string_lossy()),
            }
        }
        if names.is_empty() {
            let root = path_key(root);
            return Err(Error::Invalid(format!("{root} has no subfolders, so it has no classes")));
        }
        names.sort_unstable();
        let classes = Vec::from_iter(names.iter().map(path_key));
        refuse_splits(root, &classes)?;

        let (mut paths, mut labels, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for (label, name) in (0..).zip(&names) {
            let mut class = walk(root.join(name));
            for found in &mut class {
                match found {
                    Ok(path) => paths.push(path),
                    Err(failure) => errors.push(failure),
                }
            }
            left_out.merge(class.left_out());
            labels.resize(paths.len(), label);
        }
        Ok(Self { root: root.into(), classes, paths: paths.into(), labels, errors, left_out })
    }

    /// The subfolders' names. A label is an index into them.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Every picture, class by class.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// The label of each of [`paths`](Self::paths).
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// The labels of a batch, from its `indices`. Panics on an index past the last picture.
    pub fn labels_of(&self, indices: &[u64]) -> Vec<u32> {
        indices.iter().map(|&index| self.labels[index as usize]).collect()
    }

    /// What the walk could not read, such as a folder without permission.
    pub fn errors(&self) -> &[Failure] {
        &self.errors
    }

    /// The files that are not pictures, or have no class.
    pub fn left_out(&self) -> &LeftOut {
        &self.left_out
    }

    /// The pictures as a loader's order. It shares the list with `self`.
    pub fn order(&self) -> Order<PathBuf> {
        let paths = self.paths.clone();
        Order::from_fn(paths.len() as u64, move |index| paths[index as usize].clone())
    }

    /// The pictures as a dataset, whose field `label` is the class's number.
    pub fn dataset(&self) -> Result<Dataset, Error> {
        let (mut remarks, root) = (Remarks::default(), path_key(&self.root));
        remarks.left_out(&root, &self.left_out);
        self.errors.iter().for_each(|failure| remarks.note(&failure.key, &failure.message));
        remarks.catalog.declare([(LABEL.into(), self.classes.clone())].into());
        if self.paths.is_empty() {
            return Err(remarks.nothing_found(&[root]));
        }
        let samples = self.paths.iter().zip(&self.labels).map(|(path, &label)| {
            let mut sample = Sample::at(Place::File(path.into()));
            sample.fields.insert(LABEL.into(), label.into());
            sample
        });
        Dataset::of_samples(samples, remarks, &DatasetOptions::default())
    }
}

/// One class among others may well be called `train`.
fn refuse_splits(root: &Path, folders: &[String]) -> Result<(), Error> {
    let named = Vec::from_iter(folders.iter().filter_map(|name| splits::named_by(name)));
    let distinct = HashSet::<_>::from_iter(&named).len();
    let holds_folders = |name: &String| {
        let inside = now(entries(&Stores::default(), &root.join(name), &mut LeftOut::default()));
        inside.is_ok_and(|found| !found.is_empty() && found.iter().all(|(_, it)| it.is_folder()))
    };
    let first = folders.iter().find(|name| splits::named_by(name) == Some("train"));
    let is_lone_split = folders.len() <= 2 && first.is_some_and(holds_folders);
    if !is_lone_split && (distinct < 2 || 2 * named.len() < folders.len()) {
        return Ok(());
    }
    let (root, one) = (path_key(root), first.unwrap_or(&folders[0]));
    Err(Error::Invalid(format!(
        "{root} holds splits, not classes: {}; open one of them, such as {root}/{one}",
        folders.join(", ")
    )))
}
