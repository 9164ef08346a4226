//! Gzipped tar shards, beside the plain ones that they hold.

use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use patchfeed::{Dataset, Kind, Sample};
use tempfile::tempdir;

use crate::{keys, load, load_dataset, picture, tar, write};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Each picture is followed by `filler` bytes of noise, and has its level as its label.
fn shard(count: u8, filler: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let members = Vec::from_iter((0..count).flat_map(|n| {
        let noisy = picture(n).into_iter().chain((0..filler).map(|_| random.u8(..)));
        [(format!("{n}.cls"), n.to_string().into()), (format!("{n}.png"), Vec::from_iter(noisy))]
    }));
    tar(members.iter().map(|(name, bytes)| (&**name, bytes)))
}

/// Each picture's level, which must be its label, or the kind of its failure.
fn outcomes(folder: &Path, file: &[u8]) -> Vec<Result<u8, Kind>> {
    let path = tempfile::Builder::new().suffix(".tgz").tempfile_in(folder).unwrap();
    write(&path, file);
    let level = |item: patchfeed::Loaded| {
        assert_eq!(item.fields["cls"], item.patches.pixels()[0].to_string());
        item.patches.pixels()[0]
    };
    load(path.path()).into_iter().map(|found| found.map(level).map_err(|why| why.kind)).collect()
}

#[test]
fn it_gives_what_the_plain_shard_gives_however_its_members_are_cut() {
    // Past one read of the file, and several pieces of scratch storage.
    let (root, plain) = (tempdir().unwrap(), shard(40, 120_000));
    let wanted = Vec::from_iter((0..40).map(Ok));
    let members = Vec::from_iter(plain.chunks(700_001).chain([&[][..]]).flat_map(gzip));
    for file in [gzip(&plain), [members, vec![0; 999]].concat(), plain.clone()] {
        assert_eq!(outcomes(root.path(), &file), wanted);
    }

    write(root.path().join("a.tar"), &plain);
    write(root.path().join("a.tar.gz"), gzip(&plain));
    let [plain, packed] =
        ["a.tar", "a.tar.gz"].map(|it| Dataset::open([root.path().join(it)]).unwrap());
    assert_eq!(keys(&packed, root.path())[7], "a.tar.gz::7.png");
    assert_eq!(packed.order().shuffle(1).indices(0), plain.order().shuffle(1).indices(0));

    // The inflated shard outlives its dataset, and the file is not read again.
    let kept = packed.filter(|sample| sample.key().ends_with("9.png")).unwrap();
    drop(packed);
    std::fs::remove_file(root.path().join("a.tar.gz")).unwrap();
    let labels = load_dataset(&kept).into_iter().map(|item| item.unwrap().fields["cls"].clone());
    assert_eq!(Vec::from_iter(labels), ["9", "19", "29", "39"]);
}

#[test]
fn a_sample_that_was_stored_loads_without_its_dataset() {
    let root = tempdir().unwrap();
    write(root.path().join("a.tgz"), gzip(&shard(20, 120_000)));
    let stored = serde_json::to_string(&Dataset::open([root.path()]).unwrap().sample(17)).unwrap();
    let source = patchfeed::Samples::new(patchfeed::Images::new(patchfeed::Recipe::jtp3()));
    let pool = patchfeed::Pool::builder().workers(1).build(source).unwrap();
    let item = pool.load([serde_json::from_str::<Sample>(&stored).unwrap()]).remove(0).unwrap();
    assert_eq!((item.patches.pixels()[0], &item.fields["cls"]), (17, &"17".into()));
}

#[test]
fn a_cut_gives_the_samples_before_it() {
    let (root, whole) = (tempdir().unwrap(), gzip(&shard(4, 10_000)));
    let cut = Err(Kind::CutShort);
    assert_eq!(outcomes(root.path(), &whole[..26_000]), [Ok(0), Ok(1), cut, cut]);
    assert_eq!(outcomes(root.path(), &whole[..whole.len() - 3]), [Ok(0), Ok(1), Ok(2), Ok(3), cut]);
}

#[test]
fn damage_costs_all_that_no_checksum_has_passed() {
    let (root, plain) = (tempdir().unwrap(), shard(4, 10_000));
    let (first, second) = plain.split_at((plain.len() - 1024) / 2);
    let (first, mut damaged) = (gzip(first), gzip(second));
    damaged[5000] ^= 1;
    assert_eq!(outcomes(root.path(), &damaged), [Err(Kind::Damaged)]);
    for rest in [&damaged[..], b"this is not another gzip member"] {
        assert_eq!(
            outcomes(root.path(), &[&first, rest].concat()),
            [Ok(0), Ok(1), Err(Kind::Damaged)]
        );
    }
}

#[test]
fn a_bomb_is_stopped() {
    let mut header = tar::Header::new_gnu();
    header.set_path("zeros.npy").unwrap();
    header.set_size(1 << 30);
    header.set_cksum();
    let mut zeros = GzEncoder::new(Vec::new(), Compression::default());
    zeros.write_all(&[0; 1 << 20]).unwrap();
    let bomb = [gzip(header.as_bytes()), zeros.finish().unwrap().repeat(80)].concat();
    assert_eq!(outcomes(tempdir().unwrap().path(), &bomb), [Err(Kind::TooLarge)]);
}
