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

/// One item's error: its key, and the fault. Displays as `key: stage: message`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The key, as its source spells it.
    pub key: String,
    /// The step that failed.
    pub stage: Stage,
    /// What was found, and what to do about it.
    pub message: String,
}

impl Failure {
    /// The failure of `key`.
    pub fn new(key: impl Into<String>, fault: Fault) -> Self {
        Self { key: key.into(), stage: fault.stage, message: fault.message }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: {}", self.key, self.stage, self.message)
    }
}

impl std::error::Error for Failure {}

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
    /// A batch's collate function panicked or timed out. Later batches still come.
    Collate(String),
    /// One worker's stream broke, and the rest of its epoch is missing. Other workers go on.
    Stream(String),
    /// The thread that holds the pause guard asked for an item, which would wait for ever.
    Paused,
    /// A thread that timed out is still inside the source, so a pause would not be safe.
    Busy,
    /// The pool or loader was closed.
    Closed,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(message) | Self::Io(message) => f.write_str(message),
            Self::Start(message) => write!(f, "a worker could not start: {message}"),
            Self::Collate(message) => write!(f, "collate failed: {message}"),
            Self::Stream(message) => write!(f, "a stream broke off: {message}"),
            Self::Paused => f.write_str("this thread has paused the workers; drop the guard first"),
            Self::Busy => f.write_str("a thread that timed out is still inside the source"),
            Self::Closed => f.write_str("used after close"),
        }
    }
}

impl std::error::Error for Error {}

/// Refuses an option unless `holds`.
pub(crate) fn require(holds: bool, otherwise: impl fmt::Display) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise.to_string())) }
}
