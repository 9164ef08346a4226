//! Writes the files that the tests read.

use std::path::PathBuf;

use hdf5::plist::DatasetCreate;
use hdf5::{Dataset, Dataspace, H5Type};
use hdf5_sys::h5i::hid_t;
use hdf5_sys::h5p::H5P_DEFAULT;
use patchfeed::hdf5::{File, Key};
use patchfeed::{Array, Fault};
use tempfile::TempDir;

pub struct Fixture {
    pub path: PathBuf,
    pub folder: TempDir,
}

impl Fixture {
    pub fn new(write: impl FnOnce(&hdf5::File)) -> Self {
        Self::with(&hdf5::File::with_options(), write)
    }

    pub fn with(options: &hdf5::FileBuilder, write: impl FnOnce(&hdf5::File)) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("test.h5");
        write(&options.create(&path).unwrap());
        Self { path, folder }
    }

    pub fn open(&self) -> File {
        File::open(&self.path).unwrap()
    }

    pub fn read(&self, key: impl Into<Key>) -> Result<Array, Fault> {
        self.open().reader().read(&key.into())
    }

    pub fn edit(&self, edit: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = std::fs::read(&self.path).unwrap();
        edit(&mut bytes);
        std::fs::write(&self.path, bytes).unwrap();
    }
}

pub fn put<T: H5Type>(file: &hdf5::File, name: &str, values: &[T]) -> Dataset {
    file.new_dataset_builder().with_data(values).create(name).unwrap()
}

/// A dataset whose stored type is one that the `hdf5` crate cannot name.
#[allow(unsafe_code)]
pub fn create_as(
    file: &hdf5::File,
    name: &str,
    stored: hid_t,
    len: impl Into<hdf5::Extents>,
    how: &DatasetCreate,
) -> Dataset {
    let (name, space) = (std::ffi::CString::new(name).unwrap(), Dataspace::try_new(len).unwrap());
    // SAFETY: The lock is held, the ids are open, and nothing else owns the new one.
    hdf5::sync::sync(|| unsafe {
        let (at, plain) = (file.id(), H5P_DEFAULT);
        let id = hdf5_sys::h5d::H5Dcreate2(
            at,
            name.as_ptr(),
            stored,
            space.id(),
            plain,
            how.id(),
            plain,
        );
        hdf5::from_id(id).unwrap()
    })
}

/// Stores `bytes` as the first chunk, as if the dataset's filters had made them.
#[allow(unsafe_code)]
pub fn write_first_chunk(dataset: &Dataset, bytes: &[u8]) {
    let (start, data) = ([0; 32], bytes.as_ptr().cast());
    // SAFETY: The lock is held, and the length is that of the bytes.
    let status = hdf5::sync::sync(|| unsafe {
        hdf5_sys::h5d::H5Dwrite_chunk(
            dataset.id(),
            H5P_DEFAULT,
            0,
            start.as_ptr(),
            bytes.len(),
            data,
        )
    });
    assert_eq!(status, 0);
}

#[track_caller]
pub fn assert_says(error: impl std::fmt::Display, words: &str) {
    let text = error.to_string();
    assert!(text.contains(words), "{text:?} should say {words:?}");
}
