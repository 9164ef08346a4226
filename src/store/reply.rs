//! What an HTTP reply's status and headers mean. No I/O.

use std::ops::Range;
use std::time::Duration;

use serde::Deserialize;

use super::version::{Version, changed};
use crate::{Fault, Kind, Stage};

/// A reply without its body.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
}

/// What a server sent when it was asked for a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sent {
    Range,
    /// It ignores `Range`. Keep the file, or each range will cost all of it.
    Whole,
}

impl Reply {
    /// The first header of this name, in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.trim())
    }

    /// The fault that the status stands for, if it is not a success.
    pub fn check(&self) -> Result<(), Fault> {
        let (kind, meaning) = match self.status {
            200..=299 => return Ok(()),
            404 | 410 => (Kind::NotFound, "not found"),
            401 | 403 | 407 | 451 => (Kind::Denied, "access denied"),
            408 => (Kind::TimedOut, "timed out"),
            429 => (Kind::Unavailable, "too many requests"),
            500..=599 => (Kind::Unavailable, "server error"),
            300..=399 => (Kind::Other, "a redirect that leads nowhere"),
            _ => (Kind::Other, "request refused"),
        };
        let why = format!("the server answered {} ({meaning})", self.status);
        let mut fault = Fault::new(Stage::Read, why).of(kind);
        fault.retry_after = self.retry_after();
        Err(fault)
    }

    /// Checks the reply to a request for a whole file.
    pub fn check_whole(&self) -> Result<(), Fault> {
        match self.status {
            206 => {
                Err(Fault::new(Stage::Read, "the server sent only a part").of(Kind::Unsupported))
            }
            _ => self.check(),
        }
    }

    /// Whether the status is of a trouble that may pass.
    pub fn is_passing(&self) -> bool {
        matches!(self.check(), Err(Fault { kind: Kind::Unavailable | Kind::TimedOut, .. }))
    }

    /// A date is counted from the reply's own, so that our clock need not agree with the server's.
    fn retry_after(&self) -> Option<Duration> {
        let date = |name| httpdate::parse_http_date(self.header(name)?).ok();
        match self.header("retry-after")?.parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => date("retry-after")?.duration_since(date("date")?).ok(),
        }
    }

    /// The length of the body, if the server says.
    pub fn body_bytes(&self) -> Option<u64> {
        self.header("content-length")?.parse().ok()
    }

    /// The length of the whole file, if the server says.
    pub fn file_bytes(&self) -> Option<u64> {
        match self.status {
            206 | 416 => self.header("content-range")?.rsplit_once('/')?.1.parse().ok(),
            _ => self.body_bytes(),
        }
    }

    /// The entity tag, bare. A proxy may weaken a tag on one reply and not on the next.
    pub fn tag(&self, header: &str) -> Option<&str> {
        Some(self.header(header)?.trim_start_matches("W/").trim_matches('"'))
    }

    /// The version of the file, given its length.
    pub fn version(&self, len: u64) -> Version {
        let modified = self.header("last-modified").map(String::from);
        Version { len, tag: self.tag("etag").map(String::from), modified }
    }

    /// Checks the reply to a request for `range`, which lies within `version` and is not empty.
    pub fn check_range(&self, version: &Version, range: &Range<u64>) -> Result<Sent, Fault> {
        if self.status == 416 {
            return Err(changed());
        }
        self.check()?;
        version.check(&self.version(self.file_bytes().unwrap_or(version.len)))?;
        let asked = format!("bytes {}-{}/", range.start, range.end - 1);
        // A browser shows this header only if the server's CORS settings let it.
        match self.header("content-range") {
            _ if self.status != 206 => Ok(Sent::Whole),
            Some(sent) if !sent.starts_with(&asked) => {
                let why =
                    format!("the server sent {sent:?} when asked for {}", range_header(range));
                Err(Fault::new(Stage::Read, why).of(Kind::Unsupported))
            }
            _ => Ok(Sent::Range),
        }
    }
}

/// The `Range` header that asks for `range`, which is not empty.
pub(crate) fn range_header(range: &Range<u64>) -> String {
    format!("bytes={}-{}", range.start, range.end - 1)
}

/// A connection that failed, or a body that broke off: worth another try.
pub(crate) fn unreachable(why: impl std::fmt::Display) -> Fault {
    Fault::new(Stage::Read, why).of(Kind::Unavailable)
}

pub(super) fn bad_page(why: impl std::fmt::Display) -> Fault {
    Fault::new(Stage::Read, format!("the list of files cannot be read: {why}")).of(Kind::Damaged)
}
