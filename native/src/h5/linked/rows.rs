//! The rows of a `FILE::DATASET` input.

use std::path::{Path, PathBuf};

use patchfeed::hdf5::{File, Key, Reader};
use patchfeed::{Draw, Fault, ImageWorker, Patches, Stage};

/// The number of pictures in the dataset.
pub fn count_rows(file: &Path, dataset: &str) -> Result<u64, Fault> {
    open(file)?.count_pictures(dataset)
}

/// One worker's open file.
#[derive(Default)]
pub struct RowReader {
    open: Option<(PathBuf, Reader)>,
}

impl RowReader {
    /// Loads the picture in one row.
    pub fn load(
        &mut self,
        worker: &mut ImageWorker,
        file: &Path,
        dataset: &str,
        row: u64,
        draw: Draw,
    ) -> Result<Patches, Fault> {
        let reader = match &mut self.open {
            Some((path, reader)) if path == file => reader,
            other => &mut other.insert((file.into(), open(file)?.reader())).1,
        };
        reader.read_picture(&Key::row(dataset, row), worker, draw)
    }
}

fn open(file: &Path) -> Result<File, Fault> {
    File::open(file).map_err(|error| Fault::new(Stage::Read, error))
}
