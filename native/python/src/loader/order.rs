//! The order that a loader's options describe.

use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};
use std::task::{Poll, ready};

use patchfeed::{Dataset, Error, Headers, Loader, Order, Sample, Shard, Weights};
use pyo3::prelude::*;

use super::plan::poll_epoch;
use crate::errors::{exception, invalid};
use crate::options::Options;
use crate::recipe::Settings;
use crate::wait::{lock, until};

/// What a Python sampler last raised. The crate samples ahead, and fails the epoch when it comes.
pub type Raised = Arc<Mutex<Option<PyErr>>>;

pub fn shard(options: &Options<'_>) -> PyResult<Shard> {
    match options.get::<String>("shard")?.as_deref() {
        None => Ok(Shard::default()),
        Some("auto") => Shard::from_env().map_err(exception),
        Some(text) => text.parse().map_err(exception),
    }
}

pub fn order(
    py: Python<'_>,
    dataset: &Dataset,
    settings: &Settings,
    options: &Options<'_>,
    raised: &Raised,
) -> PyResult<Order<Sample>> {
    let (shuffle, seed) = (options.get("shuffle")?, options.get("seed")?);
    let mut order = dataset.order().shard(shard(options)?);
    order = shuffle.into_iter().fold(order, Order::shuffle);
    order = seed.into_iter().fold(order, Order::seed);
    let samples = options.get("num_samples")?;
    if let Some(weights) = options.get("weights")? {
        let draw = match options.is_on("replacement")? {
            true => Weights::with_replacement,
            false => Weights::without_replacement,
        };
        order = order.weighted(draw(weights, samples.unwrap_or(dataset.len())).map_err(exception)?);
    } else if samples.is_some() {
        return Err(invalid("num_samples needs weights"));
    }
    if let Some(function) = options.get("sampler")? {
        order = order.sampler(sampler(function, raised.clone()));
    }
    if let Some(function) = options.get("batch_sampler")? {
        order = order.batch_sampler(sampler(function, raised.clone()));
    }
    if let Some(budget) = options.get("batch_tokens")? {
        let listed = dataset.order().seed(shuffle.or(seed).unwrap_or(0));
        order = order.token_batches(count_tokens(py, listed, settings, options)?, budget);
    }
    Ok(order)
}

fn sampler<T: for<'py> FromPyObjectOwned<'py>>(
    function: Py<PyAny>,
    raised: Raised,
) -> impl Fn(u64, u64) -> Vec<T> + Send + Sync + 'static {
    move |seed, epoch| {
        let sampled = Python::attach(|py| {
            let sampled = function.bind(py).call1((seed, epoch)).and_then(|it| it.extract());
            sampled.map_err(|error| (error.to_string(), error))
        });
        sampled.unwrap_or_else(|(why, error)| {
            *lock(&raised) = Some(error);
            // A sampler has no other way to fail. This one prints nothing.
            resume_unwind(Box::new(why))
        })
    }
}

/// Reads every picture's header, with the first epoch's draws.
fn count_tokens(
    py: Python<'_>,
    listed: Order<Sample>,
    settings: &Settings,
    options: &Options<'_>,
) -> PyResult<Vec<u32>> {
    let pool = options.pool(Headers::new(settings.images()))?;
    let mut headers =
        Loader::builder(pool, listed).epochs(1).single().start().map_err(exception)?;
    let (mut epoch, mut counts) = (headers.epoch_async(), Vec::new());
    let counted = until(py, |context| {
        let Some(single) = ready!(poll_epoch(&mut epoch, context))? else {
            return Poll::Ready(Ok::<_, Error>(()));
        };
        counts.push(single.loaded.map_or(0, |(_, it)| it.tokens.try_into().unwrap_or(u32::MAX)));
        context.waker().wake_by_ref();
        Poll::Pending
    });
    counted?.map(|()| counts).map_err(exception)
}
