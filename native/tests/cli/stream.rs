//! Many remote shards, which every command takes as a stream.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::server::{Reply, Server};
use crate::support::{Place, Ran, png, tar};

const SHARDS: u32 = 34;
const EXPORT: &str = "export --batch-size 5 --max-seq-len 4 --out";

/// Serves `00.tar` and so on, each with two pictures. The last picture repeats the first.
struct Remote {
    place: Place,
    server: Server,
}

impl Remote {
    fn new() -> Self {
        let place = Place::new();
        for n in 0..SHARDS {
            let [a, b] = [2 * n, (2 * n + 1) % (2 * SHARDS - 1)].map(|seed| png(32, 32, seed));
            place.write(format!("served/{n:02}.tar"), tar(&[("a.png", &a), ("b.png", &b)]));
        }
        let folder = place.path("served");
        let server =
            Server::start(move |request| match fs::read(folder.join(&request.path[1..])) {
                Ok(file) => Reply::range(request, &file),
                Err(_) => Reply::new(404, ""),
            });
        Self { place, server }
    }

    fn run(&self, arguments: &str) -> Ran {
        self.place.run(&format!("{arguments} {}/{{00..{}}}.tar", self.server.url, SHARDS - 1))
    }

    fn export(&self, rest: &str) -> Ran {
        self.run(&format!("{EXPORT} {rest}"))
    }

    /// The numbers of the shards that were asked for since the last call.
    fn asked(&self) -> Vec<u32> {
        let requests = self.server.requests().into_iter();
        Vec::from_iter(BTreeSet::from_iter(requests.map(|it| it.path[1..3].parse().unwrap())))
    }

    fn keys(&self) -> Vec<String> {
        let key = |n, name| format!("{}/{n:02}.tar::{name}.png", self.server.url);
        (0..SHARDS).flat_map(|n| [key(n, "a"), key(n, "b")]).collect()
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.place.path(name)).unwrap();
    }

    fn pixels(&self, folder: &str) -> Vec<u8> {
        let batches = self.place.batches(folder).into_iter();
        batches.flat_map(|it| it.tensors().tensor("patches").unwrap().data().to_vec()).collect()
    }
}

#[test]
fn show_opens_only_the_first_shards() {
    let remote = Remote::new();
    for limit in [8, 10] {
        let ran = remote.run(&format!("show --out {limit}.png --cell 16 --limit {limit}"));
        let shown =
            ran.ends(0, &format!("the first {limit} of at least {} inputs", limit + 1)).stdout;
        let keys = shown.lines().map(|line| line.split_once(": ").unwrap().1);
        assert_eq!(Vec::from_iter(keys), remote.keys()[..limit]);
        assert!(remote.asked().iter().all(|&shard| shard < 12));
    }
}

#[test]
fn an_export_has_the_samples_of_the_indexed_dataset() {
    let remote = Remote::new();
    remote.export("out").ends(0, "68 images loaded");
    remote.place.write("all.txt", remote.keys().join("\n"));
    remote.export("indexed --only all.txt").ends(0, "wrote 14 files");
    assert_eq!(remote.place.keys("out"), remote.keys());
    assert!(remote.pixels("out") == remote.pixels("indexed"));
    let sizes = Vec::from_iter(remote.place.batches("out").iter().map(|it| it.keys().len()));
    assert_eq!(sizes, [vec![5; 13], vec![3]].concat());

    remote.export("even --drop-last").ends(0, "--drop-last left out 3 inputs");
    remote.export("streamed --drop-last --stream").ends(0, "--drop-last left out 3 inputs");
    remote.export("streamed --drop-last --resume").ends(0, "--drop-last left out 3 inputs");
    remote.export("even --resume").ends(2, "cannot resume");
}

#[test]
fn ranks_share_a_shuffle_and_open_only_their_own_shards() {
    let remote = Remote::new();
    for rank in 0..2 {
        remote
            .export(&format!("out --shuffle 7 --shard {rank}/2 --stream"))
            .ends(0, "34 images loaded");
        assert_eq!(remote.asked().len(), 17);
    }
    let mut keys = remote.place.keys("out");
    assert!(!keys[..34].is_sorted());
    keys.sort();
    assert_eq!(keys, remote.keys());
    remote.export("out --shuffle 8 --shard 0/2 --resume").ends(2, "--shuffle 7, not 8");
    remote.export("out --shuffle 7 --shard 0/2 --resume").ends(0, "kept 7 files");
    remote.export("many --shard 39/40").ends(0, "1 image loaded");
}

#[test]
fn a_shuffle_is_the_same_for_remote_shards_as_for_local_ones() {
    let remote = Remote::new();
    remote.export("remote --shuffle 7").ends(0, "");
    remote.place.run(&format!("{EXPORT} local --shuffle 7 served")).ends(0, "");
    assert!(remote.pixels("remote") == remote.pixels("local"));
}

#[test]
fn a_resume_ends_with_the_files_of_an_unbroken_run() {
    let remote = Remote::new();
    remote.export("whole").ends(0, "");
    remote.export("out").ends(0, "");
    remote.export("out").ends(2, "pass --resume");
    for name in ["00011.safetensors", "00012.safetensors", "00013.safetensors", "errors.jsonl"] {
        remote.remove(&format!("out/{name}"));
    }
    let files = remote.place.files("out");
    remote.place.write("out/00005.safetensors", &files["00005.safetensors"][..9000]);
    remote.place.write("out/00099.safetensors", &files["00001.safetensors"]);
    remote.export("out --resume").ends(0, "wrote 4 files").ends(0, "kept 10 files");
    remote.place.assert_same("out", "whole");
}

#[test]
fn a_resume_asks_for_the_first_part_and_the_unfinished_ones() {
    let remote = Remote::new();
    remote.export("out").ends(0, "");
    for number in [5, 12, 13] {
        remote.remove(&format!("out/{number:05}.safetensors"));
    }
    remote.asked();
    remote.export("out --resume").ends(0, "13 images loaded");
    assert_eq!(remote.asked(), Vec::from_iter((0..4).chain(8..20).chain(24..SHARDS)));
    assert_eq!(remote.place.keys("out"), remote.keys());
}

#[test]
fn a_shard_that_has_gone_costs_no_earlier_export() {
    let remote = Remote::new();
    remote.export("out").ends(0, "");
    remote.remove("out/00008.safetensors");
    let before = remote.place.files("out");
    remote.remove("served/21.tar");
    remote.export("out --overwrite").ends(2, "21.tar does not exist");
    remote.export("out --resume").ends(2, "was made from other inputs");
    assert!(remote.place.files("out") == before);

    remote.export("new").ends(1, "66 images loaded, 1 failed");
    remote.export("new --resume").ends(1, "lists 1 failure");
    fs::remove_dir_all(remote.place.path("served")).unwrap();
    remote.export("none").ends(2, "there is nothing to export");
    assert!(!remote.place.path("none").exists());
}

#[test]
fn check_scan_and_bench_cover_every_part() {
    let remote = Remote::new();
    let keys = remote.keys();
    let words = format!("{}: duplicate: the same picture as {}", keys[67], keys[0]);
    remote.run("check").ends(0, &words).ends(0, "68 images loaded");
    let json = |arguments| serde_json::from_str::<Value>(&remote.run(arguments).stdout).unwrap();
    assert_eq!(json("scan --json")["pictures"], 68);
    assert_eq!(json("bench --json --rounds 2 --max-seq-len 4")["images"], 136);
}
