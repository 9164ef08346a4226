//! An open file, and the source from its keys to arrays.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use hdf5::MinorErrorCode;
use hdf5::file::{FileAccessBuilder, MetadataCacheConfig};

use super::dataset::Dataset;
use super::direct::Direct;
use super::{Info, Key, Reader, explain};
use crate::{Array, Draw, Error, Fault, Kind, Load, Stage, WorkerInfo};

/// An HDF5 file, open read-only, and a source from [`Key`] to [`Array`].
///
/// Clones share the file. It closes when the last clone, reader or pool is dropped.
#[derive(Clone)]
pub struct File {
    pub(super) handle: hdf5::File,
    pub(super) direct: Option<Arc<Direct>>,
    pub(super) path: PathBuf,
    pub(super) max_array_bytes: u64,
}

impl File {
    /// The default of [`max_array_bytes`](Self::max_array_bytes): 4 GiB.
    pub const DEFAULT_MAX_ARRAY_BYTES: u64 = 4 << 30;

    /// Opens the file. No key is looked at yet.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::open_for_item(path)
            .map_err(|it| Error::Io(format!("{}: {}", path.display(), it.message)))
    }

    /// As [`open`](Self::open), where a failure is one item's.
    pub(crate) fn open_for_item(path: &Path) -> Result<Self, Fault> {
        // libhdf5 would wait on a pipe for ever, holding its lock.
        if !fs::metadata(path)?.is_file() {
            return Err(Fault::new(Stage::Read, "not a regular file").of(Kind::Unsupported));
        }
        let plain = fs::File::open(path)?;
        let handle = open(path).map_err(|error| explain::unopened(&error))?;
        let direct = Direct::new(plain, &handle).map(Arc::new);
        Ok(Self {
            handle,
            direct,
            path: path.into(),
            max_array_bytes: Self::DEFAULT_MAX_ARRAY_BYTES,
        })
    }

    /// Refuses a key whose array, or one of whose compressed chunks, declares more bytes than this.
    #[must_use]
    pub fn max_array_bytes(self, max_array_bytes: u64) -> Self {
        Self { max_array_bytes, ..self }
    }

    /// How the dataset `name` is declared and stored. None of its data is read.
    pub fn info(&self, name: &str) -> Result<Info, Fault> {
        Dataset::open(self, name).map(Dataset::info)
    }

    /// A reader for the caller's own thread.
    pub fn reader(&self) -> Reader {
        Reader::new(self.clone())
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("File").field(&self.path).finish()
    }
}

impl Load for File {
    type Key = Key;
    type Item = Array;
    type State = Reader;

    fn start(&self, _: WorkerInfo) -> Result<Reader, Fault> {
        Ok(self.reader())
    }

    fn load(&self, reader: &mut Reader, key: &Key, _: Draw) -> Result<Array, Fault> {
        reader.read(key)
    }

    fn name(&self, key: &Key) -> String {
        key.to_string()
    }
}

fn open(path: &Path) -> hdf5::Result<hdf5::File> {
    let attempt = |tuned: bool, locking: bool| {
        let mut options = hdf5::File::with_options();
        if tuned {
            tune(options.access_plist());
        }
        if !locking {
            options.access_plist().file_locking(false);
        }
        options.open(path)
    };
    attempt(true, true).or_else(|error| {
        if explain::is_being_written(&error) {
            return Err(error);
        }
        // Some read-only and network storage has no locks.
        let locking = !error.contains_minor(MinorErrorCode::CantLockFile);
        // libhdf5 refuses the tuning if it was built for MPI, or has this file open without it.
        attempt(true, locking).or_else(|_| attempt(false, locking))
    })
}

/// Keeps a large group's index in the cache, and the datasets that have been read out of it.
///
/// In the oldest format, which is h5py's default, all of a group's names are one cache entry. When
/// that outgrows the cache, every look-up reads all of them again.
fn tune(access: &mut FileAccessBuilder) {
    let cache = MetadataCacheConfig {
        initial_size: 32 << 20,
        min_size: 32 << 20,
        max_size: 128 << 20,
        ..MetadataCacheConfig::default()
    };
    access.mdc_config(&cache).evict_on_close(true);
}
