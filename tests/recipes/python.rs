//! Tensors equal Python's in name, type, shape and every bit.

use patchfeed::{Array, Draw, Fault, Padding, Preprocessor, Recipe, Size, Stage, Tensors};
use serde_json::{Value, json};

use crate::{crc, every_host, expected, from, named, png, recipe_of};

fn tensors(recipe: &Recipe, pictures: &[[u32; 4]]) -> Result<Tensors, Fault> {
    let mut preprocessor = Preprocessor::new(recipe.clone());
    let items = pictures.iter().map(|&spec| preprocessor.process(&png(spec)));
    Ok(recipe.collate(&items.collect::<Result<Vec<_>, _>>()?, Padding::Budget).unwrap())
}

fn type_and_shape(array: &Array) -> String {
    format!("{:?}{:?}", array.dtype(), array.shape()).to_lowercase()
}

fn digests(tensors: &Tensors) -> Value {
    let digest = |array| format!("{} {}", type_and_shape(array), crc(array.bytes()));
    Value::from_iter(tensors.iter().map(|(name, array)| (name, digest(array))))
}

/// Whether floats that were resized have Python's type and shape, and its samples to `tolerance`.
fn is_close(array: &Array, theirs: &Value, tolerance: f64) -> bool {
    let values = array.as_slice::<f32>().unwrap();
    let ours = |index: u64| f64::from(values[(index * 7919 * 7919 % values.len() as u64) as usize]);
    let mut samples = (0..).zip(from::<Vec<f64>>(&theirs[1]));
    theirs[0] == type_and_shape(array) && samples.all(|(at, v)| (ours(at) - v).abs() <= tolerance)
}

fn miss(case: &Value) -> Option<String> {
    let tensors = tensors(&recipe_of(case), &from::<Vec<_>>(&case["pictures"])).unwrap();
    let mut ours = digests(&tensors);
    for (name, theirs) in case["tensors"].as_object().unwrap() {
        if theirs.is_array() && is_close(&tensors[name], theirs, from(&case["tolerance"])) {
            ours[name] = theirs.clone();
        }
    }
    (ours != case["tensors"]).then(|| format!("{case}\n  gave {ours}"))
}

/// The same for a case that has one checksum for each batch of the shapes, or none if Python fails.
fn sum_miss(case: &Value, shapes: &[Value]) -> Option<String> {
    let recipe = recipe_of(case);
    from::<Vec<(usize, Option<String>)>>(&case["sums"]).into_iter().zip(shapes).find_map(
        |((count, theirs), batch)| {
            let ours = tensors(&recipe, &from::<Vec<_>>(batch)[..count]).map(|ours| digests(&ours));
            let sum = ours.as_ref().ok().map(|ours| crc(ours.to_string().as_bytes()));
            let (config, resampler) = (&case["recipe"], &case["resampler"]);
            (sum != theirs).then(|| format!("{config} {resampler} on {batch} gave {ours:?}"))
        },
    )
}

fn assert_all_equal(section: &str) {
    let shapes = expected("shapes");
    let miss =
        |case: &Value| if case["sums"].is_null() { miss(case) } else { sum_miss(case, &shapes) };
    let misses = Vec::from_iter(expected(section).iter().filter_map(miss));
    assert!(misses.is_empty(), "{} differ:\n{}", misses.len(), misses.join("\n"));
}

#[every_host]
fn every_class_gives_its_tensors_at_its_defaults() {
    assert_all_equal("classes");
}

#[every_host]
fn every_rule_gives_pythons_batches_or_fails_as_it_does_on_pictures_of_many_shapes() {
    assert_all_equal("small");
}

#[every_host]
fn short_floats_round_as_torch_rounds() {
    assert_all_equal("dtypes");
}

#[every_host]
fn named_recipes_give_their_librarys_batches() {
    assert_all_equal("named");
}

#[every_host]
fn configs_give_what_auto_image_processor_gives_on_both_backends() {
    assert_all_equal("configs");
}

#[every_host]
fn grids_equal_pythons_from_slivers_to_gigapixels() {
    for case in expected("grids") {
        let [width, height] = from(&case["size"]);
        for (name, theirs) in case["grids"].as_object().unwrap() {
            match named(name).grid(Size { width, height }) {
                Ok(grid) => assert_eq!(&json!([grid.rows, grid.columns]), theirs, "{name} {case}"),
                Err(fault) => assert_eq!((fault.stage, theirs), (Stage::Resize, &Value::Null)),
            }
        }
    }
}

#[every_host]
fn ties_between_grids_fall_as_pythons_do() {
    for case in expected("ties") {
        let mut preprocessor = Preprocessor::new(recipe_of(&case));
        for (at, [width, height]) in from::<Vec<[u32; 2]>>(&case["sizes"]).into_iter().enumerate() {
            let black = vec![0; (width * height) as usize];
            let planned = preprocessor.prepare_pixels(&black, width, height, 1, Draw::default());
            let info = planned.unwrap().info().clone();
            let (grid, theirs) = match info.tile_grid {
                Some(grid) => (grid, &case["tiles"][at]),
                None => (info.grid, &case["patches"][at]),
            };
            assert_eq!(&json!([grid.rows, grid.columns]), theirs, "{width} x {height}");
        }
    }
}
