//! A file at one version.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Location, Version};
use crate::{Fault, Kind, Stage};

/// One version of a file, to be read by ranges. It holds nothing open.
///
/// Once the file has changed, a read fails with [`Kind::Changed`]: two versions are never mixed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StoredFile {
    location: Location,
    version: Version,
}

impl StoredFile {
    pub(crate) fn new(location: Location, version: Version) -> Self {
        Self { location, version }
    }

    /// Where it is.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        self.version.len
    }

    pub(crate) fn version(&self) -> &Version {
        &self.version
    }

    /// Refuses a range that ends past the file.
    pub(crate) fn check(&self, range: &Range<u64>) -> Result<(), Fault> {
        let (size, end) = (self.size(), range.end);
        if end <= size {
            return Ok(());
        }
        let why = format!("the file is cut short: it has {size} bytes, and {end} are needed");
        Err(Fault::new(Stage::Read, why).of(Kind::CutShort))
    }
}
