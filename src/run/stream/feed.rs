//! The consumer's side of streams.

use std::sync::Arc;
use std::task::{Poll, ready};

use super::work::{Board, Streaming};
use crate::run::Pause;
use crate::run::Wait;
use crate::run::crew::{Crew, Shared, Wake};
use crate::run::loader::{Contents, Control, Delivered, Feed, Progress};
use crate::schedule::streams::Taken;
use crate::{Batch, Error, State, Stream};

pub(super) struct StreamFeed<S: Stream>(pub(super) Arc<Shared<Streaming<S>>>);

/// Makes a change that may leave room in the lanes, and wakes their workers.
fn stir<I, R>(board: &mut Board<I>, wake: &mut Wake, change: impl FnOnce(&mut Board<I>) -> R) -> R {
    let result = change(board);
    wake.workers.extend(board.due());
    result
}

impl<S: Stream> Feed for StreamFeed<S> {
    type Key = String;
    type Item = S::Item;

    fn begin(&mut self) {
        self.0.update(|board, wake| stir(board, wake, Board::begin));
    }

    fn next(&mut self, wait: Wait<'_>) -> Poll<Option<Delivered<String, S::Item>>> {
        let taken = ready!(self.0.receive(0, wait, |board, wake| stir(board, wake, Board::take)));
        let (batch, number) = match taken {
            Ok(Taken::Merged(pack, number)) => {
                (pack.into_batch(self.0.work.joins).map(Contents::Items), number)
            }
            Ok(Taken::Packed(batch, number)) => (batch, number),
            Ok(Taken::Lost { worker, epoch, fault }) => {
                let error = Error::Stream(format!("worker {worker}, epoch {epoch}: {fault}"));
                return Poll::Ready(Some(Err(error)));
            }
            Ok(Taken::End) => return Poll::Ready(None),
            Ok(Taken::Failed(error)) | Err(error) => return Poll::Ready(Some(Err(error))),
        };
        Poll::Ready(Some(Ok(Batch { number, ..batch })))
    }

    fn set_epoch(&mut self, epoch: u64, skip: u32) -> Result<(), Error> {
        crate::error::require(skip == 0, "a stream cannot skip batches")?;
        self.0.update(|board, wake| stir(board, wake, |board| board.set_epoch(epoch))).map(drop)
    }

    fn progress(&self) -> Progress {
        Progress { len: None, samples: None, state: Err(no_position()), ends_batch: true }
    }

    fn resume(&mut self, _: State) -> Result<(), Error> {
        Err(no_position())
    }
}

fn no_position() -> Error {
    Error::Invalid("a stream has no position to resume from".into())
}

impl<S: Stream> Control for Crew<Streaming<S>> {
    fn pause(&self) -> Result<Pause, Error> {
        self.0.pause()
    }

    fn close(&self) {
        Crew::close(self);
        // Frees all that was read ahead.
        drop(self.0.update(|board, _| board.set_epoch(0)));
    }
}
