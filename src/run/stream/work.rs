//! What a stream's worker does for its lane.

use super::Stream;
use super::lane::{Lane, Message, Step, batch_of};
use crate::run::crew::{Claimant, Wake, Work};
use crate::run::loader::{Collate, Contents, Delivered, collate_error};
use crate::{Fault, Stage, WorkerInfo};

pub(super) type Factory<S> = Box<dyn Fn(WorkerInfo) -> Result<S, Fault> + Send + Sync>;

/// The work of reading streams.
pub(super) struct Streaming<S: Stream> {
    pub(super) factory: Factory<S>,
    pub(super) collate: Option<Collate<S::Item>>,
}

pub(super) struct Board<I> {
    pub(super) lanes: Vec<Lane<I>>,
    /// The first epoch that may not be read yet.
    pub(super) end: u64,
}

pub(super) struct Reader<S> {
    stream: S,
    /// The epoch that the stream is in, and how many entries of it lie behind.
    place: Option<(u64, u64)>,
}

pub(super) struct Ticket {
    lane: usize,
    serial: u64,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Seek,
    Read,
    Pack,
}

pub(super) enum Done<I> {
    Sought(String),
    Read(Option<(String, Result<I, Fault>)>),
    /// The stream is not where the lane thinks: it was rebuilt while the lane was not reading.
    Misplaced,
    Packed(Option<Delivered<String, I>>),
}

impl<S: Stream> Work for Streaming<S> {
    type Board = Board<S::Item>;
    type State = Reader<S>;
    type Ticket = Ticket;
    type Task = Step<S::Item>;
    type Done = Done<S::Item>;
    type Unwanted = Self::Done;

    const NEEDS_EVERY_WORKER: bool = true;

    fn start(&self, worker: WorkerInfo) -> Result<Reader<S>, Fault> {
        Ok(Reader { stream: (self.factory)(worker)?, place: None })
    }

    fn claim(
        board: &mut Self::Board,
        by: Claimant,
        wake: &mut Wake,
    ) -> Option<(Ticket, Self::Task)> {
        let lane = match by {
            Claimant::Worker(worker) => worker,
            Claimant::Caller(_) => 0,
        };
        let step = board.lanes[lane].advance(board.end, wake)?;
        let kind = match step {
            Step::Seek { .. } => Kind::Seek,
            Step::Read { .. } => Kind::Read,
            Step::Pack { .. } => Kind::Pack,
        };
        Some((Ticket { lane, serial: board.lanes[lane].serial, kind }, step))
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
            Step::Pack { epoch, entries, drop_items } => Ok(Done::Packed(
                batch_of(entries, epoch, drop_items).map(|batch| match &self.collate {
                    Some(collate) => collate.run(batch),
                    None => Ok(batch.map(Contents::Items)),
                }),
            )),
        }
    }

    fn settle(
        board: &mut Self::Board,
        ticket: Ticket,
        done: Result<Self::Done, Fault>,
        wake: &mut Wake,
    ) -> Option<Self::Done> {
        let lane = &mut board.lanes[ticket.lane];
        if lane.serial != ticket.serial {
            return done.ok();
        }
        match (done, ticket.kind) {
            (Ok(Done::Sought(key)), _) => lane.sought(Ok(key), wake),
            (Ok(Done::Read(entry)), _) => lane.read(entry),
            (Ok(Done::Misplaced), _) => lane.pass.placed = false,
            (Ok(Done::Packed(Some(batch))), _) => lane.send(Message::Batch(batch), wake),
            (Ok(Done::Packed(None)), _) => {}
            (Err(fault), Kind::Seek) => lane.sought(Err(fault), wake),
            (Err(fault), Kind::Read) => lane.crashed(fault),
            (Err(fault), Kind::Pack) => {
                lane.send(Message::Batch(Err(collate_error(lane.pass.epoch, &fault))), wake);
            }
        }
        None
    }
}
