//! Reads this process's shard from its environment.

use crate::{Error, Launch, Shard};

pub(crate) fn variable(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().into_owned())
}

impl Launch {
    /// What torchrun, MPI or Slurm gave this process.
    pub fn from_env() -> Result<Self, Error> {
        Self::from_variables(variable)
    }
}

impl Shard {
    /// The shard that torchrun, MPI or Slurm gave this process; `0/1` without a launcher.
    pub fn from_env() -> Result<Self, Error> {
        Launch::from_env().map(|launch| launch.shard)
    }
}
