//! `patchfeed h5`, and `FILE::DATASET` inputs. Both exist in every build; without the `hdf5`
//! feature they say how to get it.

#[cfg(feature = "hdf5")]
mod linked;
#[cfg(not(feature = "hdf5"))]
mod unlinked;

use std::path::PathBuf;

#[cfg(feature = "hdf5")]
pub use linked::{RowReader, count_rows, require, run};
#[cfg(not(feature = "hdf5"))]
pub use unlinked::{RowReader, count_rows, require, run};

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
}

#[derive(clap::Args)]
struct Export {
    /// An HDF5 file
    file: PathBuf,
    /// The datasets to write, such as train/P12345 [default: all]
    #[arg(value_name = "KEY")]
    keys: Vec<String>,
    /// Write only this index of each dataset's first axis, counted from 0
    #[arg(long, value_name = "N")]
    row: Option<u64>,
    /// The safetensors file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace the output if it exists
    #[arg(long)]
    overwrite: bool,
    /// Threads that read; 0 reads on the main thread [default: all cores]
    #[arg(long, value_name = "N")]
    workers: Option<usize>,
    /// Fail a key when one piece of it takes longer than this [default: 60]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// Refuse a dataset that declares more bytes than this [default: 4294967296]
    #[arg(long, value_name = "N")]
    max_array_bytes: Option<u64>,
}
