//! Which requests one read of a remote file takes. No I/O.
//!
//! The link that a file's address leads to is kept until it expires. That saves a round trip a
//! range, and the hub counts only the requests for its own addresses.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Deserialize;

use super::reply::Reply;
use super::same_origin;
use crate::Fault;

/// When there are so many, all are forgotten.
const MAX_LINKS: usize = 16_384;

/// By the file's own address, and whether credentials went there.
type Links = BTreeMap<(String, bool), String>;

fn links() -> MutexGuard<'static, Links> {
    static LINKS: Mutex<Links> = Mutex::new(BTreeMap::new());
    LINKS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A folder is listed anew, so its files may have changed, and their links be of older versions.
pub(crate) fn forget_links(folder: &str) {
    links().retain(|(file, _), _| !file.starts_with(folder));
}

/// What a read is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Want {
    Whole,
    /// The present version, which no old link can tell.
    Version,
    Range,
}

/// A request to make, with its redirects followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Leg {
    /// The read itself, at the file's own address.
    Own,
    /// HEAD, at that address, with no `Range`: a link that the hub gives for one holds for no other.
    /// Reads that come to this leg together may share one reply.
    Resolve,
    /// The read itself, at a link. Credentials go with it only within the store's own origin.
    Link { url: String, is_new: bool },
}

pub(crate) struct Route {
    file: (String, bool),
    on_hub: bool,
    want: Want,
    pub leg: Leg,
}

impl Route {
    pub fn new(url: &str, trusted: bool, on_hub: bool, want: Want) -> Self {
        let mut route = Self { file: (url.into(), trusted), on_hub, want, leg: Leg::Own };
        if want == Want::Version {
            links().remove(&route.file);
        }
        route.leg = route.first_leg(false);
        route
    }

    /// The address that the leg asks.
    pub fn url(&self) -> &str {
        if let Leg::Link { url, .. } = &self.leg { url } else { &self.file.0 }
    }

    /// Takes the leg's reply, and the URL that gave it. Says whether that is the read's own reply,
    /// good or bad. If not, there is another leg.
    pub fn hear(&mut self, reply: &Reply, from: &str) -> Result<bool, Fault> {
        let is_good = reply.status == 416 || reply.check().is_ok();
        let is_elsewhere = !same_origin(&self.file.0, from);
        self.leg = match self.leg {
            Leg::Own => {
                let is_link = if self.on_hub { from != self.file.0 } else { is_elsewhere };
                if is_good && is_link && self.uses_links() {
                    self.keep(from);
                }
                return Ok(true);
            }
            // A link that is signed for GET may refuse HEAD.
            Leg::Resolve if is_good || is_elsewhere => {
                self.keep(from);
                Leg::Link { url: from.into(), is_new: true }
            }
            Leg::Resolve if reply.is_passing() => return reply.check().map(|()| false),
            Leg::Resolve => Leg::Own,
            Leg::Link { .. } if is_good || reply.is_passing() => return Ok(true),
            Leg::Link { is_new, .. } => {
                self.forget_link();
                if is_new { Leg::Own } else { self.first_leg(true) }
            }
        };
        Ok(false)
    }

    /// The leg got no reply. Its host may be gone for good, so the next try asks for another link.
    pub fn forget_link(&self) {
        let mut links = links();
        // Another read may have put a new one in its place.
        if links.get(&self.file).is_some_and(|kept| kept == self.url()) {
            links.remove(&self.file);
        }
    }

    fn first_leg(&self, is_new: bool) -> Leg {
        match self.uses_links().then(|| links().get(&self.file).cloned()).flatten() {
            Some(url) => Leg::Link { url, is_new },
            None if self.on_hub && self.want != Want::Whole => Leg::Resolve,
            None => Leg::Own,
        }
    }

    /// Another server may lead each request for a whole file to another.
    fn uses_links(&self) -> bool {
        self.on_hub || self.want != Want::Whole
    }

    fn keep(&self, link: &str) {
        let mut links = links();
        if links.len() == MAX_LINKS {
            links.clear();
        }
        links.insert(self.file.clone(), link.into());
    }
}
