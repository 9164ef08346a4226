//! The shared backend: rayon's threads, each a web worker with an engine of its own.

use std::cell::RefCell;

use js_sys::{Function, Uint8Array};
use wasm_bindgen::prelude::*;
// It exports `initThreadPool`, and is linked only if it is named.
use wasm_bindgen_rayon as _;

use super::engine::Engine;

thread_local! {
    static ATTACHED: RefCell<Option<(Engine, Function)>> = const { RefCell::new(None) };
}

/// Gives this thread its engine, and the function that takes the id and reply of each of its jobs.
#[wasm_bindgen]
pub fn attach(engine: Engine, report: Function) {
    ATTACHED.set(Some((engine, report)));
}

/// Runs [`Engine::run`] on one of the threads.
#[wasm_bindgen]
pub fn spawn(id: f64, request: String, inputs: Vec<Uint8Array>) {
    let inputs = inputs.iter().map(Uint8Array::to_vec).collect();
    rayon::spawn(move || {
        ATTACHED.with_borrow_mut(|attached| {
            let (engine, report) = attached.as_mut().expect("threads attach before they start");
            let reply = engine.answer(&request, inputs).map_err(JsValue::from);
            if let Err(error) = reply.and_then(|r| report.call2(&JsValue::NULL, &id.into(), &r)) {
                wasm_bindgen::throw_val(error);
            }
        });
    });
}
