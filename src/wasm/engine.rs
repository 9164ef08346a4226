//! One worker's image path: a file's bytes to an 8-bit picture, and such pictures to tensors.

use std::sync::Arc;

use js_sys::{Array, Uint8Array};
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;

use super::{picture, to_json};
use crate::patch::{bundle, fault_of_panic};
use crate::schedule::{Batch, Joins, filled};
use crate::{
    Collator, Draw, Error, Fault, Frame, Info, Kind, Limits, Padding, Patches, Pixels,
    Preprocessor, Recipe, Stage,
};

/// With a `draw`, it loads one file. Otherwise it collates the pictures that `infos` describe.
#[derive(Deserialize)]
struct Request {
    draw: Option<Draw>,
    /// The width, height, channels and stride of pixels that come in the file's place.
    shape: Option<(u32, u32, usize, Option<usize>)>,
    #[serde(default)]
    as_datasets: bool,
    frame: Option<Frame>,
    #[serde(default)]
    infos: Vec<Info>,
    /// Asks for a batch, and says whether its padding stops at the longest item.
    longest: Option<bool>,
    /// A batch of fewer pictures repeats them, up to so many.
    #[serde(default)]
    fill: usize,
    /// Whether a file goes on to what `tensors` and `picture` ask for, or stays in 8 bits.
    complete: bool,
    decode: bool,
    tensors: bool,
    picture: bool,
    /// The memory that decoding may take. `None` is any amount.
    allowance: Option<u64>,
}

/// A tensor's name, its type, and its shapes in a batch and alone.
type Layout = (String, String, Vec<usize>, Option<Vec<usize>>);

#[derive(Default, Serialize)]
struct Report {
    fault: Option<Fault>,
    /// The memory that decoding would take, if that is more than the allowance.
    needs: Option<u64>,
    /// Set if only the module of every format reads the file. That one cannot report its own panic.
    if_panicked: Option<Fault>,
    info: Option<Info>,
    /// The JSON of its marks, which JavaScript passes on as it is, since an id may be a large number.
    marks: Option<String>,
    layouts: Vec<Layout>,
    /// The pictures that could not join the batch.
    refused: Vec<(u64, Fault)>,
}

/// What goes back: a report, and the bytes of each tensor and then a list of the pictures.
struct Reply {
    report: Report,
    buffers: Array,
}

fn if_panicked(file: &[u8]) -> Option<Fault> {
    match bundle::parts(file).ok()? {
        Some(parts) => parts.iter().find_map(|part| fault_of_panic(&part.bytes)),
        None => fault_of_panic(file),
    }
}

/// A preprocessor, and the buffers that its results pass through.
#[wasm_bindgen]
pub struct Engine {
    recipe: Arc<Recipe>,
    preprocessor: Preprocessor,
    /// For padding to the budget, and to the longest item.
    collators: [Collator; 2],
    rgba: Vec<u8>,
}

/// Checks limits given as JSON, and fills in the defaults.
#[wasm_bindgen(js_name = completeLimits)]
pub fn complete_limits(limits: &str) -> Result<String, JsError> {
    let limits: Limits = serde_json::from_str(limits)?;
    limits.validate()?;
    Ok(to_json(&limits))
}

#[wasm_bindgen]
impl Engine {
    /// Takes the recipe and the limits as JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(recipe: &str, limits: &str, fast: bool) -> Result<Engine, JsError> {
        let (recipe, limits) = (Recipe::from_json(recipe)?, serde_json::from_str(limits)?);
        let preprocessor = Preprocessor::new(recipe.clone()).limits(limits).fast(fast);
        let collator = |longest| Collator::new(&recipe, padding(&recipe, longest));
        let collators = [collator(false)?, collator(true)?];
        Ok(Self { recipe: Arc::new(recipe), preprocessor, collators, rgba: Vec::new() })
    }

    /// Answers a request in JSON about a file, or about the bytes of some 8-bit pictures.
    pub fn run(&mut self, request: &str, inputs: Vec<Uint8Array>) -> Result<Array, JsError> {
        self.answer(request, inputs.iter().map(Uint8Array::to_vec).collect())
    }
}

impl Engine {
    /// Gives a report in JSON, followed by its buffers.
    pub(super) fn answer(&mut self, request: &str, inputs: Vec<Vec<u8>>) -> Result<Array, JsError> {
        let request: Request = serde_json::from_str(request)?;
        let mut reply = Reply { report: Report::default(), buffers: Array::new() };
        reply.report.fault = match (request.draw, &inputs[..]) {
            (Some(draw), [file]) => {
                let fault = self.load(file, draw, &request, &mut reply).err();
                let is_unread = fault.as_ref().is_some_and(|it| it.kind == Kind::Unsupported);
                reply.report.if_panicked = is_unread.then(|| if_panicked(file)).flatten();
                fault
            }
            _ => self.collate(inputs, request, &mut reply).err().map(too_large),
        };
        reply.buffers.unshift(&to_json(&reply.report).into());
        Ok(reply.buffers)
    }

    fn load(
        &mut self,
        file: &[u8],
        draw: Draw,
        request: &Request,
        reply: &mut Reply,
    ) -> Result<(), Fault> {
        self.preprocessor.open_as_datasets(request.as_datasets);
        self.preprocessor.open_as_frame(request.frame);
        self.preprocessor.keeps_source_masks = request.picture;
        let prepared = match request.shape {
            Some((width, height, channels, stride)) => {
                let pixels = Pixels::new(file, width, height, channels);
                let pixels = stride.into_iter().fold(pixels, Pixels::stride);
                self.preprocessor.prepare_decoded(pixels, draw)?
            }
            None => self.preprocessor.prepare(file, draw)?,
        };
        if !request.decode {
            reply.report.info = Some(prepared.info().clone());
            return Ok(());
        }
        let usual = prepared.memory_bytes();
        let mut reserve = |more| {
            let fits = request.allowance.is_none_or(|allowance| usual + more <= allowance);
            reply.report.needs = (!fits).then_some(usual + more);
            fits.then_some(()).ok_or_else(|| Fault::new(Stage::Limits, "over the allowance"))
        };
        reserve(0)?;
        let item = prepared.run_within(reserve)?;
        reply.report.marks = item.marks().map(to_json);
        if request.complete {
            return self.complete(item, request, reply).map_err(too_large);
        }
        reply.report.info = Some(item.info().clone());
        reply.buffers.push(&Uint8Array::from(&*item.bytes()));
        Ok(())
    }

    fn collate(
        &mut self,
        pictures: Vec<Vec<u8>>,
        mut request: Request,
        reply: &mut Reply,
    ) -> Result<(), Error> {
        let mut batch = Batch::with_capacity(pictures.len(), 0, 0);
        for (at, (info, bytes)) in (0..).zip(request.infos.drain(..).zip(pictures)) {
            let item = Patches::from_parts(Arc::clone(&self.recipe), info, bytes)?;
            // Frames that come one by one are those of one clip.
            let fits = |it: &Patches, first: &Patches| {
                it.info().follows(first.info()).and(it.joins(first))
            };
            let joins = Joins { fits, leads: Patches::leads };
            batch.push((), at, Ok(item), joins, |()| String::new());
        }
        let faults = batch.errors.into_iter().map(Fault::from);
        reply.report.refused = batch.failed.into_iter().zip(faults).collect();
        match request.longest {
            Some(longest) => {
                let mut items = batch.items;
                let repeats = filled(items.len(), request.fill).skip(items.len());
                repeats.for_each(|at| items.push(items[at].clone()));
                self.send_tensors(items, longest, reply)
            }
            None => batch.items.pop().map_or(Ok(()), |item| self.complete(item, &request, reply)),
        }
    }

    fn complete(
        &mut self,
        item: Patches,
        request: &Request,
        reply: &mut Reply,
    ) -> Result<(), Error> {
        let each = item
            .each_picture()
            .iter()
            .map(|it| picture::rgba(it.size(), it.pixels(), &mut self.rgba));
        let pictures = request.picture.then(|| Array::from_iter(each));
        reply.report.info = Some(item.info().clone());
        if request.tensors {
            let alone = item.layout();
            self.send_tensors(vec![item], false, reply)?;
            for (layout, alone) in reply.report.layouts.iter_mut().zip(alone) {
                layout.3 = Some(alone.shape);
            }
        }
        reply.buffers.extend(pictures);
        Ok(())
    }

    /// The tensors are written straight to JavaScript's memory, so ours never holds a batch.
    fn send_tensors(
        &mut self,
        items: Vec<Patches>,
        longest: bool,
        reply: &mut Reply,
    ) -> Result<(), Error> {
        let layouts = self.recipe.layout(&items, padding(&self.recipe, longest))?;
        let allocate = |bytes: usize| (Uint8Array::new_with_length(bytes as u32), 0);
        let mut tensors: Vec<_> = layouts.iter().map(|it| allocate(it.byte_len())).collect();
        let mut sink = |tensor: usize, bytes: &[u8]| {
            let (array, filled) = &mut tensors[tensor];
            let start = std::mem::replace(filled, *filled + bytes.len() as u32);
            array.subarray(start, *filled).copy_from(bytes);
            Ok(())
        };
        let collator = &mut self.collators[usize::from(longest)];
        let pushed = items.into_iter().try_for_each(|item| collator.push(item, &mut sink));
        pushed.and(collator.finish(&mut sink))?;
        reply.buffers.extend(tensors.into_iter().map(|(array, _)| array));
        let describe =
            |it: crate::patch::TensorLayout| (it.name, it.dtype.to_string(), it.shape, None);
        reply.report.layouts = layouts.into_iter().map(describe).collect();
        Ok(())
    }
}

/// Where a recipe has no sequences, every item is the longest.
fn padding(recipe: &Recipe, longest: bool) -> Padding {
    if longest && recipe.rules().pads_sequences() { Padding::Longest } else { Padding::Budget }
}

fn too_large(error: Error) -> Fault {
    Fault::new(Stage::Limits, error)
}
