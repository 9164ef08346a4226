//! Numbered samples, listed once.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use patchfeed::ClassFolder;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use crate::batch::json;
use crate::fork::Unforked;
use crate::options::Options;
use crate::recipe::Recipe;
use crate::wait::blocking;

#[pyclass(frozen, module = "patchfeed._patchfeed")]
pub struct Dataset {
    /// A long list is in a file, whose offset a fork would share.
    pub listed: Unforked<patchfeed::Dataset>,
    #[pyo3(get)]
    notes: Vec<String>,
    #[pyo3(get)]
    configs: Vec<String>,
    #[pyo3(get)]
    splits: Vec<String>,
}

impl From<patchfeed::Dataset> for Dataset {
    fn from(listed: patchfeed::Dataset) -> Self {
        Self {
            notes: listed.notes().into(),
            configs: listed.configs().into(),
            splits: listed.splits().into(),
            listed: Unforked::new(listed),
        }
    }
}

#[pymethods]
impl Dataset {
    /// It looks for the boxes or masks that a `model` takes.
    #[new]
    fn open(
        py: Python<'_>,
        inputs: Vec<OsString>,
        options: Options<'_>,
        model: Option<&Recipe>,
    ) -> PyResult<Self> {
        let options = model
            .iter()
            .fold(options.dataset()?, |it, model| it.for_model(&model.0.settings.recipe));
        blocking(py, move || {
            let listed = patchfeed::Dataset::open_with(inputs, &options)?;
            listed.require_existing().map(|()| listed.into())
        })
    }

    /// The pictures under one subfolder for each class.
    #[staticmethod]
    fn of_classes(py: Python<'_>, root: PathBuf) -> PyResult<Self> {
        blocking(py, move || ClassFolder::open(root)?.dataset().map(Self::from))
    }

    #[getter]
    fn classes(&self) -> PyResult<Option<Vec<String>>> {
        Ok(self.listed.get()?.classes().map(Into::into))
    }

    #[getter]
    fn class_names(&self) -> PyResult<BTreeMap<String, Vec<String>>> {
        Ok(self.listed.get()?.class_names().clone())
    }

    /// The samples with these indices.
    fn take(&self, py: Python<'_>, indices: Vec<u64>) -> PyResult<Self> {
        let all = self.listed.get()?.clone();
        blocking(py, move || all.take(indices).map(Self::from))
    }

    /// A sample's key, and as JSON the fields that were listed with it.
    fn sample(&self, index: u64) -> PyResult<(String, String)> {
        let listed = self.listed.get()?;
        if index >= listed.len() {
            return Err(PyIndexError::new_err("dataset index out of range"));
        }
        let sample = listed.sample(index);
        Ok((sample.key(), json(sample.fields())))
    }

    fn __len__(&self) -> PyResult<usize> {
        Ok(self.listed.get()?.len() as usize)
    }
}
