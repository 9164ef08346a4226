//! Batches, prefetch and the passage from one epoch to the next.

use patchfeed::{Draw, Fault, Loader, Order, Pool, Stage};

use crate::support::*;

#[test]
fn a_failed_key_is_listed_in_its_batch_and_not_refilled() {
    let pool =
        pool(2, |key| if key < 20 { Ok(key * 2) } else { Err(Fault::new(Stage::Read, "gone")) });
    let mut loader =
        Loader::builder(pool, Order::new([10, 21, 12, 23, 24])).batch_size(3).start().unwrap();
    let batches: Vec<_> = loader.epoch().map(Result::unwrap).collect();
    let [first, last] = &batches[..] else { panic!("{batches:?}") };
    assert_eq!([&first.keys, &first.indices, &first.items], [&[10, 12], &[0, 2], &[20, 24]]);
    assert_eq!(
        (first.errors[0].to_string(), &first.failed),
        ("key21: read: gone".into(), &vec![1])
    );
    assert_eq!((last.items.len(), &last.failed, last.number), (0, &vec![3, 4], 1));
    let stats = loader.stats();
    assert_eq!((stats.batches, stats.items, stats.failures), (2, 2, 3));
}

#[test]
fn single_items_come_with_their_index_or_their_error() {
    let pool = pool(1, |key| if key == 5 { Ok("five") } else { panic!("no") });
    let mut loader = Loader::builder(pool, Order::new([6, 5])).single().start().unwrap();
    let singles =
        loader.epoch().map(Result::unwrap).map(|one| (one.index, one.loaded.map_err(|e| e.key)));
    assert_eq!(singles.collect::<Vec<_>>(), [(0, Err("key6".into())), (1, Ok((5, "five")))]);
}

#[test]
fn a_source_is_told_the_seed_the_epoch_and_the_index() {
    let pool = Pool::builder().workers(2).build(source(|_, draw| Ok(draw))).unwrap();
    let mut loader = Loader::builder(pool, Order::new([7, 7, 7]).shuffle(9)).start().unwrap();
    for epoch in 0..3 {
        for batch in loader.epoch().map(Result::unwrap) {
            assert_eq!(batch.items, [Draw { seed: 9, epoch, index: batch.indices[0] }]);
            assert_eq!(batch.epoch, epoch);
        }
    }
}

#[test]
fn an_empty_dataset_ends_at_once_and_an_empty_item_ends_nothing() {
    for workers in [0, 2] {
        let mut empty = echo(workers, Order::range(0).shuffle(1)).start().unwrap();
        let mut short =
            echo(workers, Order::range(3)).batch_size(4).drop_last(true).start().unwrap();
        for _ in 0..3 {
            assert_eq!(
                (empty.epoch().count(), short.epoch().count(), empty.len()),
                (0, 0, Some(0))
            );
        }
        let mut nulls =
            Loader::builder(pool(workers, |_| Ok(None::<u8>)), Order::range(3)).start().unwrap();
        assert_eq!(epoch(&mut nulls), [[None]; 3]);
    }
}

#[test]
fn prefetch_counts_batches_in_total_and_runs_across_the_boundary() {
    let (pool, loads) = counting_pool(3);
    let mut loader =
        Loader::builder(pool, Order::range(10)).batch_size(2).prefetch(3).start().unwrap();
    let settle = |loader: &Loader<_>, expected| {
        loads.reach(expected);
        let _pause = loader.pause().unwrap();
        assert_eq!(loads.get(), expected);
    };
    settle(&loader, 6);
    for (taken, _) in (1..).zip(loader.epoch()) {
        settle(&loader, 6 + 2 * taken);
    }
    assert_eq!(loads.get(), 16);
}

#[test]
fn prefetch_can_hold_a_whole_epoch_and_no_more() {
    let (pool, loads) = counting_pool(2);
    let mut loader = Loader::builder(pool, Order::range(500)).prefetch(usize::MAX).start().unwrap();
    loads.reach(500);
    assert_eq!(loader.epoch().count(), 500);
    loads.reach(1000);
    loader.close();
    assert_eq!(loads.get(), 1000);
}

#[test]
fn one_slow_item_leaves_the_other_workers_busy_and_the_order_whole() {
    let loads = Count::default();
    let pool = pool(2, move |key| {
        loads.raise();
        loads.reach(if key == 0 { 32 } else { 0 });
        Ok(key)
    });
    let mut loader = Loader::builder(pool, Order::range(40)).start().unwrap();
    assert_eq!(epoch(&mut loader).concat(), Vec::from_iter(0..40));
}

#[test]
fn as_ready_delivery_passes_a_slow_batch_but_not_the_epochs_end() {
    let (source, _, release) = holding(0);
    let pool = Pool::builder().workers(3).build(source).unwrap();
    let mut loader = Loader::builder(pool, Order::range(4)).as_ready(true).start().unwrap();
    let mut batches = loader.epoch().map(Result::unwrap);
    assert!(batches.by_ref().take(3).all(|batch| batch.items != [0] && batch.epoch == 0));
    release.raise();
    assert_eq!(batches.map(|batch| (batch.epoch, batch.items)).collect::<Vec<_>>(), [(0, vec![0])]);
    assert_refused(loader.position(), "as-ready");
}

#[test]
fn leaving_an_epoch_anywhere_gives_a_whole_fresh_one() {
    let order = Order::range(12).shuffle(4);
    for (workers, taken) in
        [0, 1, 4].into_iter().flat_map(|workers| (0..=4).map(move |taken| (workers, taken)))
    {
        let mut loader = echo(workers, order.clone()).batch_size(3).start().unwrap();
        let mut left = loader.epoch();
        assert_eq!(left.by_ref().take(taken).count(), taken);
        assert_eq!(epoch(&mut loader).concat(), order.indices(1).unwrap());
        assert_refused(left.next().unwrap(), "left for a later one");
        assert_eq!(epoch(&mut loader).concat(), order.indices(2).unwrap());
    }
}

#[test]
fn the_keys_of_an_epoch_that_was_left_are_not_loaded() {
    let (entered, release) = (Count::default(), Count::default());
    let (inside, released) = (entered.clone(), release.clone());
    let gated = source(move |key, draw| {
        inside.raise();
        released.reach(1);
        Ok((draw.epoch, key))
    });
    let pool = Pool::builder().workers(1).build(gated).unwrap();
    let mut loader = Loader::builder(pool, Order::range(10)).epochs(2).start().unwrap();
    entered.reach(1);
    drop(loader.epoch());
    let second = loader.epoch();
    release.raise();
    assert!(second.flat_map(|batch| batch.unwrap().items).eq((0..10).map(|key| (1, key))));
    assert_eq!((loader.epoch().count(), entered.get()), (0, 11));
}

#[test]
fn set_epoch_goes_to_any_epoch() {
    let order = Order::range(9).shuffle(4);
    let mut loader = echo(2, order.clone()).start().unwrap();
    for number in [5, 5, 0] {
        loader.epoch().next();
        loader.set_epoch(number).unwrap();
        assert_eq!(epoch(&mut loader).concat(), order.indices(number).unwrap());
    }
    assert_refused(loader.set_epoch(u64::MAX), "2^53");
}

#[test]
fn skipped_batches_are_never_loaded() {
    for (skipped, kept) in [(vec![0, 2, 4], vec![1, 3]), (vec![0, 1, 2, 3, 4], vec![])] {
        let (pool, loads) = counting_pool(2);
        let builder = Loader::builder(pool, Order::range(10)).batch_size(2).prefetch(1).epochs(2);
        let mut loader = builder.skip_batches(skipped).start().unwrap();
        assert_eq!(loader.epoch().map(|batch| batch.unwrap().number).collect::<Vec<_>>(), kept);
        assert_eq!((loader.epoch().count(), loads.get()), (5, 10 + 2 * kept.len() as u64));
    }
}

#[test]
fn statistics_count_the_consumers_wait() {
    let slow = pool(0, |key| {
        std::thread::sleep(TIMEOUT / 50);
        Ok(key)
    });
    let mut loader = Loader::builder(slow, Order::range(3)).start().unwrap();
    loader.epoch().for_each(|_| std::thread::sleep(TIMEOUT / 100));
    let stats = loader.stats();
    assert!(stats.first_wait >= TIMEOUT / 50 && stats.waited >= 2 * TIMEOUT / 50);
    assert!(stats.elapsed >= stats.waited + 3 * TIMEOUT / 100);
    assert!(0.0 < stats.waiting_share() && stats.waiting_share() < 1.0);
}

#[test]
fn options_that_cannot_work_are_refused() {
    let plain = |workers| echo(workers, Order::range(4));
    let batched = || echo(1, Order::range(4).batch_sampler(|_, _| vec![vec![0]]));
    assert_refused(plain(1).batch_size(0).start(), "batch size");
    assert_refused(plain(1).prefetch(0).start(), "prefetch");
    assert_refused(plain(1).epochs(0).start(), "epochs");
    assert_refused(plain(0).prefetch(2).start(), "at least one worker");
    assert_refused(plain(0).as_ready(true).start(), "at least one worker");
    assert_refused(plain(1).single().batch_size(2).as_ready(true).start(), "only in order");
    assert_refused(plain(1).collate(|items| items).single().start(), "choose one");
    assert_refused(batched().batch_size(2).start(), "batch sampler");
    assert_refused(batched().drop_last(true).start(), "batch sampler");
    assert_eq!(epoch(&mut plain(1).batch_size(usize::MAX).start().unwrap()), [[0, 1, 2, 3]]);
}

#[test]
fn a_panic_or_a_hang_among_quick_items_costs_only_its_own_key() {
    let release = Count::default();
    let released = release.clone();
    let faulty = source(move |key, _| match key {
        300 => panic_quickly("broken"),
        700 => Ok((released.reach(1), key).1),
        _ => Ok(key),
    });
    let pool = Pool::builder().workers(1).timeout(TIMEOUT).build(faulty).unwrap();
    let mut loader =
        Loader::builder(pool, Order::range(1000)).batch_size(1000).epochs(1).start().unwrap();
    let batch = loader.epoch().next().unwrap().unwrap();
    assert_eq!(batch.failed, [300, 700]);
    assert!(batch.items.into_iter().eq((0..1000).filter(|key| ![300, 700].contains(key))));
    release.raise();
}

#[test]
fn no_key_waits_behind_a_slow_one_in_its_batch() {
    let last_three = Count::default();
    let pool = pool(3, move |key| {
        if key >= 9997 {
            last_three.raise();
            last_three.reach(3);
        }
        Ok(key)
    });
    let mut loader = Loader::builder(pool, Order::range(10_000)).batch_size(100).start().unwrap();
    assert_eq!(epoch(&mut loader).concat(), Vec::from_iter(0..10_000));
}

#[test]
fn a_batchs_single_items_say_where_it_ends_and_only_its_end_moves_the_position() {
    let loader = echo(2, Order::range(8)).batch_size(3).skip_batches([1]).first_epoch(5);
    let mut loader = loader.single().start().unwrap();
    let singles = loader.epoch().map(Result::unwrap).map(|single| {
        assert_eq!(single.epoch, 5);
        (single.index, single.number, single.ends_batch, loader.position().unwrap().next)
    });
    let expected =
        [(0, 0, false, 0), (1, 0, false, 0), (2, 0, true, 3), (6, 2, false, 6), (7, 2, true, 8)];
    assert_eq!(Vec::from_iter(singles), expected);
    assert_eq!((loader.stats().batches, loader.stats().items), (2, 5));
}

#[test]
fn single_items_are_loaded_a_few_ahead_however_large_their_batch() {
    let (pool, loads) = counting_pool(1);
    let loader = Loader::builder(pool, Order::range(1000)).batch_size(1000).single();
    let loader = loader.start().unwrap();
    loads.reach(8);
    loader.close();
    assert_eq!(loads.get(), 8);
}

#[test]
fn an_index_that_comes_again_is_drawn_anew_on_any_ranks_and_after_a_resume() {
    let seeds = |shard: &str, skipped| {
        let pool = Pool::builder().workers(0).build(source(|_, draw| Ok(draw.seed))).unwrap();
        let order = Order::range(2).seed(9).sampler(|_, _| vec![0, 1, 0, 0, 1, 0]);
        let mut loader =
            Loader::builder(pool, order.shard(shard.parse().unwrap())).start().unwrap();
        loader.epoch().take(skipped).for_each(drop);
        loader.load_state(loader.state().unwrap()).unwrap();
        epoch(&mut loader).concat()
    };
    let all = seeds("0/1", 0);
    assert_eq!((&all[..2], all[2]), (&[9, 9][..], all[4]));
    assert_eq!(std::collections::BTreeSet::from_iter(&all).len(), 4);
    assert_eq!(seeds("1/2", 0), [all[1], all[3], all[5]]);
    assert_eq!(seeds("0/1", 3), all[3..]);
}
