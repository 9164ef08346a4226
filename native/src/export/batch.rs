//! One batch's file. Pixels go to it as they arrive; the small tensors and the header follow.

use std::collections::BTreeMap;
use std::path::PathBuf;

use patchfeed::{Error, Failure};
use serde_json::json;

use super::{Folder, Record};
use crate::collator::{Collator, Pieces};
use crate::job::Outcome;
use crate::output::TensorFile;

pub struct BatchFile<'a> {
    pub number: u64,
    pub failures: Vec<Failure>,
    path: PathBuf,
    places: u64,
    record: &'a Record,
    keys: Vec<String>,
    members: Vec<BTreeMap<String, String>>,
    /// Made with the first pixels, since a batch with no good item has no file.
    file: Option<TensorFile>,
    /// The bytes of every tensor but the pixels.
    held: Vec<Vec<u8>>,
}

impl<'a> BatchFile<'a> {
    pub fn new(folder: &Folder, number: u64, places: u64, record: &'a Record) -> Self {
        Self {
            number,
            failures: Vec::new(),
            path: folder.batch(number),
            places,
            record,
            keys: Vec::new(),
            members: Vec::new(),
            file: None,
            held: Vec::new(),
        }
    }

    pub fn is_full(&self) -> bool {
        (self.keys.len() + self.failures.len()) as u64 == self.places
    }

    pub fn add(&mut self, outcome: Outcome, collator: &mut Collator) -> Result<(), Error> {
        match outcome {
            Ok((key, item)) => {
                self.keys.push(key);
                self.members.push(item.members);
                let pixels = collator.pixels();
                self.write(&collator.push(item.patches)?, pixels)
            }
            Err(failure) => {
                self.failures.push(failure);
                Ok(())
            }
        }
    }

    /// Puts the file in place, and tells whether there is one.
    pub fn finish(&mut self, collator: &mut Collator) -> Result<bool, Error> {
        if self.keys.is_empty() {
            return Ok(false);
        }
        let pixels = collator.pixels();
        let (layout, pieces) = collator.finish()?;
        self.write(&pieces, pixels)?;
        let mut file = self.file.take().expect("the write made it");
        // The widest types go first, which keeps each one aligned.
        let mut tensors = Vec::from_iter(layout.iter().zip(&self.held).enumerate());
        tensors.sort_by_key(|(at, (tensor, _))| (*at != pixels, usize::MAX - tensor.dtype.size()));
        for (_, (tensor, bytes)) in tensors {
            file.write(bytes)?;
            file.end_tensor(&tensor.name, tensor.dtype, &tensor.shape)?;
        }
        file.finish(&self.metadata()).map(|()| true)
    }

    fn write(&mut self, pieces: &Pieces<'_>, pixels: usize) -> Result<(), Error> {
        for (at, piece) in pieces.iter().enumerate() {
            self.held.resize(pieces.len(), Vec::new());
            if at != pixels {
                self.held[at].extend_from_slice(piece);
                continue;
            }
            let file = match self.file.take() {
                Some(file) => file,
                None => TensorFile::create(&self.path, self.header_bytes())?,
            };
            self.file.insert(file).write(piece)?;
        }
        Ok(())
    }

    fn metadata(&self) -> BTreeMap<&'static str, String> {
        let mut metadata = self.record.metadata(&self.failures);
        metadata.insert("keys", json!(self.keys).to_string());
        if self.members.iter().any(|members| !members.is_empty()) {
            metadata.insert("members", json!(self.members).to_string());
        }
        metadata
    }

    /// A guess at the header's length, from the first item. Too short a guess costs one copy.
    fn header_bytes(&self) -> usize {
        let item = json!([self.keys[0], self.members[0]]).to_string().len().min(4096);
        let so_far = json!(self.metadata()).to_string().len();
        so_far + 1024 + (2 * item + 32).saturating_mul(self.places as usize - 1)
    }
}
