//! One rank's share of a job, and the launcher variables that name it.

use std::fmt;
use std::str::FromStr;

use crate::error::require;
use crate::{Error, WorkerInfo};

/// Each launcher's rank and size variables, innermost first: torchrun often runs under `mpirun`
/// or `srun`, and `mpirun` inside a Slurm job, and each inherits the outer one's variables.
const LAUNCHERS: [(&str, &[&str]); 4] = [
    ("RANK", &["WORLD_SIZE"]),
    ("OMPI_COMM_WORLD_RANK", &["OMPI_COMM_WORLD_SIZE"]),
    ("PMI_RANK", &["PMI_SIZE"]),
    ("SLURM_PROCID", &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"]),
];

/// Rank `rank` of `world`, which takes positions `rank`, `rank + world`, and so on.
///
/// It parses from and displays as `R/W`. The default is the only rank, `0/1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shard {
    rank: u64,
    world: u64,
}

impl Shard {
    /// Rank `rank`, counted from 0, of `world` ranks.
    pub fn new(rank: u64, world: u64) -> Result<Self, Error> {
        require(
            rank < world,
            format_args!(
                "shard {rank}/{world}: the rank counts from 0, and must be below the world size"
            ),
        )?;
        Ok(Self { rank, world })
    }

    /// The shard that a launcher's variables name, or `None` if `variable` knows none of them.
    ///
    /// A rank without a size, a size without a rank, or a value that is no number is an error.
    pub fn from_variables(
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, Error> {
        let read = |name: &'static str| Some((name, variable(name).filter(|v| !v.is_empty())?));
        let number = |(name, value): &(&str, String)| {
            let invalid = |_| Error::Invalid(format!("{name} is {value:?}, not a whole number"));
            value.trim().parse().map_err(invalid)
        };
        let mut half_set = None;
        for (rank_name, size_names) in LAUNCHERS {
            let (set, missing) = match (read(rank_name), size_names.iter().copied().find_map(read))
            {
                (Some(rank), Some(size)) => {
                    let named =
                        |error| Error::Invalid(format!("{} and {}: {error}", rank.0, size.0));
                    return Self::new(number(&rank)?, number(&size)?).map(Some).map_err(named);
                }
                (Some(_), None) => (rank_name, size_names.join(" or ")),
                (None, Some((size_name, _))) => (size_name, rank_name.to_owned()),
                (None, None) => continue,
            };
            half_set.get_or_insert(Error::Invalid(format!("{set} is set, but not {missing}")));
        }
        half_set.map_or(Ok(None), Err)
    }

    /// This rank's number, from 0.
    pub fn rank(self) -> u64 {
        self.rank
    }

    /// How many ranks there are.
    pub fn world(self) -> u64 {
        self.world
    }

    /// Whether `position` is this rank's.
    pub fn takes(self, position: u64) -> bool {
        position % self.world == self.rank
    }

    /// One stream worker's part of this rank's share. The share is the same for any worker count.
    pub fn split(self, worker: WorkerInfo) -> Self {
        let world = self.world.saturating_mul(worker.workers.max(1) as u64);
        let rank = self.world.saturating_mul(worker.worker as u64).saturating_add(self.rank);
        Self { rank, world }
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self { rank: 0, world: 1 }
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers = text.split_once('/').map(|(r, w)| (r.trim().parse(), w.trim().parse()));
        match numbers {
            Some((Ok(rank), Ok(world))) => Self::new(rank, world),
            _ => Err(Error::Invalid(format!("a shard is RANK/WORLD, such as 0/4, not {text:?}"))),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.rank, self.world)
    }
}
