//! Inflates a zlib stream a piece at a time, through a window that stays in cache.

use fdeflate::Decompressor;

use super::fault::{damaged, truncated};
use crate::Fault;

/// How far back a deflate match may reach.
const HISTORY: usize = 32 << 10;
/// How much is inflated between two moves of the window.
const STEP: usize = 192 << 10;

pub(super) struct Inflater<'a, 'w, I> {
    format: &'static str,
    state: Box<Decompressor>,
    input: &'a [u8],
    more_input: I,
    window: &'w mut Vec<u8>,
    taken: usize,
    filled: usize,
    /// Bytes that the caller has yet to take. Nothing far past them is inflated.
    wanted: u64,
}

impl<'a, 'w, I: Iterator<Item = &'a [u8]>> Inflater<'a, 'w, I> {
    /// The caller will take `total` bytes of the stream that `input` holds in parts.
    pub(super) fn new(format: &'static str, input: I, total: u64, window: &'w mut Vec<u8>) -> Self {
        let state = Box::new(Decompressor::new());
        Self {
            format,
            state,
            input: &[],
            more_input: input,
            window,
            taken: 0,
            filled: 0,
            wanted: total,
        }
    }

    /// The next `len` bytes.
    pub(super) fn take(&mut self, len: usize) -> Result<&[u8], Fault> {
        if self.filled - self.taken < len {
            self.refill(len)?;
        }
        self.taken += len;
        self.wanted -= len as u64;
        Ok(&self.window[self.taken - len..self.taken])
    }

    /// Reads on to the checksum, through at most `spare` bytes that nobody wants, and says whether it
    /// was reached. Damage often makes a stream longer, so that the last wanted byte proves nothing.
    pub(super) fn finish(mut self, spare: u64) -> Result<bool, Fault> {
        self.wanted += spare;
        while !self.state.is_done() {
            let unread = (self.filled - self.taken) as u64;
            let Some(wanted) = self.wanted.checked_sub(unread) else { return Ok(false) };
            (self.wanted, self.taken) = (wanted, self.filled);
            self.refill(0)?;
            if self.filled == self.taken {
                break;
            }
        }
        Ok(self.state.is_done())
    }

    /// Fills the window, and fails unless it then holds `len` bytes to take.
    fn refill(&mut self, len: usize) -> Result<(), Fault> {
        let dropped = self.taken.min(self.filled.saturating_sub(HISTORY));
        self.window.copy_within(dropped..self.filled, 0);
        (self.taken, self.filled) = (self.taken - dropped, self.filled - dropped);
        // One byte over lets the decompressor reach the end of the stream.
        let end = self.taken + (self.wanted + 1).min((len + STEP) as u64) as usize;
        if self.window.len() < end {
            self.window.resize(end, 0);
        }
        while self.filled < end && !self.state.is_done() {
            let step = self.state.read(self.input, &mut self.window[..end], self.filled, false);
            let why = |error| {
                damaged(self.format, format!("its compressed pixels are corrupt ({error:?})"))
            };
            let (read, written) = step.map_err(why)?;
            self.input = &self.input[read..];
            self.filled += written;
            if read == 0 && written == 0 {
                let Some(next) = self.more_input.next() else { break };
                self.input = next;
            }
        }
        if self.filled - self.taken < len { Err(truncated(self.format)) } else { Ok(()) }
    }
}

/// A whole stream of metadata. One that is longer than `limit` is cut just past it.
pub(super) fn metadata(stream: &[u8], limit: u64) -> Option<Vec<u8>> {
    match fdeflate::decompress_to_vec_bounded(
        stream,
        usize::try_from(limit.saturating_add(1)).unwrap_or(usize::MAX),
    ) {
        Ok(whole) => Some(whole),
        Err(fdeflate::BoundedDecompressionError::OutputTooLarge { partial_output }) => {
            Some(partial_output)
        }
        Err(fdeflate::BoundedDecompressionError::DecompressionError { .. }) => None,
    }
}
