//! TIFF and BigTIFF: the first page, a band of strips or tiles at a time.

mod blocks;
mod fax;
mod samples;
mod ycbcr;

use self::blocks::Blocks;
use self::samples::Samples;
use super::directory::{Directory, Values};
use super::{Decoder, Header, Rows, Scratch, orientation, truncated};
use crate::{Fault, Limits};

const FORMAT: &str = "tiff";

mod tag {
    pub(super) const WIDTH: u16 = 256;
    pub(super) const HEIGHT: u16 = 257;
    pub(super) const BITS: u16 = 258;
    pub(super) const COMPRESSION: u16 = 259;
    pub(super) const PHOTOMETRIC: u16 = 262;
    pub(super) const FILL_ORDER: u16 = 266;
    pub(super) const STRIP_OFFSETS: u16 = 273;
    pub(super) const SAMPLES: u16 = 277;
    pub(super) const ROWS_PER_STRIP: u16 = 278;
    pub(super) const STRIP_SIZES: u16 = 279;
    pub(super) const PLANAR: u16 = 284;
    pub(super) const T4_OPTIONS: u16 = 292;
    pub(super) const PREDICTOR: u16 = 317;
    pub(super) const COLOUR_MAP: u16 = 320;
    pub(super) const TILE_WIDTH: u16 = 322;
    pub(super) const TILE_HEIGHT: u16 = 323;
    pub(super) const TILE_OFFSETS: u16 = 324;
    pub(super) const TILE_SIZES: u16 = 325;
    pub(super) const EXTRA_SAMPLES: u16 = 338;
    pub(super) const SAMPLE_FORMAT: u16 = 339;
    pub(super) const JPEG_TABLES: u16 = 347;
    pub(super) const JPEG_FILE: u16 = 513;
    pub(super) const LUMA_WEIGHTS: u16 = 529;
    pub(super) const SUBSAMPLING: u16 = 530;
    pub(super) const BLACK_AND_WHITE: u16 = 532;
    pub(super) const XMP: u16 = 700;
    pub(super) const ICC: u16 = 34675;
}

/// The tags that describe pixels. Unlike metadata, one that is present must be readable.
#[derive(Clone, Copy)]
struct Tags<'a>(Directory<'a>);

impl<'a> Tags<'a> {
    fn list(&self, tag: u16) -> Result<Option<Values<'a>>, Fault> {
        match self.0.values(tag) {
            None if self.0.has(tag) => Err(truncated(FORMAT)),
            values => Ok(values),
        }
    }

    fn number(&self, tag: u16, default: u32) -> Result<u32, Fault> {
        let first = self.list(tag)?.and_then(|values| values.get(0));
        Ok(first.map_or(default, |value| u32::try_from(value).unwrap_or(u32::MAX)))
    }
}

pub(super) struct Tiff<'a> {
    header: Header,
    samples: Samples,
    blocks: Blocks<'a>,
}

impl<'a> Tiff<'a> {
    pub(super) fn open(bytes: &'a [u8], limits: &Limits) -> Result<Self, Fault> {
        let directory = Directory::first(bytes)
            .filter(|directory| directory.whole)
            .ok_or_else(|| truncated(FORMAT))?;
        let tags = Tags(directory);
        let samples = Samples::new(tags)?;
        let size = (tags.number(tag::WIDTH, 0)?, tags.number(tag::HEIGHT, 0)?);
        let mut header = Header::new(FORMAT, size, samples.channels, limits)?;
        let blocks = Blocks::new(bytes, tags, &header, &samples)?;
        let metadata = |tag| directory.values(tag).map(|values| values.bytes);
        header.orientation = orientation::find(Some(bytes), metadata(tag::XMP));
        header.always_turned = true;
        limits.check_profile(metadata(tag::ICC).map_or(0, <[u8]>::len))?;
        header.icc = metadata(tag::ICC).map(<[u8]>::to_vec);
        header.memory_bytes = blocks.memory_bytes() + 2 * header.row_bytes() as u64;
        Ok(Self { header, samples, blocks })
    }
}

impl Decoder for Tiff<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn decode(self: Box<Self>, scratch: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        let Self { header, mut samples, blocks } = *self;
        if samples.is_unscaled() {
            blocks.for_each_row(scratch, &mut |parts| {
                parts.for_each(|part| samples.widen_range(&part))
            })?;
        }
        let mut stored = vec![0; header.width as usize * samples.kept];
        let mut colours = vec![0; header.row_bytes()];
        blocks.for_each_row(scratch, &mut |parts| {
            parts.for_each(|part| samples.unpack(&part, &mut stored));
            row(samples.interpret(&mut stored, &mut colours));
        })
    }
}
