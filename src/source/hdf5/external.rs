//! External storage: a dataset whose bytes lie in plain files. libhdf5 reads past their ends as
//! zeros, so their lengths are checked first.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use hdf5::plist::DatasetCreate;

use super::region::Region;
use crate::{Fault, Kind, Stage};

pub(super) struct External {
    segments: Vec<Segment>,
    item_bytes: u64,
}

struct Segment {
    path: PathBuf,
    /// Where it starts in its file.
    offset: u64,
    /// Which of the dataset's bytes it holds.
    bytes: Range<u64>,
}

impl External {
    /// `None` if the dataset's bytes are in its own file.
    pub fn of(dataset: &hdf5::Dataset, properties: &DatasetCreate) -> hdf5::Result<Option<Self>> {
        let files = properties.get_external()?;
        if files.is_empty() {
            return Ok(None);
        }
        // libhdf5 has already put HDF5_EXTFILE_PREFIX here.
        let folder = PathBuf::from(dataset.access_plist()?.get_efile_prefix()?);
        let (count, mut end) = (files.len(), 0_u64);
        let segments = files.into_iter().enumerate().map(|(at, file)| {
            let is_unlimited = file.size == 0 && at + 1 == count;
            let start = end;
            end = if is_unlimited { u64::MAX } else { end.saturating_add(file.size as u64) };
            Segment { path: folder.join(file.name), offset: file.offset as u64, bytes: start..end }
        });
        Ok(Some(Self { segments: segments.collect(), item_bytes: dataset.dtype()?.size() as u64 }))
    }

    /// Refuses `part` of a dataset of this `shape`, unless the files hold all of it.
    pub fn check(&self, shape: &[usize], part: &Region) -> Result<(), Fault> {
        let Range { start, end } = part.span(shape);
        let [start, end] = [start, end].map(|item| item.saturating_mul(self.item_bytes));
        let first = self.segments.partition_point(|segment| segment.bytes.end <= start);
        let mut needed = self.segments[first..].iter().take_while(|it| it.bytes.start < end);
        needed.try_for_each(|segment| {
            let bytes = end.min(segment.bytes.end) - segment.bytes.start;
            let checked = segment.holds(segment.offset.saturating_add(bytes));
            checked.map_err(|it| it.within(format!("its data file {}", segment.path.display())))
        })
    }
}

impl Segment {
    fn holds(&self, needed: u64) -> Result<(), Fault> {
        let (kind, message) = match fs::metadata(&self.path) {
            Err(error) if self.path.is_relative() => (
                error.kind().into(),
                format!("{error}; HDF5_EXTFILE_PREFIX='${{ORIGIN}}' looks beside the HDF5 file"),
            ),
            Err(error) => return Err(error.into()),
            // libhdf5 would wait on a pipe for ever, holding its lock.
            Ok(found) if !found.is_file() => (Kind::Unsupported, "not a regular file".into()),
            Ok(found) if found.len() < needed => {
                (Kind::CutShort, format!("cut short: it has {} bytes of {needed}", found.len()))
            }
            Ok(_) => return Ok(()),
        };
        Err(Fault::new(Stage::Read, message).of(kind))
    }
}
