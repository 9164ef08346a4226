//! Pixels that stay where NumPy, torch or Pillow holds them.
//!
//! `unsafe` is needed because those libraries give only an address: Python 3.10's stable ABI has no
//! buffers, and Pillow has none at all. Their owner is kept, so the memory lives as long as this does.
//! As with any call that releases the GIL, the caller must not write to a picture during the call.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::with_exposed_provenance;

use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyCapsuleMethods};

use crate::errors::invalid;

/// The samples of a picture, in any arrangement.
pub struct Borrowed {
    _owner: Py<PyAny>,
    /// From the lowest sample to the end of the highest.
    address: usize,
    len: usize,
    /// Where the top left pixel's first channel is among those bytes.
    pub first: usize,
    /// The bytes in a sample.
    pub size: usize,
    /// The samples from one row, one column and one channel to the next.
    pub steps: [isize; 3],
}

impl Borrowed {
    pub fn bytes(&self) -> &[u8] {
        if self.len == 0 {
            return &[];
        }
        // SAFETY: the owner said that these bytes are its own, and it is alive.
        unsafe { std::slice::from_raw_parts(with_exposed_provenance(self.address), self.len) }
    }

    /// `data` is a NumPy array of this shape, or the capsule in which Pillow exports such an image.
    pub fn new(data: &Bound<'_, PyAny>, shape: [usize; 3]) -> PyResult<Self> {
        match data.cast::<PyCapsule>() {
            Ok(capsule) => Self::of_pillow(capsule, shape),
            Err(_) => Self::of_array(data),
        }
    }

    fn of_array(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let interface = array.getattr("__array_interface__")?;
        let (first, _is_read_only): (usize, bool) = interface.get_item("data")?.extract()?;
        let shape: [isize; 3] = array.getattr("shape")?.extract()?;
        let strides: [isize; 3] = array.getattr("strides")?.extract()?;
        let size: usize = array.getattr("itemsize")?.extract()?;
        let reaches = [0, 1, 2].map(|axis| strides[axis].wrapping_mul(shape[axis] - 1));
        let below = reaches.iter().map(|&reach| reach.min(0).unsigned_abs()).sum();
        let len = size + reaches.iter().map(|reach| reach.unsigned_abs()).sum::<usize>();
        Ok(Self {
            _owner: array.clone().unbind(),
            address: first.wrapping_sub(below),
            len: if shape.contains(&0) { 0 } else { len },
            first: below,
            size,
            steps: strides.map(|stride| stride / size as isize),
        })
    }

    /// Pillow's pixels of several channels are lists of four bytes, whose one child has all the bytes.
    fn of_pillow(capsule: &Bound<'_, PyCapsule>, [height, width, _]: [usize; 3]) -> PyResult<Self> {
        let list = capsule.pointer_checked(Some(c"arrow_array"))?.cast::<ArrowArray>();
        let len = 4 * height * width;
        // SAFETY: a capsule of this name holds an `ArrowArray`, which has as many children and
        // buffers as it counts.
        let address = unsafe {
            let list = Some(list.as_ref()).filter(|it| it.n_children == 1 && it.offset == 0);
            let bytes = list.map(|list| &**list.children);
            let bytes =
                bytes.filter(|it| it.n_buffers == 2 && it.offset == 0 && it.length == len as i64);
            bytes.map(|bytes| (*bytes.buffers.add(1)).expose_provenance())
        };
        let address =
            address.ok_or_else(|| invalid("Pillow's pixels are not of four bytes each"))?;
        let (owner, steps) = (capsule.clone().into_any().unbind(), [4 * width as isize, 4, 1]);
        Ok(Self { _owner: owner, address, len, first: 0, size: 1, steps })
    }
}

/// The first fields of the struct in Arrow's C data interface.
#[repr(C)]
struct ArrowArray {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const c_void,
    children: *const *const ArrowArray,
}
