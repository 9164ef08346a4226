//! BMP: palettes, run-length coding and bit fields, under the OS/2 and Windows headers.

use std::ops::Range;

use super::bytes::{little, slice};
use super::decoder::{Decoder, Rows, Scratch};
use super::fault::{truncated, unsupported};
use super::header::{Channels, Header};
use super::memory::zeroed;
use super::palette::Palette;
use super::steps::Steps;
use super::{Line, Lines};
use crate::{Fault, Limits};

const FORMAT: &str = "bmp";
const FILE_HEADER: usize = 14;

pub(super) struct Bmp<'a> {
    header: Header,
    data: &'a [u8],
    bits: usize,
    top_down: bool,
    run_length: bool,
    colours: Colours,
}

enum Colours {
    Indexed(Palette),
    /// The bits of red, green, blue and alpha.
    Masked([u32; 4]),
}

impl<'a> Bmp<'a> {
    pub(super) fn open(bytes: &'a [u8], limits: &Limits) -> Result<Self, Fault> {
        let start = little(bytes, 10, 4).ok_or_else(|| truncated(FORMAT))? as usize;
        Self::without_file_header(&bytes[FILE_HEADER..], start.saturating_sub(FILE_HEADER), limits)
    }

    /// A DIB. Its pixels begin at `start`, or after its tables if that is later.
    pub(super) fn without_file_header(
        bytes: &'a [u8],
        start: usize,
        limits: &Limits,
    ) -> Result<Self, Fault> {
        let read = |at, len| little(bytes, at, len).ok_or_else(|| truncated(FORMAT));
        let header_len = read(0, 4)? as usize;
        // The OS/2 headers end early, and what they leave out is zero.
        let field = |at| if at < header_len { read(at, 4) } else { Ok(0) };
        let (width, height, bits, entry_len) = match header_len {
            12 => (read(4, 2)?, read(6, 2)? as i32, read(10, 2)? as usize, 3),
            _ => (read(4, 4)?, read(8, 4)? as i32, read(14, 2)? as usize, 4),
        };
        let method = field(16)?;
        let mut tables_end = header_len;
        let colours = match (method, bits) {
            (0, 1 | 2 | 4 | 8) | (1, 8) | (2, 4) => {
                let count = match field(32)? {
                    0 => 1 << bits,
                    stated => stated.min(256) as usize,
                };
                let table =
                    bytes.get(tables_end..).unwrap_or_default().chunks_exact(entry_len).take(count);
                if start <= tables_end {
                    tables_end += count * entry_len;
                }
                Colours::Indexed(Palette::rgb(table.map(|entry| [entry[2], entry[1], entry[0]])))
            }
            (0, 16) => Colours::Masked([0x7C00, 0x03E0, 0x001F, 0]),
            (0, 24 | 32) => Colours::Masked([0xFF_0000, 0xFF00, 0xFF, 0]),
            (3 | 6, 16 | 24 | 32) => {
                tables_end = tables_end.max(if method == 6 { 56 } else { 52 });
                let alpha = if tables_end >= 56 { read(52, 4)? } else { 0 };
                let masks = [read(40, 4)?, read(44, 4)?, read(48, 4)?, alpha]
                    .map(|mask| mask & u32::MAX >> (32 - bits));
                Colours::Masked(if masks == [0; 4] && bits == 32 {
                    [0xFF_0000, 0xFF00, 0xFF, 0xFF00_0000]
                } else {
                    masks
                })
            }
            _ => return Err(unsupported(FORMAT, format!("compression {method} at {bits} bits"))),
        };
        // Some writers leave the tables out of the offset.
        let start = start.max(tables_end);
        let channels =
            Channels::Rgb.with_alpha(matches!(colours, Colours::Masked([.., 1..=u32::MAX])));
        let mut header = Header::new(FORMAT, (width, height.unsigned_abs()), channels, limits)?;
        let run_length = matches!(method, 1 | 2);
        header.memory_bytes =
            header.row_bytes() as u64 + if run_length { header.pixels() } else { 0 };
        let data = bytes.get(start..).ok_or_else(|| truncated(FORMAT))?;
        Ok(Self { header, data, bits, top_down: height < 0, run_length, colours })
    }

    /// One index for each pixel, in stored order. Pixels that the codes skip are index 0.
    fn expand_runs(&self) -> Result<Vec<u8>, Fault> {
        // A few codes can skip a whole picture, so they are found complete before memory is taken.
        self.for_each_run(|_, _, _| {})?;
        let mut indices = zeroed(self.header.pixels())?;
        self.for_each_run(|y, columns, source| {
            for (i, index) in
                indices[y * self.header.width as usize..][columns].iter_mut().enumerate()
            {
                let byte = source[i * self.bits / 8 % source.len()];
                *index = byte << (i * self.bits % 8) >> (8 - self.bits);
            }
        })?;
        Ok(indices)
    }

    /// Gives the row and columns of each run, and the packed indices that repeat along it.
    fn for_each_run(&self, mut paint: impl FnMut(usize, Range<usize>, &[u8])) -> Result<(), Fault> {
        let (width, height) = (self.header.width as usize, self.header.height as usize);
        let (mut x, mut y, mut rest) = (0_usize, 0, self.data);
        let mut take = |len| rest.split_off(..len).ok_or_else(|| truncated(FORMAT));
        while y < height && (y, x) < (height - 1, width) {
            let (count, source) = match *take(2)? {
                [0, 0] => {
                    (x, y) = (0, y + 1);
                    continue;
                }
                [0, 1] if y == height - 1 => break,
                [0, 1] => return Err(truncated(FORMAT)),
                [0, 2] => {
                    let step = take(2)?;
                    (x, y) = (width.min(x + usize::from(step[0])), y + usize::from(step[1]));
                    continue;
                }
                [0, count] => (count, take((usize::from(count) * self.bits).div_ceil(16) * 2)?),
                ref run => (run[0], &run[1..]),
            };
            let end = width.min(x + usize::from(count));
            paint(y, x..end, source);
            x = end;
        }
        Ok(())
    }
}

impl Decoder for Bmp<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn keep_numbers(&mut self) -> bool {
        let Colours::Indexed(palette) = &mut self.colours else { return false };
        *palette = Palette::grey(8);
        self.header.channels = palette.channels;
        true
    }

    fn decode(self: Box<Self>, _: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        let (width, height) = (self.header.width as usize, u64::from(self.header.height));
        let expanded = if self.run_length { Some(self.expand_runs()?) } else { None };
        let (data, bits, stride) = match &expanded {
            Some(indices) => (indices.as_slice(), 8, width),
            None => (self.data, self.bits, (width * self.bits).div_ceil(32) * 4),
        };
        let mut line = vec![0; self.header.row_bytes()];
        for y in 0..height {
            let y = if self.top_down { y } else { height - 1 - y };
            let stored = slice(data, y * stride as u64, (width * bits).div_ceil(8) as u64);
            let stored = stored.ok_or_else(|| truncated(FORMAT))?;
            match &self.colours {
                Colours::Indexed(palette) => palette.expand(stored, bits, &mut line),
                Colours::Masked(masks) => {
                    let count = self.header.channels.count();
                    for (channel, &mask) in masks[..count].iter().enumerate() {
                        extract(stored, bits / 8, mask, line[channel..].iter_mut().step_by(count));
                    }
                }
            }
            row(&line);
        }
        Ok(())
    }

    fn pass(self: Box<Self>, scratch: &mut Scratch, lines: Lines<'_>) -> Result<(), Fault> {
        let Some(steps) = self.plain_steps() else {
            return self.decode(scratch, &mut |row| lines(Line::Interleaved(row)));
        };
        steps.pass(self.data, lines);
        Ok(())
    }
}

impl Bmp<'_> {
    /// Where the samples lie, if all are there, as bytes of blue, green and red.
    fn plain_steps(&self) -> Option<Steps> {
        let Colours::Masked([0xFF_0000, 0xFF00, 0xFF, _]) = self.colours else { return None };
        let (width, height) = (self.header.width as usize, self.header.height as usize);
        let stride = (width * self.bits).div_ceil(32) as isize * 4;
        let down = if self.top_down { stride } else { -stride };
        let (steps, _) = Steps::new([height, width, 3], [down, self.bits as isize / 8, -1])?;
        let len = (height - 1).checked_mul(stride as usize)?.checked_add(width * self.bits / 8)?;
        let is_plain = self.header.channels == Channels::Rgb && steps.splits();
        (is_plain && len <= self.data.len()).then_some(steps)
    }
}

/// One channel of pixels of `size` bytes, scaled to 8 bits and rounded down, as in Pillow.
fn extract<'a>(stored: &[u8], size: usize, mask: u32, samples: impl Iterator<Item = &'a mut u8>) {
    let shift = mask.trailing_zeros() % 32;
    let (top, pixels) = (mask >> shift, samples.zip(stored.chunks_exact(size)));
    if top == 255 && shift.is_multiple_of(8) {
        return pixels.for_each(|(sample, pixel)| *sample = pixel[shift as usize / 8]);
    }
    for (sample, pixel) in pixels {
        let value = little(pixel, 0, size).unwrap_or(0) >> shift & top;
        *sample = (u64::from(value) * 255 / u64::from(top.max(1))) as u8;
    }
}
