//! The option `cache`.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use crate::store::hub::Settings;

/// Where the bytes of remote files are kept. In JSON it is `true`, `false` or a folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Cache {
    /// In `patchfeed/data`, under `XDG_CACHE_HOME` or else `~/.cache`.
    #[default]
    Usual,
    /// Nowhere.
    Off,
    /// In this folder.
    In(PathBuf),
}

impl Cache {
    pub(crate) fn folder(&self, settings: &Settings) -> Option<PathBuf> {
        match self {
            Self::Usual => Some(settings.caches.as_ref()?.join("patchfeed").join("data")),
            Self::Off => None,
            // A program may change its directory while it loads.
            Self::In(folder) => Some(std::path::absolute(folder).unwrap_or(folder.clone())),
        }
    }
}

impl Serialize for Cache {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::In(folder) => folder.serialize(to),
            _ => to.serialize_bool(*self == Self::Usual),
        }
    }
}

impl<'de> Deserialize<'de> for Cache {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match Value::deserialize(from)? {
            Value::Null | Value::Bool(true) => Ok(Self::Usual),
            Value::Bool(false) => Ok(Self::Off),
            Value::String(folder) if !folder.is_empty() => Ok(Self::In(folder.into())),
            _ => Err(de::Error::custom("expected a folder, or false")),
        }
    }
}
