//! What the hub's environment variables mean. No I/O.

use std::path::{Path, PathBuf};

use crate::store::Host;
use crate::{Fault, Kind};

/// Where the hub and its cache are.
pub(crate) struct Settings {
    pub endpoint: String,
    pub offline: bool,
    /// A browser has none, nor has a user without a home.
    pub cache: Option<PathBuf>,
    /// The folder of all the user's caches.
    pub caches: Option<PathBuf>,
    token: Option<String>,
    token_file: Option<PathBuf>,
}

impl Settings {
    pub fn of(host: &impl Host) -> Self {
        let first = |names: &[&str]| {
            names.iter().find_map(|name| host.var(name).filter(|value| !value.trim().is_empty()))
        };
        let flag = |names: &[&str]| {
            let is = |value: &str| first(names).is_some_and(|set| set.eq_ignore_ascii_case(value));
            ["1", "on", "yes", "true"].into_iter().any(is)
        };
        let user = first(&["HOME", "USERPROFILE"]).map(PathBuf::from);
        let path = |names: &[&str]| {
            let path = PathBuf::from(first(names)?);
            match path.strip_prefix("~") {
                Ok(rest) => Some(user.as_ref()?.join(rest)),
                Err(_) => Some(path),
            }
        };
        let caches = path(&["XDG_CACHE_HOME"]).or_else(|| Some(user.as_ref()?.join(".cache")));
        let home = path(&["HF_HOME"]).or_else(|| Some(caches.as_ref()?.join("huggingface")));
        let in_home = |name| home.as_deref().map(|home: &Path| home.join(name));
        let endpoint = first(&["HF_ENDPOINT"]).unwrap_or("https://huggingface.co".into());
        let sends_token = !flag(&["HF_HUB_DISABLE_IMPLICIT_TOKEN"]);
        Self {
            endpoint: endpoint.trim_end_matches('/').into(),
            offline: flag(&["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]),
            cache: path(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]).or_else(|| in_home("hub")),
            caches,
            token: first(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]).filter(|_| sends_token),
            token_file: path(&["HF_TOKEN_PATH"])
                .or_else(|| in_home("token"))
                .filter(|_| sends_token),
        }
    }

    /// The user's token. It is for the endpoint's origin alone.
    pub fn token(&self, host: &mut impl Host) -> Result<Option<String>, Fault> {
        let token = match (&self.token, &self.token_file) {
            (Some(token), _) => token.clone(),
            (None, Some(file)) => match host.read(file) {
                Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
                // In a cache that several users share, it is someone else's.
                Err(Fault { kind: Kind::NotFound | Kind::Denied, .. }) => return Ok(None),
                Err(fault) => return Err(fault.within(file.display())),
            },
            (None, None) => return Ok(None),
        };
        Ok(Some(token.trim().to_owned()).filter(|token| !token.is_empty()))
    }
}
