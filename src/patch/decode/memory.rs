//! Buffers whose size a file chose. A few bytes can declare gigabytes, so memory follows the data.

use bytemuck::Zeroable;

use crate::{Fault, Stage};

/// The most bytes that one byte of each coding can stand for.
pub(super) const DEFLATE_RATIO: u64 = 1032;
pub(super) const LZW_RATIO: u64 = 4096;

/// Zeros that take no memory until they are written. Running out costs that item, not the process.
pub(super) fn zeroed(bytes: u64) -> Result<Vec<u8>, Fault> {
    zeroed_as(bytes)
}

/// The same, of `len` samples of any type.
pub(super) fn zeroed_as<T: Zeroable>(len: u64) -> Result<Vec<T>, Fault> {
    let buffer = usize::try_from(len).ok().and_then(|len| bytemuck::try_zeroed_vec(len).ok());
    let bytes = len.saturating_mul(size_of::<T>() as u64);
    buffer.ok_or_else(|| {
        Fault::new(Stage::Limits, format!("out of memory: decoding needs {bytes} bytes"))
    })
}

/// Fails unless there is room for `bytes`. It goes before a library that would abort without it.
pub(super) fn check_room(bytes: u64) -> Result<(), Fault> {
    zeroed(bytes).map(|buffer| drop(std::hint::black_box(buffer)))
}
