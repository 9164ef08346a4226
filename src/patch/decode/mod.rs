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
mod pixels;
mod png;
mod sniff;
mod tiff;
mod webp;

use std::fmt::Display;

pub use self::pixels::Pixels;
use super::Limits;
use super::plane::Row;
use crate::{Fault, Kind, Stage};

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
    orientation: u8,
    /// Whether the orientation is part of the format, and not metadata that a recipe may ignore.
    always_turned: bool,
    pub(crate) icc: Option<Vec<u8>>,
    pub(crate) channels: Channels,
    /// An estimate of what decoding will hold, without the file itself.
    memory_bytes: u64,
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
        Ok(Self {
            format,
            width,
            height,
            orientation: 1,
            always_turned: false,
            icc: None,
            channels,
            memory_bytes: 0,
        })
    }

    /// The EXIF orientation to apply, 1 to 8, under a recipe that does or does not follow `exif`.
    pub(crate) fn orientation(&self, exif: bool) -> u8 {
        if exif || self.always_turned { self.orientation } else { 1 }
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
    jpeg: jpeg::Scratch,
}

/// Takes interleaved 8-bit rows.
type Rows<'a> = &'a mut dyn FnMut(&[u8]);

/// A picture whose header has been read.
trait Decoder {
    fn header(&self) -> &Header;

    /// Gives `row` each row once, as stored, top to bottom. It may fail after giving some or all.
    fn decode(self: Box<Self>, scratch: &mut Scratch, row: Rows<'_>) -> Result<(), Fault>;
}

/// What the caller decides about decoding.
#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) limits: Limits,
    /// The samples that are black and white, in pictures of more than 8 bits.
    sample_range: Option<[f64; 2]>,
}

impl Options {
    pub(crate) fn new(sample_range: Option<[f64; 2]>) -> Self {
        Self { sample_range, ..Self::default() }
    }
}

/// One decoded row.
pub(crate) enum Line<'a> {
    /// Pixels of the header's channels.
    Interleaved(&'a [u8]),
    /// Writes the row as red, green and blue, or as grey in the first. It may be called any number of times.
    Planar(&'a mut dyn FnMut(Row<'_>)),
}

/// Takes each row in turn, as stored, top to bottom.
pub(crate) type Lines<'a> = &'a mut dyn FnMut(Line<'_>);

/// One reading of a picture: it gives every row, or fails after giving any number.
pub(crate) type Pass<'a> = Box<dyn FnOnce(Lines<'_>) -> Result<(), Fault> + 'a>;

/// A picture that has passed the limits, and the ways to decode it.
pub(crate) struct Opened<'a> {
    quick: Option<jpeg::Quick<'a>>,
    general: Box<dyn Decoder + 'a>,
}

impl<'a> Opened<'a> {
    /// Tells the format from the content, reads the header and applies the limits.
    pub(crate) fn file(bytes: &'a [u8], options: &Options) -> Result<Self, Fault> {
        let general = open(bytes, options)?;
        let header = general.header();
        let shape = (header.width as usize, header.height as usize, header.channels.count());
        let quick = jpeg::Quick::open(bytes).ok().filter(|jpeg| jpeg.shape() == shape);
        Ok(Self { quick, general })
    }

    pub(crate) fn pixels(pixels: Pixels<'a>, options: &Options) -> Result<Self, Fault> {
        Ok(Self { quick: None, general: Box::new(pixels::Raw::open(pixels, &options.limits)?) })
    }

    pub(crate) fn header(&self) -> &Header {
        self.general.header()
    }

    /// An estimate of what decoding will hold, without the file itself.
    pub(crate) fn memory_bytes(&self) -> u64 {
        self.header().memory_bytes
    }

    /// Gives `consume` a pass over the picture, and the factor by which that pass shrinks it: 1, or
    /// `shrink` (2, 4 or 8) if the format can.
    ///
    /// After a pass that fails there may be another, so `consume` starts afresh each time. If that
    /// one holds more than [`memory_bytes`](Self::memory_bytes), `reserve` is first asked for the rest.
    pub(crate) fn decode<T>(
        self,
        shrink: usize,
        scratch: &mut Scratch,
        reserve: impl FnOnce(u64) -> Result<(), Fault>,
        mut consume: impl FnMut(usize, Pass<'_>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let more = self.header().memory_bytes.saturating_sub(self.memory_bytes());
        if let Some(quick) = self.quick {
            let pass: Pass<'_> = Box::new(|lines| {
                let decoded = quick
                    .decode(shrink, &mut scratch.jpeg, &mut |write| lines(Line::Planar(write)));
                decoded.map_err(|_| damaged("jpeg", "it is irregular"))
            });
            let result = consume(shrink, pass);
            scratch.jpeg.trim();
            if result.is_ok() {
                return result;
            }
        }
        if more > 0 {
            reserve(more)?;
        }
        let general = self.general;
        consume(
            1,
            Box::new(|lines| general.decode(scratch, &mut |row| lines(Line::Interleaved(row)))),
        )
    }
}

fn open<'a>(bytes: &'a [u8], options: &Options) -> Result<Box<dyn Decoder + 'a>, Fault> {
    let limits = &options.limits;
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
        .of(Kind::CutShort)
}

fn damaged(format: &str, why: impl Display) -> Fault {
    Fault::new(Stage::Decode, format!("damaged {}: {why}", title(format)))
}

fn unsupported(format: &str, what: impl Display) -> Fault {
    Fault::new(Stage::Decode, format!("{} with {what} is not supported", title(format)))
        .of(Kind::Unsupported)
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
