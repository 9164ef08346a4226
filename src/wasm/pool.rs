//! The rules that a pool's dispatcher drives: the two budgets, and retries.

use std::time::Duration;

use wasm_bindgen::prelude::*;

use super::{fault_from, fault_json, to_json};
use crate::schedule;
use crate::store::outage::{self, OwnStore};
use crate::store::reply::{MAX_REFUSAL_BYTES, Reply};

/// See [`schedule::Ledger`].
#[wasm_bindgen]
pub struct Ledger(schedule::Ledger);

#[wasm_bindgen]
impl Ledger {
    /// A ledger of `max_decoding_bytes`.
    #[wasm_bindgen(constructor)]
    pub fn new(max_bytes: f64) -> Ledger {
        Self(schedule::Ledger::new(max_bytes as u64))
    }

    /// What each of `workers` could hold if all held the same.
    pub fn share(&self, workers: usize) -> f64 {
        self.0.share(workers) as f64
    }

    /// The id of a new claim of `bytes`, if that may go on now. The dispatcher keeps the line.
    pub fn claim(&mut self, bytes: f64) -> Option<f64> {
        let id = self.0.claim();
        if self.0.grow(id, bytes as u64) {
            return Some(id as f64);
        }
        self.0.release(id);
        None
    }

    /// The item is done, or its worker is lost.
    pub fn release(&mut self, id: f64) {
        self.0.release(id as u64);
    }
}

/// See [`schedule::Reads`], whose methods these are.
#[wasm_bindgen]
pub struct Reads(schedule::Reads);

#[wasm_bindgen]
impl Reads {
    /// Takes the caller's limits.
    #[wasm_bindgen(constructor)]
    pub fn new(max_reads: Option<usize>, max_bytes: Option<f64>) -> Result<Reads, JsError> {
        Ok(Self(schedule::Reads::new(max_reads, max_bytes.map(|bytes| bytes as u64))?))
    }

    /// Checks the caller's limit on reads, or gives the default.
    pub fn limit(max_reads: Option<usize>) -> Result<usize, JsError> {
        Ok(Self::new(max_reads, None)?.0.max_reads())
    }

    /// Whether another read may start.
    #[wasm_bindgen(js_name = hasRoom)]
    pub fn has_room(&self) -> bool {
        self.0.has_room()
    }

    /// A read starts.
    pub fn start(&mut self) {
        self.0.start();
    }

    /// A read has failed for good.
    #[wasm_bindgen(js_name = giveUp)]
    pub fn give_up(&mut self) {
        self.0.give_up();
    }

    /// A read gave so many bytes.
    pub fn finish(&mut self, bytes: f64) {
        self.0.finish(bytes as u64);
    }

    /// Bytes that were read have been decoded or discarded.
    pub fn release(&mut self, bytes: f64) {
        self.0.release(bytes as u64);
    }
}

/// See [`schedule::Retry`].
#[wasm_bindgen]
pub struct Retry(schedule::Retry);

#[wasm_bindgen]
impl Retry {
    /// The tries of one read.
    #[wasm_bindgen(constructor)]
    pub fn new(label: f64) -> Retry {
        Self(schedule::Retry::new(label as u64))
    }

    /// Takes a try's fault. Gives the milliseconds to wait, or the fault that the read ends with.
    pub fn after(&mut self, fault: &str, patience: &mut Patience, now_ms: f64) -> JsValue {
        let next = self.0.after(fault_from(fault), &mut patience.0, from_millis(now_ms));
        next.map_or_else(|fault| to_json(&fault).into(), |wait| millis(wait).into())
    }
}

/// See [`schedule::Patience`], whose methods these are.
#[wasm_bindgen]
pub struct Patience(schedule::Patience);

#[wasm_bindgen]
impl Patience {
    /// Takes the caller's option.
    #[wasm_bindgen(constructor)]
    pub fn new(seconds: Option<f64>) -> Result<Patience, JsError> {
        Ok(Self(schedule::Patience::new(seconds.map(schedule::Patience::limit).transpose()?)))
    }

    /// A read has succeeded.
    pub fn renew(&mut self) {
        self.0.renew();
    }

    /// The line to log, if there is one.
    pub fn says(&mut self) -> Option<String> {
        self.0.says()
    }
}

/// The fault that a reply stands for, if it is not a success.
#[wasm_bindgen]
pub fn refusal(reply: &str) -> Result<Option<String>, JsError> {
    Ok(serde_json::from_str::<Reply>(reply)?.check().err().map(fault_json))
}

/// How much of its body a reply with this status needs.
#[wasm_bindgen(js_name = refusalBytes)]
pub fn refusal_bytes(status: u16) -> f64 {
    let reply = Reply { status, headers: Vec::new(), refusal: String::new() };
    if reply.needs_body() { MAX_REFUSAL_BYTES as f64 } else { 0.0 }
}

/// See [`OwnStore::hear`].
#[wasm_bindgen]
pub fn hear(url: &str, is_loose: bool, status: u16) {
    OwnStore::new(url, is_loose).inspect(|own| own.hear(status));
}

/// See [`OwnStore::blame`].
#[wasm_bindgen]
pub fn blame(url: &str, fault: String) -> String {
    OwnStore::new(url, false).map(|own| fault_json(own.blame(fault_from(&fault)))).unwrap_or(fault)
}

/// See [`outage::PROGRESS_BYTES`].
#[wasm_bindgen(js_name = progressBytes)]
pub fn progress_bytes() -> usize {
    outage::PROGRESS_BYTES
}

/// See [`outage::silence`].
#[wasm_bindgen(js_name = silenceMs)]
pub fn silence_ms(left_ms: Option<f64>) -> f64 {
    millis(outage::silence(left_ms.map(from_millis)))
}

fn millis(time: Duration) -> f64 {
    time.as_millis() as f64
}

fn from_millis(millis: f64) -> Duration {
    Duration::from_millis(millis as u64)
}
