//! Reading a URL, from the store that its scheme names.

use std::ops::Range;
use std::path::PathBuf;

use super::body::{Body, unsupported};
use super::http::ranges;
use super::http::request::{self, Response};
use super::hub::files::OnHub;
use super::reply::bad_page;
use super::url::{Scheme, Url};
use super::version::Version;
use super::{Location, file};
use crate::load::retrying;
use crate::{Fault, Kind, Stage};

/// The most files that a remote folder may have.
const MAX_LISTED_FILES: usize = 20_000_000;
/// Pages hold a thousand files, or fewer.
const MAX_PAGES: usize = 100_000;
pub(super) const MAX_PAGE_BYTES: u64 = 64 << 20;

/// Part of a folder's list of files.
pub(super) struct Page {
    pub paths: Vec<String>,
    /// What asks for the page after it.
    pub next: Option<String>,
}

/// A location in a remote store.
pub(super) struct Remote<'a> {
    location: &'a Location,
    store: Store<'a>,
}

enum Store<'a> {
    Web(&'a str),
    Hub(OnHub),
    #[cfg(feature = "s3")]
    S3(super::s3::InBucket<'a>),
}

impl<'a> Remote<'a> {
    pub fn new(location: &'a Location, url: Url<'a>) -> Result<Self, Fault> {
        let store = match url.scheme {
            Scheme::Http | Scheme::Https => Store::Web(url.text),
            Scheme::Hub => Store::Hub(OnHub::new(url.text, location.is_trusted())?),
            #[cfg(feature = "s3")]
            Scheme::S3 => Store::S3(super::s3::InBucket::new(url, location.is_trusted())?),
            #[cfg(not(feature = "s3"))]
            Scheme::S3 => return Err(super::body::not_built("s3")),
        };
        Ok(Self { location, store })
    }

    pub fn whole(&self) -> Result<Body, Fault> {
        match self.local()? {
            Some(path) => file::whole(&path),
            None => {
                let response = self.ask(None)?;
                response.reply.check_whole()?;
                response.into_body()
            }
        }
    }

    pub fn version(&self) -> Result<Version, Fault> {
        match self.local()? {
            Some(path) => file::version(&path),
            None => ranges::version(self.location, |range| self.ask(range)),
        }
    }

    pub fn range(&self, version: &Version, range: Range<u64>) -> Result<Body, Fault> {
        match self.local()? {
            Some(path) => file::range(&path, version, range),
            None => ranges::range(self.location, version, range, |range| self.ask(range)),
        }
    }

    pub fn list(&self) -> Result<Vec<String>, Fault> {
        let (mut paths, mut next) = (Vec::new(), None);
        for _ in 0..MAX_PAGES {
            let page = retrying(|| self.page(next.as_deref()))?;
            paths.extend(page.paths);
            if page.next.is_none() {
                paths.sort_unstable();
                return Ok(paths);
            } else if page.next == next {
                return Err(bad_page("a page names itself as the next"));
            } else if paths.len() > MAX_LISTED_FILES {
                break;
            }
            next = page.next;
        }
        let why = format!("the list has over {MAX_LISTED_FILES} files or {MAX_PAGES} pages");
        Err(Fault::new(Stage::Limits, why))
    }

    /// The file that stands in for it.
    fn local(&self) -> Result<Option<PathBuf>, Fault> {
        if let Store::Hub(on_hub) = &self.store { on_hub.offline_path() } else { Ok(None) }
    }

    fn ask(&self, range: Option<&str>) -> Result<Response, Fault> {
        let response = match &self.store {
            Store::Web(url) => {
                return request::get(url, Default::default(), range)?
                    .accept(|got| got.reply.check());
            }
            Store::Hub(on_hub) => on_hub.ask(range),
            #[cfg(feature = "s3")]
            Store::S3(in_bucket) => in_bucket.ask(range),
        };
        response.map_err(|fault| match fault.kind {
            Kind::Denied | Kind::NotFound if !self.location.is_trusted() => {
                fault.within("asked without credentials, since a dataset names it")
            }
            _ => fault,
        })
    }

    fn page(&self, next: Option<&str>) -> Result<Page, Fault> {
        match &self.store {
            Store::Web(_) => {
                Err(unsupported("HTTP cannot list a folder; name its files, as in {00..99}.tar"))
            }
            Store::Hub(on_hub) => on_hub.page(next),
            #[cfg(feature = "s3")]
            Store::S3(in_bucket) => in_bucket.page(next),
        }
    }
}
