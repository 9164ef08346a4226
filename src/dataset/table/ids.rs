//! Tables of ids, as Kaggle's are: `7` stands for `train/7.jpg`, somewhere below the table.

use std::collections::HashMap;

use super::at_path;
use crate::dataset::host::{Host, Node};
use crate::dataset::names::{file_name, has_image_extension};
use crate::dataset::pattern::can_list;
use crate::dataset::tree::Tree;
use crate::{Fault, Kind, Location, Stage};

/// Finds the picture that each cell of one table means.
pub(in crate::dataset) struct Ids<'a> {
    table: &'a Location,
    /// Whether a cell may be an id at all.
    allowed: bool,
    /// Whether pictures lie beside the table, so that a file's bare name is its path.
    has_neighbours: bool,
    /// Made when the first cell is no file's path.
    index: Option<Result<Index, Fault>>,
}

/// The pictures below the table, by their file names without the extension.
struct Index {
    tree: Tree,
    by_stem: HashMap<String, Vec<usize>>,
    has_neighbours: bool,
}

impl<'a> Ids<'a> {
    /// Only a column that the caller `named` can hold ids.
    pub fn new(table: &'a Location, named: bool) -> Self {
        Self { table, allowed: named && can_list(table), has_neighbours: false, index: None }
    }

    pub async fn find(&mut self, host: &impl Host, cell: &str) -> Result<Location, Fault> {
        let (file, id) = (at_path(host, self.table, cell).await?, cell.trim().replace('\\', "/"));
        let is_name = has_image_extension(&id);
        let is_path = id.contains(':') || is_name && (id.contains('/') || self.has_neighbours);
        if is_path || !self.allowed {
            return Ok(file);
        } else if let Some(path) = file.as_path()
            && host.node(path).await == Ok(Node::File)
        {
            self.has_neighbours |= is_name;
            return Ok(file);
        }
        if self.index.is_none() {
            self.index = Some(Index::of(host, &self.table.parent()).await);
        }
        let index =
            self.index.as_ref().expect("it was just made").as_ref().map_err(Fault::clone)?;
        let has = |path: &str| index.tree.paths.binary_search_by(|it| (**it).cmp(path)).is_ok();
        // A neighbour that is missing must not load as another folder's picture of that name.
        if is_name && index.has_neighbours || has(&id) {
            return Ok(file);
        }
        let found = index.matches(&id, is_name);
        let (kind, why) = match found[..] {
            [only] => return Ok(index.tree.locate(only)),
            [] if is_name => return Ok(file),
            [] => (Kind::NotFound, format!("no picture below the table has the id {id}")),
            [one, other, ..] => {
                let count = found.len();
                (Kind::Other, format!("the id {id} fits {count} files, such as {one} and {other}"))
            }
        };
        Err(Fault::new(Stage::Read, why).of(kind))
    }
}

impl Index {
    async fn of(host: &impl Host, folder: &Location) -> Result<Self, Fault> {
        let tree = match folder.as_url() {
            Some(_) => Tree::of_remote(folder, host.list(folder).await?),
            None => Tree::of_local(host, folder).await,
        };
        let (mut by_stem, mut has_neighbours) = (HashMap::<_, Vec<_>>::new(), false);
        for (at, path) in tree.paths.iter().enumerate().filter(|(_, it)| has_image_extension(it)) {
            by_stem.entry(stem(file_name(path)).into()).or_default().push(at);
            has_neighbours |= !path.contains('/');
        }
        Ok(Self { tree, by_stem, has_neighbours })
    }

    /// The paths that end with the id, which `is_name` if it has its extension.
    fn matches(&self, id: &str, is_name: bool) -> Vec<&str> {
        let alike = self.by_stem.get(file_name(if is_name { stem(id) } else { id }));
        let fits = |path: &&str| {
            let above = if is_name { path } else { stem(path) }.strip_suffix(id);
            above.is_some_and(|above| above.is_empty() || above.ends_with('/'))
        };
        alike.into_iter().flatten().map(|&at| &*self.tree.paths[at]).filter(fits).collect()
    }
}

/// A picture's path without its extension.
fn stem(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(stem, _)| stem)
}
