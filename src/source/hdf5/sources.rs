//! Follows a virtual dataset to its sources.
//!
//! libhdf5 would do so itself, but it gives the fill value for a source that it cannot open, for
//! whatever reason, and for the part of one that is too short.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{env, fs};

use hdf5::Dataspace;

use super::dataset::{Dataset, Visit};
use super::explain::{self, unreadable};
use super::ffi;
use super::mapping::{Mapping, Mappings, SourceName};
use super::region::Region;
use crate::{Fault, Kind, Stage};

/// How deep virtual datasets may be each other's sources. They can form a loop.
const MAX_DEPTH: usize = 8;
const MAX_OPEN_SOURCES: usize = 8;

/// One virtual dataset's sources. Nothing is looked at before a read needs it.
#[derive(Default)]
pub(super) struct Sources {
    mappings: OnceLock<Result<Mappings, Fault>>,
    open: Mutex<VecDeque<(SourceName, Arc<Dataset>)>>,
}

impl Sources {
    /// As [`Dataset::visit`], for the virtual dataset `owner`.
    pub fn visit(
        &self,
        owner: &Dataset,
        [from, to]: [&Dataspace; 2],
        each: &mut Visit<'_>,
    ) -> Result<(), Fault> {
        let wanted = ffi::bounds(from).map_err(unreadable)?;
        for mapping in self.mappings(owner)?.filled.iter().filter(|it| it.bounds.touches(&wanted)) {
            let to = ffi::project(from, to, &mapping.here).map_err(unreadable)?;
            if to.selection_size() > 0 {
                self.with_source(owner, &mapping.source, |source| {
                    source.visit([&locate(mapping, from, source)?, &to], each)
                })?;
            }
        }
        Ok(())
    }

    /// Refuses a dataset that is shorter than it should be, because a source is missing.
    pub fn check_shape(&self, owner: &Dataset) -> Result<(), Fault> {
        let idle = &self.mappings(owner)?.idle;
        idle.iter().try_for_each(|name| self.with_source(owner, name, |_| Ok(())))
    }

    fn mappings(&self, owner: &Dataset) -> Result<&Mappings, Fault> {
        let read = || Mappings::read(&owner.handle.create_plist()?, &owner.handle.space()?);
        self.mappings.get_or_init(|| read().map_err(unreadable)).as_ref().map_err(Fault::clone)
    }

    fn with_source(
        &self,
        owner: &Dataset,
        name: &SourceName,
        work: impl FnOnce(&Dataset) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let worked = self.source(owner, name).and_then(|source| work(&source));
        worked.map_err(|fault| fault.within(format!("its source {}::{}", name.file, name.dataset)))
    }

    fn source(&self, owner: &Dataset, name: &SourceName) -> Result<Arc<Dataset>, Fault> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, source)) = open.iter().find(|(known, _)| known == name) {
            return Ok(source.clone());
        }
        if owner.depth == MAX_DEPTH {
            let message = format!("virtual datasets are nested more than {MAX_DEPTH} deep");
            return Err(Fault::new(Stage::Limits, message));
        }
        let mut file = owner.handle.file().map_err(unreadable)?;
        if name.file != "." {
            let path = find(owner, name.file.as_ref())?;
            file = ffi::open_like(&file, &path).map_err(|error| explain::unopened(&error))?;
        }
        let source = Arc::new(owner.open_source(&file, &name.dataset)?);
        open.truncate(MAX_OPEN_SOURCES - 1);
        open.push_front((name.clone(), source.clone()));
        Ok(source)
    }
}

/// The elements of `source` that `mapping` puts among those `wanted`.
fn locate(mapping: &Mapping, wanted: &Dataspace, source: &Dataset) -> Result<Dataspace, Fault> {
    let whole = source.handle.space().map_err(unreadable)?;
    let (there, shape) = (mapping.there.as_ref().unwrap_or(&whole), whole.shape());
    let misfit = |kind| {
        let message = format!("its shape, {shape:?}, does not hold what is taken from it");
        Fault::new(Stage::Read, message).of(kind)
    };
    if there.selection_size() != mapping.here.selection_size() || there.ndim() != shape.len() {
        return Err(misfit(Kind::Mismatch));
    }
    let located = ffi::project(&mapping.here, there, wanted).map_err(unreadable)?;
    if !Region::whole(&shape).contains(&ffi::bounds(&located).map_err(unreadable)?) {
        return Err(misfit(Kind::CutShort));
    }
    ffi::set_extent(located, &whole).map_err(unreadable)
}

/// Looks for a source's file where libhdf5 does, in its order.
fn find(owner: &Dataset, name: &Path) -> Result<PathBuf, Fault> {
    let as_given = name.is_absolute().then(|| name.to_owned());
    let name = name.file_name().filter(|_| name.is_absolute()).map_or(name, Path::new);
    let own = PathBuf::from(owner.handle.filename());
    let folder_of = |file: &Path| file.parent().unwrap_or(file).to_owned();
    let prefixes = env::var_os("HDF5_VDS_PREFIX").unwrap_or_default();
    let prefixes = env::split_paths(&prefixes).filter(|prefix| *prefix != Path::new(""));
    let prefixes = prefixes.map(|prefix| match prefix.strip_prefix("${ORIGIN}") {
        Ok(rest) => folder_of(&own).join(rest),
        Err(_) => prefix,
    });
    let behind_link = fs::canonicalize(&own).ok().map(|own| folder_of(&own));
    let folders = prefixes.chain([folder_of(&own), PathBuf::new()]).chain(behind_link);
    let mut paths = as_given.into_iter().chain(folders.map(|folder| folder.join(name)));
    // libhdf5 would wait on a pipe for ever, holding its lock.
    paths.find(|path| path.is_file()).ok_or_else(|| {
        let message = "no such file beside this one, in the working folder or in HDF5_VDS_PREFIX";
        Fault::new(Stage::Read, message).of(Kind::NotFound)
    })
}
