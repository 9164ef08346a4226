//! The built-in sources and streams. They read; `patch` does the image work and `run` the scheduling.

#[cfg(feature = "hdf5")]
pub mod hdf5;
