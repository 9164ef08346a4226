//! The caller's own decoders, for formats that are not read here.

use std::fmt;
use std::sync::Arc;

use super::decoder::{Decoder, Rows, Scratch};
use super::header::{Channels, Header};
use crate::{Fault, Limits, Stage};

/// A decoder of the caller's. It is asked about each file before the built-in ones are.
///
/// Its pictures meet the same limits, memory budget, orientation and colour rules as any other.
pub trait CustomDecoder: Send + Sync + 'static {
    /// Reads the header alone. `None` leaves the file to the next decoder.
    fn describe(&self, file: &[u8]) -> Result<Option<Description>, Fault>;

    /// The pixels that were described: rows of 8-bit samples with no gaps, top to bottom, with straight alpha.
    fn decode(&self, file: &[u8]) -> Result<Vec<u8>, Fault>;
}

impl fmt::Debug for dyn CustomDecoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CustomDecoder")
    }
}

/// What a [`CustomDecoder`] knows of a picture before it decodes it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Description {
    /// The format's name in the item's info, such as `"heic"`.
    pub format: &'static str,
    /// In pixels, as stored.
    pub width: u32,
    /// In pixels, as stored.
    pub height: u32,
    /// 1 to 4: grey, grey and alpha, RGB or RGBA.
    pub channels: usize,
    /// The EXIF orientation, 1 to 8, for a recipe that applies it.
    pub orientation: u8,
    /// The ICC profile, for a recipe that applies it.
    pub icc: Option<Vec<u8>>,
}

impl Description {
    /// An upright picture with no profile.
    pub fn new(format: &'static str, width: u32, height: u32, channels: usize) -> Self {
        Self { format, width, height, channels, orientation: 1, icc: None }
    }
}

pub(super) fn open<'a>(
    decoder: Arc<dyn CustomDecoder>,
    description: Description,
    file: &'a [u8],
    limits: &Limits,
) -> Result<Box<dyn Decoder + 'a>, Fault> {
    let Description { format, width, height, channels, orientation, icc } = description;
    let mut header = Header::new(format, (width, height), Channels::of(channels)?, limits)?;
    header.set_profile(icc.as_deref(), limits)?;
    header.orientation = if (1..=8).contains(&orientation) { orientation } else { 1 };
    // The pixels, and as much again for the decoder's own use.
    header.memory_bytes = 2 * header.pixels() * channels as u64;
    Ok(Box::new(Custom { header, decoder, file }))
}

struct Custom<'a> {
    header: Header,
    decoder: Arc<dyn CustomDecoder>,
    file: &'a [u8],
}

impl Decoder for Custom<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn decode(self: Box<Self>, _: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        let Self { header, decoder, file } = *self;
        let pixels = decoder.decode(file)?;
        let described = header.pixels() * header.channels.count() as u64;
        if pixels.len() as u64 != described {
            let (format, len) = (header.format, pixels.len());
            let why =
                format!("the {format} decoder gave {len} bytes, and had described {described}");
            return Err(Fault::new(Stage::Decode, why));
        }
        pixels.chunks_exact(header.row_bytes()).for_each(row);
        Ok(())
    }
}
