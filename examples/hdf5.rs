//! Shuffled, padded batches of embeddings from an HDF5 file.
//!
//!     cargo run --release --features hdf5 --example hdf5 [FILE]
//!
//! FILE holds one float32 array of the shape (1, L, D) per key. Without it, a small one is made.

use std::error::Error;
use std::path::{Path, PathBuf};

use patchfeed::hdf5::{File, Key, pad};
use patchfeed::{Loader, Order, Pool};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let path = match std::env::args_os().nth(1) {
        Some(path) => PathBuf::from(path),
        None => write_sample(folder.path())?,
    };

    let file = File::open(path)?;
    let keys: Vec<Key> = file.names()?.into_iter().map(Key::new).collect();
    let pool = Pool::builder().build(file)?;
    let mut loader = Loader::builder(pool, Order::new(keys).shuffle(42)).batch_size(4).start()?;

    for batch in loader.epoch() {
        let batch = batch?;
        batch.errors.iter().for_each(|failure| eprintln!("{failure}"));
        if batch.items.is_empty() {
            continue;
        }
        let padded = pad(&batch.items, 1)?;
        let values = padded.values.view::<f32>()?;
        println!("{:?}, lengths {:?}, sum {}", values.shape(), padded.lengths, values.sum());
    }
    Ok(())
}

fn write_sample(folder: &Path) -> hdf5::Result<PathBuf> {
    let path = folder.join("embeddings.h5");
    let file = hdf5::File::create(&path)?;
    for protein in 0..10 {
        let length = 20 + 7 * protein;
        let dataset = file.new_dataset::<f32>().shape([1, length, 64]).chunk([1, 16, 64]).lzf();
        dataset.create(format!("P{protein:05}").as_str())?.write_raw(&vec![0.5; length * 64])?;
    }
    Ok(path)
}
