//! The Hugging Face hub: its names, settings, replies and cache, as `huggingface_hub` has them.

pub(crate) mod cache;
#[cfg(feature = "http")]
pub(super) mod files;
pub(crate) mod model;
mod name;
mod settings;

pub(crate) use name::HubName;
pub(crate) use settings::Settings;
