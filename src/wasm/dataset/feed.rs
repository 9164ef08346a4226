//! The rules of the one call: its options, and its targets.

use js_sys::Function;
use serde_json::json;
use wasm_bindgen::prelude::*;

use crate::wasm::to_json;
use crate::{Fields, LoaderOptions, Sampler, feed};

/// Takes the options as JSON, and which samplers are given. Gives what they come to, as JSON.
#[wasm_bindgen(js_name = planLoader)]
pub fn plan_loader(
    options: &str,
    has_sampler: bool,
    has_batch_sampler: bool,
    variable: &Function,
) -> Result<String, JsError> {
    let options = LoaderOptions {
        sampler: has_sampler.then(|| Sampler::new(|_, _| Vec::new())),
        batch_sampler: has_batch_sampler.then(|| Sampler::new(|_, _| Vec::new())),
        ..LoaderOptions::from_json(options)?
    };
    let plan =
        options.plan(&|name| variable.call1(&JsValue::NULL, &name.into()).ok()?.as_string())?;
    Ok(to_json(&json!({
        "shard": { "rank": plan.shard.rank(), "world": plan.shard.world() },
        "padding": plan.padding,
        "batchSize": plan.schedule.batch_size,
        "fill": plan.fill,
        "evenBatches": plan.schedule.even_batches,
    })))
}

/// See [`feed::Targets`], whose methods these are.
#[wasm_bindgen]
pub struct Targets(feed::Targets);

#[wasm_bindgen]
impl Targets {
    /// Takes the class names as JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(named: Option<String>, class_names: &str) -> Result<Targets, JsError> {
        Ok(Self(feed::Targets::new(named, &serde_json::from_str(class_names)?)))
    }

    /// The fields that it may read.
    pub fn fields(&self) -> Vec<String> {
        self.0.fields().into_iter().map(String::from).collect()
    }

    /// From the JSON of the samples' fields to that of their labels.
    pub fn labels(&mut self, samples: &str) -> Result<String, JsError> {
        Ok(to_json(&self.0.labels(&serde_json::from_str::<Vec<Fields>>(samples)?)?))
    }
}
