//! Padding, the caller's buffers, limits, and the way back to a picture.

use patchfeed::patch::{Alpha, Output, Pad, SizeRule, TensorView};
use patchfeed::{
    Content, DType, Grid, Layout, Limits, Padding, Patches, Preprocessor, Recipe, Size, Stage,
};
use serde_json::json;

use crate::{assert_refused, every_host, load, named, png, small_recipes};

/// The named recipes, and ones that reach the other pairs of layout and type.
fn recipes() -> Vec<Recipe> {
    let bytes = |name| named(name).with(|rules| (rules.rescale, rules.normalize) = (None, None));
    let laid_out = |name, layout| named(name).with(|rules| rules.layout = layout);
    let own = [
        bytes("vit"),
        bytes("qwen2-vl"),
        named("jtp3").patch_size(7),
        laid_out("jtp3", Layout::Patches { channels_last: false }),
        laid_out("clip", Layout::Patches { channels_last: false }),
        laid_out("dinov2", Layout::Packed { merge_size: 4, temporal_patch_size: 3 }),
        named("dinov2").patch_size(15),
    ];
    Recipe::NAMES.iter().map(|name| named(name)).chain(own.map(Result::unwrap)).collect()
}

fn items(recipe: &Recipe) -> [Patches; 3] {
    [(90, 50), (33, 170), (5, 5)].map(|(width, height)| load(recipe, width, height))
}

#[every_host]
fn dirty_unaligned_buffers_get_the_same_bytes_as_new_tensors() {
    for recipe in recipes() {
        let items = items(&recipe);
        for padding in [Padding::Budget, Padding::Longest] {
            let layout = recipe.layout(&items, padding).unwrap();
            let mut memory = Vec::from_iter(layout.iter().map(|t| vec![0xa5; t.byte_len() + 1]));
            let mut buffers = Vec::from_iter(memory.iter_mut().map(|bytes| &mut bytes[1..]));
            recipe.collate_into(&items, padding, &mut buffers).unwrap();

            let tensors = recipe.collate(&items, padding).unwrap();
            for (tensor, buffer) in layout.iter().zip(buffers) {
                let array = &tensors[&tensor.name];
                assert_eq!((array.dtype(), array.shape()), (tensor.dtype, &tensor.shape[..]));
                assert!(array.bytes() == buffer, "{} of {recipe:?}", tensor.name);
            }
        }
    }
}

#[every_host]
fn buffers_of_the_wrong_size_are_refused_before_any_is_written() {
    let recipe = named("qwen2-vl");
    let items = [load(&recipe, 56, 56)];
    let (mut pixels, mut grid) = (vec![7; 16 * 1176 * 4], [7; 23]);
    let fill = |buffers: &mut [&mut [u8]]| recipe.collate_into(&items, Padding::Budget, buffers);
    assert_refused(fill(&mut [&mut pixels]), "1 buffers were given for 2 tensors");
    assert_refused(
        fill(&mut [&mut pixels, &mut grid]),
        "image_grid_thw has 23 bytes, and needs 24",
    );
    assert!(pixels.iter().all(|&byte| byte == 7));
}

#[every_host]
fn padding_to_the_longest_only_drops_padding() {
    let recipe = named("jtp3");
    let items = items(&recipe);
    let [budget, longest] =
        [Padding::Budget, Padding::Longest].map(|padding| recipe.collate(&items, padding).unwrap());
    assert_eq!(longest["patches"].shape(), [3, 20, 768]);
    for (name, array) in longest.iter() {
        let slots = |bytes: &[u8]| Vec::from_iter(bytes.chunks(bytes.len() / 3).map(Vec::from));
        for (short, long) in slots(array.bytes()).iter().zip(slots(budget[name].bytes())) {
            assert!(long.starts_with(short) && long[short.len()..].iter().all(|&byte| byte == 0));
        }
    }
}

#[every_host]
fn one_items_tensors_are_a_batch_of_one_without_its_axis() {
    for recipe in recipes() {
        let item = load(&recipe, 90, 50);
        let (own, batch) = (item.tensors(), recipe.collate(&[&item], Padding::Budget).unwrap());
        for (name, array) in batch.iter() {
            let shape = array.shape().strip_prefix(&[1]).unwrap_or(array.shape());
            assert!(own[name].shape() == shape && own[name].bytes() == array.bytes(), "{name}");
        }
    }
}

#[every_host]
fn no_items_collate_to_empty_tensors() {
    for recipe in recipes().into_iter().chain(small_recipes()) {
        let tensors = recipe.collate(&[] as &[Patches], Padding::Budget).unwrap();
        assert!(
            tensors.iter().all(|(_, array)| array.bytes().is_empty() || array.shape().is_empty())
        );
        assert_eq!(recipe.pictures(&tensors.views()).unwrap(), []);
    }
}

#[every_host]
fn items_that_cannot_share_tensors_are_refused() {
    let mixed = [load(&named("vit"), 9, 9), load(&named("clip"), 9, 9)];
    assert_refused(named("vit").collate(&mixed, Padding::Budget), "item 1 was made by another");
    let uncropped = named("clip").with(|rules| rules.crop = None).unwrap();
    let items = [load(&uncropped, 10, 10), load(&uncropped, 20, 10)];
    assert_refused(uncropped.collate(&items, Padding::Budget), "224 x 224 and 448 x 224");
}

#[every_host]
fn tensors_turn_back_into_the_pictures_that_made_them() {
    for recipe in recipes() {
        let items = items(&recipe);
        let batch = |padding| (recipe.collate(&items, padding).unwrap(), &items[..]);
        let single = (items[0].tensors(), &items[..1]);
        for (tensors, items) in [batch(Padding::Budget), batch(Padding::Longest), single] {
            let pictures = recipe.pictures(&tensors.views()).unwrap();
            let pictures = pictures.iter().map(|picture| (picture.size, &picture.pixels[..]));
            assert!(
                pictures.eq(items.iter().map(|item| (item.size(), item.pixels()))),
                "{recipe:?}"
            );
        }
    }
}

#[every_host]
fn damaged_tensors_give_an_error_or_whole_pictures_and_never_a_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut refused = 0;
    for recipe in recipes().into_iter().chain(small_recipes()) {
        let tensors = recipe.collate(&[load(&recipe, 60, 40)], Padding::Longest).unwrap();
        for _ in 0..60 {
            let mut views = tensors.views();
            let index = random.usize(..views.len());
            let (mut shape, mut bytes) = (views[index].shape.to_vec(), views[index].bytes.to_vec());
            if shape.is_empty() {
                shape.push(1);
            }
            let (axis, at) = (random.usize(..shape.len()), random.usize(..bytes.len()));
            match random.u8(..5) {
                0 => shape[axis] = [0, 1, 3, usize::MAX][random.usize(..4)],
                1 => drop(shape.remove(axis)),
                2 => bytes.truncate(at),
                3 => (shape[axis], bytes) = (0, Vec::new()),
                _ => bytes[at] = random.u8(..),
            }
            views[index] = TensorView { shape: &shape, bytes: &bytes, ..views[index] };
            let pictures = recipe.pictures(&views).inspect_err(|_| refused += 1);
            for picture in pictures.unwrap_or_default() {
                let Size { width, height } = picture.size;
                assert_eq!(picture.pixels.len(), (width * height * 3) as usize);
            }
        }
    }
    assert!(refused > 400, "{refused}");
}

#[every_host]
fn a_patchs_rectangle_holds_the_pixels_of_its_row_in_the_tensor() {
    let recipe = named("qwen2-vl").with(|rules| (rules.rescale, rules.normalize) = (None, None));
    let item = load(&recipe.unwrap(), 90, 110);
    let tensors = item.tensors();
    for (index, patch) in tensors["pixel_values"].bytes().chunks(1176).enumerate() {
        let rect = item.recipe().patch_rect(item.grid(), index).unwrap();
        let red = |at: u32| {
            let (x, y) = (rect.x + at % rect.width, rect.y + at / rect.width);
            item.pixels()[(y * item.size().width + x) as usize * 3]
        };
        assert_eq!(patch[..196], Vec::from_iter((0..196).map(red)));
    }
    assert_eq!(item.recipe().patch_rect(item.grid(), item.tokens()), None);
    assert_eq!(item.recipe().patch_rect(Grid { rows: 1, columns: 1 }, 0), None);
    let rect = named("vit").patch_rect(Grid { rows: 14, columns: 14 }, 15).unwrap();
    assert_eq!((rect.x, rect.y, rect.width), (16, 16, 16));
}

#[every_host]
fn info_says_what_was_applied() {
    let none = json!({"left": 0, "top": 0, "right": 0, "bottom": 0});
    let info = |recipe| Preprocessor::new(recipe).process(&png([640, 480, 4, 6])).unwrap();
    assert_eq!(
        json!(info(named("dinov2")).info()),
        json!({
            "format": "png",
            "source": {"width": 480, "height": 640},
            "region": {"x": 0, "y": 0, "width": 480, "height": 640},
            "resized": {"width": 256, "height": 341},
            "crop": {"x": 16, "y": 58, "width": 224, "height": 224},
            "grid": {"rows": 16, "columns": 16},
            "tokens": 256, "orientation": 6, "profile": false, "alpha": "drop", "flip": false,
            "turned": false, "border": none, "padding": none, "zeros": none,
            "tile_grid": null, "tiles": [], "placeholders": 256, "steps": [], "views": [],
            "seq_len": null, "mixing": null, "frame": null, "pictures": null,
        })
    );
    assert_eq!(info(named("timm-naflex")).info().orientation, 1);
    assert_eq!(info(named("jtp3")).info().alpha, Some(Alpha::Black));
}

#[every_host]
fn an_item_survives_serde_unless_its_pixels_do_not_fit() {
    let item = load(&named("jtp3"), 40, 20);
    let mut json = json!(item);
    assert_eq!(serde_json::from_value::<Patches>(json.clone()).unwrap(), item);
    json["info"]["crop"]["width"] = json!(48);
    assert_refused(serde_json::from_value::<Patches>(json), "do not fit");
}

#[every_host]
fn max_output_bytes_counts_every_tensor_with_its_padding() {
    let process = |max_output_bytes| {
        let mut limits = Limits::default();
        limits.max_output_bytes = max_output_bytes;
        Preprocessor::new(named("jtp3")).limits(limits).process(&png([16, 16, 3, 1]))
    };
    let bytes = 1024 * (768 + 4 + 1) + 16;
    assert_eq!(process(bytes).unwrap().tokens(), 1);
    assert_refused(process(bytes - 1), "max_output_bytes");
}

#[every_host]
fn a_picture_that_a_recipe_has_no_size_for_fails_with_the_reason() {
    let unresized = |name| named(name).with(|rules| rules.size = SizeRule::Keep).unwrap();
    let padded =
        unresized("vit").with(|rules| rules.pad = Some(Pad::Size { width: 256, height: 256 }));
    let fine = named("jtp3").patch_size(1).unwrap().max_seq_len(40_000).unwrap();
    let cases = [
        (named("qwen2-vl"), 201, 1, Stage::Resize, "over 200 times"),
        (unresized("qwen2-vl"), 28, 42, Stage::Resize, "not whole squares of 28"),
        (padded.unwrap(), 300, 223, Stage::Resize, "larger than the 256 x 256"),
        (fine.clone(), 32_769, 1, Stage::Resize, "i16"),
        (named("clip"), 9000, 1, Stage::Limits, "once resized from 9000 x 1"),
    ];
    for (recipe, width, height, stage, words) in cases {
        let result = Preprocessor::new(recipe).process(&png([width, height, 1, 1]));
        assert_eq!(result.as_ref().unwrap_err().stage, stage);
        assert_refused(result, words);
    }
    let wide = fine.with(|rules| rules.tensors[1] = Output::new("at", Content::Coords, DType::I32));
    let tensors = load(&wide.unwrap(), 32_769, 1).tensors();
    assert_eq!(tensors["at"].as_slice::<i32>().unwrap()[2 * 32_768 + 1], 32_768);
}
