//! What a reply, a version and a name on the hub mean, and the limits on Parquet.

use wasm_bindgen::prelude::*;

use super::{Thrown, parse};
use crate::dataset::parquet::{MAX_FOOTER_BYTES, MAX_GROUP_BYTES};
use crate::store::Version;
use crate::store::hub::{HubName, Settings};
use crate::store::reply::{Reply, Sent};
use crate::store::url::same_origin;
use crate::wasm::host::Machine;
use crate::wasm::to_json;
use crate::{Fault, Kind, Stage};

/// The most bytes of a footer, and of a row group.
#[wasm_bindgen(js_name = parquetLimits)]
pub fn parquet_limits() -> Vec<f64> {
    vec![MAX_FOOTER_BYTES as f64, MAX_GROUP_BYTES as f64]
}

/// The version that a reply is of, if its length is given here or in the reply.
#[wasm_bindgen(js_name = versionOf)]
pub fn version_of(reply: &str, len: Option<f64>) -> Result<Option<String>, Thrown> {
    let reply: Reply = parse(reply)?;
    let len = len.map(|len| len as u64).or(reply.file_bytes());
    Ok(len.map(|len| to_json(&reply.version(len))))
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
        Ok(Self { name: HubName::parse(name)?, endpoint: settings.endpoint, token })
    }

    /// See [`HubName::file_url`].
    #[wasm_bindgen(js_name = fileUrl)]
    pub fn file_url(&self) -> String {
        self.name.file_url(&self.endpoint)
    }

    /// See [`HubName::tree_url`].
    #[wasm_bindgen(js_name = treeUrl)]
    pub fn tree_url(&self) -> String {
        self.name.tree_url(&self.endpoint)
    }

    /// The token, if `url` may have it.
    pub fn token(&self, url: &str) -> Option<String> {
        self.token.clone().filter(|_| same_origin(&self.endpoint, url))
    }

    /// See [`HubName::check`].
    pub fn check(&self, reply: &str) -> Result<(), Thrown> {
        Ok(self.name.check(&parse(reply)?)?)
    }

    /// The paths in one page of the folder's list, and the link to the next, as JSON.
    pub fn page(&self, reply: &str, body: &[u8]) -> Result<String, Thrown> {
        Ok(to_json(&self.name.read_page(&parse(reply)?, body)?))
    }
}
