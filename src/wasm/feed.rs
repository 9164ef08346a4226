//! The rules of the one call: its options, its targets, and when failures end an epoch.

use js_sys::Function;
use serde_json::json;
use wasm_bindgen::prelude::*;

use super::{fault_from, to_json};
use crate::schedule::{self, Counted};
use crate::{Failure, Fields, LoaderOptions, Sampler, State, feed};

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

    /// Takes the first sample's fields as JSON.
    pub fn unnumbered(&self, first: &str) -> Result<Option<String>, JsError> {
        Ok(self.0.unnumbered(&serde_json::from_str(first)?))
    }

    /// Takes the field's texts in the whole dataset.
    pub fn learn(&mut self, field: String, texts: Vec<String>) {
        self.0.learn(field, texts.into_iter());
    }

    /// From the JSON of the samples' fields to that of their labels.
    pub fn labels(&mut self, samples: &str) -> Result<String, JsError> {
        Ok(to_json(&self.0.labels(&serde_json::from_str::<Vec<Fields>>(samples)?)?))
    }
}

/// See [`schedule::Failures`], whose methods these are. Two give the error that ends the epoch.
#[wasm_bindgen]
pub struct Failures(schedule::Failures);

#[wasm_bindgen]
impl Failures {
    /// One that has counted nothing.
    #[wasm_bindgen(constructor)]
    pub fn new(max_share: Option<f64>) -> Result<Failures, JsError> {
        Ok(Self(schedule::Failures::new(max_share)?))
    }

    /// Takes the JSON of the position that the epoch was resumed at, if it was.
    pub fn begin(&mut self, resumed: &str) {
        self.0.begin(serde_json::from_str(resumed).is_ok_and(State::is_mid_epoch));
    }

    /// The key of a sample that loaded.
    pub fn see(&mut self, key: &str) {
        self.0.see(key);
    }

    /// Each failure is a key, a fault's JSON and a slot.
    pub fn deliver(
        &mut self,
        loaded: u32,
        keys: Vec<String>,
        faults: Vec<String>,
        slots: &[usize],
        samples: Option<f64>,
    ) -> Option<String> {
        let failure = |(key, fault): (String, String)| Failure::new(key, fault_from(&fault));
        let errors = Vec::from_iter(keys.into_iter().zip(faults).map(failure));
        let (loaded, epoch_samples) = (loaded.into(), samples.map(|count| count as u64));
        let counted = Counted { loaded, errors: &errors, slots, epoch_samples };
        self.0.deliver(counted).err().map(|error| error.to_string())
    }

    /// The epoch has no more batches.
    pub fn end(&mut self, samples: Option<f64>) -> Option<String> {
        self.0.end(samples.map(|count| count as u64)).err().map(|error| error.to_string())
    }

    /// The lines to log.
    pub fn says(&mut self) -> Vec<String> {
        self.0.says()
    }
}
