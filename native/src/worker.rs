//! The source that loads any kind of input, in a thread or in a child process.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use patchfeed::{Draw, Error, Fault, ImageWorker, Images, Limits, Load, Patches, Recipe};
use patchfeed::{TarSample, WorkerInfo};
use serde::{Deserialize, Serialize};

use crate::h5::RowReader;
use crate::inputs::Input;

/// Labels and captions go in a file's header, which has to stay small.
const MAX_MEMBER_BYTES: usize = 1 << 16;

/// Everything that decides what an input loads to.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub recipe: Recipe,
    pub limits: Limits,
    pub fast: bool,
}

impl Settings {
    pub fn images(&self) -> Images {
        Images::new(self.recipe.clone()).limits(self.limits.clone()).fast(self.fast)
    }

    /// The command that starts a worker process with these settings.
    pub fn command(&self, budget_file: &Path) -> Result<Command, Error> {
        let program = std::env::current_exe().map_err(|error| Error::Start(error.to_string()))?;
        let mut command = Command::new(program);
        command.arg("worker").arg(serde_json::json!(self).to_string()).arg(budget_file);
        Ok(command)
    }
}

/// An input, with its own draw: the pool's would count from where a resumed run began.
#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    pub input: Input,
    pub draw: Draw,
}

/// A picture, and the text members beside it in its shard.
#[derive(Serialize, Deserialize)]
pub struct Item {
    pub patches: Patches,
    pub members: BTreeMap<String, String>,
}

pub struct Source(pub Images);

impl Load for Source {
    type Key = Task;
    type Item = Item;
    type State = (ImageWorker, RowReader);

    fn start(&self, worker: WorkerInfo) -> Result<Self::State, Fault> {
        Ok((self.0.start(worker)?, RowReader::default()))
    }

    fn load(&self, (images, rows): &mut Self::State, task: &Task, _: Draw) -> Result<Item, Fault> {
        let patches = match &task.input {
            Input::File(path) => images.process_file(path.as_ref(), task.draw)?,
            Input::Row { file, dataset, row } => {
                rows.load(images, file.as_ref(), dataset, *row, task.draw)?
            }
            Input::Member { shard, entry } => {
                return entry.load(shard.as_ref(), images, task.draw).map(with_text_members);
            }
            Input::Failed { fault, .. } => return Err(fault.clone()),
        };
        Ok(Item { patches, members: BTreeMap::new() })
    }

    fn name(&self, task: &Task) -> String {
        task.input.key()
    }
}

fn with_text_members(sample: TarSample) -> Item {
    let small = sample.members.into_iter().filter(|(_, bytes)| bytes.len() <= MAX_MEMBER_BYTES);
    let text = small.filter_map(|(name, bytes)| Some((name, String::from_utf8(bytes).ok()?)));
    Item { patches: sample.patches, members: text.collect() }
}

/// What [`Settings::command`] passes.
#[derive(clap::Args)]
pub struct Args {
    settings: String,
    budget_file: PathBuf,
}

pub fn run(args: Args) -> Result<(), Error> {
    let settings: Settings = serde_json::from_str(&args.settings)
        .map_err(|error| Error::Invalid(format!("the worker's settings: {error}")))?;
    patchfeed::serve(Source(settings.images().budget_file(args.budget_file)))
}
