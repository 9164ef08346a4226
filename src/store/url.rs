//! The parts of a URL, and how it is spelled where people will see it.

use std::borrow::Cow;
use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// All but RFC 3986's unreserved characters.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A query parameter is a secret, or part of a signature, if its name starts or ends so.
const SECRET_STARTS: [&str; 2] = ["x-amz-", "x-goog-"];
const SECRET_ENDS: [&str; 10] = [
    "accessid",
    "auth",
    "credential",
    "key",
    "keyid",
    "password",
    "secret",
    "sig",
    "signature",
    "token",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scheme {
    Http,
    Https,
    S3,
    Hub,
}

impl Scheme {
    const ALL: [Self; 4] = [Self::Http, Self::Https, Self::S3, Self::Hub];

    pub fn prefix(self) -> &'static str {
        match self {
            Self::Http => "http://",
            Self::Https => "https://",
            Self::S3 => "s3://",
            Self::Hub => "hf://",
        }
    }

    /// The other schemes spell names as they are: `?`, `#` and `%` mean nothing there.
    pub fn is_web(self) -> bool {
        matches!(self, Self::Http | Self::Https)
    }
}

/// A URL cut into its parts. It displays without its secrets.
#[derive(Clone, Copy)]
pub(crate) struct Url<'a> {
    /// All of it, secrets included.
    pub text: &'a str,
    pub scheme: Scheme,
    /// `USER:PASSWORD`.
    pub login: Option<&'a str>,
    /// With its port.
    pub host: &'a str,
    /// Empty, or starting with a slash.
    pub path: &'a str,
    pub query: Option<&'a str>,
}

impl<'a> Url<'a> {
    /// `None` unless `text` starts with a scheme that some store reads.
    pub fn split(text: &'a str) -> Option<Self> {
        let (scheme, rest) = Scheme::ALL
            .into_iter()
            .find_map(|scheme| Some((scheme, strip_scheme(text, scheme.prefix())?)))?;
        let (rest, query) = match scheme.is_web() {
            true => cut(cut(rest, '#').0, '?'),
            false => (rest, None),
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (login, host) = match authority.rsplit_once('@') {
            Some((login, host)) if scheme != Scheme::Hub => (Some(login), host),
            _ => (None, authority),
        };
        Some(Self { text, scheme, login, host, path, query })
    }

    /// The same server and login, with another path and no query.
    pub fn with_path(&self, path: &str) -> String {
        let login = self.login.map(|login| format!("{login}@")).unwrap_or_default();
        format!("{}{login}{}{path}", self.scheme.prefix(), self.host)
    }

    /// A part of the path as a file would be named.
    pub fn decode(&self, part: &'a str) -> Cow<'a, str> {
        if self.scheme.is_web() { decode(part) } else { part.into() }
    }

    /// A file's name as a part of the path.
    pub fn encode(&self, name: &'a str) -> Cow<'a, str> {
        if self.scheme.is_web() { encode(name) } else { name.into() }
    }
}

impl fmt::Display for Url<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.scheme.prefix(), self.host, self.path)?;
        let parameters = self.query.into_iter().flat_map(|query| query.split('&'));
        for (index, parameter) in parameters.filter(|parameter| !is_secret(parameter)).enumerate() {
            write!(f, "{}{parameter}", if index == 0 { '?' } else { '&' })?;
        }
        Ok(())
    }
}

/// Whether credentials that were meant for the URL `from` may go on to `to`: only within one
/// scheme, host and port.
pub(crate) fn same_origin(from: &str, to: &str) -> bool {
    let origin = |text| {
        let Url { scheme, host, .. } = Url::split(text)?;
        let usual_port = if scheme == Scheme::Https { ":443" } else { ":80" };
        Some((scheme, host.strip_suffix(usual_port).unwrap_or(host).to_ascii_lowercase()))
    };
    origin(from).is_some_and(|from| Some(from) == origin(to))
}

/// What follows `prefix`, which may be in any letter case.
pub(super) fn strip_scheme<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// Any text as one part of a path, or one value in a query.
pub(super) fn encode(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, RESERVED).into()
}

/// Names between slashes, as a path.
pub(super) fn encode_path(path: &str) -> String {
    path.split('/').map(encode).collect::<Vec<_>>().join("/")
}

pub(super) fn decode(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

/// What comes before the first `mark`, and what comes after it.
pub(super) fn cut(text: &str, mark: char) -> (&str, Option<&str>) {
    text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn is_secret(parameter: &str) -> bool {
    let name = cut(parameter, '=').0.to_ascii_lowercase();
    SECRET_STARTS.iter().any(|start| name.starts_with(start))
        || SECRET_ENDS.iter().any(|end| name.ends_with(end))
}

/// Whether it can be put in a path or a host name as it is.
pub(super) fn is_word(text: &str) -> bool {
    stays_inside(text) && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
}

/// Whether the path cannot lead out of the folder that it is joined to.
pub(super) fn stays_inside(path: &str) -> bool {
    let has_drive = path.as_bytes().get(1) == Some(&b':');
    !has_drive && path.split(['/', '\\']).all(|part| !matches!(part, "" | "." | ".."))
}
