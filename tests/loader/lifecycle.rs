//! Starting, pausing, closing and dropping.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;

use patchfeed::{Draw, Error, Fault, Load, Loader, Order, Pool, Stage, WorkerInfo};

use crate::support::*;

/// Counts its states. Its items tell which worker made them; key 13 panics.
#[derive(Clone, Default)]
struct Tracked {
    started: Count,
    stopped: Count,
    /// Each set-up waits until so many have begun.
    together: u64,
    /// Set-ups after so many fail.
    starts_allowed: Option<u64>,
}

impl Load for Tracked {
    type Key = u64;
    type Item = WorkerInfo;
    type State = (WorkerInfo, Rc<Dropped>);

    fn start(&self, worker: WorkerInfo) -> Result<Self::State, Fault> {
        if self.started.raise() > self.starts_allowed.unwrap_or(u64::MAX) {
            return Err(Fault::new(Stage::Read, "no database"));
        }
        self.started.reach(self.together);
        Ok((worker, Rc::new(Dropped(self.stopped.clone()))))
    }

    fn load(&self, state: &mut Self::State, key: &u64, _: Draw) -> Result<WorkerInfo, Fault> {
        assert!(*key != 13, "unlucky");
        Ok(state.0)
    }

    fn name(&self, key: &u64) -> String {
        key.to_string()
    }
}

fn tracked(workers: usize, source: &Tracked) -> Pool<Tracked> {
    Pool::builder().workers(workers).build(source.clone()).unwrap()
}

#[test]
fn workers_set_up_once_and_in_parallel_and_persist_between_epochs() {
    for (workers, states) in [(0, 1), (3, 3)] {
        let source = Tracked { together: states, ..Tracked::default() };
        let mut loader =
            Loader::builder(tracked(workers, &source), Order::range(10)).start().unwrap();
        for info in (0..3).flat_map(|_| epoch(&mut loader).concat()) {
            assert!(info.worker < info.workers && info.workers as u64 == states);
        }
        assert_eq!((source.started.get(), source.stopped.get()), (states, 0));
        loader.close();
        assert_eq!(source.stopped.get(), states);
    }
}

#[test]
fn a_panic_gives_its_worker_a_new_state() {
    for workers in [0, 1] {
        let source = Tracked::default();
        let pool = tracked(workers, &source);
        assert!(matches!(pool.load([13, 1])[..], [Err(_), Ok(_)]));
        assert_eq!((source.started.get(), source.stopped.get()), (2, 1));
    }
}

#[test]
fn a_set_up_that_fails_or_hangs_fails_the_build() {
    for workers in [0, 3] {
        let source = Tracked { starts_allowed: Some(workers as u64 / 2), ..Tracked::default() };
        let built = Pool::builder().workers(workers).build(source.clone());
        assert_eq!(built.err(), Some(Error::Start("no database".into())));
        source.stopped.reach(workers as u64 / 2);
    }
    let source = Tracked { together: 2, ..Tracked::default() };
    let built = Pool::builder().workers(1).start_timeout(TIMEOUT / 10).build(source.clone());
    assert!(matches!(built, Err(Error::Start(message)) if message.contains("start time-out")));
    source.started.raise();
}

#[test]
fn a_pool_whose_workers_cannot_restart_says_so() {
    for workers in [0, 1] {
        let pool = tracked(workers, &Tracked { starts_allowed: Some(1), ..Tracked::default() });
        let mut loader = Loader::builder(pool.clone(), Order::new([1, 13, 2, 3])).start().unwrap();
        let errors: Vec<_> =
            loader.epoch().map(|batch| batch.map(|batch| batch.errors.len())).collect();
        assert_eq!(errors, [Ok(0), Ok(1), Err(Error::Start("no database".into()))]);
        assert!(
            pool.load(0..99).iter().all(|result| result
                .as_ref()
                .unwrap_err()
                .message
                .contains("no database"))
        );
    }
}

#[test]
fn closing_returns_before_first_use_mid_epoch_with_a_full_queue_and_twice() {
    for (taken, loaded) in [(None, 0), (Some(1), 0), (Some(0), 4), (Some(100), 104)] {
        let (pool, loads) = counting_pool(2);
        let mut loader = Loader::builder(pool, Order::range(100)).prefetch(4).start().unwrap();
        let begun = taken.map(|taken| {
            let mut batches = loader.epoch();
            assert_eq!(batches.by_ref().take(taken).count(), taken);
            batches
        });
        loads.reach(loaded);
        loader.close();
        loader.close();
        for batches in begun.into_iter().chain([loader.epoch()]) {
            assert_eq!(batches.collect::<Vec<_>>(), [Err(Error::Closed)]);
        }
        assert_eq!(
            (loader.pause().err(), loader.set_epoch(0)),
            (Some(Error::Closed), Err(Error::Closed))
        );
    }
}

#[test]
fn a_closed_pool_fails_its_keys_and_loaders_but_a_closed_loader_spares_a_shared_pool() {
    for workers in [0, 2] {
        let pool = pool(workers, Ok);
        let start = || Loader::builder(pool.clone(), Order::range(9)).start();
        let (first, mut second) = (start().unwrap(), start().unwrap());
        first.close();
        assert_eq!(second.epoch().count(), 9);
        pool.close();
        pool.close();
        assert_eq!(second.epoch().collect::<Vec<_>>(), [Err(Error::Closed)]);
        assert_eq!(start().err(), Some(Error::Closed));
        assert_eq!(
            pool.load([4])[0].as_ref().unwrap_err().to_string(),
            "key4: worker: used after close"
        );
    }
}

#[test]
fn closing_wakes_a_waiting_consumer_and_waits_for_the_item_under_way() {
    for shared in [false, true] {
        let (source, entered, release) = holding(0);
        let pool = Pool::builder().workers(1).build(source).unwrap();
        let _other = shared.then(|| pool.clone());
        let mut loader = Loader::builder(pool, Order::range(5)).start().unwrap();
        let batches = loader.epoch();
        entered.reach(1);
        thread::scope(|scope| {
            scope.spawn(|| {
                assert_eq!(batches.collect::<Vec<_>>(), [Err(Error::Closed)]);
                release.raise();
            });
            loader.close();
            assert_eq!(release.get(), 1);
        });
    }
}

#[test]
fn closing_gives_up_on_a_hung_item_after_the_time_out() {
    let (source, entered, release) = holding(0);
    let pool = Pool::builder().workers(1).timeout(TIMEOUT).build(source).unwrap();
    let loader = Loader::builder(pool, Order::range(5)).start().unwrap();
    entered.reach(1);
    let began = std::time::Instant::now();
    loader.close();
    assert!(began.elapsed() < DEADLINE / 2);
    release.raise();
}

#[test]
fn dropping_stops_the_workers_and_frees_all_without_waiting() {
    let (entered, release, freed) = (Count::default(), Count::default(), Count::default());
    let (inside, released, owned) = (entered.clone(), release.clone(), Dropped(freed.clone()));
    let pool = pool(2, move |_| {
        inside.raise();
        released.reach(1);
        Ok(Dropped(owned.0.clone())).inspect(|_| _ = &owned)
    });
    let loader = Loader::builder(pool, Order::range(1000)).start().unwrap();
    entered.reach(2);
    drop(loader);
    assert_eq!(freed.get(), 0);
    release.raise();
    // The two items under way, and the source, which goes with the last thread.
    freed.reach(3);
    assert_eq!(entered.get(), 2);
}

#[test]
fn no_worker_is_in_the_source_during_a_pause() {
    let (inside, version) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
    let (marked, data) = (inside.clone(), version.clone());
    let pool = pool(3, move |_| {
        marked.fetch_add(1, SeqCst);
        let before = data.load(SeqCst);
        thread::yield_now();
        let unchanged = before == data.load(SeqCst);
        marked.fetch_sub(1, SeqCst);
        Ok(unchanged)
    });
    let mut loader = Loader::builder(pool, Order::range(1000)).batch_size(5).start().unwrap();
    for batch in loader.epoch() {
        assert_eq!(batch.unwrap().items, [true; 5]);
        let _pause = loader.pause().unwrap();
        drop(loader.pause().unwrap());
        thread::yield_now();
        assert_eq!(inside.load(SeqCst), 0);
        version.fetch_add(1, SeqCst);
    }
}

#[test]
fn asking_for_items_while_holding_the_pause_is_an_error_and_loses_none() {
    for workers in [0, 2] {
        let pool = pool(workers, Ok);
        let pause = pool.pause().unwrap();
        assert!(pool.load([1])[0].as_ref().unwrap_err().message.contains("paused"));
        let mut batches = Loader::builder(pool.clone(), Order::range(3)).start().unwrap().epoch();
        assert_eq!(batches.next(), Some(Err(Error::Paused)));
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!(pool.load([1]), [Ok(1)]));
            drop(pause);
        });
        assert!(batches.flat_map(|batch| batch.unwrap().items).eq(0..3));
    }
}

#[test]
fn a_pause_is_refused_while_an_abandoned_thread_is_in_the_source() {
    let (source, _, release) = holding(0);
    let pool = Pool::builder().workers(1).timeout(TIMEOUT).build(source).unwrap();
    assert!(pool.load([0])[0].is_err());
    assert_eq!(pool.pause().err(), Some(Error::Busy));
    assert_eq!(pool.load([1]), [Ok(1)]);
    release.raise();
    assert!(pool.pause().is_ok());
}

#[cfg(target_os = "linux")]
mod waiting {
    use super::*;

    /// How often this process's threads have gone to sleep, and their CPU time in clock ticks.
    fn activity() -> (u64, u64) {
        let read = |path: std::path::PathBuf| std::fs::read_to_string(path).unwrap();
        let sleeps = std::fs::read_dir("/proc/self/task").unwrap().map(|task| {
            let status = read(task.unwrap().path().join("status"));
            let count =
                status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
            count.unwrap().trim().parse::<u64>().unwrap()
        });
        let stat = read("/proc/self/stat".into());
        let ticks = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
        (sleeps.sum(), ticks.map(|ticks| ticks.parse::<u64>().unwrap()).sum())
    }

    #[test]
    #[ignore = "runs in a process of its own"]
    fn alone() {
        if !is_rerun() {
            return;
        }
        let (source, entered, release) = holding(0);
        let pool = Pool::builder().workers(3).build(source).unwrap();
        let batches = Loader::builder(pool, Order::range(9)).start().unwrap().epoch();
        let consumer = thread::spawn(|| batches.count());
        let _full = crate::stream::numbers(|_| {}).workers(2).start().unwrap();
        let stream = crate::stream::numbers(|_| thread::sleep(DEADLINE)).start().unwrap().epoch();
        thread::spawn(|| stream.count());
        entered.reach(1);
        thread::sleep(TIMEOUT / 2);
        let before = activity();
        thread::sleep(TIMEOUT);
        let after = activity();
        assert!(after.0 - before.0 < 5 && after.1 - before.1 < 5, "{before:?} to {after:?}");
        release.raise();
        assert_eq!(consumer.join().unwrap(), 9);
    }

    #[test]
    fn never_spins_or_polls() {
        assert_passes_alone("lifecycle::waiting::alone");
    }
}
