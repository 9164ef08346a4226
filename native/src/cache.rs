//! `patchfeed cache`: shows and clears the cache of remote files.

use std::path::PathBuf;

use patchfeed::{Cache, CacheUse, DatasetOptions, Error, path_key};

use crate::terminal::print;

#[derive(clap::Args)]
pub struct Args {
    /// The cache's folder [default: patchfeed/data, in XDG_CACHE_HOME or ~/.cache]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Remove all that it holds
    #[arg(long)]
    clear: bool,
}

pub fn run(args: Args) -> Result<u64, Error> {
    let options = DatasetOptions::default().cache(args.cache.map_or(Cache::Usual, Cache::In));
    if args.clear {
        CacheUse::of(&options)?.clear()?;
    }
    let CacheUse { folder, files, bytes, limit, .. } = CacheUse::of(&options)?;
    let gib = |bytes: u64| bytes as f64 / f64::from(1 << 30);
    print(format_args!("folder  {}", path_key(folder)))?;
    print(format_args!("holds   {bytes} bytes ({:.1} GiB) in {files} files", gib(bytes)))?;
    print(format_args!("limit   {:.1} GiB by default", gib(limit))).map(|_| 0)
}
