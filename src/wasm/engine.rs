//! One worker's image path: a file's bytes in, copies of its tensors out.

use js_sys::{Array, Uint8Array};
use serde::Deserialize;
use serde_json::json;
use wasm_bindgen::prelude::*;

use super::recipe::is_packed;
use crate::{Draw, Fault, Limits, Padding, Patches, Preprocessor, Recipe, Stage};

#[derive(Deserialize)]
struct Request {
    draw: Draw,
    tensors: bool,
    picture: bool,
    /// The memory that decoding may take. `None` is any amount.
    allowance: Option<u64>,
}

/// A preprocessor, and the buffer that its tensors pass through.
#[wasm_bindgen]
pub struct Engine {
    preprocessor: Preprocessor,
    output: Vec<u8>,
}

/// Checks limits given as JSON, and fills in the defaults.
#[wasm_bindgen(js_name = completeLimits)]
pub fn complete_limits(limits: &str) -> Result<String, JsError> {
    let limits: Limits = serde_json::from_str(limits)?;
    limits.validate()?;
    Ok(serde_json::to_string(&limits)?)
}

#[wasm_bindgen]
impl Engine {
    /// Takes the recipe and the limits as JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(recipe: &str, limits: &str, fast: bool) -> Result<Engine, JsError> {
        let (recipe, limits) = (Recipe::from_json(recipe)?, serde_json::from_str(limits)?);
        let preprocessor = Preprocessor::new(recipe).limits(limits).fast(fast);
        Ok(Self { preprocessor, output: Vec::new() })
    }

    /// Gives a report in JSON, followed by the bytes of each tensor and then of the RGBA picture.
    pub fn run(&mut self, file: &[u8], request: &str) -> Result<Array, JsError> {
        let reply = Array::of1(&JsValue::NULL);
        let report = self.load(file, serde_json::from_str(request)?, &reply);
        reply.set(0, report.unwrap_or_else(|fault| json!({ "fault": fault })).to_string().into());
        Ok(reply)
    }

    fn load(
        &mut self,
        file: &[u8],
        request: Request,
        reply: &Array,
    ) -> Result<serde_json::Value, Fault> {
        let prepared = self.preprocessor.prepare(file, request.draw)?;
        let needs = prepared.memory_bytes();
        if request.allowance.is_some_and(|allowance| needs > allowance) {
            return Ok(json!({ "needs": needs }));
        }
        let item = prepared.run()?;
        let layouts = if request.tensors { self.send_tensors(&item, reply)? } else { Vec::new() };
        if request.picture {
            reply.push(&rgba(item.pixels(), &mut self.output));
        }
        Ok(json!({ "info": item.info(), "layouts": layouts }))
    }

    fn send_tensors(
        &mut self,
        item: &Patches,
        reply: &Array,
    ) -> Result<Vec<crate::TensorLayout>, Fault> {
        let (recipe, too_large) = (item.recipe(), |error| Fault::new(Stage::Limits, error));
        let mut layouts = recipe.layout(&[item], Padding::Budget).map_err(too_large)?;
        let total = layouts.iter().map(|layout| layout.byte_len()).sum();
        let mut rest = at_least(&mut self.output, total);
        let mut buffers: Vec<_> =
            layouts.iter().filter_map(|layout| rest.split_off_mut(..layout.byte_len())).collect();
        recipe.collate_into(&[item], Padding::Budget, &mut buffers).map_err(too_large)?;
        for buffer in buffers {
            reply.push(&Uint8Array::from(&*buffer));
        }
        for (layout, output) in layouts.iter_mut().zip(&recipe.rules().tensors) {
            if !is_packed(recipe, output.holds) {
                layout.shape.remove(0);
            }
        }
        Ok(layouts)
    }
}

/// The first `len` bytes of a buffer that only ever grows, so that it is zeroed once.
fn at_least(buffer: &mut Vec<u8>, len: usize) -> &mut [u8] {
    buffer.resize(buffer.len().max(len), 0);
    &mut buffer[..len]
}

/// Opaque RGBA, as a canvas takes it.
pub(super) fn rgba(rgb: &[u8], scratch: &mut Vec<u8>) -> Uint8Array {
    let pixels = rgb.as_chunks::<3>().0;
    let out = at_least(scratch, pixels.len() * 4);
    for (out, &[r, g, b]) in out.as_chunks_mut().0.iter_mut().zip(pixels) {
        *out = [r, g, b, u8::MAX];
    }
    Uint8Array::from(&*out)
}
