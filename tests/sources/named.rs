//! Datasets by name: cards, configs, splits and classes. The Python package's tests hold the same
//! rules against `datasets` itself.

use patchfeed::patch::Alpha;
use patchfeed::{Dataset, DatasetOptions, Images, Loader, Pool, Recipe, Samples, Shards, Size};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::zips::zip;
use crate::{keys, load_dataset, picture, tar, write};

/// A folder with this YAML as its card, if there is any. Each tar holds one picture.
fn folder(yaml: &str, files: &[&str]) -> TempDir {
    let root = tempdir().unwrap();
    if !yaml.is_empty() {
        write(root.path().join("README.md"), format!("---\n{yaml}\n---\n# Title\n"));
    }
    for name in files {
        let bytes = if name.ends_with(".tar") { tar([("a.png", picture(0))]) } else { picture(0) };
        write(root.path().join(name), bytes);
    }
    root
}

fn open(root: &TempDir, options: DatasetOptions) -> Result<Dataset, String> {
    Dataset::open_with([root.path()], &options).map_err(|why| why.to_string())
}

fn split(name: &str) -> DatasetOptions {
    DatasetOptions::default().split(name)
}

/// Each sample's file, and its fields.
fn rows(root: &TempDir, options: DatasetOptions) -> Value {
    let dataset = open(root, options).unwrap();
    let row = |(key, index): (String, _)| {
        json!([key.trim_end_matches(".tar::a.png"), dataset.sample(index).fields()])
    };
    keys(&dataset, root.path()).into_iter().zip(0..).map(row).collect()
}

const CARD: &str = "pretty_name: Birds";

#[test]
fn the_first_kind_of_name_that_any_file_has_tells_the_splits() {
    let layouts: [(&[&str], &[&str], &str); 5] = [
        (
            &["data/train-00000-of-00001.tar", "data/easy-00000-of-00001-ab.tar", "test/a.tar"],
            &["train", "easy"],
            "data/train-00000-of-00001",
        ),
        (&["x/my_training2/a.tar", "dev/train.tar"], &["train", "validation"], "x/my_training2/a"),
        (&["a.train.tar", "eval1.tar", "contest.tar"], &["train", "test"], "a.train"),
        (&["contest.tar", "teaser.png", "test.py"], &["train"], "contest"),
        (&["a.tar", "__cache__/train.tar", ".git/test.tar"], &["train"], "a"),
    ];
    for (files, splits, train) in layouts {
        let root = folder(CARD, files);
        assert_eq!(open(&root, split("train")).unwrap().splits(), splits);
        assert_eq!(rows(&root, split("train")), json!([[train, {}]]));
    }
}

#[test]
fn no_loader_starts_on_several_splits_until_one_or_all_are_named() {
    for yaml in [CARD, ""] {
        let root = folder(yaml, &["train-00000-of-00001.tar", "test-00000-of-00001.tar"]);
        let advice = "has several splits; name a split, one of: train, test; or all";
        let dataset = open(&root, DatasetOptions::default()).unwrap();
        let pool = Pool::builder().build(Samples::new(Images::new(Recipe::jtp3()))).unwrap();
        let refusal = Loader::builder(pool, dataset.order()).start().err().unwrap();
        assert!(refusal.to_string().ends_with(advice), "{refusal}");
        for input in [root.path().into(), root.path().join("*.tar")] {
            let refusal = Shards::open([input], &DatasetOptions::default()).unwrap_err();
            assert!(refusal.to_string().ends_with(advice), "{refusal}");
        }
        assert!(open(&root, split("val")).unwrap_err().contains("no split val; name a split"));
        assert_eq!(rows(&root, split("test")), json!([["test-00000-of-00001", {}]]));
        let all = open(&root, split("all")).unwrap();
        for item in load_dataset(&all).into_iter().zip(keys(&all, root.path())) {
            assert!(item.1.starts_with(item.0.unwrap().fields["split"].as_str().unwrap()));
        }
        assert_eq!(all.len(), 2);
    }
}

#[test]
fn a_plain_folder_gives_all_its_pictures_unless_a_split_is_named() {
    let root = folder("", &["test/a.png", "train/a.png"]);
    let both = json!([["test/a.png", {}], ["train/a.png", {}]]);
    assert_eq!(rows(&root, DatasetOptions::default()), both);
    assert_eq!(rows(&root, split("all")), both);
    assert_eq!(rows(&root, split("train")), json!([["train/a.png", {}]]));
    let vain = Dataset::open_with([root.path().join("test/a.png")], &split("train")).unwrap_err();
    assert!(vain.to_string().ends_with("a.png has no splits"), "{vain}");
    let vain = open(&root, DatasetOptions::default().config("big")).unwrap_err();
    assert!(vain.ends_with("has no configs"), "{vain}");
}

#[test]
fn a_card_names_configs_their_files_and_their_classes() {
    let yaml = "
configs:
- config_name: 2017
  data_dir: ./old/
- config_name: new
  default: true
  data_files:
  - {split: easy, path: [b/*.tar, a.tar]}
  - {split: gone, path: c.tar}
dataset_info:
- config_name: new
  features:
  - {name: fine, dtype: {class_label: {names: {0: no, '1': '007'}}}}
- config_name: 2017
  features:
  - {name: kind, dtype: {class_label: {names: [a]}}}
  - {name: label, dtype: {class_label: {names: [b]}}}";
    let root = folder(yaml, &["a.tar", "b/0.tar", "b/deep/1.tar", "old/val.tar"]);
    assert_eq!(rows(&root, split("easy")), json!([["b/0", {}], ["a", {}]]));
    let new = open(&root, split("easy")).unwrap();
    assert_eq!(json!([new.configs(), new.classes()]), json!([["2017", "new"], ["no", "007"]]));
    assert!(open(&root, split("gone")).unwrap_err().contains("names c.tar, which is not there"));

    let old = open(&root, DatasetOptions::default().config("2017")).unwrap();
    assert_eq!(json!([old.splits(), old.classes()]), json!([["validation"], ["b"]]));
    assert_eq!(old.class_names()["kind"], ["a"]);
    let unknown = open(&root, DatasetOptions::default().config("x")).unwrap_err();
    assert!(unknown.ends_with("no config x; name a config, one of: 2017, new"), "{unknown}");
    let root = folder(&yaml.replace("default: true", ""), &["a.tar"]);
    assert!(open(&root, split("easy")).unwrap_err().contains("no one default config"));
}

#[test]
fn a_card_that_cannot_be_read_stops_the_job() {
    let laughs = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
    let cards = [
        ("a: [1".into(), "its YAML cannot be read"),
        (format!("a0: &a0 x\n{}", String::from_iter(laughs)), "its YAML cannot be read"),
        (format!("a: {}", "[".repeat(100_000)), "its YAML cannot be read"),
        (format!("a: {}", "x".repeat(4 << 20)), "over the limit of 4194304 bytes"),
        ("configs: [{config_name: a, data_files: [{path: x}]}]".into(), "its data_files are not"),
    ];
    for (yaml, wanted) in cards {
        let why = open(&folder(&yaml, &["a.png"]), DatasetOptions::default()).unwrap_err();
        assert!(why.contains(wanted), "{why:.300}");
    }
}

#[test]
fn a_readme_is_a_card_however_it_was_saved_and_only_if_it_opens_with_yaml() {
    let root = folder("", &["test/a.png", "train/a.png"]);
    let splits = |readme: &str| {
        write(root.path().join("README.md"), readme);
        open(&root, DatasetOptions::default()).unwrap().splits().len()
    };
    for card in ["\u{feff}---\r\na: 1\r\n---\r\n", "\n---\n---", "--- \na: .nan\na: 2\n---\n"] {
        assert_eq!(splits(card), 2, "{card:?}");
    }
    for text in ["# Birds\n---\na: 1\n---\n", "---\nBirds\n---\n", "---\na: 1\n", ""] {
        assert_eq!(splits(text), 0, "{text:?}");
    }
}

#[test]
fn class_folders_have_the_same_numbers_in_every_split() {
    let files = ["train/cat/0.png", "train/owl/0.png", "val/owl/0.png", "test/0.png"];
    let root = folder(CARD, &files);
    assert_eq!(open(&root, split("validation")).unwrap().classes().unwrap(), ["cat", "owl"]);
    assert_eq!(rows(&root, split("validation")), json!([["val/owl/0.png", { "label": 1 }]]));
    assert_eq!(rows(&root, split("test")), json!([["test/0.png", { "label": null }]]));

    let no_classes: [(_, &[_]); 3] = [
        (CARD, &["train/0.png", "test/0.png"]),
        (CARD, &["a/0.png", "b/c/0.png"]),
        ("configs: [{config_name: a, drop_labels: true}]", &["a/0.png", "b/0.png"]),
    ];
    for (yaml, files) in no_classes {
        let dataset = open(&folder(yaml, files), split("train")).unwrap();
        assert!(dataset.classes().is_none() && dataset.sample(0).fields().is_empty(), "{files:?}");
    }
}

#[test]
fn metadata_gives_the_rows_and_their_order_in_a_zip_too() {
    let tables = [
        ("metadata.csv", "url,file_name\nhttp://a/x.jpg,b/2.png\nhttp://a/y.jpg,./1.png\nz,3.png"),
        (
            "metadata.jsonl",
            r#"{"file_name": "b/2.png", "url": "http://a/x.jpg"}
               {"file_name": "./1.png", "url": "http://a/y.jpg"}
               {"file_name": "3.png", "url": "z"}"#,
        ),
    ];
    for (name, table) in tables {
        let files = [(name, table.into()), ("1.png", picture(1)), ("b/2.png", picture(2))];
        let files = files.map(|(name, bytes)| (format!("in/{name}"), bytes));
        let (loose, zipped) = (folder(CARD, &[]), folder(CARD, &[]));
        files.iter().for_each(|(name, bytes)| write(loose.path().join(name), bytes));
        write(zipped.path().join("a.zip"), zip(files));
        for root in [loose, zipped] {
            let items = load_dataset(&open(&root, DatasetOptions::default()).unwrap());
            let [Ok(first), Ok(second), Err(_)] = &items[..] else { panic!("{items:?}") };
            assert_eq!([first, second].map(|item| item.patches.pixels()[0]), [2, 1]);
            assert_eq!(json!(first.fields), json!({ "url": "http://a/x.jpg" }));
        }
    }
}

#[test]
fn a_dataset_by_name_is_upright_and_leaves_alpha_to_the_processor() {
    let mut info = png::Info::with_size(64, 32);
    info.color_type = png::ColorType::Rgba;
    let turned = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    info.exif_metadata = Some(turned[..].into());
    let mut bytes = Vec::new();
    let encoder = png::Encoder::with_info(&mut bytes, info).unwrap();
    encoder.write_header().unwrap().write_image_data(&[9, 9, 9, 0].repeat(64 * 32)).unwrap();

    let load = |yaml, recipe: &str| {
        let root = folder(yaml, &[]);
        write(root.path().join("a.png"), &bytes);
        let recipe = Recipe::from_json(&format!(r#"{{"version": 1, "base": {recipe}}}"#)).unwrap();
        let pool = Pool::builder().build(Samples::new(Images::new(recipe))).unwrap();
        let sample = open(&root, DatasetOptions::default()).unwrap().sample(0);
        let item = pool.load([sample]).remove(0).unwrap().patches;
        (item.info().source, item.info().alpha.unwrap(), item.pixels()[0])
    };
    let (stored, upright) = (Size { width: 64, height: 32 }, Size { width: 32, height: 64 });
    assert_eq!(load("", r#""timm-naflex""#), (stored, Alpha::Drop, 9));
    assert_eq!(load(CARD, r#""timm-naflex""#), (upright, Alpha::Drop, 9));
    assert_eq!(load("", r#""clip""#), (upright, Alpha::Drop, 9));
    assert_eq!(load(CARD, r#""clip""#), (upright, Alpha::White, 255));
    assert_eq!(load(CARD, r#""clip", "alpha": "drop""#), (upright, Alpha::Drop, 9));
    assert_eq!(load(CARD, r#""jtp3""#), (upright, Alpha::Black, 0));
}
