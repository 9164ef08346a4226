//! Sources that read before they decode: the readers' limits, retries and time-outs.

use std::time::Duration;

use patchfeed::{Draw, Fault, Kind, Load, Loader, Order, Pool, Stage, WorkerInfo};

use crate::support::*;

/// Keys from this one on need no reading, and load to 1.
const LOCAL: u64 = 1000;
/// This one does, but its bytes are at hand, and it loads to 0.
const HELD: u64 = 999;

type Step<T> = Box<dyn Fn(u64) -> Result<T, Fault> + Send + Sync>;

/// An item is the length of what was read.
struct Remote {
    read: Step<Vec<u8>>,
    before_decode: Step<()>,
}

fn remote(read: impl Fn(u64) -> Result<Vec<u8>, Fault> + Send + Sync + 'static) -> Remote {
    Remote { read: Box::new(read), before_decode: Box::new(|_| Ok(())) }
}

impl Load for Remote {
    type Key = u64;
    type Item = usize;
    type State = ();

    fn start(&self, _: WorkerInfo) -> Result<(), Fault> {
        Ok(())
    }

    fn load(&self, (): &mut (), key: &u64, _: Draw) -> Result<usize, Fault> {
        Ok(usize::from(*key >= LOCAL))
    }

    fn name(&self, key: &u64) -> String {
        key.to_string()
    }

    fn reads(&self, key: &u64) -> bool {
        *key < LOCAL
    }

    fn holds(&self, key: &u64) -> bool {
        *key == HELD
    }

    fn read(&self, key: &u64) -> Result<Vec<u8>, Fault> {
        (self.read)(*key)
    }

    fn decode(&self, (): &mut (), key: &u64, bytes: Vec<u8>, _: Draw) -> Result<usize, Fault> {
        (self.before_decode)(*key).map(|()| bytes.len())
    }
}

fn busy(seconds: f64) -> Fault {
    let mut fault = Fault::new(Stage::Read, "busy").of(Kind::Unavailable);
    fault.retry_after = Some(Duration::from_secs_f64(seconds));
    fault
}

#[test]
fn a_key_whose_bytes_are_held_goes_to_no_reader() {
    let pool = Pool::builder().workers(1).build(remote(|_| Ok(vec![0; 7]))).unwrap();
    let lengths = pool.load([HELD - 1, HELD, LOCAL]).into_iter().map(Result::unwrap);
    assert_eq!(Vec::from_iter(lengths), [7, 0, 1]);
}

#[test]
fn one_worker_has_all_of_its_reads_in_flight_and_no_more() {
    let (started, release) = (Count::default(), Count::default());
    let (starts, released) = (started.clone(), release.clone());
    let source = remote(move |key| {
        // Each read past the limit has to follow one that was released.
        assert!(starts.raise() <= 32 || released.get() > 0);
        released.reach(1);
        Ok(vec![0; key as usize])
    });
    let pool = Pool::builder().workers(1).build(source).unwrap();
    let mut loader = Loader::builder(pool, Order::range(100)).epochs(1).start().unwrap();
    started.reach(32);
    release.raise();
    assert_eq!(epoch(&mut loader).concat(), Vec::from_iter(0..100));
}

#[test]
fn reading_stops_while_the_budget_of_bytes_waits_for_a_worker() {
    let (started, decoded) = (Count::default(), Count::default());
    let (starts, decodes, done) = (started.clone(), decoded.clone(), decoded.clone());
    let mut source = remote(move |_| {
        assert!(starts.raise() <= done.get() + 3);
        Ok(vec![0; 100])
    });
    source.before_decode = Box::new(move |key| {
        started.reach((key + 3).min(50));
        decodes.raise();
        Ok(())
    });
    let pool = Pool::builder().workers(1).reads(1).max_read_bytes(300).build(source).unwrap();
    assert_eq!(pool.load(0..50), vec![Ok(100); 50]);
}

#[test]
fn a_read_is_tried_again_after_its_wait_or_its_time_out() {
    for workers in [0, 1] {
        let tries = Count::default();
        let source = remote(move |_| match tries.raise() {
            1 => Err(busy(0.01)),
            2 if workers > 0 => loop {
                std::thread::park();
            },
            _ => Ok(vec![0; 7]),
        });
        let pool = Pool::builder().workers(workers).reads(1);
        let pool = if workers > 0 { pool.timeout(TIMEOUT) } else { pool };
        assert_eq!(pool.build(source).unwrap().load([0]), [Ok(7)]);
    }
}

#[test]
fn a_read_that_waits_holds_up_neither_a_pause_nor_the_next_call() {
    let tried = Count::default();
    let tries = tried.clone();
    let source =
        remote(move |key| if key == 0 { Err((tries.raise(), busy(60.0)).1) } else { Ok(vec![]) });
    let pool = Pool::builder().workers(1).reads(1).build(source).unwrap();
    let loader = Loader::builder(pool.clone(), Order::range(1)).epochs(1).start().unwrap();
    tried.reach(1);
    drop(loader.pause().unwrap());
    loader.close();
    assert_eq!((pool.load([1]), tried.get()), (vec![Ok(0)], 1));
}

#[test]
fn a_batch_whose_every_read_fails_is_still_collated() {
    let source = remote(|_| panic_quickly("no such bucket"));
    let pool = Pool::builder().workers(1).build(source).unwrap();
    let loader = Loader::builder(pool, Order::range(2)).batch_size(2).collate(|items| items.len());
    let batch = loader.keep_going(true).start().unwrap().epoch().next().unwrap().unwrap();
    assert_eq!((batch.items, batch.errors[1].kind), (0, Kind::Crashed));
}

#[test]
fn a_batch_may_mix_keys_that_are_read_with_keys_that_are_not() {
    for workers in [0, 2] {
        let source = remote(|key| Ok(vec![0; key as usize]));
        let pool = Pool::builder().workers(workers).build(source).unwrap();
        let loader = Loader::builder(pool, Order::new([LOCAL, 5, 6, LOCAL, 7])).batch_size(4);
        assert_eq!(epoch(&mut loader.start().unwrap()), [vec![1, 5, 6, 1], vec![7]]);
    }
}
