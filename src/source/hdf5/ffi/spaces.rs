//! Selections of elements, and the mappings between them that make a virtual dataset.

use std::ffi::c_char;
use std::ptr;

use hdf5::plist::DatasetCreate;
use hdf5::sync::sync;
use hdf5::{Dataspace, Result, h5check};
use hdf5_sys::h5::hsize_t;
use hdf5_sys::h5i::hid_t;
use hdf5_sys::h5p::*;
use hdf5_sys::h5s::*;

use super::{Region, coordinates};

/// What a regular selection takes along one axis. `usize::MAX` stands for "without end".
#[derive(Clone, Copy)]
pub struct Stride {
    pub start: usize,
    pub step: usize,
    pub count: usize,
    pub block: usize,
}

/// `space` with `part` selected.
pub fn select(space: Dataspace, part: &Region) -> Result<Dataspace> {
    if !part.shape.is_empty() {
        let axes = part.start.iter().zip(&part.shape);
        let strides = axes.map(|(&start, &count)| Stride { start, step: 1, count, block: 1 });
        apply(&space, H5S_SELECT_SET, &Vec::from_iter(strides))?;
    }
    Ok(space)
}

/// A space with all of `selections` selected. They have one rank, and some may be empty.
pub fn union<const N: usize>(selections: [Vec<Stride>; N]) -> Result<Dataspace> {
    let end = |it: &Stride| it.start.saturating_add(it.count.saturating_mul(it.step.max(it.block)));
    let len = |axis: usize| selections.iter().map(|it| end(&it[axis])).max().unwrap_or(0);
    let space = Dataspace::try_new(Vec::from_iter((0..selections[0].len()).map(len)))?;
    call!(H5Sselect_none(space.id()))?;
    selections.iter().try_for_each(|strides| apply(&space, H5S_SELECT_OR, strides))?;
    Ok(space)
}

fn apply(space: &Dataspace, how: H5S_seloper_t, strides: &[Stride]) -> Result<()> {
    let list = |of: fn(&Stride) -> usize| coordinates(strides.iter().map(of));
    let lists = [list(|it| it.start), list(|it| it.step), list(|it| it.count), list(|it| it.block)];
    let [start, step, count, block] = lists.each_ref().map(|list| list.as_ptr());
    // SAFETY: The lock is held, and each list is as long as any space's rank.
    sync(|| h5check(unsafe { H5Sselect_hyperslab(space.id(), how, start, step, count, block) }))?;
    Ok(())
}

pub fn selects_all(space: &Dataspace) -> bool {
    selection_type(space) == H5S_sel_type::H5S_SEL_ALL
}

fn selection_type(space: &Dataspace) -> H5S_sel_type {
    // SAFETY: The lock is held.
    sync(|| unsafe { H5Sget_select_type(space.id()) })
}

/// Each axis of a regular selection; none for any other.
pub fn strides(space: &Dataspace) -> Result<Vec<Stride>> {
    if selection_type(space) != H5S_sel_type::H5S_SEL_HYPERSLABS
        || call!(H5Sis_regular_hyperslab(space.id()))? == 0
    {
        return Ok(Vec::new());
    }
    let mut lists = [coordinates([]); 4];
    let [start, step, count, block] = lists.each_mut().map(|list| list.as_mut_ptr());
    // SAFETY: The lock is held, and each list is as long as any space's rank.
    sync(|| h5check(unsafe { H5Sget_regular_hyperslab(space.id(), start, step, count, block) }))?;
    let stride = |axis: usize| {
        let [start, step, count, block] = lists.each_ref().map(|list| index(list[axis]));
        Stride { start, step, count, block }
    };
    Ok((0..space.ndim()).map(stride).collect())
}

/// The box around a selection that is not empty.
pub fn bounds(space: &Dataspace) -> Result<Region> {
    let (mut first, mut last) = (coordinates([]), coordinates([]));
    // SAFETY: The lock is held, and both lists are as long as any space's rank.
    sync(|| unsafe {
        h5check(H5Sget_select_bounds(space.id(), first.as_mut_ptr(), last.as_mut_ptr()))
    })?;
    let axes = first.into_iter().zip(last).take(space.ndim());
    let len = |first, last: hsize_t| index(last.saturating_sub(first)).saturating_add(1);
    let (start, shape) = axes.map(|(first, last)| (index(first), len(first, last))).unzip();
    Ok(Region { start, shape })
}

fn index(value: hsize_t) -> usize {
    value.try_into().unwrap_or(usize::MAX)
}

/// Pairs the elements of `left` and `right` in order, and keeps those of `right` whose partner is
/// in `wanted`.
pub fn project(left: &Dataspace, right: &Dataspace, wanted: &Dataspace) -> Result<Dataspace> {
    create!(H5Sselect_project_intersection(left.id(), right.id(), wanted.id()))
}

/// The selection of `space` in the extent of `like`, which has the same rank.
pub fn set_extent(space: Dataspace, like: &Dataspace) -> Result<Dataspace> {
    assert_eq!(space.ndim(), like.ndim());
    call!(H5Sextent_copy(space.id(), like.id())).map(|_| space)
}

pub fn mapping_count(properties: &DatasetCreate) -> Result<usize> {
    let mut count = 0;
    // SAFETY: The lock is held, and the pointer is to a whole number.
    sync(|| h5check(unsafe { H5Pget_virtual_count(properties.id(), &mut count) }))?;
    Ok(count)
}

/// A mapping's file and dataset, and its selections in the virtual dataset and in the source.
///
/// The `hdf5` crate's own form of this refuses irregular selections.
pub fn mapping(properties: &DatasetCreate, index: usize) -> Result<([String; 2], [Dataspace; 2])> {
    let id = properties.id();
    let name = |get: unsafe extern "C" fn(hid_t, usize, *mut c_char, usize) -> isize| {
        // SAFETY: The lock is held. With no buffer, it only tells the length.
        let len = sync(|| h5check(unsafe { get(id, index, ptr::null_mut(), 0) }))?.unsigned_abs();
        let mut bytes = vec![0_u8; len + 1];
        // SAFETY: The lock is held, and the size is the buffer's.
        sync(|| h5check(unsafe { get(id, index, bytes.as_mut_ptr().cast(), bytes.len()) }))?;
        Result::<String>::Ok(String::from_utf8_lossy(&bytes[..len]).into())
    };
    let here = create!(H5Pget_virtual_vspace(id, index))?;
    let there = create!(H5Pget_virtual_srcspace(id, index))?;
    Ok(([name(H5Pget_virtual_filename)?, name(H5Pget_virtual_dsetname)?], [here, there]))
}
