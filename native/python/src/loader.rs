//! The crate's loader, with Python's arguments, exceptions and way of waiting.

use std::ffi::OsString;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use patchfeed::run::AsyncEpoch;
use patchfeed::{Error, Fault, LoaderOptions, Ranks, Sampler, Stage, TensorBatch, TextTokens};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use serde_json::json;

use crate::batch::{Delivery, json};
use crate::dataset::Dataset;
use crate::errors::{exception, failed, invalid};
use crate::fork::Unforked;
use crate::options::Options;
use crate::recipe::Recipe;
use crate::wait::{block_on, blocking, lock, next_of};

/// What a Python sampler last raised. The crate samples ahead, and fails the epoch when it comes.
#[derive(Clone, Default)]
struct Raised(Arc<Mutex<Option<PyErr>>>);

impl Raised {
    fn sampler<T: for<'py> FromPyObjectOwned<'py>>(&self, function: Py<PyAny>) -> Sampler<T> {
        let raised = self.clone();
        Sampler::new(move |seed, epoch| {
            let sampled = Python::attach(|py| {
                let sampled = function.bind(py).call1((seed, epoch)).and_then(|it| it.extract());
                sampled.map_err(|error| (error.to_string(), error))
            });
            sampled.unwrap_or_else(|(why, error)| {
                *lock(&raised.0) = Some(error);
                // A sampler has no other way to fail. This one prints nothing.
                resume_unwind(Box::new(why))
            })
        })
    }

    /// `function` takes a sample's fields as JSON. An `Exception` costs that sample.
    fn counter(&self, function: Py<PyAny>) -> TextTokens {
        let raised = self.clone();
        TextTokens::counted_by(move |fields| {
            Python::attach(|py| {
                let counted = function.bind(py).call1((json(fields),)).and_then(|it| it.extract());
                counted.map_err(|error: PyErr| {
                    if error.is_instance_of::<PyException>(py) {
                        return Fault::new(Stage::Read, format!("text_tokens: {error}"));
                    }
                    let fault = Fault::new(Stage::Worker, &error);
                    *lock(&raised.0) = Some(error);
                    fault
                })
            })
        })
    }

    /// A sampler's own exception, if that is what failed.
    fn explain(&self, error: Error) -> PyErr {
        let is_samplers = matches!(&error, Error::Invalid(why) if ["the sampler", "text_tokens stopped"].iter().any(|it| why.starts_with(it)));
        lock(&self.0).take_if(|_| is_samplers).unwrap_or_else(|| exception(error))
    }
}

#[derive(FromPyObject)]
enum Inputs<'py> {
    Listed(Bound<'py, Dataset>),
    Names(Vec<OsString>),
}

#[pyclass(frozen, module = "patchfeed._patchfeed")]
pub struct Loader {
    loader: Unforked<patchfeed::Loader<TensorBatch>>,
    is_closed: AtomicBool,
    raised: Raised,
}

/// What [`Loader::next`] takes.
#[pyclass(frozen, module = "patchfeed._patchfeed")]
pub struct Epoch(Unforked<Mutex<AsyncEpoch<TensorBatch>>>);

impl Loader {
    fn open(&self) -> PyResult<&patchfeed::Loader<TensorBatch>> {
        if self.is_closed.load(Relaxed) { Err(exception(Error::Closed)) } else { self.loader.get() }
    }

    /// A sampler runs Python under the loader's lock, so that is taken only without the GIL.
    fn change<T: Send>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&mut patchfeed::Loader<TensorBatch>) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let mut loader = self.open()?.clone();
        py.detach(|| call(&mut loader)).map_err(|error| self.raised.explain(error))
    }
}

#[pymethods]
impl Loader {
    /// `plain` is the JSON of the crate's options, and `others` are those that JSON cannot hold.
    #[new]
    fn start(
        py: Python<'_>,
        inputs: Inputs<'_>,
        recipe: &Recipe,
        plain: &str,
        others: Options<'_>,
    ) -> PyResult<Self> {
        let (settings, raised) = (&recipe.0.settings, Raised::default());
        let plain = LoaderOptions::from_json(plain).map_err(exception)?;
        let counter = others.get("text_tokens")?.map(|function| raised.counter(function));
        let options = LoaderOptions {
            text_tokens: counter.or(plain.text_tokens.clone()),
            fast: settings.fast,
            limits: settings.limits.clone(),
            weights: others.get("weights")?,
            sampler: others.get("sampler")?.map(|function| raised.sampler(function)),
            batch_sampler: others.get("batch_sampler")?.map(|function| raised.sampler(function)),
            pool: others.pool()?,
            ..plain
        };
        if let (None, Some(world @ 2..)) = (options.shard, others.get("world")?) {
            return Err(exception(Ranks::not_given(world, "torch's process group")));
        }
        let recipe = settings.recipe.clone();
        let loader = match inputs {
            Inputs::Listed(dataset) => {
                let dataset = dataset.get().listed.get()?;
                block_on(py, patchfeed::Loader::over_async(dataset, recipe, &options))?
                    .map_err(|error| raised.explain(error))?
            }
            Inputs::Names(names) => {
                blocking(py, move || patchfeed::Loader::open(names, recipe, &options))?
            }
        };
        Ok(Self { loader: Unforked::new(loader), is_closed: false.into(), raised })
    }

    fn begin(&self, py: Python<'_>) -> PyResult<Epoch> {
        self.change(py, |loader| Ok(Epoch(Unforked::new(loader.epoch_async().into()))))
    }

    fn next(&self, py: Python<'_>, epoch: &Epoch) -> PyResult<Option<Delivery>> {
        self.open()?;
        // Ctrl-C inside a sampler does not wait for the epoch that was being sampled.
        let urgent = lock(&self.raised.0).take_if(|error| !error.is_instance_of::<PyException>(py));
        urgent.map_or(Ok(()), Err)?;
        let batch = next_of(py, epoch.0.get()?)?.map_err(|error| self.raised.explain(error))?;
        Ok(py.detach(|| batch.map(Delivery::from)))
    }

    fn set_epoch(&self, py: Python<'_>, epoch: u64, skip: u32) -> PyResult<()> {
        self.change(py, |loader| loader.skip_into(epoch, skip))
    }

    fn load_state(&self, py: Python<'_>, state: &str) -> PyResult<()> {
        let refuse = |why| invalid(format_args!("cannot resume: not a position: {why}"));
        let state = serde_json::from_str(state).map_err(refuse)?;
        self.change(py, |loader| loader.load_state(state))
    }

    fn state(&self) -> PyResult<String> {
        self.loader.get()?.state().map(|state| json(&state)).map_err(exception)
    }

    /// The state's epoch, if there is a state.
    fn epoch(&self) -> PyResult<Option<u64>> {
        Ok(self.open()?.state().ok().map(|state| state.epoch()))
    }

    fn len(&self) -> PyResult<Option<u64>> {
        Ok(self.loader.get()?.len())
    }

    fn stats(&self) -> PyResult<String> {
        let stats = self.loader.get()?.stats();
        let stats = json!({
            "batches": stats.batches,
            "items": stats.items,
            "failures": stats.failures,
            "first_wait_seconds": stats.first_wait.as_secs_f64(),
            "waited_seconds": stats.waited.as_secs_f64(),
            "waiting_share": stats.waiting_share(),
        });
        Ok(stats.to_string())
    }

    /// Stops the workers. Another thread waits for them, as one may be stuck.
    fn close(&self) -> PyResult<()> {
        let loader = self.loader.get()?.clone();
        if !self.is_closed.swap(true, Relaxed) {
            std::thread::Builder::new().spawn(move || loader.close()).map_err(failed)?;
        }
        Ok(())
    }
}
