//! `FILE::DATASET` inputs: the rows of an HDF5 dataset.

use std::path::Path;

pub(super) use library::{RowReader, add};

use crate::{Location, has_image_extension};

/// A file, its dataset of pictures, the datasets of their fields, and a row's number.
type Row<'a> = (&'a Location, &'a str, &'a [String], u64);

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
    use super::Row;
    use crate::dataset::{Place, Sink};
    use crate::source::hdf5::{File, Key, Reader};
    use crate::source::host::now;
    use crate::{Draw, Error, Fault, Fields, ImageWorker, Location, Product, Sample};

    pub fn add(
        listing: &mut Listing<'_, impl Sink>,
        file: &str,
        name: &str,
        listed: bool,
    ) -> Result<(), Error> {
        let key = format!("{file}::{name}");
        let found = File::open_for_item(Path::new(file)).and_then(|file| {
            let rows = file.count_pictures(name)?;
            Ok((rows, file.beside(name, rows)?))
        });
        let (rows, [beside, left_out]) = match found {
            Ok(found) => found,
            Err(fault) => return now(listing.fail(&key, fault, !listed)),
        };
        for other in left_out {
            listing.remarks.note(&key, format_args!("left out {other}, whose rows are not labels"));
        }
        listing.remarks.gave(&key, rows);
        let first =
            Place::Hdf5 { file: Path::new(file).into(), dataset: name.into(), beside, row: 0 };
        now(listing.push(Sample::at(first), rows))
    }

    /// One worker's open file, with a reader for each dataset, since a reader keeps one open.
    #[derive(Default)]
    pub struct RowReader {
        open: Option<(Location, File)>,
        readers: Vec<Reader>,
    }

    impl RowReader {
        pub fn load<P: Product>(
            &mut self,
            worker: &mut ImageWorker<P>,
            (file, dataset, beside, row): Row<'_>,
            draw: Draw,
        ) -> Result<(P, Fields), Fault> {
            let file = match &mut self.open {
                Some((path, open)) if path == file => open,
                other => {
                    self.readers.clear();
                    let open = File::open_for_item(file.as_path().expect("HDF5 files are local"))?;
                    &mut other.insert((file.clone(), open)).1
                }
            };
            self.readers.resize_with(1 + beside.len(), || file.reader());
            let mut fields = Fields::default();
            for (path, reader) in beside.iter().zip(&mut self.readers[1..]) {
                let value = reader.read_value(&Key::row(path, row)).map_err(|f| f.within(path))?;
                fields.insert(path.rsplit('/').next().unwrap_or_default().into(), value);
            }
            Ok((self.readers[0].read_picture(&Key::row(dataset, row), worker, draw)?, fields))
        }
    }
}

#[cfg(not(feature = "hdf5"))]
mod library {
    use super::super::Listing;
    use super::Row;
    use crate::dataset::Sink;
    use crate::{Draw, Error, Fault, Fields, ImageWorker, Kind, Product, Stage};

    const ADVICE: &str = "this patchfeed was built without HDF5 support. Build or install it again \
        with `--features hdf5`, which links the system's libhdf5 (Debian: libhdf5-dev), or with \
        `--features hdf5-static`, which compiles a current one (needs CMake 3.26)";

    pub fn add(_: &mut Listing<'_, impl Sink>, _: &str, _: &str, _: bool) -> Result<(), Error> {
        Err(Error::Invalid(ADVICE.into()))
    }

    #[derive(Default)]
    pub struct RowReader {}

    impl RowReader {
        pub fn load<P: Product>(
            &mut self,
            _: &mut ImageWorker<P>,
            _: Row<'_>,
            _: Draw,
        ) -> Result<(P, Fields), Fault> {
            Err(Fault::new(Stage::Read, ADVICE).of(Kind::Unsupported))
        }
    }
}
