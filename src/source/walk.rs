//! The image files under a folder, as an iterator.

use std::path::PathBuf;

use super::host::{Stores, now};
use crate::dataset::walk::Walker;
use crate::{Failure, LeftOut, has_image_extension};

/// The files with image extensions under `folder`, in the byte order of their paths.
///
/// Hidden files and folders are left out. Links are followed, but not back to a folder that holds
/// them. A folder that cannot be listed, a broken link that may have led to one, or a pipe or device
/// named like an image, is a [`Failure`], and the walk goes on.
///
/// ```
/// let paths = patchfeed::walk("samples").collect::<Result<Vec<_>, _>>()?;
/// assert!(paths[0].ends_with("aurora-p3.jpg"));
/// # Ok::<(), patchfeed::Failure>(())
/// ```
pub fn walk(folder: impl Into<PathBuf>) -> Walk {
    Walk(Walker::new(folder.into()))
}

/// The iterator that [`walk`] returns. It holds the names in one folder per level.
#[derive(Debug)]
pub struct Walk(Walker);

impl Walk {
    /// The files that it has passed over so far.
    pub fn left_out(&self) -> &LeftOut {
        &self.0.left_out
    }
}

impl Iterator for Walk {
    type Item = Result<PathBuf, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match now(self.0.next(&Stores::default()))? {
                Ok(path) if !has_image_extension(&path) => self.0.leave_out(&path),
                found => return Some(found),
            }
        }
    }
}
