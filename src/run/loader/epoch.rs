//! One epoch's batches, for a loop that blocks and for one that awaits.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::Inner;
use crate::Error;
use crate::run::{Wait, blocked};

/// One epoch's batches, from [`Loader::epoch`](super::Loader::epoch).
///
/// A key's failure is in its batch, not an `Err`. After [`Error::Collate`] and [`Error::Stream`]
/// the epoch goes on, and so it does after [`Error::Paused`] if the guard is dropped first. Any
/// other error is its last element.
#[must_use = "an epoch that is not iterated is skipped"]
pub struct Epoch<B> {
    inner: Arc<Inner<B>>,
    turn: u64,
    ended: bool,
    paused: bool,
}

impl<B> Epoch<B> {
    pub(super) fn new(inner: Arc<Inner<B>>, turn: u64) -> Self {
        Self { inner, turn, ended: false, paused: false }
    }

    fn advance(&mut self, wait: Wait<'_>) -> Poll<Option<Result<B, Error>>> {
        if self.ended {
            return Poll::Ready(None);
        }
        let refuse = |error| Poll::Ready(Some(Err(error)));
        let next = ready!(self.inner.timed(|consumer| match &mut consumer.drive {
            None => refuse(Error::Closed),
            Some(drive) if consumer.turn == self.turn => drive.next(wait, &mut consumer.tally),
            Some(_) => refuse(Error::Invalid("this epoch was left for a later one".into())),
        }));
        let was_paused =
            std::mem::replace(&mut self.paused, matches!(next, Some(Err(Error::Paused))));
        self.ended = match next {
            Some(Ok(_) | Err(Error::Collate(_) | Error::Stream(_))) => false,
            // A loop that skips errors must not spin for as long as it holds the guard.
            Some(Err(Error::Paused)) => was_paused,
            _ => true,
        };
        Poll::Ready(next)
    }
}

impl<B> Iterator for Epoch<B> {
    type Item = Result<B, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        blocked(self.advance(Wait::Block))
    }
}

impl<B> std::iter::FusedIterator for Epoch<B> {}

/// An [`Epoch`] that is awaited, from [`Loader::epoch_async`](super::Loader::epoch_async). It is a
/// `futures` stream, and needs no particular runtime.
#[must_use = "an epoch that is not iterated is skipped"]
pub struct AsyncEpoch<B>(pub(super) Epoch<B>);

impl<B> AsyncEpoch<B> {
    /// The next batch, or `None` at the epoch's end. Dropping the future loses no batch.
    pub async fn next(&mut self) -> Option<Result<B, Error>> {
        poll_fn(|context| self.0.advance(Wait::Wake(context.waker()))).await
    }
}

impl<B> futures_core::Stream for AsyncEpoch<B> {
    type Item = Result<B, Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.advance(Wait::Wake(context.waker()))
    }
}
