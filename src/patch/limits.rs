//! Named limits on what one file may cost. They are checked from its header, before memory is taken.

use serde::{Deserialize, Serialize};

use crate::{Error, Fault, Stage};

/// More working memory for each byte of a file than any photograph needs.
const MAX_EXPANSION: u64 = 4096;

/// The most that a pool accepts. An item past a limit fails at [`Stage::Limits`].
///
/// ```
/// let mut limits = patchfeed::Limits::default();
/// limits.max_pixels = 1_000_000_000;
/// assert!(limits.validate().is_ok());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// Width times height of a picture. The default, 178,956,970, is where Pillow refuses.
    pub max_pixels: u64,
    /// Width or height of a picture, in pixels. The default is 1,000,000.
    pub max_side: u32,
    /// Pictures in one sample. The default is 256.
    pub max_pictures: u32,
    /// Size of an encoded file, or of all the files of one sample. The default is 1 GiB.
    pub max_file_bytes: u64,
    /// Size of an ICC profile once inflated, and how much compressed text is searched for an
    /// orientation. The default is 16 MiB.
    pub max_metadata_bytes: u64,
    /// Size of one item's tensors. The default is 1 GiB.
    pub max_output_bytes: u64,
    /// Working memory of all the pictures that a pool decodes at once. Pictures wait their turn,
    /// and one that needs more than this runs alone, or is refused if its file is under a
    /// 4,096th of that and its format cannot show it to be whole. The default is 1 GiB.
    pub max_decoding_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_pixels: 178_956_970,
            max_side: 1_000_000,
            max_pictures: 256,
            max_file_bytes: 1 << 30,
            max_metadata_bytes: 16 << 20,
            max_output_bytes: 1 << 30,
            max_decoding_bytes: 1 << 30,
        }
    }
}

impl Limits {
    /// Refuses a limit of zero, which nothing could meet.
    pub fn validate(&self) -> Result<(), Error> {
        let all = [
            ("max_pixels", self.max_pixels),
            ("max_side", self.max_side.into()),
            ("max_pictures", self.max_pictures.into()),
            ("max_file_bytes", self.max_file_bytes),
            ("max_metadata_bytes", self.max_metadata_bytes),
            ("max_output_bytes", self.max_output_bytes),
            ("max_decoding_bytes", self.max_decoding_bytes),
        ];
        match all.iter().find(|(_, value)| *value == 0) {
            Some((name, _)) => Err(Error::Invalid(format!("{name} must be at least 1"))),
            None => Ok(()),
        }
    }

    /// Refuses a file of this size. A source calls it before it reads the file.
    pub fn check_file(&self, bytes: u64) -> Result<(), Fault> {
        within(bytes, "max_file_bytes", self.max_file_bytes, || {
            format!("the file is {bytes} bytes")
        })
    }

    pub(crate) fn check_pictures(&self, count: usize) -> Result<(), Fault> {
        within(count as u64, "max_pictures", self.max_pictures.into(), || {
            format!("the sample has {count} pictures")
        })
    }

    pub(crate) fn check_size(&self, width: u32, height: u32) -> Result<(), Fault> {
        let (pixels, side) = (u64::from(width) * u64::from(height), width.max(height));
        within(pixels, "max_pixels", self.max_pixels, || {
            format!("{width} x {height} is {pixels} pixels")
        })?;
        within(side.into(), "max_side", self.max_side.into(), || {
            format!("{width} x {height} has a side of {side}")
        })
    }

    pub(crate) fn check_profile(&self, bytes: usize) -> Result<(), Fault> {
        let found = || format!("the ICC profile is at least {bytes} bytes");
        within(bytes as u64, "max_metadata_bytes", self.max_metadata_bytes, found)
    }

    /// Refuses a file of a few bytes that would run alone, where only decoding can show it to be whole.
    pub(crate) fn check_unproven(&self, needs: u64, file_bytes: usize) -> Result<(), Fault> {
        if needs <= MAX_EXPANSION.saturating_mul(file_bytes as u64) {
            return Ok(());
        }
        let found = || format!("a file of {file_bytes} bytes would take {needs} to decode");
        within(needs, "max_decoding_bytes", self.max_decoding_bytes, found)
    }

    pub(crate) fn check_output(&self, bytes: u64) -> Result<(), Fault> {
        within(bytes, "max_output_bytes", self.max_output_bytes, || {
            format!("the output would be {bytes} bytes")
        })
    }
}

fn within(value: u64, name: &str, limit: u64, found: impl FnOnce() -> String) -> Result<(), Fault> {
    if value <= limit {
        return Ok(());
    }
    Err(Fault::new(
        Stage::Limits,
        format!("{}, over {name} ({limit}); raise it if you trust the file", found()),
    ))
}
