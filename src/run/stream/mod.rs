//! Runs streams, each with its own state on its own worker.

mod builder;
mod feed;
mod work;

pub use builder::Streamed;
