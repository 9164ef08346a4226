//! Which shard a launcher's variables give this process.

use std::fmt;

use super::Shard;
use crate::Error;
use crate::error::require;

/// Each launcher's rank and size variables, innermost first: torchrun often runs under `mpirun`
/// or `srun`, and `mpirun` inside a Slurm job, and each inherits the outer one's variables.
const LAUNCHERS: [(&str, &str); 4] = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
];

/// These show that a launcher started several processes, but not which of how many this one is.
const PARTIAL: [&str; 3] = ["LOCAL_RANK", "PMIX_RANK", "PALS_RANKID"];

/// Slurm numbers the steps that `srun` starts from 0, and its own from here up.
const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;

/// The shard that this process was launched as, and the variables that say so.
///
/// It displays as `rank 3 of 8, from RANK and WORLD_SIZE`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// This process's share: all of it, without a launcher.
    pub shard: Shard,
    /// The names of the rank's and the size's variable, if a launcher set them.
    pub variables: Option<(&'static str, &'static str)>,
}

impl Launch {
    /// Reads a launcher's variables through `variable`.
    ///
    /// Variables that leave the share in doubt are an error: a wrong one loses or repeats data.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self, Error> {
        let variables = Variables(&variable);
        let is_set = |name| variables.get(name).is_some();
        if let Some(pair) = LAUNCHERS.into_iter().find(|&(rank, size)| is_set(rank) || is_set(size))
        {
            return variables.pair(pair);
        }
        let launch = variables.slurm()?;
        match PARTIAL.into_iter().find(|&name| launch.shard.world() == 1 && is_set(name)) {
            Some(name) if launch.variables.is_none() => Err(Error::Invalid(format!(
                "{name} is set, but no variables give the rank and the world size; set RANK and \
                 WORLD_SIZE"
            ))),
            _ => Ok(launch),
        }
    }

    /// How many ranks a launcher has started, and the variable that says so, if they are several.
    /// Lightning's first process has the size before it has a rank.
    pub(crate) fn several(
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Option<(u64, &'static str)> {
        let variables = Variables(variable);
        let size = |(_, name)| Some((variables.number(name).ok()??, name));
        let slurm = || size(variables.slurm().ok()?.variables?);
        LAUNCHERS.into_iter().find_map(size).or_else(slurm).filter(|(world, _)| *world > 1)
    }
}

impl fmt::Display for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of {}, ", self.shard.rank(), self.shard.world())?;
        match self.variables {
            Some((rank, size)) => write!(f, "from {rank} and {size}"),
            None => f.write_str("as no launcher started this process"),
        }
    }
}

struct Variables<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Variables<'_> {
    fn get(&self, name: &str) -> Option<String> {
        self.0(name).filter(|value| !value.trim().is_empty())
    }

    fn number(&self, name: &str) -> Result<Option<u64>, Error> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let invalid = |_| Error::Invalid(format!("{name} is {value:?}, not a whole number"));
        value.trim().parse().map(Some).map_err(invalid)
    }

    fn pair(&self, (rank, size): (&'static str, &'static str)) -> Result<Launch, Error> {
        let needed = |name, other| {
            let missing = || format!("{other} is set, but not {name}; set both, or neither");
            self.number(name)?.ok_or_else(|| Error::Invalid(missing()))
        };
        let shard = Shard::new(needed(rank, size)?, needed(size, rank)?)
            .map_err(|error| Error::Invalid(format!("{rank} and {size}: {error}")))?;
        Ok(Launch { shard, variables: Some((rank, size)) })
    }

    /// `sbatch` runs its script once, as task 0, however many tasks the job has room for, and
    /// `salloc` does the same with a shell. Only a step of `srun` really has that many.
    fn slurm(&self) -> Result<Launch, Error> {
        const RANK: &str = "SLURM_PROCID";
        let first_set =
            |names: &[&'static str]| names.iter().copied().find(|name| self.get(name).is_some());
        let step = first_set(&["SLURM_STEP_ID", "SLURM_STEPID"]).and_then(|name| self.get(name));
        let in_step = match step {
            Some(step) => step.trim().parse().is_ok_and(|step: u32| step < FIRST_SPECIAL_STEP),
            None => self.get("SLURM_STEP_NUM_TASKS").is_some(),
        };
        let in_job = first_set(&["SLURM_NTASKS", "SLURM_NPROCS"]);
        if in_step || self.number(RANK)?.is_some_and(|rank| rank > 0) {
            let size = first_set(&["SLURM_STEP_NUM_TASKS"]).or(in_job).unwrap_or("SLURM_NTASKS");
            return self.pair((RANK, size));
        }
        let tasks = in_job.map(|name| self.number(name)).transpose()?.flatten().unwrap_or(1);
        require(
            tasks <= 1,
            format_args!(
                "this Slurm job has {tasks} tasks, but srun did not start this process, so it is \
                 the only one; start it with srun, or take all of the data with no shard"
            ),
        )?;
        Ok(Launch::default())
    }
}
