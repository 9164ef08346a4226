//! The way between a picture and the model's input, from an [`Info`] as JSON.

use wasm_bindgen::prelude::*;

use crate::{Info, Space};

/// Maps a point (2 numbers) or a box (4). With none, it gives the 6 of the affine map itself.
#[wasm_bindgen(js_name = mapPlace)]
pub fn map_place(info: &str, from: &str, to: &str, place: &[f64]) -> Result<Vec<f64>, JsError> {
    let info: Info = serde_json::from_str(info)?;
    let (from, to): (Space, Space) = (serde_json::from_str(from)?, serde_json::from_str(to)?);
    let mapped = match *place {
        [x, y] => info.map_point([x, y], from, to).map(Vec::from),
        [a, b, c, d] => info.map_box([a, b, c, d], from, to).map(Vec::from),
        _ => info.transform(from, to).map(Vec::from),
    };
    mapped.ok_or_else(|| JsError::new("the picture has no such tile"))
}
