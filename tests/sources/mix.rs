//! Datasets that are mixed by weight, and streams that end at a number of samples.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use patchfeed::{Dataset, Error, Loader, LoaderOptions, TensorBatch};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::{picture, tar, write};

/// A tar of each range, whose samples have its numbers as their classes.
fn shards(ranges: &[Range<u8>]) -> (TempDir, Vec<PathBuf>) {
    let root = tempdir().unwrap();
    let shard = |range: &Range<u8>| {
        let sample =
            |n| [(format!("{n}.png"), picture(n)), (format!("{n}.cls"), format!("{n}").into())];
        let members = Vec::from_iter(range.clone().flat_map(sample));
        let path = root.path().join(format!("{}.tar", range.start));
        write(&path, tar(members.iter().map(|(name, bytes)| (name.as_str(), bytes))));
        path
    };
    let paths = ranges.iter().map(shard).collect();
    (root, paths)
}

fn open(inputs: &[PathBuf], options: &Value, more: Value) -> Result<Loader<TensorBatch>, Error> {
    let mut options = options.as_object().unwrap().clone();
    options.extend(more.as_object().unwrap().clone());
    options.insert("max_seq_len".into(), 1.into());
    Loader::open(inputs, "jtp3", &LoaderOptions::from_json(&json!(options).to_string())?)
}

fn labels(batches: impl Iterator<Item = Result<TensorBatch, Error>>) -> Vec<i64> {
    batches
        .flat_map(|it| it.unwrap().targets["labels"].as_slice::<i64>().unwrap().to_vec())
        .collect()
}

#[test]
fn each_dataset_gives_its_share_and_all_of_its_samples_before_any_again() {
    let (_root, inputs) = shards(&[0..60, 60..64, 64..70]);
    let options = json!({ "mix": [3, 1, 0], "num_samples": 40 });
    let listed = labels(open(&inputs, &options, json!({})).unwrap().epoch());
    assert_eq!(listed[..8], [0, 1, 60, 2, 3, 4, 61, 5]);

    let mut loader = open(&inputs, &options, json!({ "shuffle": 1 })).unwrap();
    let epochs = [(); 2].map(|()| labels(loader.epoch()));
    for epoch in &epochs {
        assert_eq!((epoch.len(), epoch.iter().filter(|&&n| n < 60).count()), (40, 30));
        assert!(!epoch.iter().filter(|&&n| n < 60).is_sorted());
    }
    let counts =
        Vec::from_iter((0..70).map(|n| epochs.concat().iter().filter(|&&it| it == n).count()));
    assert_eq!(counts, [vec![1; 60], vec![5; 4], vec![0; 6]].concat());
}

#[test]
fn a_mix_is_shared_by_ranks_and_resumes_exactly_with_its_own_weights() {
    let (_root, inputs) = shards(&[0..30, 30..40]);
    let options = json!({ "mix": [1, 1], "shuffle": 2, "batch_size": 4 });
    let mut loader = open(&inputs, &options, json!({})).unwrap();
    let all = labels(loader.epoch());
    for rank in 0..2 {
        let own = labels(
            open(&inputs, &options, json!({ "shard": format!("{rank}/2") })).unwrap().epoch(),
        );
        assert_eq!(own, Vec::from_iter(all.iter().copied().skip(rank).step_by(2)));
        assert!(own.iter().any(|&n| n < 30) && own.iter().any(|&n| n >= 30));
    }
    labels(loader.epoch().take(3));
    let resume = json!(loader.state().unwrap());
    let second = labels(open(&inputs, &options, json!({ "epoch": 1 })).unwrap().epoch());
    assert_eq!(
        labels(open(&inputs, &options, json!({ "resume": resume })).unwrap().epoch()),
        second[12..]
    );

    for (more, says) in [
        (json!({ "resume": resume, "mix": [1, 2] }), "cannot resume: the position counts a mix"),
        (json!({ "mix": [1, -1] }), "mix: weight 1 is -1"),
        (json!({ "mix": [0, 0] }), "at least one weight"),
        (json!({ "shuffle": null, "weights": vec![1; 40] }), "mix takes no weights"),
    ] {
        let refusal = open(&inputs, &options, more).unwrap_err().to_string();
        assert!(refusal.contains(says), "{refusal}");
    }
    let subset = Dataset::open(&inputs).unwrap().take(5..35).unwrap();
    let refusal =
        Loader::over(&subset, "jtp3", &LoaderOptions::from_json(&options.to_string()).unwrap());
    assert!(refusal.unwrap_err().to_string().contains("not a subset"));
}

#[test]
fn a_stream_ends_at_its_number_of_samples_on_any_ranks_and_after_any_resume() {
    let (_root, inputs) = shards(&Vec::from_iter((0..12).map(|n| 3 * n..3 * n + 3)));
    let options = json!({ "stream": true, "shuffle": 3, "window": 2, "batch_size": 2 });
    let all = labels(open(&inputs, &options, json!({})).unwrap().epoch());
    assert!(all.chunks(6).all(|part| BTreeSet::from_iter(part.iter().map(|n| n / 3)).len() == 2));
    for count in [0, 6, 15, 99] {
        let (limit, wanted) = (json!({ "num_samples": count }), &all[..count.min(36)]);
        for taken in 0..=wanted.len().div_ceil(2) {
            let mut loader = open(&inputs, &options, limit.clone()).unwrap();
            let first = labels(loader.epoch().take(taken));
            let more =
                json!({ "num_samples": count, "batch_size": 5, "resume": loader.state().unwrap() });
            assert_eq!(
                [first, labels(open(&inputs, &options, more).unwrap().epoch())].concat(),
                wanted
            );
        }
    }
    for even in [true, false] {
        let rank =
            |rank| json!({ "num_samples": 15, "shard": format!("{rank}/2"), "even_batches": even });
        let counts =
            [0, 1].map(|n| labels(open(&inputs, &options, rank(n)).unwrap().epoch()).len());
        assert_eq!(counts, [8, 7]);
    }
}
