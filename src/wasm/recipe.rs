//! Recipes, which JavaScript keeps as their saved JSON.

use js_sys::{Array, Uint8Array};
use serde::Deserialize;
use serde_json::json;
use wasm_bindgen::prelude::*;

use super::engine::rgba;
use crate::{Content, Error, Layout, RandomCrop, Recipe, TensorView};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Changes {
    patch_size: Option<u32>,
    max_seq_len: Option<u32>,
    resampler: Option<String>,
    /// `false` takes a recipe's own random crop away.
    crop: Option<bool>,
    scale: Option<[f64; 2]>,
    ratio: Option<[f64; 2]>,
    flip: Option<f64>,
}

impl Changes {
    fn apply(self, mut recipe: Recipe) -> Result<Recipe, Error> {
        if let Some(pixels) = self.patch_size {
            recipe = recipe.patch_size(pixels)?;
        }
        if let Some(patches) = self.max_seq_len {
            recipe = recipe.max_seq_len(patches)?;
        }
        if let Some(resampler) = self.resampler {
            recipe = recipe.resampler(resampler.parse()?)?;
        }
        recipe.with(|rules| {
            if let Some(crop) = self.crop {
                let usual = RandomCrop::default();
                rules.random_crop = crop.then_some(RandomCrop {
                    scale: self.scale.unwrap_or(usual.scale),
                    ratio: self.ratio.unwrap_or(usual.ratio),
                });
            }
            rules.flip = self.flip.unwrap_or(rules.flip);
        })
    }
}

/// Whether a batch's items lie end to end in this tensor, which then has no batch axis.
pub(super) fn is_packed(recipe: &Recipe, holds: Content) -> bool {
    holds == Content::Pixels && matches!(recipe.rules().layout, Layout::Packed { .. })
}

/// How the tensors of single items make up a batch's.
fn join(recipe: &Recipe, holds: Content) -> &'static str {
    match holds {
        _ if is_packed(recipe, holds) => "concatenate",
        Content::Pixels if recipe.rules().layout == Layout::Image => "stack",
        Content::Pixels | Content::Coords | Content::Valid => "pad",
        Content::Grid | Content::GridThw => "stack",
    }
}

/// The names of the built-in recipes.
#[wasm_bindgen(js_name = recipeNames)]
pub fn recipe_names() -> Array {
    Recipe::NAMES.iter().copied().map(JsValue::from).collect()
}

/// The saved form of a built-in recipe.
#[wasm_bindgen(js_name = namedRecipe)]
pub fn named_recipe(name: &str) -> Result<String, JsError> {
    Ok(Recipe::named(name)?.to_json())
}

/// The saved form of a recipe or a model's config. `model` is the text of its `config.json`.
#[wasm_bindgen(js_name = readRecipe)]
pub fn read_recipe(text: &str, model: Option<String>) -> Result<String, JsError> {
    Ok(Recipe::from_config(text, model.as_deref())?.to_json())
}

/// Changes a saved recipe, and describes the result in JSON.
#[wasm_bindgen(js_name = finishRecipe)]
pub fn finish_recipe(saved: &str, changes: &str) -> Result<String, JsError> {
    let recipe = serde_json::from_str::<Changes>(changes)?.apply(Recipe::from_json(saved)?)?;
    let rules = recipe.rules();
    let joins: Vec<_> =
        rules.tensors.iter().map(|output| (&output.name, join(&recipe, output.holds))).collect();
    let settings = json!({
        "patchSize": rules.patch_size,
        "maxSeqLen": rules.budget(),
        "mergeSize": rules.merge_size(),
        "resampler": rules.resampler,
        "filter": rules.filter,
        "alpha": rules.alpha,
    });
    Ok(json!({ "saved": recipe.to_json(), "joins": joins, "settings": settings }).to_string())
}

/// `[width, height, RGBA]` for each picture in some tensors. `shapes` is JSON: `[[name, shape]]`.
#[wasm_bindgen]
pub fn pictures(saved: &str, shapes: &str, data: Vec<Uint8Array>) -> Result<Array, JsError> {
    let shapes: Vec<(String, Vec<usize>)> = serde_json::from_str(shapes)?;
    let data: Vec<_> = data.iter().map(Uint8Array::to_vec).collect();
    let views: Vec<_> = std::iter::zip(&shapes, &data)
        .map(|((name, shape), bytes)| TensorView { name, shape, bytes })
        .collect();
    let mut scratch = Vec::new();
    let pictures = Recipe::from_json(saved)?.pictures(&views)?.into_iter().map(|picture| {
        let (width, height) = (picture.size.width.into(), picture.size.height.into());
        Array::of3(&width, &height, &rgba(&picture.pixels, &mut scratch))
    });
    Ok(pictures.collect())
}
