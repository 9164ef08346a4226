//! The files under a local folder, in an order that is the same on every machine.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::host::{Host, Node};
use super::names::{Content, LeftOut, extension, has_image_extension};
use crate::store::key::path_key;
use crate::{Failure, Fault, Kind, Stage};

/// How many folders may lie one inside another.
const MAX_DEPTH: usize = 1024;
/// How often links may lead to one folder. Without it, a few links make paths without number.
const MAX_VISITS: u32 = 100;

/// A walk under way. It holds the names in one folder per level.
#[derive(Debug)]
pub(crate) struct Walker {
    root: Option<PathBuf>,
    open: Vec<Folder>,
    /// How often links have led to each folder.
    visits: HashMap<PathBuf, u32>,
    pub left_out: LeftOut,
}

#[derive(Debug)]
struct Folder {
    path: PathBuf,
    /// `path` with its links resolved.
    real: PathBuf,
    entries: std::vec::IntoIter<(OsString, Entry)>,
}

/// What a name in a folder is to the walk.
#[derive(Debug)]
pub(crate) enum Entry {
    File,
    Folder,
    LinkedFolder,
    /// A link that leads nowhere, and may have led to a folder of pictures.
    LostFolder(Box<Fault>),
    Special,
}

impl Walker {
    pub fn new(root: PathBuf) -> Self {
        Self { root: Some(root), open: vec![], visits: HashMap::new(), left_out: <_>::default() }
    }

    /// The next file that is not hidden, whatever its extension.
    pub async fn next(&mut self, host: &impl Host) -> Option<Result<PathBuf, Failure>> {
        loop {
            let (path, entry) = self.next_entry()?;
            let entered = match entry {
                Entry::File => return Some(Ok(path)),
                Entry::Folder => self.enter(host, &path, self.real_child(&path)).await,
                Entry::LinkedFolder => self.follow(host, &path).await,
                Entry::LostFolder(fault) => Err(*fault),
                Entry::Special if has_image_extension(&path) => {
                    let why = "a pipe, socket or device, not a regular file";
                    Err(Fault::new(Stage::Read, why).of(Kind::Unsupported))
                }
                Entry::Special => {
                    self.leave_out(&path);
                    continue;
                }
            };
            if let Err(fault) = entered {
                return Some(Err(Failure::new(path_key(path), fault)));
            }
        }
    }

    pub fn leave_out(&mut self, path: &Path) {
        self.left_out.add(&path.file_name().unwrap_or_default().to_string_lossy());
    }

    fn next_entry(&mut self) -> Option<(PathBuf, Entry)> {
        if let Some(root) = self.root.take() {
            return Some((root, Entry::LinkedFolder));
        }
        loop {
            let folder = self.open.last_mut()?;
            if let Some((name, entry)) = folder.entries.next() {
                return Some((folder.path.join(name), entry));
            }
            self.open.pop();
        }
    }

    fn real_child(&self, path: &Path) -> PathBuf {
        let parent = self.open.last().expect("a folder is open");
        parent.real.join(path.file_name().unwrap_or_default())
    }

    async fn follow(&mut self, host: &impl Host, link: &Path) -> Result<(), Fault> {
        // Some network drives cannot resolve a path. A loop there ends at the system's own limit.
        let real = host.resolve(link).await.unwrap_or_else(|_| link.to_owned());
        if self.open.iter().any(|folder| folder.real.starts_with(&real)) {
            return Ok(());
        }
        let visits = self.visits.entry(real.clone()).or_default();
        *visits = visits.saturating_add(1);
        match visits.saturating_sub(MAX_VISITS) {
            0 => self.enter(host, link, real).await,
            1 => {
                let why = format!(
                    "links lead to {} more than {MAX_VISITS} times, which is the limit; this and \
                     later ones are not followed",
                    path_key(real)
                );
                Err(Fault::new(Stage::Limits, why))
            }
            _ => Ok(()),
        }
    }

    async fn enter(&mut self, host: &impl Host, path: &Path, real: PathBuf) -> Result<(), Fault> {
        if self.open.len() > MAX_DEPTH {
            let why = format!("the folder lies more than {MAX_DEPTH} deep, which is the limit");
            return Err(Fault::new(Stage::Limits, why));
        }
        let entries = entries(host, path, &mut self.left_out).await;
        let mut entries = entries.map_err(|fault| fault.within("cannot list the folder"))?;
        entries.sort_unstable_by(|a, b| path_bytes(a).cmp(path_bytes(b)));
        self.open.push(Folder { path: path.to_owned(), real, entries: entries.into_iter() });
        Ok(())
    }
}

/// What is in one folder and is not hidden, in any order.
pub(crate) async fn entries(
    host: &impl Host,
    folder: &Path,
    left_out: &mut LeftOut,
) -> Result<Vec<(OsString, Entry)>, Fault> {
    let mut entries = Vec::new();
    for (name, node) in host.entries(folder).await? {
        if name.as_encoded_bytes().starts_with(b".") {
            left_out.add_hidden();
            continue;
        }
        let entry = match node {
            Node::File => Entry::File,
            Node::Folder => Entry::Folder,
            Node::Special => Entry::Special,
            Node::Link => match host.node(&folder.join(&name)).await {
                Ok(Node::File) => Entry::File,
                Ok(Node::Folder) => Entry::LinkedFolder,
                Ok(_) => Entry::Special,
                // A file is one whose load says what is wrong.
                Err(_) if Content::of(extension(&name.to_string_lossy())) != Content::Unknown => {
                    Entry::File
                }
                Err(fault) => Entry::LostFolder(fault.within("a broken link").into()),
            },
        };
        entries.push((name, entry));
    }
    Ok(entries)
}

impl Entry {
    pub fn is_folder(&self) -> bool {
        !matches!(self, Self::File | Self::Special)
    }
}

/// A folder sorts as the paths inside it do.
fn path_bytes((name, entry): &(OsString, Entry)) -> impl Iterator<Item = &u8> {
    name.as_encoded_bytes().iter().chain(entry.is_folder().then_some(&b'/'))
}
