//! `patchfeed h5`. It exists in every build; without the `hdf5` feature it says how to get it.

#[cfg(feature = "hdf5")]
mod export;
#[cfg(feature = "hdf5")]
mod ls;

use std::ffi::OsString;
use std::path::PathBuf;

use patchfeed::Error;

use crate::options::{PoolOptions, amount};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List each dataset with its type, shape and storage
    Ls {
        /// An HDF5 file
        file: PathBuf,
    },
    /// Write datasets to one safetensors file, each as a tensor named by its key
    Export(Export),
    /// Serve an export that was given --processes
    #[command(hide = true)]
    Worker { max_array_bytes: u64, file: PathBuf },
}

#[derive(clap::Args)]
struct Export {
    /// An HDF5 file
    file: PathBuf,
    /// The datasets to write, such as train/P12345, or @LIST (a text file of keys; @- is standard
    /// input) [default: all]
    #[arg(value_name = "KEY")]
    keys: Vec<OsString>,
    /// Write only this index of each dataset's first axis, counted from 0
    #[arg(long, value_name = "N")]
    row: Option<u64>,
    /// The safetensors file to write
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    /// Replace the output if it exists
    #[arg(long)]
    overwrite: bool,
    /// Refuse a dataset that declares more bytes than this [default: 4GiB]
    #[arg(long, value_name = "N", value_parser = amount)]
    max_array_bytes: Option<u64>,
    #[command(flatten, next_help_heading = "Workers")]
    pool: PoolOptions,
}

/// Runs the subcommand, and returns how many keys failed.
#[cfg(feature = "hdf5")]
pub fn run(args: Args) -> Result<u64, Error> {
    match args.command {
        Command::Ls { file } => ls::run(&file).map(|()| 0),
        Command::Export(options) => export::run(&options),
        Command::Worker { max_array_bytes, file } => export::serve(&file, max_array_bytes),
    }
}

#[cfg(not(feature = "hdf5"))]
pub fn run(_: Args) -> Result<u64, Error> {
    const ADVICE: &str = "this patchfeed was built without HDF5 support. Build or install it again \
        with `--features hdf5`, which links the system's libhdf5 (Debian: libhdf5-dev), or with \
        `--features hdf5-static`, which compiles a current one (needs CMake 3.26)";
    Err(Error::Invalid(ADVICE.into()))
}
