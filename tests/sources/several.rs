//! Samples of none to many pictures, in tables and tars.

use std::path::Path;

use patchfeed::{
    Dataset, DatasetOptions, Draw, Failure, Kind, Loaded, Loader, LoaderOptions, Patches,
    Preprocessor, Recipe, TensorBatch,
};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::{load, load_dataset, picture, tar, write};

/// A folder with the pictures `0.png` to `11.png`, and one that is broken.
fn folder() -> TempDir {
    let root = tempdir().unwrap();
    (0..12).for_each(|level| write(root.path().join(format!("{level}.png")), picture(level)));
    write(root.path().join("bad.png"), &picture(0)[..60]);
    root
}

/// Each sample's grey levels, or its failure.
fn spelled(outcomes: Vec<Result<Loaded, Failure>>, root: &Path) -> Vec<String> {
    let level = |picture: &Patches| picture.pixels()[0];
    let spell = |outcome: Result<Loaded, Failure>| match outcome {
        Ok(it) => format!("{:?}", Vec::from_iter(it.patches.each_picture().iter().map(level))),
        Err(failure) => failure.to_string().replace(&format!("{}/", root.display()), ""),
    };
    outcomes.into_iter().map(spell).collect()
}

fn rows(name: &str, text: impl AsRef<[u8]>) -> Vec<String> {
    let root = folder();
    write(root.path().join(name), text);
    spelled(load(&root.path().join(name)), root.path())
}

#[track_caller]
fn assert_starts(found: &[String], expected: &[&str]) {
    let fits = found.iter().zip(expected).all(|(found, start)| found.starts_with(start));
    assert!(fits && found.len() == expected.len(), "{found:#?}");
}

fn batches(input: &Path, recipe: Recipe, options: &str) -> Vec<TensorBatch> {
    let options = LoaderOptions::from_json(options).unwrap();
    Loader::open([input], recipe, &options).unwrap().epoch().map(Result::unwrap).collect()
}

#[test]
fn a_row_has_none_to_many_pictures_and_a_bad_one_costs_that_row() {
    let all = [
        r#"{"images": ["2.png", "1.png"], "text": "a \"], {"}"#,
        r#"{"images": []}"#,
        r#"{"images": null}"#,
        r#"{"images": ["3.png", "gone.png"]}"#,
        r#"{"images": ["bad.png", "3.png"]}"#,
        r#"{"images": ["3.png", null]}"#,
        r#"{"images": [{"path": "4.png"}], "score": NaN}"#,
    ];
    let expected = |keys: [&str; 3]| {
        let whys =
            ["read: gone.png: ", "decode: bad.png: ", "read: images[1]: the row has nothing"];
        let failures = keys.iter().zip(whys).map(|(key, why)| format!("{key}: {why}"));
        let starts = ["[2, 1]", "[]", "[]"].map(String::from).into_iter().chain(failures);
        Vec::from_iter(starts.chain(["[4]".into()]))
    };
    let array = format!("\u{feff} [\r\n{}\r\n]\r\n", all.join(",\r\n"));
    for (name, text, keys) in [
        ("a.jsonl", all.join("\n"), ["a.jsonl:4", "a.jsonl:5", "a.jsonl:6"]),
        ("a.json", all.join("\n"), ["a.json:4", "a.json:5", "a.json:6"]),
        ("a.JSON", array.clone(), ["a.JSON[3]", "a.JSON[4]", "a.JSON[5]"]),
        ("a.jsonl", array, ["a.jsonl[3]", "a.jsonl[4]", "a.jsonl[5]"]),
    ] {
        let expected = expected(keys);
        assert_starts(&rows(name, text), &Vec::from_iter(expected.iter().map(String::as_str)));
    }
}

#[test]
fn a_conversation_needs_no_picture_unless_it_names_one_under_another_key() {
    let mut all = vec![json!({ "id": "x", "conversations": [] }); 201];
    all.extend([
        json!({ "conversations": [], "image": "1.png" }),
        json!({ "conversations": [], "images": ["2.png", "3.png"] }),
        json!({ "conversations": [], "imgae": "4.png" }),
        json!({ "messages": [{ "content": [{ "type": "image", "image": "4.png" }] }] }),
        json!({ "caption": "a picture that is lost" }),
    ]);
    let found = rows("a.json", json!(all).to_string());
    assert_starts(
        &found[200..],
        &["[]", "[1]", "[2, 3]", "a.json[203]: read", "a.json[204]: read", "a.json[205]: read"],
    );
}

#[test]
fn a_column_of_single_pictures_goes_before_one_of_lists() {
    assert_eq!(rows("a.jsonl", r#"{"file": "1.png", "images": ["2.png", "3.png"]}"#), ["[1]"]);
    assert_eq!(rows("a.jsonl", r#"{"url": "http://page/", "images": ["2.png"]}"#), ["[2]"]);
}

#[test]
fn damage_in_an_array_costs_its_item_or_else_is_reported_for_the_rest() {
    let (row, long) = (r#"{"image": "1.png"}"#, "x".repeat(9 << 20));
    let text = format!(r#"[{row}, 7, {{"image" 1}}, {{"a": "{long}"}}, {row}, {{"image": "2"#);
    let expected = [
        "[1]",
        "a.json[1]: read: the item is not a JSON object",
        "a.json[2]: read: the item is not a JSON object",
        "a.json[3]: limits: the row is over the limit",
        "[1]",
        "a.json: read: the array is cut short",
    ];
    assert_starts(&rows("a.json", text), &expected);
    assert_starts(&rows("a.json", format!("[{row}]\n[{row}]")), &["[1]", "a.json: read: line 2"]);
    assert_starts(&rows("a.json", row), &["a.json: read: the file is neither"]);
}

#[test]
fn a_sample_one_past_the_limit_is_refused_before_any_picture_is_read() {
    let row = |name: &str, count| json!({ "images": vec![name; count] }).to_string();
    let found = rows("a.jsonl", [row("1.png", 256), row("gone.png", 257)].join("\n"));
    let over = "a.jsonl:2: limits: the sample has 257 pictures, over max_pictures (256)";
    assert_starts(&found, &[&format!("{:?}", [1; 256]), over]);
}

#[test]
fn a_pattern_makes_one_sample_of_a_familys_pictures_in_the_order_of_their_numbers() {
    let root = tempdir().unwrap();
    let members = [
        ("README.md", b"about".to_vec()),
        ("a.10.png", picture(10)),
        ("a.2.png", picture(2)),
        ("a.json", br#"{"turns": ["hello"]}"#.to_vec()),
        ("a.mask.bmp", picture(7)),
        ("b.json", b"[]".to_vec()),
        ("c.json", b"{".to_vec()),
        ("c.png", picture(3)),
    ];
    let (path, lists) = (root.path().join("s.tar"), DatasetOptions::default().image_column("*"));
    write(&path, tar(members));
    let open = |options: &_| load_dataset(&Dataset::open_with([&path], options).unwrap());
    assert_eq!(spelled(open(&lists), root.path()), ["[2, 10, 7]", "[]", "[3]"]);
    assert_eq!(open(&lists)[1].as_ref().unwrap().fields["json"], "[]");

    let parsed = open(&lists.image_column("*.PNG").parse_json(true));
    assert_eq!(
        json!(parsed[0].as_ref().unwrap().fields),
        json!({ "json": { "turns": ["hello"] } })
    );
    let broken = "s.tar::c: read: its member json is not JSON";
    assert_starts(&spelled(parsed, root.path()), &["[2, 10]", "[]", broken]);
}

#[test]
fn each_picture_of_a_list_has_its_own_draw_and_the_first_draws_as_it_would_alone() {
    let (root, recipe) = (folder(), Recipe::jtp3().with(|rules| rules.flip = 0.5).unwrap());
    let path = root.path().join("a.jsonl");
    write(&path, format!("{}\n", json!({ "images": vec!["1.png"; 40] })).repeat(8));
    let batch = batches(&path, recipe.clone(), r#"{"seed": 5}"#).remove(0);
    assert_eq!((&batch.picture_counts, batch.steps[7].len()), (&vec![40; 8], 40));
    for (index, info) in (0..).zip(&batch.infos) {
        let (flips, draw) =
            (info.each_picture().iter().filter(|it| it.flip), Draw { seed: 5, epoch: 0, index });
        let alone = Preprocessor::new(recipe.clone()).process_with(&picture(1), draw).unwrap();
        assert_eq!(&info.each_picture()[0], alone.info());
        assert!((5..35).contains(&flips.count()));
    }
}

#[test]
fn a_picture_that_does_not_suit_its_batch_costs_its_sample_after_one_that_has_none() {
    let recipe = Recipe::from_json(r#"{"version": 1, "base": "vit", "size": {"rule": "keep"}}"#);
    let (root, mut wide) = (folder(), Vec::new());
    png::Encoder::new(&mut wide, 32, 16)
        .write_header()
        .unwrap()
        .write_image_data(&[0; 512])
        .unwrap();
    write(root.path().join("wide.png"), wide);
    let lists: [&[&str]; 5] = [&[], &["1.png"], &[], &["wide.png"], &["2.png", "wide.png"]];
    write(root.path().join("a.json"), json!(lists.map(|it| json!({ "images": it }))).to_string());
    let batch = batches(&root.path().join("a.json"), recipe.unwrap(), "{}").remove(0);
    assert_eq!((batch.picture_counts, batch.failed), (vec![0, 1, 0], vec![3, 4]));
    assert!(batch.errors.iter().all(|error| error.kind == Kind::Mismatch));
    assert_eq!(batch.tensors["pixel_values"].shape(), [1, 3, 16, 16]);
}
