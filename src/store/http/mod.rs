//! HTTP, on which every remote store stands.

pub(super) mod client;
mod copies;
mod proxy;
pub(super) mod ranges;
pub(super) mod request;

pub(super) use crate::lock::lock;
