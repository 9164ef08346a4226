//! PNG: rows are inflated, unfiltered and handed on a few at a time. Of an animation, the default picture.

mod band;
mod chunks;
mod filter;
#[cfg(not(target_family = "wasm"))]
mod relay;
mod wave;

use std::ops::{ControlFlow, Range};

use self::band::Band;
use self::chunks::{Chunk, Chunks, FORMAT};
use super::bytes::big;
use super::decoder::{Decoder, Rows, Scratch};
use super::depth::{Depth, Scale};
use super::fault::{damaged, truncated, unsupported};
use super::header::{Channels, Header};
use super::inflate::Inflater;
use super::memory::{DEFLATE_RATIO, zeroed};
use super::options::Options;
use super::palette::Palette;
use crate::Fault;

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

/// Takes an unfiltered row, after its pass and its place in the picture, until it has seen enough.
type StoredRows<'a> = &'a mut dyn FnMut(Pass, usize, &[u8]) -> ControlFlow<()>;

/// Takes the inflated bytes of one band of rows after another, likewise.
type Bands<'a> = &'a mut dyn FnMut(&[u8]) -> ControlFlow<()>;

pub(super) struct Png<'a> {
    header: Header,
    chunks: Chunks<'a>,
    /// Bits in a sample, and in a pixel.
    depth: usize,
    pixel_bits: usize,
    passes: &'static [Pass],
    colours: Colours,
    sample_range: Option<[f64; 2]>,
    is_helped: bool,
}

enum Colours {
    Indexed(Palette),
    Direct,
    /// The stored bytes of the one transparent colour.
    Keyed(Vec<u8>),
}

impl<'a> Png<'a> {
    pub(super) fn open(bytes: &'a [u8], options: &Options) -> Result<Self, Fault> {
        let (chunks, limits) = (Chunks(&bytes[8..]), &options.limits);
        let find = |wanted: &[u8; 4]| {
            let mut before_pixels = chunks.clone().take_while(|chunk| chunk.name != b"IDAT");
            before_pixels.find(|chunk| chunk.name == wanted).map(Chunk::checked).transpose()
        };
        let missing = |what: &str| match chunks.clone().any(|chunk| chunk.name == b"IDAT") {
            true => damaged(FORMAT, format!("it has no {what}")),
            false => truncated(FORMAT),
        };
        if find(b"CgBI")?.is_some() {
            return Err(unsupported(FORMAT, "Apple's CgBI encoding"));
        }
        let fields = find(b"IHDR")?
            .and_then(|body| Some((big(body, 0, 4)?, big(body, 4, 4)?, body.get(8..13)?)));
        let (width, height, form) = fields.ok_or_else(|| missing("header"))?;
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

        let transparency = if stored.has_alpha() { None } else { find(b"tRNS")? };
        let key = transparency.and_then(|body| body.get(..2 * stored.count()));
        let colours = if colour_type == 3 {
            let mut palette = Palette::rgb(
                find(b"PLTE")?.ok_or_else(|| missing("palette"))?.as_chunks().0.iter().copied(),
            );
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
        Ok(Self {
            header,
            chunks,
            depth,
            pixel_bits: depth * stored.count(),
            passes,
            colours,
            sample_range: options.sample_range,
            is_helped: false,
        })
    }

    /// The same picture, as part of a file of another format.
    #[cfg(feature = "image")]
    pub(super) fn named(mut self, format: &'static str) -> Self {
        self.header.format = format;
        self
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

    /// An unfiltered row as 8-bit samples. A 16-bit sample keeps its high byte.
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

    /// An unfiltered row of 16-bit samples as numbers, with alpha for a colour key.
    fn values<'v>(&self, stored: &[u8], values: &'v mut Vec<f32>) -> &'v [f32] {
        let value = |&pair: &[u8; 2]| f32::from(u16::from_be_bytes(pair));
        values.clear();
        if let Colours::Keyed(key) = &self.colours {
            for pixel in stored.chunks_exact(key.len()) {
                values.extend(pixel.as_chunks().0.iter().map(value));
                values.push(if pixel == key { 0.0 } else { 65535.0 });
            }
        } else {
            values.extend(stored.as_chunks().0.iter().map(value));
        }
        values
    }

    /// How 16-bit samples become bytes, unless they keep their high byte.
    fn scale(&self, scratch: &mut Scratch) -> Result<Option<Scale>, Fault> {
        if self.depth < 16 {
            return Ok(None);
        }
        let (channels, range) = (self.header.channels, self.sample_range);
        let mut values = Vec::new();
        let scale = Depth::words(channels, range).scale(self.header.pixels(), |survey| {
            self.for_each_row(scratch, &mut |_, _, stored| survey(self.values(stored, &mut values)))
        })?;
        Ok(Some(scale).filter(|scale| !scale.is_high_byte()))
    }

    fn pixel_chunks(&self) -> impl Iterator<Item = Chunk<'a>> {
        self.chunks.clone().filter(|chunk| chunk.name == b"IDAT")
    }

    /// The size of the pixel data, once inflated.
    fn filtered_bytes(&self) -> u64 {
        let sizes = self.passes.iter().map(|&pass| self.size(pass));
        sizes.map(|(columns, rows)| (1 + self.stored_bytes(columns) as u64) * rows as u64).sum()
    }

    /// Each band's pass, and its rows among those of that pass.
    fn bands(&self) -> impl Iterator<Item = (Pass, Range<usize>)> + Clone + Send {
        let most = wave::rows();
        self.passes.iter().flat_map(move |&pass| {
            let (columns, rows) = self.size(pass);
            let height =
                if wave::takes(self.stored_bytes(columns), self.step()) { most } else { 1 };
            (0..rows).step_by(height).map(move |top| (pass, top..rows.min(top + height)))
        })
    }

    /// The bytes in a pixel, for a filter.
    fn step(&self) -> usize {
        self.pixel_bits.div_ceil(8)
    }

    /// Gives the rows of each pass in turn.
    fn for_each_row(&self, scratch: &mut Scratch, row: StoredRows<'_>) -> Result<(), Fault> {
        let (mut bands, mut band, mut unknown) = (self.bands(), Band::default(), None);
        let row_len = |pass| self.stored_bytes(self.size(pass).0);
        let lengths = bands.clone().map(|(pass, rows)| rows.len() * (1 + row_len(pass)));
        let mut inflate = |to: Bands<'_>| self.inflate(lengths.clone(), &mut scratch.window, to);
        let unfilter: Bands<'_> = &mut |filtered| {
            let (pass @ (_, top, _, dy), rows) = bands.next().expect("it was inflated for a band");
            if rows.start == 0 {
                band = Band::new(row_len(pass), self.step(), rows.len());
            }
            let mut places = rows.map(|index| top + index * dy);
            match band.undo(filtered) {
                Ok(rows) => places.zip(rows).try_for_each(|(y, stored)| row(pass, y, stored)),
                Err(at) => {
                    unknown = places.nth(at);
                    ControlFlow::Break(())
                }
            }
        };
        let inflated = match self.is_helped && self.depth < 16 {
            #[cfg(not(target_family = "wasm"))]
            true => relay::relay(inflate, unfilter),
            _ => inflate(unfilter),
        };
        unknown.map_or(inflated, |y| Err(damaged(FORMAT, format!("row {y} has an unknown filter"))))
    }

    /// Gives the pixel data in pieces of these `lengths`.
    fn inflate(
        &self,
        lengths: impl Iterator<Item = usize>,
        window: &mut Vec<u8>,
        to: Bands<'_>,
    ) -> Result<(), Fault> {
        let (input, total) = (self.pixel_chunks().map(|chunk| chunk.body), self.filtered_bytes());
        let mut inflater = Inflater::new(FORMAT, input, total, window);
        for len in lengths {
            if to(inflater.take(len)?).is_break() {
                return Ok(());
            }
        }
        // Pixels that pass zlib's checksum are right, whatever the CRCs say.
        if inflater.finish(total)? { Ok(()) } else { self.check_pixel_chunks() }
    }

    fn check_pixel_chunks(&self) -> Result<(), Fault> {
        self.pixel_chunks().try_for_each(|chunk| chunk.checked().map(drop))
    }

    fn read_pixels(&self, scratch: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        let data: u64 = self.pixel_chunks().map(|chunk| chunk.body.len() as u64).sum();
        if self.filtered_bytes() > DEFLATE_RATIO * data {
            return Err(truncated(FORMAT));
        }
        let scale = self.scale(scratch)?;
        let (stride, count) = (self.header.row_bytes(), self.header.channels.count());
        // The last pass of an interlaced picture is its odd rows, so only the even rows are held.
        let held = if self.passes == ADAM7 { self.header.height.div_ceil(2) } else { 0 };
        let mut even_rows = zeroed(u64::from(held) * stride as u64)?;
        let (mut bytes, mut values) = (vec![0; stride], Vec::new());
        self.for_each_row(scratch, &mut |pass @ (left, _, dx, _), y, stored| {
            let bytes = &mut bytes[..self.size(pass).0 * count];
            let samples = match &scale {
                Some(scale) => {
                    scale.apply(self.values(stored, &mut values), bytes);
                    bytes
                }
                None => self.samples(stored, bytes),
            };
            if dx > 1 {
                let pixels = even_rows[y / 2 * stride..][..stride].chunks_exact_mut(count);
                let pairs = pixels.skip(left).step_by(dx).zip(samples.chunks_exact(count));
                pairs.for_each(|(to, from)| to.copy_from_slice(from));
            } else {
                if held > 0 {
                    row(&even_rows[y / 2 * stride..][..stride]);
                }
                row(samples);
            }
            ControlFlow::Continue(())
        })?;
        if held > 0 && self.header.height % 2 == 1 {
            row(&even_rows[even_rows.len() - stride..]);
        }
        Ok(())
    }
}

impl Decoder for Png<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn offer_help(&mut self) {
        self.is_helped = true;
    }

    fn keep_numbers(&mut self) -> bool {
        if self.pixel_bits != self.depth {
            return false;
        }
        (self.colours, self.header.channels) = match self.depth {
            ..8 => (Colours::Indexed(Palette::grey(8)), Channels::Grey),
            8 => (Colours::Direct, Channels::Grey),
            // The two bytes of a sample pass as two samples.
            _ => (Colours::Direct, Channels::GreyAlpha),
        };
        self.depth = self.depth.min(8);
        true
    }

    fn decode(self: Box<Self>, scratch: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        self.read_pixels(scratch, row).map_err(|fault| {
            // Damage can make the data seem to end early. The CRCs know better.
            let mut whole = self.pixel_chunks().filter(|chunk| chunk.is_whole());
            whole.find_map(|chunk| chunk.checked().err()).unwrap_or(fault)
        })
    }
}
