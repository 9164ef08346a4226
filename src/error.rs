//! Error values: one item's failure, and a failure of the whole job.

use std::time::Duration;
use std::{fmt, io};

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
            Self::Resize => "resize",
            Self::Timeout => "timeout",
            Self::Worker => "worker",
        })
    }
}

/// What happened to an item, whatever the [`Stage`]. In JSON it is in snake case: `not_found`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// There is no such file, member, URL or dataset.
    NotFound,
    /// It may not be read.
    Denied,
    /// It cannot be reached now, and may be later: a busy server, too many open files.
    Unavailable,
    /// It was replaced while it was being read.
    Changed,
    /// The data ends too soon.
    CutShort,
    /// The data contradicts its format, or its own checksums.
    Damaged,
    /// It is not a picture or array, or is one of a form that is not read.
    Unsupported,
    /// It is past a limit.
    TooLarge,
    /// It is sound, but does not suit the recipe or its batch.
    Mismatch,
    /// It took longer than the time-out.
    TimedOut,
    /// The worker panicked or died.
    Crashed,
    /// The dataset's own store was away for all of `patience`.
    Outage,
    /// None of the above.
    #[default]
    #[serde(other)]
    Other,
}

impl From<io::ErrorKind> for Kind {
    fn from(kind: io::ErrorKind) -> Self {
        use io::ErrorKind as Io;
        match kind {
            Io::NotFound | Io::NotADirectory => Self::NotFound,
            Io::PermissionDenied => Self::Denied,
            Io::UnexpectedEof => Self::CutShort,
            Io::InvalidData => Self::Damaged,
            Io::IsADirectory | Io::Unsupported => Self::Unsupported,
            Io::FileTooLarge | Io::OutOfMemory => Self::TooLarge,
            Io::TimedOut => Self::TimedOut,
            Io::ConnectionRefused
            | Io::ConnectionReset
            | Io::ConnectionAborted
            | Io::HostUnreachable
            | Io::NetworkUnreachable
            | Io::NetworkDown
            | Io::BrokenPipe
            | Io::ResourceBusy
            | Io::StaleNetworkFileHandle => Self::Unavailable,
            _ => Self::Other,
        }
    }
}

/// Why one item did not load. The pool adds the key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fault {
    /// The step that failed.
    pub stage: Stage,
    /// What happened.
    pub kind: Kind,
    /// What was found, and what to do about it.
    pub message: String,
    /// How long a server asked to be left alone.
    #[serde(skip)]
    pub retry_after: Option<Duration>,
    /// The dataset's own store, if this is a passing fault of it.
    #[serde(skip)]
    pub(crate) away: Option<Box<str>>,
}

impl Fault {
    /// A fault at `stage`, of the kind that is usual there. [`of`](Self::of) names another.
    pub fn new(stage: Stage, message: impl fmt::Display) -> Self {
        let kind = match stage {
            Stage::Read => Kind::Other,
            Stage::Limits => Kind::TooLarge,
            Stage::Decode => Kind::Damaged,
            Stage::Resize => Kind::Mismatch,
            Stage::Timeout => Kind::TimedOut,
            Stage::Worker => Kind::Crashed,
        };
        Self { stage, kind, message: message.to_string(), retry_after: None, away: None }
    }

    /// The same fault, of this kind.
    #[must_use]
    pub fn of(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// Whether it is a read's, and another try may go better.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self.stage, Stage::Read | Stage::Timeout)
            && matches!(self.kind, Kind::Unavailable | Kind::TimedOut)
    }

    /// The same, or it is an outage that was waited for in vain: a later run may not meet it.
    pub(crate) fn may_pass(&self) -> bool {
        self.is_passing() || self.kind == Kind::Outage
    }

    /// The same fault, with `context: ` before its message.
    #[must_use]
    pub fn within(self, context: impl fmt::Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.stage, self.message)
    }
}

impl std::error::Error for Fault {}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        // A fault that passed through `Read` comes out as it went in.
        error
            .downcast()
            .unwrap_or_else(|error| Self::new(Stage::Read, &error).of(error.kind().into()))
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self::new(failure.stage, failure.message).of(failure.kind)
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
    /// What happened. A stored failure that names no kind has [`Kind::Other`].
    #[serde(default)]
    pub kind: Kind,
    /// What was found, and what to do about it.
    pub message: String,
}

impl Failure {
    /// The failure of `key`.
    pub fn new(key: impl Into<String>, fault: Fault) -> Self {
        Self { key: key.into(), stage: fault.stage, kind: fault.kind, message: fault.message }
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
    /// A dataset has several picture columns, configs or splits, and none of them is named.
    Unchosen(Box<Choices>),
    /// A file or folder that the whole job needs cannot be used.
    Io(String),
    /// The dataset's own store was away for all of `patience`, so the epoch has ended. The loader's
    /// position is before the batch that it could not deliver.
    Outage(String),
    /// A worker could not be started.
    Start(String),
    /// A batch's collate function panicked or timed out. Later batches still come.
    Collate(String),
    /// One worker's stream broke, and the rest of its epoch is missing. Other workers go on.
    Stream(String),
    /// So many of an epoch's samples failed that it has ended.
    Failures(String),
    /// The thread that holds the pause guard asked for an item, which would wait for ever.
    Paused,
    /// A thread that timed out is still inside the source, so a pause would not be safe.
    Busy,
    /// The pool or loader was closed.
    Closed,
}

/// The values that an option of a dataset can have, for a program that asks its user.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choices {
    /// `image_column`, `config` or `split`.
    pub option: &'static str,
    /// Its values.
    pub among: Vec<String>,
    message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Outage(message) => write!(f, "the epoch cannot go on: {message}"),
            Self::Invalid(message) | Self::Io(message) | Self::Failures(message) => {
                f.write_str(message)
            }
            Self::Unchosen(choices) => f.write_str(&choices.message),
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

impl Error {
    pub(crate) fn unchosen(option: &'static str, among: &[&str], message: String) -> Self {
        let among = among.iter().map(|&name| name.into()).collect();
        Self::Unchosen(Box::new(Choices { option, among, message }))
    }

    pub(crate) fn collate(epoch: u64, fault: &Fault) -> Self {
        Self::Collate(format!("in epoch {epoch}: {}", fault.message))
    }
}

/// Refuses an option unless `holds`.
pub(crate) fn require(holds: bool, otherwise: impl fmt::Display) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise.to_string())) }
}
