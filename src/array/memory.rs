//! The memory of an array: aligned for vectors, and in huge pages if it is large.

/// A store that crosses a cache line costs two.
const ALIGN: usize = 64;

/// Bytes that start as zeros, and keep their address when their owner moves.
pub(super) struct Memory {
    words: Vec<u64>,
    /// The bytes before the aligned start.
    skipped: usize,
}

impl Memory {
    pub(super) fn zeroed(len: usize) -> Self {
        let words = vec![0_u64; (len + ALIGN).div_ceil(8)];
        let mut memory = Self { skipped: words.as_ptr().addr().wrapping_neg() % ALIGN, words };
        ask_for_huge_pages(memory.bytes_mut());
        memory
    }

    /// At least as many as were asked for.
    pub(super) fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[self.skipped..]
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[self.skipped..]
    }
}

/// The first write to each page is a fault, which takes longer than filling a page of 4 kB.
/// Most Linux systems give pages of 2 MB only when asked.
#[cfg(all(target_os = "linux", feature = "threads"))]
#[allow(unsafe_code)]
pub(crate) fn ask_for_huge_pages(bytes: &mut [u8]) {
    use rustix::mm::{Advice, madvise};

    const HUGE: usize = 2 << 20;
    let skipped = (bytes.as_ptr().addr().wrapping_neg() % HUGE).min(bytes.len());
    let pages = bytes[skipped..].as_chunks_mut::<HUGE>().0.as_flattened_mut();
    if !pages.is_empty() {
        // SAFETY: the pages are ours alone, and this advice leaves their contents as they are.
        // The standard library has no call for it. A kernel that refuses gives ordinary pages.
        _ = unsafe { madvise(pages.as_mut_ptr().cast(), pages.len(), Advice::LinuxHugepage) };
    }
}

#[cfg(not(all(target_os = "linux", feature = "threads")))]
pub(crate) fn ask_for_huge_pages(_: &mut [u8]) {}
