//! The options that loaders over pools and over streams have in common.

use super::collate::{Delivery, Spares};
use super::{Batch, Collate, Contents, Filled, Single};
use crate::Error;
use crate::error::require;
use crate::schedule::Options;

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

/// The last step, on the consumer's thread.
pub(in crate::run) type Finish<K, I, B> = Box<dyn FnMut(Delivery<K, I>) -> B + Send>;

/// The options of a loader that will deliver `B`. `start` refuses any mix that cannot work.
#[must_use]
pub struct LoaderBuilder<O: Origin, B> {
    pub(in crate::run) origin: O,
    pub(in crate::run) options: Options,
    pub(in crate::run) collate: Option<Collate<O::Item>>,
    pub(in crate::run) finish: Finish<O::Key, O::Item, B>,
    pub(in crate::run) single: bool,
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

    /// Ends the run after epoch `epochs - 1`: later epochs are empty, and are not prefetched.
    pub fn epochs(mut self, epochs: u64) -> Self {
        self.options.epochs = Some(epochs);
        self
    }

    pub(in crate::run) fn check(&self) -> Result<(), Error> {
        require(
            self.forms <= 1,
            "choose one of collate, collate_into, collate_on_consumer and single",
        )?;
        require(
            !self.single || self.options.batch_size.is_none(),
            "single items take no batch size",
        )
    }
}

impl<O: Origin> LoaderBuilder<O, Batch<O::Key, Vec<O::Item>>> {
    pub(in crate::run) fn new(origin: O) -> Self {
        let finish = Box::new(|batch: Delivery<_, _>| batch.map(Contents::into_items));
        Self { origin, options: Options::default(), collate: None, finish, single: false, forms: 0 }
    }

    /// Collates each batch on a worker, under the time-out. A batch may have no items.
    pub fn collate<T: Send + 'static>(
        self,
        collate: impl Fn(Vec<O::Item>) -> T + Send + Sync + 'static,
    ) -> LoaderBuilder<O, Batch<O::Key, T>> {
        self.form(Some(Collate::new(collate)), |batch| batch.map(Contents::into_collated))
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
        self.form(None, move |batch| batch.map(|contents| collate(contents.into_items())))
    }

    /// Delivers items one by one, not in batches.
    pub fn single(self) -> LoaderBuilder<O, Single<O::Key, O::Item>> {
        let builder = self.form(None, |batch| batch.map(Contents::into_items).into_single());
        LoaderBuilder { single: true, ..builder }
    }

    fn form<B>(
        self,
        collate: Option<Collate<O::Item>>,
        finish: impl FnMut(Delivery<O::Key, O::Item>) -> B + Send + 'static,
    ) -> LoaderBuilder<O, B> {
        let Self { origin, options, single, forms, .. } = self;
        LoaderBuilder {
            origin,
            options,
            collate,
            finish: Box::new(finish),
            single,
            forms: forms + 1,
        }
    }
}
