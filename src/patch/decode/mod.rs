//! Encoded bytes to a header and rows of 8-bit samples.
//!
//! Each format reports its orientation and ICC profile; applying them is left to the caller.
//! Unusable metadata is ignored, and missing pixel data is an error.

mod bmp;
pub(super) mod bytes;
mod custom;
mod decoder;
mod depth;
mod directory;
mod fault;
mod format;
mod gif;
mod header;
mod inflate;
mod jpeg;
mod library;
mod lzw;
mod memory;
mod numbers;
mod options;
mod order;
mod orientation;
mod palette;
mod pixels;
pub(super) mod planar;
mod png;
mod sniff;
mod steps;
mod tiff;
#[cfg(feature = "web")]
mod web;
mod webp;

use std::sync::Arc;

pub use self::custom::{CustomDecoder, Description};
use self::decoder::Decoder;
use self::format::Format;
#[cfg(feature = "wasm")]
pub(crate) use self::format::fault_of_panic;
pub use self::format::{PICTURE_EXTENSIONS, missing_feature};
pub(crate) use self::header::{Channels, Header};
#[cfg(fuzzing)]
pub use self::jpeg::decode_jpeg_both_ways;
pub(crate) use self::jpeg::holds_header;
pub(crate) use self::jpeg::quick::ycbcr_to_rgb;
pub(crate) use self::numbers::MaskFile;
pub(crate) use self::options::Options;
pub(crate) use self::order::{Area, Order};
pub use self::pixels::Pixels;
pub(crate) use self::sniff::is_picture;
use super::plane::Row;
use crate::Fault;

/// Memory that a worker keeps from one picture to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    quick: jpeg::quick::Scratch,
    general: decoder::Scratch,
}

/// One decoded row.
pub(crate) enum Line<'a> {
    /// Pixels of the header's channels.
    Interleaved(&'a [u8]),
    /// Writes the row as red, green and blue, or as grey in the first. It may be called any number of times.
    Planar(&'a mut dyn FnMut(Row<'_>)),
    /// In a pass that keeps them [`apart`](Order::apart), a row of luma, or one of both chromas at half its size.
    Apart(&'a [&'a [u8]]),
}

/// Takes each row in turn, as stored, top to bottom.
pub(crate) type Lines<'a> = &'a mut dyn FnMut(Line<'_>);

/// One reading of a picture: it gives every row, or fails after giving any number.
pub(crate) type Pass<'a> = Box<dyn FnOnce(Lines<'_>) -> Result<(), Fault> + 'a>;

/// A picture that has passed the limits, and the ways to decode it.
pub(crate) struct Opened<'a> {
    quick: Option<jpeg::quick::Quick<'a>>,
    general: Box<dyn Decoder + 'a>,
}

impl<'a> Opened<'a> {
    /// Tells the format from the content, reads the header and applies the limits.
    pub(crate) fn file(bytes: &'a [u8], options: &Options) -> Result<Self, Fault> {
        options.limits.check_file(bytes.len() as u64)?;
        for decoder in &options.custom {
            if let Some(description) = decoder.describe(bytes)? {
                let general =
                    custom::open(Arc::clone(decoder), description, bytes, &options.limits)?;
                return Ok(Self { quick: None, general });
            }
        }
        let (limits, mut quick) = (&options.limits, None);
        let general: Box<dyn Decoder> =
            match Format::of(bytes).ok_or_else(|| sniff::refuse(bytes))? {
                Format::Jpeg => {
                    let general;
                    (quick, general) = jpeg::open(bytes, limits)?;
                    Box::new(general)
                }
                Format::Png => Box::new(png::Png::open(bytes, options)?),
                Format::WebP => Box::new(webp::WebP::open(bytes, limits)?),
                Format::Gif => Box::new(gif::Gif::open(bytes, limits)?),
                Format::Tiff => Box::new(tiff::Tiff::open(bytes, options)?),
                Format::Bmp => Box::new(bmp::Bmp::open(bytes, limits)?),
                Format::Dib => Box::new(bmp::Bmp::without_file_header(bytes, 0, limits)?),
                other => library::open(other, bytes, options)?,
            };
        Ok(Self { quick, general })
    }

    pub(crate) fn pixels(pixels: Pixels<'a>, options: &Options) -> Result<Self, Fault> {
        Ok(Self { quick: None, general: Box::new(pixels::Raw::open(pixels, options)?) })
    }

    pub(crate) fn header(&self) -> &Header {
        self.general.header()
    }

    /// An estimate of what decoding will hold, without the file itself.
    pub(crate) fn memory_bytes(&self) -> u64 {
        self.quick.as_ref().map_or(self.header().memory_bytes, |quick| quick.memory_bytes())
    }

    /// Gives `consume` a pass over the picture, and as much of `order` as that pass follows.
    ///
    /// After a pass that fails there may be another, so `consume` starts afresh each time. If that
    /// one holds more than [`memory_bytes`](Self::memory_bytes), `reserve` is first asked for the rest.
    pub(crate) fn decode<T>(
        self,
        order: Order,
        scratch: &mut Scratch,
        reserve: impl FnOnce(u64) -> Result<(), Fault>,
        mut consume: impl FnMut(&Order, Pass<'_>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let more = self.header().memory_bytes.saturating_sub(self.memory_bytes());
        if let Some(quick) = self.quick {
            let order = &Order {
                apart: order.apart && quick.has_halved_chroma(order.shrink),
                ..order.clone()
            };
            let pass: Pass<'_> = Box::new(|lines| {
                let decoded = quick.decode(order, &mut scratch.quick, lines);
                decoded.map_err(|_| fault::damaged("jpeg", "it is irregular"))
            });
            let result = consume(order, pass);
            scratch.quick.trim();
            if result.is_ok() {
                return result;
            }
        }
        if more > 0 {
            reserve(more)?;
        }
        let mut general = self.general;
        if order.helped {
            general.offer_help();
        }
        consume(&Order::whole(1), Box::new(|lines| general.pass(&mut scratch.general, lines)))
    }
}
