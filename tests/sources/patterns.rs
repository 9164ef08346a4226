//! Brace patterns, globs and folders of shards.

use patchfeed::Dataset;
use tempfile::tempdir;

use crate::{keys, tar, write};

#[test]
fn one_input_may_name_many_shards() {
    let root = tempdir().unwrap();
    let shards = ["a/t-08.tar", "a/t-09.tar", "a/t-10.tar", "a/x/v.tar", "b/{1,2}.tar", "c/t.tar"];
    for name in shards.iter().chain(&["a/.t-07.tar"]) {
        write(root.path().join(name), tar([("0.png", "")]));
    }
    ["a/t-08.parquet", "c/1.png"].iter().for_each(|name| write(root.path().join(name), ""));
    for (input, wanted) in [
        ("a/t-{08..10}.tar", "a/t-08.tar a/t-09.tar a/t-10.tar"),
        ("{a/t-{10..09}.tar", "{a/t-10.tar! {a/t-09.tar!"),
        ("a/t-{09,11}.tar", "a/t-09.tar a/t-11.tar!"),
        ("a/*.tar", "a/t-08.tar a/t-09.tar a/t-10.tar"),
        ("{c,a}/t*[!09].tar", "c/t*[!09].tar! a/t-08.tar"),
        ("*/t.tar", "c/t.tar"),
        ("a/**/?.tar", "a/x/v.tar"),
        ("a", "a/t-08.tar a/t-09.tar a/t-10.tar a/x/v.tar"),
        ("b/{1,2}.tar", "b/{1,2}.tar"),
        ("c", "c/1.png"),
        ("c/[1].png", "c/[1].png!"),
    ] {
        let dataset = Dataset::open([root.path().join(input)]).unwrap();
        let spell = |key: String| match dataset.missing().iter().any(|gone| gone.ends_with(&key)) {
            true => key + "!",
            false => key.replace("::0.png", ""),
        };
        let found = Vec::from_iter(keys(&dataset, root.path()).into_iter().map(spell));
        assert_eq!(found.join(" "), wanted, "{input}");
    }
}

#[test]
fn braces_past_the_limit_are_refused() {
    let refusal = Dataset::open(["{0..99999999999}.tar"]).unwrap_err().to_string();
    assert!(refusal.contains("more than 1000000 names"), "{refusal}");
}
