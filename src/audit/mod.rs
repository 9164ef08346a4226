//! What is worth knowing about a dataset before a model sees it. No I/O.
