//! The HDF5 source. libhdf5 writes every file here, and its own reads are the reference.

#![cfg(feature = "hdf5")]

mod arrays;
mod elsewhere;
mod failures;
mod fast_path;
mod files;
mod pictures;
mod source;
