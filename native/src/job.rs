//! What every image command does first: check the options, list the inputs, start the workers.

use std::time::Instant;

use patchfeed::{Draw, Error, Failure, Order, Pool, ProcessSource, Shard};
use tempfile::NamedTempFile;

use crate::inputs::{self, Inputs};
use crate::options::{BatchOptions, JobOptions, PoolOptions};
use crate::terminal::{Progress, counted, note};
use crate::worker::{Item, Settings, Source, Task};

/// One input's key and item, or why it has none.
pub type Outcome = Result<(String, Item), Failure>;

enum Workers {
    Threads(Pool<Source>),
    /// The file lives as long as the workers that lock it.
    Processes(Pool<ProcessSource<Task, Item>>, #[expect(dead_code)] NamedTempFile),
}

impl Workers {
    fn start(options: &PoolOptions, settings: &Settings) -> Result<Self, Error> {
        if !options.processes {
            return options.pool(Source(settings.images())).map(Self::Threads);
        }
        let budget_file = NamedTempFile::with_prefix("patchfeed-")
            .map_err(|error| Error::Start(format!("no temporary file: {error}")))?;
        let source = ProcessSource::new(settings.command(budget_file.path())?)
            .name(|task: &Task| task.input.key());
        Ok(Self::Processes(options.pool(source)?, budget_file))
    }
}

/// The inputs, this rank's sequence of them, and the workers. A place counts along that sequence.
pub struct Job {
    pub settings: Settings,
    pub inputs: Inputs,
    pub shuffle: Option<u64>,
    pub shard: Option<Shard>,
    order: Order<u64>,
    workers: Workers,
}

impl Job {
    /// Everything that can be refused is refused here, before any picture is read.
    pub fn start(options: &JobOptions) -> Result<Self, Error> {
        let (recipe, limits) = (options.recipe.recipe()?, options.limits.limits()?);
        let settings = Settings { recipe, limits, fast: options.recipe.fast };
        let workers = Workers::start(&options.pool, &settings)?;
        let inputs = inputs::gather(&options.inputs)?;
        let (shuffle, shard) = (options.order.shuffle, options.order.shard);
        let order = Order::range(inputs.len()).shard(shard.unwrap_or_default());
        let order = shuffle.into_iter().fold(order, Order::shuffle);
        Ok(Self { settings, inputs, shuffle, shard, order, workers })
    }

    /// How many places this rank has.
    pub fn places(&self) -> u64 {
        let shard = self.shard.unwrap_or_default();
        self.inputs.len().saturating_sub(shard.rank()).div_ceil(shard.world())
    }

    /// How many places this rank's batches cover.
    pub fn places_in(&self, batches: BatchOptions) -> u64 {
        let round = batches.batch_size.saturating_mul(self.shard.unwrap_or_default().world());
        match batches.drop_last {
            true => self.inputs.len() / round * batches.batch_size,
            false => self.places(),
        }
    }

    pub fn workers(&self) -> usize {
        match &self.workers {
            Workers::Threads(pool) => pool.workers(),
            Workers::Processes(pool, _) => pool.workers(),
        }
    }

    /// The index of the input at each of the first `places` places, `rounds` times over.
    pub fn indices(&self, places: u64, rounds: u32) -> impl Iterator<Item = u64> + use<> {
        let order = self.order.clone();
        (0..rounds).flat_map(move |_| {
            order.iter_indices(0).expect("the seed was checked").take(places as usize)
        })
    }

    /// Loads the inputs at `indices`, and hands their outcomes to `each` in that order.
    pub fn load(
        &mut self,
        indices: impl Iterator<Item = u64>,
        mut each: impl FnMut(Outcome) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let seed = self.shuffle.unwrap_or(0);
        let mut listed = Ok(());
        let tasks = indices.map(|index| {
            Ok(Task { input: self.inputs.get(index)?, draw: Draw { seed, epoch: 0, index } })
        });
        let tasks = tasks.map_while(|task| task.map_err(|error| listed = Err(error)).ok());
        let deliver = |(task, item): (Task, Result<Item, Failure>)| {
            each(item.map(|item| (task.input.key(), item)))
        };
        match &self.workers {
            Workers::Threads(pool) => pool.iter(tasks).try_for_each(deliver)?,
            Workers::Processes(pool, _) => pool.iter(tasks).try_for_each(deliver)?,
        }
        listed
    }

    /// Waits for worker processes to end. Threads end with the command: one may be stuck.
    pub fn close(self) {
        if let Workers::Processes(pool, _) = &self.workers {
            pool.close();
        }
    }
}

/// Counts outcomes, for the progress bar and the closing summary.
pub struct Tally {
    pub loaded: u64,
    pub failed: u64,
    pub progress: Progress,
    started: Instant,
}

impl Tally {
    pub fn new(total: u64) -> Self {
        Self { loaded: 0, failed: 0, progress: Progress::new(total), started: Instant::now() }
    }

    pub fn count<T>(&mut self, outcome: &Result<T, Failure>) {
        *(if outcome.is_ok() { &mut self.loaded } else { &mut self.failed }) += 1;
        self.progress.step();
    }

    /// Counts an outcome, and shows it if it is one of the first few failures.
    pub fn count_and_report<T>(&mut self, outcome: &Result<T, Failure>) {
        const SHOWN: u64 = 10;
        self.count(outcome);
        match outcome {
            Err(failure) if self.failed <= SHOWN => self.progress.suspend(|| note(failure)),
            Err(_) if self.failed == SHOWN + 1 => {
                self.progress.suspend(|| note("(further failures are counted, not shown)"));
            }
            _ => {}
        }
    }

    /// Erases the bar, and says what was done: "12 images loaded, 1 failed, in 0.31 s (39 per s)".
    pub fn summary(self) -> String {
        let seconds = self.started.elapsed().as_secs_f64();
        let (loaded, rate) =
            (counted(self.loaded, "image"), self.loaded as f64 / seconds.max(1e-9));
        format!("{loaded} loaded, {} failed, in {seconds:.2} s ({rate:.0} per s)", self.failed)
    }
}
