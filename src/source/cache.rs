//! The native host's side of the disk cache, and a look at what one holds.

use std::fs::{self, DirBuilder, DirEntry, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use super::host::Stores;
use crate::dataset::cache::{Disk, Held, Inventory, Keeper};
use crate::load::{Notice, clock};
use crate::store::machine::Machine;
use crate::{DatasetOptions, Error, Fault};

/// What a cache holds for this user.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheUse {
    /// Where its files are.
    pub folder: PathBuf,
    /// How many there are.
    pub files: u64,
    /// What they take on the disk.
    pub bytes: u64,
    /// The most that they may take, with the disk as full as it is now.
    pub limit: u64,
}

impl CacheUse {
    /// Looks over the cache that these options name.
    pub fn of(options: &DatasetOptions) -> Result<Self, Error> {
        let keeper = keeper(options).ok_or(Error::Invalid("there is no cache".into()))?;
        let (folder, inventory) = (keeper.folder.clone(), inventory(&keeper.folder));
        let files = inventory.files.len() as u64;
        Ok(Self { folder, files, bytes: inventory.bytes(), limit: keeper.limit(&inventory) })
    }

    /// Removes its files. A loader that is running fetches again what it needs.
    pub fn clear(&self) -> Result<(), Error> {
        inventory(&self.folder).files.iter().try_for_each(|file| {
            let path = self.folder.join(&file.name);
            match fs::remove_file(&path) {
                Err(why) if why.kind() != io::ErrorKind::NotFound => {
                    Err(Error::Io(format!("cannot remove {}: {why}", path.display())))
                }
                _ => Ok(()),
            }
        })
    }
}

pub(super) fn keeper(options: &DatasetOptions) -> Option<Arc<Keeper>> {
    Keeper::new(options, &Machine::default(), system::user()).map(Arc::new)
}

/// A file that is locked, so that a kill ends the claim too.
pub(super) struct Claim(Option<(PathBuf, File)>);

impl Disk for Stores {
    type Claim = Claim;

    fn keeper(&self) -> Option<&Keeper> {
        self.keeper.as_deref()
    }

    async fn make_private(&self, folder: &Path) -> Result<(), Fault> {
        folder.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(system::make_private(DirBuilder::new().recursive(true), folder)?)
    }

    async fn read_at(&self, file: &Path, range: Range<u64>) -> Vec<u8> {
        let read = || {
            let mut file = File::open(file)?;
            let len = file.metadata()?.len().min(range.end).saturating_sub(range.start);
            let mut bytes = Vec::with_capacity(len as usize);
            file.seek(SeekFrom::Start(range.start))?;
            file.take(len).read_to_end(&mut bytes).map(|_| bytes)
        };
        read().unwrap_or_default()
    }

    async fn write_at(&self, file: &Path, offset: u64, bytes: Vec<u8>) -> Result<(), Fault> {
        let mut file = open(file)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(file.write_all(&bytes)?)
    }

    async fn claim(&self, path: &Path, wait_ms: u64) -> Option<Claim> {
        let file = open(path).ok();
        if let Some(Err(TryLockError::WouldBlock)) = file.as_ref().map(File::try_lock) {
            clock::off_the_clock(|| clock::sleep(Duration::from_millis(wait_ms)));
            return None;
        }
        Some(Claim(file.map(|file| (path.into(), file))))
    }

    async fn release(&self, Claim(held): Claim) {
        held.map(|(path, _file)| fs::remove_file(path));
    }

    async fn inventory(&self, folder: &Path) -> Inventory {
        inventory(folder)
    }

    async fn remove(&self, files: Vec<PathBuf>) {
        files.into_iter().for_each(|file| drop(fs::remove_file(file)));
    }

    async fn warn(&self, line: String) {
        drop(Notice(line));
    }
}

fn open(path: &Path) -> io::Result<File> {
    system::for_its_owner(File::options().write(true).create(true).truncate(false)).open(path)
}

fn inventory(folder: &Path) -> Inventory {
    let held = |entry: DirEntry| {
        let about = entry.metadata().ok().filter(|about| about.is_file())?;
        let used = about.accessed().ok().max(about.modified().ok())?;
        let used = used.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        Some(Held {
            name: entry.file_name().into_string().ok()?,
            bytes: system::taken(&about),
            used,
        })
    };
    let files = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(held).collect();
    Inventory { files, free: folder.ancestors().find_map(system::free_bytes) }
}

#[cfg(unix)]
mod system {
    use std::fs::{self, DirBuilder, Metadata, OpenOptions};
    use std::io;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
    use std::path::Path;

    pub fn user() -> u32 {
        rustix::process::geteuid().as_raw()
    }

    pub fn make_private(builder: &mut DirBuilder, folder: &Path) -> io::Result<()> {
        builder.mode(0o700).create(folder)?;
        let found = fs::symlink_metadata(folder)?;
        let is_private = found.uid() == user() && found.mode() & 0o077 == 0;
        is_private.then_some(()).ok_or_else(|| io::Error::other("other users can reach it"))
    }

    pub fn for_its_owner(options: &mut OpenOptions) -> &mut OpenOptions {
        options.mode(0o600)
    }

    pub fn taken(file: &Metadata) -> u64 {
        file.blocks() * 512
    }

    pub fn free_bytes(folder: &Path) -> Option<u64> {
        rustix::fs::statvfs(folder).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
    }
}

/// On Windows, a folder has the rights of its parent, and a user's home is private.
#[cfg(not(unix))]
mod system {
    use std::fs::{DirBuilder, Metadata, OpenOptions};
    use std::io;
    use std::path::Path;

    pub fn user() -> u32 {
        0
    }

    pub fn make_private(builder: &mut DirBuilder, folder: &Path) -> io::Result<()> {
        builder.create(folder)
    }

    pub fn for_its_owner(options: &mut OpenOptions) -> &mut OpenOptions {
        options
    }

    pub fn taken(file: &Metadata) -> u64 {
        file.len()
    }

    pub fn free_bytes(_: &Path) -> Option<u64> {
        None
    }
}
