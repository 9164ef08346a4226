//! Pictures that are already decoded.

use std::borrow::Cow;

use super::decoder::{Decoder, Rows, Scratch};
use super::depth::Depth;
use super::header::{Channels, Header};
use super::options::Options;
use crate::{Fault, Kind, Stage};

/// A decoded picture: rows of grey, grey and alpha, RGB or RGBA, top to bottom. Alpha is straight.
///
/// It gives the tensors of a lossless file of the same pixels.
///
/// ```
/// use patchfeed::{Pixels, Preprocessor, Recipe};
///
/// // A camera's frame, whose rows of 500 RGB pixels are padded to 1,536 bytes.
/// let frame = vec![128; 1536 * 375];
/// let pixels = Pixels::new(&frame, 500, 375, 3).stride(1536);
/// let item = Preprocessor::new(Recipe::named("clip")?).process_pixels(pixels)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Pixels<'a> {
    data: Samples<'a>,
    width: u32,
    height: u32,
    channels: usize,
    stride: Option<usize>,
}

#[derive(Clone)]
enum Samples<'a> {
    Bytes(Cow<'a, [u8]>),
    Words(Cow<'a, [u16]>),
    Floats(Cow<'a, [f32]>),
}

impl<'a> Pixels<'a> {
    /// Rows that follow each other with no gap. The sizes are checked when the picture is prepared.
    pub fn new(data: impl Into<Cow<'a, [u8]>>, width: u32, height: u32, channels: usize) -> Self {
        Self { data: Samples::Bytes(data.into()), width, height, channels, stride: None }
    }

    /// The same for 16-bit samples. White is found as in a file of that depth.
    pub fn from_u16(
        data: impl Into<Cow<'a, [u16]>>,
        width: u32,
        height: u32,
        channels: usize,
    ) -> Self {
        Self { data: Samples::Words(data.into()), width, height, channels, stride: None }
    }

    /// The same for floats.
    pub fn from_f32(
        data: impl Into<Cow<'a, [f32]>>,
        width: u32,
        height: u32,
        channels: usize,
    ) -> Self {
        Self { data: Samples::Floats(data.into()), width, height, channels, stride: None }
    }

    /// Sets the distance from one row to the next, in samples. The last row needs no padding.
    #[must_use]
    pub fn stride(self, samples: usize) -> Self {
        Self { stride: Some(samples), ..self }
    }

    /// The same picture, without a copy of its samples.
    pub fn borrowed(&self) -> Pixels<'_> {
        let data = match &self.data {
            Samples::Bytes(bytes) => Samples::Bytes(Cow::Borrowed(bytes)),
            Samples::Words(words) => Samples::Words(Cow::Borrowed(words)),
            Samples::Floats(floats) => Samples::Floats(Cow::Borrowed(floats)),
        };
        Pixels { data, ..*self }
    }
}

#[cfg(feature = "image")]
impl<'a> From<&'a image::DynamicImage> for Pixels<'a> {
    fn from(image: &'a image::DynamicImage) -> Self {
        let data = match (image.as_flat_samples_u16(), image.as_flat_samples_f32()) {
            (Some(words), _) => Samples::Words(words.samples.into()),
            (_, Some(floats)) => Samples::Floats(floats.samples.into()),
            _ => Samples::Bytes(image.as_bytes().into()),
        };
        let (width, height, channels) =
            (image.width(), image.height(), image.color().channel_count().into());
        // An image's buffer may be longer than its pixels.
        Self { data, width, height, channels, stride: Some(width as usize * channels) }
    }
}

#[cfg(feature = "image")]
impl From<image::DynamicImage> for Pixels<'_> {
    fn from(image: image::DynamicImage) -> Self {
        let Pixels { data, width, height, channels, stride } = Pixels::from(&image);
        let data = match data {
            Samples::Bytes(_) => Samples::Bytes(image.into_bytes().into()),
            Samples::Words(words) => Samples::Words(words.into_owned().into()),
            Samples::Floats(floats) => Samples::Floats(floats.into_owned().into()),
        };
        Self { data, width, height, channels, stride }
    }
}

pub(super) struct Raw<'a> {
    header: Header,
    data: Samples<'a>,
    stride: usize,
    sample_range: Option<[f64; 2]>,
}

impl<'a> Raw<'a> {
    pub(super) fn open(pixels: Pixels<'a>, options: &Options) -> Result<Self, Fault> {
        let Pixels { data, width, height, channels, stride } = pixels;
        let header = Header::new("raw", (width, height), Channels::of(channels)?, &options.limits)?;
        let (len, unit) = match &data {
            Samples::Bytes(bytes) => (bytes.len(), "bytes"),
            Samples::Words(words) => (words.len(), "samples"),
            Samples::Floats(floats) => (floats.len(), "samples"),
        };
        let row = header.row_bytes();
        let step = stride.unwrap_or(row);
        let needed = step.saturating_mul(height as usize - 1).saturating_add(row);
        if step < row || len < needed || stride.is_none() && len > needed {
            let apart = stride.map(|stride| format!(", in rows {stride} {unit} apart"));
            let why = format!(
                "{len} {unit} are not {width} x {height} pixels of {channels} channels{}",
                apart.unwrap_or_default()
            );
            let kind = if len < needed { Kind::CutShort } else { Kind::Damaged };
            return Err(Fault::new(Stage::Decode, why).of(kind));
        }
        Ok(Self { header, data, stride: step, sample_range: options.sample_range })
    }

    fn rows<'s, T>(&self, samples: &'s [T]) -> impl Iterator<Item = &'s [T]> + Clone {
        samples
            .chunks(self.stride)
            .take(self.header.height as usize)
            .map(|padded| &padded[..self.header.row_bytes()])
    }
}

impl Decoder for Raw<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn decode(self: Box<Self>, _: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        let (channels, range) = (self.header.channels, self.sample_range);
        match &self.data {
            Samples::Bytes(bytes) => self.rows(bytes).for_each(row),
            Samples::Words(words) => {
                Depth::words(channels, range).deliver(self.rows(words), row)?
            }
            Samples::Floats(floats) => {
                Depth::floats(channels, range).deliver(self.rows(floats), row)?
            }
        }
        Ok(())
    }
}
