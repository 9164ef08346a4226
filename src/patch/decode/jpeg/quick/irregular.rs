//! The quick decoder's one failure.

/// The file is damaged, or of a kind that is left to the general decoder.
#[derive(Debug, PartialEq)]
pub(crate) struct Irregular;
