//! One batch's file. Pixels go to it as they arrive; the other tensors and the header follow.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::PathBuf;

use serde_json::json;
use tempfile::SpooledTempFile;

use super::file::{MAX_HEADER_BYTES, PendingFile, TensorFile, cannot, folder_of};
use super::record::Record;
use crate::feed::{Answers, Targets};
use crate::patch::Marks;
use crate::{Collator, Error, Failure, Fault, Fields, Info, Loaded, Sample, Span, Stage, State};

/// A mask can be as large as its picture. Past this size, a tensor waits on the disk.
const MAX_HELD_BYTES: usize = 4 << 20;
/// The rest of a header is for the recipe and the failures.
const MAX_TEXT_BYTES: usize = MAX_HEADER_BYTES as usize / 10 * 9;
/// The most that is guessed for the text of an item, or of a batch, before it is known.
const MAX_GUESSED_BYTES: [usize; 2] = [8 << 10, 16 << 20];
const POSITION_BYTES: usize = 512;
/// What the header takes for the tensors of one sample's boxes.
const TARGET_ENTRIES_BYTES: usize = 1024;

pub struct BatchFile<'a> {
    pub keys: Vec<String>,
    pub failures: Vec<Failure>,
    /// In a stream, the position after it.
    pub after: Option<State>,
    number: u64,
    places: usize,
    record: &'a Record,
    fields: Vec<Fields>,
    marks: Vec<(Info, Option<Marks>)>,
    members: Vec<BTreeMap<String, String>>,
    /// How many pictures and placeholders each sample has, and whether any is a list or is packed.
    counts: (Vec<usize>, Vec<usize>, bool),
    /// Each sample's tokens, if they are packed.
    lengths: Vec<u32>,
    /// What those lists take in the header.
    text_bytes: usize,
    tensors: Tensors,
}

impl<'a> BatchFile<'a> {
    /// Batch `number`, of `places` samples.
    pub fn new(path: PathBuf, number: u64, places: usize, record: &'a Record) -> Self {
        Self {
            keys: Vec::new(),
            failures: Vec::new(),
            after: None,
            number,
            places,
            record,
            fields: Vec::new(),
            marks: Vec::new(),
            members: Vec::new(),
            counts: Default::default(),
            lengths: Vec::new(),
            text_bytes: 0,
            tensors: Tensors {
                path,
                header_bytes: 0,
                is_urgent: false,
                file: None,
                held: BTreeMap::new(),
            },
        }
    }

    /// Sends its pixels to the disk as they come, so that syncing the file leaves little to wait for.
    pub fn urgent(mut self, is_urgent: bool) -> Self {
        self.tensors.is_urgent = is_urgent;
        self
    }

    /// Fails a sample whose text the header has no room for.
    pub fn admits(&self, key: &str, loaded: &Loaded) -> Result<(), Fault> {
        if self.text_bytes + text_bytes(key, loaded) <= MAX_TEXT_BYTES {
            return Ok(());
        }
        let limit = format!("its batch's keys and fields would take over {MAX_TEXT_BYTES} bytes");
        Err(Fault::new(Stage::Limits, format!("{limit}; use a smaller batch size")))
    }

    pub fn add(
        &mut self,
        sample: &Sample,
        loaded: Loaded,
        collator: &mut Collator,
    ) -> Result<(), Error> {
        let key = sample.key();
        self.lengths.extend(sample.length);
        self.text_bytes += text_bytes(&key, &loaded);
        self.keys.push(key);
        self.fields.push(loaded.fields);
        self.members.push(loaded.members);
        self.marks.push((loaded.patches.info().clone(), loaded.patches.marks().cloned()));
        let (info, (pictures, tokens, has_lists)) = (loaded.patches.info(), &mut self.counts);
        pictures.push(info.each_picture().len());
        tokens.push(info.placeholders);
        *has_lists |= info.pictures.is_some() || sample.length.is_some();
        if self.keys.len() == 1 {
            self.tensors.header_bytes = self.guess_header_bytes();
        }
        let pixels = collator.pixels();
        collator
            .push(loaded.patches, &mut |tensor, bytes| self.tensors.write(tensor, pixels, bytes))
    }

    /// The whole file, or `None` if no sample loaded.
    pub fn finish(
        &mut self,
        collator: &mut Collator,
        targets: Option<&mut Targets>,
    ) -> Result<Option<PendingFile>, Error> {
        if self.keys.is_empty() {
            return Ok(None);
        }
        let (pixels, mixes) = (collator.pixels(), collator.mixes());
        let layout =
            collator.finish(&mut |tensor, bytes| self.tensors.write(tensor, pixels, bytes))?;
        let mut file = self.tensors.take_file()?;
        // The widest types go first, which keeps each one aligned.
        let mut layout = Vec::from_iter(layout.into_iter().enumerate());
        layout.sort_by_key(|(at, tensor)| (*at != pixels, usize::MAX - tensor.dtype.size()));
        let marks = Vec::from_iter(self.marks.iter().map(|(info, marks)| (info, marks.as_ref())));
        let answers = |it: &mut Targets| {
            it.of_batch(Answers::of_marks(collator.rules(), &marks)?, &self.fields, &mixes)
        };
        let answers = targets.map(answers).transpose()?.unwrap_or_default().tensors;
        let mut answers = Vec::from_iter((layout.len()..).zip(answers));
        answers.sort_by_key(|(_, (_, array))| usize::MAX - array.dtype().size());
        let (mut answers, mut layout) =
            (answers.into_iter().peekable(), layout.into_iter().peekable());
        while let Some((at, tensor)) = layout.next() {
            self.tensors.release(at, &mut file)?;
            file.end_tensor(at, &tensor.name, tensor.dtype, &tensor.shape)?;
            // The targets follow the pixels and any tensors that are wider than they are.
            let next = layout.peek().map_or(0, |(_, tensor)| tensor.dtype.size());
            while let Some((at, (name, array))) =
                answers.next_if(|it| it.1.1.dtype().size() >= next)
            {
                file.write(array.bytes())?;
                file.end_tensor(at, &name, array.dtype(), array.shape())?;
            }
        }
        file.finish(self.metadata()).map(Some)
    }

    fn metadata(&self) -> BTreeMap<&'static str, String> {
        let mut metadata = self.record.metadata();
        metadata.insert("batch", self.number.to_string());
        metadata.insert("keys", json!(self.keys).to_string());
        metadata.insert("fields", json!(self.fields).to_string());
        metadata.insert("errors", json!(self.failures).to_string());
        metadata.extend(self.after.map(|after| ("position", json!(after).to_string())));
        if self.members.iter().any(|members| !members.is_empty()) {
            metadata.insert("members", json!(self.members).to_string());
        }
        if let (pictures, tokens, true) = &self.counts {
            metadata.insert("picture_counts", json!(pictures).to_string());
            metadata.insert("token_counts", json!(tokens).to_string());
        }
        if let Some(budget) = self.record.pack_tokens() {
            let spans = Span::lay_out(self.lengths.iter().copied(), budget);
            metadata.insert("spans", json!(spans).to_string());
        }
        metadata
    }

    /// From the first item. Too short a guess costs one copy of the file.
    fn guess_header_bytes(&self) -> usize {
        let entries = if self.marks[0].1.is_some() { TARGET_ENTRIES_BYTES } else { 0 };
        let item = (2 * self.text_bytes + 32).min(MAX_GUESSED_BYTES[0]) + entries;
        let rest = item.saturating_mul(self.places.saturating_sub(1)).min(MAX_GUESSED_BYTES[1]);
        json!(self.metadata()).to_string().len() + 1024 + POSITION_BYTES + entries + rest
    }
}

/// The lists are JSON within a JSON string, and so are escaped twice.
fn text_bytes(key: &str, loaded: &Loaded) -> usize {
    json!(json!([key, loaded.fields, loaded.members]).to_string()).to_string().len()
}

/// The pixels in their file, and the tensors that wait for their turn.
struct Tensors {
    path: PathBuf,
    header_bytes: usize,
    is_urgent: bool,
    /// Made with the first pixels, since a batch with no good item has no file.
    file: Option<TensorFile>,
    held: BTreeMap<usize, SpooledTempFile>,
}

impl Tensors {
    fn write(&mut self, tensor: usize, pixels: usize, bytes: &[u8]) -> Result<(), Error> {
        if tensor == pixels {
            let file = self.take_file()?;
            let file = self.file.insert(file);
            file.write(bytes)?;
            if self.is_urgent {
                file.hasten(bytes.len());
            }
            return Ok(());
        }
        let spool = || tempfile::spooled_tempfile_in(MAX_HELD_BYTES, folder_of(&self.path));
        let held = self.held.entry(tensor).or_insert_with(spool);
        held.write_all(bytes).map_err(cannot("write", &self.path))
    }

    fn take_file(&mut self) -> Result<TensorFile, Error> {
        self.file.take().map_or_else(|| TensorFile::create(&self.path, self.header_bytes), Ok)
    }

    /// Appends what is held of `tensor` to `file`.
    fn release(&mut self, tensor: usize, file: &mut TensorFile) -> Result<(), Error> {
        let Some(mut held) = self.held.remove(&tensor) else { return Ok(()) };
        let failed = |error: io::Error| cannot("write", &self.path)(error);
        held.rewind().map_err(failed)?;
        let mut held = BufReader::with_capacity(1 << 18, held);
        while let piece @ [_, ..] = held.fill_buf().map_err(failed)? {
            file.write(piece)?;
            let read = piece.len();
            held.consume(read);
        }
        Ok(())
    }
}
