//! Recipes, which JavaScript keeps as their saved JSON.

use js_sys::{Array, Uint8Array};
use serde_json::json;
use wasm_bindgen::prelude::*;

use super::host::Machine;
use super::{picture, to_json};
use crate::source::recipe;
use crate::{Info, Location, Recipe, RecipeOptions, Size};

/// The names of the built-in recipes.
#[wasm_bindgen(js_name = recipeNames)]
pub fn recipe_names() -> Array {
    Recipe::NAMES.iter().copied().map(JsValue::from).collect()
}

/// The most that a recipe's file may hold.
#[wasm_bindgen(js_name = maxRecipeBytes)]
pub fn max_recipe_bytes() -> f64 {
    Recipe::MAX_FILE_BYTES as f64
}

/// The saved form of the recipe at `place`, and whether its patch size is a guess. With a `text`,
/// of that one, whose `base` is relative to `place`.
#[wasm_bindgen(js_name = findRecipe)]
pub fn find_recipe(
    place: &str,
    text: Option<String>,
    mut machine: Machine,
) -> Result<Array, JsError> {
    let recipe = match text {
        Some(text) => recipe::from_text(&text, &Location::new(place), &mut machine),
        None => recipe::resolve(place.as_ref(), &mut machine),
    };
    let recipe = recipe?;
    Ok(Array::of2(&recipe.to_json().into(), &recipe.guesses_patch_size().into()))
}

/// The tokens of an upright picture of this size.
#[wasm_bindgen]
pub fn tokens(saved: &str, width: u32, height: u32) -> Result<usize, JsError> {
    Ok(Recipe::from_json(saved)?.tokens(Size { width, height })?)
}

/// See [`Recipe::frames_of`]. The `video` is JSON.
#[wasm_bindgen(js_name = framesOf)]
pub fn frames_of(saved: &str, video: &str, sample: Option<bool>) -> Result<Vec<u32>, JsError> {
    Ok(Recipe::from_json(saved)?.frames_of(serde_json::from_str(video)?, sample)?)
}

/// From a list of infos to the steps of each, in JSON.
#[wasm_bindgen]
pub fn steps(saved: &str, infos: &str) -> Result<String, JsError> {
    let (recipe, infos) = (Recipe::from_json(saved)?, serde_json::from_str::<Vec<Info>>(infos)?);
    Ok(to_json(&Vec::from_iter(infos.iter().map(|info| recipe.steps(info)))))
}

/// See [`Recipe::levels`].
#[wasm_bindgen]
pub fn levels(saved: &str) -> Result<String, JsError> {
    Ok(to_json(&Recipe::from_json(saved)?.levels()?))
}

/// Changes a saved recipe, and describes the result in JSON.
#[wasm_bindgen(js_name = finishRecipe)]
pub fn finish_recipe(saved: &str, changes: &str) -> Result<String, JsError> {
    let recipe = RecipeOptions::from_json(changes)?.apply(Recipe::from_json(saved)?)?;
    let rules = recipe.rules();
    let settings = json!({
        "patchSize": rules.patch_size,
        "maxSeqLen": rules.budget(),
        "seqLens": rules.seq_lens,
        "mergeSize": rules.merge_size(),
        "resampler": rules.resampler,
        "filter": rules.filter,
        "alpha": rules.alpha,
    });
    Ok(json!({ "saved": recipe.to_json(), "settings": settings }).to_string())
}

/// `[width, height, RGBA]` for each picture in some tensors. `shapes` is JSON: `[[name, shape]]`.
#[wasm_bindgen]
pub fn pictures(saved: &str, shapes: &str, data: Vec<Uint8Array>) -> Result<Array, JsError> {
    let recipe = Recipe::from_json(saved)?;
    Ok(picture::list(&picture::with_views(shapes, &data, |views| recipe.pictures(views))?))
}
