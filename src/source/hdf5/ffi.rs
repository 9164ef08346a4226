//! The libhdf5 calls that the `hdf5` crate has no safe form of. Each holds that crate's lock.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_uint, c_void};
use std::sync::LazyLock;
use std::{mem, ptr, slice};

use hdf5::plist::DatasetCreate;
use hdf5::sync::sync;
use hdf5::{Dataset, Dataspace, Datatype, Group, Location, PropertyList, Result, h5check};
use hdf5_sys::h5::{H5free_memory, herr_t, hsize_t};
use hdf5_sys::h5d::{H5Dread, H5Dread_chunk};
use hdf5_sys::h5i::hid_t;
use hdf5_sys::h5o::H5Oopen;
use hdf5_sys::h5p::{H5P_DEFAULT, H5Pcreate, H5Pget_filter2, H5Pget_nfilters, H5Pset_buffer};
use hdf5_sys::h5s::{H5S_SELECT_SET, H5Sselect_hyperslab};
use hdf5_sys::h5t::*;
use hdf5_sys::h5z::H5Zfilter_avail;

use super::region::Region;

// Public since HDF5 1.10.2, but missing from hdf5-metno-sys.
unsafe extern "C" {
    fn H5Dget_chunk_storage_size(id: hid_t, start: *const hsize_t, size: *mut hsize_t) -> herr_t;
}

/// Makes a call that takes only ids, numbers and C strings, and checks its status.
macro_rules! call {
    ($call:expr) => {
        // SAFETY: The lock is held, libhdf5 validates ids, and the strings outlive the call.
        sync(|| h5check(unsafe { $call }))
    };
}

/// As `call!`, for a call that returns a new id, which the result then owns.
macro_rules! create {
    ($call:expr) => {
        // SAFETY: As in `call!`; and nothing else owns the new id.
        sync(|| unsafe { hdf5::from_id(h5check($call)?) })
    };
}

/// Opens whatever `name` leads to.
pub fn open_object(group: &Group, name: &str) -> Result<Location> {
    let name = CString::new(name).map_err(|error| error.to_string())?;
    create!(H5Oopen(group.id(), name.as_ptr(), H5P_DEFAULT))
}

pub fn class(datatype: &Datatype) -> H5T_class_t {
    // SAFETY: The lock is held.
    sync(|| unsafe { H5Tget_class(datatype.id()) })
}

pub fn is_signed(integer: &Datatype) -> Result<bool> {
    Ok(call!(H5Tget_sign(integer.id()) as c_int)? != 0)
}

pub fn is_variable_string(string: &Datatype) -> Result<bool> {
    Ok(call!(H5Tis_variable_str(string.id()))? != 0)
}

/// The type that an enum or a variable-length type is made of.
pub fn base(datatype: &Datatype) -> Result<Datatype> {
    create!(H5Tget_super(datatype.id()))
}

pub fn little_endian(number: &Datatype) -> Result<Datatype> {
    let copy: Datatype = create!(H5Tcopy(number.id()))?;
    call!(H5Tset_order(copy.id(), H5T_order_t::H5T_ORDER_LE))?;
    Ok(copy)
}

/// One step of a dataset's filter pipeline, as the file declares it.
pub struct Declared {
    pub id: c_int,
    pub name: String,
    pub first_value: Option<c_uint>,
}

/// The filters, in the order in which they were applied.
pub fn filters(properties: &DatasetCreate) -> Result<Vec<Declared>> {
    let filter = |index| {
        let (mut flags, mut values, mut value, mut name) = (0, 1, 0, [0_u8; 64]);
        // SAFETY: The lock is held. `values` and `name.len()` are the sizes of their buffers.
        let id = sync(|| unsafe {
            h5check(H5Pget_filter2(
                properties.id(),
                index,
                &mut flags,
                &mut values,
                &mut value,
                name.len(),
                name.as_mut_ptr().cast(),
                ptr::null_mut(),
            ))
        })?;
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into();
        Ok(Declared { id, name, first_value: (values > 0).then_some(value) })
    };
    (0..call!(H5Pget_nfilters(properties.id()))?.unsigned_abs()).map(filter).collect()
}

pub fn has_filter(id: c_int) -> bool {
    call!(H5Zfilter_avail(id)).is_ok_and(|found| found > 0)
}

/// Reads the stored bytes of the chunk at `cell` into `buffer` from `at`, growing it if need be.
///
/// Returns their length, and a mask of the filters that were skipped. `None` means that the chunk
/// was never written, cannot be read, or declares more than `max_bytes`.
///
/// The dataset must have a filter: without one, libhdf5 1.x reports a size that may not be the one
/// it then reads.
pub fn read_chunk(
    dataset: &Dataset,
    cell: &Region,
    buffer: &mut Vec<u8>,
    at: usize,
    max_bytes: usize,
) -> Option<(usize, u32)> {
    type V1 = unsafe extern "C" fn(hid_t, hid_t, *const hsize_t, *mut u32, *mut u8) -> herr_t;
    type V2 =
        unsafe extern "C" fn(hid_t, hid_t, *const hsize_t, *mut u32, *mut u8, *mut usize) -> herr_t;

    let (id, start) = (dataset.id(), coordinates(&cell.start));
    let (mut size, mut skipped) = (0, 0);
    sync(|| {
        // SAFETY: The lock is held, and `start` is as long as any dataset's rank.
        let status = unsafe { H5Dget_chunk_storage_size(id, start.as_ptr(), &mut size) };
        let mut len = usize::try_from(size).ok()?;
        if status < 0 || len == 0 || len > max_bytes {
            return None;
        }
        buffer.resize(buffer.len().max(at + len), 0);
        let out = buffer[at..].as_mut_ptr();
        // HDF5 2.0 added an argument, and no `cfg` tells this crate which version is linked.
        let read = H5Dread_chunk as *const ();
        // SAFETY: `HDF5_VERSION` is the version that chose the function's signature. `out` has room
        // for the size that was found under this same hold of the lock.
        let status = unsafe {
            if hdf5::HDF5_VERSION.major >= 2 {
                let read = mem::transmute::<*const (), V2>(read);
                read(id, H5P_DEFAULT, start.as_ptr(), &mut skipped, out, &mut len)
            } else {
                mem::transmute::<*const (), V1>(read)(
                    id,
                    H5P_DEFAULT,
                    start.as_ptr(),
                    &mut skipped,
                    out,
                )
            }
        };
        (status >= 0 && len as hsize_t == size).then_some((len, skipped))
    })
}

/// Has libhdf5 read `part` to its place in `out`, which holds `region` as `datatype`.
pub fn read(
    dataset: &Dataset,
    datatype: &Datatype,
    part: &Region,
    region: &Region,
    out: &mut [u8],
) -> Result<()> {
    assert!(region.contains(part) && region.bytes(datatype.size()) == out.len() as u64);
    let start = part.start.iter().zip(&region.start).map(|(part, all)| part - all).collect();
    sync(|| {
        let from = select(dataset.space()?, part)?;
        let to = Dataspace::try_new(&region.shape)?;
        let to = select(to, &Region { start, shape: part.shape.clone() })?;
        let out = out.as_mut_ptr().cast();
        // SAFETY: The lock is held, and `out` is as large as the space `to`.
        h5check(unsafe {
            H5Dread(dataset.id(), datatype.id(), to.id(), from.id(), H5P_DEFAULT, out)
        })
    })?;
    Ok(())
}

/// The length that the variable-length element `at` declares, without reading its contents.
///
/// libhdf5's own `H5Dvlen_get_buf_size` allocates that length first. But a stored element begins
/// with it, as four little-endian bytes, so a conversion that does nothing yields it.
pub fn sequence_len(dataset: &Dataset, at: &Region) -> Result<usize> {
    extern "C" fn keep_length(
        _from: hid_t,
        to: hid_t,
        state: *mut H5T_cdata_t,
        elements: usize,
        _stride: usize,
        _background_stride: usize,
        _buffer: *mut c_void,
        _background: *mut c_void,
        _transfer: hid_t,
    ) -> herr_t {
        // SAFETY: libhdf5 calls this under the lock, with a valid `state`. A tag is a C string that
        // the caller frees.
        let accepted = unsafe {
            match (*state).command {
                H5T_cmd_t::H5T_CONV_INIT => {
                    let tag = H5Tget_tag(to);
                    let ours = !tag.is_null() && CStr::from_ptr(tag) == TAG;
                    H5free_memory(tag.cast());
                    ours
                }
                H5T_cmd_t::H5T_CONV_CONV => elements == 1,
                H5T_cmd_t::H5T_CONV_FREE => true,
            }
        };
        if accepted { 0 } else { -1 }
    }

    const TAG: &CStr = c"patchfeed sequence length";
    static LENGTH: LazyLock<Result<Datatype>> = LazyLock::new(|| {
        let length: Datatype = create!(H5Tcreate(H5T_class_t::H5T_OPAQUE, 4))?;
        call!(H5Tset_tag(length.id(), TAG.as_ptr()))?;
        let (any, soft) = (sequence_of(&length)?, H5T_pers_t::H5T_PERS_SOFT);
        call!(H5Tregister(soft, TAG.as_ptr(), any.id(), length.id(), Some(keep_length)))?;
        Ok(length)
    });

    // Under the lock, so that no thread waits for `LENGTH` while another's initialiser waits for it.
    sync(|| {
        let length = LENGTH.as_ref().map_err(Clone::clone)?;
        // SAFETY: `length` is four bytes, and any four will do.
        Ok(u32::from_le_bytes(unsafe { read_one(dataset, length, at) }?) as usize)
    })
}

/// Reads the variable-length element `at` as numbers of type `number`, which must fill `out`.
pub fn read_sequence(
    dataset: &Dataset,
    number: &Datatype,
    at: &Region,
    out: &mut [u8],
) -> Result<()> {
    // SAFETY: In memory, a variable-length type is an `hvl_t`.
    let sequence: hvl_t = unsafe { read_one(dataset, &sequence_of(number)?, at) }?;
    let fits = !sequence.p.is_null() && sequence.len.checked_mul(number.size()) == Some(out.len());
    if fits {
        // SAFETY: libhdf5 has allocated and filled that many bytes.
        out.copy_from_slice(unsafe { slice::from_raw_parts(sequence.p.cast(), out.len()) });
    }
    // SAFETY: The lock is held, and the memory is ours to free. It may be null.
    sync(|| unsafe { H5free_memory(sequence.p) });
    if fits { Ok(()) } else { Err("the row is not as long as it declares".into()) }
}

fn sequence_of(datatype: &Datatype) -> Result<Datatype> {
    create!(H5Tvlen_create(datatype.id()))
}

/// Reads the one element `at`.
///
/// # Safety
/// `T` must be the form that `datatype` has in memory.
unsafe fn read_one<T: Default>(dataset: &Dataset, datatype: &Datatype, at: &Region) -> Result<T> {
    let mut value = T::default();
    let out = ptr::from_mut(&mut value).cast();
    sync(|| {
        let (from, to) = (select(dataset.space()?, at)?, Dataspace::try_new(())?);
        // The default conversion buffer is a megabyte, and is cleared for every read.
        let transfer: PropertyList = create!(H5Pcreate(*hdf5::globals::H5P_DATASET_XFER))?;
        call!(H5Pset_buffer(transfer.id(), 256, ptr::null_mut(), ptr::null_mut()))?;
        // SAFETY: The lock is held, and the space `to` is one element.
        h5check(unsafe {
            H5Dread(dataset.id(), datatype.id(), to.id(), from.id(), transfer.id(), out)
        })
    })?;
    Ok(value)
}

fn select(space: Dataspace, part: &Region) -> Result<Dataspace> {
    if !part.shape.is_empty() {
        let (start, shape) = (coordinates(&part.start), coordinates(&part.shape));
        let (start, shape, unit) = (start.as_ptr(), shape.as_ptr(), ptr::null());
        // SAFETY: The lock is held, and both lists are as long as any space's rank.
        sync(|| unsafe {
            h5check(H5Sselect_hyperslab(space.id(), H5S_SELECT_SET, start, unit, shape, unit))
        })?;
    }
    Ok(space)
}

/// Pads `values` with zeros to the highest rank that libhdf5 allows.
fn coordinates(values: &[usize]) -> [hsize_t; 32] {
    std::array::from_fn(|axis| values.get(axis).map_or(0, |&value| value as hsize_t))
}
