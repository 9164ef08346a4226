//! Finds the image files under a folder, in an order that is the same on every machine.

use std::ffi::OsStr;
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use super::path_key;
use crate::{Failure, Fault, Stage};

/// The last four cannot be decoded. They are found so that they are reported, not lost.
const EXTENSIONS: [&str; 15] = [
    "jpg", "jpeg", "jpe", "jfif", "png", "apng", "webp", "gif", "bmp", "tif", "tiff", "heic",
    "heif", "avif", "jxl",
];

/// Whether the name ends as an image file's does, in any letter case.
pub fn has_image_extension(path: impl AsRef<Path>) -> bool {
    let extension = path.as_ref().extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// The files with image extensions under `folder`, in the byte order of their paths.
///
/// Hidden files and folders are left out. Links are followed, but not back to a folder that holds
/// them. A folder that cannot be listed, or a pipe or device named like an image, is a [`Failure`],
/// and the walk goes on.
///
/// ```
/// let paths = patchfeed::walk("samples").collect::<Result<Vec<_>, _>>()?;
/// assert!(paths[0].ends_with("aurora-p3.jpg"));
/// # Ok::<(), patchfeed::Failure>(())
/// ```
pub fn walk(folder: impl Into<PathBuf>) -> Walk {
    Walk { root: Some(folder.into()), open: Vec::new() }
}

/// The iterator that [`walk`] returns. It holds the names in one folder per level.
#[derive(Debug)]
pub struct Walk {
    root: Option<PathBuf>,
    open: Vec<Folder>,
}

#[derive(Debug)]
struct Folder {
    path: PathBuf,
    /// `path` with its links resolved.
    real: PathBuf,
    entries: std::vec::IntoIter<Entry>,
}

#[derive(Debug)]
struct Entry {
    name: Box<OsStr>,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    File,
    Folder,
    Special,
}

impl Iterator for Walk {
    type Item = Result<PathBuf, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (path, kind) = self.next_entry()?;
            let why = match kind {
                Kind::File => return Some(Ok(path)),
                Kind::Special => "a pipe, socket or device, not a regular file".to_owned(),
                Kind::Folder => match self.enter(&path) {
                    Ok(()) => continue,
                    Err(error) => format!("cannot list the folder: {error}"),
                },
            };
            return Some(Err(Failure::new(path_key(path), Fault::new(Stage::Read, why))));
        }
    }
}

impl Walk {
    fn next_entry(&mut self) -> Option<(PathBuf, Kind)> {
        if let Some(root) = self.root.take() {
            return Some((root, Kind::Folder));
        }
        loop {
            let folder = self.open.last_mut()?;
            if let Some(Entry { name, kind }) = folder.entries.next() {
                return Some((folder.path.join(&*name), kind));
            }
            self.open.pop();
        }
    }

    fn enter(&mut self, path: &Path) -> io::Result<()> {
        // Some network drives cannot resolve a path. A loop there ends at the system's own limit.
        let real = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if self.open.iter().any(|folder| folder.real.starts_with(&real)) {
            return Ok(());
        }
        let mut entries = Vec::new();
        for found in fs::read_dir(path)? {
            entries.extend(Entry::new(&found?));
        }
        entries.sort_unstable_by(|a, b| a.path_bytes().cmp(b.path_bytes()));
        self.open.push(Folder { path: path.to_owned(), real, entries: entries.into_iter() });
        Ok(())
    }
}

impl Entry {
    fn new(found: &DirEntry) -> Option<Self> {
        let name = found.file_name().into_boxed_os_str();
        if name.as_encoded_bytes().starts_with(b".") {
            return None;
        }
        let file_type = found.file_type().and_then(|own| match own.is_symlink() {
            true => fs::metadata(found.path()).map(|target| target.file_type()),
            false => Ok(own),
        });
        let kind = match file_type {
            Ok(file_type) if file_type.is_dir() => Kind::Folder,
            // It may be a folder of pictures, so it must not vanish. Listing it gives the cause.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                if has_image_extension(&*name) { Kind::File } else { Kind::Folder }
            }
            _ if !has_image_extension(&*name) => return None,
            Ok(file_type) if !file_type.is_file() => Kind::Special,
            // A broken link is a file whose load says what is wrong.
            _ => Kind::File,
        };
        Some(Self { name, kind })
    }

    /// A folder sorts as the paths inside it do.
    fn path_bytes(&self) -> impl Iterator<Item = &u8> {
        self.name.as_encoded_bytes().iter().chain((self.kind == Kind::Folder).then_some(&b'/'))
    }
}
