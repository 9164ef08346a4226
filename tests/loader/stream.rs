//! Streams on threads.

use std::rc::Rc;
use std::sync::Arc;

use patchfeed::run::Streamed;
use patchfeed::{Batch, Error, Fault, Loader, LoaderBuilder, Shard, Stage, Stream, WorkerInfo};

use crate::support::*;

/// A worker's share of `0..10`, plus 100 for each epoch. It calls `visit` before each entry.
pub struct Share {
    shard: Shard,
    epoch: u64,
    next: u64,
    can_skip: bool,
    visit: Rc<dyn Fn(u64) -> Result<(), Fault>>,
}

impl Share {
    pub fn new(worker: WorkerInfo, visit: impl Fn(u64) -> Result<(), Fault> + 'static) -> Self {
        Self {
            shard: Shard::default().split(worker),
            epoch: 0,
            next: 0,
            can_skip: true,
            visit: Rc::new(visit),
        }
    }

    fn step(&mut self) -> Option<u64> {
        let number = (self.next..10).find(|&number| self.shard.takes(number))?;
        self.next = number + 1;
        Some(self.epoch * 100 + number)
    }
}

impl Stream for Share {
    type Item = u64;

    fn begin(&mut self, epoch: u64) -> Result<(), Fault> {
        (self.epoch, self.next) = (epoch, 0);
        Ok(())
    }

    fn next(&mut self) -> Option<(String, Result<u64, Fault>)> {
        let number = self.step()?;
        Some((format!("n{number}"), (self.visit)(number).map(|()| number)))
    }

    fn skip(&mut self, count: u64) -> Result<String, Fault> {
        let last = (0..count).map(|_| self.step()).last().flatten().filter(|_| self.can_skip);
        last.map(|number| format!("n{number}")).ok_or(Fault::new(Stage::Read, "cannot seek"))
    }
}

type Builder = LoaderBuilder<Streamed<Share>, Batch<String, Vec<u64>>>;

pub fn numbers(visit: impl Fn(u64) + Send + Sync + 'static) -> Builder {
    let visit = Arc::new(visit);
    Loader::stream(move |worker| {
        let visit = visit.clone();
        Ok(Share::new(worker, move |number| {
            visit(number);
            Ok(())
        }))
    })
}

fn plain(workers: usize) -> Builder {
    numbers(|_| {}).workers(workers)
}

/// The items and the errors of the next epoch.
pub fn outcomes(loader: &mut Loader<Batch<String, Vec<u64>>>) -> (Vec<u64>, Vec<String>) {
    let (mut items, mut errors) = (Vec::new(), Vec::new());
    for batch in loader.epoch() {
        match batch {
            Ok(batch) => {
                items.extend(batch.items);
                errors.extend(batch.errors.iter().map(ToString::to_string));
            }
            Err(error) => errors.push(error.to_string()),
        }
    }
    (items, errors)
}

#[test]
fn workers_merge_round_robin_and_are_batched_after() {
    for workers in [0, 1, 3, 12] {
        let mut loader = plain(workers).batch_size(4).start().unwrap();
        assert_eq!(epoch(&mut loader), [vec![0, 1, 2, 3], vec![4, 5, 6, 7], vec![8, 9]]);
        let last = loader.epoch().last().unwrap().unwrap();
        assert_eq!(
            (last.keys, last.epoch, last.number),
            (vec!["n108".into(), "n109".into()], 1, 2)
        );
        assert_eq!(loader.len(), None);
        assert_refused(loader.position(), "no position");
    }
}

#[test]
fn workers_can_batch_and_collate_their_own_items() {
    let builder = || plain(2).batch_size(3).batch_in_workers();
    assert_eq!(
        epoch(&mut builder().start().unwrap()),
        [vec![0, 2, 4], vec![1, 3, 5], vec![6, 8], vec![7, 9]]
    );
    let sums = builder().drop_last(true).collate(|items| items.iter().sum::<u64>());
    assert_eq!(epoch(&mut sums.start().unwrap()), [6, 9]);
}

#[test]
fn a_stream_is_built_once_inside_its_worker_and_keeps_its_state() {
    struct Counter(std::thread::ThreadId, u64, bool);
    impl Stream for Counter {
        type Item = (std::thread::ThreadId, u64);
        fn begin(&mut self, _: u64) -> Result<(), Fault> {
            (self.1, self.2) = (self.1 + 1, true);
            Ok(())
        }
        fn next(&mut self) -> Option<(String, Result<Self::Item, Fault>)> {
            std::mem::take(&mut self.2).then(|| (String::new(), Ok((self.0, self.1))))
        }
    }
    let mut loader = Loader::stream(|_| Ok(Counter(std::thread::current().id(), 0, false)))
        .single()
        .start()
        .unwrap();
    let items = (0..3).flat_map(|_| loader.epoch()).map(|single| single.unwrap().loaded.unwrap().1);
    let (threads, begins): (Vec<_>, Vec<_>) = items.unzip();
    assert_eq!(begins, [1, 2, 3]);
    assert!(!threads.contains(&std::thread::current().id()));
}

#[test]
fn the_queue_holds_four_by_default_and_fills_across_the_boundary() {
    let reads = Count::default();
    let counted = reads.clone();
    let mut loader = numbers(move |_| _ = counted.raise()).start().unwrap();
    reads.reach(4);
    let pause = loader.pause().unwrap();
    assert_eq!(reads.get(), 4);
    drop(pause);
    assert_eq!(loader.epoch().count(), 10);
    reads.reach(14);
    loader.close();
    loader.close();
    assert_eq!(reads.get(), 14);
    assert_eq!(loader.epoch().collect::<Vec<_>>(), [Err(Error::Closed)]);
}

#[test]
fn a_shuffle_buffer_is_seeded_and_new_each_epoch() {
    let epochs = |seed, workers| {
        let mut loader = plain(workers).shuffle(seed, 4).start().unwrap();
        [0, 1].map(|_| {
            epoch(&mut loader).concat().iter().map(|number| number % 100).collect::<Vec<_>>()
        })
    };
    let [first, second] = epochs(42, 1);
    assert_eq!(first, [2, 3, 5, 4, 6, 8, 7, 0, 9, 1]);
    assert_ne!(first, second);
    assert_eq!(epochs(42, 0), [first, second]);
    assert_eq!(epochs(1, 2), epochs(1, 2));
    assert_ne!(epochs(1, 2), epochs(2, 2));
    for mut numbers in epochs(1, 3) {
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter(0..10));
    }
}

#[test]
fn leaving_a_streams_epoch_anywhere_gives_a_whole_fresh_one() {
    for (workers, taken) in
        [0, 1, 3].into_iter().flat_map(|workers| (0..=4).map(move |taken| (workers, taken)))
    {
        let mut loader = plain(workers).batch_size(3).epochs(8).start().unwrap();
        assert_eq!(loader.epoch().take(taken).count(), taken);
        assert_eq!(epoch(&mut loader).concat(), Vec::from_iter(100..110));
        loader.set_epoch(7).unwrap();
        assert_eq!(epoch(&mut loader).concat(), Vec::from_iter(700..710));
        assert_eq!(loader.epoch().count(), 0);
    }
}

#[test]
fn an_empty_stream_ends_at_once() {
    for workers in [0, 2] {
        let empty = |worker| {
            Ok(Share { shard: Shard::new(10, 11).unwrap(), ..Share::new(worker, |_| Ok(())) })
        };
        let mut loader = Loader::stream(empty).workers(workers).start().unwrap();
        assert_eq!(
            [loader.epoch().count(), loader.epoch().count(), loader.epoch().count()],
            [0; 3]
        );
    }
}

#[test]
fn a_bad_entry_is_its_keys_error_even_in_a_dropped_batch() {
    let visit =
        |number| if number % 7 == 2 { Err(Fault::new(Stage::Decode, "bad")) } else { Ok(()) };
    let builder = || {
        Loader::stream(move |worker| Ok(Share::new(worker, visit))).batch_size(4).drop_last(true)
    };
    for builder in [builder(), builder().batch_in_workers()] {
        let (items, errors) = outcomes(&mut builder.start().unwrap());
        assert_eq!(items, [0, 1, 3, 4, 5, 6, 7]);
        assert_eq!(errors, ["n2: decode: bad", "n9: decode: bad"]);
    }
}

#[test]
fn a_panic_or_a_hang_costs_one_entry_and_nothing_in_the_buffer() {
    let release = Count::default();
    let released = release.clone();
    let builder = numbers(move |number| {
        if number == 4 {
            panic_quickly("broken");
        }
        released.reach(u64::from(number == 7));
    });
    let (mut items, mut errors) =
        outcomes(&mut builder.workers(2).shuffle(1, 3).timeout(TIMEOUT).start().unwrap());
    items.sort_unstable();
    errors.sort();
    assert_eq!(items, [0, 1, 2, 3, 5, 6, 8, 9]);
    assert_eq!((errors.len(), &*errors[0]), (2, "n4: worker: panicked: broken"));
    assert!(errors[1].starts_with("n7: timeout: "));
    release.raise();
}

#[test]
fn a_hung_collate_costs_its_batch_and_the_stream_goes_on() {
    let release = Count::default();
    let released = release.clone();
    let builder =
        plain(1).batch_size(4).batch_in_workers().timeout(TIMEOUT).collate(move |items| {
            released.reach(u64::from(items[0] == 4));
            items
        });
    let (items, errors) = outcomes(&mut builder.start().unwrap());
    assert_eq!((items, errors.len()), (vec![0, 1, 2, 3, 8, 9], 1));
    release.raise();
}

#[test]
fn a_stream_that_cannot_skip_reports_its_loss_and_is_whole_next_epoch() {
    let visit = |number| if number == 4 { panic!("broken") } else { Ok(()) };
    for (workers, expected) in [(0, vec![0, 1, 2, 3]), (2, vec![0, 1, 2, 3, 5, 7, 9])] {
        let factory = move |worker| Ok(Share { can_skip: false, ..Share::new(worker, visit) });
        let mut loader = Loader::stream(factory).workers(workers).batch_size(3).start().unwrap();
        let (items, errors) = outcomes(&mut loader);
        assert_eq!((items, errors.len()), (expected, 1));
        assert!(
            errors[0].contains("panicked: broken") && errors[0].contains("cannot seek"),
            "{errors:?}"
        );
        assert_eq!(epoch(&mut loader).concat(), Vec::from_iter(100..110));
    }
}

#[test]
fn a_factory_that_fails_reaches_the_consumer() {
    // Counted apart, since one worker may be built anew before the other is built at all.
    let builds = [Count::default(), Count::default()];
    let factory = move |worker: patchfeed::WorkerInfo| match builds[worker.worker].raise() {
        1 => Ok(Share::new(worker, |number| if number == 3 { panic!() } else { Ok(()) })),
        _ => Err(Fault::new(Stage::Read, "no server")),
    };
    let mut loader = Loader::stream(factory.clone()).workers(2).start().unwrap();
    assert_eq!(loader.epoch().last(), Some(Err(Error::Start("no server".into()))));
    assert_eq!(Loader::stream(factory).start().err(), Some(Error::Start("no server".into())));
}

#[test]
fn dropping_a_loader_drops_its_streams() {
    let dropped = Count::default();
    let counted = dropped.clone();
    let factory = move |worker| {
        let owned = Dropped(counted.clone());
        Ok(Share::new(worker, move |_| Ok(_ = &owned)))
    };
    drop(Loader::stream(factory).workers(3).start().unwrap());
    dropped.reach(3);
}

#[test]
fn stream_options_that_cannot_work_are_refused() {
    assert_refused(plain(1).queue(0).start(), "queue");
    assert_refused(plain(0).queue(2).start(), "at least one worker");
    assert_refused(plain(0).timeout(TIMEOUT).start(), "at least one worker");
    assert_refused(plain(1).shuffle(1, 1).start(), "at least 2");
    assert_refused(plain(1).shuffle(1 << 53, 2).start(), "2^53");
    assert_refused(plain(1).batch_size(0).start(), "batch size");
    assert_refused(plain(1).drop_last(true).start(), "needs a batch size");
    assert_refused(plain(1).batch_in_workers().start(), "needs a batch size");
    assert_refused(plain(1).batch_size(2).collate(|items| items).start(), "batch_in_workers");
}
