//! The layout of the hub's cache, which Python shares. No I/O.

use std::path::{Path, PathBuf};

use super::HubName;
use crate::store::Host;
use crate::store::names::is_word;

/// One change to the cache. Each makes the folders that it needs, and appears whole or not at all.
#[derive(Debug)]
pub(crate) enum Entry<'a> {
    File {
        path: PathBuf,
        bytes: &'a [u8],
    },
    /// A link to `target`, from the link's folder. Where there are no links, a file of `bytes`.
    Link {
        path: PathBuf,
        target: PathBuf,
        bytes: &'a [u8],
    },
}

/// One repository's folder of the cache.
pub(crate) struct Cache(PathBuf);

impl Cache {
    pub fn new(root: &Path, name: &HubName) -> Self {
        Self(root.join(format!("{}s--{}", name.kind, name.repository.replace('/', "--"))))
    }

    /// The commit that the name's revision was last seen at.
    pub fn commit(&self, name: &HubName, host: &mut impl Host) -> Option<String> {
        if is_commit(&name.revision) {
            return Some(name.revision.clone());
        }
        let text = String::from_utf8(host.read(&self.reference(name)).ok()?).ok()?;
        Some(text.trim().to_owned()).filter(|commit| is_word(commit))
    }

    /// Where the file is, if it was ever fetched.
    pub fn snapshot(&self, commit: &str, file: &HubName) -> PathBuf {
        self.0.join("snapshots").join(commit).join(&file.path)
    }

    /// What is there only if the hub said that the commit has no such file.
    pub(super) fn absence(&self, commit: &str, file: &HubName) -> PathBuf {
        self.0.join(".no_exist").join(commit).join(&file.path)
    }

    /// Records the file under its entity tag, or with `None` that there is no such file.
    pub(super) fn keep(
        &self,
        commit: &str,
        file: &HubName,
        found: Option<(&str, &[u8])>,
        host: &mut impl Host,
    ) {
        match found {
            Some((tag, bytes)) => {
                let blob = Path::new("blobs").join(tag);
                host.keep(Entry::File { path: self.0.join(&blob), bytes });
                let up = "../".repeat(file.path.split('/').count() + 1);
                let (path, target) = (self.snapshot(commit, file), Path::new(&up).join(blob));
                host.keep(Entry::Link { path, target, bytes });
            }
            None => host.keep(Entry::File { path: self.absence(commit, file), bytes: &[] }),
        }
    }

    /// Records the commit that the name's revision is at.
    pub(super) fn keep_commit(&self, commit: &str, name: &HubName, host: &mut impl Host) {
        if name.revision != commit {
            host.keep(Entry::File { path: self.reference(name), bytes: commit.as_bytes() });
        }
    }

    fn reference(&self, name: &HubName) -> PathBuf {
        self.0.join("refs").join(&name.revision)
    }
}

/// Whether the revision is one that never moves.
pub(super) fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}
