//! Pictures on their way to JavaScript, and the tensors that they are rebuilt from.

use js_sys::{Array, Uint8Array};
use wasm_bindgen::JsError;

use crate::patch::TensorView;
use crate::{Error, Picture, Size};

/// `[width, height, RGBA]`.
pub(super) fn rgba(size: Size, rgb: &[u8], scratch: &mut Vec<u8>) -> Array {
    let pixels = rgb.as_chunks::<3>().0;
    scratch.resize(scratch.len().max(pixels.len() * 4), 0);
    let rgba = &mut scratch[..pixels.len() * 4];
    for (out, &[r, g, b]) in rgba.as_chunks_mut().0.iter_mut().zip(pixels) {
        *out = [r, g, b, u8::MAX];
    }
    Array::of3(&size.width.into(), &size.height.into(), &Uint8Array::from(&*rgba))
}

/// The same for each.
pub(super) fn list(pictures: &[Picture]) -> Array {
    let mut scratch = Vec::new();
    pictures.iter().map(|it| rgba(it.size, &it.pixels, &mut scratch)).collect()
}

/// What `read` makes of some tensors. `shapes` is JSON: `[[name, shape]]`.
pub(super) fn with_views<T>(
    shapes: &str,
    data: &[Uint8Array],
    read: impl FnOnce(&[TensorView]) -> Result<T, Error>,
) -> Result<T, JsError> {
    let shapes: Vec<(String, Vec<usize>)> = serde_json::from_str(shapes)?;
    let data: Vec<_> = data.iter().map(Uint8Array::to_vec).collect();
    let views: Vec<_> = std::iter::zip(&shapes, &data)
        .map(|((name, shape), bytes)| TensorView { name, shape, bytes })
        .collect();
    Ok(read(&views)?)
}
