//! What `export` writes.

use patchfeed::{DType, Draw, Padding, Preprocessor, RandomCrop, Recipe, RecipeRules};
use safetensors::Dtype;
use serde_json::json;

use crate::support::{Batch, Place, SAMPLES, not_found, pixels, png};

/// Compares each file with what the library collates from its keys.
#[track_caller]
fn assert_collated(place: &Place, recipe: &Recipe, padding: Padding) {
    let batches = place.batches("out");
    assert!(!batches.is_empty());
    let mut preprocessor = Preprocessor::new(recipe.clone());
    for batch in batches {
        assert_eq!(&Recipe::from_json(&batch.metadata()["recipe"]).unwrap(), recipe);
        let load = |key| preprocessor.process(&std::fs::read(place.path(key)).unwrap()).unwrap();
        let items = Vec::from_iter(batch.keys().into_iter().map(load));
        let (wanted, found) = (recipe.collate(&items, padding).unwrap(), batch.tensors());
        assert_eq!(found.len(), wanted.iter().len());
        for (name, array) in wanted.iter() {
            let tensor = found.tensor(name).unwrap();
            assert_eq!(
                (tensor.shape(), tensor.dtype().bitsize()),
                (array.shape(), array.dtype().size() * 8)
            );
            assert!(tensor.data() == array.bytes(), "{name} differs");
            let offset = tensor.data().as_ptr() as usize - batch.0.as_ptr() as usize;
            assert!(offset.is_multiple_of(array.dtype().size()), "{name} is not aligned");
        }
    }
}

#[test]
fn format_version_1_has_these_tensors_and_this_metadata() {
    let place = Place::new();
    place.write("a.png", png(32, 16, 7));
    place
        .run("export a.png gone.png --out out --max-seq-len 3")
        .ends(1, "1 image loaded, 1 failed");
    assert_eq!(place.names("out"), ["00000.safetensors", "errors.jsonl"]);

    let batch = &place.batches("out")[0];
    let rows = pixels(32, 16, 7);
    let half = |side: usize| rows.chunks(16 * 3).skip(side).step_by(2).flatten().copied();
    let patches = Vec::from_iter(half(0).chain(half(1)).chain([0; 768]));
    let grid = [1i64, 2].map(i64::to_le_bytes).concat();
    let wanted: [(_, _, &[usize], &[u8]); 4] = [
        ("patches", Dtype::U8, &[1, 3, 768], &patches),
        ("coords", Dtype::I16, &[1, 3, 2], &[0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0]),
        ("valid", Dtype::BOOL, &[1, 3], &[1, 1, 0]),
        ("grid", Dtype::I64, &[1, 2], &grid),
    ];
    for (name, dtype, shape, bytes) in wanted {
        let tensor = batch.tensors().tensor(name).unwrap();
        assert_eq!((tensor.dtype(), tensor.shape(), tensor.data()), (dtype, shape, bytes));
    }

    let message = not_found();
    let failure =
        json!({ "key": "gone.png", "stage": "read", "kind": "not_found", "message": message });
    assert_eq!(batch.metadata()["version"], "1");
    assert_eq!(batch.keys(), ["a.png"]);
    assert_eq!((batch.json("batch"), batch.json("fields")), (json!(0), json!([{}])));
    let sum = &batch.metadata()["crc32"];
    assert_eq!(&batch.0[34..42], sum.as_bytes());
    assert_eq!(*sum, format!("{:08x}", crc32fast::hash(&batch.0[42..])));
    assert_eq!(batch.json("errors"), json!([failure]));
    assert_eq!(place.errors(), [format!("gone.png: read: {message}")]);
    let job = json!({
        "inputs": 2, "inputs_digest": "380ef267c8113321", "batch_size": 32, "drop_last": false,
        "pad": "budget", "shuffle": null, "shard": null, "fast": false, "max_pixels": 178_956_970,
        "max_side": 1_000_000, "max_file_bytes": 1 << 30, "max_metadata_bytes": 16 << 20,
        "max_output_bytes": 1 << 30, "targets": true,
    });
    assert_eq!(batch.json("job"), job);
}

#[test]
fn every_recipe_is_written_as_the_library_collates_it() {
    let place = Place::with_pictures(5);
    for name in Recipe::NAMES {
        place
            .run(&format!("export in --out out --overwrite --batch-size 3 --recipe {name}"))
            .ends(0, "");
        assert_collated(&place, &Recipe::named(name).unwrap(), Padding::Budget);
    }
}

#[test]
fn recipe_options_apply_and_odd_sizes_stay_aligned() {
    let place = Place::with_pictures(3);
    place
        .run("export in --out out --patch-size 7 --max-seq-len 9 --resampler pillow12")
        .ends(0, "");
    let recipe = Recipe::jtp3().patch_size(7).unwrap().max_seq_len(9).unwrap();
    let recipe = recipe.resampler(patchfeed::Resampler::Pillow12).unwrap();
    assert_collated(&place, &recipe, Padding::Budget);
}

#[test]
fn floats_can_be_halved() {
    let place = Place::with_pictures(3);
    for (name, dtype, written) in
        [("f16", DType::F16, Dtype::F16), ("bf16", DType::BF16, Dtype::BF16)]
    {
        let export =
            format!("export in --out out --overwrite --recipe siglip2 --processes --dtype {name}");
        place.run(&export).ends(0, "");
        assert_eq!(
            place.batches("out")[0].tensors().tensor("pixel_values").unwrap().dtype(),
            written
        );
        assert_collated(
            &place,
            &Recipe::named("siglip2").unwrap().dtype(dtype).unwrap(),
            Padding::Budget,
        );
    }
}

#[test]
fn a_models_recipe_can_be_augmented_anew_in_each_epoch() {
    let place = Place::with_pictures(2);
    let config = r#"{"image_processor_type": "ViTImageProcessor", "size": 32}"#;
    place.write("model/preprocessor_config.json", config);
    let augment = |rules: &mut RecipeRules| {
        rules.random_crop = Some(RandomCrop { scale: [0.2, 1.0], ..RandomCrop::default() });
        rules.flip = 0.5;
    };
    let mut preprocessor =
        Preprocessor::new(Recipe::from_json(config).unwrap().with(augment).unwrap());
    let export =
        "export in/00.png --out out --overwrite --recipe model --random-crop 0.2 --flip 0.5";
    let epochs = [0, 1].map(|epoch| {
        place.run(&format!("{export} --shuffle 7 --epoch {epoch}")).ends(0, "");
        let item = preprocessor.process_with(&png(32, 32, 0), Draw { seed: 7, epoch, index: 0 });
        let written =
            place.batches("out")[0].tensors().tensor("pixel_values").unwrap().data().to_vec();
        assert!(written == item.unwrap().tensors()["pixel_values"].bytes());
        written
    });
    assert!(epochs[0] != epochs[1]);
}

#[test]
fn a_recipe_can_come_from_a_models_config() {
    let place = Place::with_pictures(2);
    let config = r#"{"image_processor_type": "ViTImageProcessor", "size": 32}"#;
    place.write("model/preprocessor_config.json", config);
    place.run("export in --out out --recipe model").ends(0, "");
    assert_collated(&place, &Recipe::from_json(config).unwrap(), Padding::Budget);
}

#[test]
fn padding_can_stop_at_the_longest_picture_of_each_batch() {
    let place = Place::with_pictures(5);
    place.run("export in --out out --pad longest --batch-size 3").ends(0, "");
    assert_collated(&place, &Recipe::jtp3(), Padding::Longest);
    let length = |batch: &Batch| batch.tensors().tensor("valid").unwrap().shape()[1];
    assert_eq!(Vec::from_iter(place.batches("out").iter().map(length)), [8, 6]);
}

#[test]
fn a_header_that_outgrows_its_room_is_still_whole() {
    let place = Place::with_pictures(3);
    let missing = Vec::from_iter((0..100).map(|n| format!("missing-{n:0100}.png"))).join(" ");
    place.run(&format!("export in {missing} --out out --batch-size 200")).ends(1, "100 failed");
    assert_collated(&place, &Recipe::jtp3(), Padding::Budget);
    assert_eq!(place.errors().len(), 100);
    place
        .run(&format!("export in {missing} --out out --batch-size 200 --resume"))
        .ends(1, "kept 1");
}

#[test]
fn the_bytes_do_not_depend_on_the_workers() {
    let place = Place::new();
    for (name, bytes) in Place::files_in(SAMPLES) {
        place.write(format!("samples/{name}"), bytes);
    }
    place.write("bad.jpg", "");
    let export = "export samples bad.jpg --batch-size 5 --shuffle 3 --max-seq-len 64";
    place.run(&format!("{export} --out out --workers 0")).ends(1, "12 images loaded");
    for workers in
        ["1", "5 --timeout 99", "3 --max-decoding-bytes 1", "2 --processes --max-decoding-bytes 1"]
    {
        place.run(&format!("{export} --out again --overwrite --workers {workers}")).ends(1, "");
        place.assert_same("out", "again");
    }
}

#[test]
fn fast_mode_keeps_the_grid_and_changes_the_pixels() {
    let place = Place::new();
    place.write("a.jpg", std::fs::read(format!("{SAMPLES}/ridges.jpg")).unwrap());
    let export = |options| {
        place
            .run(&format!("export a.jpg --out out --overwrite --max-seq-len 64 {options}"))
            .ends(0, "");
        let batch = place.batches("out").remove(0);
        ["grid", "patches"].map(|name| batch.tensors().tensor(name).unwrap().data().to_vec())
    };
    let (exact, fast) = (export(""), export("--fast"));
    assert!(exact[0] == fast[0] && exact[1] != fast[1]);
    assert!(fast == export("--fast --processes"));
}

#[test]
fn a_failed_input_is_not_refilled_and_a_batch_of_failures_has_no_file() {
    let place = Place::with_pictures(7);
    place.write("in/01.png", "");
    place.write("in/02.png", &png(64, 64, 0)[..90]);
    place.write("in/03.png", png(100, 100, 0));
    place
        .run("export in --out out --batch-size 2 --max-pixels 9999")
        .ends(1, "4 images loaded, 3 failed");
    assert_eq!(
        place.names("out"),
        ["00000.safetensors", "00002.safetensors", "00003.safetensors", "errors.jsonl"]
    );
    assert_eq!(place.batches("out")[0].keys(), ["in/00.png"]);
    let errors = place.errors();
    assert!(errors[0].starts_with("in/01.png: ") && errors[0].contains("empty"), "{errors:?}");
    assert!(errors[1].starts_with("in/02.png: decode: "), "{errors:?}");
    assert!(errors[2].starts_with("in/03.png: limits: 100 x 100"), "{errors:?}");
}

#[test]
fn each_limit_has_a_flag() {
    let place = Place::new();
    place.write("a.jpg", std::fs::read(format!("{SAMPLES}/aurora-p3.jpg")).unwrap());
    for name in ["pixels", "side", "file-bytes", "metadata-bytes", "output-bytes"] {
        let ran = place.run(&format!("check a.jpg --max-{name} 100")).ends(1, "");
        let limit = format!("over max_{} (100)", name.replace('-', "_"));
        assert!(ran.stdout.contains(&limit), "{}", ran.stdout);
    }
    let ran = place.run("check a.jpg --max-file-bytes 2KiB --processes").ends(1, "");
    assert!(ran.stdout.contains("(2048)"), "{}", ran.stdout);
    place.run("check a.jpg --max-pixels 1M --max-file-bytes 1gb").ends(0, "");
}

#[test]
fn an_earlier_export_is_refused_or_replaced_and_other_files_stay() {
    let place = Place::with_pictures(3);
    place.write("out/model.safetensors", "weights");
    place.run("export in --out out --batch-size 1").ends(0, "wrote 3 files");
    let before = place.files("out");
    place.run("export in --out out").ends(2, "--overwrite");
    place.run("export in --out out --overwrite --patch-size 0").ends(2, "patch_size");
    assert!(place.files("out") == before);

    place.run("export in --out out --overwrite").ends(0, "wrote 1 file");
    assert_eq!(place.names("out"), ["00000.safetensors", "errors.jsonl", "model.safetensors"]);
}

#[test]
fn bad_options_are_refused_before_anything_is_written() {
    let place = Place::with_pictures(1);
    for (options, words) in [
        ("--batch-size 0", "--batch-size"),
        ("--patch-size 0", "patch_size"),
        ("--max-seq-len 0", "max_seq_len"),
        ("--recipe vit --max-seq-len 10", "does not apply"),
        ("--recipe vit --pad longest", "does not apply"),
        ("--dtype f16", "dtype"),
        ("--flip 2", "flip"),
        ("--random-crop 0", "scale"),
        ("--batch-tokens 9 --batch-size 9", "cannot be used with"),
        ("--recipe nonesuch", "siglip2"),
        ("--resampler opencv", "torchvision"),
        ("--max-pixels 0", "max_pixels"),
        ("--max-pixels 1.5M", "whole number"),
        ("--max-pixels 99999999999T", "whole number"),
        ("--timeout 0", "above 0"),
        ("--timeout nan", "above 0"),
        ("--workers 0 --timeout 5", "time"),
        #[cfg(unix)]
        ("--workers 0 --processes", "process"),
        ("--workers 99999", "--workers"),
        ("--shard 2/2", "below the world size"),
        ("--shuffle 9007199254740992", "--shuffle"),
        ("--resume --overwrite", "cannot be used with"),
        ("@no-list.txt", "no-list.txt"),
    ] {
        place.run(&format!("export in --out out {options}")).ends(2, words);
        assert!(!place.path("out").exists(), "{options}");
    }
    place.run("export in --out in/00.png").ends(2, "in/00.png");
}
