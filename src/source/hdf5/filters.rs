//! Undoes a chunk's filters. Nothing here calls libhdf5, so it needs no lock.

use std::{array, mem};

use libdeflater::Decompressor;

use super::{ffi, lzf};

#[derive(Clone, Copy, Debug)]
pub(super) enum Filter {
    Gzip,
    Shuffle { item_bytes: usize },
    Fletcher32,
    Lzf,
}

impl Filter {
    /// `None` for a filter that is left to libhdf5.
    pub fn of(declared: &ffi::Declared) -> Option<Self> {
        match (declared.id, declared.first_value) {
            (1, _) => Some(Self::Gzip),
            (2, Some(size @ 1..)) => Some(Self::Shuffle { item_bytes: size as usize }),
            (3, _) => Some(Self::Fletcher32),
            (32000, _) => Some(Self::Lzf),
            _ => None,
        }
    }
}

/// The most that a chunk of `bytes` takes between filters: compression can make it grow.
pub(super) fn worst_case(bytes: usize) -> usize {
    bytes.saturating_add(bytes / 4 + 1024)
}

/// One worker's buffers.
#[derive(Default)]
pub(super) struct Decoder {
    buffers: [Vec<u8>; 2],
    inflater: Decompressor,
}

impl Decoder {
    /// Returns the chunk's `chunk_bytes` bytes, or what is wrong with it.
    ///
    /// Bit `n` of `skipped` says that the writer left out filter `n`.
    pub fn decode<'a>(
        &'a mut self,
        stored: &'a [u8],
        filters: &[Filter],
        skipped: u32,
        chunk_bytes: usize,
    ) -> Result<&'a [u8], &'static str> {
        let room = worst_case(chunk_bytes);
        let [front, back] = &mut self.buffers;
        let (mut len, mut moved) = (stored.len(), false);
        for (index, filter) in filters.iter().enumerate().rev() {
            if skipped.unbounded_shr(index as u32) & 1 == 1 {
                continue;
            }
            let input = if moved { &front[..len] } else { &stored[..len] };
            len = match *filter {
                Filter::Fletcher32 => {
                    len = verify(input).ok_or("fails its Fletcher-32 checksum")?;
                    continue;
                }
                Filter::Gzip => (self.inflater.zlib_decompress(input, sized(back, room)))
                    .map_err(|_| "has damaged gzip data")?,
                Filter::Lzf => {
                    lzf::decompress(input, sized(back, room)).ok_or("has damaged LZF data")?
                }
                Filter::Shuffle { item_bytes } => {
                    unshuffle(input, sized(back, len), item_bytes);
                    len
                }
            };
            mem::swap(front, back);
            moved = true;
        }
        if len != chunk_bytes {
            return Err("is not of its declared size");
        }
        Ok(if moved { &front[..len] } else { &stored[..len] })
    }
}

fn sized(buffer: &mut Vec<u8>, len: usize) -> &mut [u8] {
    if buffer.len() < len {
        // Not `resize`: fresh zeros cost no memory until they are written.
        *buffer = vec![0; len];
    }
    &mut buffer[..len]
}

/// Interleaves `item_bytes` planes. Bytes that do not make a whole item were left in place.
fn unshuffle(input: &[u8], output: &mut [u8], item_bytes: usize) {
    fn fixed<const N: usize>(input: &[u8], output: &mut [u8]) {
        let items = output.as_chunks_mut::<N>().0;
        let planes: [&[u8]; N] = array::from_fn(|n| &input[n * items.len()..][..items.len()]);
        for index in 0..items.len() {
            items[index] = array::from_fn(|n| planes[n][index]);
        }
    }
    let items = input.len() / item_bytes;
    let (planes, rest) = input.split_at(items * item_bytes);
    let (output, output_rest) = output.split_at_mut(planes.len());
    output_rest.copy_from_slice(rest);
    match item_bytes {
        1 => output.copy_from_slice(planes),
        2 => fixed::<2>(planes, output),
        4 => fixed::<4>(planes, output),
        8 => fixed::<8>(planes, output),
        _ => {
            for (index, byte) in output.iter_mut().enumerate() {
                *byte = planes[index % item_bytes * items + index / item_bytes];
            }
        }
    }
}

/// Checks the checksum that ends `input`, and returns the length without it.
fn verify(input: &[u8]) -> Option<usize> {
    let (data, &stored) = input.split_last_chunk()?;
    let [a, b, c, d] = fletcher32(data).to_le_bytes();
    // HDF5 before 1.6.3 wrote the second order.
    (stored == [a, b, c, d] || stored == [b, a, d, c]).then_some(data.len())
}

/// HDF5's form: big-endian words, and a sum that is 0 only if every word is.
fn fletcher32(data: &[u8]) -> u32 {
    let reduce = |sum: u64| sum.checked_sub(1).map_or(0, |less| less % 0xffff + 1);
    let (mut low, mut high) = (0, 0);
    for block in data.chunks(1 << 16) {
        let (words, odd) = block.as_chunks();
        for word in words.iter().copied().chain(odd.first().map(|&byte| [byte, 0])) {
            low += u64::from(u16::from_be_bytes(word));
            high += low;
        }
        (low, high) = (reduce(low), reduce(high));
    }
    (high << 16 | low) as u32
}
