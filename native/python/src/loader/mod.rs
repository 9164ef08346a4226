//! The loader, as a Python loop drives it.

mod listed;
mod order;
mod plan;
mod stream;

use std::ffi::OsString;
use std::sync::Mutex;
use std::task::{Context, Poll};

use listed::Listed;
use order::Raised;
use patchfeed::{Error, Order, Shards, Stats};
use plan::Plan;
#[cfg(feature = "hdf5")]
pub use plan::poll_epoch;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::json;
use stream::Stream;

use crate::batch::Delivery;
use crate::dataset::Dataset;
use crate::errors::{exception, invalid};
use crate::fork::Unforked;
use crate::options::Options;
use crate::recipe::Recipe;
use crate::wait::{blocking, lock, until};

/// Where the batches come from. No call blocks.
trait Feed: Send {
    /// Enters the next epoch, and discards one that was left early.
    fn begin(&mut self);
    fn next(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Delivery>, Error>>;
    /// The position's epoch.
    fn epoch(&self) -> Option<u64>;
    fn set_epoch(&mut self, epoch: u64) -> Result<(), Error>;
    /// As JSON.
    fn position(&self) -> Result<String, Error>;
    fn resume(&mut self, position: &str) -> Result<(), Error>;
    fn len(&self) -> Option<u64>;
    fn stats(&self) -> Stats;
}

fn parse_position<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let refuse = |why| Error::Invalid(format!("cannot resume: not this kind of position: {why}"));
    serde_json::from_str(text).map_err(refuse)
}

/// What stays readable once a loader is closed.
#[derive(Clone)]
struct Summary {
    position: Result<String, Error>,
    len: Option<u64>,
    stats: Stats,
}

impl Summary {
    fn of(feed: &dyn Feed) -> Self {
        Self { position: feed.position(), len: feed.len(), stats: feed.stats() }
    }
}

struct State {
    feed: Result<Box<dyn Feed>, Summary>,
    /// Counts the epochs entered and the jumps, so that an iterator can tell that it was superseded.
    turn: u64,
    is_in_epoch: bool,
}

impl State {
    fn feed(&mut self) -> Result<&mut Box<dyn Feed>, Error> {
        self.feed.as_mut().map_err(|_| Error::Closed)
    }

    fn next_turn(&mut self, is_in_epoch: bool) -> u64 {
        (self.turn, self.is_in_epoch) = (self.turn + 1, is_in_epoch);
        self.turn
    }

    fn summary(&self) -> Summary {
        self.feed.as_ref().map_or_else(Summary::clone, |feed| Summary::of(&**feed))
    }
}

#[pyclass(frozen, module = "patchfeed._patchfeed")]
pub struct Loader {
    /// A sampler runs Python under this lock, so it is taken only without the GIL.
    state: Unforked<Mutex<State>>,
    /// A copy, which a sampler or a signal's handler can read while the state is locked.
    summary: Mutex<Summary>,
    raised: Raised,
}

impl Loader {
    fn new(feed: impl Feed + 'static, raised: Raised) -> Self {
        let state = State { feed: Ok(Box::new(feed)), turn: 0, is_in_epoch: false };
        Self { summary: state.summary().into(), state: Unforked::new(state.into()), raised }
    }

    fn with<T>(&self, state: &Mutex<State>, call: impl FnOnce(&mut State) -> T) -> T {
        let state = &mut *lock(state);
        let result = call(state);
        *lock(&self.summary) = state.summary();
        result
    }

    fn change<T: Send>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&mut State) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let state = self.state.get()?;
        py.detach(|| self.with(state, call)).map_err(|error| explain(error, &self.raised))
    }

    fn summary(&self) -> PyResult<Summary> {
        self.state.get().map(|_| lock(&self.summary).clone())
    }
}

/// A sampler's own exception, if that is what failed.
fn explain(error: Error, raised: &Raised) -> PyErr {
    let is_samplers = matches!(&error, Error::Invalid(why) if why.starts_with("the sampler"));
    lock(raised).take_if(|_| is_samplers).unwrap_or_else(|| exception(error))
}

#[pymethods]
impl Loader {
    #[staticmethod]
    fn listed(
        py: Python<'_>,
        dataset: &Dataset,
        recipe: &Recipe,
        options: Options<'_>,
    ) -> PyResult<Self> {
        let (settings, raised) = (&recipe.0.settings, Raised::default());
        let plan = Plan::new(settings, &options)?;
        let order = order::order(py, dataset.listed.get()?, settings, &options, &raised)?;
        let feed = py.detach(|| Listed::new(plan, order));
        Ok(Self::new(feed.map_err(|error| explain(error, &raised))?, raised))
    }

    #[staticmethod]
    fn stream(
        py: Python<'_>,
        inputs: Vec<OsString>,
        recipe: &Recipe,
        options: Options<'_>,
    ) -> PyResult<Self> {
        let (plan, shard) = (Plan::new(&recipe.0.settings, &options)?, order::shard(&options)?);
        let orders = ["seed", "weights", "num_samples", "sampler", "batch_sampler", "batch_tokens"];
        for name in orders.into_iter().chain(["drop_last", "as_ready"]) {
            let value = options.get::<Bound<'_, PyAny>>(name)?;
            if value
                .is_some_and(|value| orders.contains(&name) || value.is_truthy().unwrap_or(true))
            {
                return Err(invalid(format_args!("{name} needs a whole dataset, not a stream")));
            }
        }
        if plan.even_batches && shard.world() > 1 {
            return Err(invalid(
                "the ranks of a stream take whole shards, so their batch counts can differ: pass \
                 even_batches=False if your loop allows for that, or leave stream off",
            ));
        }
        let (listing, seed) = (options.dataset()?, options.get("shuffle")?);
        // No part starts before the first epoch does, so a loader of nothing checks the options.
        let nothing = Order::new([]).seed(seed.unwrap_or(0));
        plan.start(nothing, None, plan.epochs).map_err(exception)?;
        let shards = blocking(py, move || Shards::open(inputs, &listing))?.shard(shard);
        let shards = seed.into_iter().fold(shards, Shards::shuffle);
        Ok(Self::new(Stream::new(plan, shards), Raised::default()))
    }

    /// Enters the next epoch, and gives the turn that `next` takes.
    fn begin(&self, py: Python<'_>) -> PyResult<u64> {
        self.change(py, |state| {
            state.feed()?.begin();
            Ok(state.next_turn(true))
        })
    }

    fn next(&self, py: Python<'_>, turn: u64) -> PyResult<Option<Delivery>> {
        let state = self.state.get()?;
        // Ctrl-C inside a sampler does not wait for the epoch that was being sampled.
        let urgent = lock(&self.raised).take_if(|error| !error.is_instance_of::<PyException>(py));
        urgent.map_or(Ok(()), Err)?;
        let poll = |state: &mut State, context: &mut Context<'_>| {
            if state.turn != turn {
                return Poll::Ready(Err(Error::Invalid("this epoch was left for another".into())));
            }
            let next = state.feed()?.next(context);
            state.is_in_epoch &= !matches!(next, Poll::Ready(Ok(None)));
            next
        };
        let next = until(py, |context| self.with(state, |state| poll(state, context)))?;
        next.map_err(|error| explain(error, &self.raised))
    }

    /// Training loops call this before every epoch. For the one that comes next anyway, it keeps
    /// what is prefetched, and a position that was just resumed.
    fn set_epoch(&self, py: Python<'_>, epoch: u64) -> PyResult<()> {
        self.change(py, |state| {
            if state.is_in_epoch || state.feed()?.epoch() != Some(epoch) {
                state.feed()?.set_epoch(epoch)?;
                state.next_turn(false);
            }
            Ok(())
        })
    }

    fn resume(&self, py: Python<'_>, position: &str) -> PyResult<()> {
        self.change(py, |state| {
            state.feed()?.resume(position)?;
            state.next_turn(false);
            Ok(())
        })
    }

    fn position(&self) -> PyResult<String> {
        self.summary()?.position.map_err(exception)
    }

    fn len(&self) -> PyResult<Option<u64>> {
        Ok(self.summary()?.len)
    }

    fn stats(&self) -> PyResult<String> {
        let stats = self.summary()?.stats;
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

    /// Stops the workers, and waits for none.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let close = |state: &mut State| {
            let summary = state.summary();
            Ok(std::mem::replace(&mut state.feed, Err(summary)))
        };
        self.change(py, close).map(drop)
    }
}
