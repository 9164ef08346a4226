//! Reading a URL, from the store that its scheme names.

use std::io::{self, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;

use super::body::{Body, Flow, unsupported};
use super::http::ranges;
use super::http::request::{self, Response};
use super::hub::files::OnHub;
use super::outage::OwnStore;
use super::pages::{Page, Pages};
use super::reply::range_header;
use super::route::{Leg, Route, Want};
use super::version::Version;
use super::{Address, Location, file};
use crate::load::patiently;
use crate::schedule::Patience;
use crate::{Fault, Kind};

/// A location in a remote store.
pub(super) struct Remote<'a> {
    location: &'a Location,
    /// The file's own address.
    url: String,
    store: Store<'a>,
}

enum Store<'a> {
    Web(&'a str),
    Hub(Box<OnHub>),
    #[cfg(feature = "s3")]
    S3(super::s3::InBucket<'a>),
}

impl<'a> Remote<'a> {
    pub fn new(location: &'a Location) -> Result<Self, Fault> {
        let (url, store) = match location.address() {
            Address::Web(url) => (url.into(), Store::Web(url)),
            Address::Hub(name) => {
                let on_hub = OnHub::new(name, location.is_trusted())?;
                (on_hub.file_url(), Store::Hub(on_hub.into()))
            }
            #[cfg(feature = "s3")]
            Address::Bucket(name) => {
                (name.into(), Store::S3(super::s3::InBucket::new(name, location.is_trusted())?))
            }
            #[cfg(not(feature = "s3"))]
            Address::Bucket(_) => return Err(super::body::not_built("s3")),
            Address::Path(_) => unreachable!("a path is read as a file"),
        };
        Ok(Self { location, url, store })
    }

    pub fn whole(&self) -> Result<Body, Fault> {
        if let Some(path) = self.local()? {
            return file::whole(&path);
        }
        self.watch(|| {
            let response = self.ask(Want::Whole, None)?;
            response.reply.check_whole()?;
            let version = Some(response.reply.version(0));
            let mut body = self.watched(response.into_body()?);
            body.version = version;
            Ok(body)
        })
    }

    /// Asks for one byte, since a signed URL is good for GET and not for HEAD.
    pub fn version(&self) -> Result<Version, Fault> {
        if let Some(path) = self.local()? {
            return file::version(&path);
        }
        let ask = || self.ask(Want::Version, Some(&(0..1)));
        self.watch(|| ranges::version(self.location, ask()?))
    }

    pub fn range(&self, version: &Version, range: Range<u64>) -> Result<Body, Fault> {
        if let Some(path) = self.local()? {
            return file::range(&path, version, range);
        }
        let ask = || self.ask(Want::Range, Some(&range));
        let body = self.watch(|| ranges::range(self.location, version, &range, ask))?;
        Ok(self.watched(body))
    }

    pub fn list(&self, patience: &Mutex<Patience>) -> Result<Vec<String>, Fault> {
        let mut pages = Pages::default();
        loop {
            let page = || self.watch(|| self.page(pages.next.as_deref()));
            let page = patiently(patience, page)?;
            if let Some(paths) = pages.add(page)? {
                return Ok(paths);
            }
        }
    }

    /// The file that stands in for it.
    fn local(&self) -> Result<Option<PathBuf>, Fault> {
        if let Store::Hub(on_hub) = &self.store { on_hub.offline_path() } else { Ok(None) }
    }

    fn own_store(&self, want: Want) -> Option<OwnStore> {
        let is_loose = matches!(self.store, Store::Web(_)) && want == Want::Whole;
        OwnStore::new(&self.url, is_loose).filter(|_| self.location.is_trusted())
    }

    fn watch<T>(&self, read: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        let blame = |fault, own: &OwnStore| own.blame(fault);
        read().map_err(|fault| self.own_store(Want::Range).iter().fold(fault, blame))
    }

    fn watched(&self, body: Body) -> Body {
        let len = body.expected_bytes();
        match self.own_store(Want::Range) {
            Some(own) => Body::new(Watched { body, own }, len),
            None => body,
        }
    }

    /// Gives a success, or a 416, whose meaning depends on the range.
    fn ask(&self, want: Want, range: Option<&Range<u64>>) -> Result<Response, Fault> {
        let (trusted, range) = (self.location.is_trusted(), range.map(range_header));
        let mut route = Route::new(&self.url, trusted, matches!(self.store, Store::Hub(_)), want);
        let mut response = loop {
            let (reply, from, response) = match (&route.leg, &self.store) {
                (Leg::Resolve, Store::Hub(on_hub)) => {
                    on_hub.resolve().map(|(reply, from)| (reply, from, None))?
                }
                _ => {
                    let sent =
                        self.send(&route, range.as_deref()).inspect_err(|_| route.forget_link())?;
                    (sent.reply.clone(), sent.url.clone(), Some(sent))
                }
            };
            self.own_store(want).inspect(|own| own.hear(reply.status));
            if let (true, Some(response)) = (route.hear(&reply, &from)?, response) {
                break response;
            }
        };
        if response.reply.status == 416 {
            return Ok(response);
        }
        self.check(&mut response).map(|()| response).map_err(|fault| match fault.kind {
            Kind::Denied | Kind::NotFound if !trusted => {
                fault.within("asked without credentials, since a dataset names it")
            }
            _ => fault,
        })
    }

    fn send(&self, route: &Route, range: Option<&str>) -> Result<Response, Fault> {
        match (&self.store, &route.leg) {
            (Store::Hub(on_hub), _) => on_hub.get(route.url(), range),
            (_, Leg::Link { url, .. }) => request::get(url, Default::default(), range),
            (Store::Web(url), _) => request::get(url, Default::default(), range),
            #[cfg(feature = "s3")]
            (Store::S3(in_bucket), _) => in_bucket.ask(range),
        }
    }

    /// Judges a reply in its store's terms.
    fn check(&self, response: &mut Response) -> Result<(), Fault> {
        match &self.store {
            Store::Web(_) => response.reply.check(),
            Store::Hub(on_hub) => on_hub.name.check(&response.reply),
            #[cfg(feature = "s3")]
            Store::S3(in_bucket) => in_bucket.check(response),
        }
    }

    fn page(&self, next: Option<&str>) -> Result<Page, Fault> {
        let heard = |response: Response| {
            self.own_store(Want::Version).inspect(|own| own.hear(response.reply.status));
            response
        };
        match &self.store {
            Store::Web(_) => {
                Err(unsupported("HTTP cannot list a folder; name its files, as in {00..99}.tar"))
            }
            Store::Hub(on_hub) => on_hub.page(next, heard),
            #[cfg(feature = "s3")]
            Store::S3(in_bucket) => in_bucket.page(next, heard),
        }
    }
}

/// A body from the dataset's own store.
struct Watched {
    body: Body,
    own: OwnStore,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.body.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => io::Error::other(self.own.blame(error.into())),
        })
    }
}

impl Flow for Watched {}
