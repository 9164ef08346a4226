//! Pictures that are already decoded.

use std::borrow::Cow;

use super::decoder::{Decoder, Rows, Scratch};
use super::depth::Depth;
use super::header::{Channels, Header};
use super::options::Options;
use super::steps::Steps;
use super::{Line, Lines};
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
    /// `None` for interleaved rows with no gap.
    spacing: Option<Spacing>,
}

#[derive(Clone, Copy)]
enum Spacing {
    Stride(usize),
    Steps([isize; 3]),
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
        Self { data: Samples::Bytes(data.into()), width, height, channels, spacing: None }
    }

    /// The same for 16-bit samples. White is found as in a file of that depth.
    pub fn from_u16(
        data: impl Into<Cow<'a, [u16]>>,
        width: u32,
        height: u32,
        channels: usize,
    ) -> Self {
        Self { data: Samples::Words(data.into()), width, height, channels, spacing: None }
    }

    /// The same for floats.
    pub fn from_f32(
        data: impl Into<Cow<'a, [f32]>>,
        width: u32,
        height: u32,
        channels: usize,
    ) -> Self {
        Self { data: Samples::Floats(data.into()), width, height, channels, spacing: None }
    }

    /// Sets the distance from one row to the next, in samples. The last row needs no padding.
    #[must_use]
    pub fn stride(self, samples: usize) -> Self {
        Self { spacing: Some(Spacing::Stride(samples)), ..self }
    }

    /// Sets the distance from one row, one column and one channel to the next, in samples, as an
    /// array's strides do. Any may be 0 or negative. The data starts at the lowest sample that is read.
    ///
    /// ```
    /// # use patchfeed::Pixels;
    /// let data = vec![0; 3 * 375 * 500];
    /// let channels_first = Pixels::new(&data, 500, 375, 3).steps([500, 1, 375 * 500]);
    /// let blue_first = Pixels::new(&data, 500, 375, 3).steps([3 * 500, 3, -1]);
    /// ```
    #[must_use]
    pub fn steps(self, samples: [isize; 3]) -> Self {
        Self { spacing: Some(Spacing::Steps(samples)), ..self }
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
        Self { data, width, height, channels, spacing: None }.stride(width as usize * channels)
    }
}

#[cfg(feature = "image")]
impl From<image::DynamicImage> for Pixels<'_> {
    fn from(image: image::DynamicImage) -> Self {
        let Pixels { data, width, height, channels, spacing } = Pixels::from(&image);
        let data = match data {
            Samples::Bytes(_) => Samples::Bytes(image.into_bytes().into()),
            Samples::Words(words) => Samples::Words(words.into_owned().into()),
            Samples::Floats(floats) => Samples::Floats(floats.into_owned().into()),
        };
        Self { data, width, height, channels, spacing }
    }
}

pub(super) struct Raw<'a> {
    header: Header,
    data: Samples<'a>,
    steps: Steps,
    sample_range: Option<[f64; 2]>,
}

impl<'a> Raw<'a> {
    pub(super) fn open(pixels: Pixels<'a>, options: &Options) -> Result<Self, Fault> {
        let Pixels { data, width, height, channels, spacing } = pixels;
        let header = Header::new("raw", (width, height), Channels::of(channels)?, &options.limits)?;
        let (len, unit) = match &data {
            Samples::Bytes(bytes) => (bytes.len(), "bytes"),
            Samples::Words(words) => (words.len(), "samples"),
            Samples::Floats(floats) => (floats.len(), "samples"),
        };
        let row = header.row_bytes();
        let rows = |stride| [isize::try_from(stride).unwrap_or(isize::MAX), channels as isize, 1];
        let steps = match spacing {
            None => rows(row),
            Some(Spacing::Stride(stride)) => rows(stride),
            Some(Spacing::Steps(steps)) => steps,
        };
        let found = Steps::new([height as usize, width as usize, channels], steps);
        let found = found.filter(|&(_, needed)| needed <= len);
        let (is_sound, apart) = match spacing {
            None => (found.is_some_and(|(_, needed)| needed == len), String::new()),
            Some(Spacing::Stride(stride)) => {
                (stride >= row, format!(", in rows {stride} {unit} apart"))
            }
            Some(Spacing::Steps(steps)) => (true, format!(", in steps of {steps:?}")),
        };
        let Some((steps, _)) = found.filter(|_| is_sound) else {
            let why = format!(
                "{len} {unit} are not {width} x {height} pixels of {channels} channels{apart}"
            );
            let kind = if found.is_none() { Kind::CutShort } else { Kind::Damaged };
            return Err(Fault::new(Stage::Decode, why).of(kind));
        };
        Ok(Self { header, data, steps, sample_range: options.sample_range })
    }

    fn deliver<T: Copy + Default + Into<f32>>(
        &self,
        depth: Depth,
        samples: &[T],
        row: Rows<'_>,
    ) -> Result<(), Fault> {
        let values =
            |y| self.steps.row(samples, y, &mut Vec::new()).iter().map(|&it| it.into()).collect();
        depth.deliver_values(
            (0..self.header.height as usize).map(values),
            self.header.pixels(),
            row,
        )
    }
}

impl Decoder for Raw<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn decode(self: Box<Self>, scratch: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        let (channels, range) = (self.header.channels, self.sample_range);
        match &self.data {
            Samples::Bytes(bytes) => {
                let rows = 0..self.header.height as usize;
                rows.for_each(|y| row(self.steps.row(bytes, y, &mut scratch.window)));
                Ok(())
            }
            Samples::Words(words) => self.deliver(Depth::words(channels, range), words, row),
            Samples::Floats(floats) => self.deliver(Depth::floats(channels, range), floats, row),
        }
    }

    fn pass(self: Box<Self>, scratch: &mut Scratch, lines: Lines<'_>) -> Result<(), Fault> {
        let (Samples::Bytes(bytes), true) = (&self.data, self.steps.splits()) else {
            return self.decode(scratch, &mut |row| lines(Line::Interleaved(row)));
        };
        self.steps.pass(bytes, lines);
        Ok(())
    }
}
