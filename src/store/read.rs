//! Reading a location, from whichever store has it.

use std::io;
use std::ops::Range;
use std::sync::Mutex;

use super::body::{Body, unsupported};
use super::location::Address;
use super::remote::Remote;
use super::{Location, StoredFile, file};
use crate::Fault;
use crate::schedule::Patience;

impl Location {
    /// Asks for the whole file, in one request. A pipe is read to its end.
    pub fn body(&self) -> Result<Body, Fault> {
        match self.address() {
            Address::Path(path) => file::whole(path),
            _ => Remote::new(self)?.whole(),
        }
    }

    /// The whole file, if it has at most `max_bytes`.
    pub fn read(&self, max_bytes: u64) -> Result<Vec<u8>, Fault> {
        self.body()?.into_bytes(max_bytes)
    }

    /// Finds the file's length and version, to read it by ranges.
    pub fn open(&self) -> Result<StoredFile, Fault> {
        let version = match self.address() {
            Address::Path(path) => file::version(path),
            _ => Remote::new(self)?.version(),
        };
        Ok(StoredFile::new(self.clone(), version?))
    }

    /// The paths of all files under an `s3://` or `hf://` folder, from that folder, in byte order.
    ///
    /// A folder that is not there has none. Each page of the list is tried again if need be.
    pub fn list(&self) -> Result<Vec<String>, Fault> {
        self.list_with(&Mutex::default())
    }

    pub(crate) fn list_with(&self, patience: &Mutex<Patience>) -> Result<Vec<String>, Fault> {
        match self.address() {
            Address::Path(_) => Err(unsupported("a local folder is walked, not listed")),
            _ => Remote::new(self)?.list(patience),
        }
    }
}

impl StoredFile {
    /// Asks for a range. One that ends past the file is [`Kind::CutShort`](crate::Kind).
    pub fn body(&self, range: Range<u64>) -> Result<Body, Fault> {
        self.check(&range)?;
        match self.location().address() {
            _ if range.is_empty() => Ok(Body::new(io::empty(), Some(0))),
            Address::Path(path) => file::range(path, self.version(), range),
            _ => Remote::new(self.location())?.range(self.version(), range),
        }
    }

    /// Exactly these bytes, if they are at most `max_bytes`.
    pub fn read(&self, range: Range<u64>, max_bytes: u64) -> Result<Vec<u8>, Fault> {
        self.body(range)?.into_bytes(max_bytes)
    }
}
