//! The rules of the one call: its options, and its targets.

use js_sys::{Array, Function, Uint8Array};
use serde_json::json;
use wasm_bindgen::prelude::*;

use crate::feed::Answers;
use crate::patch::Marks;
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
        "wanted": options.wanted(),
        "task": options.listing(&recipe)?.wanted.task,
        "soft": options.soft(&recipe),
        "evenBatches": plan.schedule.even_batches,
    })))
}

/// See [`feed::Targets`], whose methods these are.
#[wasm_bindgen]
pub struct Targets(feed::Targets, Recipe);

#[wasm_bindgen]
impl Targets {
    /// Takes the class names, the `soft` of a plan, and the recipe, as JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(
        named: Option<String>,
        class_names: &str,
        soft: &str,
        recipe: &str,
    ) -> Result<Targets, JsError> {
        let targets = feed::Targets::new(named, &serde_json::from_str(class_names)?);
        Ok(Self(targets.softened(serde_json::from_str(soft)?)?, Recipe::from_json(recipe)?))
    }

    /// The fields that it may read.
    pub fn fields(&self) -> Vec<String> {
        self.0.fields().into_iter().map(String::from).collect()
    }

    /// Takes JSON lists: the samples' fields, and their infos and marks if they were mixed or have
    /// any. Gives a report in JSON, and then the bytes of each tensor.
    #[wasm_bindgen(js_name = ofBatch)]
    pub fn of_batch(&mut self, samples: &str, infos: &str, marks: &str) -> Result<Array, JsError> {
        let infos: Vec<Info> = serde_json::from_str(infos)?;
        let marks: Vec<Option<Marks>> = serde_json::from_str(marks)?;
        let mixes = Mixed::of_batch(&Vec::from_iter(&infos));
        let items = Vec::from_iter(infos.iter().zip(marks.iter().map(Option::as_ref)));
        let marked = Answers::of_marks(self.1.rules(), &items)?;
        let Answers { tensors, note } =
            self.0.of_batch(marked, &serde_json::from_str::<Vec<Fields>>(samples)?, &mixes)?;
        let layouts = tensors.iter().map(|(name, it)| (name, it.dtype().to_string(), it.shape()));
        let reply = Array::of1(&to_json(&(Vec::from_iter(layouts), note, mixes)).into());
        for (_, array) in tensors {
            reply.push(&Uint8Array::from(array.bytes()));
        }
        Ok(reply)
    }
}
