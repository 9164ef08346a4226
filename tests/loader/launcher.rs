//! Shards, as text and as launchers give them.

use std::process::Command;

use patchfeed::{Error, Launch, Order, Shard, WorkerInfo};

use crate::support::*;

fn shard(variables: &str) -> Result<Launch, Error> {
    let value = |name: &str| {
        variables.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    };
    Launch::from_variables(|name| value(name).map(String::from))
}

#[test]
fn the_innermost_launcher_names_the_shard() {
    let slurm = "SLURM_PROCID=1 SLURM_NTASKS=8";
    let mpi = format!("{slurm} OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3");
    for (variables, expected) in [
        (slurm, "1/8"),
        (&format!("{slurm} SLURM_STEP_NUM_TASKS=2 PMIX_RANK=1"), "1/2"),
        ("SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_ID=0", "0/8"),
        ("PMI_RANK=0 PMI_SIZE=2", "0/2"),
        (&mpi, "2/3"),
        ("SLURM_PROCID=0 SLURM_NTASKS=8 RANK=0 WORLD_SIZE=2", "0/2"),
        ("HOME=/ RANK=", "0/1"),
    ] {
        assert_eq!(shard(variables).unwrap().shard.to_string(), expected, "{variables}");
    }
    let torchrun = shard(&format!("{mpi} RANK=5 WORLD_SIZE=6")).unwrap();
    assert_eq!(torchrun.to_string(), "rank 5 of 6, from RANK and WORLD_SIZE");
}

#[test]
fn a_slurm_job_without_srun_takes_all_if_it_has_one_task_and_is_otherwise_refused() {
    for one_task in ["SLURM_PROCID=0", "SLURM_PROCID=0 SLURM_NTASKS=1", "SLURM_NTASKS=1"] {
        assert_eq!(shard(one_task), Ok(Launch::default()));
    }
    for job in [
        "SLURM_PROCID=0 SLURM_NTASKS=8",
        "SLURM_PROCID=0 SLURM_NPROCS=8",
        "SLURM_NTASKS=8",
        "SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_ID=4294967290",
    ] {
        assert_refused(shard(job), "start it with srun");
    }
}

#[test]
fn a_shard_that_is_half_given_or_out_of_range_is_refused() {
    assert_refused(shard("RANK=1"), "not WORLD_SIZE");
    assert_refused(shard("WORLD_SIZE=2"), "not RANK");
    assert_refused(shard("WORLD_SIZE=8 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2"), "not RANK");
    assert_refused(shard("LOCAL_RANK=1"), "LOCAL_RANK is set");
    assert_refused(shard("RANK=-1 WORLD_SIZE=2"), "RANK is \"-1\"");
    assert_refused(shard("RANK=2 WORLD_SIZE=2"), "RANK and WORLD_SIZE");
    for text in ["", "1", "2/2", "0/0", "a/b", "-1/2", "1/2/3"] {
        assert_refused(text.parse::<Shard>(), "shard");
    }
}

#[test]
fn a_ranks_workers_split_exactly_its_share() {
    let rank = Shard::new(1, 3).unwrap();
    for position in 0..50 {
        let takers =
            (0..4).filter(|&worker| rank.split(WorkerInfo::new(worker, 4)).takes(position));
        assert_eq!(takers.count(), usize::from(rank.takes(position)));
    }
}

#[test]
#[ignore = "the program that mpirun starts"]
fn rank() {
    if is_rerun() {
        let shard = Shard::from_env().unwrap();
        let keys =
            epoch(&mut echo(1, Order::range(20).shuffle(5).shard(shard)).start().unwrap()).concat();
        std::fs::write(format!("rank{}", shard.rank()), format!("{keys:?}")).unwrap();
    }
}

#[test]
fn three_ranks_under_mpirun_share_one_shuffle() {
    let (folder, program) = (tempfile::tempdir().unwrap(), rerun("launcher::rank"));
    let output = Command::new("mpirun")
        .args(["--allow-run-as-root", "--oversubscribe", "-n", "3"])
        .arg(program.get_program())
        .args(program.get_args())
        .envs(program.get_envs().map(|(name, value)| (name, value.unwrap())))
        .env_remove("RANK")
        .current_dir(&folder)
        .output()
        .expect("mpirun is missing; scripts/setup installs it");
    assert!(output.status.success(), "{output:?}");
    let global = Order::range(20).shuffle(5).indices(0).unwrap();
    for rank in 0..3 {
        let share: Vec<_> = global.iter().skip(rank).step_by(3).collect();
        let written = std::fs::read_to_string(folder.path().join(format!("rank{rank}"))).unwrap();
        assert_eq!(written, format!("{share:?}"));
    }
}
