//! The compiled part of the Python package. It uses only the crate's public API.
