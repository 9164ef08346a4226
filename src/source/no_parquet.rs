//! A build without the feature `parquet`.

use super::host::Stores;
use crate::dataset::parquet::{Cell, Layout, RowGroup};
use crate::{Fault, Fields, Kind, Stage, StoredFile};

#[derive(Default)]
pub(super) struct RowGroups {}

impl RowGroups {
    pub fn row(&self, _: &Stores, _: &RowGroup, _: u64) -> Result<(Cell, Fields), Fault> {
        Err(unbuilt())
    }
}

pub(super) fn layout(_: &Stores, _: &StoredFile) -> Result<Layout, Fault> {
    Err(unbuilt())
}

pub(super) fn peek(
    _: &Stores,
    _: &StoredFile,
    _: usize,
    _: &str,
    _: u64,
) -> Result<Vec<Cell>, Fault> {
    Err(unbuilt())
}

fn unbuilt() -> Fault {
    let why = "this patchfeed was built without the feature `parquet`";
    Fault::new(Stage::Read, why).of(Kind::Unsupported)
}
