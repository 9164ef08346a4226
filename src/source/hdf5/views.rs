//! `Array` as `ndarray` and `half` see it.

use ndarray::{ArrayView, ArrayViewD, Dimension};

use crate::{Array, DType, Element, Error};

impl Element for half::f16 {
    const DTYPE: DType = DType::F16;
}

impl Array {
    /// An `ndarray` view, without a copy. Fails unless `T` is the array's own type.
    pub fn view<T: Element>(&self) -> Result<ArrayViewD<'_, T>, Error> {
        ArrayViewD::from_shape(self.shape(), self.as_slice()?)
            .map_err(|error| Error::Invalid(format!("cannot view {:?}: {error}", self.shape())))
    }

    /// Copies an `ndarray` view, whatever its strides.
    pub fn from_view<T: Element, D: Dimension>(view: ArrayView<'_, T, D>) -> Self {
        let mut array = Self::zeros(T::DTYPE, view.shape().to_vec());
        for (to, from) in array.bytes_mut().chunks_exact_mut(size_of::<T>()).zip(view) {
            to.copy_from_slice(bytemuck::bytes_of(from));
        }
        array
    }
}
