//! `--shuffle`, `--shard` and `--drop-last`.

use patchfeed::{Order, Shard};

use crate::support::{Place, Ran};

fn keys_of(order: Order<u64>) -> Vec<String> {
    order.indices(0).unwrap().iter().map(|n| format!("in/{n:02}.png")).collect()
}

#[test]
fn ranks_share_a_folder_and_take_the_librarys_shuffled_order() {
    let place = Place::with_pictures(11);
    let mut wanted = Vec::new();
    for rank in 0..3 {
        place
            .run(&format!("export in --out out --shuffle 42 --batch-size 2 --shard {rank}/3"))
            .ends(0, "");
        wanted.extend(keys_of(Order::range(11).shuffle(42).shard(Shard::new(rank, 3).unwrap())));
    }
    assert_eq!(place.keys("out"), wanted);
    assert_eq!(
        place.names("out")[..3],
        ["rank0-00000.safetensors", "rank0-00001.safetensors", "rank0-errors.jsonl"]
    );
    wanted.sort();
    assert_eq!(wanted, keys_of(Order::range(11)));
}

#[test]
fn a_rank_refuses_and_replaces_only_its_own_files() {
    let place = Place::with_pictures(12);
    place.run("export in --out out --shard 10/12").ends(0, "");
    place.run("export in --out out --shard 1/12").ends(0, "");
    place.run("export in --out out --shard 1/12").ends(2, "rank1-");
    place.run("export in --out out --shard 1/12 --overwrite").ends(0, "");
    assert_eq!(place.keys("out"), ["in/01.png", "in/10.png"]);
    place.run("export in --out out").ends(2, "exists");
}

#[test]
fn drop_last_gives_every_rank_the_same_whole_batches() {
    let place = Place::with_pictures(11);
    for rank in 0..2 {
        place
            .run(&format!("export in --out out --batch-size 2 --drop-last --shard {rank}/2"))
            .ends(0, "left out");
    }
    assert_eq!(Vec::from_iter(place.batches("out").iter().map(|batch| batch.keys().len())), [2; 4]);
}

#[test]
fn a_rank_with_no_input_writes_an_empty_error_list() {
    let place = Place::with_pictures(1);
    place.run("export in --out out --shard 3/4").ends(0, "0 images");
    assert_eq!(Vec::from_iter(place.files("out")), [("rank3-errors.jsonl".into(), vec![])]);
}

#[test]
fn shard_auto_asks_the_launcher() {
    let place = Place::with_pictures(4);
    let export = |variables: &[(&str, &str)]| {
        let mut command = place.command("export in --out out --shard auto");
        command.envs(variables.iter().copied());
        Ran::from(command)
    };
    export(&[("RANK", "1")]).ends(2, "WORLD_SIZE");
    export(&[("RANK", "1"), ("WORLD_SIZE", "2")]).ends(0, "rank 1 of 2, from RANK and WORLD_SIZE");
    assert_eq!(place.keys("out"), ["in/01.png", "in/03.png"]);
    std::fs::remove_dir_all(place.path("out")).unwrap();
    export(&[]).ends(0, "rank 0 of 1");
}

#[test]
#[cfg(unix)]
fn ranks_under_mpirun_export_each_picture_once() {
    let place = Place::with_pictures(7);
    let mpirun = "mpirun --allow-run-as-root --oversubscribe -n 3";
    place.shell(&format!(r#"{mpirun} "$0" export in --out out --shard auto"#)).ends(0, "");
    assert_eq!(place.keys("out"), [0, 3, 6, 1, 4, 2, 5].map(|n| format!("in/{n:02}.png")));
}

#[test]
fn an_epoch_has_its_own_order_and_is_part_of_the_job() {
    let place = Place::with_pictures(11);
    place.run("export in --out out --shuffle 42 --epoch 3").ends(0, "");
    let order = Order::range(11).shuffle(42).indices(3).unwrap();
    assert_eq!(place.keys("out"), Vec::from_iter(order.iter().map(|n| format!("in/{n:02}.png"))));
    place.run("export in --out out --shuffle 42 --epoch 3 --resume").ends(0, "kept 1 file");
    place.run("export in --out out --shuffle 42 --resume").ends(2, "--epoch 3, not off");
}

#[test]
fn token_batches_keep_to_their_budget_on_every_rank_and_resume() {
    let place = Place::with_pictures(12);
    place.write("in/12.png", "broken");
    let export = |rank, options| {
        let tokens = "--out out --batch-tokens 16 --shuffle 3";
        place.run(&format!("export in {tokens} --shard {rank}/2 {options}"))
    };
    assert_eq!(export(0, "").status + export(1, "--processes").status, 1);
    for batch in place.batches("out") {
        let tensors = batch.tensors();
        let shape = tensors.tensor("valid").unwrap().shape().to_vec();
        assert!(shape[0] * shape[1] <= 16, "{shape:?}");
    }
    let mut keys = place.keys("out");
    keys.sort();
    assert!(keys == keys_of(Order::range(12)) && place.batches("out").len() < 8);

    let before = place.files("out");
    std::fs::remove_file(place.path("out/rank0-00001.safetensors")).unwrap();
    assert!(export(0, "--resume").stderr.contains("wrote 1 file"));
    assert!(place.files("out") == before);
    place.write("in/00.png", crate::support::png(16, 16, 0));
    export(0, "--resume").ends(2, "other sizes");
}
