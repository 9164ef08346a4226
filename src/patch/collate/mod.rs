//! Items to tensors, and back: cutting into patches, normalising and padding.

mod batch;
mod item;
mod levels;
mod patchify;
mod picture;
mod tensors;

pub(crate) use batch::item_bytes;
pub(crate) use item::Applied;
pub use item::{Info, Patches};
pub use picture::Picture;
pub use tensors::{TensorLayout, TensorView, Tensors};

use std::borrow::Borrow;

use crate::{Error, Padding, Recipe, Size};
use batch::Batch;

impl Recipe {
    /// Joins items that this recipe made into one batch of tensors.
    ///
    /// It fails if another recipe made one of them, or if they are whole pictures of unequal size.
    pub fn collate(
        &self,
        items: &[impl Borrow<Patches>],
        padding: Padding,
    ) -> Result<Tensors, Error> {
        Ok(Batch::new(self, &borrowed(items), padding, true)?.tensors())
    }

    /// The name, type and shape of each tensor that [`Recipe::collate`] would make.
    pub fn layout(
        &self,
        items: &[impl Borrow<Patches>],
        padding: Padding,
    ) -> Result<Vec<TensorLayout>, Error> {
        Ok(Batch::new(self, &borrowed(items), padding, true)?.layouts)
    }

    /// [`Recipe::layout`] from each item's [`Patches::size`] alone.
    pub fn layout_for_sizes(
        &self,
        sizes: &[Size],
        padding: Padding,
    ) -> Result<Vec<TensorLayout>, Error> {
        batch::layout(self.rules(), sizes, padding, true)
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
        Batch::new(self, &borrowed(items), padding, true)?.fill(buffers)
    }
}

fn borrowed(items: &[impl Borrow<Patches>]) -> Vec<&Patches> {
    items.iter().map(Borrow::borrow).collect()
}
