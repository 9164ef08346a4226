//! The `patchfeed` command. It uses only the crate's public API.

mod batches;
mod bench;
mod cache;
mod check;
mod export;
mod h5;
mod keys;
mod options;
mod scan;
mod show;
mod system;
mod terminal;
mod watch;
mod worker;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

const AFTER_HELP: &str = "\
Examples:
  patchfeed export photos --out tensors
  patchfeed export @list.txt --out tensors --recipe siglip2 --shuffle 42 --resume
  patchfeed check photos train-0000.tar --good good.txt
  patchfeed scan photos --recipe hf://google/vit-base-patch16-224
  patchfeed show photos --out sheet.png --recipe clip

Exit status:
  0  every input loaded
  1  some inputs failed, and the rest are done
  2  the job could not start, or its output could not be written";

/// Turns images into the tensors that a vision transformer takes
#[derive(Parser)]
#[command(name = "patchfeed", version, after_help = AFTER_HELP, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write the tensors as safetensors files, one for each batch
    Export(export::Args),
    /// List the inputs that do not load, are one flat colour, or are duplicates
    Check(check::Args),
    /// Sum up sizes, formats and tokens, without decoding
    Scan(scan::Args),
    /// Draw a contact sheet of what the model would see
    Show(show::Args),
    /// Measure how fast the inputs load and collate
    Bench(bench::Args),
    /// List or export the arrays in an HDF5 file
    H5(h5::Args),
    /// Show or clear the cache of remote files
    Cache(cache::Args),
    /// Serve a parent that was given --processes
    #[command(hide = true)]
    Worker(worker::Args),
}

fn main() -> ExitCode {
    system::prepare();
    let failed = match Cli::parse().command {
        Command::Export(args) => export::run(args),
        Command::Check(args) => check::run(args),
        Command::Scan(args) => scan::run(args),
        Command::Show(args) => show::run(args),
        Command::Bench(args) => bench::run(args),
        Command::H5(args) => h5::run(args),
        Command::Cache(args) => cache::run(args),
        Command::Worker(args) => worker::serve(args).map(|()| 0),
    };
    match failed {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::from(1),
        Err(error) => {
            terminal::note(format_args!("error: {error}"));
            ExitCode::from(2)
        }
    }
}
