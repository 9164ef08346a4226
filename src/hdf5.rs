//! HDF5 files as sources: keys to [`Array`]s, and stored pictures to patches.
//!
//! ```no_run
//! use patchfeed::{Pool, hdf5};
//!
//! let file = hdf5::File::open("embeddings.h5")?;
//! let names = file.names()?;
//! let pool = Pool::builder().build(file)?;
//! for array in pool.load(names.into_iter().map(hdf5::Key::new)) {
//!     println!("{:?}", array?.view::<f32>()?.mean());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::path::Path;

pub use half::f16;
pub use ndarray;

pub use crate::source::hdf5::{
    Entry, File, Info, Key, Padded, Pictures, Reader, Request, Response, Split, Splitter, pad,
    pad_to,
};
use crate::{Array, Error, Failure, Pool};

/// Opens `path`, loads `keys` on all cores, and closes it. There is one result per key, in order.
pub fn load(
    path: impl AsRef<Path>,
    keys: impl IntoIterator<Item = impl Into<Key>>,
) -> Result<Vec<Result<Array, Failure>>, Error> {
    let pool = Pool::builder().build(File::open(path)?)?;
    let results = pool.load(keys.into_iter().map(Into::into));
    pool.close();
    Ok(results)
}
