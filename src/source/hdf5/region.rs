//! Boxes of elements in an array of any rank, and their places in row-major memory.

use std::iter;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A box of elements. With no axes, it is one element.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Region {
    pub start: Vec<usize>,
    pub shape: Vec<usize>,
}

impl Region {
    pub fn whole(shape: &[usize]) -> Self {
        Self { start: vec![0; shape.len()], shape: shape.to_vec() }
    }

    /// The bytes that its elements take, or `u64::MAX` if that overflows.
    pub fn bytes(&self, item_bytes: usize) -> u64 {
        self.shape.iter().fold(item_bytes as u64, |bytes, &len| bytes.saturating_mul(len as u64))
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    pub fn contains(&self, inner: &Self) -> bool {
        let rank = self.shape.len();
        (inner.start.len(), inner.shape.len()) == (rank, rank)
            && (0..rank).all(|a| self.start[a] <= inner.start[a] && inner.end(a) <= self.end(a))
    }

    /// Whether some element is in both regions.
    pub fn touches(&self, other: &Self) -> bool {
        let rank = self.shape.len();
        other.shape.len() == rank
            && (0..rank).all(|a| self.start[a] < other.end(a) && other.start[a] < self.end(a))
    }

    /// From its first element to its last, counted through an array of this `shape`.
    pub fn span(&self, shape: &[usize]) -> Range<u64> {
        let place = |index: &dyn Fn(usize) -> usize| {
            shape.iter().enumerate().fold(0_u64, |place, (axis, &len)| {
                place.saturating_mul(len as u64).saturating_add(index(axis) as u64)
            })
        };
        place(&|axis| self.start[axis])..place(&|axis| self.end(axis) - 1).saturating_add(1)
    }

    /// The elements in both regions, which must overlap.
    pub fn overlap(&self, other: &Self) -> Self {
        let (start, shape) = (0..self.shape.len())
            .map(|axis| {
                let start = self.start[axis].max(other.start[axis]);
                (start, self.end(axis).min(other.end(axis)) - start)
            })
            .unzip();
        Self { start, shape }
    }

    /// The cells that this region touches, on a grid of `tile`s from the origin, in row-major order.
    pub fn tiles(&self, tile: &[usize]) -> impl Iterator<Item = Self> {
        let first = move |axis: usize| self.start[axis] - self.start[axis] % tile[axis];
        let start = (0..tile.len()).map(first).collect();
        let cell = (!self.is_empty()).then(|| Self { start, shape: tile.to_vec() });
        iter::successors(cell, move |cell| {
            let axis = (0..tile.len()).rfind(|&axis| cell.end(axis) < self.end(axis))?;
            let mut next = cell.clone();
            next.start[axis] += tile[axis];
            (axis + 1..tile.len()).for_each(|inner| next.start[inner] = first(inner));
            Some(next)
        })
    }

    /// Where this region's elements lie in the memory of two regions that contain it.
    ///
    /// Returns the length of the runs that are unbroken in both, and each run's two offsets.
    pub fn runs(&self, outer: [&Self; 2]) -> (usize, impl Iterator<Item = [usize; 2]>) {
        let (mut run, mut unbroken) = (1, true);
        let (mut offsets, mut strides) = ([0; 2], [1; 2]);
        // Innermost first: (index, length, strides).
        let mut loops = Vec::new();
        for (axis, &len) in self.shape.iter().enumerate().rev() {
            if unbroken {
                run *= len;
                unbroken = outer.iter().all(|outer| outer.shape[axis] == len);
            } else if len > 1 {
                loops.push((0, len, strides));
            }
            for side in 0..2 {
                offsets[side] += (self.start[axis] - outer[side].start[axis]) * strides[side];
                strides[side] *= outer[side].shape[axis];
            }
        }
        let runs =
            iter::successors((!self.is_empty()).then_some(offsets), move |&[mut a, mut b]| {
                for (index, len, [step_a, step_b]) in &mut loops {
                    if *index + 1 < *len {
                        *index += 1;
                        return Some([a + *step_a, b + *step_b]);
                    }
                    (a, b, *index) = (a - *index * *step_a, b - *index * *step_b, 0);
                }
                None
            });
        (run, runs)
    }

    /// Copies this region's elements between the memories of two regions that contain it.
    pub fn copy(&self, from: (&Self, &[u8]), to: (&Self, &mut [u8]), item_bytes: usize) {
        let (run, runs) = self.runs([from.0, to.0]);
        let len = run * item_bytes;
        for [source, target] in runs {
            to.1[target * item_bytes..][..len]
                .copy_from_slice(&from.1[source * item_bytes..][..len]);
        }
    }

    fn end(&self, axis: usize) -> usize {
        self.start[axis].saturating_add(self.shape[axis])
    }
}
