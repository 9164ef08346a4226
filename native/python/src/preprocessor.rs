//! One call's pictures to one batch.

use std::sync::Arc;

use patchfeed::patch::{Frame, TensorLayout, samples};
use patchfeed::{Array, DType, Draw, Failure, Location, Padding, Patches, Pool, Tensors};
use pyo3::prelude::*;

use crate::annotations::annotate;
use crate::batch::{Delivery, Report};
use crate::errors::exception;
use crate::fork::Unforked;
use crate::options::Options;
use crate::pictures::{Key, Picture, Pictures};
use crate::recipe::Recipe;
use crate::spares::Spares;
use crate::wait::{block_on, blocking};

/// Tensors up to this size are written on the caller's own thread, where no signal interrupts them.
const MAX_BRIEF_BYTES: usize = 128 << 20;

/// The pool of a `Preprocessor`, in one process.
#[pyclass(frozen, module = "patchfeed._patchfeed")]
pub struct Workers {
    pool: Unforked<Pool<Pictures>>,
    spares: Spares,
}

impl Workers {
    /// The pictures that loaded. With `must_join`, one that cannot share their batch fails.
    fn load(
        &self,
        py: Python<'_>,
        recipe: &Recipe,
        pictures: Vec<Picture>,
        draws: impl IntoIterator<Item = (Draw, Option<Frame>)>,
        must_join: bool,
    ) -> PyResult<(Vec<Patches>, Report)> {
        let key = |(index, (picture, (draw, frame))): (_, (Picture, (Draw, Option<Frame>)))| {
            let name = match (picture.name(), frame) {
                (Some(name), _) => Location::new(name).to_string(),
                (_, Some(frame)) => format!("videos[{}][{}]", draw.index, frame.number),
                _ => format!("images[{index}]"),
            };
            Arc::new(Key { name, picture, recipe: recipe.0.clone(), draw, frame })
        };
        let keys = Vec::from_iter(pictures.into_iter().zip(draws).enumerate().map(key));
        let results = block_on(py, self.pool.get()?.load_async(keys.clone()))?;

        let (mut items, mut report) = (Vec::<Patches>::new(), Report::default());
        for ((index, key), result) in (0..).zip(&keys).zip(results) {
            let first = items.first().filter(|_| must_join);
            let join = |item: Patches| {
                let follows = items.last().map_or(Ok(()), |last| item.info().follows(last.info()));
                let joins = follows.and(first.map_or(Ok(()), |first| item.joins(first)));
                joins.map(|()| item).map_err(|fault| Failure::new(&key.name, fault))
            };
            match result.and_then(join) {
                Ok(item) => {
                    report.picture_counts.push(1);
                    report.token_counts.push(item.info().placeholders);
                    items.push(item);
                    report.keys.push(key.name.clone());
                    report.indices.push(index);
                    report.fields.push(Default::default());
                }
                Err(failure) => {
                    report.errors.push(failure);
                    report.failed.push(index);
                }
            }
        }
        Ok((items, report))
    }
}

#[pymethods]
impl Workers {
    #[new]
    fn start(options: Options<'_>) -> PyResult<Self> {
        Ok(Self { pool: Unforked::new(options.start(Pictures)?), spares: Spares::default() })
    }

    /// A batch of the pictures that load. With the option `as_processor` it is laid out as
    /// transformers does, in samples of these `sizes`, and has no tensors if any picture fails.
    /// With `clips`, the pictures are frames, and each clip's have these numbers.
    fn process(
        &self,
        py: Python<'_>,
        recipe: &Recipe,
        pictures: Vec<Picture>,
        options: Options<'_>,
    ) -> PyResult<Delivery> {
        let as_processor = options.is_on("as_processor")?;
        let sizes = options.get::<Vec<usize>>("sizes")?;
        let padding = options.word("padding")?.unwrap_or(Padding::Budget);
        let seed = options.get("seed")?.unwrap_or(0);
        let rules = recipe.0.settings.recipe.rules();
        let mut draws = Vec::new();
        let mut add = |index, frame| draws.push((Draw { seed, epoch: 0, index }, frame));
        if let Some(clips) = options.get::<Vec<Vec<u32>>>("clips")? {
            for (index, numbers) in (0..).zip(clips) {
                Frame::of(&numbers).into_iter().for_each(|frame| add(index, Some(frame)));
            }
        } else if as_processor {
            let indices = samples::draws(rules, pictures.len(), sizes.as_deref());
            indices.into_iter().for_each(|index| add(index, None));
        } else {
            (0..pictures.len() as u64).for_each(|index| add(index, None));
        }
        let (items, mut report) = self.load(py, recipe, pictures, draws, true)?;
        let (items, targets) =
            annotate(py, recipe, items, options.get("annotations")?, &mut report)?;
        if as_processor && !report.errors.is_empty() {
            return Ok(Delivery::new(Vec::new(), &report, &[]));
        }
        let (ready, spares) = (recipe.0.clone(), self.spares.clone());
        let layouts = ready.settings.recipe.layout(&items, padding).map_err(exception)?;
        let is_brief = layouts.iter().map(TensorLayout::byte_len).sum::<usize>() <= MAX_BRIEF_BYTES;
        let collate = move || {
            let mut tensors =
                Tensors::from_iter(layouts.iter().map(|it| (it.name.clone(), spares.take(it))));
            ready.settings.recipe.collate_over(&items, padding, &mut tensors)?;
            if as_processor && !items.is_empty() {
                let (rules, grids) =
                    (ready.settings.recipe.rules(), ready.settings.key("return_row_col_info"));
                report.lists = samples::group(rules, grids == true, &items, sizes, &mut tensors)?;
            }
            Ok(Delivery::new(
                spares.lend(tensors),
                &report,
                &Vec::from_iter(items.iter().map(Patches::info)),
            )
            .with_targets(targets))
        };
        if is_brief { py.detach(collate).map_err(exception) } else { blocking(py, collate) }
    }

    /// The RGB pixels that `recipe` leaves of each picture that loads, under its key.
    fn decode(
        &self,
        py: Python<'_>,
        recipe: &Recipe,
        pictures: Vec<Picture>,
    ) -> PyResult<Delivery> {
        let (items, report) =
            self.load(py, recipe, pictures, std::iter::repeat(Default::default()), false)?;
        let tensor = |(item, key): (Patches, &String)| {
            let shape = vec![item.size().height as usize, item.size().width as usize, 3];
            let mut array = Array::zeros(DType::U8, shape);
            array.bytes_mut().copy_from_slice(item.pixels());
            (key.clone(), array.into())
        };
        let tensors = py.detach(|| items.into_iter().zip(&report.keys).map(tensor).collect());
        Ok(Delivery::new(tensors, &report, &[]))
    }
}
