//! Reads one version of a remote file by ranges, whatever the server's manners.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{LazyLock, Mutex};

use super::request::{self, Response};
use super::{copies, lock};
use crate::Fault;
use crate::store::Location;
use crate::store::body::{Body, Flow, unsupported};
use crate::store::reply::{Sent, range_header, unreachable};
use crate::store::version::Version;

const MAX_SHORTCUTS: usize = 4096;

/// Where each file's redirects last led. It saves a round trip a range, and a hub's rate limit.
static SHORTCUTS: LazyLock<Mutex<HashMap<Location, String>>> = LazyLock::new(Mutex::default);

/// A store's request, with this `Range` header. It gives a success, or a 416.
pub(in crate::store) trait Ask:
    FnOnce(Option<&str>) -> Result<Response, Fault>
{
}
impl<T: FnOnce(Option<&str>) -> Result<Response, Fault>> Ask for T {}

/// Asks for one byte, since a signed URL is good for GET and not for HEAD.
pub(in crate::store) fn version(location: &Location, ask: impl Ask) -> Result<Version, Fault> {
    let mut response = ask(Some(&range_header(&(0..1))))?;
    remember(location, &mut response);
    let reply = response.reply.clone();
    match (reply.status, reply.file_bytes()) {
        (416, _) => Ok(reply.version(0)),
        (206, None) => Err(unsupported("the server does not say how long the file is")),
        (206, Some(len)) => {
            // Read to its end, a connection can be used again.
            response.into_body()?.into_bytes(1).ok();
            Ok(reply.version(len))
        }
        (_, len) => {
            let found = len.map(|len| reply.version(len)).filter(Version::is_marked);
            let wanted = |copied: &Version| Some(copied) == found.as_ref();
            let body = response.into_body()?;
            Ok(copies::make(location, body, wanted, |len| reply.version(len))?.version)
        }
    }
}

pub(in crate::store) fn range(
    location: &Location,
    version: &Version,
    range: Range<u64>,
    ask: impl Ask,
) -> Result<Body, Fault> {
    if let Some(copy) = copies::find(location, version) {
        return Ok(copy.body(range));
    }
    let header = range_header(&range);
    let response = match by_shortcut(location, &header) {
        Some(response) => response,
        None => {
            let mut response = ask(Some(&header))?;
            remember(location, &mut response);
            response
        }
    };
    let reply = response.reply.clone();
    let sent = reply.check_range(version, &range)?;
    let body = response.into_body()?;
    if sent == Sent::Range {
        let len = range.end - range.start;
        return Ok(Body::new(Exactly { body, left: len }, Some(len)));
    }
    let copy = copies::make(location, body, |copied| copied == version, |len| reply.version(len))?;
    version.check(&copy.version)?;
    Ok(copy.body(range))
}

/// Such a URL is often signed, and expires.
fn by_shortcut(location: &Location, range: &str) -> Option<Response> {
    let url = lock(&SHORTCUTS).get(location)?.clone();
    request::get(&url, Default::default(), Some(range)).ok().filter(|got| got.reply.check().is_ok())
}

fn remember(location: &Location, response: &mut Response) {
    let mut shortcuts = lock(&SHORTCUTS);
    if shortcuts.len() == MAX_SHORTCUTS {
        shortcuts.clear();
    }
    match response.elsewhere.take() {
        Some(url) => shortcuts.insert(location.clone(), url),
        None => shortcuts.remove(location),
    };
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
