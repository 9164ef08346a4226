//! Reads stored chunks straight from the file, with no lock held, where their addresses are sure.
//!
//! Floats barely compress, so for them this read is most of the work.

use std::collections::HashMap;
use std::fs;

use super::dataset::Dataset;
use super::region::Region;

/// Listing a dataset's chunks pays only if at least one in this many is wanted.
const MAX_LISTED_PER_READ: usize = 16;
const MAX_LISTED: usize = 1 << 16;

/// A second handle on an open file.
pub(super) struct Direct {
    file: fs::File,
    /// What libhdf5 calls the file. A link can lead to a dataset in another.
    name: String,
}

struct Place {
    address: u64,
    size: u64,
    skipped: u32,
}

/// Where one dataset's chunks are, by their position in its grid.
pub(super) struct Index<'a> {
    file: &'a fs::File,
    grid: Vec<(usize, usize)>,
    places: HashMap<usize, Place>,
}

impl Direct {
    /// `None` if the file has a user block, which only some versions of libhdf5 add to addresses.
    pub fn new(file: fs::File, handle: &hdf5::File) -> Option<Self> {
        let mut signature = [0; 4];
        let starts_at_zero = system::read_at(&file, &mut signature, 0) && signature == *b"\x89HDF";
        starts_at_zero.then(|| Self { file, name: handle.filename() })
    }

    /// Lists the chunks of `dataset`, if that is a quick and sure way to read `region`.
    pub fn index(&self, dataset: &Dataset, chunk: &[usize], region: &Region) -> Option<Index<'_>> {
        let count = |shape: &[usize]| {
            let along = shape.iter().zip(chunk).map(|(len, step)| len.div_ceil(*step));
            along.fold(1, usize::saturating_mul)
        };
        let shape = dataset.shape.as_ref()?;
        let most = count(&region.shape).saturating_mul(MAX_LISTED_PER_READ).min(MAX_LISTED);
        if count(shape) > most {
            return None;
        }
        let grid = shape.iter().zip(chunk).map(|(len, &step)| (step, len.div_ceil(step))).collect();
        let places = HashMap::with_capacity(count(shape));
        let mut index = Index { file: &self.file, grid, places };
        hdf5::sync::sync(|| {
            let handle = &dataset.handle;
            // A growable dataset's index may order its axes in another way.
            if handle.is_resizable() || handle.filename() != self.name {
                return None;
            }
            let listed = handle.chunks_visit(|found| {
                let place =
                    Place { address: found.addr, size: found.size, skipped: found.filter_mask };
                if let Some(cell) = index.cell(found.offset.iter().map(|&at| at as usize)) {
                    index.places.insert(cell, place);
                }
                0
            });
            listed.ok()
        })?;
        Some(index)
    }
}

impl Index<'_> {
    fn cell(&self, start: impl Iterator<Item = usize>) -> Option<usize> {
        self.grid.iter().zip(start).try_fold(0, |cell, (&(step, count), at)| {
            (at / step < count).then(|| cell * count + at / step)
        })
    }

    /// As `ffi::read_chunk`.
    pub fn read_chunk(
        &self,
        cell: &Region,
        buffer: &mut Vec<u8>,
        at: usize,
        max_bytes: usize,
    ) -> Option<(usize, u32)> {
        let place = self.places.get(&self.cell(cell.start.iter().copied())?)?;
        let len = usize::try_from(place.size).ok().filter(|&len| len <= max_bytes)?;
        buffer.resize(buffer.len().max(at + len), 0);
        system::read_at(self.file, &mut buffer[at..][..len], place.address)
            .then_some((len, place.skipped))
    }
}

/// `chunks_visit` exists from HDF5 1.14 on, and no `cfg` tells this crate which version is linked.
/// An inherent method hides a trait's, so this one is called only where that is missing.
#[allow(dead_code)]
trait CannotList {
    fn chunks_visit(&self, _: impl FnMut(Unlisted) -> i32) -> hdf5::Result<()> {
        Err("this libhdf5 cannot list chunks".into())
    }
}

impl CannotList for hdf5::Dataset {}

#[allow(dead_code)]
struct Unlisted {
    offset: Vec<u64>,
    filter_mask: u32,
    addr: u64,
    size: u64,
}

#[cfg(unix)]
mod system {
    use std::os::unix::fs::FileExt;

    /// Fills `buffer` without moving the file's position, and says whether it could.
    pub fn read_at(file: &std::fs::File, buffer: &mut [u8], offset: u64) -> bool {
        file.read_exact_at(buffer, offset).is_ok()
    }
}

#[cfg(not(unix))]
mod system {
    pub fn read_at(_: &std::fs::File, _: &mut [u8], _: u64) -> bool {
        false
    }
}
