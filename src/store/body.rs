//! Bytes on their way from a store.

use std::fmt;
use std::io::{self, Read};

use super::Version;
use crate::{Fault, Kind, Stage};

/// What a store reads from.
pub(super) trait Flow: Read + Send {
    /// Says whether what was read so far can be trusted.
    fn confirm(&self) -> Result<(), Fault> {
        Ok(())
    }
}

/// A file, or a range of one, that has been asked for and not yet read.
///
/// As a [`Read`], its errors convert back into the [`Fault`] that they hold.
pub struct Body {
    flow: Box<dyn Flow>,
    len: Option<u64>,
    /// What a server said of the whole file that it sends, but for its length.
    pub(crate) version: Option<Version>,
}

impl Body {
    pub(super) fn new(flow: impl Flow + 'static, len: Option<u64>) -> Self {
        Self { flow: Box::new(flow), len, version: None }
    }

    /// How many bytes will come. A pipe does not say, nor does every server.
    pub fn expected_bytes(&self) -> Option<u64> {
        self.len
    }

    /// Appends all of it to `buffer`. More than `max_bytes` is refused, unread if its length is known.
    pub fn read_into(mut self, buffer: &mut Vec<u8>, max_bytes: u64) -> Result<(), Fault> {
        let expected = self.len.unwrap_or(0);
        if expected > max_bytes {
            let why = format!("{expected} bytes, over the limit of {max_bytes}");
            return Err(Fault::new(Stage::Limits, why));
        }
        // One byte over, so that finding the end does not grow the buffer.
        let room = usize::try_from(expected).unwrap_or(usize::MAX).saturating_add(1);
        buffer.try_reserve_exact(room).map_err(io::Error::from)?;
        let found = (&mut self.flow).take(max_bytes.saturating_add(1)).read_to_end(buffer)?;
        if found as u64 > max_bytes {
            return Err(Fault::new(Stage::Limits, format!("over the limit of {max_bytes} bytes")));
        }
        self.flow.confirm()
    }

    pub(crate) fn into_bytes(self, max_bytes: u64) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::new();
        self.read_into(&mut bytes, max_bytes).map(|()| bytes)
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let found = self.flow.read(buffer)?;
        self.flow.confirm().map_err(io::Error::other)?;
        Ok(found)
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").field("len", &self.len).finish_non_exhaustive()
    }
}

impl Flow for io::Empty {}

pub(super) fn unsupported(why: impl fmt::Display) -> Fault {
    Fault::new(Stage::Read, why).of(Kind::Unsupported)
}

#[cfg(not(feature = "s3"))]
pub(super) fn not_built(feature: &str) -> Fault {
    unsupported(format!("this patchfeed was built without the feature `{feature}`"))
}
