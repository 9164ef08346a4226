//! An HDF5 file's arrays, by key.

use std::path::PathBuf;
use std::sync::Mutex;

use patchfeed::hdf5::{File, Key};
use patchfeed::run::AsyncEpoch;
use patchfeed::{Array, Loader, Order, Single};
use pyo3::prelude::*;

use crate::batch::json;
use crate::errors::exception;
use crate::fork::Unforked;
use crate::options::Options;
use crate::tensor::Tensor;
use crate::wait::{blocking, next_of};

/// The paths of the file's datasets.
#[pyfunction]
pub fn array_names(py: Python<'_>, path: PathBuf) -> PyResult<Vec<String>> {
    blocking(py, || File::open(path)?.names())
}

/// An array, or its failure as JSON.
#[derive(IntoPyObject)]
enum Outcome {
    Array(Tensor),
    Failure(String),
}

/// One outcome for each key, in order.
#[pyclass(frozen, module = "patchfeed._patchfeed")]
pub struct Arrays(Unforked<Mutex<AsyncEpoch<Single<Key, Array>>>>);

#[pymethods]
impl Arrays {
    #[new]
    fn open(
        py: Python<'_>,
        path: PathBuf,
        keys: Vec<(String, Option<u64>)>,
        options: Options<'_>,
    ) -> PyResult<Self> {
        let file = blocking(py, || File::open(path))?;
        let file = options.get("max_array_bytes")?.into_iter().fold(file, File::max_array_bytes);
        let keys = keys.into_iter().map(|key| match key {
            (name, Some(row)) => Key::row(name, row),
            (name, None) => Key::new(name),
        });
        let loader = Loader::builder(options.start(file)?, Order::new(keys)).epochs(1).single();
        Ok(Self(Unforked::new(loader.start().map_err(exception)?.epoch_async().into())))
    }

    fn next(&self, py: Python<'_>) -> PyResult<Option<Outcome>> {
        Ok(next_of(py, self.0.get()?)?.map_err(exception)?.map(|single| match single.loaded {
            Ok((_, array)) => Outcome::Array(array.into()),
            Err(failure) => Outcome::Failure(json(&failure)),
        }))
    }
}
