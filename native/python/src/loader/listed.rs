//! Epochs over a dataset that was listed whole.

use std::task::{Context, Poll, ready};

use patchfeed::{AsyncEpoch, Error, Loader, Order, Sample, Stats};

use super::plan::{Made, Plan, deliver, poll_epoch};
use super::{Feed, parse_position};
use crate::batch::{Delivery, json};

pub struct Listed {
    plan: Plan,
    order: Order<Sample>,
    loader: Loader<Made>,
    epoch: Option<AsyncEpoch<Made>>,
}

impl Listed {
    pub fn new(plan: Plan, order: Order<Sample>) -> Result<Self, Error> {
        let loader = plan.start(order.clone(), None, plan.epochs)?;
        Ok(Self { plan, order, loader, epoch: None })
    }
}

impl Feed for Listed {
    fn begin(&mut self) {
        self.epoch = Some(self.loader.epoch_async());
    }

    fn next(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Delivery>, Error>> {
        let Some(epoch) = &mut self.epoch else { return Poll::Ready(Ok(None)) };
        let batch = ready!(poll_epoch(epoch, context))?;
        Poll::Ready(batch.map(|batch| deliver(batch, Vec::new())).transpose())
    }

    fn epoch(&self) -> Option<u64> {
        self.loader.position().ok().map(|position| position.epoch)
    }

    fn set_epoch(&mut self, epoch: u64) -> Result<(), Error> {
        self.loader.set_epoch(epoch)
    }

    fn position(&self) -> Result<String, Error> {
        self.loader.position().map(|position| json(&position))
    }

    fn resume(&mut self, position: &str) -> Result<(), Error> {
        let position = Some(parse_position(position)?);
        self.loader = self.plan.start(self.order.clone(), position, self.plan.epochs)?;
        self.epoch = None;
        Ok(())
    }

    fn len(&self) -> Option<u64> {
        self.loader.len()
    }

    fn stats(&self) -> Stats {
        self.loader.stats()
    }
}
