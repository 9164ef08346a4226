//! One epoch on its way through the window: its parts so far, and what is dealt of them.
//!
//! An order of keys is one part. A stream of shards has many, which arrive as they are listed. Their
//! positions are counted on from one to the next, so a batch can cross a seam.

use std::collections::VecDeque;
use std::ops::Range;

use super::ahead::{Lookout, Unmet};
use super::deal::{Deal, Repeats, Sequence};
use super::random::{Purpose, Random, seed_of_repeat};
use super::{Options, Position, Rules, Shard, ShardPosition, State};
use crate::error::require;
use crate::{Draw, Error};

/// One sample to load: the driver's handle of the keys that it is among, and its draw and index.
pub(crate) type Pick<P> = (P, Draw);

struct Part<P> {
    keys: P,
    number: u64,
    sequence: Sequence,
    /// The share of the sequence that is in the lap.
    share: Shard,
    /// Its start, which has the seed and the epoch of its draws.
    start: Position,
    /// Its positions in the lap.
    span: Range<u64>,
    unmet: Option<Unmet>,
}

impl<P: Clone> Part<P> {
    /// The sequence's positions for those of the lap's that are this part's.
    fn own(&self, positions: impl Iterator<Item = u64>) -> Vec<u64> {
        let own = positions.filter(|position| self.span.contains(position));
        let own = own.map(|position| self.share.nth(position - self.span.start));
        own.filter(|&at| at < self.sequence.positions).collect()
    }

    /// `times` says how often each sample has come before, if any can have.
    fn picks(&self, positions: impl Iterator<Item = u64>, times: &[u64]) -> Vec<Pick<P>> {
        let (own, Position { seed, epoch, .. }) = (self.own(positions), self.start);
        // Where batches have lengths, each is one position.
        let first = own.first().copied().unwrap_or(0);
        let pick = |(nth, index)| {
            let seed = seed_of_repeat(seed.unwrap_or(0), times.get(nth).copied().unwrap_or(0));
            (self.keys.clone(), Draw { seed: self.sequence.seed_at(first, seed), epoch, index })
        };
        self.sequence.at(own.into_iter()).into_iter().enumerate().map(pick).collect()
    }
}

pub(super) struct Lap<P> {
    from: State,
    deal: Deal,
    /// Those that are not yet delivered to their end, or else the last.
    parts: VecDeque<Part<P>>,
    /// The numbers of the parts that are yet to come.
    pub(super) awaited: Range<u64>,
    /// Why no more is dealt.
    pub(super) error: Option<Error>,
    /// Batches admitted or skipped.
    pub(super) dealt: u64,
    /// With single delivery, what is not yet admitted of the batch dealt last.
    pub(super) rest: VecDeque<Pick<P>>,
    repeats: Option<Repeats>,
    /// For each ticket that is not yet delivered: its id, its batch, and whether it ends that.
    pub(super) undelivered: VecDeque<(u64, u64, bool)>,
    /// One past the id of the last admitted batch.
    pub(super) end_id: u64,
    /// The position at which it ends, even if its parts go on.
    limit: u64,
    lookout: Lookout,
}

impl<P: Clone> Lap<P> {
    pub(super) fn new(from: State, deal: Deal, awaited: Range<u64>) -> Self {
        let (parts, error, dealt, rest, repeats, undelivered, end_id) = Default::default();
        let (limit, lookout) = (u64::MAX, Lookout::default());
        Self {
            from,
            deal,
            parts,
            awaited,
            error,
            dealt,
            rest,
            repeats,
            undelivered,
            end_id,
            limit,
            lookout,
        }
    }

    pub(super) fn up_to(self, limit: Option<u64>) -> Self {
        let awaited = if limit == Some(0) { 0..0 } else { self.awaited };
        Self { limit: limit.unwrap_or(u64::MAX), awaited, ..self }
    }

    /// Adds the next part. Only `share` of its sequence, which is that of `epoch`, is in the lap.
    pub(super) fn add(
        &mut self,
        keys: P,
        (rules, epoch, sequence): (&Rules, u64, Sequence),
        share: Shard,
        options: &Options,
    ) -> Result<(), Error> {
        let len = share.share_of(sequence.positions).min(self.limit - self.end());
        if let Some(within) = self.from.within().filter(|_| self.parts.is_empty()) {
            within.check(rules)?;
            let (next, all) = (within.next, sequence.positions);
            let why = format_args!("cannot resume at {next}: the epoch has {all} positions");
            require(next <= all, why)?;
            self.deal.start = next.div_ceil(share.world()).min(len);
        }
        let len = if options.ends_at_seams { len.next_multiple_of(self.deal.round()) } else { len };
        let (start, span) = (Position::new(rules, epoch, 0), self.end()..self.end() + len);
        let number = self.awaited.next().expect("it was awaited");
        self.repeats = rules.may_repeat().then(Repeats::default);
        if span.end == self.limit {
            self.awaited = 0..0;
        }
        self.parts.push_back(Part {
            keys,
            number,
            sequence,
            share,
            start,
            span,
            unmet: Unmet::of(rules),
        });
        Ok(())
    }

    /// In a stream, the start of the next part to come.
    pub(super) fn next_part(&self) -> Option<ShardPosition> {
        let part = self.awaited.clone().next()?;
        Some(ShardPosition { part, within: None, ..self.from.stream().ok()? })
    }

    pub(super) fn epoch(&self) -> u64 {
        self.from.epoch()
    }

    /// The number in the epoch of the lap's `batch`.
    pub(super) fn number(&self, batch: u64) -> u64 {
        batch.saturating_add(match self.from {
            State::Listed(position) => position.next.div_ceil(self.deal.round()),
            State::Stream(position) => position.batch,
        })
    }

    /// How many batches can be cut so far.
    pub(super) fn batches(&self) -> u64 {
        if self.awaited.is_empty() { self.deal } else { self.deal.whole() }.batches(self.end())
    }

    /// This rank's batches and samples in all of an epoch of one part, once that has come.
    pub(super) fn size(&self) -> Option<(u64, u64)> {
        let part = self.parts.back().filter(|_| self.awaited.is_empty())?;
        let samples = part.sequence.samples().div_ceil(self.deal.shard.world());
        Some((Deal { start: 0, ..self.deal }.batches(self.end()), samples))
    }

    /// Whether dealing has reached the last part that has come.
    pub(super) fn is_in_last_part(&self) -> bool {
        let reached = self.deal.after(self.end(), self.dealt);
        self.parts.back().is_none_or(|part| reached > part.span.start)
    }

    /// This rank's samples in a batch. Batches must rise.
    pub(super) fn picks(&mut self, batch: u64) -> VecDeque<Pick<P>> {
        let positions = self.deal.batch(self.end(), batch);
        let counted = self.repeats.as_mut().zip(self.parts.front());
        let times = counted.map(|(repeats, part)| repeats.before(&part.sequence, self.deal, batch));
        let times = times.unwrap_or_default();
        self.parts.iter().flat_map(|part| part.picks(positions.clone(), &times)).collect()
    }

    /// See [`Lookout`].
    pub(super) fn ahead(&mut self) -> Vec<(P, u64)> {
        let (reached, mut found) = (self.deal.after(self.end(), self.dealt), Vec::new());
        self.lookout.reach(self.deal.start, reached);
        for Part { keys, sequence, share, span, unmet, .. } in &mut self.parts {
            let at = |position: u64| {
                let own = [share.nth(position - span.start)].into_iter();
                sequence.at(own.filter(|&at| at < sequence.positions))
            };
            let firsts = self.lookout.scan(span, unmet.as_mut(), at);
            found.extend(firsts.into_iter().map(|index| (keys.clone(), index)));
        }
        found
    }

    /// Other samples of the same part, for a batch that has none that load.
    pub(super) fn stand_ins(&self, batch: u64, attempt: u64) -> Vec<Pick<P>> {
        let first = self.deal.after(self.end(), batch);
        let Some(part) = self.parts.iter().find(|part| part.span.contains(&first)) else {
            return Vec::new();
        };
        let (Range { start, end }, Position { seed, epoch, .. }) = (&part.span, part.start);
        let random = Random::new(Purpose::StandIn, seed.unwrap_or(0), epoch);
        let random = random.branch(first - start).branch(self.deal.shard.rank());
        let (from, len) = (random.below(attempt, end - start), end - start);
        part.picks((0..self.deal.batch_size.min(len)).map(|nth| start + (from + nth) % len), &[])
    }

    /// The state once so many `batches` are delivered. The parts before them are let go.
    pub(super) fn pass(&mut self, batches: u64) -> State {
        let next = self.deal.after(self.end(), batches);
        while self.parts.front().is_some_and(|part| part.span.end < next) {
            self.parts.pop_front();
        }
        let Part { number, share, start, span, .. } = &self.parts[0];
        let within = Position { next: (next - span.start) * share.world(), ..*start };
        let State::Stream(from) = self.from else { return State::Listed(within) };
        let (part, passed, within) = match next < span.end {
            true => (*number, span.start, Some(within)),
            false => (number + 1, span.end, None),
        };
        let done = from.done.map(|done| done.saturating_add(passed));
        State::Stream(ShardPosition { batch: self.number(batches), part, done, within, ..from })
    }

    fn end(&self) -> u64 {
        self.parts.back().map_or(0, |part| part.span.end)
    }
}
