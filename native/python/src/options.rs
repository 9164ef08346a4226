//! Python's keyword arguments, with errors that name them.

use std::str::FromStr;
use std::time::Duration;

use patchfeed::{DatasetOptions, Error, Load, Pool};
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
        (options.config, options.split) = (self.get("config")?, self.get("split")?);
        options.as_datasets = self.is_on("as_datasets")?;
        options.for_loader = self.is_on("for_loader")?;
        Ok(options)
    }

    pub fn pool<L: Load>(&self, source: L) -> PyResult<Pool<L>> {
        let mut pool = Pool::builder();
        if let Some(workers) = self.get("workers")? {
            pool = pool.workers(workers);
        }
        if let Some(reads) = self.get("reads")? {
            pool = pool.reads(reads);
        }
        if let Some(bytes) = self.get("max_read_bytes")? {
            pool = pool.max_read_bytes(bytes);
        }
        pool = match self.get("timeout")? {
            None => pool,
            Some(f64::INFINITY) => pool.no_timeout(),
            Some(seconds) => pool.timeout(
                Duration::try_from_secs_f64(seconds)
                    .map_err(|_| invalid("timeout: expected a number of seconds above 0"))?,
            ),
        };
        self.0.py().detach(|| pool.build(source)).map_err(exception)
    }
}
