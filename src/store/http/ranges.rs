//! Reads one version of a remote file by ranges, whatever the server's manners.

use std::io::{self, Read};
use std::ops::Range;

use super::copies;
use super::request::Response;
use crate::Fault;
use crate::store::Location;
use crate::store::body::{Body, Flow, unsupported};
use crate::store::reply::{Opened, Sent, no_length, unreachable};
use crate::store::version::Version;

/// Takes the response to a request for the first byte.
pub(in crate::store) fn version(location: &Location, response: Response) -> Result<Version, Fault> {
    let reply = response.reply.clone();
    match reply.opened() {
        Opened::Version(version) => {
            // Read to its end, a connection can be used again.
            response.into_body()?.into_bytes(1).ok();
            Ok(version)
        }
        Opened::Unsized => Err(no_length()),
        Opened::Whole => {
            let found = reply.file_bytes().map(|len| reply.version(len)).filter(Version::is_marked);
            let wanted = |copied: &Version| Some(copied) == found.as_ref();
            let body = response.into_body()?;
            Ok(copies::make(location, body, wanted, |len| reply.version(len))?.version)
        }
    }
}

/// `ask` requests the range, and gives a success or a 416.
pub(in crate::store) fn range(
    location: &Location,
    version: &Version,
    range: &Range<u64>,
    ask: impl FnOnce() -> Result<Response, Fault>,
) -> Result<Body, Fault> {
    if let Some(copy) = copies::find(location, version) {
        return Ok(copy.body(range.clone()));
    }
    let response = ask()?;
    let reply = response.reply.clone();
    let sent = reply.check_range(version, range)?;
    let body = response.into_body()?;
    if sent == Sent::Range {
        let len = range.end - range.start;
        return Ok(Body::new(Exactly { body, left: len }, Some(len)));
    }
    let copy = copies::make(location, body, |copied| copied == version, |len| reply.version(len))?;
    version.check(&copy.version)?;
    Ok(copy.body(range.clone()))
}

/// A body that must have the length of its range, though it may declare none.
struct Exactly {
    body: Body,
    left: u64,
}

impl Read for Exactly {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let found = self.body.read(buffer)?;
        let ended = found == 0 && !buffer.is_empty();
        match self.left.checked_sub(found as u64) {
            Some(1..) if ended => Err(io::Error::other(unreachable("the reply broke off"))),
            Some(left) => {
                self.left = left;
                Ok(found)
            }
            None => Err(io::Error::other(unsupported("the server sent more than the range"))),
        }
    }
}

impl Flow for Exactly {}
