//! Puts a library's decoder under the same limits as ours.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::patch::decode::decoder::{Decoder, Rows, Scratch};
use crate::patch::decode::fault::gave_up;
use crate::patch::decode::header::Header;
use crate::patch::decode::memory::check_room;
use crate::{Fault, Limits};

/// A decoder whose `read` gives the rows. The header must say how much memory that holds.
pub(super) fn decoder<'a>(
    header: Header,
    file: &[u8],
    limits: &Limits,
    read: impl FnOnce(&Header, Rows<'_>) -> Result<(), Fault> + 'a,
) -> Result<Box<dyn Decoder + 'a>, Fault> {
    // A library takes its memory first, and finds out later that the data is not there.
    limits.check_unproven(header.memory_bytes, file.len())?;
    Ok(Box::new(Whole { header, read }))
}

pub(super) fn guard<T>(format: &str, call: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err(gave_up(format)))
}

struct Whole<F> {
    header: Header,
    read: F,
}

impl<F: FnOnce(&Header, Rows<'_>) -> Result<(), Fault>> Decoder for Whole<F> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn decode(self: Box<Self>, _: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        let Self { header, read } = *self;
        check_room(header.memory_bytes)?;
        guard(header.format, || read(&header, row))
    }
}
