//! HTTP, on which every remote store stands.

pub(super) mod client;
mod copies;
pub(super) mod ranges;
pub(super) mod request;
