//! The memory of tensors that Python has dropped, for a later call. Fresh memory takes longer to
//! get from the system than to fill.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use patchfeed::patch::TensorLayout;
use patchfeed::{Array, Tensors};

use crate::fork::Unforked;
use crate::tensor::{Named, Tensor};
use crate::wait::lock;

/// The most that one `Preprocessor` keeps.
const MAX_BYTES: usize = 256 << 20;
/// The allocator itself keeps smaller blocks.
const MIN_BYTES: usize = 64 << 10;

/// The latest comes first.
type Shelf = Mutex<VecDeque<Array>>;

#[derive(Clone, Default)]
pub struct Spares(Arc<Shelf>);

impl Spares {
    /// An array whose elements are yet to be written. It has at most twice the memory that it needs,
    /// since the caller may keep it.
    pub fn take(&self, layout: &TensorLayout) -> Array {
        let (len, mut shelf) = (layout.byte_len(), lock(&self.0));
        let find =
            |least, most| shelf.iter().position(|it| (least..=most).contains(&it.capacity()));
        // One that is a little too small is freed, as its successor will serve in its place.
        let found = find(len, len.saturating_mul(2)).or_else(|| find(len / 2, len));
        let spare = found.and_then(|at| shelf.remove(at));
        drop(shelf);
        match spare {
            Some(spare) => spare.reused(layout.dtype, layout.shape.clone()),
            None => Array::zeros(layout.dtype, layout.shape.clone()),
        }
    }

    /// Each tensor's memory comes back once nothing in Python refers to it.
    pub fn lend(&self, tensors: Tensors) -> Named {
        let lend = |array: Array| match (MIN_BYTES..=MAX_BYTES).contains(&array.capacity()) {
            true => Tensor::held_by(array, |array| {
                Unforked::new(Loan(Some(array), Arc::downgrade(&self.0)))
            }),
            false => array.into(),
        };
        tensors.into_iter().map(|(name, array)| (name, lend(array))).collect()
    }
}

/// The array is there until this is dropped.
struct Loan(Option<Array>, Weak<Shelf>);

impl Drop for Loan {
    fn drop(&mut self) {
        let (Some(array), Some(shelf)) = (self.0.take(), self.1.upgrade()) else { return };
        let (mut shelf, mut bytes) = (lock(&shelf), 0);
        shelf.push_front(array);
        let kept = shelf.iter().take_while(|array| {
            bytes += array.capacity();
            bytes <= MAX_BYTES
        });
        let kept = kept.count();
        shelf.truncate(kept);
    }
}
