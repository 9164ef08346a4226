//! What is known of a picture before its pixels are read.

use super::fault::{damaged, unsupported};
use crate::{Fault, Kind, Limits, Stage};

/// The samples of one pixel. Alpha is straight, and a CMYK sample of 0 is no ink.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channels {
    Grey,
    GreyAlpha,
    Rgb,
    Rgba,
    Cmyk,
    CmykAlpha,
}

impl Channels {
    /// The channels that a caller means by their number.
    pub(super) fn of(count: usize) -> Result<Self, Fault> {
        let kinds = [Self::Grey, Self::GreyAlpha, Self::Rgb, Self::Rgba];
        kinds.into_iter().find(|kind| kind.count() == count).ok_or_else(|| {
            let why = format!("a picture has 1 to 4 channels, not {count}");
            Fault::new(Stage::Decode, why).of(Kind::Unsupported)
        })
    }

    pub(crate) fn count(self) -> usize {
        match self {
            Self::Grey => 1,
            Self::GreyAlpha => 2,
            Self::Rgb => 3,
            Self::Rgba | Self::Cmyk => 4,
            Self::CmykAlpha => 5,
        }
    }

    /// The samples that are not alpha.
    pub(crate) fn colours(self) -> usize {
        self.count() - usize::from(self.has_alpha())
    }

    pub(crate) fn has_alpha(self) -> bool {
        matches!(self, Self::GreyAlpha | Self::Rgba | Self::CmykAlpha)
    }

    pub(super) fn with_alpha(self, alpha: bool) -> Self {
        match self {
            Self::Grey if alpha => Self::GreyAlpha,
            Self::Rgb if alpha => Self::Rgba,
            Self::Cmyk if alpha => Self::CmykAlpha,
            same => same,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub(crate) format: &'static str,
    pub(crate) width: u32,
    pub(crate) height: u32,
    /// The EXIF orientation, 1 to 8.
    pub(super) orientation: u8,
    /// Whether the orientation is part of the format, and not metadata that a recipe may ignore.
    pub(super) always_turned: bool,
    pub(crate) icc: Option<Vec<u8>>,
    pub(crate) channels: Channels,
    /// An estimate of what decoding will hold, without the file itself.
    pub(super) memory_bytes: u64,
}

impl Header {
    /// A header without metadata, for a size that the limits allow.
    pub(super) fn new(
        format: &'static str,
        size: (u32, u32),
        channels: Channels,
        limits: &Limits,
    ) -> Result<Self, Fault> {
        let (width, height) = size;
        if width == 0 || height == 0 {
            return Err(damaged(format, format!("its size is {width} x {height}")));
        }
        limits.check_size(width, height)?;
        // Rows are indexed in bits, up to 64 for each of five samples, and `usize` may be 32 bits.
        if width > u32::MAX / 320 {
            return Err(unsupported(format, format!("a width of {width}")));
        }
        Ok(Self {
            format,
            width,
            height,
            orientation: 1,
            always_turned: false,
            icc: None,
            channels,
            memory_bytes: 0,
        })
    }

    /// The EXIF orientation to apply, 1 to 8, under a recipe that does or does not follow `exif`.
    pub(crate) fn orientation(&self, exif: bool) -> u8 {
        if exif || self.always_turned { self.orientation } else { 1 }
    }

    pub(super) fn set_profile(&mut self, icc: Option<&[u8]>, limits: &Limits) -> Result<(), Fault> {
        limits.check_profile(icc.map_or(0, <[u8]>::len))?;
        self.icc = icc.map(<[u8]>::to_vec);
        Ok(())
    }

    pub(super) fn pixels(&self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    pub(super) fn row_bytes(&self) -> usize {
        self.width as usize * self.channels.count()
    }
}
