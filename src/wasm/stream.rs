//! The rules of a loader over streams. Rust holds JavaScript's items, and never looks into them.
//!
//! An entry's key is its worker's number, which is all that JavaScript reports of it.

use js_sys::Array;
use serde_json::json;
use wasm_bindgen::prelude::*;

use super::fault_from;
use crate::schedule::Options;
use crate::schedule::streams::{self, Done, Pack, Step, StreamOptions, Taken};
use crate::{Batch, Failure};

type Items = Batch<String, Vec<JsValue>>;

/// Workers, batch size, whether to drop the last, whether to batch in workers, queue and shuffle.
type Settings = (u64, u64, bool, bool, Option<u64>, Option<(u64, usize)>);

/// See [`streams::Streams`], whose methods these are.
#[wasm_bindgen]
pub struct Streams {
    streams: streams::Streams<JsValue, Items>,
    /// Streams that broke off, to be reported with the next batch.
    lost: Vec<Failure>,
    /// Whether the epoch has ended behind a batch that holds only such reports.
    ended: bool,
}

fn batch_of(pack: Pack<JsValue>) -> Items {
    pack.into_batch(crate::schedule::Joins::new(|_, _| Ok(())))
}

#[wasm_bindgen]
impl Streams {
    /// Takes its settings as JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(settings: &str) -> Result<Streams, JsError> {
        let (workers, batch_size, drop_last, batch_in_workers, queue, shuffle): Settings =
            serde_json::from_str(settings)?;
        let batch_size = Some(batch_size);
        let options = Options { workers, batch_size, drop_last, ..Options::default() };
        let streams =
            streams::Streams::new(options, StreamOptions { queue, shuffle, batch_in_workers })?;
        Ok(Self { streams, lost: Vec::new(), ended: false })
    }

    /// The workers that have a step to take.
    pub fn due(&self) -> Vec<usize> {
        self.streams.due().collect()
    }

    /// `["seek" | "read", epoch, count]`, if the worker has something to do.
    pub fn step(&mut self, worker: usize) -> Option<Array> {
        loop {
            let (name, epoch, count) = match self.streams.step(worker)? {
                Step::Seek { epoch, count } => ("seek", epoch, count),
                Step::Read { epoch, count } => ("read", epoch, count),
                Step::Pack(pack) => {
                    self.streams.settle(worker, Ok(Done::Packed(Ok(batch_of(pack)))));
                    continue;
                }
            };
            return Some(Array::of3(&name.into(), &(epoch as f64).into(), &(count as f64).into()));
        }
    }

    /// Takes the type of a worker's answer, and its item or its fault's JSON.
    pub fn settle(&mut self, worker: usize, answer: &str, value: JsValue) {
        let (key, fault) =
            (worker.to_string(), || fault_from(&value.as_string().unwrap_or_default()));
        let done = match answer {
            "sought" => Ok(Done::Sought(key)),
            "item" => Ok(Done::Read(Some((key, Ok(value))))),
            "failure" => Ok(Done::Read(Some((key, Err(fault()))))),
            "ended" => Ok(Done::Read(None)),
            "misplaced" => Ok(Done::Misplaced),
            _ => Err(fault()),
        };
        self.streams.settle(worker, done);
    }

    /// The consumer enters an epoch.
    pub fn begin(&mut self) {
        self.streams.begin();
        self.lost.clear();
        self.ended = false;
    }

    /// `"wait"`, `"end"`, or a batch: its epoch and errors as JSON, and its items.
    pub fn take(&mut self) -> Result<JsValue, JsError> {
        let epoch = self.streams.epoch();
        let (items, errors) = loop {
            let batch = match if self.ended { Some(Taken::End) } else { self.streams.take() } {
                None => return Ok("wait".into()),
                Some(Taken::Merged(pack, _)) => batch_of(pack),
                Some(Taken::Packed(batch, _)) => batch,
                Some(Taken::Failed(error)) => return Err(error.into()),
                Some(Taken::Lost { worker, fault, .. }) => {
                    self.lost.push(Failure::new(worker.to_string(), fault));
                    continue;
                }
                Some(Taken::End) if self.lost.is_empty() => return Ok("end".into()),
                Some(Taken::End) => {
                    self.ended = true;
                    break Default::default();
                }
            };
            break (batch.items, batch.errors);
        };
        let describe = |Failure { key, stage, kind, message }| {
            let worker = key.parse::<u32>().ok();
            json!({ "worker": worker, "stage": stage, "kind": kind, "message": message })
        };
        let errors: Vec<_> = errors.into_iter().chain(self.lost.drain(..)).map(describe).collect();
        let about = json!({ "epoch": epoch, "errors": errors }).to_string();
        Ok(Array::of2(&about.into(), &Array::from_iter(items)).into())
    }
}
