//! What a TIFF's samples mean, and how a row of them becomes 8-bit channels.

use super::blocks::Part;
use super::ycbcr::YCbCr;
use super::{FORMAT, Tags, tag};
use crate::Fault;
use crate::patch::decode::directory::number;
use crate::patch::decode::palette::Palette;
use crate::patch::decode::{Channels, damaged, unsupported};

pub(super) struct Samples {
    pub(super) channels: Channels,
    pub(super) bits: usize,
    /// Samples in a stored pixel, and how many of them, from the first, are colour or alpha.
    pub(super) stored: usize,
    pub(super) kept: usize,
    pub(super) model: Model,
    kind: Kind,
    big_endian: bool,
    premultiplied: bool,
    /// The value of white, for samples that do not say.
    range: f64,
}

pub(super) enum Model {
    Direct,
    WhiteIsZero,
    Indexed(Palette),
    YCbCr(YCbCr),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Unsigned,
    Signed,
    Float,
}

impl Samples {
    pub(super) fn new(tags: Tags<'_>) -> Result<Self, Fault> {
        let compression = tags.number(tag::COMPRESSION, 1)?;
        let stored = tags.number(tag::SAMPLES, if compression == 6 { 3 } else { 1 })? as usize;
        let bits = tags.number(tag::BITS, 1)? as usize;
        let kind = match (tags.number(tag::SAMPLE_FORMAT, 1)?, bits) {
            (1 | 4, 1..=16 | 32) | (2, 8) => Kind::Unsigned,
            (2, 16 | 32) => Kind::Signed,
            (3, 32 | 64) => Kind::Float,
            (format, _) => {
                return Err(unsupported(FORMAT, format!("{bits}-bit samples of format {format}")));
            }
        };
        let (colour, model) =
            match (tags.number(tag::PHOTOMETRIC, if stored < 3 { 0 } else { 2 })?, stored) {
                (0, _) => (Channels::Grey, Model::WhiteIsZero),
                (1, _) | (6, 1) => (Channels::Grey, Model::Direct),
                (2, _) => (Channels::Rgb, Model::Direct),
                (3, _) if bits <= 8 => (Channels::Grey, Model::Indexed(colour_map(tags)?)),
                (5, _) => (Channels::Cmyk, Model::Direct),
                // The JPEG decoder does its own conversion.
                (6, _) if matches!(compression, 6 | 7) && tags.number(tag::PLANAR, 1)? != 2 => {
                    (Channels::Rgb, Model::Direct)
                }
                (6, 3) if bits == 8 => (Channels::Rgb, Model::YCbCr(YCbCr::new(tags)?)),
                (8..=10, _) => return Err(unsupported(FORMAT, "Lab colour")),
                (32803 | 34892, _) => return Err(unsupported(FORMAT, "a camera's raw data")),
                (other, _) => {
                    return Err(unsupported(
                        FORMAT,
                        format!("colour model {other} at {bits} bits"),
                    ));
                }
            };
        if stored < colour.count() || stored > 320 / bits {
            return Err(unsupported(FORMAT, format!("{stored} samples in a pixel")));
        }
        let depths = tags.list(tag::BITS)?;
        if (1..stored).filter_map(|index| depths?.get(index)).any(|depth| depth != bits as u64) {
            return Err(unsupported(FORMAT, "samples of different depths"));
        }
        // An extra sample that is not described is alpha, as in Pillow.
        let extra = if stored > colour.count() { tags.number(tag::EXTRA_SAMPLES, 2)? } else { 0 };
        let shown = if matches!(model, Model::Indexed(_)) { Channels::Rgb } else { colour };
        Ok(Self {
            channels: shown.with_alpha(extra != 0),
            bits,
            stored,
            kept: colour.with_alpha(extra != 0).count(),
            model,
            kind,
            big_endian: tags.0.big_endian,
            premultiplied: extra == 1,
            range: if kind == Kind::Float { 1.0 } else { 255.0 },
        })
    }

    /// Whether the depth says nothing of what is white: signed, floating-point and 32-bit samples.
    pub(super) fn is_unscaled(&self) -> bool {
        self.kind != Kind::Unsigned || self.bits > 16
    }

    /// White becomes the first of 1, 255 and 65535 that the samples roughly stay within, else their maximum.
    pub(super) fn widen_range(&mut self, part: &Part<'_>) {
        for index in 0..part.columns * part.samples {
            let value = self.value(part.bytes, index);
            if value > 2.0 * self.range || self.kind != Kind::Float && value > self.range {
                self.range =
                    [255.0, 65535.0].into_iter().find(|&top| value <= top).unwrap_or(value);
            }
        }
    }

    fn value(&self, bytes: &[u8], index: usize) -> f64 {
        let word = number(&bytes[index * self.bits / 8..][..self.bits / 8], self.big_endian);
        let value = match (self.kind, self.bits) {
            (Kind::Unsigned, _) => word as f64,
            (Kind::Signed, 16) => (word as i16).into(),
            (Kind::Signed, _) => (word as i32).into(),
            (Kind::Float, 32) => f32::from_bits(word as u32).into(),
            (Kind::Float, _) => f64::from_bits(word),
        };
        if value.is_finite() { value } else { 0.0 }
    }

    /// Puts a part's samples, as bytes, in their places in a row of kept samples.
    pub(super) fn unpack(&self, part: &Part<'_>, row: &mut [u8]) {
        let (row, bytes) =
            (&mut row[part.left * self.kept..][..part.columns * self.kept], part.bytes);
        match self.bits {
            8 if part.samples == self.kept => row.copy_from_slice(&bytes[..row.len()]),
            8 => self.scatter(part, row, |index| bytes[index]),
            _ if self.is_unscaled() => {
                // Within 0..255 this rounds down, as Pillow does.
                let half = if self.range == 255.0 { 0.0 } else { 0.5 };
                self.scatter(part, row, |index| {
                    (self.value(bytes, index) * (255.0 / self.range) + half) as u8
                });
            }
            16 => self.scatter(part, row, |index| bytes[2 * index + usize::from(!self.big_endian)]),
            bits => {
                let top = (1 << bits.min(8)) - 1;
                let levels: Vec<u8> = (0..=top).map(|level| (level * 255 / top) as u8).collect();
                let is_index = matches!(self.model, Model::Indexed(_));
                self.scatter(part, row, |index| {
                    let (at, skip) = (index * bits / 8, index * bits % 8);
                    let pair =
                        u16::from_be_bytes([bytes[at], bytes.get(at + 1).copied().unwrap_or(0)]);
                    let level = pair << skip >> (16 - bits.min(8));
                    let is_colour = || part.plane + index % part.samples == 0;
                    if is_index && is_colour() { level as u8 } else { levels[usize::from(level)] }
                });
            }
        }
    }

    fn scatter(&self, part: &Part<'_>, row: &mut [u8], sample: impl Fn(usize) -> u8) {
        for (x, pixel) in row.chunks_exact_mut(self.kept).enumerate() {
            for (channel, out) in pixel[part.plane..].iter_mut().take(part.samples).enumerate() {
                *out = sample(x * part.samples + channel);
            }
        }
    }

    /// A row of kept samples as the picture's channels, in one of the two buffers.
    pub(super) fn interpret<'r>(&self, row: &'r mut [u8], colours: &'r mut [u8]) -> &'r [u8] {
        if self.premultiplied && !matches!(self.model, Model::Indexed(_)) {
            for pixel in row.chunks_exact_mut(self.kept) {
                let (colour, alpha) = pixel.split_at_mut(self.kept - 1);
                let straight = |sample: u8| {
                    (255 * u16::from(sample)).checked_div(alpha[0].into()).unwrap_or(0)
                };
                colour.iter_mut().for_each(|sample| *sample = straight(*sample).min(255) as u8);
            }
        }
        match &self.model {
            Model::Direct => {}
            Model::WhiteIsZero => row.iter_mut().step_by(self.kept).for_each(|grey| *grey = !*grey),
            Model::YCbCr(ycbcr) => {
                row.as_chunks_mut().0.iter_mut().for_each(|pixel| *pixel = ycbcr.to_rgb(*pixel))
            }
            Model::Indexed(palette) if self.kept == 1 => {
                palette.expand(row, 8, colours);
                return colours;
            }
            Model::Indexed(palette) => {
                for (out, pixel) in colours.chunks_exact_mut(4).zip(row.chunks_exact(2)) {
                    palette.expand(pixel, 8, &mut out[..3]);
                    out[3] = pixel[1];
                }
                return colours;
            }
        }
        row
    }
}

fn colour_map(tags: Tags<'_>) -> Result<Palette, Fault> {
    let map = tags.list(tag::COLOUR_MAP)?.ok_or_else(|| damaged(FORMAT, "it has no palette"))?;
    let values: Vec<u64> = (0..3 << 16).map_while(|index| map.get(index)).collect();
    // Some writers store 8-bit values in the 16-bit table.
    let shift = if values.iter().all(|&value| value < 256) { 0 } else { 8 };
    let count = values.len() / 3;
    Ok(Palette::rgb(
        (0..count)
            .map(|index| [0, 1, 2].map(|channel| (values[channel * count + index] >> shift) as u8)),
    ))
}
