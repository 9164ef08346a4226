//! A batch's tensors, and each item's place in them.

use std::ops::Range;

use super::clips::Clips;
use super::describe::{Subject, fill_with_ones};
use super::shape::{Extent, byte_len};
use super::{Mixed, Patches, Sink, TensorLayout, Tensors, erase, patchify, strip};
use crate::error::require;
use crate::{Array, Content, Error, Info, Layout, Output, Padding, Recipe, RecipeRules};

/// The tensors that some items are known to fit.
pub(super) struct Batch<'a> {
    rules: &'a RecipeRules,
    /// One for each of `layouts`.
    slots: Vec<Slot<'a>>,
    pub(super) layouts: Vec<TensorLayout>,
    mixes: Vec<Mixed>,
    clips: Clips,
}

/// What a tensor holds: one of the recipe's outputs, for these views of each item.
struct Slot<'a> {
    output: &'a Output,
    views: Range<usize>,
    extent: Extent,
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

    /// Each size of view has all of the recipe's tensors, with a number in their names from the second on.
    pub(super) fn new(
        recipe: &'a Recipe,
        infos: &[&Info],
        padding: Padding,
    ) -> Result<Self, Error> {
        let joined = infos.iter().try_for_each(|info| recipe.joins(infos[0], info));
        let clips = joined.and_then(|()| Clips::of(infos));
        let clips = clips.map_err(|fault| Error::Invalid(fault.message))?;
        let (rules, mixes) = (recipe.rules(), Mixed::of_batch(infos));
        require(
            rules.layout != Layout::Image || clips.are_equally_long(),
            "a clip lacks some of its frames",
        )?;
        let mut batch = Self { rules, slots: Vec::new(), layouts: Vec::new(), mixes, clips };
        let mut views = 0..0;
        for (group, &count) in (1..).zip(rules.view_groups().unwrap_or(&[1])) {
            views = views.end..views.end + count;
            let shown = Vec::from_iter(
                infos.iter().flat_map(|it| it.each_view().skip(views.start).take(count)),
            );
            let extent = Extent::of(rules, &shown, padding);
            for output in &rules.tensors {
                let name = if group == 1 {
                    output.name.clone()
                } else {
                    format!("{}_{group}", output.name)
                };
                let slot = Slot { output, views: views.clone(), extent };
                let (dtype, shape) = (rules.dtype_of(output), batch.shape(&slot, infos));
                if byte_len(dtype, &shape) > isize::MAX as u64 {
                    let why =
                        format!("the tensor {name} would not fit in memory; use smaller batches");
                    return Err(Error::Invalid(why));
                }
                let shape = shape.iter().map(|&n| n as usize).collect();
                batch.layouts.push(TensorLayout { name, dtype, shape });
                batch.slots.push(slot);
            }
        }
        let has_no_tiles = |slot: &mut Slot| {
            slot.output.holds == Content::Tiles
                && batch.layouts.last().is_some_and(|it| it.shape[0] == 0)
        };
        batch.slots.pop_if(has_no_tiles);
        batch.layouts.truncate(batch.slots.len());
        Ok(batch)
    }

    fn shape(&self, slot: &Slot, infos: &[&Info]) -> Vec<u64> {
        let (rules, &Slot { output, ref views, extent }) = (self.rules, slot);
        if let Some(axes) = self.clips.axes(rules, output.holds) {
            return [&axes, &extent.part(rules, output.holds)[..]].concat();
        }
        let mut shape = extent.share(rules, output, None);
        let held = (0..infos.len()).filter(|&at| self.clips.span(rules, output.holds, at) > 0);
        // A strip grows along its last axis, and a whole batch's one number has none.
        let grows =
            if rules.is_shared(output.holds) { shape.len().checked_sub(1) } else { Some(0) };
        if !rules.lies_end_to_end(output.holds) {
            rules.view_groups().inspect(|_| shape.insert(0, views.len() as u64));
            shape.insert(0, held.count() as u64);
        } else if let Some(axis) = grows {
            let shown = held.flat_map(|at| infos[at].each_view().take(views.end).skip(views.start));
            let lengths = shown.map(|info| extent.share(rules, output, Some(info))[axis]);
            shape[axis] = lengths.fold(0, u64::saturating_add);
        }
        shape
    }

    /// The same for a batch of one, with no axis for the batch.
    pub(super) fn alone(mut self) -> Self {
        for (layout, slot) in self.layouts.iter_mut().zip(&self.slots) {
            if !self.rules.lies_end_to_end(slot.output.holds) {
                layout.shape.remove(0);
            }
        }
        self
    }

    pub(super) fn tensors(&self, items: &[&Patches]) -> Tensors {
        let tensor = |(slot, layout): (&Slot, &TensorLayout)| {
            let mut array = Array::zeros(layout.dtype, layout.shape.clone());
            self.write(slot, items, 0..items.len(), array.bytes_mut(), |_zeros| ());
            (layout.name.clone(), array)
        };
        Tensors(self.slots.iter().zip(&self.layouts).map(tensor).collect())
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
        for (buffer, slot) in buffers.iter_mut().zip(&self.slots) {
            self.write(slot, items, 0..items.len(), buffer, |padding| padding.fill(0));
        }
        Ok(())
    }

    /// Gives `sink` each item's share of each tensor in turn, by way of `buffer`. A tensor that has
    /// no shares comes whole, with the first item's.
    pub(super) fn send(
        &self,
        items: &[&Patches],
        buffer: &mut Vec<u8>,
        sink: Sink<'_>,
    ) -> Result<(), Error> {
        for (at, item) in items.iter().enumerate() {
            for (index, slot) in self.slots.iter().enumerate() {
                let (places, len) = match self.rules.is_shared(slot.output.holds) {
                    true if at > 0 => continue,
                    false if self.clips.span(self.rules, slot.output.holds, at) == 0 => continue,
                    true => (0..items.len(), self.layouts[index].byte_len()),
                    false => (at..at + 1, slot.shown(item).map(|it| self.share(slot, it)).sum()),
                };
                if buffer.len() < len {
                    *buffer = vec![0; len];
                }
                self.write(slot, items, places, &mut buffer[..len], |padding| padding.fill(0));
                sink(index, &buffer[..len])?;
            }
        }
        Ok(())
    }

    /// The bytes that one view takes in a tensor, with its padding.
    fn share(&self, slot: &Slot, view: &Patches) -> usize {
        let shape = slot.extent.share(self.rules, slot.output, Some(view.info()));
        byte_len(self.rules.dtype_of(slot.output), &shape) as usize
    }

    /// Writes the items at these `places` to one tensor, and hands `zero` each stretch of padding
    /// that must be zeros.
    fn write(
        &self,
        slot: &Slot,
        items: &[&Patches],
        places: Range<usize>,
        mut buffer: &mut [u8],
        zero: fn(&mut [u8]),
    ) {
        match slot.output.holds {
            Content::BatchOne => return fill_with_ones(buffer, self.rules.dtype_of(slot.output)),
            holds if self.rules.is_shared(holds) => {
                let views = Vec::from_iter(items.iter().flat_map(|item| slot.shown(item)));
                return strip::write(self.rules, &views, buffer);
            }
            _ => {}
        }
        let (mixes, mut theirs) =
            (if slot.output.holds == Content::Pixels { &self.mixes[..] } else { &[] }, Vec::new());
        for at in places {
            let span = self.clips.span(self.rules, slot.output.holds, at);
            let Some(later) = items[at..at + span].get(1..) else { continue };
            for view in slot.shown(items[at]) {
                let share;
                (share, buffer) = buffer.split_at_mut(self.share(slot, view));
                self.write_view(slot, view, later, share, zero);
                if let Some(mixed) = mixes.get(at).filter(|mixed| mixed.kept < 1.0) {
                    // Making the partner's elements again is quicker than fetching them from a large batch.
                    let partner = items[mixed.partner];
                    theirs.resize(self.share(slot, partner), 0);
                    self.write_view(slot, partner, &[], &mut theirs, |_unread| ());
                    mixed.apply(
                        self.rules,
                        [view.info(), partner.info()],
                        slot.extent.size,
                        share,
                        &theirs,
                    );
                }
            }
        }
    }

    /// `later` are the frames that `view` also stands for.
    fn write_view(
        &self,
        slot: &Slot,
        view: &Patches,
        later: &[&Patches],
        mut share: &mut [u8],
        zero: fn(&mut [u8]),
    ) {
        let (rules, info, &Slot { output, extent, .. }) = (self.rules, view.info(), slot);
        let (dtype, holds) = (rules.dtype_of(output), output.holds);
        let part = match holds.is_per_tile() {
            true => byte_len(dtype, &extent.part(rules, holds)) as usize,
            false => share.len(),
        };
        let pad = |rest: &mut [u8]| {
            if holds == Content::Positions { rest.fill(0xff) } else { zero(rest) }
        };
        for tile in info.inputs_in(rules, holds) {
            let out;
            (out, share) = share.split_at_mut(part.min(share.len()));
            if holds == Content::Pixels {
                pad(patchify::write_frames(view, later, tile, extent.size, out));
                erase::last_boxes(rules, info, extent.size, out);
            } else if holds == Content::Tiles {
                patchify::write(view, tile, tile.size, out);
            } else {
                let frames = 1 + later.len() as u32;
                pad(Subject { rules, info, tile, frames, dtype }.write(holds, extent.size, out));
            }
        }
        // A mask of patches counts the empty tiles that pad a batch as shown.
        if holds == Content::PatchMask { fill_with_ones(share, dtype) } else { pad(share) }
    }
}

impl Slot<'_> {
    fn shown<'i>(&self, item: &'i Patches) -> impl Iterator<Item = &'i Patches> + use<'i> {
        item.each_view().skip(self.views.start).take(self.views.len())
    }
}
