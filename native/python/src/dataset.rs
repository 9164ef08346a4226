//! Numbered samples, listed once.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use patchfeed::{ClassFolder, Error, Fields, path_key};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use crate::batch::json;
use crate::errors::{exception, invalid};
use crate::fork::Unforked;
use crate::options::Options;
use crate::wait::blocking;

/// Each sample's class number, if the dataset is a [`ClassFolder`].
#[derive(Clone, Default)]
pub struct Labels(Option<Arc<[u32]>>);

impl Labels {
    pub fn add(&self, index: u64, fields: &mut Fields) {
        fields.extend(self.0.iter().map(|all| ("label".into(), all[index as usize].into())));
    }
}

#[pyclass(frozen, module = "patchfeed._patchfeed")]
pub struct Dataset {
    /// A long list is in a file, whose offset a fork would share.
    pub listed: Unforked<patchfeed::Dataset>,
    pub labels: Labels,
    /// What the listing left out.
    #[pyo3(get)]
    notes: Vec<String>,
}

#[pymethods]
impl Dataset {
    #[new]
    fn open(py: Python<'_>, inputs: Vec<OsString>, options: Options<'_>) -> PyResult<Self> {
        let options = options.dataset()?;
        let listed = blocking(py, move || patchfeed::Dataset::open_with(inputs, &options))?;
        if let Some(first) = listed.missing().first()
            && listed.missing().len() as u64 == listed.len()
        {
            return Err(exception(Error::Io(format!(
                "{first} does not exist: there is nothing to load"
            ))));
        }
        let notes = listed.notes().into();
        Ok(Self { listed: Unforked::new(listed), labels: Labels::default(), notes })
    }

    /// The pictures under one subfolder for each class, and the classes' names.
    #[staticmethod]
    fn of_classes(py: Python<'_>, root: PathBuf) -> PyResult<(Self, Vec<String>)> {
        blocking(py, move || {
            let (folder, root) = (ClassFolder::open(&root)?, path_key(&root));
            // An input that starts with `@` would be a list.
            let inputs = folder.paths().iter().map(|path| match root.starts_with('@') {
                true => PathBuf::from(".").join(path),
                false => path.clone(),
            });
            let listed = patchfeed::Dataset::open(inputs)?;
            if listed.len() != folder.labels().len() as u64 {
                return Err(Error::Io(format!("{root} changed while it was listed")));
            }
            let left_out = Some(folder.left_out()).filter(|files| !files.is_empty());
            let notes = left_out.map(|files| format!("{root}: left out {files}")).into_iter();
            let notes = notes.chain(folder.errors().iter().map(ToString::to_string)).collect();
            let labels = Labels(Some(folder.labels().into()));
            Ok((Self { listed: Unforked::new(listed), labels, notes }, folder.classes().into()))
        })
    }

    /// The samples with these indices, in their listed order.
    fn select(&self, py: Python<'_>, indices: BTreeSet<u64>) -> PyResult<Self> {
        let all = self.listed.get()?.clone();
        if let Some(last) = indices.last().filter(|&&last| last >= all.len()) {
            return Err(invalid(format_args!("there is no sample {last} among {}", all.len())));
        }
        let own = |all: &Arc<[u32]>| indices.iter().map(|&index| all[index as usize]).collect();
        let (labels, mut numbers) = (Labels(self.labels.0.as_ref().map(own)), 0..);
        let keep = move |_: &_| numbers.next().is_some_and(|index| indices.contains(&index));
        let listed = Unforked::new(blocking(py, move || all.filter(keep))?);
        Ok(Self { listed, labels, notes: self.notes.clone() })
    }

    /// A sample's key, and as JSON the fields that were listed with it.
    fn sample(&self, index: u64) -> PyResult<(String, String)> {
        let listed = self.listed.get()?;
        if index >= listed.len() {
            return Err(PyIndexError::new_err("dataset index out of range"));
        }
        let sample = listed.sample(index);
        let mut fields = sample.fields().clone();
        self.labels.add(index, &mut fields);
        Ok((sample.key(), json(&fields)))
    }

    fn __len__(&self) -> PyResult<usize> {
        Ok(self.listed.get()?.len() as usize)
    }
}
