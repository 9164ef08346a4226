//! A source that both plans and reads pieces, so that a worker process can do all the parsing.

use serde::{Deserialize, Serialize};

use super::{File, Key, Reader, Split};
use crate::{Array, Draw, Fault, Load, Stage, WorkerInfo};

/// The source that an [`ArrayExport`](crate::ArrayExport) reads its file through.
#[derive(Clone, Debug)]
pub struct Splitter(pub File);

/// What a [`Splitter`] is asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// [`File::split`] of this key, into pieces of this many bytes.
    Split(Key, usize),
    /// The array of this key.
    Read(Key),
}

/// What a [`Splitter`] answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Response {
    /// To [`Request::Split`].
    Split(Split),
    /// To [`Request::Read`].
    Array(Array),
}

impl Response {
    pub(crate) fn into_split(self) -> Result<Split, Fault> {
        if let Self::Split(split) = self { Ok(split) } else { Err(wrong_answer()) }
    }

    pub(crate) fn into_array(self) -> Result<Array, Fault> {
        if let Self::Array(array) = self { Ok(array) } else { Err(wrong_answer()) }
    }
}

fn wrong_answer() -> Fault {
    Fault::new(Stage::Worker, "the source answered another request")
}

impl Load for Splitter {
    type Key = Request;
    type Item = Response;
    type State = Reader;

    fn start(&self, _: WorkerInfo) -> Result<Reader, Fault> {
        Ok(self.0.reader())
    }

    fn load(&self, reader: &mut Reader, request: &Request, _: Draw) -> Result<Response, Fault> {
        match request {
            Request::Split(key, bytes) => self.0.split(key.clone(), *bytes).map(Response::Split),
            Request::Read(key) => reader.read(key).map(Response::Array),
        }
    }

    fn name(&self, (Request::Split(key, _) | Request::Read(key)): &Request) -> String {
        key.to_string()
    }
}
