//! Collates a batch piece by piece, into buffers that are used again.
//!
//! Where an item's bytes do not depend on the rest of its batch, it is collated as it arrives and
//! then freed. Its memory is reused while still in the cache, and no batch is ever held whole.

use patchfeed::{Content, Error, Failure, Fault, Layout, Padding, Patches, Recipe};
use patchfeed::{Size, Stage, TensorLayout};

use crate::job::Outcome;

pub struct Collator {
    recipe: Recipe,
    padding: Padding,
    /// Whether items must wait for the longest of their batch.
    waits: bool,
    waiting: Vec<Patches>,
    sizes: Vec<Size>,
    buffers: Vec<Vec<u8>>,
}

/// The next bytes of each tensor, in the recipe's order.
pub type Pieces<'a> = Vec<&'a [u8]>;

impl Collator {
    pub fn new(recipe: &Recipe, padding: Padding) -> Result<Self, Error> {
        let rules = recipe.rules();
        let padded = matches!(rules.layout, Layout::Patches { .. });
        if padding == Padding::Longest && !padded {
            let name = &rules.name;
            return Err(Error::Invalid(format!("--pad does not apply: {name} has no padding")));
        }
        Ok(Self {
            recipe: recipe.clone(),
            padding,
            waits: padded && (padding == Padding::Longest || rules.budget().is_none()),
            waiting: Vec::new(),
            sizes: Vec::new(),
            buffers: vec![Vec::new(); rules.tensors.len()],
        })
    }

    /// Which of the tensors holds the pixels, and so nearly all of the bytes.
    pub fn pixels(&self) -> usize {
        let tensors = &self.recipe.rules().tensors;
        tensors.iter().position(|tensor| tensor.holds == Content::Pixels).unwrap_or(0)
    }

    /// Fails an item that cannot join the batch, as a whole picture of another size cannot.
    pub fn admit(&self, outcome: Outcome) -> Outcome {
        let (key, item) = outcome?;
        let sizes =
            Vec::from_iter(self.sizes.first().copied().into_iter().chain([item.patches.size()]));
        match self.recipe.layout_for_sizes(&sizes, self.padding) {
            Ok(_) => Ok((key, item)),
            Err(error) => Err(Failure::new(key, Fault::new(Stage::Resize, error))),
        }
    }

    /// Adds an item, and returns the pieces that are ready: none, if it has to wait.
    pub fn push(&mut self, item: Patches) -> Result<Pieces<'_>, Error> {
        self.sizes.push(item.size());
        self.waiting.push(item);
        if self.waits { Ok(Vec::new()) } else { self.collate() }
    }

    /// Ends the batch, and returns its tensors' layout and their last pieces.
    pub fn finish(&mut self) -> Result<(Vec<TensorLayout>, Pieces<'_>), Error> {
        let layout = self.recipe.layout_for_sizes(&self.sizes, self.padding)?;
        self.sizes.clear();
        Ok((layout, self.collate()?))
    }

    fn collate(&mut self) -> Result<Pieces<'_>, Error> {
        let layout = self.recipe.layout(&self.waiting, self.padding)?;
        let mut pieces = Vec::new();
        for (buffer, tensor) in self.buffers.iter_mut().zip(&layout) {
            if buffer.len() < tensor.byte_len() {
                *buffer = vec![0; tensor.byte_len()];
            }
            pieces.push(&mut buffer[..tensor.byte_len()]);
        }
        self.recipe.collate_into(&self.waiting, self.padding, &mut pieces)?;
        self.waiting.clear();
        Ok(pieces.into_iter().map(|piece| &*piece).collect())
    }
}
