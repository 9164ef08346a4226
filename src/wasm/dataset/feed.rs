//! The rules of the one call: its options, and its targets.

use js_sys::{Array, Function, Uint8Array};
use serde_json::json;
use wasm_bindgen::prelude::*;

use crate::wasm::to_json;
use crate::{Fields, Info, LoaderOptions, Mixed, Recipe, Sampler, feed};

/// Takes the options and the saved recipe as JSON, and which samplers are given. Gives what they come to, as JSON.
#[wasm_bindgen(js_name = planLoader)]
pub fn plan_loader(
    options: &str,
    recipe: &str,
    has_sampler: bool,
    has_batch_sampler: bool,
    variable: &Function,
) -> Result<String, JsError> {
    let options = LoaderOptions {
        sampler: has_sampler.then(|| Sampler::new(|_, _| Vec::new())),
        batch_sampler: has_batch_sampler.then(|| Sampler::new(|_, _| Vec::new())),
        ..LoaderOptions::from_json(options)?
    };
    let recipe = Recipe::from_json(recipe)?;
    let plan = options
        .plan(&recipe, &|name| variable.call1(&JsValue::NULL, &name.into()).ok()?.as_string())?;
    Ok(to_json(&json!({
        "shard": { "rank": plan.shard.rank(), "world": plan.shard.world() },
        "padding": plan.padding,
        "batchSize": plan.schedule.batch_size,
        "fill": plan.fill,
        "soft": options.soft(&recipe),
        "evenBatches": plan.schedule.even_batches,
    })))
}

/// See [`feed::Targets`], whose methods these are.
#[wasm_bindgen]
pub struct Targets(feed::Targets);

#[wasm_bindgen]
impl Targets {
    /// Takes the class names, and the `soft` of a plan, as JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(named: Option<String>, class_names: &str, soft: &str) -> Result<Targets, JsError> {
        let targets = feed::Targets::new(named, &serde_json::from_str(class_names)?);
        Ok(Self(targets.softened(serde_json::from_str(soft)?)?))
    }

    /// The fields that it may read.
    pub fn fields(&self) -> Vec<String> {
        self.0.fields().into_iter().map(String::from).collect()
    }

    /// Takes the samples' fields as JSON and, if they were mixed, their infos. Gives a report in
    /// JSON, and the bytes of any labels.
    pub fn labels(&mut self, samples: &str, infos: &str) -> Result<Array, JsError> {
        let mixes = Mixed::of_batch(&Vec::from_iter(&serde_json::from_str::<Vec<Info>>(infos)?));
        let labels = self.0.labels(&serde_json::from_str::<Vec<Fields>>(samples)?, &mixes)?;
        let about =
            labels.as_ref().map(|it| (it.tensor.dtype().to_string(), it.tensor.shape(), &it.note));
        let bytes = Uint8Array::from(labels.as_ref().map_or(&[][..], |it| it.tensor.bytes()));
        Ok(Array::of2(&to_json(&(about, mixes)).into(), &bytes))
    }
}
