//! The options that loaders over pools and over streams have in common.

use super::collate::{Collate, Contents, Delivery, Filled, Spares};
use crate::error::require;
use crate::schedule::{Joins, Options};
use crate::{Batch, Error, Fault, Single};

pub(in crate::run) mod sealed {
    pub trait Sealed {}
}

/// Where a loader's items come from: [`Keyed`](crate::Keyed) or [`Streamed`](crate::Streamed).
pub trait Origin: sealed::Sealed {
    /// What names an item.
    type Key: 'static;
    /// What is loaded.
    type Item: 'static;
}

/// The last step, on the consumer's thread. It is told whether the delivery ends its batch.
pub(crate) type Finish<K, I, B> = Box<dyn FnMut(Delivery<K, I>, bool) -> Result<B, Error> + Send>;

/// The options of a loader that will deliver `B`. `start` refuses any mix that cannot work.
#[must_use]
pub struct LoaderBuilder<O: Origin, B> {
    pub(in crate::run) origin: O,
    pub(in crate::run) options: Options,
    pub(in crate::run) collate: Option<Collate<O::Item>>,
    pub(in crate::run) finish: Finish<O::Key, O::Item, B>,
    pub(in crate::run) joins: Joins<O::Item>,
    /// How many of the collate options and `single` were given.
    forms: usize,
}

impl<O: Origin, B> LoaderBuilder<O, B> {
    /// How many positions a batch covers; 1 by default.
    pub fn batch_size(mut self, batch_size: usize) -> Self {
        self.options.batch_size = Some(batch_size as u64);
        self
    }

    /// Leaves out an epoch's short last batch. With an order, all ranks then get equally many.
    pub fn drop_last(mut self, drop_last: bool) -> Self {
        self.options.drop_last = drop_last;
        self
    }

    /// Starts at this epoch, not at epoch 0.
    pub fn first_epoch(mut self, epoch: u64) -> Self {
        self.options.first_epoch = epoch;
        self
    }

    /// Replaces the source's [`joins`](crate::Load::joins), which cannot be seen from outside a
    /// child process. For pictures it is `Patches::joins`.
    pub fn joins(mut self, joins: fn(&O::Item, &O::Item) -> Result<(), Fault>) -> Self {
        self.joins.fits = joins;
        self
    }

    /// Ends the run after epoch `epochs - 1`: later epochs are empty, and are not prefetched.
    pub fn epochs(mut self, epochs: u64) -> Self {
        self.options.epochs = Some(epochs);
        self
    }

    /// Replaces the options of the schedule.
    pub(crate) fn scheduled(self, options: Options) -> Self {
        Self { options, ..self }
    }

    pub(in crate::run) fn check(&self) -> Result<(), Error> {
        require(
            self.forms <= 1,
            "choose one of collate, collate_into, collate_on_consumer and single",
        )
    }
}

impl<O: Origin> LoaderBuilder<O, Batch<O::Key, Vec<O::Item>>> {
    pub(in crate::run) fn new(origin: O, joins: Joins<O::Item>) -> Self {
        let finish = Box::new(|batch: Delivery<_, _>, _| Ok(batch.map(Contents::into_items)));
        Self { origin, options: Options::default(), collate: None, finish, joins, forms: 0 }
    }

    /// Collates each batch on a worker, under the time-out. A batch may have no items.
    pub fn collate<T: Send + 'static>(
        self,
        collate: impl Fn(Vec<O::Item>) -> T + Send + Sync + 'static,
    ) -> LoaderBuilder<O, Batch<O::Key, T>> {
        self.form(Some(Collate::new(collate)), |batch, _| batch.map(Contents::into_collated))
    }

    /// Collates on a worker into buffers of the caller's, such as pinned or shared memory.
    ///
    /// A buffer is reused, as it was left, once its batch is dropped. `make` is called when none
    /// is free: about once for each batch that is prefetched or held at one time.
    pub fn collate_into<T: Send + 'static>(
        self,
        make: impl Fn() -> T + Send + Sync + 'static,
        fill: impl Fn(Vec<O::Item>, &mut T) + Send + Sync + 'static,
    ) -> LoaderBuilder<O, Batch<O::Key, Filled<T>>> {
        let spares = Spares::new();
        self.collate(move |items| {
            let mut buffer = spares.lend(&make);
            fill(items, &mut buffer);
            buffer
        })
    }

    /// Collates each batch on the consumer's thread, as it is delivered. See also [`Batch::map`].
    pub fn collate_on_consumer<T>(
        self,
        mut collate: impl FnMut(Vec<O::Item>) -> T + Send + 'static,
    ) -> LoaderBuilder<O, Batch<O::Key, T>> {
        self.form(None, move |batch, _| batch.map(|contents| collate(contents.into_items())))
    }

    /// Delivers items one by one, not in batches.
    ///
    /// With a batch size or a batch sampler, each says which batch it belongs to, and memory does
    /// not grow with the batch. The prefetch then counts items.
    pub fn single(mut self) -> LoaderBuilder<O, Single<O::Key, O::Item>> {
        self.options.single = true;
        self.form(None, |batch, ends| batch.map(Contents::into_items).into_single(ends))
    }

    fn form<B>(
        self,
        collate: Option<Collate<O::Item>>,
        mut finish: impl FnMut(Delivery<O::Key, O::Item>, bool) -> B + Send + 'static,
    ) -> LoaderBuilder<O, B> {
        self.finished(collate, Box::new(move |batch, ends| Ok(finish(batch, ends))))
    }

    pub(crate) fn finished<B>(
        self,
        collate: Option<Collate<O::Item>>,
        finish: Finish<O::Key, O::Item, B>,
    ) -> LoaderBuilder<O, B> {
        let Self { origin, options, joins, forms, .. } = self;
        LoaderBuilder { origin, options, collate, finish, joins, forms: forms + 1 }
    }
}
