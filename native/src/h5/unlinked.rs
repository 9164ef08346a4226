//! A build without libhdf5.

use std::path::Path;

use patchfeed::{Draw, Error, Fault, ImageWorker, Patches, Stage};

use super::Args;

const ADVICE: &str = "this patchfeed was built without HDF5 support. Build or install it again \
    with `--features hdf5`, which links the system's libhdf5 (Debian: libhdf5-dev), or with \
    `--features hdf5-static`, which compiles a current one (needs CMake 3.26)";

pub fn require() -> Result<(), Error> {
    Err(Error::Invalid(ADVICE.into()))
}

pub fn run(_: Args) -> Result<u64, Error> {
    require().map(|()| 0)
}

pub fn count_rows(_: &Path, _: &str) -> Result<u64, Fault> {
    Err(Fault::new(Stage::Read, ADVICE))
}

#[derive(Default)]
pub struct RowReader {}

impl RowReader {
    pub fn load(
        &mut self,
        _: &mut ImageWorker,
        _: &Path,
        _: &str,
        _: u64,
        _: Draw,
    ) -> Result<Patches, Fault> {
        Err(Fault::new(Stage::Read, ADVICE))
    }
}
