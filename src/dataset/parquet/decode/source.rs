//! Where the decoder gets the bytes of a row group.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::{Buf, Bytes};

use crate::Fault;

/// How much is read at a time while the end of a page's header is sought.
const HEADER_BYTES: u64 = 16 << 10;

type ReadRange = dyn Fn(Range<u64>) -> Result<Bytes, Fault> + Send + Sync;

/// Gives any range within those that [`Footer::ranges`](super::Footer::ranges) names.
#[derive(Clone)]
pub(crate) struct Source {
    read: Arc<ReadRange>,
    /// The library would report it as damage.
    fault: Arc<OnceLock<Fault>>,
}

impl Source {
    pub fn new(read: impl Fn(Range<u64>) -> Result<Bytes, Fault> + Send + Sync + 'static) -> Self {
        Self { read: Arc::new(read), fault: Arc::default() }
    }

    /// From those ranges' bytes, each with its offset.
    pub fn of_pieces(pieces: Vec<(u64, Bytes)>) -> Self {
        Self::new(move |Range { start, end }| {
            let (offset, piece) = &pieces[pieces.partition_point(|piece| piece.0 <= start) - 1];
            Ok(piece.slice((start - offset) as usize..(end - offset) as usize))
        })
    }

    pub(super) fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        (self.read)(range)
            .map_err(|fault| io::Error::other(self.fault.get_or_init(|| fault).clone()))
    }

    /// Why a read has failed, if one has.
    pub(super) fn fault(&self) -> Option<Fault> {
        self.fault.get().cloned()
    }
}

/// Reads a range from its start, and no further than it is asked to.
pub(super) struct Header {
    pub held: Bytes,
    source: Source,
    rest: Range<u64>,
}

impl Header {
    pub fn new(source: Source, rest: Range<u64>) -> io::Result<Self> {
        let mut header = Self { held: Bytes::new(), source, rest };
        header.fill().map(|()| header)
    }

    fn fill(&mut self) -> io::Result<()> {
        let end = self.rest.end.min(self.rest.start + HEADER_BYTES);
        self.held = self.source.read(std::mem::replace(&mut self.rest.start, end)..end)?;
        Ok(())
    }
}

impl Read for Header {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.held.is_empty() {
            self.fill()?;
        }
        (&mut self.held).reader().read(into)
    }
}
