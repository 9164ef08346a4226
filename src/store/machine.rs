//! This machine as a [`Host`].

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::{env, fs};

use super::file;
use super::host::{Found, Get, Host};
use super::hub::cache::Entry;
use super::reply::Reply;
use crate::{Error, Fault};

#[derive(Default)]
pub(crate) struct Machine {
    /// The most that it reads of one file.
    pub max_bytes: u64,
    /// These stand in for the environment's.
    pub variables: BTreeMap<String, String>,
}

impl Host for Machine {
    fn var(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned().or_else(|| env::var(name).ok())
    }

    fn text(&self, bytes: &[u8]) -> Result<String, Error> {
        match encoding_rs::UTF_8.decode(bytes) {
            (text, _, false) => Ok(text.into_owned()),
            (_, encoding, true) => Err(Error::Io(format!("not {} text", encoding.name()))),
        }
    }

    fn exists(&mut self, path: &Path) -> Option<Found> {
        match path.try_exists() {
            Ok(false) => None,
            _ => Some(if path.is_dir() { Found::Folder } else { Found::Other }),
        }
    }

    fn read(&mut self, path: &Path) -> Result<Vec<u8>, Fault> {
        file::whole(path)?.into_bytes(self.max_bytes)
    }

    #[cfg(feature = "http")]
    fn get(&mut self, request: Get<'_>) -> Result<(Reply, Vec<u8>), Fault> {
        use super::host::Credentials;
        use super::http::request::{bearer, follow};
        use ureq::http::Method;

        let token = match request.credentials {
            Credentials::Bearer(token) => Some(token),
            Credentials::None | Credentials::Callers => None,
        };
        let attempt = || {
            let method = if request.head { Method::HEAD } else { Method::GET };
            let response = follow(&method, request.url, bearer(token)?, None)?;
            let reply = response.reply.clone();
            match reply.check() {
                Ok(()) => Ok((reply, response.into_body()?.into_bytes(self.max_bytes)?)),
                Err(fault) if reply.is_passing() => Err(fault),
                Err(_) => Ok((reply, Vec::new())),
            }
        };
        if request.patient { crate::load::retrying(attempt) } else { attempt() }
    }

    #[cfg(not(feature = "http"))]
    fn get(&mut self, _: Get<'_>) -> Result<(Reply, Vec<u8>), Fault> {
        Err(super::body::not_built("http"))
    }

    fn keep(&mut self, entry: Entry<'_>) {
        let written = match entry {
            Entry::File { path, bytes } => replace(&path, bytes),
            Entry::Link { path, target, bytes } => {
                link(&path, &target).or_else(|_| replace(&path, bytes))
            }
        };
        written.ok();
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|held| held == bytes) {
        return Ok(());
    }
    // `File::create_new` leaves the mode to the umask, so that a cache can be shared.
    let mut temporary =
        tempfile::Builder::new().make_in(make_folder(path)?, |path| fs::File::create_new(path))?;
    temporary.write_all(bytes)?;
    // On Windows, unlike `persist`, this takes long paths and replaces a file that is being read.
    fs::rename(&temporary, path).map(|()| temporary.disable_cleanup(true))
}

#[cfg(unix)]
fn link(path: &Path, target: &Path) -> io::Result<()> {
    make_folder(path)?;
    std::os::unix::fs::symlink(target, path)
}

#[cfg(not(unix))]
fn link(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

fn make_folder(file: &Path) -> io::Result<&Path> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder).map(|()| folder)
}
