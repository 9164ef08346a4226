//! Memory that NumPy views, and so keeps alive, without a copy.

use std::any::Any;

use patchfeed::{DType, Error, Filled, Padding, Patches, Recipe, TensorLayout};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::fork::Unforked;

/// One tensor's elements, aligned for any type.
pub struct Block {
    pub dtype: DType,
    pub shape: Vec<usize>,
    words: Vec<u64>,
}

impl Block {
    pub fn zeros(dtype: DType, shape: Vec<usize>) -> Self {
        Self::over(dtype, shape, Vec::new())
    }

    /// In `words`, as they are, if they are enough.
    fn over(dtype: DType, shape: Vec<usize>, words: Vec<u64>) -> Self {
        let needed = (shape.iter().product::<usize>() * dtype.size()).div_ceil(8);
        Self { dtype, shape, words: if words.len() < needed { vec![0; needed] } else { words } }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        let len = self.shape.iter().product::<usize>() * self.dtype.size();
        &mut bytemuck::cast_slice_mut(&mut self.words)[..len]
    }
}

/// A batch's tensors by name.
#[derive(Default)]
pub struct Stacked(pub Vec<(String, Block)>);

impl Stacked {
    /// Collates `items`, over the memory of an earlier batch.
    pub fn fill(
        &mut self,
        recipe: &Recipe,
        items: &[Patches],
        padding: Padding,
    ) -> Result<(), Error> {
        let mut spares = std::mem::take(&mut self.0).into_iter().map(|(_, block)| block.words);
        for TensorLayout { name, dtype, shape, .. } in recipe.layout(items, padding)? {
            self.0.push((name, Block::over(dtype, shape, spares.next().unwrap_or_default())));
        }
        let mut buffers = Vec::from_iter(self.0.iter_mut().map(|(_, block)| block.bytes()));
        recipe.collate_into(items, padding, &mut buffers)
    }

    pub fn into_tensors(self) -> Vec<(String, Tensor)> {
        self.0.into_iter().map(|(name, block)| (name, block.into())).collect()
    }
}

/// The largest tensor goes back to its loader once Python drops it. The others get memory of their
/// own, so that keeping a small one does not keep its whole batch.
pub fn lend<T: AsMut<Stacked> + Send + Sync + 'static>(
    mut filled: Filled<T>,
) -> Vec<(String, Tensor)> {
    let blocks = &mut filled.as_mut().0;
    let largest = (0..blocks.len()).max_by_key(|&index| blocks[index].1.words.len());
    let mut tensors = Vec::new();
    for (index, (name, Block { dtype, shape, words })) in blocks.iter_mut().enumerate() {
        let address = words.as_mut_ptr().expose_provenance();
        let owner = Box::new((Some(index) != largest).then(|| std::mem::take(words)));
        tensors.push((name.clone(), Tensor::new(*dtype, shape.clone(), address, owner)));
    }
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
    fn new(
        dtype: DType,
        shape: Vec<usize>,
        address: usize,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Self {
        Self { dtype, shape, address, _owner: owner }
    }
}

impl From<Block> for Tensor {
    fn from(Block { dtype, shape, mut words }: Block) -> Self {
        Self::new(dtype, shape, words.as_mut_ptr().expose_provenance(), Box::new(words))
    }
}

impl From<patchfeed::Array> for Tensor {
    fn from(mut array: patchfeed::Array) -> Self {
        let address = array.bytes_mut().as_mut_ptr().expose_provenance();
        Self::new(array.dtype(), array.shape().into(), address, Box::new(array))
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
