//! Answers the rules of datasets from the stores, on the calling thread.

use std::ffi::OsString;
use std::fs::{self, FileType};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use crate::dataset::{Host, Node};
use crate::load::retrying;
use crate::{Fault, Location, StoredFile};

/// The native host. It blocks, so its futures are ready when first polled.
pub(super) struct Stores;

impl Host for Stores {
    async fn open(&self, location: &Location) -> Result<StoredFile, Fault> {
        retrying(|| location.open())
    }

    async fn read(&self, file: &StoredFile, range: Range<u64>) -> Result<Vec<u8>, Fault> {
        retrying(|| file.read(range.clone(), u64::MAX))
    }

    async fn node(&self, path: &Path) -> Result<Node, Fault> {
        Ok(node(fs::metadata(path)?.file_type()))
    }

    async fn entries(&self, folder: &Path) -> Result<Vec<(OsString, Node)>, Fault> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            // One whose type is withheld is looked at again, as a link is, and fails with the cause.
            entries.push((entry.file_name(), entry.file_type().map_or(Node::Link, node)));
        }
        Ok(entries)
    }

    async fn resolve(&self, path: &Path) -> Result<PathBuf, Fault> {
        Ok(fs::canonicalize(path)?)
    }
}

fn node(file_type: FileType) -> Node {
    match file_type {
        _ if file_type.is_file() => Node::File,
        _ if file_type.is_dir() => Node::Folder,
        _ if file_type.is_symlink() => Node::Link,
        _ => Node::Special,
    }
}

/// Runs a rule whose host is [`Stores`].
pub(super) fn now<T>(rule: impl Future<Output = T>) -> T {
    match pin!(rule).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("the native host never waits"),
    }
}
