//! The Rust peers. `patchfeed-peers NAME` serves one, as runners.py describes.
//!
//! Each reads a file, decodes it, turns it upright, and makes CLIP's 224 x 224 floats.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::io::{Cursor, stdin};

use anyhow::Result;
use cpu_time::ProcessTime;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::{DynamicImage, ImageDecoder, ImageReader, RgbImage};
use llm_multimodal::{LlavaProcessor, Parallelism, PreProcessorConfig, VisionPreProcessor};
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

/// As its own media connector decodes: by libjpeg-turbo and libwebp, where those are installed.
fn llm_multimodal(file: &[u8], config: &PreProcessorConfig) -> Result<()> {
    let decode =
        |file: &[u8]| jpeg_turbo::decode_jpeg_rgb(file).or_else(|| webp_native::decode_webp(file));
    black_box(LlavaProcessor::new().preprocess(&[upright(file, decode)?], config)?);
    Ok(())
}

fn image_and_resize(file: &[u8], config: &PreProcessorConfig, resizer: &mut Resizer) -> Result<()> {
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
    black_box(floats);
    Ok(())
}

fn main() -> Result<()> {
    let is_llm = std::env::args().nth(1).is_some_and(|name| name == "llm-multimodal");
    anyhow::ensure!(
        !is_llm || jpeg_turbo::turbojpeg_available(),
        "llm-multimodal is at its best with libturbojpeg; install that (on Debian: libturbojpeg0)"
    );
    anyhow::ensure!(llm_multimodal::configure_parallelism(Parallelism::Inline).is_ok());
    let config = PreProcessorConfig::from_json(include_str!("../../clip.json"))?;
    let mut resizer = Resizer::new();
    let mut load = |path: &str| match is_llm {
        true => llm_multimodal(&std::fs::read(path)?, &config),
        false => image_and_resize(&std::fs::read(path)?, &config, &mut resizer),
    };
    for request in stdin().lines() {
        let (mut seconds, mut failures) = (Vec::new(), BTreeMap::new());
        for path in serde_json::from_str::<Vec<String>>(&request?)? {
            let began = ProcessTime::now();
            if let Err(error) = load(&path) {
                failures.insert(path, error.to_string());
            }
            seconds.push(began.elapsed().as_secs_f64());
        }
        println!("{}", serde_json::json!({ "seconds": seconds, "failures": failures }));
    }
    Ok(())
}
