//! Random crops and flips.

use patchfeed::{Draw, Info, Preprocessor, RandomCrop, Rect};
use serde_json::json;

use crate::{crc, every_host, expected, from, load_with, png, read};

/// What `count` draws do to a picture, under a recipe that costs next to nothing.
fn infos([width, height]: [u32; 2], crop: RandomCrop, flip: f64, count: u64) -> Vec<Info> {
    let size = json!({"rule": "exact", "width": 16, "height": 16});
    let recipe =
        json!({"version": 1, "base": "vit", "size": size, "random_crop": crop, "flip": flip});
    let mut preprocessor = Preprocessor::new(read(&recipe).unwrap());
    let file = png([width, height, 1, 1]);
    let info = |index| {
        let draw = Draw { seed: 7, epoch: index % 3, index: index / 3 };
        load_with(&mut preprocessor, &file, draw).info().clone()
    };
    (0..count).map(info).collect()
}

fn numbers(rect: Rect) -> [u32; 4] {
    [rect.x, rect.y, rect.width, rect.height]
}

#[every_host]
fn draws_give_their_pinned_boxes_and_the_pixels_of_torchvisions_resized_crop() {
    let cases = expected("crops");
    let file = png(from(&cases[0]["picture"]));
    for case in cases {
        let [seed, epoch, index] = from(&case["draw"]);
        let mut preprocessor = Preprocessor::new(read(&case["recipe"]).unwrap());
        let item = load_with(&mut preprocessor, &file, Draw { seed, epoch, index });
        let ours = json!([numbers(item.info().region), item.info().flip, crc(item.pixels())]);
        assert_eq!(ours, json!([case["box"], case["flip"], case["pixels"]]), "{case}");
    }
}

#[every_host]
fn boxes_average_what_torchvisions_average() {
    for case in expected("crop_means") {
        let size: [u32; 2] = from(&case["size"]);
        let infos = infos(size, RandomCrop::default(), 0.0, 3000);
        for (part, theirs) in from::<[f64; 4]>(&case["box"]).into_iter().enumerate() {
            let sum: u32 = infos.iter().map(|info| numbers(info.region)[part]).sum();
            let ours = f64::from(sum) / 3000.0 / f64::from(size[part % 2]);
            assert!((ours - theirs).abs() < 0.015, "part {part} of {case} is {ours}");
        }
    }
}

#[every_host]
fn boxes_lie_inside_any_picture_under_any_ranges() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let size = [random.u32(1..12), random.u32(1..40)];
        let (scale, ratio) = (random.f64().max(1e-6), 1000_f64.powf(random.f64() * 2.0 - 1.0));
        let crop = RandomCrop { scale: [scale * scale, scale], ratio: [ratio, ratio * 2.0] };
        for info in infos(size, crop, 0.5, 3) {
            let [x, y, width, height] = numbers(info.region);
            assert!(width > 0 && height > 0 && x + width <= size[0] && y + height <= size[1]);
        }
    }
}

#[every_host]
fn flip_is_a_chance_that_leaves_the_boxes_alone() {
    let [never, some, always] =
        [0.0, 0.25, 1.0].map(|flip| infos([40, 30], RandomCrop::default(), flip, 1000));
    let flips = |infos: &[Info]| infos.iter().filter(|info| info.flip).count();
    assert_eq!((flips(&never), flips(&always)), (0, 1000));
    assert!((200..300).contains(&flips(&some)), "{}", flips(&some));
    assert!(never.iter().zip(&always).all(|(one, other)| one.region == other.region));
}

#[every_host]
fn a_call_that_names_no_draw_draws_anew() {
    let recipe = read(&json!({"version": 1, "base": "vit", "random_crop": {}})).unwrap();
    let (mut preprocessor, file) = (Preprocessor::new(recipe), png([400, 300, 1, 1]));
    let regions = [(); 4].map(|()| preprocessor.process(&file).unwrap().info().region);
    assert!(regions.iter().any(|region| *region != regions[0]));
    let draw = Draw { seed: 1, epoch: 2, index: 3 };
    let [one, again] = [(); 2].map(|()| preprocessor.process_with(&file, draw).unwrap());
    assert_eq!(one, again);
}
