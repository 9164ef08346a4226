//! What a recipe does to pictures, for a page that shows it.

use js_sys::{Array, Uint8Array};
use serde_json::json;
use wasm_bindgen::prelude::*;

use crate::patch::{Room, TensorView};
use crate::wasm::{picture, to_json};
use crate::{Augment, Content, Grid, Info, Mixed, Padding, Recipe, RecipeRules, Wanted};

/// A recipe, and answers about its infos. Those cross as JSON.
#[wasm_bindgen]
pub struct Gauge(Recipe);

#[wasm_bindgen]
impl Gauge {
    /// Takes a saved recipe.
    #[wasm_bindgen(constructor)]
    pub fn new(saved: &str) -> Result<Gauge, JsError> {
        Ok(Self(Recipe::from_json(saved)?))
    }

    /// What holds for every picture.
    pub fn about(&self) -> Result<String, JsError> {
        let rules = self.0.rules();
        let masks = rules.tensors.iter().filter(|output| output.holds.is_mask()).map(|output| {
            let is_plane = !matches!(output.holds, Content::Valid | Content::TileMask);
            json!({ "name": output.name, "isPlane": is_plane })
        });
        let plain = self.0.clone().with(RecipeRules::stop_drawing)?.to_json();
        Ok(to_json(&json!({
            "plain": rules.is_random().then_some(plain),
            "budget": self.0.most_patches(),
            "hasTiles": rules.tiles.is_some(),
            "hasClips": rules.clip.is_some(),
            "task": Wanted::default().under(&self.0, &Wanted::default()).task,
            "crops": rules.random_crop.is_some(),
            "flips": rules.flip > 0.0,
            "padsToBatch": self.0.pads_to_batch(),
            "masks": Vec::from_iter(masks),
            "augmentNames": Augment::NAMES,
        })))
    }

    /// Of one view of one picture.
    pub fn geometry(info: &str) -> Result<String, JsError> {
        let info: Info = serde_json::from_str(info)?;
        Ok(to_json(&json!({
            "size": info.size(),
            "stored": if info.orientation < 5 { info.source } else { info.source.turned() },
            "content": info.content(),
            "kept": info.kept(),
            "cut": info.cut(),
        })))
    }

    /// See [`Recipe::room`].
    pub fn room(&self, infos: &str) -> Result<String, JsError> {
        let infos: Vec<Info> = serde_json::from_str(infos)?;
        let Room { bytes, patches, filled } =
            self.0.room(&Vec::from_iter(&infos), Padding::Budget)?;
        Ok(to_json(&json!({ "bytes": bytes, "patches": patches, "filled": filled })))
    }

    /// See [`Mixed::of_batch`].
    pub fn mixes(infos: &str) -> Result<String, JsError> {
        Ok(to_json(&Mixed::of_batch(&Vec::from_iter(&serde_json::from_str::<Vec<Info>>(infos)?))))
    }

    /// The number of the patch at this row and column of a grid.
    #[wasm_bindgen(js_name = patchAt)]
    pub fn patch_at(&self, rows: u32, columns: u32, row: u32, column: u32) -> Option<usize> {
        let (grid, side) = (Grid { rows, columns }, self.0.rules().patch_size);
        let mut rects = (0..).map_while(|index| self.0.patch_rect(grid, index));
        rects.position(|rect| (rect.y / side, rect.x / side) == (row, column))
    }

    /// See [`Recipe::pictures_by_view`]. `shapes` is `[[name, shape]]`.
    pub fn pictures(
        &self,
        infos: &str,
        shapes: &str,
        data: Vec<Uint8Array>,
    ) -> Result<Array, JsError> {
        let infos: Vec<Info> = serde_json::from_str(infos)?;
        let all = picture::with_views(shapes, &data, |tensors: &[TensorView]| {
            self.0.pictures_by_view(&Vec::from_iter(&infos), tensors)
        })?;
        let of_item =
            |views: &Vec<Vec<_>>| views.iter().map(|it| picture::list(it)).collect::<Array>();
        Ok(all.iter().map(of_item).collect())
    }
}
