//! A batch of tensors: what a worker makes of its items, and what the consumer adds.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::{Answers, Span, Targets};
use crate::run::{Collate, Delivery, Spares, lock};
use crate::schedule::filled;
use crate::{
    Batch, Error, Failure, Fields, Filled, Info, Loaded, Mixed, Padding, Recipe, Sample, Step,
    Tensors,
};

/// The most notes that a loader keeps and logs. They are of kinds of trouble, and so are few.
const MAX_NOTES: usize = 200;

/// The samples that loaded, as a model takes them, and those that did not.
///
/// Without the option `full_batches`, a batch can be short, or empty.
#[derive(Debug)]
#[non_exhaustive]
pub struct TensorBatch {
    /// The model's inputs. Once they are dropped, a later batch uses their memory.
    pub tensors: Filled<Tensors>,
    /// What the model should answer: `labels`, as `i64`, if the samples have classes. Under
    /// `mixup`, `cutmix` or `label_smoothing` it is a row of `f32` weights for each sample. Boxes
    /// and masks come as [`Recipe::targets`] gives them.
    pub targets: Tensors,
    /// Each sample's name.
    pub keys: Vec<String>,
    /// What travels with each picture: its label, caption or boxes.
    pub fields: Vec<Fields>,
    /// How many pictures each sample has. In the tensors they stand one after the other.
    pub picture_counts: Vec<usize>,
    /// How many places each sample's pictures take in a language model's text: see [`Info::placeholders`].
    pub token_counts: Vec<usize>,
    /// With `pack_tokens`, where each sample lies in the batch's rows. They are in that order.
    pub spans: Vec<Span>,
    /// Each sample's bytes that the option `parts` names.
    pub parts: Vec<BTreeMap<String, Vec<u8>>>,
    /// Whether each sample only fills a place, and comes in its own place too. Leave these out of a score.
    pub repeats: Vec<bool>,
    /// What was done to each picture, and so the way back to it.
    pub infos: Vec<Info>,
    /// For each sample and each of its views, every step from the upright picture to its bytes.
    pub steps: Vec<Vec<Vec<Step>>>,
    /// What each sample was then mixed with, under `mixup` or `cutmix`.
    pub mixes: Vec<Mixed>,
    /// Each sample's place in the dataset or, in a stream, among the few shards that are open.
    pub indices: Vec<u64>,
    /// The samples that did not load, and why.
    pub errors: Vec<Failure>,
    /// The index of each error's sample.
    pub failed: Vec<u64>,
    /// The epoch, counted from 0.
    pub epoch: u64,
    /// The batch's place in this rank's epoch, from 0.
    pub number: u64,
    /// What was left out or changed, and no earlier batch has said. It is logged too.
    pub notes: Vec<String>,
}

/// A loader's notes so far, and how many of them its batches have carried.
#[derive(Clone, Default)]
pub(super) struct Notes(Arc<Mutex<(Vec<String>, usize)>>);

impl Notes {
    pub(super) fn add<'a>(&self, notes: impl IntoIterator<Item = &'a String>) {
        let (known, _) = &mut *lock(&self.0);
        for note in notes {
            if known.len() < MAX_NOTES && !known.contains(note) {
                log::warn!(target: "patchfeed", "{note}");
                known.push(note.clone());
            }
        }
    }

    fn take(&self) -> Vec<String> {
        let (known, carried) = &mut *lock(&self.0);
        known[std::mem::replace(carried, known.len())..].into()
    }
}

struct Collated {
    tensors: Result<Filled<Tensors>, Error>,
    marked: Result<Answers, Error>,
    fields: Vec<Fields>,
    parts: Vec<BTreeMap<String, Vec<u8>>>,
    infos: Vec<Info>,
    steps: Vec<Vec<Vec<Step>>>,
    notes: Vec<String>,
}

/// Repeats `list` until it has `size` entries.
fn fill<T: Clone>(mut list: Vec<T>, size: usize) -> Vec<T> {
    filled(list.len(), size).skip(list.len()).for_each(|at| list.push(list[at].clone()));
    list
}

/// What a worker does with a batch's items, which it repeats up to `size`.
pub(super) fn collate(recipe: Recipe, padding: Padding, size: usize) -> Collate<Loaded> {
    let spares = Spares::new();
    Collate::new(move |items: Vec<Loaded>| {
        let mut tensors = spares.lend(Tensors::default);
        let pictures = fill(items.iter().map(|item| &item.patches).collect(), size);
        let tensors = recipe.collate_over(&pictures, padding, &mut tensors).map(|()| tensors);
        let marks = Vec::from_iter(pictures.iter().map(|it| (it.info(), it.marks())));
        let marked = Answers::of_marks(recipe.rules(), &marks);
        let infos = pictures.iter().map(|picture| picture.info().clone()).collect();
        let steps = pictures.iter().map(|picture| picture.steps()).collect();
        let (fields, parts, notes): (_, _, Vec<_>) =
            items.into_iter().map(|it| (it.fields, it.parts, it.notes)).collect();
        let (fields, parts) = (fill(fields, size), fill(parts, size));
        Collated { tensors, marked, fields, parts, infos, steps, notes: notes.concat() }
    })
}

/// What the consumer does with a batch that [`collate`] made.
pub(super) fn finish(
    batch: Delivery<Sample, Loaded>,
    size: usize,
    row_tokens: u32,
    targets: &mut Targets,
    told: &Notes,
) -> Result<TensorBatch, Error> {
    let own = batch.loaded();
    let Batch { keys, indices, items, errors, failed, epoch, number, .. } = batch;
    let Collated { tensors, marked, fields, parts, infos, steps, notes } = items.into_collated();
    told.add(&notes);
    let mixes = Mixed::of_batch(&Vec::from_iter(&infos));
    let answers = targets.of_batch(marked?, &fields, &mixes)?;
    told.add(&answers.note);
    Ok(TensorBatch {
        tensors: tensors?,
        targets: answers.tensors,
        keys: fill(keys.iter().map(Sample::key).collect(), size),
        repeats: (0..fields.len()).map(|place| place >= own).collect(),
        fields,
        picture_counts: infos.iter().map(|info| info.each_picture().len()).collect(),
        token_counts: infos.iter().map(|info| info.placeholders).collect(),
        spans: Span::lay_out(keys.iter().filter_map(|key| key.length), row_tokens),
        parts,
        infos,
        steps,
        mixes,
        indices: fill(indices, size),
        errors,
        failed,
        epoch,
        number,
        notes: told.take(),
    })
}
