//! What an HTTP reply's status and headers mean. No I/O.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::names::is_word;
use super::version::{Version, changed};
use crate::{Fault, Kind, Stage};

/// How much is read of a refusal's body.
pub(crate) const MAX_REFUSAL_BYTES: u64 = 1 << 16;
/// What S3 and its kin may send with a 400, and botocore tries again.
const PASSING_CODES: [&str; 6] = [
    "RequestTimeout",
    "RequestTimeoutException",
    "PriorRequestNotComplete",
    "SlowDown",
    "Throttling",
    "ThrottlingException",
];

/// A reply without its body.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// The start of the body, where it [matters](Self::needs_body).
    #[serde(default)]
    pub refusal: String,
}

/// What the reply to a request for a file's first byte tells.
#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Opened {
    Version(Version),
    /// The server ignores `Range`, and is sending all of the file.
    Whole,
    /// It does not say how long the file is.
    Unsized,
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

    /// Whether the status cannot be judged without the body.
    pub fn needs_body(&self) -> bool {
        self.status == 400
    }

    /// S3's name for the refusal, such as `NoSuchKey`. The rest of the body may quote credentials.
    pub fn code(&self) -> Option<&str> {
        let code = self.refusal.split_once("<Code>")?.1.split_once("</Code>")?.0;
        Some(code).filter(|code| is_word(code))
    }

    /// The fault that the status stands for, if it is not a success.
    pub fn check(&self) -> Result<(), Fault> {
        let (kind, meaning) = match self.status {
            200..=299 => return Ok(()),
            404 | 410 => (Kind::NotFound, "not found"),
            401 | 403 | 407 | 451 => (Kind::Denied, "access denied"),
            400 if self.code().is_some_and(|code| PASSING_CODES.contains(&code)) => {
                (Kind::Unavailable, "try again")
            }
            408 => (Kind::TimedOut, "timed out"),
            429 => (Kind::Unavailable, "too many requests"),
            500..=599 => (Kind::Unavailable, "server error"),
            300..=399 => (Kind::Other, "a redirect that leads nowhere"),
            _ => (Kind::Other, "request refused"),
        };
        let why = format!("the server answered {} ({meaning})", self.status);
        let mut fault = Fault::new(Stage::Read, why).of(kind);
        fault.retry_after = self.retry_after().or_else(|| self.quota_returns());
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
        self.check().is_err_and(|fault| fault.is_passing())
    }

    /// A date is counted from the reply's own, so that our clock need not agree with the server's.
    fn retry_after(&self) -> Option<Duration> {
        let date = |name| httpdate::parse_http_date(self.header(name)?).ok();
        match self.header("retry-after")?.parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => date("retry-after")?.duration_since(date("date")?).ok(),
        }
    }

    /// From `RateLimit: "resolvers";r=0;t=SECONDS`: when the last quota that is used up is renewed.
    fn quota_returns(&self) -> Option<Duration> {
        let number = |quota: &str, name| -> Option<u64> {
            quota.split(';').find_map(|part| part.trim().strip_prefix(name)?.parse().ok())
        };
        let quotas = self.header("ratelimit").filter(|_| self.status == 429)?.split(',');
        let used_up = quotas.filter(|quota| number(quota, "r=").is_none_or(|left| left == 0));
        used_up.filter_map(|quota| number(quota, "t=")).max().map(Duration::from_secs)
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

    /// Reads a success, or a 416, as the reply to a request for the first byte.
    pub fn opened(&self) -> Opened {
        match (self.status, self.file_bytes()) {
            (416, _) => Opened::Version(self.version(0)),
            (206, Some(len)) => Opened::Version(self.version(len)),
            (206, None) => Opened::Unsized,
            _ => Opened::Whole,
        }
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

pub(crate) fn no_length() -> Fault {
    Fault::new(Stage::Read, "the server does not say how long the file is").of(Kind::Unsupported)
}

pub(super) fn bad_page(why: impl std::fmt::Display) -> Fault {
    Fault::new(Stage::Read, format!("the list of files cannot be read: {why}")).of(Kind::Damaged)
}
