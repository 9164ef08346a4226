//! Pictures that are already decoded.

use std::borrow::Cow;

use super::decoder::{Decoder, Rows, Scratch};
use super::header::{Channels, Header};
use crate::{Fault, Kind, Limits, Stage};

/// A decoded picture: rows of 8-bit grey, grey and alpha, RGB or RGBA, top to bottom. Alpha is straight.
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
    data: Cow<'a, [u8]>,
    width: u32,
    height: u32,
    channels: usize,
    stride: Option<usize>,
}

impl<'a> Pixels<'a> {
    /// Rows that follow each other with no gap. The sizes are checked when the picture is prepared.
    pub fn new(data: impl Into<Cow<'a, [u8]>>, width: u32, height: u32, channels: usize) -> Self {
        Self { data: data.into(), width, height, channels, stride: None }
    }

    /// Sets the distance from one row to the next, in bytes. The last row needs no padding.
    #[must_use]
    pub fn stride(self, bytes: usize) -> Self {
        Self { stride: Some(bytes), ..self }
    }
}

pub(super) struct Raw<'a> {
    header: Header,
    data: Cow<'a, [u8]>,
    stride: usize,
}

impl<'a> Raw<'a> {
    pub(super) fn open(pixels: Pixels<'a>, limits: &Limits) -> Result<Self, Fault> {
        let Pixels { data, width, height, channels, stride } = pixels;
        let header = Header::new("raw", (width, height), Channels::of(channels)?, limits)?;
        let (row, len) = (header.row_bytes(), data.len());
        let step = stride.unwrap_or(row);
        let needed = step.saturating_mul(height as usize - 1).saturating_add(row);
        if step < row || len < needed || stride.is_none() && len > needed {
            let apart = stride.map(|bytes| format!(", in rows {bytes} bytes apart"));
            let why = format!(
                "{len} bytes are not {width} x {height} pixels of {channels} channels{}",
                apart.unwrap_or_default()
            );
            let kind = if len < needed { Kind::CutShort } else { Kind::Damaged };
            return Err(Fault::new(Stage::Decode, why).of(kind));
        }
        Ok(Self { header, data, stride: step })
    }
}

impl Decoder for Raw<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn decode(self: Box<Self>, _: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        let rows = self.data.chunks(self.stride).take(self.header.height as usize);
        rows.for_each(|padded| row(&padded[..self.header.row_bytes()]));
        Ok(())
    }
}
