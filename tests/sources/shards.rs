use std::path::{Path, PathBuf};

use patchfeed::{
    Fault, Images, Loader, Recipe, Shard, Stream, TarIndex, TarSample, TarShards, WorkerInfo,
};
use tar::{Builder, EntryType, Header};
use tempfile::tempdir;

use crate::{picture, write};

fn add(archive: &mut Builder<Vec<u8>>, name: &str, bytes: impl AsRef<[u8]>) {
    let mut header = Header::new_gnu();
    header.set_size(bytes.as_ref().len() as u64);
    archive.append_data(&mut header, name, bytes.as_ref()).unwrap();
}

/// A shard whose picture `n` has the level and the label `n`.
fn numbered(numbers: std::ops::Range<u8>) -> Vec<u8> {
    let mut archive = Builder::new(Vec::new());
    for n in numbers {
        add(&mut archive, &format!("{n:03}.cls"), format!("{n}\n"));
        add(&mut archive, &format!("{n:03}.png"), picture(n));
    }
    archive.into_inner().unwrap()
}

/// `count` shards of five pictures.
fn shards(root: &Path, count: u8) -> Vec<PathBuf> {
    let make = |n| {
        let path = root.join(format!("{n}.tar"));
        write(&path, numbered(n * 5..n * 5 + 5));
        path
    };
    (0..count).map(make).collect()
}

fn dataset(paths: &[PathBuf]) -> TarShards {
    TarShards::new(paths, Images::new(Recipe::jtp3()))
}

fn epoch(
    dataset: &TarShards,
    worker: WorkerInfo,
    epoch: u64,
) -> Vec<(String, Result<TarSample, Fault>)> {
    let mut stream = dataset.stream(worker).unwrap();
    stream.begin(epoch).unwrap();
    std::iter::from_fn(|| stream.next()).collect()
}

fn labels(dataset: &TarShards, worker: WorkerInfo, number: u64) -> Vec<i64> {
    epoch(dataset, worker, number).into_iter().map(|(_, s)| s.unwrap().label().unwrap()).collect()
}

#[test]
fn ranks_and_workers_together_give_each_picture_once() {
    let root = tempdir().unwrap();
    let paths = shards(root.path(), 7);
    let mut random = fastrand::Rng::with_seed(1);
    for seed in 0..60 {
        let (count, world) = (random.usize(0..=7), random.u64(1..5));
        let mut all = Vec::new();
        for rank in 0..world {
            let part =
                dataset(&paths[..count]).shuffle(seed).shard(Shard::new(rank, world).unwrap());
            let workers = random.usize(1..5);
            all.extend((0..workers).flat_map(|w| labels(&part, WorkerInfo::new(w, workers), 2)));
        }
        all.sort();
        assert_eq!(all, Vec::from_iter(0..count as i64 * 5), "seed {seed}");
    }
}

#[test]
fn one_shard_still_feeds_every_worker() {
    let root = tempdir().unwrap();
    let one = dataset(&shards(root.path(), 1));
    assert_eq!([0, 1].map(|w| labels(&one, WorkerInfo::new(w, 2), 0)), [vec![0, 2, 4], vec![1, 3]]);
}

#[test]
fn the_shuffle_follows_the_seed_and_the_epoch() {
    let root = tempdir().unwrap();
    let (plain, only) = (dataset(&shards(root.path(), 6)), WorkerInfo::new(0, 1));
    assert_eq!(labels(&plain, only, 3), Vec::from_iter(0..30));
    let order = |seed, epoch| labels(&plain.clone().shuffle(seed), only, epoch);
    assert_eq!(order(1, 0), order(1, 0));
    assert!(order(1, 0) != order(1, 1) && order(1, 0) != order(2, 0));
    assert!(!order(1, 0).iter().map(|n| n / 5).is_sorted());
    assert!(!order(1, 0).chunks(5).all(<[i64]>::is_sorted));
}

#[test]
fn a_loader_streams_labelled_pictures_epoch_after_epoch() {
    let root = tempdir().unwrap();
    let shards = dataset(&shards(root.path(), 3)).shuffle(4);
    let builder = Loader::stream(move |worker| shards.stream(worker)).workers(2);
    let mut loader = builder.shuffle(4, 8).batch_size(4).start().unwrap();
    for _ in 0..2 {
        let samples = Vec::from_iter(loader.epoch().flat_map(|batch| batch.unwrap().items));
        assert_eq!(samples.len(), 15);
        assert!(samples.iter().all(|s| s.label() == Some(s.patches.pixels()[0].into())));
    }
}

#[test]
fn skipping_lands_where_loading_would() {
    let root = tempdir().unwrap();
    let (shards, only) = (dataset(&shards(root.path(), 3)).shuffle(9), WorkerInfo::new(0, 1));
    let all = epoch(&shards, only, 1);
    let mut stream = shards.stream(only).unwrap();
    stream.begin(1).unwrap();
    assert_eq!(stream.skip(7).unwrap(), all[6].0);
    assert_eq!(stream.next().unwrap(), all[7]);
}

#[test]
fn members_find_their_picture_wherever_they_lie() {
    let (root, long) = (tempdir().unwrap(), "x".repeat(150));
    let mut archive = Builder::new(Vec::new());
    add(&mut archive, "v1.0/a.txt", "a cat");
    add(&mut archive, &format!("{long}.PNG"), picture(1));
    add(&mut archive, "README", "no picture");
    add(&mut archive, "v1.0/._a.png", "a sidecar");
    add(&mut archive, "v1.0/a.png", picture(2));
    add(&mut archive, "v1.0/a.meta.json", "{}");
    for (name, kind) in [("hard.png", EntryType::Link), ("soft.png", EntryType::Symlink)] {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(0);
        archive.append_link(&mut header, name, "v1.0/a.png").unwrap();
    }
    let path = root.path().join("s.tar");
    write(&path, archive.into_inner().unwrap());

    let found = epoch(&dataset(&[path]), WorkerInfo::new(0, 1), 0);
    let names = Vec::from_iter(found.iter().map(|(key, _)| key.split_once("s.tar::").unwrap().1));
    assert_eq!(names, [&format!("{long}.PNG"), "v1.0/a.png", "hard.png", "soft.png"]);
    let sample = |n: usize| found[n].1.as_ref();
    let cat = sample(1).unwrap();
    assert_eq!(
        (cat.text("txt"), cat.text("meta.json"), cat.label()),
        (Some("a cat"), Some("{}"), None)
    );
    assert!(sample(0).unwrap().members.is_empty());
    assert_eq!(sample(2).unwrap().patches, cat.patches);
    assert!(sample(3).unwrap_err().message.contains("symbolic link"));
}

#[test]
fn a_shard_cut_anywhere_says_so_and_gives_only_whole_pictures() {
    let root = tempdir().unwrap();
    let (path, whole) = (root.path().join("s.tar"), numbered(0..3));
    // The archive ends in two blocks of zeros, of which the second adds nothing.
    for length in (0..whole.len() - 512).step_by(64) {
        write(&path, &whole[..length]);
        let cut = dataset(std::slice::from_ref(&path));
        let found = [0, 1].map(|worker| epoch(&cut, WorkerInfo::new(worker, 2), 0)).concat();
        let named = found.iter().filter(|(key, sample)| key.ends_with("s.tar") && sample.is_err());
        assert_eq!(named.count(), 1, "cut at {length}");
        let loaded = found.iter().filter(|(_, sample)| sample.is_ok()).count();
        assert!((length / 2048..=length.div_ceil(2048)).contains(&loaded), "cut at {length}");
    }
}

#[test]
fn a_damaged_or_foreign_file_is_told_apart() {
    let root = tempdir().unwrap();
    let path = root.path().join("s.tar");
    let mut damaged = numbered(0..3);
    damaged[2048 + 10] ^= 1;
    for (bytes, entries, words) in [
        (&damaged[..], 3, "damaged at byte 2048, after 000.png"),
        (b"", 0, "empty"),
        (b"\x1f\x8b\x08", 0, "compressed"),
        (b"version https://git-lfs.github.com/spec/v1", 0, "Git LFS"),
        (&[b'x'; 2000], 0, "not a tar archive"),
    ] {
        write(&path, bytes);
        let index = TarIndex::read(&path);
        assert_eq!(index.entries.len(), entries);
        assert!(index.fault.as_ref().unwrap().message.contains(words), "{index:?}");
    }
}

#[test]
fn a_shard_that_is_replaced_between_epochs_is_refused() {
    let root = tempdir().unwrap();
    let (paths, only) = (shards(root.path(), 1), WorkerInfo::new(0, 1));
    let shards = dataset(&paths);
    assert_eq!(labels(&shards, only, 0).len(), 5);
    write(&paths[0], numbered(7..9));
    let kinds = epoch(&shards, only, 1).into_iter().map(|(_, sample)| sample.unwrap_err().kind);
    assert_eq!(Vec::from_iter(kinds), [patchfeed::Kind::Changed]);
}
