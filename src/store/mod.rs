//! Stores: they give bytes, whole or by range.
