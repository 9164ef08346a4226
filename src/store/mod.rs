//! Stores: they give bytes, whole or by range, from files, HTTP, the model hub and S3.
//!
//! A read is one attempt, whose fault has the kind that tells `schedule` whether to try again. What
//! a location, a reply or a hub name means is decided without I/O, so that JavaScript, which reads
//! for itself, keeps the same rules.
#![cfg_attr(not(feature = "http"), allow(dead_code, reason = "a host uses the rules it needs"))]

mod body;
mod file;
pub(crate) mod host;
#[cfg(feature = "http")]
mod http;
pub(crate) mod hub;
pub(crate) mod key;
mod location;
#[cfg(feature = "threads")]
pub(crate) mod machine;
mod names;
pub(crate) mod outage;
pub(crate) mod pages;
mod read;
#[cfg_attr(not(feature = "http"), path = "no_remote.rs")]
mod remote;
pub(crate) mod reply;
pub(crate) mod route;
#[cfg(feature = "s3")]
mod s3;
mod stored;
mod version;

pub use body::Body;
pub(crate) use host::Host;
pub use location::Location;
pub(crate) use location::{Address, same_origin};
pub use stored::StoredFile;
pub(crate) use version::Version;
