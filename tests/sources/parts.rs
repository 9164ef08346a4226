//! Many shards as a stream with a position.

use std::path::Path;

use patchfeed::{
    DatasetOptions, Images, Loader, Pool, Recipe, Samples, Shard, ShardPosition, Shards,
};
use tempfile::tempdir;

use crate::{picture, tar, write};

/// A stream of `count` shards of three pictures, whose levels count from 0.
fn shards(root: &Path, count: u8) -> Shards {
    for n in 0..count {
        let members = ["a.png", "b.png", "c.png"].into_iter().zip((3 * n..).map(picture));
        write(root.join(format!("{n:02}.tar")), tar(members));
    }
    Shards::open([root], &DatasetOptions::default()).unwrap()
}

/// The levels in each batch from `position` on, and the position after it.
fn batches(shards: &Shards, position: ShardPosition) -> Vec<(Vec<u8>, ShardPosition)> {
    let pool = Pool::builder().workers(2).build(Samples::new(Images::new(Recipe::jtp3()))).unwrap();
    let mut batches = Vec::new();
    for part in shards.parts(position).unwrap().map(Result::unwrap) {
        let builder = Loader::builder(pool.clone(), part.order).batch_size(5).epochs(1);
        let builder = part.start.within.into_iter().fold(builder, |builder, at| builder.resume(at));
        let mut loader = builder.start().unwrap();
        for batch in loader.epoch() {
            let levels = batch.unwrap().items.iter().map(|item| item.patches.pixels()[0]).collect();
            batches.push((levels, part.start.at(loader.position().unwrap())));
        }
    }
    batches
}

fn levels(shards: &Shards, epoch: u64) -> Vec<u8> {
    batches(shards, shards.start(epoch)).into_iter().flat_map(|(levels, _)| levels).collect()
}

#[test]
fn ranks_together_give_each_sample_once_in_an_order_of_the_epochs_own() {
    for (count, world) in [(9, 2), (2, 3)] {
        let root = tempdir().unwrap();
        let (plain, all) = (shards(root.path(), count), Vec::from_iter(0..3 * count));
        assert_eq!(levels(&plain, 1), all);
        let rank = |rank| plain.clone().shuffle(7).shard(Shard::new(rank, world).unwrap());
        let epoch = |epoch| Vec::from_iter((0..world).flat_map(|n| levels(&rank(n), epoch)));
        let mut first = epoch(0);
        assert_ne!(first, epoch(1));
        first.sort_unstable();
        assert_eq!(first, all);
    }
}

#[test]
fn a_saved_position_resumes_after_its_batch_and_in_no_other_stream() {
    let root = tempdir().unwrap();
    let shards = shards(root.path(), 6).shuffle(7);
    let whole = batches(&shards, shards.start(3));
    for (done, (_, position)) in whole.iter().enumerate() {
        let saved = serde_json::from_str(&serde_json::to_string(position).unwrap()).unwrap();
        assert_eq!(batches(&shards, saved), whole[done + 1..]);
    }
    let refusal = shards.shuffle(8).parts(whole[0].1).unwrap_err().to_string();
    assert!(refusal.contains("seed 7") && refusal.contains("seed 8"), "{refusal}");
}

#[test]
fn a_shard_is_not_opened_until_its_part_is_near() {
    let root = tempdir().unwrap();
    let shards = shards(root.path(), 9);
    let mut parts = shards.parts(shards.start(0)).unwrap();
    write(root.path().join("08.tar"), tar([("late.png", "")]));
    assert!(parts.nth(2).unwrap().unwrap().dataset.sample(0).key().ends_with("late.png"));
}
