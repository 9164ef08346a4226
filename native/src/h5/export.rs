//! `patchfeed h5 export`.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use patchfeed::export::{ArrayEvent, ArrayReport};
use patchfeed::hdf5::{Entry, File, Key, Request, Response, Splitter};
use patchfeed::{ArrayExport, Error, List, Load, Pool, ProcessSource};

use super::Export;
use crate::options::refuse_existing;
use crate::terminal::{Progress, counted, note};
use crate::worker::this_program;

pub fn run(options: &Export) -> Result<u64, Error> {
    let limit = options.max_array_bytes.unwrap_or(File::DEFAULT_MAX_ARRAY_BYTES);
    let file = File::open(&options.file)?.max_array_bytes(limit);
    if fs::canonicalize(&options.out).ok() == fs::canonicalize(&options.file).ok() {
        return Err(Error::Invalid("--out is the file to be read".into()));
    }
    refuse_existing(&options.out, options.overwrite)?;
    let names = match options.keys.is_empty() {
        true => all_names(&file, &options.file)?,
        false => given_names(&file, options)?,
    };
    let keys = names.into_iter().map(|name| match options.row {
        Some(row) => Key::row(name, row),
        None => Key::new(name),
    });
    let export = ArrayExport::new(keys, &options.out);
    let ArrayReport { keys, errors, .. } = if options.pool.processes {
        let mut command = this_program()?;
        command.args(["h5", "worker", "--", &limit.to_string()]).arg(&options.file);
        let pool = options.pool.pool(ProcessSource::new(command))?;
        let written = write(&export, &pool);
        pool.close();
        written?
    } else {
        write(&export, &options.pool.pool(Splitter(file))?)?
    };

    let failed = format!("{} failed", counted(errors.len() as u64, "key"));
    let wrote =
        format!("wrote {} to {}", counted(keys.len() as u64, "tensor"), options.out.display());
    note(match (keys.len(), errors.len()) {
        (0, _) => format!("{failed}; nothing written"),
        (_, 0) => wrote,
        _ => format!("{wrote}; {failed}"),
    });
    Ok(errors.len() as u64)
}

pub fn serve(file: &Path, max_array_bytes: u64) -> Result<u64, Error> {
    patchfeed::serve(Splitter(File::open(file)?.max_array_bytes(max_array_bytes))).map(|()| 0)
}

fn write<L: Load<Key = Request, Item = Response>>(
    export: &ArrayExport,
    pool: &Pool<L>,
) -> Result<ArrayReport, Error> {
    let mut progress = Progress::new(0);
    export.write_with(pool, |event| match event {
        ArrayEvent::Pass(steps) => progress.restart(steps),
        ArrayEvent::Steps(steps) => progress.advance(steps),
        ArrayEvent::Failed(failure) => progress.suspend(|| note(failure)),
        _ => {}
    })
}

fn all_names(file: &File, path: &Path) -> Result<Vec<String>, Error> {
    let (datasets, links): (Vec<_>, Vec<_>) =
        file.entries()?.into_iter().partition(Entry::is_dataset);
    if datasets.is_empty() {
        return Err(Error::Invalid(format!("{} holds no dataset", path.display())));
    }
    let (loops, soft): (Vec<_>, Vec<_>) = links.iter().partition(|link| link.is_loop);
    if !soft.is_empty() {
        let links = counted(soft.len() as u64, "soft link");
        note(format_args!("leaving out {links}; give one as a KEY to export it"));
    }
    if let Some(Entry { name, .. }) = loops.first() {
        let loops = counted(loops.len() as u64, "link");
        note(format_args!("leaving out {loops} back to an enclosing group, such as {name}"));
    }
    Ok(datasets.into_iter().map(|entry| entry.name).collect())
}

/// The keys and the lists' lines, in order. An empty list does not stand for the whole file.
fn given_names(file: &File, options: &Export) -> Result<Vec<String>, Error> {
    let is_dataset = |key: &OsStr| key.to_str().is_some_and(|key| file.info(key).is_ok());
    let mut names = Vec::new();
    for key in &options.keys {
        match List::named_by(key).filter(|_| !is_dataset(key)) {
            Some(list) => names.extend(list.names(is_dataset)?.collect::<Result<Vec<_>, _>>()?),
            None => names.push(key.clone()),
        }
    }
    if names.is_empty() {
        let lists = Vec::from_iter(options.keys.iter().map(|key| key.to_string_lossy()));
        return Err(Error::Invalid(format!("found no keys in {}", lists.join(", "))));
    }
    Ok(names.iter().map(|name| name.to_string_lossy().into()).collect())
}
