//! Feeds an order's batches through a window, epoch after epoch, and keeps the position.
//!
//! A driver calls `admit` until it gives nothing, reports each batch with `finish`, and hands out
//! what `take` gives. For a stream of shards it also lists the part that is `wanted`, and gives that
//! to `supply`. After `begin`, `set_epoch`, `supply` or `take`, there may be more to admit.

use std::collections::{BTreeMap, VecDeque};

use super::deal::{Deal, Last, Sampler};
use super::lap::{Lap, Pick};
use super::route::{Route, Wanted};
use super::{Options, Position, Rules, Shard, ShardPosition, State, Window, check_epoch};
use crate::Error;
use crate::error::require;

/// How often other samples are tried for a batch in which none loads.
const MOST_STAND_INS: u64 = 16;

/// A batch that may start, or one position of it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Ticket<P> {
    pub(crate) id: u64,
    pub(crate) epoch: u64,
    /// The batch's place in this rank's epoch, from 0.
    pub(crate) number: u64,
    pub(crate) picks: Vec<Pick<P>>,
}

/// What the consumer gets next.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Next<T> {
    /// The batch with this id.
    Ready(u64, T),
    /// Nothing until more is admitted or finished.
    Wait,
    /// Nothing until the part that is wanted is supplied.
    Unlisted,
    /// The epoch cannot go on. `End` follows.
    Failed(Error),
    End,
}

/// `T` is a finished batch, and `P` the driver's handle of an order's or a part's keys.
pub(crate) struct Schedule<T, P> {
    rules: Rules,
    route: Option<Route>,
    keys: P,
    options: Options,
    window: Window<Result<T, Error>>,
    /// The current epoch, then the next. Prefetch reaches no further.
    laps: VecDeque<Lap<P>>,
    /// How often each batch has been given stand-ins.
    attempts: BTreeMap<u64, u64>,
    state: State,
    /// Whether the consumer has entered the current epoch.
    begun: bool,
    /// Nothing is read until the consumer asks: after an outage, and where a stream may yet be
    /// moved, since a listing is dear.
    is_halted: bool,
    ends_batch: bool,
    /// This rank's batches and samples in the epoch that was current last.
    size: (u64, u64),
}

impl<T, P: Clone> Schedule<T, P> {
    /// Refuses every combination that cannot work, and samples the first epoch.
    pub(crate) fn new(
        (rules, keys): (Rules, P),
        options: Options,
        sampler: Sampler<'_>,
    ) -> Result<Self, Error> {
        options.check_with(&rules)?;
        let route = Route::new(&rules, options.even_batches);
        let state = options.resume.unwrap_or(start(&rules, route.as_ref(), options.first_epoch));
        let window = Window::new(options.capacity(&rules), options.as_ready);
        let (laps, attempts, begun, is_halted, size) = Default::default();
        let mut schedule = Self {
            rules,
            route,
            keys,
            options,
            window,
            laps,
            attempts,
            state,
            begun,
            is_halted,
            ends_batch: true,
            size,
        };
        schedule.enter(state, sampler).map(|()| schedule)
    }

    /// Discards everything, so that the next `begin` goes on from `state`. One that is refused
    /// changes nothing.
    pub(crate) fn resume(&mut self, state: State, sampler: Sampler<'_>) -> Result<(), Error> {
        require(!self.options.as_ready, "as-ready delivery cannot resume")?;
        self.enter(state, sampler)?;
        self.options.skip.clear();
        Ok(())
    }

    fn enter(&mut self, saved: State, sampler: Sampler<'_>) -> Result<(), Error> {
        check_epoch(saved.epoch())?;
        let state = match &self.route {
            Some(route) => {
                let from @ ShardPosition { epoch, .. } = saved.stream()?;
                route.check(from)?;
                State::Stream(ShardPosition { names: route.start(epoch).names, ..from })
            }
            None => {
                let from = saved.listed()?;
                from.check(&self.rules)?;
                State::Listed(Position {
                    window: from.window,
                    ..Position::new(&self.rules, from.epoch, from.next)
                })
            }
        };
        let mut lap = self.lap(state, sampler);
        lap.error.take().map_or(Ok(()), Err)?;
        self.go_to(state);
        self.laps.push_back(lap);
        self.measure();
        Ok(())
    }

    /// Discards everything, so that the next `begin` enters `epoch`, without its first `skip` batches.
    pub(crate) fn set_epoch(&mut self, epoch: u64, skip: u32) -> Result<(), Error> {
        check_epoch(epoch)?;
        self.options.skip = (0..skip.into()).collect();
        self.go_to(self.start(epoch));
        Ok(())
    }

    fn go_to(&mut self, state: State) {
        self.window.discard(u64::MAX);
        self.laps.clear();
        self.attempts.clear();
        (self.state, self.begun, self.is_halted) = (state, false, self.route.is_some());
    }

    /// The next batch that may start, if the window has room. Never more than one epoch's worth
    /// is held, whatever the prefetch.
    pub(crate) fn admit(&mut self, sampler: Sampler<'_>) -> Option<Ticket<P>> {
        for ahead in 0..2 {
            let pieces = self.options.batch_size.filter(|_| self.options.single).unwrap_or(1);
            let most =
                if ahead == 0 { u64::MAX } else { self.size.0.max(1).saturating_mul(pieces) };
            // Without workers, nothing is gained by sampling the next epoch early.
            let early = ahead > 0 && self.options.workers == 0;
            if self.is_halted || early || !self.window.has_room() || self.window.held() >= most {
                return None;
            }
            if self.laps.len() == ahead {
                let from = if ahead == 0 { self.state } else { self.start(self.state.epoch() + 1) };
                self.laps.push_back(self.lap(from, sampler));
                self.measure();
            }
            let Self { laps, options, window, .. } = self;
            let lap = &mut laps[ahead];
            while !lap.rest.is_empty() || lap.dealt < lap.batches() && !has_enough(lap, options) {
                if lap.rest.is_empty() {
                    lap.dealt += 1;
                    if ahead == 0 && options.skip.contains(&lap.number(lap.dealt - 1)) {
                        continue;
                    }
                    lap.rest = lap.picks(lap.dealt - 1);
                }
                let picks = match options.single {
                    true if lap.rest.is_empty() => continue,
                    true => lap.rest.drain(..1).collect(),
                    false => std::mem::take(&mut lap.rest).into(),
                };
                let (id, batch) = (window.open(), lap.dealt - 1);
                lap.end_id = id + 1;
                lap.undelivered.push_back((id, batch, lap.rest.is_empty()));
                return Some(Ticket { id, epoch: lap.epoch(), number: lap.number(batch), picks });
            }
            if !lap.awaited.is_empty() {
                return None;
            }
        }
        None
    }

    /// The part to list: the one after that which is being dealt. It stays until it is supplied.
    pub(crate) fn wanted(&self) -> Option<Wanted> {
        let lap = self.laps.iter().find(|lap| !lap.awaited.is_empty() && lap.error.is_none())?;
        let is_near = lap.is_in_last_part() || lap.dealt == lap.batches();
        let is_needed = self.options.until.is_none_or(|end| lap.number(lap.batches()) < end);
        let route = self.route.as_ref().filter(|_| is_near && is_needed && !self.is_halted)?;
        Some(route.wanted(lap.next_part()?))
    }

    /// Takes the part that is [`wanted`](Self::wanted): the rules that it was listed with, and its keys.
    pub(crate) fn supply(&mut self, listed: Result<(Rules, P), Error>) {
        let Self { route: Some(route), laps, options, .. } = self else { return };
        let Some(lap) = laps.iter_mut().find(|lap| !lap.awaited.is_empty()) else { return };
        let Some(at) = lap.next_part() else { return };
        let added = listed.and_then(|(listed, keys)| {
            let rules = route.order(at, listed);
            rules.check()?;
            lap.add(keys, (&rules, 0, rules.unsampled(0)), rules.shard, options)
        });
        lap.error = added.err();
        self.measure();
    }

    /// The first key of each block that is coming and has not been named yet. A driver asks after
    /// it has delivered a batch, so that fetching ahead never delays the first.
    pub(crate) fn ahead(&mut self) -> Vec<(P, u64)> {
        let is_wanted = self.options.workers > 0 && self.options.until.is_none();
        self.laps.back_mut().filter(|_| is_wanted).map_or_else(Vec::new, Lap::ahead)
    }

    /// The keys turn out to need reading, with so many reads under way at once.
    pub(crate) fn expect_reads(&mut self, reads: u64) {
        self.options.reads = reads;
        self.window.set_capacity(self.options.capacity(&self.rules));
    }

    /// What to load in place of a batch in which nothing loaded, before it is finished.
    pub(crate) fn stand_in(&mut self, id: u64) -> Option<Ticket<P>> {
        let lap = self.laps.iter().find(|lap| id < lap.end_id && self.options.full_batches)?;
        let &(_, batch, _) = lap.undelivered.iter().find(|ticket| ticket.0 == id)?;
        let attempt = self.attempts.entry(id).or_default();
        *attempt += 1;
        let picks = (*attempt <= MOST_STAND_INS).then(|| lap.stand_ins(batch, *attempt))?;
        Some(Ticket { id, epoch: lap.epoch(), number: lap.number(batch), picks })
    }

    /// Keeps a finished batch, unless it was discarded meanwhile. `outage` is its first failure of
    /// that kind, which ends the epoch before it, unless the caller looks at every failure.
    pub(crate) fn finish(&mut self, id: u64, batch: T, outage: Option<String>) {
        let outage = outage.filter(|_| self.options.watches_failures());
        self.attempts.remove(&id);
        self.window.finish(id, outage.map_or(Ok(batch), |why| Err(Error::Outage(why))));
    }

    /// The consumer enters an epoch. One that it left early is discarded.
    pub(crate) fn begin(&mut self) {
        if self.begun {
            self.advance();
        }
        (self.begun, self.is_halted) = (true, false);
    }

    /// What the consumer gets next in the epoch that it has begun.
    pub(crate) fn take(&mut self) -> Next<T> {
        if !self.begun {
            return Next::End;
        }
        let Some(lap) = self.laps.front_mut() else { return Next::Wait };
        let has_enough = has_enough(lap, &self.options);
        if (has_enough || lap.dealt == lap.batches())
            && lap.rest.is_empty()
            && lap.undelivered.is_empty()
        {
            return match (lap.error.take(), has_enough || lap.awaited.is_empty()) {
                (Some(error), true) => Next::Failed(error),
                (Some(error), false) => self.halt(error),
                (None, false) => Next::Unlisted,
                (None, true) => {
                    self.advance();
                    Next::End
                }
            };
        }
        let Some((id, finished)) = self.window.take(lap.end_id) else { return Next::Wait };
        let at = lap.undelivered.iter().position(|ticket| ticket.0 == id);
        let (_, batch, ends_batch) =
            at.and_then(|at| lap.undelivered.remove(at)).unwrap_or_default();
        match finished {
            Err(error) if self.options.as_ready => Next::Failed(error),
            Err(error) => self.halt(error),
            Ok(finished) => {
                (self.state, self.ends_batch) =
                    (lap.pass(batch + u64::from(ends_batch)), ends_batch);
                Next::Ready(id, finished)
            }
        }
    }

    /// Ends the epoch where it stands, so that the next `begin` goes on from there.
    fn halt(&mut self, error: Error) -> Next<T> {
        self.go_to(self.state);
        self.is_halted = true;
        Next::Failed(error)
    }

    /// Whether what was taken last is a whole batch, or the last position of one.
    pub(crate) fn ends_batch(&self) -> bool {
        self.ends_batch
    }

    /// Work on batches with an id below this is no longer wanted.
    pub(crate) fn floor(&self) -> u64 {
        self.window.floor()
    }

    /// How many batches the whole of the current epoch has on this rank, and about how many samples
    /// they hold. A stream cannot tell.
    pub(crate) fn size(&self) -> Option<(u64, u64)> {
        self.route.is_none().then_some(self.size)
    }

    pub(crate) fn state(&self) -> Result<State, Error> {
        require(!self.options.as_ready, "as-ready delivery has no position to resume from")?;
        Ok(self.state)
    }

    fn start(&self, epoch: u64) -> State {
        start(&self.rules, self.route.as_ref(), epoch)
    }

    fn advance(&mut self) {
        if let Some(lap) = self.laps.pop_front() {
            self.window.discard(lap.end_id);
        }
        self.options.skip.clear();
        (self.state, self.begun) = (self.start(self.state.epoch() + 1), false);
        self.measure();
    }

    fn measure(&mut self) {
        self.size = self.laps.front().and_then(Lap::size).unwrap_or(self.size);
    }

    fn lap(&self, from: State, sampler: Sampler<'_>) -> Lap<P> {
        let Self { rules, options, .. } = self;
        let last = match (options.drop_last, options.even_batches) {
            (true, _) => Last::Dropped,
            (false, true) => Last::OnEveryRank,
            (false, false) => Last::Kept,
        };
        let is_dealt = self.route.is_none() || options.even_batches;
        let shard = if is_dealt { rules.shard } else { Shard::default() };
        let deal = Deal { shard, batch_size: options.batch_size.unwrap_or(1), last, start: 0 };
        let epoch = from.epoch();
        if options.epochs.is_some_and(|end| epoch >= end) {
            return Lap::new(from, deal, 0..0);
        }
        if let (Some(route), State::Stream(at)) = (&self.route, from) {
            return Lap::new(from, deal, at.part..route.parts(at)).up_to(route.left(at));
        }
        // An epoch that is resumed keeps the window that it began with.
        let rules = &Rules { window: from.within().and_then(|it| it.window), ..rules.clone() };
        let mut lap = Lap::new(from, deal, 0..1);
        let add = |it| lap.add(self.keys.clone(), (rules, epoch, it), Shard::default(), options);
        lap.error = rules.sequence(epoch, sampler).and_then(add).err();
        lap.awaited = 0..0;
        lap
    }
}

fn start(rules: &Rules, route: Option<&Route>, epoch: u64) -> State {
    match route {
        Some(route) => State::Stream(route.start(epoch)),
        None => State::Listed(Position::new(rules, epoch, 0)),
    }
}

fn has_enough<P: Clone>(lap: &Lap<P>, options: &Options) -> bool {
    options.until.is_some_and(|end| lap.number(lap.dealt) >= end)
}
