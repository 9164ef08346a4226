//! What each format implements.

use super::header::Header;
use super::{Line, Lines};
use crate::Fault;

/// Memory that a worker keeps from one picture to the next.
#[derive(Default)]
pub(super) struct Scratch {
    pub(super) window: Vec<u8>,
}

/// Takes interleaved 8-bit rows.
pub(super) type Rows<'a> = &'a mut dyn FnMut(&[u8]);

/// A picture whose header has been read.
pub(super) trait Decoder {
    fn header(&self) -> &Header;

    /// Has each pixel come as the number that is stored for it, highest byte first, if it has one:
    /// a palette's index, or a grey of any depth. It tells whether they will.
    fn keep_numbers(&mut self) -> bool {
        false
    }

    /// Gives `row` each row once, as stored, top to bottom. It may fail after giving some or all.
    fn decode(self: Box<Self>, scratch: &mut Scratch, row: Rows<'_>) -> Result<(), Fault>;

    /// Lets it take a second thread, if it has a use for one.
    fn offer_help(&mut self) {}

    /// The same rows, in the form that costs least.
    fn pass(self: Box<Self>, scratch: &mut Scratch, lines: Lines<'_>) -> Result<(), Fault> {
        self.decode(scratch, &mut |row| lines(Line::Interleaved(row)))
    }
}
