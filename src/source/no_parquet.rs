//! A build without the feature `parquet`.

use std::ops::Range;

use super::host::Stores;
use crate::dataset::parquet::{Layout, RowGroup};
use crate::dataset::typed::unbuilt;
use crate::{Fault, StoredFile};

#[derive(Default)]
pub(super) struct RowGroups {}

impl RowGroups {
    pub fn holds(&self, _: &RowGroup) -> bool {
        false
    }

    pub fn rows(&self, _: &Stores, _: &RowGroup, _: Range<u64>) -> Result<Vec<u8>, Fault> {
        Err(unbuilt())
    }
}

pub(super) fn bring(_: &Stores, _: &RowGroup, _: &dyn Fn() -> bool) -> Result<bool, Fault> {
    Err(unbuilt())
}

pub(super) fn layout(_: &Stores, _: &StoredFile) -> Result<Layout, Fault> {
    Err(unbuilt())
}

pub(super) async fn table(_: &StoredFile, _: Vec<u8>) -> Result<Vec<String>, Fault> {
    Err(unbuilt())
}
