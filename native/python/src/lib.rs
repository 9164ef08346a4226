//! The compiled part of the Python package. It uses only the crate's public API.
//!
//! `patchfeed/*.py` gives it a Python shape, and `patchfeed/_patchfeed.pyi` lists what it exports.

mod annotations;
mod batch;
mod borrowed;
mod dataset;
mod errors;
mod fork;
#[cfg(feature = "hdf5")]
mod hdf5;
mod loader;
mod logging;
mod options;
mod pictures;
mod preprocessor;
mod recipe;
mod records;
mod spares;
mod tensor;
mod wait;

#[pyo3::pymodule]
mod _patchfeed {
    #[cfg(feature = "hdf5")]
    #[pymodule_export]
    use crate::hdf5::{Arrays, array_names};
    #[pymodule_export]
    use crate::{
        dataset::Dataset, loader::Epoch, loader::Loader, preprocessor::Workers, recipe::Recipe,
        records::Records, tensor::Tensor,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const HAS_HDF5: bool = cfg!(feature = "hdf5");

    #[pymodule_init]
    fn start(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::logging::start();
        Ok(())
    }
}
