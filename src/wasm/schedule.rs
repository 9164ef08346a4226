//! The order, window and statistics of a loader or a call. Keys and results stay in JavaScript.

use std::time::Duration;

use js_sys::{Array, Float64Array, Function};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use crate::schedule::{
    self, Next, Options, Rules, Sample, Sampling, TokenBudget, default_prefetch,
};
use crate::{Error, Position, Shard, Weights};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    len: u64,
    seed: Option<u64>,
    sampling: Kind,
    shard: (u64, u64),
    workers: u64,
    reads: u64,
    batch_size: Option<u64>,
    drop_last: bool,
    even_batches: bool,
    prefetch: Option<u64>,
    as_ready: bool,
    epochs: Option<u64>,
    resume: Option<Position>,
    blocks: Option<Vec<u64>>,
    batch_tokens: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Kind {
    Listed,
    Shuffled,
    WithReplacement(u64),
    WithoutReplacement(u64),
    Sampler,
    BatchSampler,
}

/// Calls a function that gives a `Float64Array`, a list of them, or the text of its failure.
fn sample(sampler: &Function, epoch: u64) -> Result<Sample, Error> {
    let answer = sampler.call1(&JsValue::NULL, &(epoch as f64).into()).unwrap_or_else(|e| e);
    let indices = |list: JsValue| {
        list.unchecked_into::<Float64Array>().to_vec().into_iter().map(|n| n as u64).collect()
    };
    match answer.as_string() {
        Some(failure) => Err(Error::Invalid(failure)),
        None if Array::is_array(&answer) => {
            Ok(Sample::Batches(answer.unchecked_into::<Array>().iter().map(indices).collect()))
        }
        None => Ok(Sample::Indices(indices(answer))),
    }
}

/// See [`schedule::Schedule`], whose methods these are.
#[wasm_bindgen]
pub struct Schedule(schedule::Schedule<()>);

#[wasm_bindgen]
impl Schedule {
    /// Takes its settings as JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(
        settings: &str,
        weights: Vec<f64>,
        tokens: Vec<u32>,
        sampler: &Function,
    ) -> Result<Schedule, JsError> {
        let settings: Settings = serde_json::from_str(settings)?;
        let Settings { len, seed, workers, reads, batch_size, drop_last, prefetch, .. } = settings;
        let Settings { shard: (rank, world), as_ready, even_batches, epochs, resume, .. } =
            settings;
        let sampling = match settings.sampling {
            Kind::Listed => Sampling::Listed,
            Kind::Shuffled => Sampling::Shuffled,
            Kind::WithReplacement(n) => Sampling::Weighted(Weights::with_replacement(weights, n)?),
            Kind::WithoutReplacement(n) => {
                Sampling::Weighted(Weights::without_replacement(weights, n)?)
            }
            Kind::Sampler => Sampling::Sampler,
            Kind::BatchSampler => Sampling::BatchSampler,
        };
        let blocks = settings.blocks.map(Into::into);
        let tokens =
            settings.batch_tokens.map(|budget| TokenBudget { tokens: tokens.into(), budget });
        let rules = Rules { len, seed, sampling, shard: Shard::new(rank, world)?, blocks, tokens };
        let options = Options {
            workers,
            reads,
            batch_size,
            drop_last,
            even_batches,
            prefetch,
            as_ready,
            epochs,
            resume,
            ..Options::default()
        };
        Ok(Self(schedule::Schedule::new(rules, options, &mut |epoch| sample(sampler, epoch))?))
    }

    /// `[id, epoch, ...indices, ...seeds]` of a batch that may start.
    pub fn admit(&mut self, sampler: &Function) -> Option<Vec<f64>> {
        let ticket = self.0.admit(&mut |epoch| sample(sampler, epoch))?;
        let numbers =
            [ticket.id, ticket.epoch].into_iter().chain(ticket.indices).chain(ticket.seeds);
        Some(numbers.map(|n| n as f64).collect())
    }

    /// A batch is loaded.
    pub fn finish(&mut self, id: f64) {
        self.0.finish(id as u64, ());
    }

    /// The consumer enters an epoch.
    pub fn begin(&mut self) {
        self.0.begin();
    }

    /// The id of the batch to deliver, `"wait"` or `"end"`.
    pub fn take(&mut self) -> Result<JsValue, JsError> {
        match self.0.take() {
            Next::Ready(id, ()) => Ok((id as f64).into()),
            Next::Wait => Ok("wait".into()),
            Next::Failed(error) => Err(error.into()),
            Next::End => Ok("end".into()),
        }
    }

    /// Discards everything, so that the next epoch is this one.
    #[wasm_bindgen(js_name = setEpoch)]
    pub fn set_epoch(&mut self, epoch: f64) -> Result<(), JsError> {
        Ok(self.0.set_epoch(epoch as u64)?)
    }

    /// Batches with an id below this are no longer wanted.
    pub fn floor(&self) -> f64 {
        self.0.floor() as f64
    }

    /// The batches in the current epoch.
    pub fn batches(&self) -> f64 {
        self.0.len() as f64
    }

    /// About how many samples they hold.
    pub fn samples(&self) -> f64 {
        self.0.samples() as f64
    }

    /// The position, as JSON.
    pub fn position(&self) -> Result<String, JsError> {
        Ok(serde_json::to_string(&self.0.position()?)?)
    }
}

/// See [`schedule::Window`]. It has the default prefetch of single items.
#[wasm_bindgen]
pub struct Window {
    window: schedule::Window<()>,
    workers: u32,
}

#[wasm_bindgen]
impl Window {
    /// An empty window.
    #[wasm_bindgen(constructor)]
    pub fn new(workers: u32, as_ready: bool) -> Window {
        Self { window: schedule::Window::new(u64::MAX, as_ready), workers }
    }

    /// Whether another item may start. `reads` is 0 until an input has needed one.
    #[wasm_bindgen(js_name = hasRoom)]
    pub fn has_room(&self, reads: u32) -> bool {
        self.window.held() < default_prefetch(self.workers.into(), reads.into(), 1)
    }

    /// Whether no item is running or ready.
    #[wasm_bindgen(js_name = isEmpty)]
    pub fn is_empty(&self) -> bool {
        self.window.held() == 0
    }

    /// Starts an item, and gives its id.
    pub fn open(&mut self) -> f64 {
        self.window.open() as f64
    }

    /// An item is loaded.
    pub fn finish(&mut self, id: f64) {
        self.window.finish(id as u64, ());
    }

    /// The id of the item to deliver, if there is one.
    pub fn take(&mut self) -> Option<f64> {
        self.window.take(u64::MAX).map(|(id, ())| id as f64)
    }
}

/// See [`schedule::Tally`], whose methods these are. Times are in milliseconds.
#[wasm_bindgen]
#[derive(Default)]
pub struct Tally(schedule::Tally);

#[wasm_bindgen]
impl Tally {
    /// One that has counted nothing.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Tally {
        Self::default()
    }

    /// The consumer calls the loader.
    pub fn call(&mut self, now: f64) {
        self.0.call(Duration::from_micros((now * 1e3) as u64));
    }

    /// The call delivers a batch.
    pub fn deliver(&mut self, items: usize, failures: usize) {
        self.0.deliver(items, failures, true);
    }

    /// The call returns.
    pub fn leave(&mut self, now: f64) {
        self.0.leave(Duration::from_micros((now * 1e3) as u64));
    }

    /// Items, failures, batches, the first wait, the later ones, and the time since the first.
    pub fn stats(&self) -> Vec<f64> {
        let stats = self.0.stats();
        let counts = [stats.items, stats.failures, stats.batches].map(|count| count as f64);
        let times = [stats.first_wait, stats.waited, stats.elapsed];
        [counts, times.map(|time| time.as_secs_f64() * 1e3)].concat()
    }
}
