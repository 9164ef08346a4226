//! A loader's options, and the crate's loader that they describe.

use std::task::{Context, Poll, ready};

use patchfeed::{
    AsyncEpoch, Batch, Error, Fields, Filled, Loaded, Loader, Order, Padding, Pool, Position,
    Recipe, Sample, Samples,
};
use pyo3::prelude::*;

use crate::batch::{Delivery, Report};
use crate::options::Options;
use crate::recipe::Settings;
use crate::tensor::{Stacked, lend};

/// What a worker makes of a batch's items, in memory that a later batch uses again.
#[derive(Default)]
pub struct Collated {
    tensors: Stacked,
    fields: Vec<Fields>,
    notes: Vec<String>,
    error: Option<Error>,
}

impl AsMut<Stacked> for Collated {
    fn as_mut(&mut self) -> &mut Stacked {
        &mut self.tensors
    }
}

impl Collated {
    fn fill(&mut self, recipe: &Recipe, padding: Padding, items: Vec<Loaded>) {
        let mut pictures = Vec::with_capacity(items.len());
        (self.fields, self.notes) = Default::default();
        for item in items {
            pictures.push(item.patches);
            self.fields.push(item.fields);
            self.notes.extend(item.notes);
        }
        self.error = self.tensors.fill(recipe, &pictures, padding).err();
    }
}

pub type Made = Batch<Sample, Filled<Collated>>;

pub fn deliver(batch: Made, notes: Vec<String>) -> Result<Delivery, Error> {
    let Batch { keys, indices, mut items, errors, failed, epoch, number, .. } = batch;
    items.error.take().map_or(Ok(()), Err)?;
    let fields = std::mem::take(&mut items.fields);
    let notes = notes.into_iter().chain(items.notes.drain(..)).collect();
    let (keys, lists) = (keys.iter().map(Sample::key).collect(), Default::default());
    let report = Report { keys, indices, fields, errors, failed, epoch, number, notes, lists };
    Ok(Delivery::new(lend(items), &report))
}

pub struct Plan {
    pool: Pool<Samples>,
    recipe: Recipe,
    padding: Padding,
    batch_size: Option<usize>,
    prefetch: Option<usize>,
    drop_last: bool,
    pub even_batches: bool,
    as_ready: bool,
    pub epochs: Option<u64>,
}

impl Plan {
    pub fn new(settings: &Settings, options: &Options<'_>) -> PyResult<Self> {
        let by_tokens = options.get::<u64>("batch_tokens")?.is_some();
        let padding = if by_tokens { Padding::Longest } else { Padding::Budget };
        Ok(Self {
            recipe: settings.recipe.clone(),
            padding: options.word("padding")?.unwrap_or(padding),
            batch_size: options.get("batch_size")?,
            prefetch: options.get("prefetch")?,
            drop_last: options.is_on("drop_last")?,
            even_batches: options.is_on("even_batches")?,
            as_ready: options.is_on("as_ready")?,
            epochs: options.get("epochs")?,
            pool: options.pool(Samples::new(settings.images()))?,
        })
    }

    pub fn start(
        &self,
        order: Order<Sample>,
        position: Option<Position>,
        epochs: Option<u64>,
    ) -> Result<Loader<Made>, Error> {
        let mut loader = Loader::builder(self.pool.clone(), order)
            .drop_last(self.drop_last)
            .even_batches(self.even_batches)
            .as_ready(self.as_ready);
        loader = self.batch_size.into_iter().fold(loader, |loader, size| loader.batch_size(size));
        loader = self.prefetch.into_iter().fold(loader, |loader, count| loader.prefetch(count));
        loader = epochs.into_iter().fold(loader, |loader, epochs| loader.epochs(epochs));
        loader = position.into_iter().fold(loader, |loader, position| loader.resume(position));
        let (recipe, padding) = (self.recipe.clone(), self.padding);
        let fill = move |items, collated: &mut Collated| collated.fill(&recipe, padding, items);
        loader.collate_into(Collated::default, fill).start()
    }
}

/// The epoch's next batch, if it is there. A poll that is given up loses none.
pub fn poll_epoch<B>(
    epoch: &mut AsyncEpoch<B>,
    context: &mut Context<'_>,
) -> Poll<Result<Option<B>, Error>> {
    Poll::Ready(ready!(std::pin::pin!(epoch.next()).poll(context)).transpose())
}
