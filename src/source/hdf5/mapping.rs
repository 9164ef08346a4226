//! What a virtual dataset declares: which of its elements come from which elements of a source.

use hdf5::plist::DatasetCreate;
use hdf5::{Dataspace, Result};

use super::ffi::{self, Stride};
use super::region::Region;

/// The most sources that one numbered name, such as `part%b.h5`, may stand for.
const MAX_NUMBERED_SOURCES: usize = 100_000;

/// A dataset in a file, as a virtual dataset spells them. The file `.` is its own.
#[derive(Clone, PartialEq)]
pub(super) struct SourceName {
    pub file: String,
    pub dataset: String,
}

pub(super) struct Mapping {
    pub source: SourceName,
    /// The virtual dataset's elements, and the box around them.
    pub here: Dataspace,
    pub bounds: Region,
    /// The source's elements, in the same order; `None` for all of them.
    pub there: Option<Dataspace>,
}

#[derive(Default)]
pub(super) struct Mappings {
    pub filled: Vec<Mapping>,
    /// Sources that would lengthen the dataset, and gave it nothing. They may be empty, or missing.
    pub idle: Vec<SourceName>,
}

impl Mappings {
    /// The mappings of the dataset whose space is `whole`, with the endless ones cut to it.
    pub fn read(properties: &DatasetCreate, whole: &Dataspace) -> Result<Self> {
        let mut mappings = Self::default();
        for index in 0..ffi::mapping_count(properties)? {
            let ([file, dataset], [here, there]) = ffi::mapping(properties, index)?;
            let there = (!ffi::selects_all(&there)).then_some(there);
            let here = if ffi::selects_all(&here) { whole.copy() } else { here };
            mappings.add(&SourceName { file, dataset }, here, there, &whole.shape())?;
        }
        Ok(mappings)
    }

    fn add(
        &mut self,
        name: &SourceName,
        here: Dataspace,
        there: Option<Dataspace>,
        shape: &[usize],
    ) -> Result<()> {
        let Some(here) = Endless::of(&here)? else {
            return self.push(name.numbered(0), here, there);
        };
        let len = here.len_before(*shape.get(here.axis).ok_or("a mapping has too many axes")?);
        if len == 0 {
            self.idle.push(name.numbered(0));
            return Ok(());
        }
        if let Some(there) = there.as_ref().map(Endless::of).transpose()?.flatten() {
            return self.push(name.numbered(0), here.first(len)?, Some(there.first(len)?));
        }
        // Each block comes from a source of its own.
        let blocks = len.div_ceil(here.strides[here.axis].block);
        if blocks > MAX_NUMBERED_SOURCES {
            let most = MAX_NUMBERED_SOURCES;
            return Err(
                format!("it has {blocks} numbered sources, over the limit of {most}").into()
            );
        }
        (0..blocks).try_for_each(|n| self.push(name.numbered(n), here.block(n)?, there.clone()))
    }

    fn push(
        &mut self,
        source: SourceName,
        here: Dataspace,
        there: Option<Dataspace>,
    ) -> Result<()> {
        if here.selection_size() > 0 {
            self.filled.push(Mapping { source, bounds: ffi::bounds(&here)?, here, there });
        }
        Ok(())
    }
}

impl SourceName {
    /// The name with `%b` as `number`, and `%%` as `%`.
    fn numbered(&self, number: usize) -> Self {
        let fill = |name: &str| {
            let parts = name.split("%%").map(|part| part.replace("%b", &number.to_string()));
            Vec::from_iter(parts).join("%")
        };
        Self { file: fill(&self.file), dataset: fill(&self.dataset) }
    }
}

/// A selection that repeats without end along one axis.
struct Endless {
    strides: Vec<Stride>,
    axis: usize,
}

impl Endless {
    fn of(space: &Dataspace) -> Result<Option<Self>> {
        let mut strides = ffi::strides(space)?;
        let is_endless = |it: &Stride| it.count == usize::MAX || it.block == usize::MAX;
        let Some(axis) = strides.iter().position(is_endless) else { return Ok(None) };
        let along = &mut strides[axis];
        if along.block == usize::MAX {
            (along.step, along.block) = (1, 1);
        }
        if !(1..=along.step).contains(&along.block) {
            return Err("a mapping's blocks overlap".into());
        }
        Ok(Some(Self { strides, axis }))
    }

    /// How many indices below `end` it selects along its axis.
    fn len_before(&self, end: usize) -> usize {
        let Stride { start, step, block, .. } = self.strides[self.axis];
        let room = end.saturating_sub(start);
        room / step * block + (room % step).min(block)
    }

    /// Its first `len` indices along its axis.
    fn first(&self, len: usize) -> Result<Dataspace> {
        let along = self.strides[self.axis];
        let whole = Stride { count: len / along.block, ..along };
        let rest = Stride { block: len % along.block, ..self.nth(whole.count) };
        ffi::union([whole, rest].map(|along| self.with(along)))
    }

    fn block(&self, number: usize) -> Result<Dataspace> {
        ffi::union([self.with(self.nth(number))])
    }

    fn nth(&self, number: usize) -> Stride {
        let along = self.strides[self.axis];
        let start = along.start.saturating_add(number.saturating_mul(along.step));
        Stride { start, count: 1, ..along }
    }

    fn with(&self, along: Stride) -> Vec<Stride> {
        let mut strides = self.strides.clone();
        strides[self.axis] = along;
        strides
    }
}
