//! Trains a linear head on a frozen ViT, from a folder with one subfolder per class.
//!
//! Stop it at any moment and run it again: it goes on from its checkpoint, with the batches, crops
//! and flips that it would have had.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use candle_core::{DType, Device, IndexOp, Tensor, Var, safetensors};
use candle_nn::{LayerNorm, Linear, Optimizer, SGD, VarBuilder, loss};
use candle_transformers::models::vit;
use patchfeed::{ClassFolder, Images, Loader, Pool, Position, RandomCrop};
use patchfeed_candle::{ModelFolder, pixel_values};

const USAGE: &str =
    "usage: train MODEL_FOLDER DATASET CHECKPOINT [--epochs N] [--stop-after STEPS]";
const SEED: u64 = 42;
const BATCH_SIZE: usize = 8;
const LEARNING_RATE: f64 = 0.02;

fn main() -> Result<()> {
    let mut args = pico_args::Arguments::from_env();
    let epochs: u64 = args.opt_value_from_str("--epochs")?.unwrap_or(3);
    let mut steps_left: u64 = args.opt_value_from_str("--stop-after")?.unwrap_or(u64::MAX);
    let Ok(paths) = <[_; 3]>::try_from(args.finish()) else { bail!(USAGE) };
    let [model, dataset, checkpoint] = paths.map(PathBuf::from);

    let dataset = ClassFolder::open(dataset)?;
    dataset.errors().iter().for_each(|error| eprintln!("{error}"));
    let ModelFolder { config, recipe, weights } = ModelFolder::open(&model)?;
    let backbone = Backbone::new(&config.vit, weights.pp("vit"))?;
    let (head, position) = Head::open(&checkpoint, dataset.classes().len(), config.vit.hidden_size)
        .with_context(|| format!("cannot resume from {}", checkpoint.display()))?;
    let mut optimizer = SGD::new(vec![head.weight.clone(), head.bias.clone()], LEARNING_RATE)?;

    let recipe = recipe.with(|rules| {
        rules.random_crop = Some(RandomCrop { scale: [0.4, 1.0], ..RandomCrop::default() });
        rules.flip = 0.5;
    })?;
    let pool = Pool::builder().build(Images::new(recipe.clone()))?;
    let mut builder = Loader::builder(pool, dataset.order().shuffle(SEED))
        .batch_size(BATCH_SIZE)
        .collate(pixel_values(recipe));
    if let Some(position) = position {
        builder = builder.resume(position);
    }
    let mut loader = builder.start()?;

    for _ in loader.position()?.epoch..epochs {
        for batch in loader.epoch() {
            if steps_left == 0 {
                println!("stopped; run the same command to go on");
                return Ok(());
            }
            let batch = batch?;
            batch.errors.iter().for_each(|error| eprintln!("{error}"));
            if !batch.keys.is_empty() {
                let labels = Tensor::new(dataset.labels_of(&batch.indices), &Device::Cpu)?;
                let logits = backbone.features(&batch.items?)?.apply(&head.linear())?;
                let loss = loss::cross_entropy(&logits, &labels)?;
                optimizer.backward_step(&loss)?;
                let loss = loss.to_scalar::<f32>()?;
                println!("epoch {} batch {} loss {loss:.6}", batch.epoch, batch.number);
            }
            head.save(&checkpoint, &loader.position()?)?;
            steps_left -= 1;
        }
    }
    Ok(())
}

/// The ViT without its classifier.
struct Backbone {
    embeddings: vit::Embeddings,
    encoder: vit::Encoder,
    norm: LayerNorm,
}

impl Backbone {
    fn new(config: &vit::Config, weights: VarBuilder) -> Result<Self> {
        let (width, epsilon) = (config.hidden_size, config.layer_norm_eps);
        Ok(Self {
            embeddings: vit::Embeddings::new(config, false, weights.pp("embeddings"))?,
            encoder: vit::Encoder::new(config, weights.pp("encoder"))?,
            norm: candle_nn::layer_norm(width, epsilon, weights.pp("layernorm"))?,
        })
    }

    fn features(&self, pixels: &Tensor) -> Result<Tensor> {
        let tokens = self.embeddings.forward(pixels, None, false)?.apply(&self.encoder)?;
        Ok(tokens.i((.., 0))?.contiguous()?.apply(&self.norm)?)
    }
}

struct Head {
    weight: Var,
    bias: Var,
}

impl Head {
    /// The checkpoint's head and position, or a new head if there is no checkpoint yet.
    fn open(path: &Path, classes: usize, features: usize) -> Result<(Self, Option<Position>)> {
        let zeros = |shape: &[usize]| Var::zeros(shape, DType::F32, &Device::Cpu);
        let head = Self { weight: zeros(&[classes, features])?, bias: zeros(&[classes])? };
        if !path.try_exists()? {
            return Ok((head, None));
        }
        let saved = safetensors::load(path, &Device::Cpu)?;
        let get = |name| saved.get(name).with_context(|| format!("it has no {name}"));
        ensure!(get("weight")?.dims() == head.weight.dims(), "it is of another dataset or model");
        head.weight.set(get("weight")?)?;
        head.bias.set(get("bias")?)?;
        Ok((head, Some(serde_json::from_slice(&get("position")?.to_vec1::<u8>()?)?)))
    }

    /// One file, which appears by rename, so the weights and the position never disagree.
    fn save(&self, path: &Path, position: &Position) -> Result<()> {
        let tensors = HashMap::from([
            ("weight", self.weight.as_tensor().clone()),
            ("bias", self.bias.as_tensor().clone()),
            ("position", Tensor::new(serde_json::to_vec(position)?, &Device::Cpu)?),
        ]);
        let mut partial = path.as_os_str().to_owned();
        partial.push(".partial");
        safetensors::save(&tensors, &partial)?;
        Ok(fs::rename(partial, path)?)
    }

    fn linear(&self) -> Linear {
        Linear::new(self.weight.as_tensor().clone(), Some(self.bias.as_tensor().clone()))
    }
}
