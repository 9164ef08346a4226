//! Feeds an order's batches through a window, epoch after epoch, and keeps the position.
//!
//! A driver calls `admit` until it gives nothing, reports each batch with `finish`, and hands out
//! what `take` gives. After `begin`, `set_epoch` or `take`, there may be room to admit more.

use std::collections::{BTreeSet, VecDeque};

use super::deal::{Deal, Last, Repeats, Sampler, Sequence};
use super::random::seed_of_repeat;
use super::{Failures, Position, Rules, Sampling, Window, default_prefetch, lean_prefetch};
use crate::Error;
use crate::error::require;

/// A loader's options, as the caller gave them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// 0 when loading on the caller's thread.
    pub(crate) workers: u64,
    /// How many reads the pool may have under way; 0 if its workers do their own reading.
    pub(crate) reads: u64,
    pub(crate) batch_size: Option<u64>,
    /// Each position passes through the window by itself, and the prefetch counts positions.
    pub(crate) single: bool,
    pub(crate) drop_last: bool,
    /// A rank that would be a batch short gets an empty one.
    pub(crate) even_batches: bool,
    pub(crate) prefetch: Option<u64>,
    pub(crate) as_ready: bool,
    pub(crate) first_epoch: u64,
    /// Epochs from this one on are empty.
    pub(crate) epochs: Option<u64>,
    pub(crate) resume: Option<Position>,
    pub(crate) max_failures: Option<f64>,
    /// No failure is logged, and none ends an epoch.
    pub(crate) keep_going: bool,
    /// Batch numbers to leave out of the first epoch.
    pub(crate) skip: BTreeSet<u64>,
}

impl Options {
    /// The checks that hold for sources and streams alike.
    pub(crate) fn check(&self) -> Result<(), Error> {
        require(self.batch_size != Some(0), "the batch size must be at least 1")?;
        require(self.prefetch != Some(0), "prefetch must be at least 1 batch")?;
        require(self.epochs != Some(0), "epochs must be at least 1")?;
        require(self.workers > 0 || self.prefetch.is_none(), "prefetch needs at least one worker")?;
        require(self.workers > 0 || !self.as_ready, "as-ready delivery needs at least one worker")?;
        require(
            self.first_epoch == 0 || self.resume.is_none(),
            "a position names its own epoch, so it takes no first epoch",
        )?;
        require(!self.single || !self.even_batches, "single items cannot make an empty batch")?;
        require(!self.as_ready || self.resume.is_none(), "as-ready delivery cannot resume")
    }

    /// All the checks of a loader over this order.
    pub(crate) fn check_with(&self, rules: &Rules) -> Result<(), Error> {
        rules.check()?;
        self.check()?;
        if matches!(rules.sampling, Sampling::BatchSampler) {
            require(
                self.batch_size.is_none() && !self.drop_last,
                "a batch sampler makes its own batches, so it takes no batch size and cannot drop the last",
            )?;
        }
        require(
            rules.tokens.is_none() || self.batch_size.is_none(),
            "a token budget makes its own batches, so it takes no batch size",
        )?;
        require(
            !self.is_piecewise(rules) || !self.as_ready,
            "a batch's single items come only in order",
        )
    }

    /// What watches the failures. Single items need nothing, as each is a result to look at.
    pub(crate) fn failures(&self) -> Result<Option<Failures>, Error> {
        let failures = Failures::new(self.max_failures)?;
        Ok((!self.keep_going && !self.single).then_some(failures))
    }

    /// Whether a batch of several items is delivered one item at a time.
    fn is_piecewise(&self, rules: &Rules) -> bool {
        self.single && (rules.makes_batches() || self.batch_size.is_some())
    }

    /// How many tickets the window holds.
    fn capacity(&self, rules: &Rules) -> u64 {
        let Self { workers, reads, batch_size, prefetch, .. } = *self;
        prefetch.unwrap_or(match self.is_piecewise(rules) {
            true => lean_prefetch(workers, reads),
            false => default_prefetch(workers, reads, batch_size.unwrap_or(1)),
        })
    }
}

/// A batch that may start, or one position of it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Ticket {
    pub(crate) id: u64,
    pub(crate) epoch: u64,
    /// The batch's place in this rank's epoch, from 0.
    pub(crate) number: u64,
    pub(crate) indices: Vec<u64>,
    /// The seed of each one's draw: the order's, unless the index has come before in this epoch.
    pub(crate) seeds: Vec<u64>,
}

/// What the consumer gets next.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Next<T> {
    /// The batch with this id.
    Ready(u64, T),
    /// Nothing until more is admitted or finished.
    Wait,
    /// The sampler failed for this epoch. `End` follows.
    Failed(Error),
    End,
}

/// One epoch on its way through the window.
#[derive(Debug)]
struct Lap {
    sequence: Option<Sequence>,
    error: Option<Error>,
    deal: Deal,
    /// Batches admitted or skipped, of `batches`.
    dealt: u64,
    batches: u64,
    /// With single delivery, the indices and seeds not yet admitted of the batch dealt last.
    rest: VecDeque<(u64, u64)>,
    repeats: Option<Repeats>,
    /// For each ticket that is not yet delivered: the global position after it, and whether it
    /// ends its batch.
    undelivered: VecDeque<(u64, bool)>,
    /// One past the id of the last admitted batch.
    end_id: u64,
}

#[derive(Debug)]
pub(crate) struct Schedule<T> {
    rules: Rules,
    options: Options,
    window: Window<T>,
    /// The current epoch, then the next. Prefetch reaches no further.
    laps: VecDeque<Lap>,
    position: Position,
    /// Whether the consumer has entered the current epoch.
    begun: bool,
    ends_batch: bool,
    /// Batches in the whole of the epoch that was current last.
    len: u64,
    /// This rank's share of that epoch's samples, rounded up.
    samples: u64,
}

impl<T> Schedule<T> {
    /// Refuses every combination that cannot work, and samples the first epoch.
    pub(crate) fn new(rules: Rules, options: Options, sampler: Sampler<'_>) -> Result<Self, Error> {
        options.check_with(&rules)?;
        let position = options.resume.unwrap_or(Position::new(&rules, options.first_epoch, 0));
        let window = Window::new(options.capacity(&rules), options.as_ready);
        let laps = VecDeque::new();
        let (begun, ends_batch, len, samples) = (false, true, 0, 0);
        let mut schedule =
            Self { rules, options, window, laps, position, begun, ends_batch, len, samples };
        schedule.enter(position, sampler).map(|()| schedule)
    }

    /// Discards everything, so that the next `begin` goes on from `position`. One that is refused
    /// changes nothing.
    pub(crate) fn resume(&mut self, position: Position, sampler: Sampler<'_>) -> Result<(), Error> {
        require(!self.options.as_ready, "as-ready delivery cannot resume")?;
        self.enter(position, sampler)?;
        self.options.skip.clear();
        Ok(())
    }

    fn enter(&mut self, position: Position, sampler: Sampler<'_>) -> Result<(), Error> {
        position.check(&self.rules)?;
        let mut lap = self.lap(position.epoch, position.next, sampler);
        lap.error.take().map_or(Ok(()), Err)?;
        self.window.discard(u64::MAX);
        self.laps = [lap].into();
        self.position = Position::new(&self.rules, position.epoch, position.next);
        self.begun = false;
        self.measure();
        Ok(())
    }

    /// The next batch that may start, if the window has room. Never more than one epoch's worth
    /// is held, whatever the prefetch.
    pub(crate) fn admit(&mut self, sampler: Sampler<'_>) -> Option<Ticket> {
        for ahead in 0..2 {
            let pieces = self.options.batch_size.filter(|_| self.options.single).unwrap_or(1);
            let limit = if ahead == 0 { u64::MAX } else { self.len.max(1).saturating_mul(pieces) };
            // Without workers, nothing is gained by sampling the next epoch early.
            let early = ahead > 0 && self.options.workers == 0;
            if early || !self.window.has_room() || self.window.held() >= limit {
                return None;
            }
            if self.laps.len() == ahead {
                self.add_lap(sampler);
            }
            let lap = &mut self.laps[ahead];
            let Some(sequence) = &lap.sequence else { continue };
            while lap.dealt < lap.batches || !lap.rest.is_empty() {
                let is_new = lap.rest.is_empty();
                lap.dealt += u64::from(is_new);
                let batch = lap.dealt - 1;
                let number = lap.deal.start.div_ceil(lap.deal.round()) + batch;
                if is_new {
                    if ahead == 0 && self.options.skip.contains(&number) {
                        continue;
                    }
                    let before =
                        lap.repeats.as_mut().map(|it| it.before(sequence, lap.deal, batch));
                    let times = before.into_iter().flatten().chain(std::iter::repeat(0));
                    let seeds = times.map(|it| seed_of_repeat(self.rules.seed.unwrap_or(0), it));
                    lap.rest = lap.deal.batch(sequence, batch).into_iter().zip(seeds).collect();
                }
                let (indices, seeds) = match self.options.single {
                    true if lap.rest.is_empty() => continue,
                    true => lap.rest.drain(..1).unzip(),
                    false => lap.rest.drain(..).unzip(),
                };
                let (id, ends_batch) = (self.window.open(), lap.rest.is_empty());
                lap.end_id = id + 1;
                let next = lap.deal.after(sequence, batch + u64::from(ends_batch));
                lap.undelivered.push_back((next, ends_batch));
                let epoch = self.position.epoch + ahead as u64;
                return Some(Ticket { id, epoch, number, indices, seeds });
            }
        }
        None
    }

    /// The keys turn out to need reading, with so many reads under way at once.
    pub(crate) fn expect_reads(&mut self, reads: u64) {
        self.options.reads = reads;
        self.window.set_capacity(self.options.capacity(&self.rules));
    }

    /// Keeps a finished batch. Returns false if it was discarded meanwhile.
    pub(crate) fn finish(&mut self, id: u64, batch: T) -> bool {
        self.window.finish(id, batch)
    }

    /// The consumer enters an epoch. One that it left early is discarded.
    pub(crate) fn begin(&mut self) {
        if self.begun {
            self.advance();
        }
        self.begun = true;
    }

    /// What the consumer gets next in the epoch that it has begun.
    pub(crate) fn take(&mut self) -> Next<T> {
        if !self.begun {
            return Next::End;
        }
        let Some(lap) = self.laps.front_mut() else { return Next::Wait };
        if let Some(error) = lap.error.take() {
            return Next::Failed(error);
        }
        if lap.dealt == lap.batches && lap.rest.is_empty() && lap.undelivered.is_empty() {
            self.advance();
            return Next::End;
        }
        let Some((id, batch)) = self.window.take(lap.end_id) else { return Next::Wait };
        (self.position.next, self.ends_batch) =
            lap.undelivered.pop_front().unwrap_or((self.position.next, true));
        Next::Ready(id, batch)
    }

    /// Whether what was taken last is a whole batch, or the last position of one.
    pub(crate) fn ends_batch(&self) -> bool {
        self.ends_batch
    }

    /// Discards everything, so that the next `begin` enters `epoch` at its start.
    pub(crate) fn set_epoch(&mut self, epoch: u64) -> Result<(), Error> {
        let position = Position::new(&self.rules, epoch, 0);
        position.check(&self.rules)?;
        self.window.discard(u64::MAX);
        self.laps.clear();
        self.options.skip.clear();
        (self.position, self.begun) = (position, false);
        Ok(())
    }

    /// Work on batches with an id below this is no longer wanted.
    pub(crate) fn floor(&self) -> u64 {
        self.window.floor()
    }

    /// How many batches the whole of the current epoch has on this rank.
    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    /// About how many samples those batches hold.
    pub(crate) fn samples(&self) -> u64 {
        self.samples
    }

    pub(crate) fn position(&self) -> Result<Position, Error> {
        require(!self.options.as_ready, "as-ready delivery has no position to resume from")?;
        Ok(self.position)
    }

    fn advance(&mut self) {
        if let Some(lap) = self.laps.pop_front() {
            self.window.discard(lap.end_id);
        }
        self.options.skip.clear();
        self.position = Position::new(&self.rules, self.position.epoch + 1, 0);
        self.begun = false;
        self.measure();
    }

    fn measure(&mut self) {
        if let Some(Lap { sequence: Some(sequence), deal, .. }) = self.laps.front() {
            self.len = Deal { start: 0, ..*deal }.batches(sequence);
            self.samples = sequence.samples().div_ceil(deal.shard.world());
        }
    }

    fn add_lap(&mut self, sampler: Sampler<'_>) {
        let epoch = self.position.epoch + self.laps.len() as u64;
        let start = if self.laps.is_empty() { self.position.next } else { 0 };
        self.laps.push_back(self.lap(epoch, start, sampler));
        self.measure();
    }

    fn lap(&self, epoch: u64, start: u64, sampler: Sampler<'_>) -> Lap {
        let Options { batch_size, drop_last, even_batches, epochs, .. } = self.options;
        let last = match (drop_last, even_batches) {
            (true, _) => Last::Dropped,
            (false, true) => Last::OnEveryRank,
            (false, false) => Last::Kept,
        };
        let deal =
            Deal { shard: self.rules.shard, batch_size: batch_size.unwrap_or(1), last, start };
        let sampled = epochs.is_none_or(|epochs| epoch < epochs).then(|| {
            let sequence = self.rules.sequence(epoch, sampler)?;
            require(
                start <= sequence.positions,
                format_args!(
                    "cannot resume at {start}: the epoch has {} positions",
                    sequence.positions
                ),
            )?;
            Ok(sequence)
        });
        let (sequence, error) = match sampled.transpose() {
            Ok(sequence) => (sequence, None),
            Err(error) => (None, Some(error)),
        };
        let batches = sequence.as_ref().map_or(0, |sequence| deal.batches(sequence));
        let undelivered = VecDeque::new();
        Lap {
            sequence,
            error,
            deal,
            dealt: 0,
            batches,
            rest: VecDeque::new(),
            repeats: self.rules.may_repeat().then(Repeats::default),
            undelivered,
            end_id: 0,
        }
    }
}
