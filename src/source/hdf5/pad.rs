//! Collates arrays of different lengths.

use std::borrow::Borrow;

use super::region::Region;
use crate::{Array, DType, Error};

/// A batch of arrays, padded with zeros to one length.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Padded {
    /// The arrays, under a new first axis.
    pub values: Array,
    /// `bool [batch, length]`: true where there is data.
    pub mask: Array,
    /// Each array's own length.
    pub lengths: Vec<usize>,
}

/// Stacks arrays that differ only along `axis`, padding each to the longest.
///
/// ```
/// use patchfeed::{Array, hdf5};
///
/// let short = Array::from_slice([1, 2], &[1, 2])?;
/// let long = Array::from_slice([2, 2], &[3, 4, 5, 6])?;
/// let batch = hdf5::pad(&[short, long], 0)?;
/// assert_eq!(batch.values.as_slice::<i32>()?, [1, 2, 0, 0, 3, 4, 5, 6]);
/// assert_eq!(batch.mask.as_slice::<bool>()?, [true, false, true, true]);
/// # Ok::<(), patchfeed::Error>(())
/// ```
pub fn pad(arrays: &[impl Borrow<Array>], axis: usize) -> Result<Padded, Error> {
    let lengths = arrays.iter().filter_map(|array| array.borrow().shape().get(axis).copied());
    pad_to(arrays, axis, lengths.max().unwrap_or(0))
}

/// As [`pad`], to a fixed `length`. A longer array is an error.
pub fn pad_to(arrays: &[impl Borrow<Array>], axis: usize, length: usize) -> Result<Padded, Error> {
    let refuse = |why: String| Error::Invalid(format!("cannot pad along axis {axis}: {why}"));
    let first = arrays.first().ok_or_else(|| refuse("there is no array".into()))?.borrow();
    let padded_shape = |array: &Array| {
        let mut shape = array.shape().to_vec();
        *shape.get_mut(axis)? = length;
        Some(shape)
    };
    let shape = padded_shape(first).ok_or_else(|| refuse(format!("{first:?} has no such axis")))?;
    let (dtype, mut lengths) = (first.dtype(), Vec::with_capacity(arrays.len()));
    for (index, array) in arrays.iter().map(Borrow::borrow).enumerate() {
        if array.dtype() != dtype || padded_shape(array).as_ref() != Some(&shape) {
            return Err(refuse(format!("item {index} is {array:?}, but item 0 is {first:?}")));
        }
        if array.shape()[axis] > length {
            return Err(refuse(format!("item {index} is {array:?}, longer than {length}")));
        }
        lengths.push(array.shape()[axis]);
    }

    let zeros = |dtype: DType, item: &[usize]| {
        let shape = [&[arrays.len()], item].concat();
        match dtype.byte_len(&shape).map(isize::try_from) {
            Some(Ok(_)) => Ok(Array::zeros(dtype, shape)),
            _ => Err(refuse(format!("{shape:?} is too large"))),
        }
    };
    let (mut values, mut mask) = (zeros(dtype, &shape)?, zeros(DType::Bool, &[length])?);
    let slot = Region::whole(&shape);
    let slot_bytes = values.bytes().len() / arrays.len();
    for (index, array) in arrays.iter().map(Borrow::borrow).enumerate() {
        let (data, to) =
            (Region::whole(array.shape()), &mut values.bytes_mut()[index * slot_bytes..]);
        data.copy((&data, array.bytes()), (&slot, to), dtype.size());
        mask.bytes_mut()[index * length..][..lengths[index]].fill(1);
    }
    Ok(Padded { values, mask, lengths })
}
