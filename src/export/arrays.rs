//! HDF5 datasets to one safetensors file. It holds two waves of pieces, whatever the size of the
//! file or of a dataset: one being read, and one being written.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::{iter, thread};

use serde_json::json;

use super::file::{FORMAT_VERSION, MAX_HEADER_BYTES, METADATA, TensorFile};
use crate::hdf5::{File, Key, Request, Response, Split, Splitter};
use crate::{Error, Failure, Fault, Kind, Load, Pool, Stage};

const PIECE_BYTES: usize = 8 << 20;
const WAVE_BYTES: u64 = 48 << 20;
/// A key weighs this much more than its bytes, for the cost of finding it.
const KEY_BYTES: u64 = 16 << 10;

/// A piece's key and weight.
type Piece = (Key, u64);
type Read = (Piece, Result<Response, Failure>);
/// A key's place among those asked for, and how it is read.
type Planned = (usize, Split);

/// Writes arrays of an HDF5 file to one safetensors file, each as a tensor named by its dataset.
///
/// ```no_run
/// use patchfeed::{ArrayExport, hdf5};
///
/// let file = hdf5::File::open("embeddings.h5")?;
/// let report = ArrayExport::new(["P69905", "P68871"], "two.safetensors").write(file)?;
/// assert_eq!(report.keys, ["P69905", "P68871"]);
/// # Ok::<(), patchfeed::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ArrayExport {
    keys: Vec<Key>,
    path: PathBuf,
}

/// What [`ArrayExport::write_with`] tells its caller as it goes.
#[non_exhaustive]
pub enum ArrayEvent<'a> {
    /// A pass begins, of this many steps: one finds the keys, and one copies them.
    Pass(u64),
    /// This many more steps are done.
    Steps(u64),
    /// A key is left out.
    Failed(&'a Failure),
}

/// What became of the keys, each in the order in which they were asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArrayReport {
    /// The tensors' names. If there are none, there is no file.
    pub keys: Vec<String>,
    /// The keys that are left out, and why.
    pub errors: Vec<Failure>,
}

impl ArrayExport {
    /// An export that makes or replaces `path`. Of the keys that name one dataset, the first counts.
    pub fn new(keys: impl IntoIterator<Item = impl Into<Key>>, path: impl AsRef<Path>) -> Self {
        let mut seen = HashSet::new();
        let keys =
            keys.into_iter().map(Into::into).filter(|key| seen.insert(key.name().to_owned()));
        Self { keys: keys.collect(), path: path.as_ref().into() }
    }

    /// Reads on all cores, and returns once the output is on the disk.
    pub fn write(&self, file: File) -> Result<ArrayReport, Error> {
        self.write_with(&Pool::builder().build(Splitter(file))?, |_| {})
    }

    /// As [`write`](Self::write), on a pool that runs a [`Splitter`].
    pub fn write_with<L: Load<Key = Request, Item = Response>>(
        &self,
        pool: &Pool<L>,
        mut watch: impl FnMut(ArrayEvent<'_>) + Send,
    ) -> Result<ArrayReport, Error> {
        let mut run = Run { keys: &self.keys, errors: BTreeMap::new(), watch: &mut watch };
        let planned = run.plan(pool);
        let known_errors = json!(json!(Vec::from_iter(run.errors.values())).to_string());
        let entries = planned.iter().map(|(_, split)| header_bytes(split));
        let header_bytes = entries.sum::<usize>() + known_errors.to_string().len();
        if header_bytes as u64 > MAX_HEADER_BYTES {
            let advice = "do not fit in one safetensors header; export them in parts";
            return Err(Error::Invalid(format!("{} keys {advice}", self.keys.len())));
        }

        let mut out = TensorFile::create(&self.path, header_bytes + 1024)?;
        thread::scope(|scope| {
            let (waves, received) = mpsc::sync_channel(0);
            let writer =
                scope.spawn(|| run.copy(&planned, received.into_iter().flatten(), &mut out));
            // A closed channel means that the writer has failed, and has the error.
            let _ = read(pool, &planned).try_for_each(|wave| waves.send(wave));
            drop(waves);
            writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        drop(planned);

        let written = self.keys.iter().enumerate().filter(|(at, _)| !run.errors.contains_key(at));
        let keys = Vec::from_iter(written.map(|(_, key)| key.name().to_owned()));
        let errors = Vec::from_iter(run.errors.into_values());
        if !keys.is_empty() {
            let [version, keys, errors] =
                [FORMAT_VERSION.into(), json!(keys).to_string(), json!(errors).to_string()];
            out.finish([("version", version), ("keys", keys), ("errors", errors)].into())?
                .commit()?;
        }
        Ok(ArrayReport { keys, errors })
    }
}

struct Run<'a> {
    keys: &'a [Key],
    errors: BTreeMap<usize, Failure>,
    watch: &'a mut (dyn FnMut(ArrayEvent<'_>) + Send),
}

impl Run<'_> {
    /// Splits every key that can be read, in the order in which their bytes will be written.
    fn plan<L: Load<Key = Request, Item = Response>>(&mut self, pool: &Pool<L>) -> Vec<Planned> {
        (self.watch)(ArrayEvent::Pass(self.keys.len() as u64));
        let mut planned = Vec::new();
        let requests = self.keys.iter().map(|key| Request::Split(key.clone(), PIECE_BYTES));
        for (at, (_, response)) in pool.iter(requests).enumerate() {
            match response.map_err(Fault::from).and_then(Response::into_split) {
                _ if self.keys[at].name() == METADATA => {
                    let fault = Fault::new(Stage::Read, "safetensors reserves this name");
                    self.fail(at, fault.of(Kind::Unsupported));
                }
                Ok(split) => planned.push((at, split)),
                Err(fault) => self.fail(at, fault),
            }
            (self.watch)(ArrayEvent::Steps(1));
        }
        // PyTorch needs each tensor aligned for its type, and safetensors allows no gaps.
        let mut starts = planned.iter().scan(0, |end, (_, split)| {
            Some((std::mem::replace(end, *end + split.bytes()), split.dtype().size() as u64))
        });
        if !starts.all(|(start, size)| start.is_multiple_of(size)) {
            planned.sort_by_key(|(_, split)| Reverse(split.dtype().size()));
        }
        planned
    }

    /// Writes each split whose pieces all loaded.
    fn copy(
        &mut self,
        planned: &[Planned],
        mut read: impl Iterator<Item = Read>,
        out: &mut TensorFile,
    ) -> Result<(), Error> {
        (self.watch)(ArrayEvent::Pass(pieces(planned).map(|(_, weight)| weight >> 10).sum()));
        for (at, split) in planned {
            let mut fault = None;
            for _ in split.pieces() {
                let ((key, weight), response) = read.next().ok_or(Error::Closed)?;
                let array = response.map_err(Fault::from).and_then(Response::into_array);
                match array.and_then(|array| split.check(&key, &array).map(|()| array)) {
                    Ok(array) => split.place(&key, &array, |at, bytes| out.write_at(at, bytes))?,
                    Err(error) => fault = fault.or(Some(error)),
                }
                (self.watch)(ArrayEvent::Steps(weight >> 10));
            }
            if let Some(fault) = fault {
                self.fail(*at, fault);
                out.discard_tensor()?;
            } else {
                out.end_tensor(*at, split.key().name(), split.dtype(), split.shape())?;
            }
        }
        Ok(())
    }

    fn fail(&mut self, at: usize, fault: Fault) {
        let failure = Failure::new(self.keys[at].to_string(), fault);
        (self.watch)(ArrayEvent::Failed(&failure));
        self.errors.insert(at, failure);
    }
}

/// No less than the header takes for this tensor: its entry, and its name in `keys`.
fn header_bytes(split: &Split) -> usize {
    const FIXED: usize = r#":{"dtype":"BOOL","shape":,"data_offsets":[,]},"#.len();
    const OFFSET_DIGITS: usize = 14;
    let name = json!(split.key().name()).to_string();
    format!("{name}{}{:?}", json!(name), split.shape()).len() + FIXED + 2 * OFFSET_DIGITS
}

fn pieces(planned: &[Planned]) -> impl Iterator<Item = Piece> {
    planned
        .iter()
        .flat_map(|(_, split)| split.pieces())
        .map(|(key, bytes)| (key, bytes + KEY_BYTES))
}

/// Loads every piece in order, one wave for each call of `next`.
fn read<L: Load<Key = Request, Item = Response>>(
    pool: &Pool<L>,
    planned: &[Planned],
) -> impl Iterator<Item = Vec<Read>> {
    let mut pieces = pieces(planned).peekable();
    iter::from_fn(move || {
        let mut wave = vec![pieces.next()?];
        let mut weight = wave[0].1;
        while let Some(piece) = pieces.next_if(|piece| weight + piece.1 <= WAVE_BYTES) {
            weight += piece.1;
            wave.push(piece);
        }
        let results = pool.load(wave.iter().map(|(key, _)| Request::Read(key.clone())));
        Some(wave.into_iter().zip(results).collect())
    })
}
