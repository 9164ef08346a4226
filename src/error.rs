//! Error values: one item's failure, and a failure of the whole job.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The step at which an item failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Stage {
    /// The bytes could not be fetched.
    Read,
    /// A named limit refused the item.
    Limits,
    /// The bytes are not a whole picture or array.
    Decode,
    /// The colour conversion failed.
    Color,
    /// The recipe has no output size for this picture.
    Resize,
    /// The item took longer than the time-out.
    Timeout,
    /// The worker panicked or died.
    Worker,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Limits => "limits",
            Self::Decode => "decode",
            Self::Color => "color",
            Self::Resize => "resize",
            Self::Timeout => "timeout",
            Self::Worker => "worker",
        })
    }
}

/// Why one item did not load. The pool adds the key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fault {
    /// The step that failed.
    pub stage: Stage,
    /// What was found, and what to do about it.
    pub message: String,
}

impl Fault {
    /// A fault at `stage`.
    pub fn new(stage: Stage, message: impl fmt::Display) -> Self {
        Self { stage, message: message.to_string() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.stage, self.message)
    }
}

impl std::error::Error for Fault {}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::new(Stage::Read, error)
    }
}

/// A failure that is not one item's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// An option, or a mix of options, cannot work.
    Invalid(String),
    /// A file or folder that the whole job needs cannot be used.
    Io(String),
    /// A worker could not be started.
    Start(String),
    /// The pool or loader was closed.
    Closed,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(message) | Self::Io(message) => f.write_str(message),
            Self::Start(message) => write!(f, "a worker could not start: {message}"),
            Self::Closed => f.write_str("used after close"),
        }
    }
}

impl std::error::Error for Error {}
