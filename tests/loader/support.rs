//! Sources made of closures, and ways to hold a worker still.

use std::process::Command;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use patchfeed::run::Keyed;
use patchfeed::{Batch, Draw, Error, Fault, Load, Loader, LoaderBuilder, Order, Pool, WorkerInfo};

/// No wait in a test is longer.
pub const DEADLINE: Duration = Duration::from_secs(60);
/// A time-out that only an item that hangs on purpose meets, even on a busy machine.
pub const TIMEOUT: Duration = Duration::from_secs(1);

pub type Numbers = Batch<u64, Vec<u64>>;

pub struct Source<T = u64>(Box<dyn Fn(u64, Draw) -> Result<T, Fault> + Send + Sync>);

impl<T: Send + 'static> Load for Source<T> {
    type Key = u64;
    type Item = T;
    type State = ();

    fn start(&self, _: WorkerInfo) -> Result<(), Fault> {
        Ok(())
    }

    fn load(&self, (): &mut (), key: &u64, draw: Draw) -> Result<T, Fault> {
        self.0(*key, draw)
    }

    fn name(&self, key: &u64) -> String {
        format!("key{key}")
    }
}

pub fn source<T>(
    load: impl Fn(u64, Draw) -> Result<T, Fault> + Send + Sync + 'static,
) -> Source<T> {
    Source(Box::new(load))
}

pub fn pool<T: Send + 'static>(
    workers: usize,
    load: impl Fn(u64) -> Result<T, Fault> + Send + Sync + 'static,
) -> Pool<Source<T>> {
    Pool::builder().workers(workers).build(source(move |key, _| load(key))).unwrap()
}

/// A loader whose items are its keys.
pub fn echo(workers: usize, order: Order<u64>) -> LoaderBuilder<Keyed<Source>, Numbers> {
    Loader::builder(pool(workers, Ok), order)
}

/// The items of each batch of the next epoch.
pub fn epoch<K, T>(loader: &mut Loader<Batch<K, T>>) -> Vec<T> {
    loader.epoch().map(|batch| batch.unwrap().items).collect()
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, Error>, words: &str) {
    match result.map(drop) {
        Err(Error::Invalid(message)) => {
            assert!(message.contains(words), "{message:?} lacks {words:?}")
        }
        other => panic!("expected a refusal with {words:?}, got {other:?}"),
    }
}

pub fn grey_png(width: u32, height: u32) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = png::Encoder::new(&mut file, width, height).write_header().unwrap();
    writer.write_image_data(&vec![128; (width * height) as usize]).unwrap();
    drop(writer);
    file
}

/// Panics without the hook, whose backtrace can take longer than [`TIMEOUT`] on a busy machine.
pub fn panic_quickly(message: &'static str) -> ! {
    std::panic::resume_unwind(Box::new(message))
}

/// A count that threads raise and wait for.
#[derive(Clone, Default)]
pub struct Count(Arc<(Mutex<u64>, Condvar)>);

impl Count {
    pub fn raise(&self) -> u64 {
        let mut count = self.0.0.lock().unwrap();
        *count += 1;
        self.0.1.notify_all();
        *count
    }

    pub fn get(&self) -> u64 {
        *self.0.0.lock().unwrap()
    }

    #[track_caller]
    pub fn reach(&self, target: u64) {
        let waited = self
            .0
            .1
            .wait_timeout_while(self.0.0.lock().unwrap(), DEADLINE, |count| *count < target);
        let count = *waited.unwrap().0;
        assert!(count >= target, "the count stayed at {count}, below {target}");
    }
}

/// Raises a count when it is dropped.
pub struct Dropped(pub Count);

impl Drop for Dropped {
    fn drop(&mut self) {
        self.0.raise();
    }
}

/// A pool that counts each load as it starts.
pub fn counting_pool(workers: usize) -> (Pool<Source>, Count) {
    let loads = Count::default();
    let counted = loads.clone();
    (pool(workers, move |key| Ok((counted.raise(), key).1)), loads)
}

/// A source whose key `held` raises the first count, and then waits for the second.
pub fn holding(held: u64) -> (Source, Count, Count) {
    let (entered, release) = (Count::default(), Count::default());
    let (inside, released) = (entered.clone(), release.clone());
    let load = move |key, _| {
        if key == held {
            inside.raise();
            released.reach(1);
        }
        Ok(key)
    };
    (source(load), entered, release)
}

/// This test program again, running only the ignored function `name`.
pub fn rerun(name: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([name, "--exact", "--ignored", "--nocapture", "--quiet"]).env(RERUN, "1");
    command
}

pub fn assert_passes_alone(name: &str) {
    let output = rerun(name).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
}

const RERUN: &str = "PATCHFEED_TEST_RERUN";

/// Whether [`rerun`] started this process, and not `cargo test -- --ignored`.
pub fn is_rerun() -> bool {
    std::env::var_os(RERUN).is_some()
}
