//! The one call, from names to tensors.

use std::path::Path;

use patchfeed::{
    Crop, Dataset, DatasetOptions, Error, Loader, LoaderOptions, Recipe, RecipeOptions, Sampler,
    TensorBatch,
};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::{picture, tar, write};

/// The dataset of tests/loaders.json.
fn shards() -> TempDir {
    let root = tempdir().unwrap();
    let sample = |n: u32| {
        let (mut png, width, height) = (Vec::new(), 16 * (1 + n % 5), 16 * (1 + n % 3));
        let mut writer = png::Encoder::new(&mut png, width, height).write_header().unwrap();
        writer.write_image_data(&vec![0; (width * height) as usize]).unwrap();
        drop(writer);
        [(format!("{n}.cls"), n.to_string().into_bytes()), (format!("{n}.png"), png)]
    };
    for shard in 0..9 {
        let members = Vec::from_iter((3 * shard..3 * shard + 3).flat_map(sample));
        let members = members.iter().map(|(name, bytes)| (name.as_str(), bytes));
        write(root.path().join(format!("{shard}.tar")), tar(members));
    }
    root
}

fn open(root: impl AsRef<Path>, options: &Value) -> Result<Loader<TensorBatch>, Error> {
    let mut options = LoaderOptions::from_json(&options.to_string())?;
    options.recipe.max_seq_len = Some(16);
    Loader::open([root.as_ref()], "jtp3", &options)
}

fn labels(batch: Result<TensorBatch, Error>) -> Value {
    batch.unwrap().targets["labels"].as_slice::<i64>().unwrap().into()
}

fn table(part: &str) -> Vec<Value> {
    let table: Value =
        serde_json::from_slice(&std::fs::read("tests/loaders.json").unwrap()).unwrap();
    table[part].as_array().unwrap().clone()
}

#[test]
fn each_case_of_the_table_gives_its_batches_and_resumes() {
    let root = shards();
    for case in table("cases") {
        let (mut options, batches) = (case["options"].clone(), case["batches"].as_array().unwrap());
        let mut loader = open(&root, &options).unwrap();
        let mut epoch = loader.epoch().map(labels);
        let first = epoch.next();
        let mut state = json!(loader.state().unwrap());
        state.as_object_mut().unwrap().remove("names");
        assert_eq!(state, case["state"], "{options}");
        assert_eq!(&Vec::from_iter(first.into_iter().chain(epoch)), batches, "{options}");

        loader.load_state(serde_json::from_value(case["state"].clone()).unwrap()).unwrap();
        options["resume"] = case["state"].clone();
        for mut resumed in [loader, open(&root, &options).unwrap()] {
            assert_eq!(Vec::from_iter(resumed.epoch().map(labels)), batches[1..], "{options}");
            assert_eq!(resumed.epoch().next().unwrap().unwrap().epoch, 1);
        }
    }
}

#[test]
fn each_refusal_of_the_table_says_why() {
    let root = shards();
    let own = [
        json!({ "options": { "num_workers": 2 }, "says": "no option \"num_workers\"" }),
        json!({ "options": { "flip": "yes" }, "says": "flip: invalid type" }),
        json!({ "options": { "random_crop": { "size": 1 } }, "says": "random_crop: expected" }),
    ];
    for case in table("refusals").into_iter().chain(own) {
        let refusal = open(&root, &case["options"]).unwrap_err().to_string();
        assert!(refusal.contains(case["says"].as_str().unwrap()), "{refusal}");
    }
}

#[test]
fn too_many_failures_end_the_epoch_and_the_next_begins_anew() {
    let root = tempdir().unwrap();
    let ends = |options: Value| {
        let mut loader = open(&root, &options).unwrap();
        let sizes = |batch: Result<TensorBatch, _>| batch.map(|batch| batch.keys.len());
        let [first, second] = [(); 2].map(|()| Vec::from_iter(loader.epoch().map(sizes)));
        assert_eq!(first, second);
        first
    };
    (0..17).for_each(|n| write(root.path().join(format!("bad{n:02}.png")), "a pointer"));
    let [Err(Error::Failures(why))] = &ends(json!({}))[..] else { panic!("it went on") };
    assert!(why.starts_with("every sample failed") && why.contains("bad00.png"), "{why}");

    (0..23).for_each(|n| write(root.path().join(format!("good{n}.png")), picture(n)));
    let [Ok(15), Err(Error::Failures(why))] = &ends(json!({}))[..] else { panic!("it went on") };
    assert!(why.starts_with("17 of 40 samples failed"), "{why}");
    assert_eq!(ends(json!({ "max_failures": 0.5 })), [Ok(15), Ok(8)]);
}

#[test]
fn lost_shards_count_for_their_samples_in_a_list_and_in_a_stream() {
    let root = shards();
    let inputs = |lost| Vec::from_iter((0..9 + lost).map(|n| root.path().join(format!("{n}.tar"))));
    for stream in [Some(false), Some(true)] {
        let options = LoaderOptions { stream, ..Default::default() };
        let end = |lost| Loader::open(inputs(lost), "jtp3", &options).unwrap().epoch().last();
        assert!(end(5).unwrap().is_ok());
        assert!(end(6).unwrap().unwrap_err().to_string().contains("about 18 of 45 samples"));
    }
}

#[test]
fn text_labels_are_numbered_by_the_whole_datasets_classes() {
    let root = tempdir().unwrap();
    for name in ["2/a.png", "10/a.png", "cat/a.png"] {
        write(root.path().join(name), picture(0));
    }
    let all = Dataset::open_with([root.path()], &DatasetOptions::default().labels(true)).unwrap();
    let some = all.filter(|sample| sample.fields()["label"] != "10").unwrap();
    let first = |target: Option<&str>| {
        let options = LoaderOptions { target: target.map(Into::into), ..Default::default() };
        Loader::over(&some, "jtp3", &options).unwrap().epoch().next().unwrap()
    };
    assert_eq!(labels(first(None)), json!([1, 2]));
    let refusal = first(Some("breed")).unwrap_err().to_string();
    assert_eq!(refusal, r#"target: the field "breed" is not among ["label"]"#);
}

#[test]
fn a_table_gives_the_field_that_is_named_and_minus_one_for_no_class() {
    let root = tempdir().unwrap();
    write(root.path().join("a.png"), picture(0));
    let rows = root.path().join("rows.csv");
    write(&rows, "image,label,cls\na.png,007,1\na.png,,2\n");
    let first = |options| open(&rows, &options).unwrap().epoch().next().unwrap().unwrap();
    assert_eq!(first(json!({})).targets.iter().len(), 0, "two fields could be meant");
    let batch = first(json!({ "target": "label" }));
    assert!(batch.notes[0].contains("their label is -1"));
    assert_eq!(labels(Ok(batch)), json!([7, -1]));
}

#[test]
fn a_tables_words_are_numbered_among_those_of_every_split() {
    let root = tempdir().unwrap();
    write(root.path().join("a.png"), picture(0));
    for (split, rows) in [("train", "a.png,eel\na.png,ant\n"), ("test", "a.png,eel\na.png,cat\n")] {
        write(
            root.path().join(format!("{split}-00000-of-00001.csv")),
            format!("image,label\n{rows}"),
        );
    }
    let of_split = |name| DatasetOptions::default().split(name);
    let [train, test] = ["train", "test"].map(of_split);
    let [train, test] =
        [train, test].map(|it| Dataset::open_with([root.path().join("*.csv")], &it).unwrap());
    for (dataset, expected) in [(&train, json!([2, 0])), (&test.take([1]).unwrap(), json!([1]))] {
        let mut loader = Loader::over(dataset, "jtp3", &LoaderOptions::default()).unwrap();
        assert_eq!(labels(loader.epoch().next().unwrap()), expected);
    }
}

#[test]
fn a_crop_keeps_the_ranges_that_it_does_not_name() {
    let crop = |crop, recipe| {
        RecipeOptions { random_crop: Some(crop), ..Default::default() }.apply(recipe).unwrap()
    };
    let square = crop(Crop::Ranges { scale: None, ratio: Some([1.0; 2]) }, Recipe::jtp3());
    let ranges = crop(Crop::Least(0.5), square.clone()).rules().random_crop.unwrap();
    assert_eq!((ranges.scale, ranges.ratio), ([0.5, 1.0], [1.0; 2]));
    assert_eq!(crop(Crop::On(false), square), Recipe::jtp3());
}

#[test]
fn a_batch_says_what_was_done_to_each_picture() {
    let (root, sampler) = (shards(), Some(Sampler::new(|_, _| vec![4, 1])));
    let options = LoaderOptions { sampler, ..Default::default() };
    let batch = Loader::open([root.path()], "vit", &options).unwrap().epoch().next().unwrap();
    let TensorBatch { tensors, infos, keys, .. } = batch.unwrap();
    assert_eq!(tensors["pixel_values"].shape(), [2, 3, 224, 224]);
    assert_eq!(Vec::from_iter(infos.iter().map(|info| info.source.width)), [80, 32]);
    assert!(keys[0].ends_with("1.tar::4.png"));
}

#[test]
fn full_batches_fill_every_place_and_mark_the_repeats() {
    let root = tempdir().unwrap();
    for n in 0..11 {
        let bytes = if [1, 6, 7, 8].contains(&n) { Vec::new() } else { picture(n) };
        write(root.path().join(format!("{n:02}.png")), bytes);
    }
    for (shard, own, failed) in [("0/1", "0 2|3 4 5||9 10", 4), ("3/4", "3", 1), ("11/12", "", 0)] {
        let options = json!({ "batch_size": 3, "full_batches": true, "shard": shard });
        let batches = Vec::from_iter(open(&root, &options).unwrap().epoch().map(Result::unwrap));
        let spell = |batch: &TensorBatch| {
            let (pixels, mut own) = (batch.tensors["patches"].bytes(), Vec::new());
            for (at, &index) in batch.indices.iter().enumerate() {
                assert_eq!(u64::from(pixels[at * pixels.len() / 3]), index);
                own.extend((!batch.repeats[at]).then(|| index.to_string()));
            }
            assert_eq!([batch.keys.len(), batch.fields.len(), batch.infos.len()], [3; 3]);
            own.join(" ")
        };
        assert_eq!(Vec::from_iter(batches.iter().map(spell)).join("|"), own);
        assert_eq!(batches.iter().map(|batch| batch.errors.len()).sum::<usize>(), failed);
    }
}
