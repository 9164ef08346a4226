//! Where there are no worker processes, a program that offers them still builds, and says so when asked.

use std::process::Command;
use std::sync::Arc;

use super::{Ask, Role};
use crate::{Error, Fault, Kind, Load, Stage, Stream, WorkerInfo};

const WHY: &str =
    "worker processes need a Unix; on this system, use threads, which are the default";

pub(super) struct Program;

impl Program {
    pub(super) fn new(_: Command) -> Arc<Self> {
        Arc::new(Self)
    }
}

/// None ever starts.
pub enum Child {}

impl Child {
    pub(super) fn start(_: Arc<Program>, _: Role, _: WorkerInfo) -> Result<Self, Fault> {
        Err(Fault::new(Stage::Worker, WHY).of(Kind::Unsupported))
    }

    pub(super) fn revive(&mut self) -> Result<(), Fault> {
        match *self {}
    }

    pub(super) fn ask<K, T>(&mut self, _: &Ask<K>) -> Result<T, Fault> {
        match *self {}
    }
}

/// Fails: this system has no worker processes.
pub fn serve<L: Load>(_: L) -> Result<(), Error> {
    Err(Error::Start(WHY.into()))
}

/// Fails, as [`serve`] does.
pub fn serve_stream<S: Stream>(
    _: impl FnOnce(WorkerInfo) -> Result<S, Fault>,
) -> Result<(), Error> {
    Err(Error::Start(WHY.into()))
}
