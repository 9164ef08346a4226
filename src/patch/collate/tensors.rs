//! Named tensors: owned, borrowed, and as a shape alone.

use std::ops::Index;

use serde::Serialize;

use crate::{Array, DType};

/// A model's inputs, by name, in the recipe's order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tensors(pub(crate) Vec<(String, Array)>);

impl Tensors {
    /// The tensor of this name.
    pub fn get(&self, name: &str) -> Option<&Array> {
        self.iter().find(|(own, _)| *own == name).map(|(_, array)| array)
    }

    /// Each name with its tensor.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Array)> {
        self.0.iter().map(|(name, array)| (name.as_str(), array))
    }

    /// The same, to change or replace.
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = (&str, &mut Array)> {
        self.0.iter_mut().map(|(name, array)| (name.as_str(), array))
    }

    /// The tensors as [`Recipe::pictures`](crate::Recipe::pictures) takes them.
    pub fn views(&self) -> Vec<TensorView<'_>> {
        let view = |(name, array)| TensorView {
            name,
            shape: Array::shape(array),
            bytes: Array::bytes(array),
        };
        self.iter().map(view).collect()
    }
}

impl Index<&str> for Tensors {
    type Output = Array;

    /// Panics if the recipe makes no tensor of this name.
    fn index(&self, name: &str) -> &Array {
        self.get(name).unwrap_or_else(|| panic!("the recipe makes no tensor named {name:?}"))
    }
}

impl FromIterator<(String, Array)> for Tensors {
    fn from_iter<I: IntoIterator<Item = (String, Array)>>(tensors: I) -> Self {
        Self(tensors.into_iter().collect())
    }
}

impl IntoIterator for Tensors {
    type Item = (String, Array);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// A tensor that someone else holds, in the type that its recipe gives it.
#[derive(Clone, Copy, Debug)]
pub struct TensorView<'a> {
    /// Its name in the recipe.
    pub name: &'a str,
    /// The length of each axis.
    pub shape: &'a [usize],
    /// Its little-endian elements, in row-major order.
    pub bytes: &'a [u8],
}

/// A tensor without its elements.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TensorLayout {
    /// Its name in the recipe.
    pub name: String,
    /// The type of its elements.
    pub dtype: DType,
    /// The length of each axis.
    pub shape: Vec<usize>,
}

impl TensorLayout {
    /// The size of its elements, in bytes.
    pub fn byte_len(&self) -> usize {
        self.shape.iter().product::<usize>() * self.dtype.size()
    }
}
