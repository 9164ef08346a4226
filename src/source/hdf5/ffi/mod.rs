//! The libhdf5 calls that the `hdf5` crate has no safe form of. Each holds that crate's lock.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::sync::LazyLock;
use std::{mem, ptr, slice};

use hdf5::plist::{DatasetAccess, DatasetCreate};
use hdf5::sync::sync;
use hdf5::{Dataset, Dataspace, Datatype, File, Group, Location, PropertyList, Result, h5check};
use hdf5_sys::h5::{H5free_memory, herr_t, hsize_t};
use hdf5_sys::h5d::{H5Dfill, H5Dopen2, H5Dread, H5Dread_chunk};
use hdf5_sys::h5f::{H5F_ACC_RDONLY, H5Fopen};
use hdf5_sys::h5i::hid_t;
use hdf5_sys::h5o::H5Oopen;
use hdf5_sys::h5p::*;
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

// After the macros, which it uses.
mod spaces;

pub use spaces::*;

/// Opens `path` for reading, with the settings of `other`. libhdf5 opens a source with those too,
/// and refuses a file that is open with different ones.
pub fn open_like(other: &File, path: &Path) -> Result<File> {
    let path = CString::new(path.as_os_str().as_encoded_bytes()).map_err(|it| it.to_string())?;
    let access = other.access_plist()?;
    create!(H5Fopen(path.as_ptr(), H5F_ACC_RDONLY, access.id()))
}

pub fn open_dataset(group: &Group, name: &str) -> Result<Dataset> {
    /// By default, a virtual dataset of numbered sources silently ends at the first that is missing.
    const MISSING_SOURCES_IN_A_ROW: usize = 32;
    static ACCESS: LazyLock<Result<DatasetAccess>> = LazyLock::new(|| {
        DatasetAccess::build().virtual_printf_gap(MISSING_SOURCES_IN_A_ROW).finish()
    });

    let name = CString::new(name).map_err(|error| error.to_string())?;
    // Under the lock, so that no thread waits for `ACCESS` while another's initialiser waits for it.
    let access = sync(|| ACCESS.as_ref()).map_err(Clone::clone)?;
    create!(H5Dopen2(group.id(), name.as_ptr(), access.id()))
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

    let (id, start) = (dataset.id(), coordinates(cell.start.iter().copied()));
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

/// Has libhdf5 read the elements `from` to the places `to` in `out`, as `datatype`.
pub fn read(
    dataset: &Dataset,
    datatype: &Datatype,
    [from, to]: [&Dataspace; 2],
    out: &mut [u8],
) -> Result<()> {
    assert_eq!(to.size().checked_mul(datatype.size()), Some(out.len()));
    let out = out.as_mut_ptr().cast();
    // SAFETY: The lock is held, and `out` is as large as the space `to`.
    sync(|| unsafe {
        h5check(H5Dread(dataset.id(), datatype.id(), to.id(), from.id(), H5P_DEFAULT, out))
    })?;
    Ok(())
}

/// Puts the dataset's fill value, if it has one, at the places `to` in `out`, as `datatype`.
pub fn fill(dataset: &Dataset, datatype: &Datatype, to: &Dataspace, out: &mut [u8]) -> Result<()> {
    assert_eq!(to.size().checked_mul(datatype.size()), Some(out.len()));
    let (properties, id) = (dataset.create_plist()?, datatype.id());
    if properties.get_fill_value_defined()? == hdf5::dataset::FillValue::Undefined {
        return Ok(());
    }
    let mut value = vec![0_u8; datatype.size()];
    // SAFETY: The lock is held, `value` is one element, and `out` is as large as the space `to`.
    sync(|| unsafe {
        h5check(H5Pget_fill_value(properties.id(), id, value.as_mut_ptr().cast()))?;
        h5check(H5Dfill(value.as_ptr().cast(), id, out.as_mut_ptr().cast(), id, to.id()))
    })?;
    Ok(())
}

/// The length that the variable-length element `at` declares, without reading its contents.
///
/// libhdf5's own `H5Dvlen_get_buf_size` allocates that length first. But a stored element begins
/// with it, as four little-endian bytes, so a conversion that does nothing yields it.
pub fn sequence_len(dataset: &Dataset, at: &Dataspace) -> Result<usize> {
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
    at: &Dataspace,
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

/// Reads the variable-length string `at`.
pub fn read_string(dataset: &Dataset, at: &Dataspace) -> Result<Vec<u8>> {
    let datatype = dataset.dtype()?;
    if class(&datatype) != H5T_class_t::H5T_STRING || !is_variable_string(&datatype)? {
        return Err("it holds no variable-length strings".into());
    }
    // SAFETY: In memory, such a string is a pointer: null, or to a C string that is ours to free.
    sync(|| unsafe {
        let text: *mut c_char = read_one(dataset, &datatype, at)?;
        let bytes =
            if text.is_null() { Vec::new() } else { CStr::from_ptr(text).to_bytes().into() };
        H5free_memory(text.cast());
        Ok(bytes)
    })
}

fn sequence_of(datatype: &Datatype) -> Result<Datatype> {
    create!(H5Tvlen_create(datatype.id()))
}

/// Reads the one element `at`.
///
/// # Safety
/// `T` must be the form that `datatype` has in memory.
unsafe fn read_one<T: Default>(
    dataset: &Dataset,
    datatype: &Datatype,
    at: &Dataspace,
) -> Result<T> {
    let mut value = T::default();
    let out = ptr::from_mut(&mut value).cast();
    sync(|| {
        let to = Dataspace::try_new(())?;
        // The default conversion buffer is a megabyte, and is cleared for every read.
        let transfer: PropertyList = create!(H5Pcreate(*hdf5::globals::H5P_DATASET_XFER))?;
        call!(H5Pset_buffer(transfer.id(), 256, ptr::null_mut(), ptr::null_mut()))?;
        // SAFETY: The lock is held, and the space `to` is one element.
        h5check(unsafe {
            H5Dread(dataset.id(), datatype.id(), to.id(), at.id(), transfer.id(), out)
        })
    })?;
    Ok(value)
}

/// Pads `values` with zeros to the highest rank that libhdf5 allows.
fn coordinates(values: impl IntoIterator<Item = usize>) -> [hsize_t; 32] {
    let mut values = values.into_iter();
    std::array::from_fn(|_| values.next().map_or(0, |value| value as hsize_t))
}
