//! The order, window and statistics of a loader or a call. Keys and results stay in JavaScript.

use std::time::Duration;

use js_sys::{Array, Float64Array, Function};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use super::to_json;
use crate::schedule::{
    self, Lengths, MIXED_SHARDS, Mix, Next, Options, Rules, Sample, Sampling, Ticket, TokenBudget,
    default_prefetch,
};
use crate::{Error, Shard, State, Weights};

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
    resume: Option<State>,
    #[serde(default)]
    full_batches: bool,
    #[serde(default)]
    keep_going: bool,
    stream: Option<u32>,
    /// The weights of the inputs, and their first indices.
    mix: Option<(Vec<f64>, Vec<u64>)>,
    num_samples: Option<u64>,
    window: Option<u64>,
    blocks: Option<Vec<u64>>,
    batch_tokens: Option<u64>,
    pack_rows: Option<u64>,
    /// The recipe's `seq_lens`, and the budget that they take in place of `batch_tokens`.
    lengths: Option<(Vec<u32>, u64)>,
    repeat_each: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    len: u64,
    blocks: Option<Vec<u64>>,
    batch_tokens: Option<u64>,
    pack_rows: Option<u64>,
    window: Option<u64>,
    reads: u64,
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
pub struct Schedule(schedule::Schedule<(), JsValue>);

#[wasm_bindgen]
impl Schedule {
    /// Takes its settings as JSON. Tickets hand `keys` back.
    #[wasm_bindgen(constructor)]
    pub fn new(
        settings: &str,
        keys: JsValue,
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
        let rows = settings.pack_rows;
        let tokens =
            settings.batch_tokens.map(|budget| TokenBudget { tokens: tokens.into(), budget, rows });
        let (shard, stream) = (Shard::new(rank, world)?, settings.stream);
        let window = settings.window.or(stream.map(|_| MIXED_SHARDS));
        let (samples, limit) = (settings.num_samples, stream.and(settings.num_samples));
        let mix = settings.mix.map(|(weights, starts)| Mix::new(&weights, &starts, len, samples));
        let mix = mix.transpose()?;
        let lengths = settings.lengths.map(|(all, budget)| Lengths { all: all.into(), budget });
        let repeat_each = settings.repeat_each;
        let rules = Rules {
            len,
            seed,
            sampling,
            shard,
            blocks,
            window,
            tokens,
            stream,
            limit,
            mix,
            lengths,
            repeat_each,
        };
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
            full_batches: settings.full_batches,
            keep_going: settings.keep_going,
            ..Options::default()
        };
        Ok(Self(schedule::Schedule::new((rules, keys), options, &mut |epoch| {
            sample(sampler, epoch)
        })?))
    }

    /// A batch that may start.
    pub fn admit(&mut self, sampler: &Function) -> Option<Array> {
        self.0.admit(&mut |epoch| sample(sampler, epoch)).map(spell)
    }

    /// The JSON of the part to list.
    pub fn wanted(&self) -> Option<String> {
        self.0.wanted().map(|wanted| to_json(&wanted))
    }

    /// That part's keys and, as JSON, their number, blocks, budget of tokens and reads.
    pub fn supply(&mut self, keys: JsValue, about: &str, tokens: Vec<u32>) -> Result<(), JsError> {
        let Part { len, blocks, window, batch_tokens, pack_rows: rows, reads } =
            serde_json::from_str(about)?;
        let tokens = batch_tokens.map(|budget| TokenBudget { tokens: tokens.into(), budget, rows });
        let rules =
            Rules { len, blocks: blocks.map(Into::into), window, tokens, ..Rules::default() };
        self.0.expect_reads(reads);
        self.0.supply(Ok((rules, keys)));
        Ok(())
    }

    /// The blocks to fetch ahead, each as `[keys, index]`.
    pub fn ahead(&mut self) -> Array {
        let pair = |(keys, index): (JsValue, u64)| Array::of2(&keys, &(index as f64).into());
        self.0.ahead().into_iter().map(pair).collect()
    }

    /// That part cannot be listed.
    pub fn withhold(&mut self, why: String) {
        self.0.supply(Err(Error::Io(why)));
    }

    /// What to load in place of a batch in which nothing loaded.
    #[wasm_bindgen(js_name = standIn)]
    pub fn stand_in(&mut self, id: f64) -> Option<Array> {
        self.0.stand_in(id as u64).map(spell)
    }

    /// A batch is loaded.
    pub fn finish(&mut self, id: f64, outage: Option<String>) {
        self.0.finish(id as u64, (), outage);
    }

    /// The consumer enters an epoch.
    pub fn begin(&mut self) {
        self.0.begin();
    }

    /// The id of the batch to deliver, `"wait"` or `"end"`.
    pub fn take(&mut self) -> Result<JsValue, JsError> {
        match self.0.take() {
            Next::Ready(id, ()) => Ok((id as f64).into()),
            Next::Wait | Next::Unlisted => Ok("wait".into()),
            Next::Failed(error) => Err(error.into()),
            Next::End => Ok("end".into()),
        }
    }

    /// Discards everything, so that the next epoch is this one.
    #[wasm_bindgen(js_name = setEpoch)]
    pub fn set_epoch(&mut self, epoch: f64) -> Result<(), JsError> {
        Ok(self.0.set_epoch(epoch as u64, 0)?)
    }

    /// Batches with an id below this are no longer wanted.
    pub fn floor(&self) -> f64 {
        self.0.floor() as f64
    }

    /// The batches in the current epoch.
    pub fn batches(&self) -> Option<f64> {
        self.0.size().map(|(batches, _)| batches as f64)
    }

    /// About how many samples they hold.
    pub fn samples(&self) -> Option<f64> {
        self.0.size().map(|(_, samples)| samples as f64)
    }

    /// The position, as JSON.
    pub fn position(&self) -> Result<String, JsError> {
        Ok(to_json(&self.0.state()?))
    }
}

/// `[id, epoch, each sample's keys, each one's seed, epoch and index]`.
fn spell(Ticket { id, epoch, picks, .. }: Ticket<JsValue>) -> Array {
    let draws = picks.iter().flat_map(|(_, draw)| [draw.seed, draw.epoch, draw.index]);
    let draws = Float64Array::from(&Vec::from_iter(draws.map(|number| number as f64))[..]);
    let keys = Array::from_iter(picks.into_iter().map(|(keys, _)| keys));
    Array::of4(&(id as f64).into(), &(epoch as f64).into(), &keys, &draws)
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
