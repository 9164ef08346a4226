//! Where a file is, and whether credentials may go there.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::hub::HubName;
use super::key::{path_key, url_key, without_login};
use super::names::{decode, encode, strip_scheme};
use crate::{Fault, Kind, Stage};

/// A path, or an `http://`, `https://`, `s3://` or `hf://` URL.
///
/// It displays as its key, which leaves out a URL's password and signature. Its serde form keeps
/// them, so that a worker process can read it.
///
/// ```
/// use patchfeed::Location;
///
/// let table = Location::new("https://me:secret@example.com/birds/train.csv");
/// assert_eq!(table.named_inside("wren 1.jpg")?.to_string(), "https://example.com/birds/wren%201.jpg");
/// assert!(table.named_inside("/etc/passwd").is_err());
/// # Ok::<(), patchfeed::Fault>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location(Place);

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Place {
    Path(#[cfg_attr(any(unix, windows), serde(with = "any_path"))] PathBuf),
    Url { text: String, trusted: bool },
}

/// A location as a store takes it. Each text is whole, with its scheme and its secrets.
#[derive(Clone, Copy)]
pub(crate) enum Address<'a> {
    Path(&'a Path),
    Web(&'a str),
    Bucket(&'a str),
    Hub(&'a str),
}

impl<'a> Address<'a> {
    /// `None` unless `text` starts with a scheme that some store reads.
    fn remote(text: &'a str) -> Option<Self> {
        let stores = [
            ("http://", Self::Web(text)),
            ("https://", Self::Web(text)),
            ("s3://", Self::Bucket(text)),
            ("hf://", Self::Hub(text)),
        ];
        Some(stores.into_iter().find(|(scheme, _)| strip_scheme(text, scheme).is_some())?.1)
    }
}

/// A remote location, cut where its path starts.
struct Parts {
    /// The scheme, the login and the host.
    root: String,
    /// Empty, or starting with a slash.
    path: String,
    /// A bucket and the hub spell names as they are: `?`, `#` and `%` mean nothing there.
    is_escaped: bool,
}

impl Parts {
    fn of(text: &str) -> Self {
        let is_escaped = matches!(Address::remote(text), Some(Address::Web(_)));
        if is_escaped && let Ok(url) = Url::parse(text) {
            return Self {
                root: url[..Position::BeforePath].into(),
                path: url.path().into(),
                is_escaped,
            };
        }
        let text = if is_escaped { text.split(['?', '#']).next().unwrap_or(text) } else { text };
        let start = text.match_indices('/').nth(2).map_or(text.len(), |(at, _)| at);
        Self { root: text[..start].into(), path: text[start..].into(), is_escaped }
    }

    /// The path's folder, and its last name.
    fn split_last(&self) -> (&str, &str) {
        self.path.trim_end_matches('/').rsplit_once('/').unwrap_or_default()
    }

    fn spell<'a>(&self, name: &'a str) -> Cow<'a, str> {
        if self.is_escaped { encode(name) } else { name.into() }
    }
}

impl Location {
    /// What a user named: a URL if it starts as one, and otherwise a path.
    pub fn new(name: impl AsRef<OsStr>) -> Self {
        let name = name.as_ref();
        match name.to_str().filter(|text| Address::remote(text).is_some()) {
            Some(text) => Self(Place::Url { text: text.into(), trusted: true }),
            None => Self(Place::Path(name.into())),
        }
    }

    /// The path, if it is local.
    pub fn as_path(&self) -> Option<&Path> {
        match &self.0 {
            Place::Path(path) => Some(path),
            Place::Url { .. } => None,
        }
    }

    /// The whole URL, secrets included, if it is remote.
    pub fn as_url(&self) -> Option<&str> {
        match &self.0 {
            Place::Path(_) => None,
            Place::Url { text, .. } => Some(text),
        }
    }

    /// Whether the user's credentials may go with a request: not if a dataset named the URL.
    pub fn is_trusted(&self) -> bool {
        !matches!(self.0, Place::Url { trusted: false, .. })
    }

    /// Whether it is a whole dataset on the hub, and not a file or folder in one.
    pub(crate) fn is_hub_root(&self) -> bool {
        self.as_url().and_then(|url| HubName::parse(url).ok()).is_some_and(|name| name.is_root())
    }

    /// The last part of the path, without a URL's escapes and query.
    pub fn file_name(&self) -> Cow<'_, str> {
        match &self.0 {
            Place::Path(path) => path.file_name().unwrap_or_default().to_string_lossy(),
            Place::Url { text, .. } => {
                let parts = Parts::of(text);
                let name = parts.split_last().1;
                if parts.is_escaped { decode(name) } else { name.into() }.into_owned().into()
            }
        }
    }

    /// The folder that holds it.
    pub fn parent(&self) -> Self {
        match &self.0 {
            Place::Path(path) => path.parent().unwrap_or(path).into(),
            Place::Url { text, .. } => {
                let parts = Parts::of(text);
                self.with_url(format!("{}{}", parts.root, parts.split_last().0))
            }
        }
    }

    /// The file at `path` under this folder. `path` has names as files have them, between slashes.
    pub fn join(&self, path: &str) -> Self {
        match &self.0 {
            Place::Path(folder) => folder.join(path).into(),
            Place::Url { text, .. } => {
                let parts = Parts::of(text);
                let names = Vec::from_iter(path.split('/').map(|name| parts.spell(name)));
                let folder = parts.path.strip_suffix('/').unwrap_or(&parts.path);
                self.with_url(format!("{}{folder}/{}", parts.root, names.join("/")))
            }
        }
    }

    /// As [`join`](Self::join), but a URL's query goes with it, since it may hold a signature.
    pub(crate) fn join_as(&self, name: &str, signed: &Self) -> Self {
        let joined = self.join(name);
        if let (Address::Web(text), Address::Web(signed)) = (joined.address(), signed.address())
            && let Ok(signed) = Url::parse(signed)
            && let Some(query) = signed.query()
        {
            return self.with_url(format!("{text}?{query}"));
        }
        joined
    }

    /// The file that this one, a table, means by `name`: a URL, or a path from the table's folder.
    ///
    /// Such a URL gets no credentials. A remote table cannot name local files, and its paths cannot
    /// leave its server, bucket or repository.
    pub fn named_inside(&self, name: &str) -> Result<Self, Fault> {
        if Address::remote(name).is_some() {
            return Ok(Self(Place::Url { text: name.into(), trusted: false }));
        }
        let file_url = strip_scheme(name, "file://");
        let refuse = |why| Fault::new(Stage::Read, why).of(Kind::Denied);
        let Some(url) = self.as_url().map(Parts::of) else {
            return Ok(self.parent().join(&file_url.map_or(name.into(), decode)));
        };
        if file_url.is_some() || is_absolute(name) {
            return Err(refuse("a remote file cannot name a local one"));
        }
        // The path starts with a slash, and on the hub with an owner and a name.
        let root = if matches!(self.address(), Address::Hub(_)) { 3 } else { 1 };
        let mut parts: Vec<_> = url.split_last().0.split('/').map(Cow::from).collect();
        for part in name.split('/') {
            match part {
                "" | "." => {}
                ".." if parts.len() > root => drop(parts.pop()),
                ".." => return Err(refuse("the path leaves its server, bucket or repository")),
                _ => parts.push(url.spell(part)),
            }
        }
        Ok(self.with_url(format!("{}{}", url.root, parts.join("/"))))
    }

    pub(crate) fn address(&self) -> Address<'_> {
        match &self.0 {
            Place::Path(path) => Address::Path(path),
            Place::Url { text, .. } => {
                Address::remote(text).unwrap_or(Address::Path(Path::new(text)))
            }
        }
    }

    fn with_url(&self, text: String) -> Self {
        Self(Place::Url { text, trusted: self.is_trusted() })
    }
}

/// Whether credentials that were meant for the URL `from` may go on to `to`: only within one
/// scheme, host and port.
pub(crate) fn same_origin(from: &str, to: &str) -> bool {
    let origin = |text| Url::parse(text).map(|url| url.origin());
    origin(from).is_ok_and(|from| Ok(from) == origin(to))
}

/// On any system, since the table may come from another.
fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..])
}

impl From<PathBuf> for Location {
    fn from(path: PathBuf) -> Self {
        Self(Place::Path(path))
    }
}

impl From<&Path> for Location {
    fn from(path: &Path) -> Self {
        path.to_owned().into()
    }
}

impl From<&PathBuf> for Location {
    fn from(path: &PathBuf) -> Self {
        path.clone().into()
    }
}

impl From<&str> for Location {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for Location {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address() {
            Address::Path(path) => f.write_str(&path_key(path)),
            Address::Web(text) => f.write_str(&url_key(text)),
            Address::Bucket(text) => f.write_str(&without_login(text)),
            Address::Hub(text) => f.write_str(text),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Location").field(&self.to_string()).finish()
    }
}

/// Serde refuses a path that is not UTF-8, but takes any `OsString`.
#[cfg(any(unix, windows))]
mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}
