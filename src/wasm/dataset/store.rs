//! What a reply, a version and a name on the hub mean.

use wasm_bindgen::prelude::*;

use super::{Thrown, parse};
use crate::dataset::cache::Keeper;
use crate::dataset::relay::KEEPER;
use crate::store::hub::{HubName, Settings};
use crate::store::pages::{MAX_PAGE_BYTES, Pages};
use crate::store::reply::{Reply, Sent, no_length};
use crate::store::route::{Leg, Route, forget_links};
use crate::store::{Version, same_origin};
use crate::wasm::host::Machine;
use crate::wasm::to_json;
use crate::{Fault, Kind, Stage};

/// Gives this instance's rules the cache that the dataset's options name. Says whether there is one.
#[wasm_bindgen(js_name = useCache)]
pub fn use_cache(options: &str, machine: Machine, user: u32) -> Result<bool, Thrown> {
    let keeper = Keeper::new(&parse(options)?, &machine, user);
    Ok(keeper.is_some_and(|keeper| KEEPER.set(keeper).is_ok()))
}

/// See [`MAX_PAGE_BYTES`].
#[wasm_bindgen(js_name = maxPageBytes)]
pub fn max_page_bytes() -> f64 {
    MAX_PAGE_BYTES as f64
}

/// See [`Reply::opened`].
#[wasm_bindgen]
pub fn opened(reply: &str) -> Result<String, Thrown> {
    Ok(to_json(&parse::<Reply>(reply)?.opened()))
}

/// The version that a reply is of. Its length must be given here or in the reply.
#[wasm_bindgen(js_name = versionOf)]
pub fn version_of(reply: &str, len: Option<f64>) -> Result<String, Thrown> {
    let reply: Reply = parse(reply)?;
    let len = len.map(|len| len as u64).or(reply.file_bytes()).ok_or_else(no_length)?;
    Ok(to_json(&reply.version(len)))
}

/// See [`Version::check`].
#[wasm_bindgen(js_name = checkVersion)]
pub fn check_version(wanted: &str, found: &str) -> Result<(), Thrown> {
    Ok(parse::<Version>(wanted)?.check(&parse(found)?)?)
}

/// Whether a reply has the range, and not the whole file. See [`Reply::check_range`].
#[wasm_bindgen(js_name = hasRange)]
pub fn has_range(reply: &str, version: &str, start: f64, end: f64) -> Result<bool, Thrown> {
    let sent = parse::<Reply>(reply)?.check_range(&parse(version)?, &(start as u64..end as u64))?;
    Ok(sent == Sent::Range)
}

/// See [`Reply::check_whole`].
#[wasm_bindgen(js_name = checkWhole)]
pub fn check_whole(reply: &str) -> Result<(), Thrown> {
    Ok(parse::<Reply>(reply)?.check_whole()?)
}

/// A file or folder on the hub.
#[wasm_bindgen]
pub struct OnHub {
    name: HubName,
    endpoint: String,
    token: Option<String>,
    trusted: bool,
    pages: Pages,
}

#[wasm_bindgen]
impl OnHub {
    /// A name that is not `trusted` gets no token.
    #[wasm_bindgen(constructor)]
    pub fn new(name: &str, trusted: bool, mut machine: Machine) -> Result<OnHub, Thrown> {
        let settings = Settings::of(&machine);
        if settings.offline {
            let why = "HF_HUB_OFFLINE is set; name the dataset's folder in the hub's cache instead";
            return Err(Fault::new(Stage::Read, why).of(Kind::Unsupported).into());
        }
        let token = if trusted { settings.token(&mut machine)? } else { None };
        let (name, endpoint) = (HubName::parse(name)?, settings.endpoint);
        Ok(Self { name, endpoint, token, trusted, pages: Pages::default() })
    }

    /// See [`HubName::file_url`].
    #[wasm_bindgen(js_name = fileUrl)]
    pub fn file_url(&self) -> String {
        self.name.file_url(&self.endpoint)
    }

    /// The requests of one read. `want` is JSON.
    pub fn route(&self, want: &str) -> Result<HubRoute, Thrown> {
        Ok(HubRoute(Route::new(&self.file_url(), self.trusted, true, parse(want)?)))
    }

    /// The address of the next page of the folder's list.
    #[wasm_bindgen(js_name = pageUrl)]
    pub fn page_url(&self) -> String {
        self.pages.next.clone().unwrap_or_else(|| self.name.tree_url(&self.endpoint))
    }

    /// The token, if `url` may have it.
    pub fn token(&self, url: &str) -> Option<String> {
        self.token.clone().filter(|_| same_origin(&self.endpoint, url))
    }

    /// See [`HubName::check`].
    pub fn check(&self, reply: &str) -> Result<(), Thrown> {
        Ok(self.name.check(&parse(reply)?)?)
    }

    /// Takes that page. After the last, it gives all the paths.
    #[wasm_bindgen(js_name = addPage)]
    pub fn add_page(&mut self, reply: &str, body: &[u8]) -> Result<Option<Vec<String>>, Thrown> {
        forget_links(&self.file_url());
        let page = self.name.read_page(&self.page_url(), &parse(reply)?, body)?;
        Ok(self.pages.add(page)?)
    }
}

/// See [`Route`], whose methods these are.
#[wasm_bindgen]
pub struct HubRoute(Route);

#[wasm_bindgen]
impl HubRoute {
    /// The address that the leg asks.
    pub fn url(&self) -> String {
        self.0.url().into()
    }

    /// Whether the leg is [`Leg::Resolve`].
    pub fn resolves(&self) -> bool {
        self.0.leg == Leg::Resolve
    }

    /// Whether this is the read's own reply.
    pub fn hear(&mut self, reply: &str, from: &str) -> Result<bool, Thrown> {
        Ok(self.0.hear(&parse(reply)?, from)?)
    }

    /// The leg got no reply.
    #[wasm_bindgen(js_name = forgetLink)]
    pub fn forget_link(&self) {
        self.0.forget_link();
    }
}
