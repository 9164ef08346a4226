//! The bindings that src/js calls: conversions only. Options cross as JSON, bytes as copies, and
//! numbers as `f64`, which is exact below 2^53.
//!
//! src/js/bindings.d.ts declares the same interface.

#[cfg(feature = "wasm-datasets")]
mod dataset;
#[cfg(feature = "wasm")]
mod engine;
#[cfg(feature = "wasm")]
mod failures;
mod host;
#[cfg(feature = "wasm")]
mod info;
mod picture;
#[cfg(feature = "wasm")]
mod pool;
#[cfg(feature = "wasm")]
mod recipe;
#[cfg(feature = "wasm")]
mod schedule;
#[cfg(feature = "wasm")]
mod stream;
#[cfg(feature = "wasm-threads")]
mod threads;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;

use crate::{Fault, Kind, Stage};

/// Makes a panic throw its message, instead of a bare trap. Either way the instance is discarded.
#[wasm_bindgen(js_name = reportPanics)]
pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("what crosses has only text as the keys of its maps")
}

/// A fault on its way to the rule that tries again, with what callers never see of it.
#[derive(Serialize, Deserialize)]
struct Crossing {
    stage: Stage,
    kind: Kind,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    away: Option<Box<str>>,
}

fn fault_json(fault: Fault) -> String {
    let seconds = fault.retry_after.filter(|_| fault.is_passing());
    let seconds = seconds.map(|wait| wait.as_secs().try_into().unwrap_or(u32::MAX));
    let Fault { stage, kind, message, away, .. } = fault;
    to_json(&Crossing { stage, kind, message, seconds, away })
}

fn fault_from(json: &str) -> Fault {
    match serde_json::from_str(json) {
        Ok(Crossing { stage, kind, message, seconds, away }) => {
            let retry_after = seconds.map(|seconds| Duration::from_secs(seconds.into()));
            Fault { stage, kind, message, retry_after, away }
        }
        Err(error) => Fault::new(Stage::Worker, error),
    }
}
