//! What a stream's worker does for its lane.

use crate::run::crew::{Claimant, Wake, Work};
use crate::run::loader::{Collate, Contents, Delivery};
use crate::schedule::Joins;
use crate::schedule::streams::{Done, Step, Streams};
use crate::{Fault, Stage, Stream, WorkerInfo};

pub(super) type Factory<S> = Box<dyn Fn(WorkerInfo) -> Result<S, Fault> + Send + Sync>;
pub(super) type Board<I> = Streams<I, Delivery<String, I>>;

/// The work of reading streams.
pub(super) struct Streaming<S: Stream> {
    pub(super) factory: Factory<S>,
    pub(super) collate: Option<Collate<S::Item>>,
    pub(super) joins: Joins<S::Item>,
}

pub(super) struct Reader<S> {
    stream: S,
    /// The epoch that the stream is in, and how many entries of it lie behind.
    place: Option<(u64, u64)>,
}

impl<S: Stream> Work for Streaming<S> {
    type Board = Board<S::Item>;
    type State = Reader<S>;
    /// The lane.
    type Ticket = usize;
    type Task = Step<S::Item>;
    type Done = Done<S::Item, Delivery<String, S::Item>>;
    type Unwanted = Self::Done;

    const NEEDS_EVERY_WORKER: bool = true;

    fn start(&self, worker: WorkerInfo) -> Result<Reader<S>, Fault> {
        Ok(Reader { stream: (self.factory)(worker)?, place: None })
    }

    fn claim(
        board: &mut Self::Board,
        by: Claimant,
        wake: &mut Wake,
    ) -> Option<(usize, Self::Task)> {
        let lane = if let Claimant::Worker(worker) = by { worker } else { 0 };
        let step = board.step(lane);
        wake.consumers |= board.can_take();
        Some((lane, step?))
    }

    fn run(&self, reader: &mut Reader<S>, step: Self::Task) -> Result<Self::Done, Fault> {
        match step {
            Step::Seek { epoch, count } => {
                reader.place = None;
                reader.stream.begin(epoch)?;
                let key = if count > 0 { reader.stream.skip(count)? } else { String::new() };
                reader.place = Some((epoch, count));
                Ok(Done::Sought(key))
            }
            Step::Read { epoch, count } if reader.place == Some((epoch, count)) => {
                reader.place = Some((epoch, count + 1));
                match reader.stream.next() {
                    Some((_, Err(fault))) if fault.stage == Stage::Worker => Err(fault),
                    entry => Ok(Done::Read(entry)),
                }
            }
            Step::Read { .. } => Ok(Done::Misplaced),
            Step::Pack(pack) => {
                let batch = pack.into_batch(self.joins);
                Ok(Done::Packed(match &self.collate {
                    Some(collate) => collate.run(batch),
                    None => Ok(batch.map(Contents::Items)),
                }))
            }
        }
    }

    fn settle(
        board: &mut Self::Board,
        lane: usize,
        done: Result<Self::Done, Fault>,
        wake: &mut Wake,
    ) -> Option<Self::Done> {
        let unwanted = board.settle(lane, done);
        wake.consumers |= board.can_take();
        unwanted
    }
}
