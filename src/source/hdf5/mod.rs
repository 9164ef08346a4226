//! The hdf5 module.
