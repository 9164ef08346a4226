//! The dataset that has one subfolder per class.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::host::{Stores, now};
use super::{path_key, walk};
use crate::dataset::walk::entries;
use crate::{Error, Failure, LeftOut, Order};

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
        let classes = names.iter().map(path_key).collect();
        Ok(Self { classes, paths: paths.into(), labels, errors, left_out })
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
}
