//! The keys that go through a reader: those that wait to be tried again, and those whose bytes wait
//! for a worker.

use std::collections::VecDeque;

use web_time::Instant;

use crate::Fault;
use crate::load::clock;
use crate::run::crew::{Claimant, Wake};
use crate::schedule::{Patience, Reads, Retry};

/// One key of one call's request.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub(super) call: u64,
    pub(super) id: u64,
    pub(super) place: usize,
}

pub(super) struct Reading {
    pub(super) reads: Reads,
    pub(super) patience: Patience,
    to_retry: Vec<(Address, Retry, Instant)>,
    to_decode: VecDeque<(Address, Vec<u8>)>,
}

impl Claimant {
    fn may_take(self, address: Address) -> bool {
        !matches!(self, Self::Caller(call) if call != address.call)
    }
}

impl Reading {
    pub(super) fn new(reads: Reads, patience: Patience) -> Self {
        Self { reads, patience, to_retry: Vec::new(), to_decode: VecDeque::new() }
    }

    pub(super) fn next_retry(&self) -> Option<Instant> {
        self.to_retry.iter().map(|&(_, _, due)| due).min()
    }

    /// A read whose wait is over.
    pub(super) fn take_retry(&mut self, by: Claimant) -> Option<(Address, Retry)> {
        let is_due = |&(address, _, due): &_| by.may_take(address) && due <= Instant::now();
        let (address, retry, _) = self.to_retry.remove(self.to_retry.iter().position(is_due)?);
        Some((address, retry))
    }

    /// The bytes that have waited longest.
    pub(super) fn take_bytes(&mut self, by: Claimant) -> Option<(Address, Vec<u8>)> {
        self.to_decode.remove(self.to_decode.iter().position(|(address, _)| by.may_take(*address))?)
    }

    /// Records one try at a read. Gives the key's fault, if that was its last.
    pub(super) fn settle(
        &mut self,
        address: Address,
        mut retry: Retry,
        read: Result<Vec<u8>, Fault>,
        wake: &mut Wake,
    ) -> Option<Fault> {
        match read.map_err(|fault| retry.after(fault, &mut self.patience, clock::now())) {
            Ok(bytes) => {
                self.patience.renew();
                self.reads.finish(bytes.len() as u64);
                self.to_decode.push_back((address, bytes));
                wake.any_workers += 1;
            }
            Err(Ok(delay)) => self.to_retry.push((address, retry, Instant::now() + delay)),
            Err(Err(fault)) => {
                self.reads.give_up();
                return Some(fault);
            }
        }
        None
    }

    /// Forgets the keys of `call` that are in requests below `floor`.
    pub(super) fn cancel(&mut self, call: u64, floor: u64, wake: &mut Wake) {
        let cancelled = |address: &Address| address.call == call && address.id < floor;
        let Self { reads, to_retry, to_decode, .. } = self;
        to_retry.extract_if(.., |(address, ..)| cancelled(address)).for_each(|_| reads.give_up());
        to_decode.retain(|(address, bytes)| {
            if cancelled(address) {
                reads.release(bytes.len() as u64);
            }
            !cancelled(address)
        });
        wake.any_readers += 1;
    }
}
