//! Moved to `source::recipe`.
