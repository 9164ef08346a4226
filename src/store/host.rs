//! What reading a model's few small files needs of the machine that it runs on.

use std::path::Path;

use super::hub::cache::Entry;
use super::reply::Reply;
use crate::{Error, Fault};

/// A request for a whole file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Get<'a> {
    pub url: &'a str,
    /// Whether to ask for its headers alone, by HEAD.
    pub head: bool,
    pub credentials: Credentials<'a>,
    /// Whether to try again as `schedule` says, after a failed connection or a reply that
    /// [is passing](Reply::is_passing).
    pub patient: bool,
}

/// What goes with a request, and along its redirects as far as `same_origin` allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Credentials<'a> {
    None,
    /// The headers that the caller gave for URLs of its own.
    Callers,
    /// The hub's token.
    Bearer(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Found {
    Folder,
    Other,
}

/// It supplies reads, within a limit of its own, and decides nothing.
pub(crate) trait Host {
    /// An environment variable.
    fn var(&self, name: &str) -> Option<String>;

    /// UTF-8, or what a byte-order mark names.
    fn text(&self, bytes: &[u8]) -> Result<String, Error>;

    /// `None` only if it is certain that nothing is there.
    fn exists(&mut self, path: &Path) -> Option<Found>;

    /// A file. If it is not there, the fault is of the kind `NotFound`.
    fn read(&mut self, path: &Path) -> Result<Vec<u8>, Fault>;

    /// The last reply, whatever its status, and its body if it is a success.
    fn get(&mut self, request: Get<'_>) -> Result<(Reply, Vec<u8>), Fault>;

    /// Writes to the hub's cache, if it can: a cache that is full or read-only stops nothing.
    fn keep(&mut self, entry: Entry<'_>);
}

/// The text of the file `name`, if there is such a file.
pub(crate) fn text_of(
    name: &str,
    bytes: Option<Vec<u8>>,
    host: &impl Host,
) -> Result<Option<String>, Error> {
    let text = bytes.map(|bytes| host.text(&bytes)).transpose();
    text.map_err(|error| Error::Io(format!("{name}: {error}")))
}

/// The fault of a file that the whole job needs.
pub(crate) fn unreadable(fault: Fault) -> Error {
    Error::Io(fault.message)
}
