//! A folder holds one job, each rank's files have one writer, and nothing is lost by mistake.

use crate::support::{Place, in_time};

#[test]
fn a_mistyped_input_touches_nothing() {
    let place = Place::with_pictures(2);
    place.run("export ni --out out").ends(2, "ni does not exist");
    assert!(!place.path("out").exists());
    place.run("export in --out out").ends(0, "");
    let before = place.files("out");
    place.write("elsewhere.txt", "00.png\n01.png\n");
    for (inputs, words) in [
        ("ni", "ni does not exist"),
        ("in shard.tra", "shard.tra does not exist"),
        ("in ni --shard 1/9", "ni does not exist"),
        ("@elsewhere.txt", "no input loaded"),
        ("elsewhere.txt", "no input loaded"),
        ("elsewhere.txt --shard 1/2", "no input loaded"),
    ] {
        place.run(&format!("export {inputs} --out out --overwrite")).ends(2, words);
        assert!(place.files("out") == before, "{inputs}");
    }
    place.run("export elsewhere.txt in --out out --overwrite --shard 0/3").ends(1, "");
    assert_eq!(place.names("out"), ["rank0-errors.jsonl"]);
}

#[test]
fn another_job_is_refused_or_replaced_whatever_its_ranks() {
    let ranks = |world| Vec::from_iter((0..world).map(|rank| format!("--shard {rank}/{world}")));
    let shuffled = Vec::from_iter(ranks(2).iter().map(|rank| format!("{rank} --shuffle 1")));
    let whole = vec![String::new()];
    for (earlier, later) in
        [(ranks(6), ranks(2)), (whole.clone(), ranks(2)), (ranks(2), whole), (shuffled, ranks(2))]
    {
        let place = Place::with_pictures(4);
        let export = |options: &str, more| place.run(&format!("export in {options} {more}"));
        earlier.iter().for_each(|options| drop(export(options, "--out out").ends(0, "")));
        let before = place.files("out");
        export(&later[0], "--out out").ends(2, "--overwrite");
        export(&later[0], "--out out --resume").ends(2, "cannot resume");
        assert!(place.files("out") == before);
        for options in &later {
            export(options, "--out out --overwrite").ends(0, "");
            export(options, "--out fresh").ends(0, "");
            place.assert_same("out", "fresh");
        }
    }
}

#[test]
fn ranks_that_start_together_replace_an_earlier_job_and_not_each_other() {
    let place = Place::with_pictures(24);
    for (world, seed) in [(8, 1), (5, 2), (5, 3), (5, 3)] {
        let start = |rank| {
            let options = format!("--batch-size 2 --max-seq-len 4 --workers 1 --shuffle {seed}");
            let export =
                format!("export in --out out --overwrite --shard {rank}/{world} {options}");
            place.command(&export).stderr(std::process::Stdio::piped()).spawn().unwrap()
        };
        for rank in Vec::from_iter((0..world).map(start)) {
            let ended = in_time(move || rank.wait_with_output().unwrap());
            assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
        }
        let mut keys = place.keys("out");
        keys.sort();
        assert_eq!(keys, Vec::from_iter((0..24).map(|n| format!("in/{n:02}.png"))));
        assert_eq!(place.names("out").len(), place.batches("out").len() + world);
    }
}

#[test]
fn a_file_that_no_export_wrote_is_never_deleted() {
    let tensor = safetensors::tensor::TensorView::new(safetensors::Dtype::U8, vec![1], &[7]);
    let weights = safetensors::serialize([("weights", tensor.unwrap())], None).unwrap();
    for name in ["00000.safetensors", "20240101.safetensors", "errors.jsonl"] {
        for bytes in [&weights[..], &weights[..30], b"my notes, which are not tensors", b"hi\n"] {
            let place = Place::with_pictures(1);
            place.write(format!("out/{name}"), bytes);
            for existing in ["--resume", "--overwrite"] {
                place.run(&format!("export in --out out {existing}")).ends(2, "no export wrote it");
            }
            assert_eq!(place.files("out"), [(name.into(), bytes.into())].into());
        }
    }
}
