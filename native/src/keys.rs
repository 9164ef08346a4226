//! Keys that may be needed again after their part of a job is gone.

use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};

use patchfeed::Error;
use tempfile::SpooledTempFile;

const IN_MEMORY_BYTES: usize = 1 << 20;

/// Keys as lines of JSON, which past 1 MiB are in a temporary file.
pub struct Keys(SpooledTempFile);

impl Keys {
    pub fn new() -> Self {
        Self(SpooledTempFile::new(IN_MEMORY_BYTES))
    }

    /// Keeps `key`, and tells where.
    pub fn add(&mut self, key: &str) -> Result<u64, Error> {
        let place = self.0.seek(SeekFrom::End(0)).map_err(failed)?;
        let line = format!("{}\n", serde_json::json!(key));
        self.0.write_all(line.as_bytes()).map_err(failed).map(|()| place)
    }

    pub fn get(&mut self, place: u64) -> Result<String, Error> {
        let mut line = String::new();
        self.0.seek(SeekFrom::Start(place)).map_err(failed)?;
        BufReader::new(&mut self.0).read_line(&mut line).map_err(failed)?;
        serde_json::from_str(&line).map_err(|error| failed(error.into()))
    }
}

fn failed(error: io::Error) -> Error {
    Error::Io(format!("cannot keep the keys in a temporary file (TMPDIR): {error}"))
}
