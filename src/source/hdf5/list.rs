//! Walks a file's groups.

use std::collections::HashSet;

use hdf5::{Group, IndexType, IterationOrder, LinkType};
use hdf5_sys::h5i::H5I_type_t;

use super::{File, explain, ffi};
use crate::Error;

/// A name in a file that is not a group's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The path from the root, without a leading slash.
    pub name: String,
    /// Whether it is a soft link: a second name for a dataset or group, which may not exist.
    pub is_soft_link: bool,
}

impl File {
    /// The path of every dataset, in byte order. Links to other files are followed; soft links,
    /// which only repeat datasets, are left out.
    pub fn names(&self) -> Result<Vec<String>, Error> {
        let entries = self.entries()?.into_iter();
        Ok(entries.filter(|entry| !entry.is_soft_link).map(|entry| entry.name).collect())
    }

    /// Every dataset and soft link, in byte order. A name that does not open is listed too, so
    /// that loading it says why.
    pub fn entries(&self) -> Result<Vec<Entry>, Error> {
        let mut walk = Walk::default();
        walk.pending.push((Group::clone(&self.handle), String::new()));
        while let Some((group, prefix)) = walk.pending.pop() {
            walk.visit(group, &prefix).map_err(|error| {
                let (path, cause) = (self.path.display(), explain::cause(&error));
                Error::Io(format!("{path}: cannot list the group /{prefix}: {cause}"))
            })?;
        }
        walk.entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(walk.entries)
    }
}

#[derive(Default)]
struct Walk {
    entries: Vec<Entry>,
    /// Links yet to follow: the group that holds each, and its path.
    pending: Vec<(Group, String)>,
    /// The groups visited, by file and address. Links can form a loop.
    seen: HashSet<(String, String)>,
}

impl Walk {
    /// Lists the group at `path`, whose last part is a link in `parent`.
    fn visit(&mut self, parent: Group, prefix: &str) -> hdf5::Result<()> {
        let name = prefix.rsplit('/').nth(1).unwrap_or(".");
        let group = parent.group(name)?;
        // A token has no `Hash`, and a file's number changes each time a link reopens it.
        let file = group.filename();
        let file = std::fs::canonicalize(&file).map_or(file, |path| path.display().to_string());
        if !self.seen.insert((file, format!("{:?}", group.loc_info()?.token))) {
            return Ok(());
        }
        // Backwards, so that a group with two names is listed under the first.
        let mut links = group.links(IndexType::Name, IterationOrder::Native)?;
        links.sort_unstable_by(|a, b| b.0.cmp(&a.0));
        for (name, link) in links {
            let is_soft_link = link.link_type == LinkType::Soft;
            let object = (!is_soft_link).then(|| ffi::open_object(&group, &name).ok()).flatten();
            match object.map(|object| object.id_type()) {
                Some(H5I_type_t::H5I_GROUP) => {
                    self.pending.push((group.clone(), format!("{prefix}{name}/")));
                }
                Some(H5I_type_t::H5I_DATATYPE) => {}
                _ => self.entries.push(Entry { name: format!("{prefix}{name}"), is_soft_link }),
            }
        }
        Ok(())
    }
}
