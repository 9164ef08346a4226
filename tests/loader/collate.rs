//! Collating on a worker, on the consumer, and into the caller's buffers.

use std::thread;

use patchfeed::{Error, Loader, Order, Pool};

use crate::support::*;

#[test]
fn collate_runs_where_it_was_asked_to() {
    let here = thread::current().id();
    let sum = move |items: Vec<u64>| (items.iter().sum::<u64>(), thread::current().id() == here);
    let builder = |workers| echo(workers, Order::range(5)).batch_size(3);
    assert_eq!(epoch(&mut builder(2).collate(sum).start().unwrap()), [(3, false), (7, false)]);
    assert_eq!(epoch(&mut builder(0).collate(sum).start().unwrap()), [(3, true), (7, true)]);
    assert_eq!(
        epoch(&mut builder(2).collate_on_consumer(sum).start().unwrap()),
        [(3, true), (7, true)]
    );
}

#[test]
fn the_callers_buffers_are_reused_but_never_while_they_are_held() {
    let made = Count::default();
    let making = made.clone();
    let make = move || (making.raise(), [0; 2]).1;
    let builder = echo(2, Order::range(200)).batch_size(2).prefetch(3);
    let mut loader =
        builder.collate_into(make, |items, buffer| buffer.copy_from_slice(&items)).start().unwrap();
    for batch in loader.epoch().map(Result::unwrap) {
        assert_eq!(batch.items[..], batch.keys);
    }
    assert!(made.get() <= 4);
    assert!(epoch(&mut loader).iter().flat_map(|buffer| **buffer).eq(0..200));
}

#[test]
fn a_collate_that_panics_or_hangs_costs_its_batch_alone() {
    let release = Count::default();
    let released = release.clone();
    let pool = Pool::builder().workers(1).timeout(TIMEOUT).build(source(|key, _| Ok(key))).unwrap();
    let builder = Loader::builder(pool, Order::range(4)).epochs(1).collate(move |items| {
        if items == [1] {
            panic_quickly("bad shape");
        }
        released.reach(u64::from(items == [2]));
        items[0]
    });
    let batches: Vec<_> =
        builder.start().unwrap().epoch().map(|batch| batch.map(|batch| batch.items)).collect();
    let [Ok(0), Err(Error::Collate(panic)), Err(Error::Collate(hang)), Ok(3)] = &batches[..] else {
        panic!("{batches:?}")
    };
    assert!(panic.contains("bad shape") && hang.contains("time-out"));
    release.raise();
}

#[test]
fn a_batch_whose_last_key_times_out_is_still_collated() {
    let (source, _, release) = holding(1);
    let pool = Pool::builder().workers(1).timeout(TIMEOUT).build(source).unwrap();
    let builder =
        Loader::builder(pool, Order::range(2)).batch_size(2).epochs(1).collate(|items| items.len());
    let batch = builder.start().unwrap().epoch().next().unwrap().unwrap();
    assert_eq!((batch.items, batch.failed), (1, vec![1]));
    release.raise();
}
