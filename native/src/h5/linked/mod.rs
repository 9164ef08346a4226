//! A build with libhdf5.

mod export;
mod ls;
mod rows;

use patchfeed::Error;
pub use rows::{RowReader, count_rows};

use super::{Args, Command};

/// Succeeds if this build reads HDF5.
pub fn require() -> Result<(), Error> {
    Ok(())
}

/// Runs the subcommand, and returns how many keys failed.
pub fn run(args: Args) -> Result<u64, Error> {
    match args.command {
        Command::Ls { file } => ls::run(&file).map(|()| 0),
        Command::Export(options) => export::run(&options),
    }
}
