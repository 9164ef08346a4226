//! Saved positions.

use patchfeed::{Order, Position, Shard, Weights};

use crate::support::*;

fn position(json: &str) -> Position {
    serde_json::from_str(json).unwrap()
}

#[test]
fn version_1_counts_delivered_positions_of_all_ranks_and_no_prefetched_ones() {
    let order = Order::range(20).shuffle(42).shard(Shard::new(1, 2).unwrap());
    let mut loader = echo(2, order).batch_size(3).prefetch(4).start().unwrap();
    let mut batches = loader.epoch();
    batches.next();
    let saved = serde_json::to_string(&loader.position().unwrap()).unwrap();
    assert_eq!(saved, r#"{"version":1,"seed":42,"len":20,"epoch":0,"next":6,"order":"shuffled"}"#);
    batches.for_each(drop);
    loader.close();
    assert_eq!(
        loader.position(),
        Ok(position(r#"{"version":1,"seed":42,"len":20,"epoch":1,"next":0,"order":"shuffled"}"#))
    );
}

#[test]
fn stopping_anywhere_and_resuming_equals_never_stopping() {
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..240 {
        let (len, size, world) = (random.u64(1..40), random.usize(1..5), random.u64(1..4));
        let order =
            Order::range(len).shard(Shard::new(random.u64(..world), world).unwrap()).seed(round);
        let weights = Vec::from_iter((1..=len).map(|weight| weight as f64));
        let order = match round % 6 {
            0 => order,
            1 => order.shuffle(round),
            2 => order.weighted(Weights::with_replacement(weights, 25).unwrap()),
            3 => order.weighted(Weights::without_replacement(weights, len / 2).unwrap()),
            4 => order.sampler(move |_, epoch| (0..9 + epoch).map(|step| step * 7 % len).collect()),
            _ => order.batch_sampler(move |_, epoch| {
                (0..7).map(|n| vec![(n + epoch) % len; n as usize]).collect()
            }),
        };
        let drop_last = random.bool();
        let mut builder = || match echo(random.usize(0..4), order.clone()) {
            builder if round % 6 == 5 => builder,
            builder => builder.batch_size(size).drop_last(drop_last),
        };

        let mut unbroken = builder().start().unwrap();
        let (mut batches, mut stops) = (Vec::new(), vec![(0, unbroken.position().unwrap())]);
        for _ in 0..2 {
            for batch in unbroken.epoch() {
                batches.push(batch.unwrap());
                stops.push((batches.len(), unbroken.position().unwrap()));
            }
            stops.push((batches.len(), unbroken.position().unwrap()));
        }
        for (taken, position) in stops {
            let mut resumed = builder().resume(position).start().unwrap();
            let rest = (position.epoch..2).flat_map(|_| resumed.epoch()).map(Result::unwrap);
            assert_eq!(rest.collect::<Vec<_>>(), batches[taken..], "round {round}, {position:?}");
        }
    }
}

#[test]
fn another_world_size_and_batch_size_deliver_the_rest_once() {
    let order = Order::range(50).shuffle(3);
    let rank = |rank, world| order.clone().shard(Shard::new(rank, world).unwrap());
    let mut keys = Vec::new();
    let positions = [0, 1].map(|number| {
        let mut loader = echo(1, rank(number, 2)).batch_size(4).start().unwrap();
        keys.extend(loader.epoch().take(2).flat_map(|batch| batch.unwrap().keys));
        loader.position().unwrap()
    });
    assert_eq!(positions[0], positions[1]);
    for number in 0..3 {
        let mut loader =
            echo(2, rank(number, 3)).batch_size(5).resume(positions[0]).start().unwrap();
        keys.extend(epoch(&mut loader).concat());
    }
    keys.sort_unstable();
    assert_eq!(keys, Vec::from_iter(0..50));
}

#[test]
fn a_position_of_another_run_is_refused() {
    let good = r#"{"version":1,"seed":1,"len":5,"epoch":0,"next":2}"#;
    let resume = |json: &str| echo(1, Order::range(5).shuffle(1)).resume(position(json));
    for (from, to, words) in [
        ("\"version\":1", "\"version\":2", "version 2"),
        ("\"seed\":1", "\"seed\":2", "seed 2"),
        ("\"seed\":1", "\"seed\":null", "no seed"),
        ("\"len\":5", "\"len\":6", "6 keys"),
        ("\"next\":2", "\"next\":6", "5 positions"),
        ("\"epoch\":0", "\"epoch\":18446744073709551615", "2^53"),
    ] {
        assert_refused(resume(&good.replace(from, to)).start(), words);
    }
    assert_refused(resume(good).as_ready(true).start(), "as-ready");
}
