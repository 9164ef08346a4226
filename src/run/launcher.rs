//! Reads this process's shard from its environment.

use crate::{Error, Shard};

impl Shard {
    /// The shard that torchrun, Open MPI, MPICH or Slurm gave this process; `0/1` without a launcher.
    pub fn from_env() -> Result<Self, Error> {
        let variable = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
        Ok(Self::from_variables(variable)?.unwrap_or_default())
    }
}
