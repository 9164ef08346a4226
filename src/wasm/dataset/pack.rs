//! The rules of packing.

use wasm_bindgen::prelude::*;

use super::{Thrown, parse};
use crate::feed::Packing;
use crate::wasm::to_json;
use crate::{Span, TextTokens};

/// A sample's length, from the count that is named among its `fields`, which are JSON.
#[wasm_bindgen(js_name = packedLength)]
pub fn packed_length(
    budget: u32,
    name: String,
    fields: &str,
    placeholders: f64,
) -> Result<u32, Thrown> {
    let packing = Packing { budget, rows: 1, text: TextTokens::Field(name) };
    Ok(packing.length(0, &parse(fields)?, placeholders as u64)?)
}

/// The JSON of [`Span::lay_out`].
#[wasm_bindgen]
pub fn spans(lengths: Vec<u32>, budget: u32) -> String {
    to_json(&Span::lay_out(lengths, budget))
}
