//! A model's small files, all of one commit, from the hub or its cache. No I/O.

use super::cache::{Cache, is_commit};
use super::{HubName, Settings};
use crate::store::host::{Credentials, Get, Host, text_of, unreadable};
use crate::store::names::is_word;
use crate::{Error, Fault, Kind, Stage};

/// Gives the text of a model's file by name, or `None` if there is no such file.
pub(crate) type Files<'a> = &'a mut dyn FnMut(&'static str) -> Result<Option<String>, Error>;

/// What `read` makes of the model's files.
///
/// The hub is asked, since a branch may have moved. The cache serves alone when the user is offline,
/// the hub cannot be reached, or the revision is a commit whose files it has.
pub(crate) fn read_model<T>(
    name: &HubName,
    host: &mut impl Host,
    read: impl Fn(Files<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let settings = Settings::of(host);
    let cache = settings.cache.as_deref().map(|root| Cache::new(root, name));
    let mut model = Model { name, settings: &settings, cache, commit: None, exists: false };

    // Snapshots are partial, so a file that is not there may still be on the hub.
    let (mut complete, mut empty) = (true, true);
    let last_seen = model.cache.as_ref().and_then(|cache| cache.commit(name, host));
    let cached = read(&mut |file| {
        let known = model.cached(last_seen.as_deref(), &name.join(file), host);
        (complete, empty) = (complete && known.is_some(), empty && known.is_none());
        text_of(file, known.flatten(), host)
    });
    if complete && (settings.offline || is_commit(&name.revision)) {
        return cached;
    } else if settings.offline && empty {
        return Err(Error::Io("it is not in the hub's cache, and HF_HUB_OFFLINE is set".into()));
    } else if settings.offline {
        let only = "HF_HUB_OFFLINE is set, and the hub's cache may lack some of its files";
        return cached.map_err(|error| Error::Io(format!("{error} ({only})")));
    }

    let token = settings.token(host).map_err(unreadable)?;
    let credentials = token.as_deref().map_or(Credentials::None, Credentials::Bearer);
    let mut trouble = None;
    let fetched = read(&mut |file| {
        let found = model.fetch(&name.join(file), credentials, !complete, host).map_err(|fault| {
            trouble = Some(fault.kind);
            unreadable(fault)
        });
        text_of(file, found?, host)
    });
    match trouble {
        Some(Kind::Unavailable | Kind::TimedOut)
            if complete || (cached.is_ok() && !model.exists) =>
        {
            cached
        }
        None if fetched.is_err() && !model.exists => Err(unreadable(name.missing())),
        _ => fetched,
    }
}

struct Model<'a> {
    name: &'a HubName,
    settings: &'a Settings,
    cache: Option<Cache>,
    /// What the hub has said that the revision is at.
    commit: Option<String>,
    /// Whether a reply has shown that there is such a model. A mirror's bare 404 does not.
    exists: bool,
}

impl Model<'_> {
    /// The file or its absence, if the cache knows.
    fn cached(
        &self,
        commit: Option<&str>,
        file: &HubName,
        host: &mut impl Host,
    ) -> Option<Option<Vec<u8>>> {
        let (cache, commit) = (self.cache.as_ref()?, commit?);
        match host.read(&cache.snapshot(commit, file)) {
            Ok(bytes) => Some(Some(bytes)),
            Err(_) => host.read(&cache.absence(commit, file)).ok().map(|_| None),
        }
    }

    fn fetch(
        &mut self,
        file: &HubName,
        credentials: Credentials<'_>,
        patient: bool,
        host: &mut impl Host,
    ) -> Result<Option<Vec<u8>>, Fault> {
        if let Some(known) = self.cached(self.commit.as_deref(), file, host) {
            return Ok(known);
        }
        let url = &file.file_url(&self.settings.endpoint);
        let request = Get { url, head: false, credentials, patient };
        let (mut reply, bytes) = host.get(request)?;
        let found = match (reply.status, reply.header("x-error-code")) {
            (404, None) => return Ok(None),
            (404, Some("EntryNotFound")) => None,
            _ => file.check(&reply).map(|()| Some(bytes))?,
        };
        self.exists = true;
        // Some mirrors name the commit only in reply to HEAD, which is how Python asks for it.
        if self.cache.is_some()
            && reply.header("x-repo-commit").is_none()
            && let Ok((head, _)) = host.get(Get { head: true, patient: false, ..request })
            && head.body_bytes() == found.as_ref().map(|bytes| bytes.len() as u64)
        {
            reply = head;
        }
        let Some(commit) = reply.header("x-repo-commit").filter(|commit| is_word(commit)) else {
            return Ok(found);
        };
        if self.commit.get_or_insert_with(|| commit.into()) != commit {
            let why = "the model changed while its configs were read; try again";
            return Err(Fault::new(Stage::Read, why).of(Kind::Changed));
        }
        if let Some(cache) = &self.cache {
            let tag = reply.tag("x-linked-etag").or(reply.tag("etag")).filter(|tag| is_word(tag));
            match (&found, tag) {
                (Some(bytes), Some(tag)) => cache.keep(commit, file, Some((tag, bytes)), host),
                (Some(_), None) => return Ok(found),
                (None, _) => cache.keep(commit, file, None, host),
            }
            cache.keep_commit(commit, self.name, host);
        }
        Ok(found)
    }
}
