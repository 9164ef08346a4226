//! Collates a batch piece by piece, into a buffer that is used again.

use super::batch::Batch;
use super::{Mixed, Patches, TensorLayout};
use crate::{Content, Error, Fault, Info, Padding, Recipe};

/// Takes a tensor's number, in the recipe's order, and its next bytes.
pub type Sink<'a> = &'a mut dyn FnMut(usize, &[u8]) -> Result<(), Error>;

/// Turns items into batches without ever holding a batch's tensors.
///
/// Where an item's bytes do not depend on the rest of its batch, it is collated as it arrives and
/// then freed. Otherwise it waits, as an 8-bit picture, for [`finish`](Self::finish).
///
/// ```
/// use patchfeed::{Collator, Padding, Preprocessor, Recipe};
///
/// let recipe = Recipe::named("vit")?;
/// let item = Preprocessor::new(recipe.clone()).process(&std::fs::read("samples/balloons.jpg")?)?;
/// let (mut collator, mut written) = (Collator::new(&recipe, Padding::Budget)?, 0);
/// let mut sink = |_tensor, bytes: &[u8]| Ok(written += bytes.len());
/// collator.push(item, &mut sink)?;
/// let layouts = collator.finish(&mut sink)?;
/// assert_eq!(layouts[0].byte_len(), written);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Collator {
    recipe: Recipe,
    padding: Padding,
    /// Every item of the batch so far, and those of them that are not yet written.
    infos: Vec<Info>,
    waiting: Vec<Patches>,
    buffer: Vec<u8>,
}

impl Collator {
    /// Refuses [`Padding::Longest`] for a recipe that has no sequences to pad.
    pub fn new(recipe: &Recipe, padding: Padding) -> Result<Self, Error> {
        if padding == Padding::Longest && !recipe.rules().pads_sequences() {
            let name = &recipe.rules().name;
            let why = format!("pad longest does not apply: {name} has no padding of sequences");
            return Err(Error::Invalid(why));
        }
        let (infos, waiting, buffer) = Default::default();
        Ok(Self { recipe: recipe.clone(), padding, infos, waiting, buffer })
    }

    #[cfg(feature = "threads")]
    pub(crate) fn rules(&self) -> &crate::RecipeRules {
        self.recipe.rules()
    }

    /// The number of the tensor that holds the pixels, and so most of the bytes.
    pub fn pixels(&self) -> usize {
        let tensors = &self.recipe.rules().tensors;
        tensors.iter().position(|tensor| tensor.holds == Content::Pixels).unwrap_or(0)
    }

    /// Whether `item` may join the batch so far: see [`Recipe::joins`].
    pub fn admits(&self, item: &Patches) -> Result<(), Fault> {
        self.infos.first().map_or(Ok(()), |first| self.recipe.joins(first, item.info()))
    }

    /// Adds an item, and gives `sink` the bytes that are ready: none, if the item has to wait.
    pub fn push(&mut self, item: Patches, sink: Sink<'_>) -> Result<(), Error> {
        item.into_pictures().into_iter().try_for_each(|picture| self.push_picture(picture, sink))
    }

    fn push_picture(&mut self, item: Patches, sink: Sink<'_>) -> Result<(), Error> {
        item.check_recipe(&self.recipe, self.infos.len())?;
        self.admits(&item).map_err(|fault| Error::Invalid(fault.message))?;
        self.infos.push(item.info().clone());
        if self.recipe.rules().pads_to_batch(self.padding) {
            self.waiting.push(item);
            return Ok(());
        }
        Batch::new(&self.recipe, &[item.info()], self.padding)?.send(
            &[&item],
            &mut self.buffer,
            sink,
        )
    }

    /// What each item of the batch so far will be mixed with, if the recipe mixes.
    pub fn mixes(&self) -> Vec<Mixed> {
        Mixed::of_batch(&Vec::from_iter(&self.infos))
    }

    /// Ends the batch: gives `sink` the rest of its bytes, and returns its tensors' layouts.
    pub fn finish(&mut self, sink: Sink<'_>) -> Result<Vec<TensorLayout>, Error> {
        let (infos, waiting) = (std::mem::take(&mut self.infos), std::mem::take(&mut self.waiting));
        let batch = Batch::new(&self.recipe, &Vec::from_iter(&infos), self.padding)?;
        batch.send(&Vec::from_iter(&waiting), &mut self.buffer, sink)?;
        Ok(batch.layouts)
    }
}
