//! Clips. `clips.py` writes tests/clips.json from transformers, and the npm package meets it too.

use patchfeed::{Collator, Draw, Error, Frames, Padding, Patches, Pixels, Preprocessor, Recipe};
use patchfeed::{RecipeOptions, Tensors, Video};
use serde_json::{Value, json};

use crate::{assert_refused, every_host, from, named, png, png_of, read};

fn sample(number: u32, x: u32, y: u32, channel: u32) -> u8 {
    let x = x + 9 * number;
    [x, y, x * 7 + y * 13][channel as usize] as u8
}

fn file(&number: &u32) -> Vec<u8> {
    png_of([50, 30, 3, 1], |x, y, channel| sample(number, x, y, channel))
}

fn clip(recipe: &Recipe, numbers: &[u32], index: u64) -> Patches {
    let (files, draw) =
        (Vec::from_iter(numbers.iter().map(file)), Draw { index, ..Draw::default() });
    Preprocessor::new(recipe.clone()).process_clip(&files, draw).unwrap()
}

fn class(name: &str) -> Value {
    json!({"video_processor_type": format!("{name}VideoProcessor")})
}

fn fingerprints(tensors: &Tensors) -> Value {
    let mix = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let of = |bytes: &[u8]| format!("{}:{}", bytes.len(), bytes.iter().fold(0x811c_9dc5, mix));
    Value::from_iter(tensors.iter().map(|(name, it)| (name, json!([it.shape(), of(it.bytes())]))))
}

/// Each case, its recipe, and the frames that transformers chose.
fn cases() -> Vec<(Value, Recipe, Vec<u32>)> {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../clips.json")).unwrap();
    let parts = |it: Value| (it.clone(), read(&it["recipe"]).unwrap(), from(&it["chosen"]));
    cases.into_iter().map(parts).collect()
}

#[every_host]
fn frames_and_tensors_are_those_of_transformers_from_files_and_from_pixels() {
    for (case, recipe, chosen) in cases() {
        assert_eq!(Recipe::from_json(&recipe.to_json()).unwrap(), recipe);
        assert_eq!(recipe.frames_of(from(&case["video"]), None).unwrap(), chosen, "{case}");
        let item = clip(&recipe, &chosen, 0);
        assert_eq!(fingerprints(&item.tensors()), case["tensors"], "{case}");

        let rgb = |&n| Vec::from_iter((0..4500).map(|at| sample(n, at / 3 % 50, at / 150, at % 3)));
        let frames = chosen.iter().map(|number| Pixels::new(rgb(number), 50, 30, 3));
        let mut preprocessor = Preprocessor::new(recipe);
        let decoded = preprocessor.process_clip_pixels(frames, Draw::default()).unwrap();
        assert_eq!(decoded.tensors(), item.tensors());
    }
}

#[every_host]
fn a_batch_is_its_clips_in_turn_however_it_is_written() {
    for (case, recipe, chosen) in cases() {
        let backwards = Vec::from_iter(chosen.iter().rev().copied());
        let clips = [clip(&recipe, &chosen, 0), clip(&recipe, &backwards, 1)];
        let batch = recipe.collate(&clips, Padding::Budget).unwrap();
        let mut sent = vec![Vec::new(); batch.iter().count()];
        let mut sink = |tensor: usize, bytes: &[u8]| {
            sent[tensor].extend_from_slice(bytes);
            Ok(())
        };
        let mut collator = Collator::new(&recipe, Padding::Budget).unwrap();
        for it in &clips {
            let (info, bytes) = (it.info().clone(), it.bytes().into());
            let copy = Patches::from_parts(recipe.clone().into(), info, bytes).unwrap();
            collator.push(copy, &mut sink).unwrap();
        }
        collator.finish(&mut sink).unwrap();
        for ((name, tensor), sent) in batch.iter().zip(sent) {
            let each = clips.each_ref().map(|it| it.tensors()[name].bytes().to_vec()).concat();
            assert!(tensor.bytes() == each && sent == each, "{name} of {case}");
        }
    }
}

#[every_host]
fn a_clips_tokens_are_its_rows_and_its_tensors_show_a_frame_for_each_temporal_patch() {
    let (_, recipe, chosen) = cases().remove(0);
    let item = clip(&recipe, &chosen, 0);
    let tensors = item.tensors();
    assert_eq!(item.tokens(), tensors["pixel_values_videos"].shape()[0]);
    let shown = recipe.pictures(&tensors.views()).unwrap().into_iter().map(|it| it.pixels);
    assert!(shown.eq(item.each_picture().iter().step_by(2).map(Patches::pixels)));
}

#[every_host]
fn all_frames_share_one_draw() {
    let options = RecipeOptions::from_json(r#"{"augment": "deit"}"#).unwrap();
    let recipe = options.apply(read(&class("VideoMAE")).unwrap()).unwrap();
    let [one, other] = [0, 1].map(|index| clip(&recipe, &[0, 1, 2], index).steps());
    assert!(one.len() == 3 && one.iter().all(|steps| *steps == one[0]));
    assert_ne!(one[0], other[0]);
}

#[every_host]
fn a_bad_clip_names_its_frame_or_its_length() {
    let recipe = read(&class("VideoMAE")).unwrap();
    let process =
        |files: &[Vec<u8>]| Preprocessor::new(recipe.clone()).process_clip(files, Draw::default());
    assert_refused(process(&[]), "needs a frame");
    assert_refused(process(&[file(&0), b"text".into()]), "frame 1");
    assert_refused(process(&[file(&0), png([40, 30, 3, 1])]), "frame 1 is 40 x 30");
    assert_refused(clip(&recipe, &[0, 1], 0).joins(&clip(&recipe, &[0], 0)), "1 and 2 frames");
    assert_refused(recipe.clone().with(|rules| rules.mixup = 1.0), "clips do not go with mixup");

    assert_refused(recipe.choose_frames(Video::of(1 << 17)), "65536 frames at most");
    assert_refused(recipe.choose_frames(Video::of((1 << 24) + 1)), "16777216 frames at most");
    assert_refused(recipe.choose_frames(Video { fps: Some(0.0), ..Video::of(9) }), "over 0");
    assert_refused(read(&class("Glm4v")).unwrap().choose_frames(Video::of(9)), "fps is not known");
    assert_refused(named("vit").choose_frames(Video::of(9)), "#video");
    assert_refused(read(&class("Molmo2")), "Molmo2VideoProcessor");
}

#[every_host]
fn the_option_frames_takes_a_count_or_all() {
    let chosen = |name, frames: &str| -> Result<_, Error> {
        let options = RecipeOptions::from_json(&format!(r#"{{"frames": {frames}}}"#))?;
        Ok(options.apply(read(&class(name))?)?.frames_of(Video::of(6), None).unwrap())
    };
    assert_eq!(chosen("VideoMAE", "3").unwrap(), [0, 2, 4]);
    assert_eq!(chosen("Qwen3VL", "3").unwrap(), [0, 2, 5]);
    assert_eq!(chosen("Glm4v", r#""all""#).unwrap(), [0, 1, 2, 3, 4, 5]);
    assert_refused(chosen("Glm4v", "3"), "by their times");
    assert_refused(chosen("VideoMAE", "0"), "clip.frames");
    assert_refused(chosen("VideoMAE", r#""some""#), "frames");
    let all = RecipeOptions { frames: Some(Frames::All), ..RecipeOptions::default() };
    assert_refused(all.apply(named("vit")), "#video");
}

#[every_host]
fn a_models_video_processor_is_found_as_transformers_finds_it() {
    let mut files = json!({
        "processor_config.json": {"video_processor": class("Vivit")},
        "video_preprocessor_config.json": class("VJEPA2"),
        "preprocessor_config.json": {"image_processor_type": "VideoMAEImageProcessor"},
        "config.json": {"model_type": "internvl"},
    });
    let name = |files: &Value, read: fn(patchfeed::patch::ReadFile) -> Result<Recipe, Error>| {
        let recipe = read(&mut |name| Ok(files.get(name).map(Value::to_string))).unwrap();
        recipe.rules().clip.map(|_| recipe.rules().name.clone())
    };
    assert_eq!(name(&files, Recipe::from_model), None);
    for (file, expected) in [
        ("processor_config.json", "vivit"),
        ("video_preprocessor_config.json", "vjepa2"),
        ("preprocessor_config.json", "videomae"),
    ] {
        assert_eq!(name(&files, Recipe::from_video_model).unwrap(), expected);
        files.as_object_mut().unwrap().remove(file);
    }
    files["preprocessor_config.json"] = json!({"image_processor_type": "GotOcr2ImageProcessor"});
    assert_eq!(name(&files, Recipe::from_video_model).unwrap(), "internvl");
    let only = json!({"video_preprocessor_config.json": class("VJEPA2")});
    assert_eq!(name(&only, Recipe::from_model).unwrap(), "vjepa2");
}
