//! What is worth knowing about a dataset before a model sees it. No I/O.

mod findings;
mod survey;

pub use findings::{Audit, Finding};
pub use survey::{Spread, Summary, Survey};
