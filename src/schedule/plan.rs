//! An order's batches as a loader would deal them, without loading any.

use super::{Keys, Next, Options, Order, Schedule, State, Wanted};
use crate::Error;

/// One batch's number and keys, and the state after it.
pub(crate) struct Planned<K> {
    pub(crate) number: u64,
    pub(crate) keys: Vec<K>,
    pub(crate) after: State,
}

/// One epoch. A stream's parts are listed on this thread, each only once it is needed.
pub(crate) struct Plan<K> {
    order: Order<K>,
    schedule: Schedule<(u64, Vec<K>), Keys<K>>,
}

impl<K> Plan<K> {
    pub(crate) fn new(order: Order<K>, options: Options) -> Result<Self, Error> {
        let listed = (order.rules()?.clone(), order.key.clone());
        let mut schedule = Schedule::new(listed, options, &mut |epoch| order.sample(epoch))?;
        schedule.begin();
        Ok(Self { order, schedule })
    }

    pub(crate) fn state(&self) -> Result<State, Error> {
        self.schedule.state()
    }

    /// The part that it lists next.
    pub(crate) fn wanted(&self) -> Option<Wanted> {
        self.schedule.wanted()
    }
}

impl<K> Iterator for Plan<K> {
    type Item = Result<Planned<K>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let Self { order, schedule } = self;
        loop {
            match schedule.take() {
                Next::Ready(_, (number, keys)) => {
                    return Some(schedule.state().map(|after| Planned { number, keys, after }));
                }
                Next::Failed(error) => return Some(Err(error)),
                Next::End => return None,
                Next::Unlisted => schedule.supply(order.list.as_ref()?(&schedule.wanted()?)),
                Next::Wait => {
                    let ticket = schedule.admit(&mut |epoch| order.sample(epoch))?;
                    let keys = ticket.picks.iter().map(|(key, draw)| key(draw.index)).collect();
                    schedule.finish(ticket.id, (ticket.number, keys), None);
                }
            }
        }
    }
}
