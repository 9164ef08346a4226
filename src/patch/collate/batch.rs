//! The shapes of a batch's tensors, and each item's place in them.

use super::{Info, Patches, Sink, TensorLayout, Tensors, levels, patchify};
use crate::{Array, Content, DType, Error, Layout, Output, Padding, Recipe, RecipeRules, Size};

/// The tensors that some items are known to fit.
pub(super) struct Batch<'a> {
    rules: &'a RecipeRules,
    /// The length that sequences are padded to.
    length: u64,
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
        Self::of_sizes(
            recipe.rules(),
            &Vec::from_iter(infos.iter().map(|info| info.crop.size())),
            padding,
        )
    }

    pub(super) fn of_sizes(
        rules: &'a RecipeRules,
        sizes: &[Size],
        padding: Padding,
    ) -> Result<Self, Error> {
        let size = sizes.first().copied().or(rules.fixed_size());
        let size = size.unwrap_or(Size { width: 0, height: 0 });
        if rules.layout == Layout::Image
            && let Some(other) = sizes.iter().find(|&&other| other != size)
        {
            return Err(Error::Invalid(format!(
                "pictures of {size} and {other} cannot share a batch; give the recipe a crop, or use \
                 a batch size of 1"
            )));
        }
        let tokens = sizes.iter().map(|&size| rules.grid(size).tokens());
        let length = match (rules.layout, rules.budget(), padding) {
            (Layout::Packed { .. }, ..) => tokens.fold(0, u64::saturating_add),
            (_, Some(budget), Padding::Budget) => budget.into(),
            _ => tokens.max().unwrap_or(0),
        };
        let layout = |output: &Output| {
            let (name, dtype) = (output.name.clone(), dtype(rules, output));
            let mut shape = item_shape(rules, output.holds, size, length);
            if !is_packed(rules, output) {
                shape.insert(0, sizes.len() as u64);
            }
            if byte_len(dtype, &shape) > isize::MAX as u64 {
                let why = format!("the tensor {name} would not fit in memory; use smaller batches");
                return Err(Error::Invalid(why));
            }
            Ok(TensorLayout { name, dtype, shape: shape.iter().map(|&n| n as usize).collect() })
        };
        Ok(Self {
            rules,
            length,
            layouts: rules.tensors.iter().map(layout).collect::<Result<_, _>>()?,
        })
    }

    /// The same for a batch of one, with no axis for the batch.
    pub(super) fn alone(mut self) -> Self {
        for (layout, output) in self.layouts.iter_mut().zip(&self.rules.tensors) {
            if !is_packed(self.rules, output) {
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
        let length = if is_packed(self.rules, output) { item.grid().tokens() } else { self.length };
        let shape = item_shape(self.rules, output.holds, item.size(), length);
        byte_len(dtype(self.rules, output), &shape) as usize
    }

    /// Writes one tensor, and hands each stretch of padding to `pad`.
    fn write(
        &self,
        output: &Output,
        items: &[&Patches],
        mut buffer: &mut [u8],
        pad: fn(&mut [u8]),
    ) {
        let (rules, dtype) = (self.rules, dtype(self.rules, output));
        let levels = (dtype == DType::F32).then(|| levels::table(rules));
        for item in items {
            let grid = item.grid();
            let shape = item_shape(rules, output.holds, item.size(), grid.tokens());
            let (slot, rest) = buffer.split_at_mut(self.share(output, item));
            let (out, padding) = slot.split_at_mut(byte_len(dtype, &shape) as usize);
            let (rows, columns) = (grid.rows, grid.columns);
            match output.holds {
                Content::Pixels => patchify::write(rules, item, levels.as_ref(), out),
                Content::Coords => {
                    let cells = (0..rows).flat_map(|i| (0..columns).flat_map(move |j| [i, j]));
                    write_integers(cells, dtype, out);
                }
                Content::Valid => write_integers(std::iter::repeat_n(1, item.tokens()), dtype, out),
                Content::Grid => write_integers([rows, columns].into_iter(), dtype, out),
                Content::GridThw => write_integers([1, rows, columns].into_iter(), dtype, out),
            }
            pad(padding);
            buffer = rest;
        }
    }
}

/// The bytes in the tensors of one picture of this size, padded to the budget.
pub(crate) fn item_bytes(rules: &RecipeRules, size: Size) -> u64 {
    let length = match (rules.layout, rules.budget()) {
        (Layout::Patches { .. }, Some(budget)) => budget.into(),
        _ => rules.grid(size).tokens(),
    };
    let bytes = |output: &Output| {
        byte_len(dtype(rules, output), &item_shape(rules, output.holds, size, length))
    };
    rules.tensors.iter().map(bytes).fold(0, u64::saturating_add)
}

pub(super) fn dtype(rules: &RecipeRules, output: &Output) -> DType {
    output.dtype.unwrap_or(rules.pixel_dtype())
}

/// Whether the items lie end to end along the tensor's first axis.
fn is_packed(rules: &RecipeRules, output: &Output) -> bool {
    output.holds == Content::Pixels && matches!(rules.layout, Layout::Packed { .. })
}

pub(super) fn item_shape(rules: &RecipeRules, holds: Content, size: Size, length: u64) -> Vec<u64> {
    let patch = 3 * u64::from(rules.patch_size).pow(2);
    match (holds, rules.layout) {
        (Content::Pixels, Layout::Image) => vec![3, size.height.into(), size.width.into()],
        (Content::Pixels, Layout::Patches { .. }) => vec![length, patch],
        (Content::Pixels, Layout::Packed { temporal_patch_size, .. }) => {
            vec![length, patch * u64::from(temporal_patch_size)]
        }
        (Content::Coords, _) => vec![length, 2],
        (Content::Valid, _) => vec![length],
        (Content::Grid, _) => vec![2],
        (Content::GridThw, _) => vec![3],
    }
}

pub(super) fn byte_len(dtype: DType, shape: &[u64]) -> u64 {
    shape.iter().copied().fold(dtype.size() as u64, u64::saturating_mul)
}

fn write_integers(values: impl Iterator<Item = u32>, dtype: DType, out: &mut [u8]) {
    fn write<const N: usize>(values: impl Iterator<Item = u32>, out: &mut [u8]) {
        let slots = out.as_chunks_mut::<N>().0;
        values.enumerate().for_each(|(index, value)| {
            slots[index].copy_from_slice(&u64::from(value).to_le_bytes()[..N]);
        });
    }
    match dtype.size() {
        1 => write::<1>(values, out),
        2 => write::<2>(values, out),
        4 => write::<4>(values, out),
        _ => write::<8>(values, out),
    }
}
