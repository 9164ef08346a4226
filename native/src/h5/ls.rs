//! `patchfeed h5 ls`.

use std::path::Path;

use patchfeed::Error;
use patchfeed::hdf5::{File, Info};

use crate::terminal::print;

/// A longer name pushes its own line's columns aside, not every line's.
const MAX_NAME_WIDTH: usize = 48;

pub fn run(path: &Path) -> Result<(), Error> {
    let file = File::open(path)?;
    let entries = file.entries()?;
    let widths = entries.iter().map(|entry| entry.name.chars().count());
    let width = widths.max().unwrap_or(0).min(MAX_NAME_WIDTH);
    for entry in &entries {
        let about = match entry.is_loop {
            true => "(a link back to a group that holds it)".into(),
            false => file.info(&entry.name).map_or_else(|fault| fault.message, describe),
        };
        let link = if entry.is_soft_link { "  (soft link)" } else { "" };
        if !print(format_args!("{:width$}  {}{link}", entry.name, about.trim_end()))? {
            break;
        }
    }
    Ok(())
}

fn describe(info: Info) -> String {
    let shape = info.shape.map_or("empty".into(), |shape| format!("{shape:?}"));
    let chunks = info.chunk.map(|chunk| format!("chunks {chunk:?}"));
    let unsupported = info.dtype.is_none().then(|| "unsupported".into());
    let notes: Vec<String> = chunks.into_iter().chain(info.filters).chain(unsupported).collect();
    format!("{:14}  {shape:16}  {}", info.element, notes.join(", "))
}
