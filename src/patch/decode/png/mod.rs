//! PNG: rows are inflated, unfiltered and handed on one at a time. Of an animation, the default picture.

mod chunks;
mod filter;

use self::chunks::Chunks;
use super::bytes::big;
use super::inflate::Inflater;
use super::palette::Palette;
use super::{Channels, Decoder, Header, Rows, Scratch, damaged, truncated, zeroed};
use crate::{Fault, Limits};

const FORMAT: &str = "png";

/// The pixels of one pass: the first (x, y), and the step across and down.
type Pass = (usize, usize, usize, usize);
const WHOLE: &[Pass] = &[(0, 0, 1, 1)];
const ADAM7: &[Pass] = &[
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
];

pub(super) struct Png<'a> {
    header: Header,
    chunks: Chunks<'a>,
    /// Bits in a sample, and in a pixel.
    depth: usize,
    pixel_bits: usize,
    passes: &'static [Pass],
    colours: Colours,
}

enum Colours {
    Indexed(Palette),
    Direct,
    /// The stored bytes of the one transparent colour.
    Keyed(Vec<u8>),
}

impl<'a> Png<'a> {
    pub(super) fn open(bytes: &'a [u8], limits: &Limits) -> Result<Self, Fault> {
        let chunks = Chunks(&bytes[8..]);
        let find = |wanted: &[u8; 4]| {
            let mut before_pixels = chunks.clone().take_while(|(name, _)| *name != b"IDAT");
            before_pixels.find(|(name, _)| *name == wanted).map(|(_, body)| body)
        };
        if find(b"CgBI").is_some() {
            return Err(super::unsupported(FORMAT, "Apple's CgBI encoding"));
        }
        let fields = find(b"IHDR")
            .and_then(|body| Some((big(body, 0, 4)?, big(body, 4, 4)?, body.get(8..13)?)));
        let (width, height, form) = fields.ok_or_else(|| truncated(FORMAT))?;
        let (depth, colour_type, interlaced) = (usize::from(form[0]), form[1], form[4] != 0);
        let stored = match (colour_type, depth) {
            (0, 1 | 2 | 4 | 8 | 16) | (3, 1 | 2 | 4 | 8) => Channels::Grey,
            (2, 8 | 16) => Channels::Rgb,
            (4, 8 | 16) => Channels::GreyAlpha,
            (6, 8 | 16) => Channels::Rgba,
            _ => {
                return Err(damaged(
                    FORMAT,
                    format!("there is no colour type {colour_type} of {depth} bits"),
                ));
            }
        };
        let mut header = Header::new(FORMAT, (width, height), stored, limits)?;

        let transparency = find(b"tRNS").filter(|_| !stored.has_alpha());
        let key = transparency.and_then(|body| body.get(..2 * stored.count()));
        let colours = if colour_type == 3 {
            let has_pixels = || chunks.clone().any(|(name, _)| name == b"IDAT");
            let missing = || {
                if has_pixels() { damaged(FORMAT, "it has no palette") } else { truncated(FORMAT) }
            };
            let mut palette =
                Palette::rgb(find(b"PLTE").ok_or_else(missing)?.as_chunks().0.iter().copied());
            for (index, &alpha) in transparency.unwrap_or_default().iter().enumerate() {
                palette.set_alpha(index, alpha);
            }
            Colours::Indexed(palette)
        } else if depth < 8 {
            let mut palette = Palette::grey(depth);
            if let Some(key) = key {
                palette.set_alpha(usize::from(key[1]) & ((1 << depth) - 1), 0);
            }
            Colours::Indexed(palette)
        } else {
            let stored_bytes = |key: &[u8]| {
                key.chunks_exact(2).flat_map(|pair| &pair[2 - depth / 8..]).copied().collect()
            };
            key.map_or(Colours::Direct, |key| Colours::Keyed(stored_bytes(key)))
        };
        header.channels = match &colours {
            Colours::Indexed(palette) => palette.channels,
            _ => stored.with_alpha(key.is_some()),
        };
        chunks::read_metadata(chunks.clone(), &mut header, limits)?;
        let rows_held = 8 + if interlaced { u64::from(height.div_ceil(2)) } else { 0 };
        header.memory_bytes = rows_held * header.row_bytes() as u64;
        let passes = if interlaced { ADAM7 } else { WHOLE };
        Ok(Self { header, chunks, depth, pixel_bits: depth * stored.count(), passes, colours })
    }

    /// Columns and rows.
    fn size(&self, (x, y, dx, dy): Pass) -> (usize, usize) {
        let columns = (self.header.width as usize).saturating_sub(x).div_ceil(dx);
        (
            columns,
            if columns == 0 {
                0
            } else {
                (self.header.height as usize).saturating_sub(y).div_ceil(dy)
            },
        )
    }

    fn stored_bytes(&self, columns: usize) -> usize {
        (columns * self.pixel_bits).div_ceil(8)
    }

    /// An unfiltered row as 8-bit samples. A 16-bit sample keeps its high byte, as in Pillow.
    fn samples<'r>(&self, stored: &'r [u8], out: &'r mut [u8]) -> &'r [u8] {
        match &self.colours {
            Colours::Direct if self.depth == 8 => return stored,
            Colours::Direct => {
                out.iter_mut().zip(stored.as_chunks::<2>().0).for_each(|(out, pair)| *out = pair[0])
            }
            Colours::Indexed(palette) => palette.expand(stored, self.depth, out),
            Colours::Keyed(key) => {
                for (out, pixel) in out
                    .chunks_exact_mut(self.header.channels.count())
                    .zip(stored.chunks_exact(key.len()))
                {
                    let alpha = if pixel.iter().eq(key) { 0 } else { 255 };
                    let samples = pixel.iter().step_by(self.depth / 8).copied().chain([alpha]);
                    out.iter_mut().zip(samples).for_each(|(out, sample)| *out = sample);
                }
            }
        }
        out
    }
}

impl Decoder for Png<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn decode(self: Box<Self>, scratch: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        let (stride, count) = (self.header.row_bytes(), self.header.channels.count());
        let sizes = self.passes.iter().map(|&pass| self.size(pass));
        let total = sizes
            .map(|(columns, rows)| (1 + self.stored_bytes(columns) as u64) * rows as u64)
            .sum();
        let input = self.chunks.clone().filter(|(name, _)| *name == b"IDAT").map(|(_, body)| body);
        let mut inflater = Inflater::new(FORMAT, input, total, &mut scratch.window);

        // The last pass of an interlaced picture is its odd rows, so only the even rows are held.
        let held = if self.passes == ADAM7 { self.header.height.div_ceil(2) } else { 0 };
        let mut even_rows = zeroed(u64::from(held) * stride as u64)?;
        let mut samples = vec![0; stride];
        for &pass @ (left, top, dx, dy) in self.passes {
            let (columns, rows) = self.size(pass);
            let len = self.stored_bytes(columns);
            let (mut current, mut above) = (vec![0; len], vec![0; len]);
            for y in (0..rows).map(|index| top + index * dy) {
                let filtered = inflater.take(1 + len)?;
                filter::undo(
                    filtered[0],
                    self.pixel_bits.div_ceil(8),
                    &filtered[1..],
                    &above,
                    &mut current,
                )
                .ok_or_else(|| damaged(FORMAT, format!("row {y} has an unknown filter")))?;
                let samples = self.samples(&current, &mut samples[..columns * count]);
                if dx > 1 {
                    let targets = even_rows[y / 2 * stride..][..stride]
                        .chunks_exact_mut(count)
                        .skip(left)
                        .step_by(dx);
                    targets
                        .zip(samples.chunks_exact(count))
                        .for_each(|(to, from)| to.copy_from_slice(from));
                } else {
                    if held > 0 {
                        row(&even_rows[y / 2 * stride..][..stride]);
                    }
                    row(samples);
                }
                std::mem::swap(&mut current, &mut above);
            }
        }
        if held > 0 && self.header.height % 2 == 1 {
            row(&even_rows[even_rows.len() - stride..]);
        }
        Ok(())
    }
}
