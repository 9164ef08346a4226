use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::Path;

use patchfeed::{ClassFolder, Images, Loader, Pool, Recipe, walk};
use tempfile::tempdir;

use crate::{picture, write};

/// What the walk gives, without the root.
fn found(root: &Path) -> Vec<String> {
    let spell = |found: Result<_, patchfeed::Failure>| {
        found.map_or_else(|e| e.to_string(), patchfeed::path_key)
    };
    walk(root).map(|found| spell(found).replace(&format!("{}/", root.display()), "")).collect()
}

#[test]
fn a_walk_gives_image_files_in_the_byte_order_of_their_paths() {
    let root = tempdir().unwrap();
    let wanted = [
        "B.PNG",
        "a-1.jpg",
        "a.jpg",
        "a/deep/x.WebP",
        "a/z.tiff",
        "a0.heic",
        "d.jpg/e.gif",
        "é.bmp",
    ];
    let others = [".hidden.jpg", ".git/x.png", "a/._z.tiff", "notes.txt", "jpg"];
    wanted.iter().rev().chain(&others).for_each(|name| write(root.path().join(name), ""));
    assert_eq!(found(root.path()), wanted);
    assert_eq!(found(&root.path().join(".git")), ["x.png"]);
}

#[test]
fn links_are_followed_but_not_in_circles() {
    let top = tempdir().unwrap();
    let root = top.path().join("root");
    for name in ["root/a/1.png", "root/b/2.png", "outside/3.png", "4.png"] {
        write(top.path().join(name), "");
    }
    for (link, target) in [
        ("a/self", "."),
        ("a/to-b", "../b"),
        ("b/to-a", "../a"),
        ("above", ".."),
        ("dangling.png", "nowhere"),
        ("out", "../outside"),
    ] {
        symlink(target, root.join(link)).unwrap();
    }
    let wanted =
        ["a/1.png", "a/to-b/2.png", "b/2.png", "b/to-a/1.png", "dangling.png", "out/3.png"];
    assert_eq!(found(&root), wanted);
}

#[test]
fn what_cannot_be_read_is_named_and_the_walk_goes_on() {
    let root = tempdir().unwrap();
    ["a.png", "b/1.png", "d.png"].iter().for_each(|name| write(root.path().join(name), ""));
    UnixListener::bind(root.path().join("c.png")).unwrap();
    let mut files = walk(root.path());
    assert!(files.next().unwrap().is_ok());
    // Permissions would not stop root, so the folder goes away instead.
    std::fs::remove_dir_all(root.path().join("b")).unwrap();
    for wanted in ["/b: read: cannot list the folder", "/c.png: read: a pipe, socket or device"] {
        let failure = files.next().unwrap().unwrap_err().to_string();
        assert!(failure.contains(wanted), "{failure}");
    }
    assert_eq!(Vec::from_iter(files), [Ok(root.path().join("d.png"))]);
}

#[test]
fn labels_follow_their_pictures_through_a_shuffle_and_past_failures() {
    let root = tempdir().unwrap();
    for (class, label) in [("Zebra", 0), ("cat", 1), ("dog/old", 3)] {
        (0..4).for_each(|n| write(root.path().join(format!("{class}/{n}.png")), picture(label)));
    }
    for name in ["cat/broken.png", "cow/notes.txt", ".cache/x.png", "loose.png"] {
        write(root.path().join(name), "");
    }
    let dataset = ClassFolder::open(root.path()).unwrap();
    assert_eq!(dataset.classes(), ["Zebra", "cat", "cow", "dog"]);
    assert_eq!(
        (dataset.paths().len(), dataset.labels().len(), dataset.errors().len()),
        (13, 13, 0)
    );

    let pool = Pool::builder().workers(2).build(Images::new(Recipe::jtp3())).unwrap();
    let mut loader =
        Loader::builder(pool, dataset.order().shuffle(1)).batch_size(5).start().unwrap();
    let mut count = 0;
    for batch in loader.epoch().map(Result::unwrap) {
        let levels = Vec::from_iter(batch.items.iter().map(|item| u32::from(item.pixels()[0])));
        assert_eq!(dataset.labels_of(&batch.indices), levels);
        count += levels.len();
    }
    assert_eq!(count, 12);
}

#[test]
fn a_folder_without_classes_is_refused() {
    let root = tempdir().unwrap();
    write(root.path().join("loose.png"), "");
    assert!(ClassFolder::open(root.path()).unwrap_err().to_string().contains("no subfolders"));
    assert!(ClassFolder::open(root.path().join("gone")).unwrap_err().to_string().contains("gone"));
}

#[test]
fn splits_are_not_taken_for_classes() {
    let open = |folders: &[&str]| {
        let root = tempdir().unwrap();
        folders.iter().for_each(|name| write(root.path().join(name).join("a.png"), ""));
        ClassFolder::open(root.path()).map(drop).map_err(|why| why.to_string())
    };
    let splits: [&[_]; 4] = [
        &["train/cat", "test/cat"],
        &["Training", "Validation", "extra"],
        &["seg_train/a", "seg_test/a", "seg_pred"],
        &["train/cat", "train/dog"],
    ];
    for folders in splits {
        assert!(open(folders).unwrap_err().contains("holds splits, not classes"), "{folders:?}");
    }
    assert_eq!(open(&["bus", "train"]), Ok(()));
    assert_eq!(open(&["bus", "cup", "pen", "test_tube", "train"]), Ok(()));
}

#[test]
fn a_broken_link_that_may_be_a_folder_is_reported_and_keeps_its_label() {
    let root = tempdir().unwrap();
    ["cat/1.png", "owl/1.png", "owl/1.dng"]
        .iter()
        .for_each(|name| write(root.path().join(name), ""));
    for (link, target) in [("dog", "../away/dog"), ("notes.txt", "gone"), ("owl/circle", "circle")]
    {
        symlink(target, root.path().join(link)).unwrap();
    }
    let found = found(root.path());
    let starts =
        ["cat/1.png", "dog: read: a broken link", "owl/1.png", "owl/circle: read: a broken"];
    assert_eq!(found.len(), starts.len());
    assert!(found.iter().zip(starts).all(|(found, start)| found.starts_with(start)), "{found:?}");

    let dataset = ClassFolder::open(root.path()).unwrap();
    assert_eq!(dataset.classes(), ["cat", "dog", "owl"]);
    assert_eq!((dataset.labels(), dataset.errors().len()), (&[0, 2][..], 2));
    assert_eq!(dataset.left_out().to_string(), "1 .dng, 1 .txt");
}

#[test]
#[cfg(target_os = "linux")]
fn folders_may_nest_up_to_the_limit() {
    let root = tempdir().unwrap();
    let deep = |depth| root.path().join("d/".repeat(depth)).join("a.png");
    [1024, 1025].into_iter().for_each(|depth| write(deep(depth), ""));
    let found = Vec::from_iter(walk(root.path()).map(|found| found.map_err(|why| why.kind)));
    assert_eq!(found, [Ok(deep(1024)), Err(patchfeed::Kind::TooLarge)]);
}

#[test]
fn links_that_multiply_paths_end_at_the_limit() {
    let root = tempdir().unwrap();
    write(root.path().join("30/a.png"), "");
    for level in 0..30 {
        std::fs::create_dir(root.path().join(level.to_string())).unwrap();
        for link in ["a", "b"] {
            symlink(format!("../{}", level + 1), root.path().join(format!("{level}/{link}")))
                .unwrap();
        }
    }
    let (found, failed): (Vec<_>, Vec<_>) = walk(root.path().join("0")).partition(Result::is_ok);
    assert_eq!(found.len(), 100);
    assert!(failed[0].as_ref().unwrap_err().message.contains("more than 100 times"));
}
