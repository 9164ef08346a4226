//! The Rust peers. `patchfeed-peers NAME` serves one, as runners.py describes.
//!
//! Each reads a file, decodes it, turns it upright, and makes CLIP's 224 x 224 floats. With
//! `patchfeed-peers llm-multimodal --config JSON` it makes those of that image processor instead.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::io::{Cursor, stdin};

use anyhow::{Context, Result};
use cpu_time::ProcessTime;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::{DynamicImage, ImageDecoder, ImageReader, RgbImage};
use llm_multimodal::vision::processors::*;
use llm_multimodal::{EncoderDtype, Parallelism, PreProcessorConfig, VisionPreProcessor};
use llm_multimodal::{jpeg_turbo, webp_native};

const SIDE: u32 = 224;

/// `decode` is asked first, and the `image` crate takes what it leaves.
fn upright(file: &[u8], decode: fn(&[u8]) -> Option<DynamicImage>) -> Result<DynamicImage> {
    let mut decoder = ImageReader::new(Cursor::new(file)).with_guessed_format()?.into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut picture = decode(file).map_or_else(|| DynamicImage::from_decoder(decoder), Ok)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}

fn processor(config: &PreProcessorConfig) -> Option<Box<dyn VisionPreProcessor>> {
    Some(match config.image_processor_type.as_ref()?.strip_suffix("ImageProcessor")? {
        "CLIP" => Box::new(LlavaProcessor::new()),
        "Gemma4" => Box::new(Gemma4Processor::new()),
        "Llama4" => Box::new(Llama4VisionProcessor::new()),
        "LlavaNext" => Box::new(LlavaNextProcessor::new()),
        "MiniMaxM3VL" => Box::new(MiniMaxM3VisionProcessor::new()),
        "Phi4Multimodal" => Box::new(Phi4VisionProcessor::new()),
        "Pixtral" => Box::new(PixtralProcessor::new()),
        "Qwen2VL" if config.get_patch_size(14) == 16 => Box::new(Qwen3VLProcessor::new()),
        "Qwen2VL" => Box::new(Qwen2VLProcessor::new()),
        _ => return None,
    })
}

/// As its own media connector decodes: by libjpeg-turbo and libwebp, where those are installed.
/// It gives the number of floats, which it makes in one pass where the family has one.
fn llm_multimodal(
    file: &[u8],
    processor: &dyn VisionPreProcessor,
    config: &PreProcessorConfig,
) -> Result<usize> {
    let decode =
        |file: &[u8]| jpeg_turbo::decode_jpeg_rgb(file).or_else(|| webp_native::decode_webp(file));
    let pictures = [upright(file, decode)?];
    Ok(match processor.preprocess_wire(&pictures, config, EncoderDtype::Float32) {
        Some(inputs) => black_box(inputs?).encoder_input.len(),
        None => black_box(processor.preprocess(&pictures, config)?.encoder_input.as_f32()).len(),
    })
}

fn image_and_resize(
    file: &[u8],
    config: &PreProcessorConfig,
    resizer: &mut Resizer,
) -> Result<usize> {
    let (picture, mut small) = (upright(file, |_| None)?.into_rgb8(), RgbImage::new(SIDE, SIDE));
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom));
    resizer.resize(&picture, &mut small, &options.fit_into_destination(None))?;
    let mut floats = Vec::with_capacity(small.len());
    for (c, (mean, deviation)) in
        config.get_image_mean().into_iter().zip(config.get_image_std()).enumerate()
    {
        let (scale, shift) = ((1.0 / 255.0 / deviation) as f32, (mean / deviation) as f32);
        floats.extend(small.pixels().map(|pixel| f32::from(pixel[c]) * scale - shift));
    }
    Ok(black_box(floats).len())
}

fn main() -> Result<()> {
    let is_llm = std::env::args().nth(1).is_some_and(|name| name == "llm-multimodal");
    anyhow::ensure!(
        !is_llm || jpeg_turbo::turbojpeg_available(),
        "llm-multimodal is at its best with libturbojpeg; install that (on Debian: libturbojpeg0)"
    );
    anyhow::ensure!(llm_multimodal::configure_parallelism(Parallelism::Inline).is_ok());
    let given = std::env::args().skip_while(|argument| argument != "--config").nth(1);
    let config =
        PreProcessorConfig::from_json(given.as_deref().unwrap_or(include_str!("../../clip.json")))?;
    let processor = processor(&config).context("llm-multimodal has no such image processor")?;
    let mut resizer = Resizer::new();
    let mut load = |path: &str| match is_llm {
        true => llm_multimodal(&std::fs::read(path)?, &*processor, &config),
        false => image_and_resize(&std::fs::read(path)?, &config, &mut resizer),
    };
    for request in stdin().lines() {
        let (mut seconds, mut elements, mut failures) = (Vec::new(), 0, BTreeMap::new());
        for path in serde_json::from_str::<Vec<String>>(&request?)? {
            let began = ProcessTime::now();
            match load(&path) {
                Ok(floats) => elements += floats,
                Err(error) => _ = failures.insert(path, error.to_string()),
            }
            seconds.push(began.elapsed().as_secs_f64());
        }
        let pass =
            serde_json::json!({ "seconds": seconds, "failures": failures, "elements": elements });
        println!("{pass}");
    }
    Ok(())
}
