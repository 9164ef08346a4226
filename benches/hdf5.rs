//! Reads HDF5 files beside h5py, in one run.
//!
//!     PYTHON=python3 cargo bench --features hdf5-static --bench hdf5
//!
//! `PYTHON` needs h5py. The files are written once, to Cargo's target folder, and take 750 MB.

use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use patchfeed::Pool;
use patchfeed::hdf5::{File, Key};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 7;
const LOOK_UPS: usize = 20_000;

fn main() -> Result<()> {
    println!(
        "| filter | values | h5py, 2 processes | 1 worker | 2 workers | over h5py | over 1 worker |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|");
    for filter in ["lzf", "gzip"] {
        for precision in ["float32", "float16"] {
            let [peer, one, two] = rates(&written("embeddings", &[filter, precision])?)?;
            let (over_peer, over_one) = (two / peer, two / one);
            let rates = format!("{peer:.0} MB/s | {one:.0} MB/s | {two:.0} MB/s");
            println!("| {filter} | {precision} | {rates} | {over_peer:.2} | {over_one:.2} |");
        }
    }
    println!("\n| keys in the group | one random key |\n|--:|--:|");
    for count in ["1000", "100000"] {
        println!("| {count} | {:.1} µs |", look_up_seconds(&written("keys", &[count])?)? * 1e6);
    }
    Ok(())
}

fn python() -> Command {
    let mut command = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()));
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/hdf5_peer.py"));
    command
}

fn written(kind: &str, options: &[&str]) -> Result<PathBuf> {
    let path =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{kind}-{}.h5", options.join("-")));
    if !path.exists() {
        let partial = path.with_extension("partial");
        if !python().arg(kind).arg(&partial).args(options).status()?.success() {
            return Err("cannot write the files; set PYTHON to an interpreter that has h5py".into());
        }
        std::fs::rename(partial, &path)?;
    }
    Ok(path)
}

/// The best MB/s of h5py, one worker and two workers. Each keeps every array until its pass ends.
fn rates(path: &Path) -> Result<[f64; 3]> {
    let file = File::open(path)?;
    let keys: Vec<Key> = file.names()?.into_iter().map(Key::new).collect();
    let pool = |workers| Pool::builder().workers(workers).build(file.clone());
    let pools = [pool(1)?, pool(2)?];
    let mut peer =
        python().arg("read").arg(path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut requests = peer.stdin.take().ok_or("no pipe")?;
    let mut answers = BufReader::new(peer.stdout.take().ok_or("no pipe")?).lines();

    let mut best = [0.0_f64; 3];
    for _ in 0..ROUNDS {
        writeln!(requests)?;
        let answer = answers.next().ok_or("h5py ended early")??;
        let (seconds, bytes) = answer.split_once(' ').ok_or("h5py's answer has no size")?;
        let (seconds, bytes): (f64, usize) = (seconds.parse()?, bytes.parse()?);
        best[0] = best[0].max(bytes as f64 / seconds / 1e6);
        for (pool, best) in pools.iter().zip(&mut best[1..]) {
            let start = Instant::now();
            let arrays = pool.load(keys.clone());
            *best = best.max(bytes as f64 / start.elapsed().as_secs_f64() / 1e6);
            assert_eq!(
                arrays.iter().flatten().map(|array| array.bytes().len()).sum::<usize>(),
                bytes
            );
        }
    }
    drop(requests);
    peer.wait()?;
    Ok(best)
}

/// The time to find and read one tiny dataset, from a newly opened file.
fn look_up_seconds(path: &Path) -> Result<f64> {
    let names = File::open(path)?.names()?;
    let mut rng = fastrand::Rng::with_seed(0);
    let mut best = f64::INFINITY;
    for _ in 0..3 {
        let keys: Vec<Key> =
            (0..LOOK_UPS).map(|_| Key::new(&names[rng.usize(..names.len())])).collect();
        let mut reader = File::open(path)?.reader();
        let start = Instant::now();
        keys.iter().try_for_each(|key| reader.read(key).map(drop))?;
        best = best.min(start.elapsed().as_secs_f64() / LOOK_UPS as f64);
    }
    Ok(best)
}
