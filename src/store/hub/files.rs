//! The hub as a store: a repository's files, and their list.

use std::path::PathBuf;

use super::cache::Cache;
use super::{HubName, Settings};
use crate::store::http::request::{self, Response, bearer};
use crate::store::machine::Machine;
use crate::store::remote::{MAX_PAGE_BYTES, Page};
use crate::store::reply::bad_page;
use crate::store::url::same_origin;
use crate::{Fault, Kind, Stage};

/// A file or folder of a repository, and whether the user's token may ask for it.
pub(in crate::store) struct OnHub {
    name: HubName,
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

    pub fn ask(&self, range: Option<&str>) -> Result<Response, Fault> {
        let response = self.get(&self.name.file_url(&self.settings.endpoint), range)?;
        response.accept(|response| self.name.check(&response.reply))
    }

    /// One page of the folder's files. `next` is the URL that the page before gave.
    pub fn page(&self, next: Option<&str>) -> Result<Page, Fault> {
        if self.settings.offline {
            let why = "HF_HUB_OFFLINE is set, and the cache may hold only part of a folder";
            return Err(Fault::new(Stage::Read, why).of(Kind::Unsupported));
        }
        let url = next.map_or_else(|| self.name.tree_url(&self.settings.endpoint), String::from);
        let response = self.get(&url, None)?;
        let reply = response.reply.clone();
        let body = response.into_body()?.into_bytes(MAX_PAGE_BYTES)?;
        let (paths, next) = self.name.read_page(&reply, &body)?;
        let next = next.map(|link| {
            request::resolve(&url, &link).ok_or_else(|| bad_page("its next page has no URL"))
        });
        Ok(Page { paths, next: next.transpose()? })
    }

    fn get(&self, url: &str, range: Option<&str>) -> Result<Response, Fault> {
        let is_for_it = self.trusted && same_origin(&self.settings.endpoint, url);
        let token = if is_for_it { self.settings.token(&mut machine())? } else { None };
        request::get(url, bearer(token.as_deref())?, range)
    }
}

/// It reads only a token and a commit's name.
fn machine() -> Machine {
    Machine { max_bytes: 1 << 16 }
}
