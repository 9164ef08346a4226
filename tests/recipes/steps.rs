//! What a list of steps may say, and what follows from it. The checksums hold each step's bytes.

use patchfeed::{Augment, Draw, Preprocessor, Step};
use serde_json::{Value, json};

use crate::{assert_refused, every_host, load_with, named, png, small_recipes};

fn drawn(augment: Value, index: u64) -> Vec<Step> {
    let recipe = named("siglip2").max_seq_len(4).unwrap().augment(Augment::new(augment).unwrap());
    let (mut preprocessor, draw) =
        (Preprocessor::new(recipe.unwrap()), Draw { index, ..<_>::default() });
    load_with(&mut preprocessor, &png([20, 20, 3, 1]), draw).steps().remove(0)
}

#[every_host]
fn what_cannot_be_drawn_is_refused_by_name() {
    let flip = json!({"op": "flip"});
    for (augment, words) in [
        (json!("diet"), "use timm, deit"),
        (json!("rand-m9-x1"), "\"x1\" is not one of"),
        (json!([flip, {"op": "sepia"}]), "augment[1].op"),
        (json!([{"op": "hue", "shift": [0, 0.6]}]), "from -0.5 to 0.5"),
        (json!([{"op": "hue", "shift": 0, "shfit": 0}]), "shfit"),
        (json!([{"op": "blur"}]), "radius"),
        (json!([{"op": "flip", "chance": 1.5}]), "a chance is from 0 to 1"),
        (json!([{"op": "posterize", "bits": 2.5}]), "whole"),
        (json!([{"op": "crop", "box": [5, 0, 5, 9]}]), "not empty"),
        (json!(vec![&flip; Augment::MAX_STEPS]), "over 64 steps"),
        (json!([{"op": "one_of", "count": 1_000_000, "steps": [flip]}]), "over 64 steps"),
        (json!([{"views": Augment::MAX_VIEWS + 1, "steps": []}]), "over 32 views"),
    ] {
        assert_refused(Augment::new(augment), words);
    }
    assert!(Augment::new(json!(vec![&flip; Augment::MAX_STEPS - 1])).is_ok());
}

#[every_host]
fn chances_ranges_and_choices_are_drawn_as_written() {
    let augment = json!([
        {"op": "invert", "chance": 0.25},
        {"op": "posterize", "bits": [2, 4]},
        {"op": "one_of", "weights": [3, 1], "steps": [{"op": "grey"}, {"op": "equalize"}]},
    ]);
    let all = Vec::from_iter((0..600).flat_map(|index| drawn(augment.clone(), index)));
    for (step, expected) in [
        (Step::Invert, 150),
        (Step::Posterize(2), 200),
        (Step::Posterize(4), 200),
        (Step::Grey, 450),
        (Step::Equalize, 150),
    ] {
        let count = all.iter().filter(|&&it| it == step).count();
        assert!(count.abs_diff(expected) < 45, "{step:?} came {count} times");
    }
}

#[every_host]
fn reported_steps_give_the_same_tensors_under_every_recipe() {
    let mut random = fastrand::Rng::with_seed(1);
    for recipe in small_recipes() {
        let name = *random.choice(Augment::NAMES).unwrap();
        let file = png([random.u32(30..90), random.u32(30..90), 3, random.u32(1..9)]);
        let draw = Draw { seed: random.u64(..1000), ..<_>::default() };
        let load = |augment: Value| {
            let recipe = recipe.clone().augment(Augment::new(augment)?)?;
            Ok::<_, patchfeed::Error>(Preprocessor::new(recipe).process_with(&file, draw))
        };
        let what = format!("{name} under {}", recipe.to_json());
        let item = load(json!(name)).expect(&what).expect(&what);
        let again = load(json!(item.steps())).expect(&what).expect(&what);
        // Once their sizes are spelt out, views are grouped by those.
        assert!(item.pictures().all(|view| again.pictures().any(|it| it == view)), "{what}");
        assert!(name == "dino" || again.tensors() == item.tensors(), "{what}");
    }
}

#[every_host]
fn a_crop_outside_the_picture_and_a_huge_result_fail_that_picture() {
    for (steps, words) in [
        (json!([{"op": "crop", "box": [0, 0, 21, 20]}]), "is not a part of"),
        (json!([{"op": "resize", "size": [900_000, 900_000]}]), "pixels"),
        (json!([{"op": "pad", "margins": [900_000, 900_000, 0, 0]}]), "pixels"),
    ] {
        let recipe = named("vit").augment(Augment::new(steps).unwrap()).unwrap();
        assert_refused(Preprocessor::new(recipe).process(&png([20, 20, 3, 1])), words);
    }
}
