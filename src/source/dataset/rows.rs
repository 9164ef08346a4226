//! `FILE::DATASET` inputs: the rows of an HDF5 dataset.

use std::path::Path;

pub(super) use library::{RowReader, add};

use crate::has_image_extension;

/// Splits `FILE::DATASET`. Either part may itself hold `::`, and so may a picture's name.
pub(super) fn split(input: &Path) -> Option<(&str, &str)> {
    let name = input.to_str().filter(|name| name.contains("::") && !input.exists())?;
    let mut splits = name.match_indices("::").map(|(at, _)| (&name[..at], &name[at + 2..]));
    let found = splits.find(|(file, _)| Path::new(file).is_file());
    found.or_else(|| name.split_once("::").filter(|_| !has_image_extension(name)))
}

#[cfg(feature = "hdf5")]
mod library {
    use std::path::Path;

    use super::super::Listing;
    use crate::dataset::{Place, Sink};
    use crate::hdf5::{File, Key, Reader};
    use crate::{Draw, Error, Fault, ImageWorker, Kind, Location, Patches, Sample, Stage};

    pub fn add(
        listing: &mut Listing<'_>,
        file: &str,
        name: &str,
        listed: bool,
    ) -> Result<(), Error> {
        let location = Location::from(Path::new(file));
        match open(&location).and_then(|file| file.count_pictures(name)) {
            Ok(rows) => {
                let first = Place::Hdf5 { file: location, dataset: name.into(), row: 0 };
                listing.sink.push(Sample::at(first), rows)
            }
            Err(fault) => {
                let key = format!("{file}::{name}");
                if fault.kind == Kind::NotFound && !listed {
                    listing.remarks.missing.push(key.clone());
                }
                listing.sink.push(Sample::failed(key, fault), 1)
            }
        }
    }

    /// One worker's open file.
    #[derive(Default)]
    pub struct RowReader {
        open: Option<(Location, Reader)>,
    }

    impl RowReader {
        pub fn load(
            &mut self,
            worker: &mut ImageWorker,
            (file, dataset, row): (&Location, &str, u64),
            draw: Draw,
        ) -> Result<Patches, Fault> {
            let reader = match &mut self.open {
                Some((path, reader)) if path == file => reader,
                other => &mut other.insert((file.clone(), open(file)?.reader())).1,
            };
            reader.read_picture(&Key::row(dataset, row), worker, draw)
        }
    }

    fn open(file: &Location) -> Result<File, Fault> {
        let path = file.as_path().expect("HDF5 files are local");
        File::open(path).map_err(|error| {
            let kind = path.metadata().map_or_else(|why| why.kind().into(), |_| Kind::Damaged);
            Fault::new(Stage::Read, error).of(kind)
        })
    }
}

#[cfg(not(feature = "hdf5"))]
mod library {
    use super::super::Listing;
    use crate::{Draw, Error, Fault, ImageWorker, Kind, Location, Patches, Stage};

    const ADVICE: &str = "this patchfeed was built without HDF5 support. Build or install it again \
        with `--features hdf5`, which links the system's libhdf5 (Debian: libhdf5-dev), or with \
        `--features hdf5-static`, which compiles a current one (needs CMake 3.26)";

    pub fn add(_: &mut Listing<'_>, _: &str, _: &str, _: bool) -> Result<(), Error> {
        Err(Error::Invalid(ADVICE.into()))
    }

    #[derive(Default)]
    pub struct RowReader {}

    impl RowReader {
        pub fn load(
            &mut self,
            _: &mut ImageWorker,
            _: (&Location, &str, u64),
            _: Draw,
        ) -> Result<Patches, Fault> {
            Err(Fault::new(Stage::Read, ADVICE).of(Kind::Unsupported))
        }
    }
}
