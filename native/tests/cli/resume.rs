//! Stopping an export, and finishing it.

use std::fs::{self, File};
use std::process::Stdio;

use crate::support::{Place, in_time, png, tar};

#[test]
fn a_killed_export_leaves_whole_files_and_resumes_to_the_unbroken_result() {
    for (workers, stop) in [("0", 0), ("0", 3), ("0", 7), ("1", 50), ("2 --processes", 50)] {
        let place = Place::with_pictures(52);
        place.write("in/01.png", "broken");
        place.write("in/51.png", "broken");
        let list = String::from_iter((0..52).map(|n| format!("in/{n:02}.png\n")));
        place.write("list", list);
        let export = format!("export @list --batch-size 2 --max-seq-len 8 --workers {workers}");
        place.run(&format!("{export} --out whole")).ends(1, "");

        // A pipe in one picture's place holds the export there. Opening it tells that it has come.
        let name = format!("in/{stop:02}.png");
        let path = place.path(&name);
        fs::rename(&path, place.path("aside")).unwrap();
        place.make_pipe(&name);
        let mut command = place.command(&format!("{export} --out out"));
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        let _writer = in_time(move || File::options().write(true).open(path).unwrap());
        child.kill().unwrap();
        child.wait().unwrap();

        let (whole, left) = (place.files("whole"), place.batches("out"));
        assert!(left.iter().all(|batch| whole.values().any(|bytes| *bytes == batch.0)));
        assert!(left.len() >= if workers == "0" { stop / 2 } else { 1 });
        assert!(!place.path("out/errors.jsonl").exists());

        fs::rename(place.path("aside"), place.path(name)).unwrap();
        place.run(&format!("{export} --out out --resume")).ends(1, "lists 2 failures");
        place.assert_same("out", "whole");
    }
}

#[test]
fn any_set_of_missing_files_is_made_again_with_the_same_crops_and_errors() {
    let place = Place::with_pictures(6);
    place.write("shard.tar", tar(&[("a.png", &png(40, 40, 1)), ("a.cls", b"3"), ("b.png", b"")]));
    place.write("recipe.json", r#"{"version": 1, "base": "vit", "random_crop": {}, "flip": 0.5}"#);
    let export = "export in gone.png shard.tar --recipe recipe.json --shuffle 5 --batch-size 3";
    place.run(&format!("{export} --out whole")).ends(1, "");
    let whole = place.files("whole");
    assert_eq!(whole.len(), 4);
    for kept in 0..16 {
        let out = format!("out{kept}");
        for (_, (name, bytes)) in whole.iter().enumerate().filter(|(n, _)| kept >> n & 1 == 1) {
            place.write(format!("{out}/{name}"), bytes);
        }
        place
            .run(&format!("{export} --out {out} --resume --workers 3"))
            .ends(1, "lists 2 failures");
        place.assert_same(&out, "whole");
    }
}

#[test]
fn finished_batches_are_not_loaded_again() {
    let place = Place::with_pictures(4);
    place.run("export in --out out --batch-size 2").ends(0, "");
    let before = place.files("out");
    fs::remove_file(place.path("out/00001.safetensors")).unwrap();
    place.write("in/00.png", "would fail now");
    place.run("export in --out out --batch-size 2 --resume").ends(0, "2 images loaded");
    assert!(place.files("out") == before);
}

#[test]
fn a_cut_file_is_made_again_and_a_partial_one_is_removed() {
    let place = Place::with_pictures(2);
    place.run("export in --out out --batch-size 1").ends(0, "");
    let before = place.files("out");
    place.write("out/00000.safetensors", &before["00000.safetensors"][..9000]);
    place.write("out/00001.safetensors", [0; 9000]);
    place.write("out/00001.safetensors.0badcafe.partial", "half");
    place.run("export in --out out --batch-size 1 --resume").ends(0, "is not whole");
    assert!(place.files("out") == before);
}

#[test]
fn other_inputs_or_settings_are_refused_and_nothing_changes() {
    let place = Place::with_pictures(2);
    place.run("export in --out out").ends(0, "");
    let before = place.files("out");
    for (arguments, words) in [
        ("in in/00.png", "from 2 inputs, and now there are 3"),
        ("in/01.png in/00.png", "other inputs"),
        ("in --batch-size 8", "--batch-size 32, not 8"),
        ("in --shuffle 1", "--shuffle off, not 1"),
        ("in --drop-last", "--drop-last"),
        ("in --fast", "--fast"),
        ("in --pad longest", "--pad"),
        ("in --max-pixels 5", "--max-pixels"),
        ("in --patch-size 8", "another recipe"),
    ] {
        place.run(&format!("export {arguments} --out out --resume")).ends(2, words);
        assert!(place.files("out") == before, "{arguments}");
    }
    place.run("export in --out ranks --shard 0/2").ends(0, "");
    place.run("export in --out ranks --shard 0/3 --resume").ends(2, "--shard 0/2, not 0/3");
}
