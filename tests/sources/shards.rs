use std::path::Path;

use patchfeed::{Dataset, DatasetOptions, Failure, Images, Kind, Loaded, Pool, Recipe, Samples};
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

fn load(dataset: &Dataset) -> Vec<(String, Result<Loaded, Failure>)> {
    let pool = Pool::builder().workers(0).build(Samples::new(Images::new(Recipe::jtp3()))).unwrap();
    let samples = (0..dataset.len()).map(|index| dataset.sample(index));
    pool.iter(samples).map(|(sample, loaded)| (sample.key(), loaded)).collect()
}

fn all(path: &Path) -> Vec<(String, Result<Loaded, Failure>)> {
    load(&Dataset::open([path]).unwrap())
}

#[test]
fn the_members_that_are_named_as_parts_come_as_bytes() {
    let root = tempdir().unwrap();
    let (path, mut archive) = (root.path().join("s.tar"), Builder::new(Vec::new()));
    for (name, bytes) in [("a.NPY", vec![0x93, 0]), ("a.cls", b"7".into()), ("a.pth", vec![0xff])] {
        add(&mut archive, name, bytes);
    }
    ["a.png", "b.png"].iter().for_each(|name| add(&mut archive, name, picture(1)));
    write(&path, archive.into_inner().unwrap());
    let found =
        load(&Dataset::open_with([&path], &DatasetOptions::default().parts(["npy"])).unwrap());
    let [a, b] = [0, 1].map(|at| found[at].1.as_ref().unwrap());
    assert_eq!(Vec::from_iter(a.parts.values()), [&[0x93, 0]]);
    assert_eq!((&a.fields["cls"], a.notes.len(), b.parts.len()), (&"7".into(), 1, 0));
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

    let found = all(&path);
    let names = Vec::from_iter(found.iter().map(|(key, _)| key.split_once("s.tar::").unwrap().1));
    assert_eq!(names, [&format!("{long}.PNG"), "v1.0/a.png", "hard.png", "soft.png"]);
    let sample = |n: usize| found[n].1.as_ref();
    let cat = sample(1).unwrap();
    assert_eq!(
        serde_json::json!(cat.members),
        serde_json::json!({ "txt": "a cat", "meta.json": "{}" })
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
        let found = all(&path);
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
        let mut found = all(&path);
        let failure = found.pop().unwrap().1.unwrap_err();
        assert!(found.len() == entries && failure.message.contains(words), "{failure}");
    }
}

#[test]
fn a_shard_that_is_replaced_after_its_listing_is_refused() {
    let root = tempdir().unwrap();
    let path = root.path().join("s.tar");
    write(&path, numbered(0..1));
    let dataset = Dataset::open([&path]).unwrap();
    write(&path, numbered(7..9));
    assert_eq!(load(&dataset)[0].1.as_ref().unwrap_err().kind, Kind::Changed);
}

#[test]
fn a_huge_long_name_header_is_refused_unread() {
    let root = tempdir().unwrap();
    let path = root.path().join("s.tar");
    for kind in [EntryType::GNULongName, EntryType::XHeader] {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(3 << 30);
        header.set_cksum();
        write(&path, header.as_bytes());
        std::fs::File::options().write(true).open(&path).unwrap().set_len(4 << 30).unwrap();
        assert_eq!(all(&path)[0].1.as_ref().unwrap_err().kind, Kind::TooLarge);
    }
}
