//! Results and epochs that are awaited.

use std::pin::pin;
use std::task::{Context, Waker};

use futures_lite::StreamExt;
use futures_lite::future::block_on;
use patchfeed::{Error, Loader, Order, Pool};

use crate::stream::numbers;
use crate::support::*;

fn is_pending(future: impl Future) -> bool {
    pin!(future).poll(&mut Context::from_waker(Waker::noop())).is_pending()
}

#[test]
fn awaiting_a_load_leaves_the_thread_free_and_can_move_to_another() {
    let (source, entered, release) = holding(1);
    let mut loading = Box::pin(Pool::builder().workers(2).build(source).unwrap().load_async(0..3));
    assert!(is_pending(&mut loading));
    entered.reach(1);
    let waiter = std::thread::spawn(|| block_on(loading));
    release.raise();
    assert_eq!(waiter.join().unwrap(), [Ok(0), Ok(1), Ok(2)]);
}

#[test]
fn giving_up_the_wait_for_a_batch_does_not_lose_it() {
    let (source, _, release) = holding(0);
    let pool = Pool::builder().workers(2).build(source).unwrap();
    let mut loader = Loader::builder(pool, Order::range(5)).batch_size(2).start().unwrap();
    let mut epoch = loader.epoch_async();
    assert!(is_pending(epoch.next()));
    release.raise();
    let batches: Vec<_> = block_on(epoch.map(|batch| batch.unwrap().items).collect());
    assert_eq!(batches, [vec![0, 1], vec![2, 3], vec![4]]);
    assert_eq!((loader.position().unwrap().epoch, loader.stats().batches), (1, 3));
}

#[test]
fn closing_wakes_a_task_that_awaits() {
    let (source, entered, release) = holding(0);
    let pool = Pool::builder().workers(1).build(source).unwrap();
    let mut loader = Loader::builder(pool, Order::range(1)).start().unwrap();
    let mut epoch = loader.epoch_async();
    entered.reach(1);
    let waiter = std::thread::spawn(move || (block_on(epoch.next()), release.raise()).0);
    loader.close();
    assert_eq!(waiter.join().unwrap(), Some(Err(Error::Closed)));
}

#[test]
fn streams_are_awaited_too() {
    let mut loader = numbers(|_| ()).workers(2).batch_size(4).start().unwrap();
    let batches: Vec<_> =
        block_on(loader.epoch_async().map(|batch| batch.unwrap().items).collect());
    assert_eq!(batches.concat(), Vec::from_iter(0..10));
}
