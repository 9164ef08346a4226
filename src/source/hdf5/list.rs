//! Walks a file's groups: each is read once, and then listed under every name that it has.

use std::collections::HashMap;

use hdf5::{Group, IndexType, IterationOrder, LinkType};
use hdf5_sys::h5i::H5I_type_t;

use super::{File, explain, ffi};
use crate::Error;

/// Groups that each link twice to the next have more paths than could ever be listed.
const MAX_REPEATED_NAMES: usize = 1_000_000;

/// A name in a file, other than that of a group whose contents are listed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The path from the root, without a leading slash.
    pub name: String,
    /// Whether it is a soft link: a second name for a dataset or group, which may not exist.
    pub is_soft_link: bool,
    /// Whether it is a link back to a group that holds it.
    pub is_loop: bool,
}

impl Entry {
    /// Whether [`File::names`] has it.
    pub fn is_dataset(&self) -> bool {
        !self.is_soft_link && !self.is_loop
    }
}

impl File {
    /// Every path to a dataset, in byte order. Hard links and links to other files are followed;
    /// soft links and loops, which only repeat datasets, are left out.
    pub fn names(&self) -> Result<Vec<String>, Error> {
        Ok(self.entries()?.into_iter().filter(Entry::is_dataset).map(|entry| entry.name).collect())
    }

    /// Every dataset, soft link and loop, in byte order. A name that does not open is listed too,
    /// so that loading it says why.
    pub fn entries(&self) -> Result<Vec<Entry>, Error> {
        let listed = Groups::read(&self.handle).and_then(|groups| groups.entries());
        let mut entries =
            listed.map_err(|why| Error::Io(format!("{}: {why}", self.path.display())))?;
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }
}

enum Target {
    Dataset,
    SoftLink,
    Group(usize),
}

/// Each group's links. The root is group 0.
#[derive(Default)]
struct Groups {
    links: Vec<Vec<(String, Target)>>,
    /// Each group's number, by file and address.
    numbers: HashMap<(String, String), usize>,
    /// Groups yet to read: the number, the group that holds it, its name there, and its path.
    pending: Vec<(usize, Group, String, String)>,
}

impl Groups {
    fn read(root: &Group) -> Result<Self, String> {
        let unlisted = |path: &str, error| {
            format!("cannot list the group /{path}: {}", explain::cause(&error))
        };
        let mut groups = Self::default();
        groups.number(root, ".", String::new()).map_err(|error| unlisted("", error))?;
        while let Some((number, parent, name, path)) = groups.pending.pop() {
            let links = parent.group(&name).and_then(|group| groups.links_of(&group, &path));
            groups.links[number] = links.map_err(|error| unlisted(&path, error))?;
        }
        Ok(groups)
    }

    fn number(&mut self, parent: &Group, name: &str, path: String) -> hdf5::Result<usize> {
        let group = parent.group(name)?;
        // A token has no `Hash`, and a file's number changes each time a link reopens it.
        let file = group.filename();
        let file = std::fs::canonicalize(&file).map_or(file, |path| path.display().to_string());
        let address = format!("{:?}", group.loc_info()?.token);
        Ok(*self.numbers.entry((file, address)).or_insert_with(|| {
            self.pending.push((self.links.len(), parent.clone(), name.into(), path));
            self.links.push(Vec::new());
            self.links.len() - 1
        }))
    }

    fn links_of(&mut self, group: &Group, path: &str) -> hdf5::Result<Vec<(String, Target)>> {
        let mut links = Vec::new();
        for (name, link) in group.links(IndexType::Name, IterationOrder::Native)? {
            let target = match link.link_type {
                LinkType::Soft => Target::SoftLink,
                _ => match ffi::open_object(group, &name).map(|object| object.id_type()) {
                    Ok(H5I_type_t::H5I_GROUP) => {
                        Target::Group(self.number(group, &name, format!("{path}{name}/"))?)
                    }
                    Ok(H5I_type_t::H5I_DATATYPE) => continue,
                    _ => Target::Dataset,
                },
            };
            links.push((name, target));
        }
        Ok(links)
    }

    fn entries(&self) -> Result<Vec<Entry>, String> {
        let mut allowed = self.links.iter().map(Vec::len).sum::<usize>() + MAX_REPEATED_NAMES;
        let (mut entries, mut path) = (Vec::new(), String::new());
        // The groups on the way to `path`: each one's number, path length and remaining links.
        let mut way = vec![(0, 0, self.links[0].iter())];
        let mut is_on_way = vec![false; self.links.len()];
        is_on_way[0] = true;
        while let Some((number, prefix, links)) = way.last_mut() {
            let Some((name, target)) = links.next() else {
                is_on_way[*number] = false;
                way.pop();
                continue;
            };
            allowed = allowed.checked_sub(1).ok_or_else(|| {
                format!("its linked groups repeat more than {MAX_REPEATED_NAMES} names")
            })?;
            path.replace_range(*prefix.., name);
            match *target {
                Target::Group(inner) if !is_on_way[inner] => {
                    path.push('/');
                    is_on_way[inner] = true;
                    way.push((inner, path.len(), self.links[inner].iter()));
                }
                _ => entries.push(Entry {
                    name: path.clone(),
                    is_soft_link: matches!(target, Target::SoftLink),
                    is_loop: matches!(target, Target::Group(_)),
                }),
            }
        }
        Ok(entries)
    }
}
