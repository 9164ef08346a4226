//! `patchfeed h5 export`. It holds two waves of pieces, whatever the size of the file or of a
//! dataset: one being read, and one being written.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, iter, thread};

use patchfeed::hdf5::{File, Key, Split};
use patchfeed::{Array, Error, Failure, Fault, Pool, Stage};

use crate::h5::Export;
use crate::output::{FORMAT_VERSION, MAX_HEADER_BYTES, METADATA, TensorFile, refuse_existing};
use crate::terminal::{Progress, counted, note};

const PIECE_BYTES: usize = 8 << 20;
const WAVE_BYTES: u64 = 48 << 20;
/// A key weighs this much more than its bytes, for the cost of finding it.
const KEY_BYTES: u64 = 16 << 10;

/// A piece's key and weight.
type Piece = (Key, u64);
type Loaded = (Piece, Result<Array, Failure>);

pub fn run(options: &Export) -> Result<u64, Error> {
    let limit = options.max_array_bytes.unwrap_or(File::DEFAULT_MAX_ARRAY_BYTES);
    let file = File::open(&options.file)?.max_array_bytes(limit);
    if fs::canonicalize(&options.out).ok() == fs::canonicalize(&options.file).ok() {
        return Err(Error::Invalid("--out is the file to be read".into()));
    }
    refuse_existing(&options.out, options.overwrite)?;
    let pool = start_pool(&file, options)?;

    let names = names(&file, options)?;
    let total = names.len() as u64;
    let splits = plan(&file, names, options.row);
    let header_bytes = splits.iter().map(header_entry_bytes).sum::<usize>();
    if header_bytes as u64 > MAX_HEADER_BYTES {
        let advice = "do not fit in one safetensors header; export them in parts";
        return Err(Error::Invalid(format!("{} {advice}", counted(total, "key"))));
    }

    let mut out = TensorFile::create(&options.out, header_bytes + 64)?;
    let written = thread::scope(|scope| {
        let (waves, received) = mpsc::sync_channel(0);
        let writer = scope.spawn(|| write(&splits, received.into_iter().flatten(), &mut out));
        // A closed channel means that the writer has failed, and has the error.
        let _ = read(&pool, &splits).try_for_each(|wave| waves.send(wave));
        drop(waves);
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;

    let failed = total - written;
    if written == 0 {
        note(format_args!("{} failed; nothing written", counted(failed, "key")));
        return Ok(failed);
    }
    out.finish(&BTreeMap::from([("version", FORMAT_VERSION.to_owned())]))?;
    let rest =
        if failed > 0 { format!("; {} failed", counted(failed, "key")) } else { String::new() };
    note(format_args!("wrote {} to {}{rest}", counted(written, "tensor"), options.out.display()));
    Ok(failed)
}

fn start_pool(file: &File, options: &Export) -> Result<Pool<File>, Error> {
    let mut builder = Pool::builder();
    if let Some(workers) = options.workers {
        builder = builder.workers(workers);
    }
    if let Some(seconds) = options.timeout {
        let timeout = Duration::try_from_secs_f64(seconds);
        builder = builder
            .timeout(timeout.map_err(|error| Error::Invalid(format!("--timeout: {error}")))?);
    }
    builder.build(file.clone())
}

/// The keys that were asked for, each once, or else every dataset's.
fn names(file: &File, options: &Export) -> Result<Vec<String>, Error> {
    if !options.keys.is_empty() {
        let mut seen = HashSet::new();
        return Ok(options.keys.iter().filter(|key| seen.insert(*key)).cloned().collect());
    }
    let (links, datasets): (Vec<_>, Vec<_>) =
        file.entries()?.into_iter().partition(|entry| entry.is_soft_link);
    if datasets.is_empty() {
        return Err(Error::Invalid(format!("{} holds no dataset", options.file.display())));
    }
    if !links.is_empty() {
        let links = counted(links.len() as u64, "soft link");
        note(format_args!("leaving out {links}; give one as a KEY to export it"));
    }
    Ok(datasets.into_iter().map(|entry| entry.name).collect())
}

/// Splits every key that can be read, and reports the others.
fn plan(file: &File, names: Vec<String>, row: Option<u64>) -> Vec<Split> {
    let progress = Progress::new(names.len() as u64);
    let split = |name: String| {
        let key = match row {
            Some(row) => Key::row(name, row),
            None => Key::new(name),
        };
        let split = match key.name() {
            METADATA => Err(Fault::new(Stage::Read, "safetensors reserves this name")),
            _ => file.split(key.clone(), PIECE_BYTES),
        };
        progress.step();
        split.inspect_err(|fault| report(&progress, &key, fault)).ok()
    };
    let mut splits: Vec<Split> = names.into_iter().filter_map(split).collect();
    // Widest first aligns every tensor for its type, which PyTorch needs.
    splits.sort_by_key(|split| Reverse(split.dtype().size()));
    splits
}

/// No less than the header takes for this tensor.
fn header_entry_bytes(split: &Split) -> usize {
    const FIXED: usize = r#":{"dtype":"BOOL","shape":,"data_offsets":[,]},"#.len();
    const OFFSET_DIGITS: usize = 14;
    let name = serde_json::Value::from(split.key().name());
    format!("{name}{:?}", split.shape()).len() + FIXED + 2 * OFFSET_DIGITS
}

fn pieces(splits: &[Split]) -> impl Iterator<Item = Piece> {
    splits.iter().flat_map(Split::pieces).map(|(key, bytes)| (key, bytes + KEY_BYTES))
}

/// Loads every piece in order, one wave for each call of `next`.
fn read(pool: &Pool<File>, splits: &[Split]) -> impl Iterator<Item = Vec<Loaded>> {
    let mut pieces = pieces(splits).peekable();
    iter::from_fn(move || {
        let mut wave = vec![pieces.next()?];
        let mut weight = wave[0].1;
        while let Some(piece) = pieces.next_if(|piece| weight + piece.1 <= WAVE_BYTES) {
            weight += piece.1;
            wave.push(piece);
        }
        let results = pool.load(wave.iter().map(|(key, _)| key.clone()));
        Some(wave.into_iter().zip(results).collect())
    })
}

/// Writes each split whose pieces all loaded, reports the others, and returns how many it wrote.
fn write(
    splits: &[Split],
    mut loaded: impl Iterator<Item = Loaded>,
    out: &mut TensorFile,
) -> Result<u64, Error> {
    let progress = Progress::new(pieces(splits).map(|(_, weight)| weight >> 10).sum());
    let mut written = 0;
    for split in splits {
        let mut failure = None;
        for _ in split.pieces() {
            let ((key, weight), result) = loaded.next().ok_or(Error::Closed)?;
            match result {
                Ok(array) => split.place(&key, &array, |at, bytes| out.write_at(at, bytes))?,
                Err(error) => failure = failure.or(Some(error)),
            }
            progress.advance(weight >> 10);
        }
        if let Some(Failure { stage, message, .. }) = failure {
            report(&progress, split.key(), &Fault::new(stage, message));
            out.discard_tensor()?;
        } else {
            out.end_tensor(split.key().name(), split.dtype(), split.shape())?;
            written += 1;
        }
    }
    Ok(written)
}

fn report(progress: &Progress, key: impl Display, fault: &Fault) {
    progress.suspend(|| note(format_args!("{key}: {fault}")));
}
