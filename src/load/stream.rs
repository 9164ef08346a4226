//! The trait that makes a stream: items in sequence.

use crate::{Fault, Stage};

/// Items in sequence. A factory builds one inside each worker, where it lives through all epochs.
pub trait Stream: 'static {
    /// What the stream gives.
    type Item: Send + 'static;

    /// Goes to the start of `epoch`. The epoch before it may not have been read to its end.
    fn begin(&mut self, epoch: u64) -> Result<(), Fault>;

    /// The next entry: a key, with its item or its fault. Only `None` ends the epoch.
    fn next(&mut self) -> Option<(String, Result<Self::Item, Fault>)>;

    /// Passes over the first `count` entries without loading them, and gives the last one's key.
    ///
    /// After a panic, a crash or a time-out, a new stream is built, begun and asked this, so that
    /// only one entry is lost. Without it, the worker's epoch ends in [`Error::Stream`](crate::Error).
    fn skip(&mut self, count: u64) -> Result<String, Fault> {
        Err(Fault::new(Stage::Read, format_args!("the stream cannot skip to entry {count}")))
    }

    /// Refuses an `item` that cannot share a batch with that batch's `first`. It then fails alone.
    fn joins(_item: &Self::Item, _first: &Self::Item) -> Result<(), Fault>
    where
        Self: Sized,
    {
        Ok(())
    }
}
