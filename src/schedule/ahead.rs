//! Which blocks to fetch before the order reaches them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::{MIXED_BLOCKS, Rules};

/// The most positions that are looked at for one batch, so that none is held up.
const MOST_STEPS: u64 = 8192;

/// The blocks of one part that the lookout has not met.
pub(super) struct Unmet {
    starts: Arc<[u64]>,
    is_met: Vec<bool>,
    count: usize,
    window: u64,
}

impl Unmet {
    pub(super) fn of(rules: &Rules) -> Option<Self> {
        let (starts, window) = (rules.blocks.clone()?, rules.window.unwrap_or(MIXED_BLOCKS));
        Some(Self { is_met: vec![false; starts.len()], count: starts.len(), starts, window })
    }

    /// Whether `index` is the first that is met of its block.
    fn meets(&mut self, index: u64) -> bool {
        let block = self.starts.partition_point(|&start| start <= index) - 1;
        let is_new = !std::mem::replace(&mut self.is_met[block], true);
        self.count -= usize::from(is_new);
        is_new
    }
}

/// Walks an epoch's positions ahead of its batches, until it is a window of blocks ahead. It is
/// never more ahead than the batches have entered, so a short look at a dataset fetches little.
#[derive(Default)]
pub(super) struct Lookout {
    /// The next position to look at, and the next to be dealt.
    next: u64,
    reached: u64,
    /// The positions at which the blocks that it has named are entered.
    coming: VecDeque<u64>,
    entered: u64,
}

impl Lookout {
    /// The positions from `start` up to `reached` are dealt.
    pub(super) fn reach(&mut self, start: u64, reached: u64) {
        (self.next, self.reached) = (self.next.max(start), reached);
        let passed = self.coming.partition_point(|&position| position < reached);
        self.entered += self.coming.drain(..passed).count() as u64;
    }

    /// The first index of each newly met block in a part. `at` gives a position's indices.
    pub(super) fn scan(
        &mut self,
        span: &Range<u64>,
        mut unmet: Option<&mut Unmet>,
        at: impl Fn(u64) -> Vec<u64>,
    ) -> Vec<u64> {
        if span.start <= self.reached {
            self.next = self.next.max(span.start);
        }
        let (mut found, last) = (Vec::new(), self.next + MOST_STEPS);
        while span.contains(&self.next) && self.next < last {
            let Some(unmet) = unmet.as_mut().filter(|unmet| unmet.count > 0) else {
                self.next = span.end;
                break;
            };
            let is_dealt = self.next < self.reached;
            if !is_dealt && self.coming.len() as u64 >= self.entered.min(unmet.window) {
                break;
            }
            for index in at(self.next).into_iter().filter(|&index| unmet.meets(index)) {
                if is_dealt {
                    self.entered += 1;
                } else {
                    self.coming.push_back(self.next);
                    found.push(index);
                }
            }
            self.next += 1;
        }
        found
    }
}
