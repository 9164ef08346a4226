//! The hub as a store: a repository's files, and their list.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process;
use std::sync::{Arc, Mutex, OnceLock};

use ureq::http::{HeaderMap, Method};

use super::cache::Cache;
use super::{HubName, Settings};
use crate::store::http::lock;
use crate::store::http::request::{self, Response, bearer};
use crate::store::machine::Machine;
use crate::store::pages::{MAX_PAGE_BYTES, Page};
use crate::store::reply::Reply;
use crate::store::route::forget_links;
use crate::store::same_origin;
use crate::{Fault, Kind, Stage};

/// A reply, and the URL that gave it.
type Resolved = Result<(Reply, String), Fault>;

/// A file or folder of a repository, and whether the user's token may ask for it.
pub(in crate::store) struct OnHub {
    pub name: HubName,
    settings: Settings,
    trusted: bool,
}

impl OnHub {
    pub fn new(url: &str, trusted: bool) -> Result<Self, Fault> {
        Ok(Self { name: HubName::parse(url)?, settings: Settings::of(&machine()), trusted })
    }

    /// The file in the hub's cache, if the user is offline.
    pub fn offline_path(&self) -> Result<Option<PathBuf>, Fault> {
        if !self.settings.offline {
            return Ok(None);
        }
        let path = self.settings.cache.as_deref().and_then(|root| {
            let cache = Cache::new(root, &self.name);
            Some(cache.snapshot(&cache.commit(&self.name, &mut machine())?, &self.name))
        });
        // The cache holds what the user's token fetched.
        let why = "it is not in the hub's cache, and HF_HUB_OFFLINE is set";
        let path = path.filter(|path| self.trusted && path.exists());
        path.map(Some).ok_or_else(|| Fault::new(Stage::Read, why).of(Kind::NotFound))
    }

    pub fn file_url(&self) -> String {
        self.name.file_url(&self.settings.endpoint)
    }

    /// Asks where the file's address leads. Threads that ask at the same time share one request.
    pub fn resolve(&self) -> Resolved {
        type Asking = BTreeMap<(u32, String, bool), Arc<OnceLock<Resolved>>>;
        static ASKING: Mutex<Asking> = Mutex::new(BTreeMap::new());
        // A forked process has none of its parent's threads to wait for.
        let key = (process::id(), self.file_url(), self.trusted);
        let shared = lock(&ASKING).entry(key.clone()).or_default().clone();
        let ask = || {
            let response = request::follow(&Method::HEAD, &key.1, self.token_for(&key.1)?, None)?;
            Ok((response.reply, response.url))
        };
        let resolved = shared.get_or_init(ask).clone();
        lock(&ASKING).retain(|_, other| !Arc::ptr_eq(other, &shared));
        resolved
    }

    /// One page of the folder's files. `next` is the URL that the page before gave.
    pub fn page(
        &self,
        next: Option<&str>,
        heard: impl FnOnce(Response) -> Response,
    ) -> Result<Page, Fault> {
        if self.settings.offline {
            let why = "HF_HUB_OFFLINE is set, and the cache may hold only part of a folder";
            return Err(Fault::new(Stage::Read, why).of(Kind::Unsupported));
        }
        let url = next.map_or_else(|| self.name.tree_url(&self.settings.endpoint), String::from);
        forget_links(&self.file_url());
        let response = heard(self.get(&url, None)?);
        let reply = response.reply.clone();
        let body = response.into_body()?.into_bytes(MAX_PAGE_BYTES)?;
        self.name.read_page(&url, &reply, &body)
    }

    pub fn get(&self, url: &str, range: Option<&str>) -> Result<Response, Fault> {
        request::get(url, self.token_for(url)?, range)
    }

    fn token_for(&self, url: &str) -> Result<HeaderMap, Fault> {
        let is_for_it = self.trusted && same_origin(&self.settings.endpoint, url);
        let token = if is_for_it { self.settings.token(&mut machine())? } else { None };
        bearer(token.as_deref())
    }
}

/// It reads only a token and a commit's name.
fn machine() -> Machine {
    Machine { max_bytes: 1 << 16, variables: Default::default() }
}
