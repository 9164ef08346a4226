//! The order and the window of one loader. Its keys and results stay in JavaScript.
//!
//! Numbers cross as `f64`, which is exact below 2^53.

use js_sys::{Array, Float64Array, Function};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use crate::schedule::{self, Next, Options, Rules, Sample, Sampling};
use crate::{Error, Position, Shard, Weights};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    len: u64,
    seed: Option<u64>,
    sampling: Kind,
    shard: (u64, u64),
    workers: u64,
    batch_size: Option<u64>,
    drop_last: bool,
    prefetch: Option<u64>,
    as_ready: bool,
    epochs: Option<u64>,
    resume: Option<Position>,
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
    pub fn new(settings: &str, weights: Vec<f64>, sampler: &Function) -> Result<Schedule, JsError> {
        let settings: Settings = serde_json::from_str(settings)?;
        let Settings { len, seed, workers, batch_size, drop_last, prefetch, .. } = settings;
        let Settings { shard: (rank, world), as_ready, epochs, resume, .. } = settings;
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
        let rules = Rules { len, seed, sampling, shard: Shard::new(rank, world)? };
        let options = Options {
            workers,
            batch_size,
            drop_last,
            prefetch,
            as_ready,
            epochs,
            resume,
            ..Options::default()
        };
        Ok(Self(schedule::Schedule::new(rules, options, &mut |epoch| sample(sampler, epoch))?))
    }

    /// `[id, epoch, ...indices]` of a batch that may start.
    pub fn admit(&mut self, sampler: &Function) -> Option<Vec<f64>> {
        let ticket = self.0.admit(&mut |epoch| sample(sampler, epoch))?;
        let numbers = [ticket.id, ticket.epoch].into_iter().chain(ticket.indices);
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

    /// The position, as JSON.
    pub fn position(&self) -> Result<String, JsError> {
        Ok(serde_json::to_string(&self.0.position()?)?)
    }
}
