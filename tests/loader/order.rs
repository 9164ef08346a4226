//! Shuffles, shards, samplers and weights.

use std::collections::HashMap;

use patchfeed::{Error, Loader, Order, Shard, Weights};

use crate::support::*;

fn sorted(mut indices: Vec<u64>) -> Vec<u64> {
    indices.sort_unstable();
    indices
}

/// Saved positions rely on these. They are from a Python transcription of the algorithm.
#[test]
fn the_seeded_sequences_never_change() {
    let order = Order::range(10).shuffle(42);
    assert_eq!(order.indices(0).unwrap(), [2, 4, 6, 9, 5, 1, 8, 7, 3, 0]);
    assert_eq!(order.indices(1).unwrap(), [8, 4, 7, 5, 1, 6, 2, 3, 9, 0]);
    let huge = Order::range(1 << 40).shuffle((1 << 53) - 1);
    assert_eq!(
        huge.iter_indices(7).unwrap().take(3).collect::<Vec<_>>(),
        [522036726554, 313194666144, 173931673745]
    );
    let weights = Weights::with_replacement(vec![1.0, 0.0, 2.0, 5.0], 10).unwrap();
    assert_eq!(
        Order::range(4).seed(42).weighted(weights).indices(0).unwrap(),
        [2, 3, 3, 3, 0, 0, 3, 0, 3, 3]
    );
}

#[test]
fn a_shuffle_holds_each_key_once_and_is_new_each_epoch() {
    for len in [0, 1, 2, 3, 255, 256, 257, 511, 513, 5000] {
        let order = Order::range(len).shuffle(len);
        assert_eq!(sorted(order.indices(0).unwrap()), Vec::from_iter(0..len));
        assert!(len < 10 || order.indices(0).unwrap() != order.indices(1).unwrap());
    }
}

#[test]
fn every_order_of_a_short_list_is_equally_likely() {
    let order = Order::range(4).shuffle(1);
    let mut counts = HashMap::new();
    for epoch in 0..24_000 {
        *counts.entry(order.indices(epoch).unwrap()).or_insert(0.0) += 1.0;
    }
    let chi_squared: f64 =
        counts.values().map(|count: &f64| (count - 1000.0).powi(2) / 1000.0).sum();
    assert_eq!(counts.len(), 24);
    assert!(chi_squared < 49.7, "{chi_squared} is past the 0.1% point for 23 degrees of freedom");
}

#[test]
fn any_size_worker_count_and_world_gives_each_key_once_in_one_order() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let (len, size, world) = (random.u64(0..90), random.usize(1..8), random.u64(1..6));
        let (order, drop_last) = (Order::range(len).shuffle(random.u64(..1000)), random.bool());
        let rounds = len / (world * size as u64);
        let kept = if drop_last { rounds * world * size as u64 } else { len };
        for rank in 0..world {
            let sharded = order.clone().shard(Shard::new(rank, world).unwrap());
            let builder = echo(random.usize(0..5), sharded).batch_size(size).drop_last(drop_last);
            let mut loader = builder.start().unwrap();
            for number in 0..2 {
                let global = order.indices(number).unwrap();
                let share =
                    global[..kept as usize].iter().skip(rank as usize).step_by(world as usize);
                let share: Vec<_> = share.copied().collect();
                let (len, batches) = (loader.len(), epoch(&mut loader));
                assert_eq!(batches, share.chunks(size).collect::<Vec<_>>());
                assert_eq!(len, Some(batches.len() as u64));
                assert!(!drop_last || len == Some(rounds));
            }
        }
    }
}

#[test]
fn a_sampler_chooses_each_epochs_keys() {
    let order = Order::new([10, 11, 12]).seed(2).sampler(|seed, epoch| vec![seed, epoch, epoch]);
    let mut loader = echo(2, order).batch_size(2).start().unwrap();
    assert_eq!(epoch(&mut loader), [vec![12, 10], vec![10]]);
    assert_eq!(epoch(&mut loader), [vec![12, 11], vec![11]]);
}

#[test]
fn ranks_take_a_batch_samplers_batches_in_turn() {
    let order = Order::range(9)
        .batch_sampler(|_, _| vec![vec![8, 0, 1], vec![2], vec![], vec![3, 4], vec![5]]);
    let rank = |shard: &str| {
        epoch(&mut echo(2, order.clone().shard(shard.parse().unwrap())).start().unwrap())
    };
    assert_eq!(rank("0/2"), [vec![8, 0, 1], vec![], vec![5]]);
    assert_eq!(rank("1/2"), [vec![2], vec![3, 4]]);
}

#[test]
fn a_bad_sampler_fails_the_epoch_that_it_was_sampling_and_no_other() {
    let order = Order::range(2).sampler(|_, epoch| match epoch {
        1 => vec![2],
        2 => panic!("no more"),
        _ => vec![1],
    });
    let mut loader = echo(1, order).start().unwrap();
    assert_eq!(epoch(&mut loader), [[1]]);
    for words in ["index 2 in epoch 1", "the sampler panicked: no more"] {
        let mut batches: Vec<Result<_, Error>> = loader.epoch().collect();
        assert_refused(batches.remove(0), words);
        assert!(batches.is_empty());
    }
    assert_eq!(epoch(&mut loader), [[1]]);
}

#[test]
fn weighted_sampling_follows_the_weights_at_any_scale() {
    for scale in [1.0, 2e307, 5e-324] {
        let weights = || [0.0, 1.0, 3.0, 0.0, 6.0, 0.0].map(|weight| weight * scale).to_vec();
        let order = |weights: Result<_, _>| Order::range(6).seed(3).weighted(weights.unwrap());
        let with = order(Weights::with_replacement(weights(), 10_000)).indices(0).unwrap();
        let distinct = order(Weights::without_replacement(weights(), 3));
        assert_eq!(sorted(distinct.indices(0).unwrap()), [1, 2, 4]);
        let firsts = (0..10_000).map(|epoch| distinct.indices(epoch).unwrap()[0]).collect();
        for draws in [with, firsts] {
            for (index, expected) in [(0, 0), (1, 1000), (2, 3000), (3, 0), (4, 6000), (5, 0)] {
                let drawn = draws.iter().filter(|&&draw| draw == index).count();
                assert!(drawn.abs_diff(expected) <= expected / 10, "{index} came {drawn} times");
            }
        }
    }
}

#[test]
fn an_order_that_cannot_work_is_refused() {
    let start = |order| echo(1, order).start();
    let three = || Order::range(3);
    assert_refused(start(three().shuffle(1 << 53)), "2^53");
    assert_refused(start(three().shuffle(1).seed(2)), "two different seeds");
    assert_refused(start(three().shuffle(1).sampler(|_, _| vec![0])), "choose one");
    assert_refused(start(three().sampler(|_, _| vec![3])), "index 3");
    assert_refused(
        start(three().weighted(Weights::with_replacement(vec![1.0], 1).unwrap())),
        "1 weights for 3 keys",
    );
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        assert_refused(Weights::with_replacement(vec![1.0, bad], 1), "weight 1");
    }
    assert_refused(Weights::with_replacement(vec![0.0], 1), "above 0");
    assert_refused(Weights::without_replacement(vec![1.0, 0.0], 2), "only 1");
}

#[test]
fn an_order_clones_only_the_keys_in_flight() {
    struct Key(Count);
    impl Clone for Key {
        fn clone(&self) -> Self {
            self.0.raise();
            Self(self.0.clone())
        }
    }
    struct Nothing;
    impl patchfeed::Load for Nothing {
        type Key = Key;
        type Item = ();
        type State = ();
        fn start(&self, _: patchfeed::WorkerInfo) -> Result<(), patchfeed::Fault> {
            Ok(())
        }
        fn load(&self, (): &mut (), _: &Key, _: patchfeed::Draw) -> Result<(), patchfeed::Fault> {
            Ok(())
        }
        fn name(&self, _: &Key) -> String {
            String::new()
        }
    }
    let clones = Count::default();
    let order = Order::new((0..100_000).map(|_| Key(clones.clone()))).shuffle(1);
    let pool = patchfeed::Pool::builder().workers(2).build(Nothing).unwrap();
    let mut loader = Loader::builder(pool, order).batch_size(10).prefetch(3).start().unwrap();
    assert_eq!(loader.epoch().take(2).count(), 2);
    assert_eq!(clones.get(), 50);
}

#[test]
fn a_shuffle_by_blocks_gives_each_key_once_from_three_blocks_at_a_time() {
    let order = Order::range(100).blocks(Vec::from_iter((0..100).step_by(10))).shuffle(3);
    let indices = order.indices(0).unwrap();
    for group in indices.chunks(30) {
        let blocks = std::collections::BTreeSet::from_iter(group.iter().map(|index| index / 10));
        assert_eq!(blocks.len(), group.len() / 10);
        assert!(!group.is_sorted());
    }
    assert_eq!(std::collections::BTreeSet::from_iter(&indices).len(), 100);
    assert_ne!(order.indices(1).unwrap(), indices);

    let mut uneven = Order::range(9).blocks([0, 0, 1, 5, 5, 9]).shuffle(1).indices(0).unwrap();
    uneven.sort_unstable();
    assert_eq!(uneven, Vec::from_iter(0..9));
    assert_refused(Order::range(9).blocks([0, 10]).indices(0), "blocks");
}

#[test]
fn token_batches_hold_like_sizes_within_the_budget_and_resume_on_other_ranks() {
    let order = Order::range(8).token_batches([50, 10, 500, 50, 10, 0, 50, 10], 100);
    let listed = [vec![5, 1, 4, 7], vec![0, 3], vec![6], vec![2]];
    assert_eq!(epoch(&mut echo(1, order.clone()).start().unwrap()), listed);

    let order = order.shuffle(9);
    let all = epoch(&mut echo(1, order.clone()).start().unwrap());
    let mut loader = echo(1, order.clone()).start().unwrap();
    loader.epoch().next();
    let second = order.shard(patchfeed::Shard::new(1, 2).unwrap());
    let resumed = echo(1, second).resume(loader.position().unwrap());
    assert_eq!(epoch(&mut resumed.start().unwrap()), all[2..3]);
    assert_ne!(all, listed);
}

#[test]
fn a_position_is_refused_by_another_kind_of_order() {
    let shuffled = || Order::range(8).shuffle(1);
    let position = echo(0, shuffled()).start().unwrap().position().unwrap();
    let mut unnamed = position;
    unnamed.order = None;
    assert_refused(echo(0, Order::range(8).seed(1)).resume(position).start(), "counts a shuffle");
    assert_refused(echo(0, shuffled().blocks([0, 4])).resume(unnamed).start(), "by blocks");
    assert_eq!(echo(0, shuffled()).resume(unnamed).start().unwrap().position(), Ok(position));
}

#[test]
fn even_batches_give_a_rank_that_is_short_an_empty_one() {
    let rank = |rank| {
        let order = Order::range(7).shard(patchfeed::Shard::new(rank, 3).unwrap());
        let loader = echo(1, order).batch_size(2).even_batches(true).collate(|items| items);
        let mut loader = loader.start().unwrap();
        (loader.len(), epoch(&mut loader))
    };
    assert_eq!(rank(0), (Some(2), vec![vec![0, 3], vec![6]]));
    assert_eq!(rank(2), (Some(2), vec![vec![2, 5], vec![]]));
}
