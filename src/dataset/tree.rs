//! All the files under a folder, local or remote, for rules that must see them at once.

use std::collections::HashMap;

use super::host::Host;
use super::names::LeftOut;
use super::walk::Walker;
use crate::store::key::path_key;
use crate::{Failure, Location};

pub(super) struct Tree {
    pub root: Location,
    /// From the root, in byte order, without the hidden ones.
    pub paths: Vec<String>,
    /// The files whose paths are not UTF-8, and so cannot be joined to the root again.
    odd: HashMap<String, Location>,
    /// The folders that could not be listed.
    pub failures: Vec<Failure>,
    pub left_out: LeftOut,
}

impl Tree {
    pub fn of_remote(root: &Location, mut paths: Vec<String>) -> Self {
        let mut left_out = LeftOut::default();
        let is_hidden = |path: &mut String| path.split('/').any(|part| part.starts_with('.'));
        paths.extract_if(.., is_hidden).for_each(|_| left_out.add_hidden());
        Self { root: root.clone(), paths, odd: HashMap::new(), failures: Vec::new(), left_out }
    }

    pub async fn of_local(host: &impl Host, root: &Location) -> Self {
        let (mut tree, path) = (Self::of_remote(root, Vec::new()), root.as_path());
        let Some(path) = path else { return tree };
        let start = if path.as_os_str().is_empty() { ".".as_ref() } else { path };
        let mut walker = Walker::new(start.into());
        while let Some(found) = walker.next(host).await {
            let Ok(file) = found.map_err(|failure| tree.failures.push(failure)) else { continue };
            let below = file.strip_prefix(start).unwrap_or(&file);
            if below.to_str().is_none() {
                tree.odd.insert(path_key(below), path.join(below).into());
            }
            tree.paths.push(path_key(below));
        }
        Self { left_out: walker.left_out, ..tree }
    }

    pub fn locate(&self, path: &str) -> Location {
        self.odd.get(path).cloned().unwrap_or_else(|| self.root.join(path))
    }
}
