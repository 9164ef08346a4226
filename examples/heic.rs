//! A decoder of your own: HEIC, through the `heic-rs` crate.
//!
//! `cargo run --release --example heic -- IMG_0001.HEIC`

use std::sync::Arc;

use heic_rs::{DecodeOptions, PixelLayout};
use patchfeed::{CustomDecoder, Description, Fault, Preprocessor, Recipe, Stage};

/// The library turns the picture upright itself, so the description names no orientation. It takes a
/// file with no colour box for limited-range BT.709, which is wrong for those of libheif 1.15.
pub struct Heic;

impl CustomDecoder for Heic {
    fn describe(&self, file: &[u8]) -> Result<Option<Description>, Fault> {
        if !matches!(file.get(4..12), Some(b"ftypheic" | b"ftypheix")) {
            return Ok(None);
        }
        let info = heic_rs::probe(file).map_err(fault)?;
        Ok(Some(Description::new("heic", info.width, info.height, 4)))
    }

    fn decode(&self, file: &[u8]) -> Result<Vec<u8>, Fault> {
        let options = DecodeOptions { layout: PixelLayout::Rgba8, ..DecodeOptions::default() };
        Ok(heic_rs::decode(file, &options).map_err(fault)?.data)
    }
}

fn fault(error: heic_rs::Error) -> Fault {
    Fault::new(Stage::Decode, format!("HEIC: {error}"))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut preprocessor = Preprocessor::new(Recipe::named("siglip2")?).decoder(Arc::new(Heic));
    for path in std::env::args().skip(1) {
        let item = preprocessor.process(&std::fs::read(&path)?)?;
        println!("{path}: {}, {} tokens", item.info().format, item.tokens());
    }
    Ok(())
}
