//! Memory that NumPy views, and so keeps alive, without a copy.

use std::any::Any;
use std::mem::replace;

use patchfeed::run::Filled;
use patchfeed::{Array, DType, Tensors};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::fork::Unforked;

pub type Named = Vec<(String, Tensor)>;

pub fn own(tensors: Tensors) -> Named {
    tensors.into_iter().map(|(name, array)| (name, array.into())).collect()
}

/// The largest tensor goes back to its loader once Python drops it. The others get memory of their
/// own, so that keeping a small one does not keep its whole batch.
pub fn lend(mut filled: Filled<Tensors>) -> Named {
    let sizes = filled.iter().map(|(_, array)| array.bytes().len());
    let largest = sizes.enumerate().max_by_key(|(_, bytes)| *bytes).map(|(index, _)| index);
    let take = |(index, (name, array)): (usize, (&str, &mut Array))| match Some(index) == largest {
        true => (name.to_owned(), Tensor::over(array)),
        false => (name.to_owned(), replace(array, Array::zeros(DType::U8, vec![0])).into()),
    };
    let mut tensors = Vec::from_iter(filled.iter_mut().enumerate().map(take));
    if let Some(index) = largest {
        tensors[index].1._owner = Box::new(Unforked::new(filled));
    }
    tensors
}

/// What `numpy.asarray` takes. Rust does not touch its elements while it lives.
#[pyclass(frozen, module = "patchfeed._patchfeed")]
pub struct Tensor {
    dtype: DType,
    shape: Vec<usize>,
    /// On the heap, so it stays the same when its owner moves.
    address: usize,
    _owner: Box<dyn Any + Send + Sync>,
}

impl Tensor {
    /// It has yet to be given the array's owner.
    fn over(array: &mut Array) -> Self {
        let address = array.bytes_mut().as_mut_ptr().expose_provenance();
        Self { dtype: array.dtype(), shape: array.shape().into(), address, _owner: Box::new(()) }
    }

    /// `owner` must keep the array, untouched, until it is dropped.
    pub fn held_by<T: Any + Send + Sync>(mut array: Array, owner: impl FnOnce(Array) -> T) -> Self {
        let tensor = Self::over(&mut array);
        Self { _owner: Box::new(owner(array)), ..tensor }
    }
}

impl From<Array> for Tensor {
    fn from(array: Array) -> Self {
        Self::held_by(array, |array| array)
    }
}

#[pymethods]
impl Tensor {
    /// NumPy's name for the type.
    #[getter]
    fn dtype(&self) -> String {
        self.dtype.to_string()
    }

    /// The elements as unsigned integers of their size, since NumPy itself lacks bfloat16.
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("shape", PyTuple::new(py, &self.shape)?)?;
        interface.set_item("typestr", format!("<u{}", self.dtype.size()))?;
        interface.set_item("data", (self.address, false))?;
        Ok(interface)
    }
}
