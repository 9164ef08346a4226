//! Items to tensors, and back: cutting into patches, normalising and padding.

mod batch;
mod collator;
mod describe;
mod item;
pub(super) mod levels;
mod patchify;
mod picture;
pub mod samples;
mod shape;
mod tensors;

pub use collator::{Collator, Sink};
pub use item::Patches;
pub use picture::Picture;
pub(crate) use shape::item_bytes;
pub use tensors::{TensorLayout, TensorView, Tensors};

use std::borrow::Borrow;

use crate::{Array, Error, Fault, Info, Layout, Pad, Padding, Recipe, Stage};
use batch::Batch;

impl Recipe {
    /// Whether an item may join the batch that `first` began. One that may not fails alone, at
    /// [`Stage::Resize`].
    pub fn joins(&self, first: &Info, item: &Info) -> Result<(), Fault> {
        let [size, other] = [first, item].map(|info| info.zeros.grow(info.size()));
        let rules = self.rules();
        let is_padded = rules.pad == Some(Pad::Batch) || rules.tiles.is_some();
        if rules.layout != Layout::Image || is_padded || size == other {
            return Ok(());
        }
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

fn borrowed(items: &[impl Borrow<Patches>]) -> Vec<&Patches> {
    items.iter().map(Borrow::borrow).collect()
}
