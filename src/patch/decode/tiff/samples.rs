//! What a TIFF's samples mean, and how a row of them becomes 8-bit channels.

use super::tags::{FORMAT, Tags, tag};
use super::ycbcr::YCbCr;
use crate::Fault;
use crate::patch::decode::depth::{Depth, Number};
use crate::patch::decode::directory::number;
use crate::patch::decode::fault::{damaged, unsupported};
use crate::patch::decode::header::Channels;
use crate::patch::decode::palette::Palette;

pub(super) struct Samples {
    pub(super) channels: Channels,
    pub(super) bits: usize,
    /// Samples in a stored pixel, and how many of them, from the first, are colour or alpha.
    pub(super) stored: usize,
    pub(super) kept: usize,
    pub(super) model: Model,
    /// Set unless the number of bits alone says what is white.
    pub(super) depth: Option<Depth>,
    number: Number,
    big_endian: bool,
    premultiplied: bool,
}

pub(super) enum Model {
    Direct,
    WhiteIsZero,
    Indexed(Palette),
    YCbCr(YCbCr),
}

/// One block's share of a row.
pub(super) struct Part<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) left: usize,
    pub(super) columns: usize,
    /// The first channel that it holds, and how many.
    pub(super) plane: usize,
    pub(super) samples: usize,
}

impl Samples {
    pub(super) fn new(tags: Tags<'_>, range: Option<[f64; 2]>) -> Result<Self, Fault> {
        let compression = tags.number(tag::COMPRESSION, 1)?;
        let stored = tags.number(tag::SAMPLES, if compression == 6 { 3 } else { 1 })? as usize;
        let bits = tags.number(tag::BITS, 1)? as usize;
        let number = match (tags.number(tag::SAMPLE_FORMAT, 1)?, bits) {
            (1 | 4, 1..=16 | 32 | 64) => Number::Unsigned,
            (2, 8 | 16 | 32 | 64) => Number::Signed,
            (3, 16 | 32 | 64) => Number::Float,
            (format, _) => {
                return Err(unsupported(FORMAT, format!("{bits}-bit samples of format {format}")));
            }
        };
        // Without the tag, Pillow takes 0 for white only in shallow pictures, as faxes have it.
        let assumed = match stored {
            3 | 4 => 2,
            _ => u32::from(bits > 8 || number != Number::Unsigned),
        };
        let (colour, model) = match (tags.number(tag::PHOTOMETRIC, assumed)?, stored) {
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
                return Err(unsupported(FORMAT, format!("colour model {other} at {bits} bits")));
            }
        };
        if stored < colour.count() || stored > 320 / bits {
            return Err(unsupported(FORMAT, format!("{stored} samples in a pixel")));
        }
        let depths = tags.list(tag::BITS)?;
        if (1..stored).filter_map(|index| depths?.get(index)).any(|depth| depth != bits as u64) {
            return Err(unsupported(FORMAT, "samples of different depths"));
        }
        // An extra sample beside colour that is not described is alpha, as in Pillow.
        let is_grey = colour == Channels::Grey && !matches!(model, Model::Indexed(_));
        let undescribed = if is_grey { 0 } else { 2 };
        let extra =
            if stored > colour.count() { tags.number(tag::EXTRA_SAMPLES, undescribed)? } else { 0 };
        if is_grey && stored > 1 + usize::from(extra != 0) {
            let mut fault = unsupported(FORMAT, format!("{stored} bands of grey"));
            fault.message += ": nothing says which make the picture; save those as grey or RGB";
            return Err(fault);
        }
        let kept = colour.with_alpha(extra != 0);
        let is_deep = match number {
            _ if matches!(model, Model::Indexed(_) | Model::YCbCr(_)) => false,
            Number::Unsigned => bits >= 16 || bits > 8 && range.is_some(),
            Number::Signed | Number::Float => true,
        };
        let shown = if matches!(model, Model::Indexed(_)) { Channels::Rgb } else { colour };
        Ok(Self {
            channels: shown.with_alpha(extra != 0),
            bits,
            stored,
            kept: kept.count(),
            model,
            depth: is_deep.then_some(Depth { number, bits, channels: kept, range }),
            number,
            big_endian: tags.0.big_endian,
            premultiplied: extra == 1,
        })
    }

    /// Puts a part's samples, as numbers, in their places in a row of kept samples.
    pub(super) fn unpack_values(&self, part: &Part<'_>, row: &mut [f32]) {
        match (self.number, self.bits) {
            (Number::Unsigned, 16) => self.words::<2>(part, row, |word| (word as u16).into()),
            (Number::Unsigned, 32) => self.words::<4>(part, row, |word| word as f32),
            (Number::Unsigned, 64) => self.words::<8>(part, row, |word| word as f32),
            (Number::Unsigned, bits) => {
                self.scatter(part, row, |index| packed(part.bytes, index, bits).into())
            }
            (Number::Signed, 8) => self.words::<1>(part, row, |word| (word as i8).into()),
            (Number::Signed, 16) => self.words::<2>(part, row, |word| (word as i16).into()),
            (Number::Signed, 32) => self.words::<4>(part, row, |word| word as i32 as f32),
            (Number::Signed, _) => self.words::<8>(part, row, |word| word as i64 as f32),
            (Number::Float, 16) => {
                self.words::<2>(part, row, |word| half::f16::from_bits(word as u16).into())
            }
            (Number::Float, 32) => self.words::<4>(part, row, |word| f32::from_bits(word as u32)),
            (Number::Float, _) => self.words::<8>(part, row, |word| f64::from_bits(word) as f32),
        }
    }

    fn words<const N: usize>(&self, part: &Part<'_>, row: &mut [f32], value: impl Fn(u64) -> f32) {
        let words = part.bytes.as_chunks::<N>().0;
        self.scatter(part, row, |index| value(number(&words[index], self.big_endian)));
    }

    /// The same as bytes, for unsigned samples of up to 16 bits. Deep ones keep their highest eight.
    pub(super) fn unpack(&self, part: &Part<'_>, row: &mut [u8]) {
        let bytes = part.bytes;
        match self.bits {
            8 if part.samples == self.kept => {
                let len = part.columns * self.kept;
                row[part.left * self.kept..][..len].copy_from_slice(&bytes[..len]);
            }
            8 => self.scatter(part, row, |index| bytes[index]),
            16 => self.scatter(part, row, |index| bytes[2 * index + usize::from(!self.big_endian)]),
            bits @ 9.. => {
                self.scatter(part, row, |index| (packed(bytes, index, bits) >> (bits - 8)) as u8)
            }
            bits => {
                let top = (1 << bits) - 1;
                let levels: Vec<u8> = (0..=top).map(|level| (level * 255 / top) as u8).collect();
                let is_index = matches!(self.model, Model::Indexed(_));
                self.scatter(part, row, |index| {
                    let level = packed(bytes, index, bits);
                    let is_colour = || part.plane + index % part.samples == 0;
                    if is_index && is_colour() { level as u8 } else { levels[usize::from(level)] }
                });
            }
        }
    }

    fn scatter<T>(&self, part: &Part<'_>, row: &mut [T], sample: impl Fn(usize) -> T) {
        let row = &mut row[part.left * self.kept..][..part.columns * self.kept];
        if part.samples == self.kept {
            return row.iter_mut().enumerate().for_each(|(index, out)| *out = sample(index));
        }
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

/// Sample `index` of those that lie side by side, `bits` each, from the highest bit on.
fn packed(bytes: &[u8], index: usize, bits: usize) -> u16 {
    let (at, skip) = (index * bits / 8, index * bits % 8);
    let byte = |ahead| bytes.get(at + ahead).copied().unwrap_or(0);
    (u32::from_be_bytes([byte(0), byte(1), byte(2), 0]) << skip >> (32 - bits)) as u16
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
