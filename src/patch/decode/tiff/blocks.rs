//! Finds a TIFF's strips or tiles, here both called blocks, and decompresses them.

use std::borrow::Cow;
use std::ops::ControlFlow;

use super::samples::{Model, Part, Samples};
use super::tags::{FORMAT, Tags, tag};
use super::{fax, ycbcr};
use crate::patch::decode::decoder::{Decoder, Scratch};
use crate::patch::decode::directory::{Values, number};
use crate::patch::decode::fault::{damaged, truncated, unsupported};
use crate::patch::decode::header::Header;
use crate::patch::decode::inflate::Inflater;
use crate::patch::decode::jpeg::Jpeg;
use crate::patch::decode::lzw;
use crate::patch::decode::memory::{DEFLATE_RATIO, zeroed};
use crate::{Fault, Limits};

/// The most bytes that one byte of PackBits can stand for.
const PACK_BITS_RATIO: u64 = 64;

pub(super) struct Blocks<'a> {
    file: &'a [u8],
    offsets: Values<'a>,
    sizes: Option<Values<'a>>,
    /// The width and height of the picture, and of a block.
    picture: (usize, usize),
    block: (usize, usize),
    /// The planes that are read, and the samples of a pixel in each.
    planes: usize,
    samples: usize,
    bits: usize,
    subsampling: (usize, usize),
    compression: Compression<'a>,
    predictor: u32,
    big_endian: bool,
    low_bit_first: bool,
    limits: Limits,
    /// The band of blocks that was read last, and its number.
    held: (Vec<Cow<'a, [u8]>>, Option<usize>),
}

#[derive(Clone, Copy)]
enum Compression<'a> {
    None,
    Fax(fax::Coding),
    Lzw,
    Deflate,
    PackBits,
    Jpeg { tables: &'a [u8], ycbcr: bool },
}

type Parts<'p, 'a> = &'p mut dyn Iterator<Item = Part<'a>>;

impl<'a> Blocks<'a> {
    pub(super) fn new(
        file: &'a [u8],
        tags: Tags<'a>,
        header: &Header,
        samples: &Samples,
        limits: &Limits,
    ) -> Result<Self, Fault> {
        let code = tags.number(tag::COMPRESSION, 1)?;
        let whole_jpeg = if code == 6 { tags.list(tag::JPEG_FILE)? } else { None };
        let is_bilevel = samples.bits == 1 && samples.stored == 1;
        let compression = match code {
            1 => Compression::None,
            2 if is_bilevel => Compression::Fax(fax::Coding::Huffman),
            3 if is_bilevel => Compression::Fax(fax::Coding::Group3 {
                mixed: tags.number(tag::T4_OPTIONS, 0)? & 1 == 1,
            }),
            4 if is_bilevel => Compression::Fax(fax::Coding::Group4),
            5 => Compression::Lzw,
            6 | 7 if samples.bits == 8 && (code == 7 || whole_jpeg.is_some()) => {
                Compression::Jpeg {
                    tables: tags.list(tag::JPEG_TABLES)?.map_or(&[], |tables| tables.bytes),
                    ycbcr: code == 6 || tags.number(tag::PHOTOMETRIC, 2)? == 6,
                }
            }
            8 | 32946 => Compression::Deflate,
            32773 => Compression::PackBits,
            _ => {
                return Err(unsupported(
                    FORMAT,
                    format!("compression {code}{}", compression_name(code)),
                ));
            }
        };
        let either = |tiles, strips| tags.list(if tags.0.has(tiles) { tiles } else { strips });
        let (offsets, sizes, block) = if whole_jpeg.is_some() {
            (whole_jpeg, None, (header.width, header.height))
        } else {
            let rows = Some(tags.number(tag::ROWS_PER_STRIP, 0)?)
                .filter(|&rows| rows > 0)
                .unwrap_or(header.height);
            let block =
                (tags.number(tag::TILE_WIDTH, header.width)?, tags.number(tag::TILE_HEIGHT, rows)?);
            (
                either(tag::TILE_OFFSETS, tag::STRIP_OFFSETS)?,
                either(tag::TILE_SIZES, tag::STRIP_SIZES)?,
                block,
            )
        };
        // Tiles overhang the picture, but may not be a way around the limits on its size.
        let covered = u64::from(block.0) * u64::from(block.1.min(header.height));
        if covered == 0
            || covered > header.pixels().saturating_mul(4).max(1 << 24)
            || block.0 > u32::MAX / 320
        {
            return Err(damaged(FORMAT, format!("its tiles are {} x {}", block.0, block.1)));
        }
        let planar = tags.number(tag::PLANAR, 1)? == 2;
        let predicts = matches!(compression, Compression::Lzw | Compression::Deflate);
        let predictor = if predicts { tags.number(tag::PREDICTOR, 1)? } else { 1 };
        if predictor > 3 || predictor > 1 && !samples.bits.is_multiple_of(8) {
            return Err(unsupported(
                FORMAT,
                format!("predictor {predictor} at {} bits", samples.bits),
            ));
        }
        let subsampling =
            if let Model::YCbCr(ycbcr) = &samples.model { ycbcr.subsampling } else { (1, 1) };
        if subsampling != (1, 1) && (planar || predictor > 1) {
            return Err(unsupported(FORMAT, "subsampled chroma in planes or under a predictor"));
        }
        Ok(Self {
            file,
            offsets: offsets.ok_or_else(|| damaged(FORMAT, "it has no strips or tiles"))?,
            sizes,
            picture: (header.width as usize, header.height as usize),
            block: (block.0 as usize, block.1 as usize),
            planes: if planar { samples.kept } else { 1 },
            samples: if planar { 1 } else { samples.stored },
            bits: samples.bits,
            subsampling,
            compression,
            predictor,
            big_endian: tags.0.big_endian,
            low_bit_first: tags.number(tag::FILL_ORDER, 1)? == 2
                && !matches!(compression, Compression::Jpeg { .. }),
            limits: limits.clone(),
            held: Default::default(),
        })
    }

    fn stride(&self) -> usize {
        (self.block.0 * self.samples * self.bits).div_ceil(8)
    }

    fn across(&self) -> usize {
        self.picture.0.div_ceil(self.block.0)
    }

    pub(super) fn memory_bytes(&self) -> u64 {
        let block = self.stride() as u64 * self.block.1.min(self.picture.1) as u64;
        match self.compression {
            Compression::None if !self.low_bit_first && self.subsampling == (1, 1) => 0,
            // A progressive JPEG holds its coefficients too.
            Compression::Jpeg { .. } => block * (self.planes * self.across() + 4) as u64,
            _ => block * (self.planes * self.across()) as u64,
        }
    }

    /// Gives the parts of each row in turn, holding one band of blocks at a time.
    pub(super) fn for_each_row(
        &mut self,
        scratch: &mut Scratch,
        row: &mut dyn FnMut(Parts<'_, '_>) -> ControlFlow<()>,
    ) -> Result<(), Fault> {
        let (across, down, stride) =
            (self.across(), self.picture.1.div_ceil(self.block.1), self.stride());
        for band in 0..down {
            let rows = self.block.1.min(self.picture.1 - band * self.block.1);
            if self.held.1 != Some(band) {
                // The band before is freed first.
                self.held = Default::default();
                let blocks = (0..self.planes * across).map(|at| {
                    let index = ((at / across) as u64 * down as u64 + band as u64) * across as u64
                        + (at % across) as u64;
                    self.block(self.stored(index).ok_or_else(|| truncated(FORMAT))?, rows, scratch)
                });
                self.held = (blocks.collect::<Result<_, _>>()?, Some(band));
            }
            for y in 0..rows {
                let mut parts = self.held.0.iter().enumerate().map(|(at, block)| {
                    let left = at % across * self.block.0;
                    let columns = self.block.0.min(self.picture.0 - left);
                    let bytes = &block[y * stride..][..stride];
                    Part { bytes, left, columns, plane: at / across, samples: self.samples }
                });
                if row(&mut parts).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// A block's bytes, or as many of them as the file has.
    fn stored(&self, index: u64) -> Option<&'a [u8]> {
        let index = usize::try_from(index).ok()?;
        let rest = self
            .file
            .get(usize::try_from(self.offsets.get(index).filter(|&at| at > 0)?).ok()?..)?;
        // The size of a lone uncompressed strip is often wrong, and is not needed.
        let is_lone =
            matches!(self.compression, Compression::None) && self.offsets.get(1).is_none();
        let size =
            self.sizes.filter(|_| !is_lone).and_then(|sizes| sizes.get(index)).unwrap_or(u64::MAX);
        Some(&rest[..size.min(rest.len() as u64) as usize])
    }

    /// The first `rows` rows of a block.
    fn block(
        &self,
        stored: &'a [u8],
        rows: usize,
        scratch: &mut Scratch,
    ) -> Result<Cow<'a, [u8]>, Fault> {
        let len = self.stride() as u64 * rows as u64;
        let (across, down) = self.subsampling;
        if (across, down) == (1, 1) {
            return self.decompress(stored, len, scratch);
        }
        let units = self.block.0.div_ceil(across) as u64 * rows.div_ceil(down) as u64;
        let units = self.decompress(stored, units * (across * down + 2) as u64, scratch)?;
        let mut out = zeroed(len)?;
        ycbcr::spread(&units, self.subsampling, self.block.0, &mut out);
        Ok(out.into())
    }

    fn decompress(
        &self,
        stored: &'a [u8],
        len: u64,
        scratch: &mut Scratch,
    ) -> Result<Cow<'a, [u8]>, Fault> {
        // Memory is taken only for what the input could fill.
        let room = |ratio: u64| {
            if len <= ratio.saturating_mul(stored.len() as u64) {
                zeroed(len)
            } else {
                Err(truncated(FORMAT))
            }
        };
        let mut out = match self.compression {
            Compression::None => {
                let whole = usize::try_from(len).ok().and_then(|len| stored.get(..len));
                return whole
                    .map(|bytes| self.in_bit_order(bytes))
                    .ok_or_else(|| truncated(FORMAT));
            }
            Compression::Fax(coding) => {
                // A row takes at least one bit.
                let mut out = room(8 * self.stride() as u64)?;
                fax::fill(coding, &self.in_bit_order(stored), self.block.0, &mut out)?;
                out
            }
            Compression::Lzw => {
                let input = self.in_bit_order(stored);
                // Before TIFF 6 the codes were packed as in GIF, which shows in the first: a clear code.
                let coding = match *input {
                    [0, second, ..] if second & 1 == 1 => lzw::Coding::Gif(8),
                    _ => lzw::Coding::Tiff,
                };
                lzw::expand(FORMAT, coding, &input, len)?
            }
            Compression::Deflate => {
                let (input, mut out) = (self.in_bit_order(stored), room(DEFLATE_RATIO)?);
                let mut inflater =
                    Inflater::new(FORMAT, std::iter::once(&*input), len, &mut scratch.window);
                for piece in out.chunks_mut(1 << 16) {
                    piece.copy_from_slice(inflater.take(piece.len())?);
                }
                // The checksum of a tile that overhangs the picture follows rows that are not wanted.
                inflater.finish(
                    self.stride() as u64 * self.block.1.min(self.picture.1.max(1024)) as u64,
                )?;
                out
            }
            Compression::PackBits => {
                let mut out = room(PACK_BITS_RATIO)?;
                unpack_bits(&self.in_bit_order(stored), &mut out)
                    .ok_or_else(|| truncated(FORMAT))?;
                out
            }
            Compression::Jpeg { tables, ycbcr } => {
                self.read_jpeg(Jpeg::embedded(tables, stored, ycbcr, &self.limits)?, len)?
            }
        };
        if self.predictor > 1 {
            out.chunks_exact_mut(self.stride()).for_each(|row| self.undo_prediction(row));
        }
        Ok(out.into())
    }

    fn in_bit_order(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if self.low_bit_first {
            bytes.iter().map(|byte| byte.reverse_bits()).collect()
        } else {
            bytes.into()
        }
    }

    fn read_jpeg(&self, jpeg: Jpeg<'_>, len: u64) -> Result<Vec<u8>, Fault> {
        let Header { width, height, channels, .. } = *jpeg.header();
        let rows = (len / self.stride() as u64) as usize;
        // The last strip may be as tall as the others.
        let heights = rows..=self.block.1.min(self.picture.1 + (1 << 24) / self.block.0);
        if width as usize != self.block.0
            || !heights.contains(&(height as usize))
            || channels.count() != self.samples
        {
            return Err(damaged(
                FORMAT,
                "a JPEG block does not have the size or channels that the tags give",
            ));
        }
        jpeg.read_start(len)
    }

    fn undo_prediction(&self, row: &mut [u8]) {
        let size = self.bits / 8;
        let place =
            |significance| if self.big_endian { size - 1 - significance } else { significance };
        if size == 1 || self.predictor == 3 {
            match self.samples {
                1 => add_up::<1>(row),
                3 => add_up::<3>(row),
                4 => add_up::<4>(row),
                n => (n..row.len()).for_each(|at| row[at] = row[at].wrapping_add(row[at - n])),
            }
        } else {
            let step = self.samples * size;
            for at in (step..row.len()).step_by(size) {
                let [left, difference] =
                    [at - step, at].map(|at| number(&row[at..at + size], self.big_endian));
                let sum = left.wrapping_add(difference).to_le_bytes();
                (0..size).for_each(|byte| row[at + place(byte)] = sum[byte]);
            }
        }
        if self.predictor == 3 {
            // The row holds every sample's highest byte, then every next byte, and so on.
            for (rank, bytes) in row.to_vec().chunks_exact(row.len() / size).enumerate() {
                let places = row[place(size - 1 - rank)..].iter_mut().step_by(size);
                places.zip(bytes).for_each(|(out, byte)| *out = *byte);
            }
        }
    }
}

/// Adds to each pixel of `N` bytes the one on its left, which stays in registers.
fn add_up<const N: usize>(row: &mut [u8]) {
    let mut left = [0_u8; N];
    for pixel in row.as_chunks_mut::<N>().0 {
        left = std::array::from_fn(|at| left[at].wrapping_add(pixel[at]));
        *pixel = left;
    }
}

/// `None` if the input ends first.
fn unpack_bits(mut input: &[u8], mut out: &mut [u8]) -> Option<()> {
    while !out.is_empty() {
        match usize::from(*input.split_off_first()?) {
            128 => {}
            code @ ..128 => {
                let run = out.split_off_mut(..out.len().min(code + 1))?;
                run.copy_from_slice(input.split_off(..run.len())?);
            }
            code => out.split_off_mut(..out.len().min(257 - code))?.fill(*input.split_off_first()?),
        }
    }
    Some(())
}

fn compression_name(code: u32) -> &'static str {
    match code {
        6 => " (old-style JPEG)",
        33003 | 33005 | 34712 => " (JPEG 2000)",
        34887 => " (LERC)",
        34925 => " (LZMA)",
        50000 => " (Zstandard)",
        50001 => " (WebP)",
        50002 | 52546 => " (JPEG XL)",
        _ => "",
    }
}
