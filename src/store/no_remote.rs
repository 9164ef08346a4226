//! What stands for `remote` without the feature `http`.

use std::ops::Range;
use std::sync::Mutex;

use super::Location;
use super::body::{Body, not_built};
use super::version::Version;
use crate::Fault;
use crate::schedule::Patience;

pub(super) enum Remote {}

impl Remote {
    pub fn new(_: &Location) -> Result<Self, Fault> {
        Err(not_built("http"))
    }

    pub fn whole(&self) -> Result<Body, Fault> {
        match *self {}
    }

    pub fn version(&self) -> Result<Version, Fault> {
        match *self {}
    }

    pub fn range(&self, _: &Version, _: Range<u64>) -> Result<Body, Fault> {
        match *self {}
    }

    pub fn list(&self, _: &Mutex<Patience>) -> Result<Vec<String>, Fault> {
        match *self {}
    }
}
