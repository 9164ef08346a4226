//! A batch's tensors, and each item's place in them.

use super::describe::{Subject, fill_with_ones};
use super::shape::{Extent, byte_len};
use super::{Patches, Sink, TensorLayout, Tensors, patchify};
use crate::{Array, Content, Error, Info, Output, Padding, Recipe, RecipeRules};

/// The tensors that some items are known to fit.
pub(super) struct Batch<'a> {
    rules: &'a RecipeRules,
    extent: Extent,
    pub(super) layouts: Vec<TensorLayout>,
}

impl<'a> Batch<'a> {
    pub(super) fn of(
        recipe: &'a Recipe,
        items: &[&Patches],
        padding: Padding,
    ) -> Result<Self, Error> {
        (0..).zip(items).try_for_each(|(index, item)| item.check_recipe(recipe, index))?;
        Self::new(recipe, &Vec::from_iter(items.iter().map(|item| item.info())), padding)
    }

    pub(super) fn new(
        recipe: &'a Recipe,
        infos: &[&Info],
        padding: Padding,
    ) -> Result<Self, Error> {
        let joined = infos.iter().try_for_each(|info| recipe.joins(infos[0], info));
        joined.map_err(|fault| Error::Invalid(fault.message))?;
        let (rules, extent) = (recipe.rules(), Extent::of(recipe.rules(), infos, padding));
        let layout = |output: &Output| {
            let (name, dtype) = (output.name.clone(), rules.dtype_of(output));
            let mut shape = extent.share(rules, output, None);
            if rules.lies_end_to_end(output.holds) {
                let lengths = infos.iter().map(|info| extent.share(rules, output, Some(info))[0]);
                shape[0] = lengths.fold(0, u64::saturating_add);
            } else {
                shape.insert(0, infos.len() as u64);
            }
            if byte_len(dtype, &shape) > isize::MAX as u64 {
                let why = format!("the tensor {name} would not fit in memory; use smaller batches");
                return Err(Error::Invalid(why));
            }
            Ok(TensorLayout { name, dtype, shape: shape.iter().map(|&n| n as usize).collect() })
        };
        let layouts = rules.tensors.iter().map(layout).collect::<Result<_, _>>()?;
        Ok(Self { rules, extent, layouts })
    }

    /// The same for a batch of one, with no axis for the batch.
    pub(super) fn alone(mut self) -> Self {
        for (layout, output) in self.layouts.iter_mut().zip(&self.rules.tensors) {
            if !self.rules.lies_end_to_end(output.holds) {
                layout.shape.remove(0);
            }
        }
        self
    }

    pub(super) fn tensors(&self, items: &[&Patches]) -> Tensors {
        let tensor = |(output, layout): (&Output, &TensorLayout)| {
            let mut array = Array::zeros(layout.dtype, layout.shape.clone());
            self.write(output, items, array.bytes_mut(), |_zeros| ());
            (layout.name.clone(), array)
        };
        Tensors(self.rules.tensors.iter().zip(&self.layouts).map(tensor).collect())
    }

    pub(super) fn fill(&self, items: &[&Patches], buffers: &mut [&mut [u8]]) -> Result<(), Error> {
        let layouts = &self.layouts;
        if buffers.len() != layouts.len() {
            let (given, needed) = (buffers.len(), layouts.len());
            return Err(Error::Invalid(format!("{given} buffers were given for {needed} tensors")));
        }
        for (buffer, layout) in buffers.iter().zip(layouts) {
            let (name, given, needed) = (&layout.name, buffer.len(), layout.byte_len());
            if given != needed {
                let why = format!("the buffer for {name} has {given} bytes, and needs {needed}");
                return Err(Error::Invalid(why));
            }
        }
        for (buffer, output) in buffers.iter_mut().zip(&self.rules.tensors) {
            self.write(output, items, buffer, |padding| padding.fill(0));
        }
        Ok(())
    }

    /// Gives `sink` one item's share of each tensor, by way of `buffer`.
    pub(super) fn send(
        &self,
        item: &Patches,
        buffer: &mut Vec<u8>,
        sink: Sink<'_>,
    ) -> Result<(), Error> {
        for (index, output) in self.rules.tensors.iter().enumerate() {
            let len = self.share(output, item);
            if buffer.len() < len {
                *buffer = vec![0; len];
            }
            self.write(output, &[item], &mut buffer[..len], |padding| padding.fill(0));
            sink(index, &buffer[..len])?;
        }
        Ok(())
    }

    /// The bytes that `item` takes in a tensor, with its padding.
    fn share(&self, output: &Output, item: &Patches) -> usize {
        let shape = self.extent.share(self.rules, output, Some(item.info()));
        byte_len(self.rules.dtype_of(output), &shape) as usize
    }

    /// Writes one tensor, and hands `zero` each stretch of padding that must be zeros.
    fn write(
        &self,
        output: &Output,
        items: &[&Patches],
        mut buffer: &mut [u8],
        zero: fn(&mut [u8]),
    ) {
        let (rules, dtype, holds) = (self.rules, self.rules.dtype_of(output), output.holds);
        let part = byte_len(dtype, &self.extent.part(rules, holds)) as usize;
        let pad = |rest: &mut [u8]| {
            if holds == Content::Positions { rest.fill(0xff) } else { zero(rest) }
        };
        for item in items {
            let (info, (mut share, rest)) =
                (item.info(), buffer.split_at_mut(self.share(output, item)));
            buffer = rest;
            for tile in info.inputs().take(if holds.is_per_tile() { usize::MAX } else { 1 }) {
                let out;
                (out, share) = share.split_at_mut(part.min(share.len()));
                pad(match holds {
                    Content::Pixels => patchify::write(item, tile, self.extent.size, out),
                    _ => Subject { rules, info, tile, dtype }.write(holds, self.extent.size, out),
                });
            }
            // A mask of patches counts the empty tiles that pad a batch as shown.
            if holds == Content::PatchMask { fill_with_ones(share, dtype) } else { pad(share) }
        }
    }
}
