//! The crate's log, in Python's.
//!
//! A worker that took the GIL could hang the interpreter's exit, so lines wait for a Python thread.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{LazyLock, Mutex};

use log::{Level, Log, Metadata, Record};
use pyo3::prelude::*;

use crate::wait::lock;

struct Lines {
    sender: Sender<(u32, String)>,
    /// It is locked only under the GIL, so no fork copies it locked.
    receiver: Mutex<Receiver<(u32, String)>>,
}

static LINES: LazyLock<Lines> = LazyLock::new(|| {
    let (sender, receiver) = channel();
    Lines { sender, receiver: receiver.into() }
});

impl Log for Lines {
    fn enabled(&self, about: &Metadata<'_>) -> bool {
        about.target().starts_with("patchfeed")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let level = if record.level() == Level::Error { 40 } else { 30 };
            drop(self.sender.send((level, record.args().to_string())));
        }
    }

    fn flush(&self) {}
}

pub fn start() {
    if log::set_logger(&*LINES).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

/// Gives the lines so far to the logger `patchfeed`.
pub fn flush(py: Python<'_>) -> PyResult<()> {
    let lines = Vec::from_iter(lock(&LINES.receiver).try_iter());
    for (level, line) in lines {
        let logger = py.import("logging")?.call_method1("getLogger", ("patchfeed",))?;
        logger.call_method1("log", (level, "patchfeed: %s", line))?;
    }
    Ok(())
}
