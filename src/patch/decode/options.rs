//! What the caller decides about decoding.

use std::sync::Arc;

use super::custom::CustomDecoder;
use crate::Limits;

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) limits: Limits,
    /// Asked in turn, before the built-in decoders.
    pub(crate) custom: Vec<Arc<dyn CustomDecoder>>,
    /// The samples that are black and white, in pictures of more than 8 bits.
    pub(super) sample_range: Option<[f64; 2]>,
}

impl Options {
    pub(crate) fn new(sample_range: Option<[f64; 2]>) -> Self {
        Self { sample_range, ..Self::default() }
    }
}
