//! Prints the most likely class of every picture in a folder.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use candle_core::D;
use candle_nn::ops::softmax_last_dim;
use candle_transformers::models::vit;
use patchfeed::{Images, Loader, Order, Pool, path_key, walk};
use patchfeed_candle::{ModelFolder, pixel_values};

const USAGE: &str = "usage: classify MODEL_FOLDER PICTURE_FOLDER [--fast] [--logits]";

fn main() -> Result<ExitCode> {
    let mut args = pico_args::Arguments::from_env();
    let (fast, print_logits) = (args.contains("--fast"), args.contains("--logits"));
    let Ok([model, pictures]) = <[_; 2]>::try_from(args.finish()) else { bail!(USAGE) };

    let paths = walk(pictures).collect::<Result<Vec<_>, _>>()?;
    ensure!(!paths.is_empty(), "the folder has no pictures");
    let ModelFolder { config, recipe, weights } = ModelFolder::open(&PathBuf::from(model))?;
    let model = vit::Model::new(&config.vit, config.id2label.len(), weights)?;

    let pool = Pool::builder().build(Images::new(recipe.clone()).fast(fast))?;
    let mut loader = Loader::builder(pool, Order::new(paths))
        .batch_size(8)
        .epochs(1)
        .collate(pixel_values(recipe))
        .start()?;

    let mut status = ExitCode::SUCCESS;
    for batch in loader.epoch() {
        let batch = batch?;
        for error in &batch.errors {
            eprintln!("{error}");
            status = ExitCode::FAILURE;
        }
        if batch.keys.is_empty() {
            continue;
        }
        let logits = model.forward(&batch.items?)?;
        for (row, path) in batch.keys.iter().enumerate() {
            let (key, logits) = (path_key(path), logits.get(row)?);
            if print_logits {
                println!("{}", serde_json::json!({"key": key, "logits": logits.to_vec1::<f32>()?}));
                continue;
            }
            let class = logits.argmax(D::Minus1)?.to_scalar::<u32>()?.to_string();
            let chance = softmax_last_dim(&logits)?.max(D::Minus1)?.to_scalar::<f32>()?;
            let label = config.id2label.get(&class).unwrap_or(&class);
            println!("{key:?}: {label:?} ({:.0}%)", chance * 100.0);
        }
    }
    Ok(status)
}
