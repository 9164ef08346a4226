//! Runs the examples that `build.rs` finds, each in a process and a folder of its own.
//!
//! An argument keeps the examples whose names hold it, such as `loader`.

mod hub;
#[allow(dead_code, reason = "the stores' tests use the rest")]
#[path = "../stores/server.rs"]
mod server;
#[allow(dead_code, reason = "which are used depends on the features")]
mod things;

use std::process::{Command, ExitCode};
use std::{env, io};

/// Names the example that this process is, so that one which starts itself again as a worker can.
const EXAMPLE: &str = "PATCHFEED_EXAMPLE";

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

struct Example {
    name: &'static str,
    runs: bool,
    run: fn() -> Outcome,
}

#[allow(unused, clippy::all, reason = "an example shows a value by naming it")]
mod examples {
    use patchfeed::*;

    use crate::{Example, Outcome, things};

    pub(crate) const ALL: &[Example] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));
}

fn main() -> Outcome<ExitCode> {
    if let Ok(name) = env::var(EXAMPLE) {
        let example = examples::ALL.iter().find(|example| example.name == name);
        return (example.ok_or("no such example")?.run)().map(|()| ExitCode::SUCCESS);
    }
    let filter =
        env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let mut status = ExitCode::SUCCESS;
    for Example { name, runs, .. } in examples::ALL.iter().filter(|one| one.name.contains(&filter))
    {
        if !runs {
            println!("{name} ... compiled");
        } else if let Some(said) = failure_of(name)? {
            println!("{name} ... FAILED\n{said}");
            status = ExitCode::FAILURE;
        } else {
            println!("{name} ... ok");
        }
    }
    Ok(status)
}

/// What the example said, if it failed.
fn failure_of(name: &str) -> io::Result<Option<String>> {
    let folder = tempfile::tempdir()?;
    let hub = hub::start(folder.path().join("hub"));
    let output = Command::new(env::current_exe()?)
        .current_dir(&folder)
        .env_clear()
        .envs([(EXAMPLE, name), ("HF_ENDPOINT", &hub.url), ("AWS_EC2_METADATA_DISABLED", "true")])
        .env("HOME", folder.path())
        .output()?;
    Ok((!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned()))
}
