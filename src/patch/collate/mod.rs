//! Items to tensors, and back: cutting into patches, normalising and padding.

mod batch;
mod clips;
mod collator;
mod describe;
mod erase;
mod item;
pub(super) mod levels;
mod mix;
mod patchify;
mod picture;
mod pools;
mod room;
mod runs;
pub mod samples;
mod shape;
mod strip;
mod tensors;
mod unscaled;

pub use collator::{Collator, Sink};
pub use item::Patches;
pub use mix::{Mixed, Mixing};
pub use picture::Picture;
pub use room::Room;
pub(crate) use shape::item_bytes;
pub use tensors::{TensorLayout, TensorView, Tensors};
pub use unscaled::Levels;

use std::borrow::Borrow;

use crate::{Array, Error, Fault, Info, Layout, Pad, Padding, Recipe, Stage, Tiles};
use batch::Batch;

impl Recipe {
    /// Whether an item may join the batch that `first` began. One that may not fails alone, at
    /// [`Stage::Resize`].
    pub fn joins(&self, first: &Info, item: &Info) -> Result<(), Fault> {
        // The pictures of one list were checked against each other as they were planned.
        let ([first, ..], [item, ..]) = (first.each_picture(), item.each_picture()) else {
            return Ok(());
        };
        let rules = self.rules();
        clips::joins(rules, first, item)?;
        if first.seq_len != item.seq_len {
            let why = "pictures that drew two of seq_lens cannot share a batch; use batch_tokens";
            return Err(Fault::new(Stage::Resize, why));
        }
        let (count, other) = (first.tiles.len(), item.tiles.len());
        if count != other && rules.tiles.as_ref().is_some_and(Tiles::must_be_as_many) {
            let why = format!(
                "pictures of {count} and {other} tiles cannot share a batch; use a batch size of 1"
            );
            return Err(Fault::new(Stage::Resize, why));
        }
        if rules.layout != Layout::Image || rules.pad == Some(Pad::Batch) || rules.tiles.is_some() {
            return Ok(());
        }
        // Each view must have the size of the first in its tensor.
        let size = |info: &Info, at| {
            info.each_view().nth(at).map(|it| it.zeros.grow(it.size())).unwrap_or_default()
        };
        let (mut views, mut unlike) = (0..0, None);
        for count in rules.view_groups().unwrap_or(&[1]) {
            views = views.end..views.end + count;
            let mut pairs = views.clone().map(|at| (size(first, views.start), size(item, at)));
            unlike = unlike.or(pairs.find(|(size, other)| size != other));
        }
        let Some((size, other)) = unlike else { return Ok(()) };
        let why = format!(
            "pictures of {size} and {other} cannot share a batch; give the recipe a crop, or use \
             a batch size of 1"
        );
        Err(Fault::new(Stage::Resize, why))
    }

    /// Joins items that this recipe made into one batch of tensors.
    ///
    /// It fails if another recipe made one of them, or if they are whole pictures of unequal size.
    pub fn collate(
        &self,
        items: &[impl Borrow<Patches>],
        padding: Padding,
    ) -> Result<Tensors, Error> {
        let items = borrowed(items);
        Ok(Batch::of(self, &items, padding)?.tensors(&items))
    }

    /// As [`Recipe::collate`], in the memory of an earlier batch's tensors where that is enough.
    pub fn collate_over(
        &self,
        items: &[impl Borrow<Patches>],
        padding: Padding,
        tensors: &mut Tensors,
    ) -> Result<(), Error> {
        let mut spares = std::mem::take(tensors).into_iter();
        for TensorLayout { name, dtype, shape } in self.layout(items, padding)? {
            let array = match spares.next() {
                Some((_, spare)) => spare.reused(dtype, shape),
                None => Array::zeros(dtype, shape),
            };
            tensors.0.push((name, array));
        }
        let mut buffers = Vec::from_iter(tensors.iter_mut().map(|(_, array)| array.bytes_mut()));
        self.collate_into(items, padding, &mut buffers)
    }

    /// The name, type and shape of each tensor that [`Recipe::collate`] would make.
    pub fn layout(
        &self,
        items: &[impl Borrow<Patches>],
        padding: Padding,
    ) -> Result<Vec<TensorLayout>, Error> {
        Ok(Batch::of(self, &borrowed(items), padding)?.layouts)
    }

    /// Collates into the caller's memory: one buffer per tensor of [`Recipe::layout`], in its
    /// order and of its [`TensorLayout::byte_len`]. Every byte is written, padding included, so
    /// buffers can be reused. They need no alignment.
    pub fn collate_into(
        &self,
        items: &[impl Borrow<Patches>],
        padding: Padding,
        buffers: &mut [&mut [u8]],
    ) -> Result<(), Error> {
        let items = borrowed(items);
        Batch::of(self, &items, padding)?.fill(&items, buffers)
    }
}

/// All the pictures of the items.
fn borrowed(items: &[impl Borrow<Patches>]) -> Vec<&Patches> {
    items.iter().flat_map(|item| item.borrow().each_picture()).collect()
}
