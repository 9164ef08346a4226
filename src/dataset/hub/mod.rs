//! The conventions of the hub's `datasets` library: cards, configs, splits and class names. No I/O.

pub(super) mod card;
pub(crate) mod features;
pub(crate) mod splits;
