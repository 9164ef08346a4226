//! Collating on a worker, and the buffers that it may fill.

use std::any::Any;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, Weak};

use crate::run::{contain, lock};
use crate::{Batch, Error};

/// A batch on its way to the consumer.
pub(crate) type Delivery<K, I> = Batch<K, Contents<I>>;

/// A batch, or why there is none.
pub(crate) type Delivered<K, I> = Result<Delivery<K, I>, Error>;

/// Loaders with different collate functions share one pool, so their output travels untyped.
pub(crate) enum Contents<I> {
    Items(Vec<I>),
    Collated(Box<dyn Any + Send>),
}

impl<I> Contents<I> {
    pub(crate) fn into_items(self) -> Vec<I> {
        match self {
            Self::Items(items) => items,
            Self::Collated(_) => unreachable!("this loader has no collate function on its workers"),
        }
    }

    pub(crate) fn into_collated<T: 'static>(self) -> T {
        match self {
            Self::Collated(value) => *value.downcast().expect("this loader's own collate made it"),
            Self::Items(_) => unreachable!("this loader's workers collate every batch"),
        }
    }
}

/// A collate function that workers run.
pub(crate) struct Collate<I>(Arc<dyn Fn(Vec<I>) -> Contents<I> + Send + Sync>);

impl<I> Collate<I> {
    pub(crate) fn new<T: Send + 'static>(
        collate: impl Fn(Vec<I>) -> T + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(move |items| Contents::Collated(Box::new(collate(items)))))
    }

    /// A panic is caught here, as it says nothing about the worker's state.
    pub(crate) fn run<K>(&self, batch: Batch<K, Vec<I>>) -> Delivered<K, I> {
        let epoch = batch.epoch;
        contain(|| Ok(batch.map(&*self.0))).map_err(|fault| Error::collate(epoch, &fault))
    }
}

impl<I> Clone for Collate<I> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// The caller's buffers that no batch is using.
pub(crate) struct Spares<B>(Arc<Mutex<Vec<B>>>);

impl<B> Spares<B> {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// Makes a buffer when there is none to spare: waiting for one could wait for ever.
    pub(crate) fn lend(&self, make: impl FnOnce() -> B) -> Filled<B> {
        let spare = lock(&self.0).pop();
        Filled { buffer: Some(spare.unwrap_or_else(make)), home: Arc::downgrade(&self.0) }
    }
}

/// One of the caller's buffers, holding a batch. Dropping it lets a later batch reuse the buffer.
pub struct Filled<B> {
    /// Empty only while this is being dropped.
    buffer: Option<B>,
    home: Weak<Mutex<Vec<B>>>,
}

impl<B> Deref for Filled<B> {
    type Target = B;

    fn deref(&self) -> &B {
        self.buffer.as_ref().expect("the buffer stays until the drop")
    }
}

impl<B> DerefMut for Filled<B> {
    fn deref_mut(&mut self) -> &mut B {
        self.buffer.as_mut().expect("the buffer stays until the drop")
    }
}

impl<B> Drop for Filled<B> {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade() {
            lock(&home).extend(self.buffer.take());
        }
    }
}

impl<B: fmt::Debug> fmt::Debug for Filled<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
