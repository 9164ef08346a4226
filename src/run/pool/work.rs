//! What a pool's workers and readers do with their tasks.

use web_time::Instant;

use super::board::{Board, Done, Task, Ticket, Unwanted};
use crate::run::crew::{Claimant, Wake, Work};
use crate::{Fault, Load, WorkerInfo};

/// The work of running a source.
pub(in crate::run) struct Loading<L>(pub(super) L);

impl<L: Load> Work for Loading<L> {
    type Board = Board<L>;
    type State = L::State;
    type Ticket = Ticket<L::Item>;
    type Task = Task<L>;
    type Done = Done<L>;
    type Unwanted = Unwanted<L>;

    const NEEDS_EVERY_WORKER: bool = false;

    fn start(&self, worker: WorkerInfo) -> Result<L::State, Fault> {
        self.0.start(worker)
    }

    fn claim(
        board: &mut Board<L>,
        by: Claimant,
        wake: &mut Wake,
    ) -> Option<(Self::Ticket, Task<L>)> {
        board.claim(by, wake)
    }

    fn run(&self, state: &mut L::State, task: Task<L>) -> Result<Done<L>, Fault> {
        let source = &self.0;
        match task {
            Task::Load(request, stint) => stint.run(source, state, &request).map(|()| Done::Loaded),
            Task::Read(..) => self.read(task),
            Task::Decode(request, place, bytes) => source
                .decode(state, request.key(place), bytes, request.draw(place))
                .map(Done::Decoded),
            Task::Collate(loaded, (collate, joins)) => {
                Ok(Done::Collated(collate.run(loaded.into_batch(source, joins))))
            }
        }
    }

    fn read(&self, task: Task<L>) -> Result<Done<L>, Fault> {
        let Task::Read(request, place) = task else { unreachable!("readers claim only reads") };
        self.0.read(request.key(place)).map(Done::Read)
    }

    fn next_retry(board: &Board<L>) -> Option<Instant> {
        board.reading.next_retry()
    }

    fn settle(
        board: &mut Board<L>,
        ticket: Self::Ticket,
        done: Result<Done<L>, Fault>,
        wake: &mut Wake,
    ) -> Option<Self::Unwanted> {
        board.settle(ticket, done, wake)
    }
}
