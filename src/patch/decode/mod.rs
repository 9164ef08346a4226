//! Encoded bytes to a header and rows of 8-bit samples.
//!
//! Each format reports its orientation and ICC profile; applying them is left to the caller.
//! Unusable metadata is ignored, and missing pixel data is an error.

mod bmp;
pub(super) mod bytes;
mod directory;
mod gif;
mod inflate;
mod jpeg;
mod lzw;
mod orientation;
mod palette;
mod png;
mod sniff;
mod tiff;
mod webp;

use std::fmt::Display;

use super::Limits;
use crate::{Fault, Stage};

/// The samples of one pixel. Alpha is straight, and a CMYK sample of 0 is no ink.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channels {
    Grey,
    GreyAlpha,
    Rgb,
    Rgba,
    Cmyk,
    CmykAlpha,
}

impl Channels {
    pub(crate) fn count(self) -> usize {
        match self {
            Self::Grey => 1,
            Self::GreyAlpha => 2,
            Self::Rgb => 3,
            Self::Rgba | Self::Cmyk => 4,
            Self::CmykAlpha => 5,
        }
    }

    pub(crate) fn has_alpha(self) -> bool {
        matches!(self, Self::GreyAlpha | Self::Rgba | Self::CmykAlpha)
    }

    fn with_alpha(self, alpha: bool) -> Self {
        match self {
            Self::Grey if alpha => Self::GreyAlpha,
            Self::Rgb if alpha => Self::Rgba,
            Self::Cmyk if alpha => Self::CmykAlpha,
            same => same,
        }
    }
}

/// What is known of a picture before its pixels are read.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub(crate) format: &'static str,
    pub(crate) width: u32,
    pub(crate) height: u32,
    /// The EXIF orientation, 1 to 8.
    pub(crate) orientation: u8,
    pub(crate) icc: Option<Vec<u8>>,
    pub(crate) channels: Channels,
    /// An estimate of what decoding will hold, without the file itself.
    pub(crate) memory_bytes: u64,
}

impl Header {
    /// A header without metadata, for a size that the limits allow.
    fn new(
        format: &'static str,
        size: (u32, u32),
        channels: Channels,
        limits: &Limits,
    ) -> Result<Self, Fault> {
        let (width, height) = size;
        if width == 0 || height == 0 {
            return Err(damaged(format, format!("its size is {width} x {height}")));
        }
        limits.check_size(width, height)?;
        // Rows are indexed in bits, up to 64 for each of five samples, and `usize` may be 32 bits.
        if width > u32::MAX / 320 {
            return Err(unsupported(format, format!("a width of {width}")));
        }
        Ok(Self { format, width, height, orientation: 1, icc: None, channels, memory_bytes: 0 })
    }

    fn pixels(&self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    fn row_bytes(&self) -> usize {
        self.width as usize * self.channels.count()
    }
}

/// Memory that a worker keeps from one picture to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    window: Vec<u8>,
}

/// Takes interleaved 8-bit rows.
type Rows<'a> = &'a mut dyn FnMut(&[u8]);

/// A picture whose header has been read.
pub(crate) trait Decoder {
    fn header(&self) -> &Header;

    /// Gives `row` each row once, as stored, top to bottom. It may fail after giving some or all.
    fn decode(self: Box<Self>, scratch: &mut Scratch, row: Rows<'_>) -> Result<(), Fault>;
}

/// Tells the format from the content, reads the header and applies the limits.
pub(crate) fn open<'a>(bytes: &'a [u8], limits: &Limits) -> Result<Box<dyn Decoder + 'a>, Fault> {
    limits.check_file(bytes.len() as u64)?;
    Ok(match bytes {
        [0xFF, 0xD8, 0xFF, ..] => Box::new(jpeg::Jpeg::open(bytes, limits)?),
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1A, b'\n', ..] => {
            Box::new(png::Png::open(bytes, limits)?)
        }
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => {
            Box::new(webp::WebP::open(bytes, limits)?)
        }
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Box::new(gif::Gif::open(bytes, limits)?),
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => {
            Box::new(tiff::Tiff::open(bytes, limits)?)
        }
        // Two letters prove little, so the header's length must fit too.
        [b'B', b'M', ..] if matches!(bytes::little(bytes, 14, 4), Some(12 | 16..=124)) => {
            Box::new(bmp::Bmp::open(bytes, limits)?)
        }
        _ => return Err(Fault::new(Stage::Decode, sniff::describe(bytes))),
    })
}

fn title(format: &str) -> String {
    if format == "webp" { "WebP".into() } else { format.to_ascii_uppercase() }
}

fn truncated(format: &str) -> Fault {
    let format = title(format);
    Fault::new(Stage::Decode, format!("truncated {format}: the data ends before the picture does"))
}

fn damaged(format: &str, why: impl Display) -> Fault {
    Fault::new(Stage::Decode, format!("damaged {}: {why}", title(format)))
}

fn unsupported(format: &str, what: impl Display) -> Fault {
    Fault::new(Stage::Decode, format!("{} with {what} is not supported", title(format)))
}

/// A buffer whose size a file chose. Running out of memory costs that item, not the process.
fn zeroed(bytes: u64) -> Result<Vec<u8>, Fault> {
    let mut buffer = Vec::new();
    let len = usize::try_from(bytes).ok().filter(|&len| buffer.try_reserve_exact(len).is_ok());
    let len = len.ok_or_else(|| {
        Fault::new(Stage::Limits, format!("out of memory: decoding needs {bytes} bytes"))
    })?;
    buffer.resize(len, 0);
    Ok(buffer)
}
