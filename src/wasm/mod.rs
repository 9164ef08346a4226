//! The bindings that src/js calls: conversions only. Options cross as JSON, and bytes as copies.
//!
//! src/js/bindings.d.ts declares the same interface.

mod engine;
mod recipe;
mod schedule;
mod stream;
#[cfg(feature = "wasm-threads")]
mod threads;

use wasm_bindgen::prelude::*;

/// Makes a panic throw its message, instead of a bare trap. Either way the instance is discarded.
#[wasm_bindgen(js_name = reportPanics)]
pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
}
