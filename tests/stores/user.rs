//! Calls the crate in a child process, which has only the environment that a test gives it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use patchfeed::{Dataset, Fault, Images, Location, Pool, Recipe, Samples, Stage};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;

use crate::NO_LIMIT;

const CALL: &str = "PATCHFEED_TEST_CALL";
const ANSWER: &str = "the answer: ";

#[derive(Serialize, Deserialize)]
enum Call {
    Recipe(String),
    Read(Location),
    Range(Location, std::ops::Range<u64>),
    InRanges(Location, u64),
    List(Location),
    Fields(String),
}

/// Someone with an empty home. Clones share it.
#[derive(Clone)]
pub struct User {
    home: Arc<TempDir>,
    variables: BTreeMap<&'static str, OsString>,
}

impl User {
    pub fn new() -> Self {
        Self { home: tempfile::tempdir().unwrap().into(), variables: BTreeMap::new() }
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// The same user, with one more variable.
    pub fn with(&self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        let mut user = self.clone();
        user.variables.insert(name, value.as_ref().into());
        user
    }

    pub fn recipe(&self, name: &str) -> Result<Recipe, String> {
        self.call(Call::Recipe(name.into())).map_err(|fault| fault.message)
    }

    pub fn read(&self, location: impl Into<Location>) -> Result<Vec<u8>, Fault> {
        self.call(Call::Read(location.into()))
    }

    pub fn range(&self, url: &str, range: std::ops::Range<u64>) -> Result<Vec<u8>, Fault> {
        self.call(Call::Range(url.into(), range))
    }

    /// All of a file, `step` bytes at a time.
    pub fn in_ranges(&self, url: &str, step: u64) -> Result<Vec<u8>, Fault> {
        self.call(Call::InRanges(url.into(), step))
    }

    pub fn list(&self, url: &str) -> Result<Vec<String>, Fault> {
        self.call(Call::List(url.into()))
    }

    /// The fields of a dataset's samples, once each has loaded.
    #[allow(dead_code, reason = "only some features' tests use it")]
    pub fn fields(&self, input: &str) -> serde_json::Value {
        self.call(Call::Fields(input.into())).unwrap()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.home()).env("AWS_EC2_METADATA_DISABLED", "true");
        command.envs(&self.variables);
        command
    }

    fn call<T: DeserializeOwned>(&self, call: Call) -> Result<T, Fault> {
        let mut command = self.command(env::current_exe().unwrap());
        command.args(["--ignored", "--exact", "user::child", "--nocapture"]);
        let output = command.env(CALL, json!(call).to_string()).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        let answer = printed.lines().find_map(|line| Some(line.split_once(ANSWER)?.1));
        serde_json::from_str(answer.unwrap_or_else(|| panic!("{output:?}"))).unwrap()
    }
}

#[test]
#[ignore = "the other tests run it, as their child process"]
fn child() {
    let Ok(call) = env::var(CALL) else { return };
    let answer = match serde_json::from_str(&call).unwrap() {
        Call::Recipe(name) => {
            json!(Recipe::resolve(name).map_err(|why| Fault::new(Stage::Read, why)))
        }
        Call::Read(location) => json!(location.read(NO_LIMIT)),
        Call::Range(location, range) => {
            json!(location.open().and_then(|file| file.read(range, NO_LIMIT)))
        }
        Call::InRanges(location, step) => json!(location.open().and_then(|file| {
            let parts = (0..file.size() / step).map(|n| file.read(n * step..(n + 1) * step, step));
            Ok(parts.collect::<Result<Vec<_>, _>>()?.concat())
        })),
        Call::List(location) => json!(location.list()),
        Call::Fields(input) => {
            let dataset = Dataset::open([input]).unwrap();
            let pool = Pool::builder().build(Samples::new(Images::new(Recipe::jtp3()))).unwrap();
            let items = pool.load((0..dataset.len()).map(|index| dataset.sample(index)));
            json!({ "Ok": Vec::from_iter(items.into_iter().map(|item| item.unwrap().fields)) })
        }
    };
    println!("{ANSWER}{answer}");
}

#[track_caller]
pub fn assert_refused(recipe: Result<Recipe, impl ToString>, text: &str) {
    let message = recipe.map_err(|why| why.to_string()).unwrap_err();
    assert!(message.contains(text), "{message}");
}
