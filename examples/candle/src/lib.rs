//! What both programs share: a Hugging Face ViT folder, and batches as candle tensors.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::vit;
use patchfeed::{Layout, Padding, Patches, Recipe, Size};
use serde::Deserialize;

/// A model's `config.json`.
#[derive(Deserialize)]
pub struct Config {
    #[serde(flatten)]
    pub vit: vit::Config,
    #[serde(default)]
    pub id2label: HashMap<String, String>,
}

/// What a model's folder holds.
pub struct ModelFolder {
    pub config: Config,
    pub recipe: Recipe,
    pub weights: VarBuilder<'static>,
}

impl ModelFolder {
    pub fn open(folder: &Path) -> Result<Self> {
        let read = |name| {
            fs::read(folder.join(name)).with_context(|| format!("{name} in {}", folder.display()))
        };
        let recipe = Recipe::open(folder)?;
        let config: Config = serde_json::from_slice(&read("config.json")?)
            .context("config.json does not describe a ViT")?;
        let (rules, side) = (recipe.rules(), config.vit.image_size as u32);
        let size = Size { width: side, height: side };
        ensure!(
            rules.layout == Layout::Image && rules.fixed_size() == Some(size),
            "the model takes whole pictures of {size}, which its preprocessor does not make"
        );
        let weights = read("model.safetensors")?;
        let weights = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)?;
        Ok(Self { config, recipe, weights })
    }
}

/// A loader's collate step: items to `pixel_values`, `[batch, 3, height, width]`.
pub fn pixel_values(recipe: Recipe) -> impl Fn(Vec<Patches>) -> Result<Tensor> {
    move |items| {
        let tensors = recipe.collate(&items, Padding::Budget)?;
        let pixels = &tensors["pixel_values"];
        Ok(Tensor::from_slice(pixels.as_slice::<f32>()?, pixels.shape(), &Device::Cpu)?)
    }
}
