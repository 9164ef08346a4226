//! One result per key, whatever the source does.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use patchfeed::{Error, Failure, Fault, Pool, Stage};

use crate::support::*;

fn shown(results: Vec<Result<u64, Failure>>) -> Vec<String> {
    results
        .into_iter()
        .map(|result| result.map_or_else(|e| e.to_string(), |item| item.to_string()))
        .collect()
}

#[test]
fn results_come_in_input_order_with_duplicates_errors_and_panics() {
    for workers in [0, 1, 3] {
        let pool = pool(workers, |key| match key {
            2 => Err(Fault::new(Stage::Decode, "cut short")),
            3 => panic!("bad {key}"),
            _ => Ok(key * 10),
        });
        let expected =
            ["50", "key2: decode: cut short", "key3: worker: panicked: bad 3", "50", "10"];
        assert_eq!(shown(pool.load([5, 2, 3, 5, 1])), expected);
        assert_eq!(shown(pool.iter([5, 2, 3, 5, 1]).map(|(_, result)| result).collect()), expected);
        assert!(pool.load([]).is_empty());
    }
}

#[test]
fn by_default_every_core_loads_at_once() {
    let (cores, inside) = (thread::available_parallelism().unwrap().get() as u64, Count::default());
    let together = source(move |key, _| {
        inside.raise();
        inside.reach(cores);
        Ok(key)
    });
    let pool = Pool::builder().build(together).unwrap();
    assert_eq!(pool.workers() as u64, cores);
    assert!(pool.load(0..cores).iter().all(Result::is_ok));
}

#[test]
fn no_workers_means_each_callers_own_thread() {
    let pool = pool(0, |_| Ok(thread::current().id()));
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(pool.load(0..500), vec![Ok(thread::current().id()); 500]));
        }
    });
}

#[test]
fn progress_counts_each_key_and_goes_on_past_a_slow_one() {
    let (source, _, release) = holding(0);
    let mut calls = Vec::new();
    let results = Pool::builder().workers(2).build(source).unwrap().load_with_progress(
        0..300,
        |done, total| {
            calls.push((done, total));
            if done == 299 {
                release.raise();
            }
        },
    );
    assert_eq!(results, Vec::from_iter((0..300).map(Ok)));
    assert_eq!(calls, Vec::from_iter((1..=300).map(|done| (done, 300))));
}

#[test]
fn iterating_reads_a_bounded_way_into_endless_keys() {
    let pulled = Count::default();
    let keys = (0..).inspect(|_| _ = pulled.raise());
    assert_eq!(pool(2, Ok).iter(keys).nth(999), Some((999, Ok(999))));
    assert!(pulled.get() <= 1000 + 2 * 8);
}

#[test]
fn a_hung_item_times_out_alone_and_its_late_result_goes_nowhere() {
    let (source, _, release) = holding(1);
    let pool = Pool::builder().workers(1).timeout(TIMEOUT).build(source).unwrap();
    let results = pool.load([0, 1, 1, 2]);
    let stages: Vec<_> =
        results.into_iter().map(|result| result.map_err(|e| (e.key, e.stage))).collect();
    let late = Err(("key1".to_owned(), Stage::Timeout));
    assert_eq!(stages, [Ok(0), late.clone(), late, Ok(2)]);
    release.raise();
    drop(pool.pause().unwrap());
    assert_eq!(pool.load([7, 8]), [Ok(7), Ok(8)]);
}

#[test]
fn the_time_out_runs_from_each_items_start() {
    let slow = source(|key, _| {
        thread::sleep(TIMEOUT / 10);
        Ok(key)
    });
    let pool = Pool::builder().workers(1).timeout(TIMEOUT).build(slow).unwrap();
    assert!(pool.load(0..15).iter().all(Result::is_ok));
}

#[test]
#[ignore = "stops its own process"]
fn suspended() {
    let stop_for_a_while = source(|key, _| {
        let script = "kill -STOP $PPID; sleep 3; kill -CONT $PPID; sleep 0.1";
        std::process::Command::new("sh").args(["-c", script]).status()?;
        Ok(key)
    });
    if is_rerun() {
        let pool = Pool::builder().workers(1).timeout(TIMEOUT).build(stop_for_a_while).unwrap();
        assert_eq!(pool.load([1]), [Ok(1)]);
    }
}

#[cfg(unix)]
#[test]
fn suspending_the_process_times_nothing_out() {
    assert_passes_alone("pool::suspended");
}

#[test]
fn an_abandoned_call_leaks_nothing_into_the_next() {
    let (pool, loads) = counting_pool(2);
    assert_eq!(pool.iter(0..100_000).next(), Some((0, Ok(0))));
    let cancelled = catch_unwind(AssertUnwindSafe(|| {
        pool.load_with_progress(0..100_000, |_, _| panic!("stop"))
    }));
    assert!(cancelled.is_err());
    assert_eq!(pool.load([7, 8]), [Ok(7), Ok(8)]);
    pool.close();
    assert!(loads.get() <= 2 * 33 + 2);
}

#[test]
fn calls_from_many_threads_each_get_their_own_results() {
    let pool =
        pool(
            3,
            |key| if key % 97 == 0 { Err(Fault::new(Stage::Worker, "restart")) } else { Ok(key) },
        );
    thread::scope(|scope| {
        for keys in (0..6).map(|caller| caller * 5000..(caller + 1) * 5000) {
            let pool = pool.clone();
            scope.spawn(move || {
                let results = pool.load(keys.clone()).into_iter().map(Result::ok);
                assert!(results.eq(keys.map(|key| (key % 97 != 0).then_some(key))));
            });
        }
    });
}

#[test]
fn items_that_end_just_as_they_time_out_still_get_one_result_each() {
    let racing = source(|key, _| {
        thread::sleep(Duration::from_micros(key % 20 * 50));
        Ok(key)
    });
    let pool =
        Pool::builder().workers(4).timeout(Duration::from_micros(500)).build(racing).unwrap();
    let results = pool.load(0..1500);
    assert_eq!(results.len(), 1500);
    for (key, result) in (0..).zip(results) {
        let result = result.map_err(|failure| (failure.key, failure.stage));
        assert!(
            result == Ok(key) || result == Err((format!("key{key}"), Stage::Timeout)),
            "{result:?}"
        );
    }
}

#[test]
fn a_pool_that_cannot_work_is_refused() {
    let build = |builder: patchfeed::PoolBuilder<Source>| builder.build(source(|key, _| Ok(key)));
    assert_refused(build(Pool::builder().workers(0).timeout(TIMEOUT)), "at least one worker");
    assert_refused(build(Pool::builder().workers(0).start_timeout(TIMEOUT)), "at least one worker");
    assert_refused(build(Pool::builder().timeout(Duration::ZERO)), "above 0");
    assert_refused(build(Pool::builder().workers(usize::MAX)), "too many");
    for endless in [Pool::builder().timeout(Duration::MAX), Pool::builder().no_timeout()] {
        let pool = build(endless).unwrap();
        assert_eq!(pool.load([1]), [Ok(1)]);
        pool.close();
        assert_eq!(pool.pause().err(), Some(Error::Closed));
    }
}

#[test]
fn calls_draw_anew_unless_they_name_their_draw() {
    let pool = Pool::builder().workers(1).build(source(|_, draw| Ok(draw))).unwrap();
    assert_ne!(pool.load([0]), pool.load([0]));
    assert_ne!(pool.iter([0]).next(), pool.iter([0]).next());
    let draw = patchfeed::Draw { seed: 7, epoch: 2, index: 40 };
    let next = patchfeed::Draw { index: 41, ..draw };
    assert_eq!(pool.with_draw(draw).load([0, 0]), [Ok(draw), Ok(next)]);
}

#[test]
fn a_source_may_wait_for_a_job_that_it_gave_to_rayon() {
    let pool = pool(1, |key| {
        let (send, receive) = std::sync::mpsc::channel();
        rayon::spawn(move || send.send(key).unwrap());
        Ok(receive.recv_timeout(DEADLINE).unwrap())
    });
    assert_eq!(pool.load(0..3), [Ok(0), Ok(1), Ok(2)]);
}

#[test]
fn a_job_that_a_source_leaves_running_does_not_hold_up_closing() {
    let (release, ended) = (Count::default(), Count::default());
    let (released, ends) = (release.clone(), ended.clone());
    let pool = pool(1, move |key| {
        let (released, ends) = (released.clone(), Dropped(ends.clone()));
        rayon::spawn(move || (released.reach(1), drop(ends)).0);
        Ok(key)
    });
    pool.load([0]);
    pool.close();
    assert_eq!(ended.get(), 0);
    release.raise();
}
