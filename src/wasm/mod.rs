//! The bindings that src/js calls: conversions only. Options cross as JSON, bytes as copies, and
//! numbers as `f64`, which is exact below 2^53.
//!
//! src/js/bindings.d.ts declares the same interface.

#[cfg(feature = "wasm-datasets")]
mod dataset;
#[cfg(feature = "wasm")]
mod engine;
mod host;
#[cfg(feature = "wasm")]
mod info;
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

use serde::Serialize;
use wasm_bindgen::prelude::*;

use crate::{Fault, Stage};

/// Makes a panic throw its message, instead of a bare trap. Either way the instance is discarded.
#[wasm_bindgen(js_name = reportPanics)]
pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("what crosses has only text as the keys of its maps")
}

fn fault_from(json: &str) -> Fault {
    serde_json::from_str(json).unwrap_or_else(|error| Fault::new(Stage::Worker, error))
}
