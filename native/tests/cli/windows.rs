//! What only Windows has, or lacks.

use crate::support::{Place, Ran, png};

#[test]
fn worker_processes_are_refused_with_the_reason() {
    let place = Place::with_pictures(1);
    let mut command = place.command("export in --out out");
    command.arg("--processes");
    Ran::from(command).ends(2, "need a Unix");
    assert!(!place.path("out").exists());
}

#[test]
fn backslashes_and_wildcards_give_the_keys_of_other_systems() {
    let place = Place::new();
    let keys = ["in/cat/a.png", "in/dog/b.png"];
    keys.iter().for_each(|key| place.write(key, png(16, 16, 0)));
    place.write("table.csv", "image\r\nin\\cat\\a.png\r\nin/dog/b.png\r\n");
    for input in [r"in\", r"in\*\?.png", r"in\**\*.png", r"in\{cat,dog}", "table.csv"] {
        place.run(&format!(r"export {input} --out to\out --overwrite --labels")).ends(0, "");
        assert_eq!(place.keys("to/out"), keys, "{input}");
        assert_eq!(place.batches("to/out")[0].json("fields")[1]["label"], "dog");
    }
}

#[test]
fn drive_letters_and_long_paths_work() {
    let (place, deep) = (Place::with_pictures(2), vec!["x".repeat(60); 5].join("\\"));
    for folder in [place.path("in"), place.path("in").canonicalize().unwrap()] {
        let mut command = place.command(&format!("export --out {deep} --overwrite"));
        command.arg(folder.join("*.png"));
        Ran::from(command).ends(0, "2 images loaded");
    }
}
