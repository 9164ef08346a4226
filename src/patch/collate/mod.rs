//! The collate module.
