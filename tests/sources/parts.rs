//! Many shards as a stream with a position.

use std::path::Path;

use patchfeed::run::Keyed;
use patchfeed::{
    Batch, DatasetOptions, Error, Images, Loaded, Loader, LoaderBuilder, Order, Pool, Recipe,
    Sample, Samples, Shard, Shards, State,
};
use tempfile::tempdir;

use crate::{picture, tar, write};

type Builder = LoaderBuilder<Keyed<Samples>, Batch<Sample, Vec<Loaded>>>;

/// A stream of shards with so many pictures each, whose levels count from 0.
fn stream(root: &Path, sizes: &[u8]) -> Order<Sample> {
    let mut levels = 0..;
    for (n, &size) in sizes.iter().enumerate() {
        let members = (0..size).zip(&mut levels).map(|(at, n)| (format!("{at}.png"), picture(n)));
        let members = Vec::from_iter(members);
        write(root.join(format!("{n:02}.tar")), tar(members.iter().map(|(a, b)| (&**a, b))));
    }
    Shards::open([root], &DatasetOptions::default()).unwrap().order()
}

fn loader(order: &Order<Sample>, batch_size: usize) -> Builder {
    let pool = Pool::builder().workers(2).build(Samples::new(Images::new(Recipe::jtp3()))).unwrap();
    Loader::builder(pool, order.clone()).batch_size(batch_size)
}

/// The levels in each batch of one epoch, and the state after it.
fn batches(builder: Builder) -> Vec<(Vec<u8>, State)> {
    let mut loader = builder.start().unwrap();
    let levels = |items: Vec<Loaded>| items.iter().map(|item| item.patches.pixels()[0]).collect();
    loader.epoch().map(|batch| (levels(batch.unwrap().items), loader.state().unwrap())).collect()
}

fn levels(builder: Builder) -> Vec<Vec<u8>> {
    batches(builder).into_iter().map(|(levels, _)| levels).collect()
}

#[test]
fn batches_cross_the_seams_and_ranks_together_give_each_sample_once() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..25 {
        let root = tempdir().unwrap();
        let sizes = Vec::from_iter((0..random.usize(1..14)).map(|_| random.u8(1..5)));
        let (plain, all) = (stream(root.path(), &sizes), Vec::from_iter(0..sizes.iter().sum()));
        let (size, world, even) = (random.usize(1..20), random.u64(1..8), random.bool());
        assert_eq!(levels(loader(&plain, size)), Vec::from_iter(all.chunks(size)));
        assert_eq!(levels(loader(&plain, size).drop_last(true)).len(), all.len() / size);

        let rank = |rank| plain.clone().shuffle(7).shard(Shard::new(rank, world).unwrap());
        let ranks = (0..world).map(|n| levels(loader(&rank(n), size).even_batches(even)));
        let ranks = Vec::from_iter(ranks);
        assert!(!even || ranks.iter().all(|own| own.len() == ranks[0].len()), "{ranks:?}");
        assert!(ranks.iter().flat_map(|own| own.iter().rev().skip(1)).all(|it| it.len() == size));
        let mut seen = ranks.concat().concat();
        seen.sort_unstable();
        assert_eq!(seen, all, "{sizes:?} on {world} ranks");
    }
}

#[test]
fn a_saved_position_resumes_after_its_batch() {
    let root = tempdir().unwrap();
    let plain = stream(root.path(), &[3; 10]).shuffle(7);
    for (shard, even) in [("0/1", false), ("1/2", false), ("1/2", true), ("0/11", false)] {
        let order = plain.clone().shard(shard.parse().unwrap());
        let start = || loader(&order, if shard == "0/11" { 1 } else { 4 }).even_batches(even);
        let whole = batches(start().first_epoch(3));
        assert_ne!(levels(start()), levels(start().first_epoch(3)));
        for (done, (_, state)) in whole.iter().enumerate() {
            let saved = serde_json::from_str(&serde_json::to_string(state).unwrap()).unwrap();
            assert_eq!(batches(start().resume_from(saved)), whole[done + 1..]);
        }
    }
}

#[test]
fn even_ranks_share_a_position_which_resumes_on_any_number_of_them() {
    let root = tempdir().unwrap();
    let order = stream(root.path(), &[3; 10]).shuffle(7);
    let rank =
        |shard: &str| loader(&order.clone().shard(shard.parse().unwrap()), 2).even_batches(true);
    let [first, second] = ["0/2", "1/2"].map(|shard| batches(rank(shard))[..4].to_vec());
    assert_eq!(first[3].1, second[3].1);
    let rest = ["0/3", "1/3", "2/3"].map(|shard| levels(rank(shard).resume_from(first[3].1)));
    let before = first.into_iter().chain(second).flat_map(|(levels, _)| levels);
    let mut seen = Vec::from_iter(before.chain(rest.concat().concat()));
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(0..30));
}

#[test]
fn a_position_resumes_in_no_other_stream() {
    let root = tempdir().unwrap();
    let [here, moved, other] =
        ["here/a", "moved/a", "here/b"].map(|it| stream(&root.path().join(it), &[3; 6]));
    let saved = batches(loader(&here.clone().shuffle(7), 5))[0].1;
    let resume = |order: Order<_>| loader(&order, 5).resume_from(saved).start().map(drop);
    assert_eq!(resume(moved.shuffle(7)), Ok(()));
    assert!(resume(other.shuffle(7)).unwrap_err().to_string().contains("other shards"));
    let refusal = resume(here.shuffle(8)).unwrap_err().to_string();
    assert!(refusal.contains("seed 7") && refusal.contains("seed 8"), "{refusal}");
}

#[test]
fn a_shard_is_not_opened_until_its_part_is_near() {
    let root = tempdir().unwrap();
    let mut loader = loader(&stream(root.path(), &[3; 9]), 1).prefetch(1).start().unwrap();
    let mut epoch = loader.epoch();
    epoch.nth(5).unwrap().unwrap();
    write(root.path().join("08.tar"), tar([("late.png", picture(0))]));
    assert!(epoch.last().unwrap().unwrap().keys[0].key().ends_with("late.png"));
}

#[test]
fn a_part_that_cannot_be_listed_ends_the_epoch_before_its_samples() {
    let root = tempdir().unwrap();
    stream(root.path(), &[1; 5]);
    write(root.path().join("04.tar"), tar([("a.jpg", picture(4))]));
    let shards = Shards::open([root.path()], &DatasetOptions::default().image_column("png"));
    let mut loader = loader(&shards.unwrap().order(), 3).start().unwrap();
    let keys = |batch: Batch<Sample, _>| batch.keys.len();
    let found = Vec::from_iter(loader.epoch().map(|batch| batch.map(keys)));
    assert!(matches!(found[..], [Ok(3), Err(Error::Invalid(_))]), "{found:?}");
    write(root.path().join("04.tar"), tar([("a.png", picture(4))]));
    assert_eq!(Vec::from_iter(loader.epoch().map(|batch| batch.map(keys))), [Ok(2)]);
}

#[test]
fn a_shuffle_mixes_sixteen_shards_unless_its_position_names_no_window() {
    let root = tempdir().unwrap();
    let order = stream(root.path(), &[2; 20]).shuffle(7);
    let mixed =
        |levels: &[u8]| std::collections::BTreeSet::from_iter(levels.iter().map(|n| n / 2)).len();
    let wide = levels(loader(&order, 32)).concat();
    assert_eq!((mixed(&wide[..32]), mixed(&wide[..8]) > 4), (16, true));

    let mut saved = serde_json::json!(loader(&order, 8).start().unwrap().state().unwrap());
    assert_eq!(saved.as_object_mut().unwrap().remove("window"), Some(16.into()));
    let mut resumed =
        loader(&order, 8).resume_from(serde_json::from_value(saved).unwrap()).start().unwrap();
    let first = resumed.epoch().next().unwrap().unwrap().items;
    assert_eq!(mixed(&Vec::from_iter(first.iter().map(|item| item.patches.pixels()[0]))), 4);
    resumed.epoch().next();
    assert_eq!(serde_json::json!(resumed.state().unwrap())["window"], 16);
}

/// Two shards of 5 MB, whose samples have their levels as labels. `more` may add members to each.
fn large_shards(root: &Path, more: impl Fn(&mut tar::Builder<Vec<u8>>, u8)) -> Order<Sample> {
    for first in [0, 100] {
        let sample = |n: u8| {
            let padded = [picture(n), vec![1; 100_000]].concat();
            [(format!("{n}.png"), padded), (format!("{n}.cls"), n.to_string().into())]
        };
        let members = Vec::from_iter((first..first + 50).flat_map(sample));
        let mut bytes = tar(members.iter().map(|(name, bytes)| (&**name, bytes)));
        bytes.truncate(bytes.len() - 1024);
        let mut archive = tar::Builder::new(bytes);
        more(&mut archive, first);
        write(root.join(format!("{first}.tar")), archive.into_inner().unwrap());
    }
    Shards::open([root], &DatasetOptions::default()).unwrap().order().shuffle(5)
}

#[test]
fn a_shuffle_begins_with_slices_of_its_large_shards_loses_nothing_and_resumes_anywhere() {
    let root = tempdir().unwrap();
    let order = large_shards(root.path(), |archive, first| {
        let mut link = tar::Header::new_gnu();
        link.set_entry_type(tar::EntryType::Link);
        link.set_size(0);
        archive.append_link(&mut link, "again.png", format!("{first}.png")).unwrap();
    });
    let all = batches(loader(&order, 8));
    let seen = Vec::from_iter(all.iter().flat_map(|(levels, _)| levels.clone()));
    assert!(
        seen[..8].iter().all(|n| n % 100 < 4) && seen[..50].iter().all(|n| n % 100 <= 25),
        "{seen:?}"
    );
    let mut sorted = seen.clone();
    sorted.sort_unstable();
    assert_eq!(sorted, Vec::from_iter([0..1, 0..50, 100..101, 100..150].into_iter().flatten()));
    for (at, (_, state)) in all.iter().enumerate() {
        assert_eq!(
            levels(loader(&order, 3).resume_from(*state)).concat(),
            seen[seen.len().min(8 * at + 8)..]
        );
    }
    let mut whole = loader(&order, 102).start().unwrap();
    let [first, second] = [(); 2].map(|()| whole.epoch().next().unwrap().unwrap().items);
    let is_labelled =
        |it: &&Loaded| it.fields.get("cls") == Some(&it.patches.pixels()[0].to_string().into());
    assert_eq!(first.iter().filter(is_labelled).count(), 100);
    assert!(second[..16].iter().any(|item| item.patches.pixels()[0] % 100 > 25));
}

#[test]
fn members_that_a_slice_has_missed_are_reported() {
    let root = tempdir().unwrap();
    let order = large_shards(root.path(), |archive, first| {
        let mut header = tar::Header::new_gnu();
        header.set_size(4);
        archive.append_data(&mut header, format!("{first}.txt"), &b"late"[..]).unwrap();
    });
    let batch = loader(&order, 200).start().unwrap().epoch().next().unwrap().unwrap();
    assert_eq!((batch.items.len(), batch.errors.len()), (100, 2));
    assert!(batch.errors[0].message.contains("came without members that lie far"));
}
