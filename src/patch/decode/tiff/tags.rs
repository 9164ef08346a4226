//! The tags that are read.

use crate::Fault;
use crate::patch::decode::directory::{Directory, Values};
use crate::patch::decode::fault::truncated;

pub(super) const FORMAT: &str = "tiff";

pub(super) mod tag {
    pub const WIDTH: u16 = 256;
    pub const HEIGHT: u16 = 257;
    pub const BITS: u16 = 258;
    pub const COMPRESSION: u16 = 259;
    pub const PHOTOMETRIC: u16 = 262;
    pub const FILL_ORDER: u16 = 266;
    pub const STRIP_OFFSETS: u16 = 273;
    pub const SAMPLES: u16 = 277;
    pub const ROWS_PER_STRIP: u16 = 278;
    pub const STRIP_SIZES: u16 = 279;
    pub const PLANAR: u16 = 284;
    pub const T4_OPTIONS: u16 = 292;
    pub const PREDICTOR: u16 = 317;
    pub const COLOUR_MAP: u16 = 320;
    pub const TILE_WIDTH: u16 = 322;
    pub const TILE_HEIGHT: u16 = 323;
    pub const TILE_OFFSETS: u16 = 324;
    pub const TILE_SIZES: u16 = 325;
    pub const EXTRA_SAMPLES: u16 = 338;
    pub const SAMPLE_FORMAT: u16 = 339;
    pub const JPEG_TABLES: u16 = 347;
    pub const JPEG_FILE: u16 = 513;
    pub const LUMA_WEIGHTS: u16 = 529;
    pub const SUBSAMPLING: u16 = 530;
    pub const BLACK_AND_WHITE: u16 = 532;
    pub const XMP: u16 = 700;
    pub const ICC: u16 = 34675;
}

/// The tags that describe pixels. Unlike metadata, one that is present must be readable.
#[derive(Clone, Copy)]
pub(super) struct Tags<'a>(pub(super) Directory<'a>);

impl<'a> Tags<'a> {
    pub(super) fn list(&self, tag: u16) -> Result<Option<Values<'a>>, Fault> {
        match self.0.values(tag) {
            None if self.0.has(tag) => Err(truncated(FORMAT)),
            values => Ok(values),
        }
    }

    pub(super) fn number(&self, tag: u16, default: u32) -> Result<u32, Fault> {
        let first = self.list(tag)?.and_then(|values| values.get(0));
        Ok(first.map_or(default, |value| u32::try_from(value).unwrap_or(u32::MAX)))
    }
}
