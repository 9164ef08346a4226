//! Python's keyword arguments, with errors that name them.

use std::str::FromStr;

use patchfeed::{DatasetOptions, Error, Load, Pool, PoolOptions};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{exception, invalid};

#[derive(FromPyObject)]
pub struct Options<'py>(Bound<'py, PyDict>);

impl<'py> Options<'py> {
    /// `None` if it is missing or `None`.
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        let value = self.0.get_item(name)?.filter(|value| !value.is_none());
        let refuse = |why: PyErr| invalid(format_args!("{name}: {}", why.value(self.0.py())));
        value.map(|value| value.extract::<T>().map_err(|why| refuse(why.into()))).transpose()
    }

    pub fn is_on(&self, name: &str) -> PyResult<bool> {
        Ok(self.get(name)?.unwrap_or(false))
    }

    pub fn word<T: FromStr<Err = Error>>(&self, name: &str) -> PyResult<Option<T>> {
        let parse =
            |word: String| word.parse().map_err(|why| invalid(format_args!("{name}: {why}")));
        self.get(name)?.map(parse).transpose()
    }

    pub fn dataset(&self) -> PyResult<DatasetOptions> {
        let mut options = DatasetOptions::default().labels(self.is_on("labels")?);
        options.image_column = self.get("image_column")?;
        options.parse_json = self.is_on("parse_json")?;
        (options.wanted.target, options.wanted.task) = (self.get("target")?, self.word("task")?);
        options.wanted.box_format = self.word("box_format")?;
        options.wanted.object_masks = self.is_on("object_masks")?;
        options.parts = self.get("parts")?.unwrap_or_default();
        (options.config, options.split) = (self.get("config")?, self.get("split")?);
        options.as_datasets = self.is_on("as_datasets")?;
        options.for_loader = self.is_on("for_loader")?;
        options.cache_bytes = self.get("cache_bytes")?;
        if let Some(json) = self.get::<String>("cache")? {
            let refuse = |why| invalid(format_args!("cache: {why}"));
            options.cache = serde_json::from_str(&json).map_err(refuse)?;
        }
        self.pool()?.listing(&options).map_err(exception)
    }

    pub fn pool(&self) -> PyResult<PoolOptions> {
        Ok(PoolOptions {
            workers: self.get("workers")?,
            timeout: self.get("timeout")?,
            reads: self.get("reads")?,
            max_read_bytes: self.get("max_read_bytes")?,
            patience: self.get("patience")?,
        })
    }

    pub fn start<L: Load>(&self, source: L) -> PyResult<Pool<L>> {
        let pool = self.pool()?;
        self.0.py().detach(|| pool.build(source)).map_err(exception)
    }
}
