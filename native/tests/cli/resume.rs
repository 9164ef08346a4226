//! Stopping an export, and finishing it.

use std::fs;

use crate::support::{Batch, Place, png, tar};

#[test]
#[cfg(unix)]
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
        let (mut child, _writer) = place.hold(&format!("{export} --out out"), &name);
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

#[test]
fn damage_anywhere_in_a_batch_is_found() {
    let place = Place::with_pictures(2);
    let export = "export in --out out --max-seq-len 9 --patch-size 7";
    place.run(export).ends(0, "");
    let before = place.files("out");
    let bytes = &before["00000.safetensors"];
    let find = |text: &str| bytes.windows(text.len()).position(|at| at == text.as_bytes()).unwrap();
    for at in [
        0,
        7,
        27,
        36,
        find("in/01") + 4,
        find("inputs_digest") + 20,
        bytes.len() / 2,
        bytes.len() - 1,
    ] {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        place.write("out/00000.safetensors", damaged);
        place.run(&format!("{export} --resume")).ends(0, "is not whole");
        assert!(place.files("out") == before, "{at}");
    }
}

#[test]
fn a_batch_under_another_name_is_made_again_or_removed() {
    let place = Place::with_pictures(1);
    let export =
        |rank| format!("export in in in in --out out --batch-size 1 --shard {rank}/2 --resume");
    (0..2).for_each(|rank| drop(place.run(&export(rank)).ends(0, "")));
    let before = place.files("out");
    for copy in ["rank0-00001", "rank0-00007", "rank1-00000"] {
        place.write(format!("out/{copy}.safetensors"), &before["rank0-00000.safetensors"]);
    }
    (0..2).for_each(|rank| drop(place.run(&export(rank)).ends(0, "holds another batch")));
    assert!(place.files("out") == before);
}

#[test]
#[cfg(unix)]
fn failures_are_tried_again_and_only_a_batch_that_gains_by_it_is_made_again() {
    let place = Place::with_pictures(2);
    place.write("list", "in/00.png\ngone.png\nin/01.png\naway/a.png\nslow.png\nin/00.png");
    place.make_pipe("slow.png");
    let export = "export @list --batch-size 2 --resume --out";
    place.run(&format!("{export} out --timeout 2")).ends(1, "lists 3 failures");
    fs::remove_file(place.path("slow.png")).unwrap();
    place.write("slow.png", png(16, 16, 1));
    place.write("away/a.png", png(16, 16, 2));
    place.run(&format!("{export} out")).ends(1, "kept 1 file");
    place.run(&format!("{export} whole")).ends(1, "lists 1 failure");
    place.assert_same("out", "whole");
}

#[test]
fn trying_again_does_not_cost_a_sample_whose_input_has_gone() {
    let place = Place::with_pictures(1);
    place.run("export in/00.png late.png --out out").ends(1, "");
    let before = place.files("out");
    fs::rename(place.path("in/00.png"), place.path("late.png")).unwrap();
    place.run("export in/00.png late.png --out out --resume").ends(1, "kept 1 file");
    assert!(place.files("out") == before);
}

/// Version 0.1.0 wrote `released` with this command, from these inputs.
const RELEASED: &str = "export in late.png --batch-size 2 --max-seq-len 12 --resume --out";

fn with_released_export() -> Place {
    let place = Place::with_pictures(3);
    for (name, bytes) in Place::files_in(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/released"))
    {
        place.write(format!("out/{name}"), bytes);
    }
    place
}

#[test]
fn an_export_of_the_first_release_is_kept_and_its_failures_are_tried_again() {
    let place = with_released_export();
    let before = place.batches("out");
    place.run(&format!("{RELEASED} out")).ends(1, "kept 2 files");
    place.write("late.png", png(16, 16, 0));
    place.run(&format!("{RELEASED} out")).ends(0, "kept 1 file");
    assert!(place.batches("out")[0].0 == before[0].0);
    assert_eq!(place.keys("out"), ["in/00.png", "in/01.png", "in/02.png", "late.png"]);
    place.run("export in --out out --overwrite").ends(0, "");
}

#[test]
fn a_batch_with_no_checksum_is_made_again_if_a_block_of_it_is_lost_or_it_is_out_of_place() {
    let place = with_released_export();
    let [first, second] = [0, 1].map(|number| place.batches("out").remove(number).0);
    let zeroed = (0..first.len()).step_by(4096).map(|start| {
        let mut bytes = first.clone();
        bytes[start..].iter_mut().take(4096).for_each(|byte| *byte = 0);
        bytes
    });
    let patches = |batch: &Batch| batch.tensors().tensor("patches").unwrap().data().to_vec();
    for bytes in zeroed.filter(|bytes| *bytes != first).chain([second]) {
        place.write("out/00000.safetensors", bytes);
        place.run(&format!("{RELEASED} out")).ends(1, "will be made again");
        assert!(patches(&place.batches("out")[0]) == patches(&Batch(first.clone())));
    }
}
