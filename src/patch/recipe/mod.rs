//! The recipe module.
