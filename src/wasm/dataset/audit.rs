//! Flat and duplicate pictures, among those that JavaScript has loaded.

use wasm_bindgen::prelude::*;

use super::{Thrown, parse};
use crate::wasm::to_json;
use crate::{Error, Info};

/// See [`crate::Audit`].
#[wasm_bindgen]
#[derive(Default)]
pub struct Audit(crate::Audit);

#[wasm_bindgen]
impl Audit {
    /// One that has seen no picture.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes an `Info` as JSON, and its canvas as RGBA. Gives the finding as JSON.
    pub fn add(&mut self, index: f64, info: &str, rgba: &[u8]) -> Result<String, Thrown> {
        let info: Info = parse(info)?;
        if info.size().area().checked_mul(4) != Some(rgba.len() as u64) {
            return Err(Error::Invalid("the picture is not that of this info".into()).into());
        }
        Ok(to_json(&self.0.add_canvas::<4>(index as u64, &info, rgba)))
    }
}
