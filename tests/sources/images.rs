use std::path::PathBuf;

use patchfeed::{Images, Limits, Pool, Preprocessor, Recipe, Stage, walk};
use tempfile::tempdir;

use crate::{picture, write};

fn images(change: impl FnOnce(&mut Limits)) -> Images {
    let mut limits = Limits::default();
    change(&mut limits);
    Images::new(Recipe::jtp3().max_seq_len(64).unwrap()).limits(limits)
}

#[test]
fn a_pool_gives_the_preprocessors_items_under_any_budget() {
    let paths: Vec<PathBuf> = walk("samples").map(Result::unwrap).collect();
    for (budget, fast) in [(1, false), (1 << 20, true), (u64::MAX, false)] {
        let source = images(|limits| limits.max_decoding_bytes = budget).fast(fast);
        let pool = Pool::builder().workers(4).build(source).unwrap();
        let mut alone = Preprocessor::new(Recipe::jtp3().max_seq_len(64).unwrap()).fast(fast);
        let wanted =
            paths.iter().map(|path| Ok(alone.process(&std::fs::read(path).unwrap()).unwrap()));
        assert_eq!(pool.load(paths.clone()), Vec::from_iter(wanted));
    }
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let root = tempdir().unwrap();
    let path = |name| root.path().join(name);
    let bytes = picture(9);
    write(path("fits.png"), &bytes);
    write(path("large.png"), [&bytes[..], b"!"].concat());
    write(path("folder.png/x"), "");
    std::os::unix::fs::symlink("nowhere", path("link.png")).unwrap();

    let source = images(|limits| limits.max_file_bytes = bytes.len() as u64);
    let pool = Pool::builder().workers(0).build(source).unwrap();
    for (name, stage, words) in [
        ("gone.png", Stage::Read, "No such file"),
        ("folder.png", Stage::Read, "a folder"),
        ("link.png", Stage::Read, "a link to nowhere"),
        ("large.png", Stage::Limits, "max_file_bytes"),
    ] {
        let failure = pool.load([path(name)]).remove(0).unwrap_err();
        assert!(failure.key.ends_with(name) && failure.message.contains(words), "{failure}");
        assert_eq!(failure.stage, stage);
    }
    assert_eq!(pool.load([path("fits.png")])[0].as_ref().unwrap().pixels(), [9; 768]);
}

#[test]
fn a_limit_of_zero_stops_the_pool_from_starting() {
    let error = Pool::builder().build(images(|limits| limits.max_pixels = 0)).unwrap_err();
    assert!(error.to_string().contains("max_pixels"), "{error}");
}
