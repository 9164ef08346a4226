//! Points and boxes between a file and the model's input, checked against the tensors' own pixels.

use patchfeed::patch::{Arithmetic, Filter};
use patchfeed::{DType, Draw, Layout, Picture, Preprocessor, RandomCrop, Recipe, Size, Space};
use serde_json::json;

use crate::{every_host, load, load_with, png_of, read, small_recipes};

const STORED: [u32; 2] = [120, 80];

/// Red tells a pixel's x, and green its y. A white margin gives a page something to trim.
fn chart(orientation: u32) -> Vec<u8> {
    let [width, height] = STORED;
    png_of([width, height, 3, orientation], |x, y, channel| match channel {
        _ if x < 9 => 255,
        0 => x as u8 + 20,
        1 => y as u8 + 20,
        _ => 99,
    })
}

/// Checks the pixels that show the inside of the chart, and counts them.
fn check(picture: &Picture, to_stored: impl Fn([f64; 2]) -> [f64; 2], recipe: &Recipe) -> usize {
    let Size { width, height } = picture.size;
    // Far enough from an edge that a filter reaches nothing but the chart.
    let [near, far] = [[0.0, 0.0], [1.0, 1.0]].map(&to_stored);
    let reach = 3.0 * (far[0] - near[0]).abs().max((far[1] - near[1]).abs()).max(1.0);
    let inside = |at: f64, from: f64, to: u32| (from + reach..f64::from(to) - reach).contains(&at);
    let mut count = 0;
    for (x, y) in (2..height - 2).flat_map(|y| (2..width - 2).map(move |x| (x, y))) {
        let [across, down] = to_stored([x, y].map(|n| f64::from(n) + 0.5));
        let pixel = &picture.pixels[3 * (y * width + x) as usize..][..3];
        if inside(across, 9.0, STORED[0]) && inside(down, 0.0, STORED[1]) && pixel[2] == 99 {
            let errors = [f64::from(pixel[0]) - across, f64::from(pixel[1]) - down];
            assert!(errors.iter().all(|error| (error - 19.5).abs() < 1.6), "{errors:?} {recipe:?}");
            count += 1;
        }
    }
    count
}

#[every_host]
fn each_pixel_of_the_tensors_maps_to_the_pixel_of_the_file_that_it_shows() {
    // Standardized floats lose their colours.
    let keeps_colours = |recipe: &Recipe| recipe.rules().layout != Layout::Numbered;
    for recipe in small_recipes().into_iter().filter(keeps_colours) {
        let mut checked = 0;
        for orientation in 1..=8 {
            let recipe = recipe.clone().with(|rules| {
                (rules.exif, rules.flip, rules.filter) = (true, 0.5, Filter::Bilinear);
                rules.arithmetic = Arithmetic::Transformers;
                rules.dtype = DType::F32;
                let ranges = RandomCrop { scale: [0.6, 0.9], ..RandomCrop::default() };
                rules.random_crop = (orientation % 3 == 0).then_some(ranges);
            });
            let (recipe, draw) =
                (recipe.unwrap(), Draw { index: orientation.into(), ..Draw::default() });
            let item = load_with(&mut Preprocessor::new(recipe.clone()), &chart(orientation), draw);
            let (info, pictures) = (item.info(), recipe.pictures(&item.tensors().views()).unwrap());
            for (index, picture) in pictures.iter().enumerate().take(info.tiles.len().max(1)) {
                let space = if info.tiles.is_empty() { Space::Model } else { Space::Tile(index) };
                let to_stored = |point| info.map_point(point, space, Space::Stored).unwrap();
                checked += check(picture, to_stored, &recipe);
            }
        }
        assert!(checked > 500, "{checked} {recipe:?}");
    }
}

#[every_host]
fn a_box_keeps_its_order_through_a_mirror_and_comes_back_as_it_went() {
    let recipe = read(&json!({"version": 1, "base": "clip", "flip": 1.0})).unwrap();
    let item = load(&recipe, 672, 448);
    let (info, edges) = (item.info(), [112.0, 40.0, 212.0, 100.0]);
    let seen = info.map_box(edges, Space::Upright, Space::Model).unwrap();
    assert_eq!(seen, [174.0, 20.0, 224.0, 50.0]);
    assert_eq!(info.map_box(seen, Space::Model, Space::Upright), Some(edges));
    assert_eq!(info.transform(Space::Model, Space::Tile(0)), None);
}
