//! What holds for the items of every family: collating in pieces, sending, counting, fast mode.

use std::sync::Arc;

use patchfeed::{Collator, DType, Draw, Kind, Padding, Patches, Preprocessor, Size, Stage};
use serde_json::{Value, json};

use crate::{assert_refused, every_host, from, load, named, png, read, small_recipes};

#[every_host]
fn a_collator_gives_the_bytes_of_whole_batches_one_after_another() {
    let halves = small_recipes().into_iter().map(|recipe| recipe.dtype(DType::F16).unwrap());
    for recipe in small_recipes().into_iter().chain(halves).chain([named("jtp3")]) {
        let items = [(150, 100), (45, 60), (33, 33)].map(|(w, h)| load(&recipe, w, h));
        for padding in [Padding::Budget, Padding::Longest] {
            let Ok(mut collator) = Collator::new(&recipe, padding) else { continue };
            for batch in [&items[..], &items[1..]] {
                let batch =
                    Vec::from_iter(batch.iter().filter(|item| item.joins(&batch[0]).is_ok()));
                let mut bytes = vec![Vec::new(); recipe.rules().tensors.len()];
                let mut sink = |tensor: usize, more: &[u8]| {
                    bytes[tensor].extend_from_slice(more);
                    Ok(())
                };
                batch.iter().for_each(|&item| collator.push(item.clone(), &mut sink).unwrap());
                assert_eq!(collator.finish(&mut sink), recipe.layout(&batch, padding));
                let whole = recipe.collate(&batch, padding).unwrap();
                // A batch without tiles has no tensor for them.
                bytes.pop_if(|last| last.is_empty());
                assert!(whole.iter().map(|(_, array)| array.bytes()).eq(&bytes), "{recipe:?}");
            }
        }
    }
}

#[every_host]
fn a_picture_of_another_size_fails_alone_unless_the_recipe_pads() {
    let joins = |pads: bool| {
        let config =
            json!({"image_processor_type": "DetrImageProcessor", "size": 32, "do_pad": pads});
        let recipe = read(&config).unwrap();
        load(&recipe, 20, 10).joins(&load(&recipe, 10, 10))
    };
    assert_eq!(joins(true), Ok(()));
    let fault = joins(false).unwrap_err();
    assert_eq!((fault.stage, fault.kind), (Stage::Resize, Kind::Mismatch));
    assert!(fault.message.contains("32 x 32 and 64 x 32"), "{fault}");
}

#[every_host]
fn an_item_is_rebuilt_from_its_parts_and_from_no_others() {
    for recipe in small_recipes() {
        let item = load(&recipe, 150, 100);
        let rebuilt = |info: &Value, bytes: &[u8]| {
            Patches::from_parts(Arc::new(recipe.clone()), from(info), bytes.into())
        };
        let info = json!(item.info());
        assert_eq!(rebuilt(&info, &item.bytes()).unwrap(), item);
        assert_refused(rebuilt(&info, &item.bytes()[1..]), "do not fit");
        for path in ["/padding/left", "/zeros/top", "/region/x", "/crop/width", "/tokens"] {
            let mut info = info.clone();
            *info.pointer_mut(path).unwrap() = json!(u32::MAX);
            assert_refused(rebuilt(&info, &item.bytes()), "do not fit");
        }
    }
}

#[every_host]
fn a_header_or_a_size_tells_the_tokens() {
    for recipe in small_recipes() {
        let (mut preprocessor, file) = (Preprocessor::new(recipe.clone()), png([150, 100, 3, 1]));
        let tokens = preprocessor.process(&file).unwrap().tokens();
        assert_eq!(preprocessor.prepare(&file, Draw::default()).unwrap().info().tokens, tokens);
        assert_eq!(recipe.tokens(Size { width: 150, height: 100 }), Ok(tokens));
    }
    // Six tiles and a thumbnail, each of 24 x 24 patches.
    let tiled = json!({"image_processor_type": "GotOcr2ImageProcessor", "crop_to_patches": true});
    assert_eq!(read(&tiled).unwrap().tokens(Size { width: 1500, height: 1000 }), Ok(7 * 576));
}

#[every_host]
fn fast_mode_keeps_every_shape_and_stays_close() {
    let (width, height) = (720, 540);
    let wave =
        |at: usize| ((at / 3 % width / 4 + at / 3 / width / 5 + at % 3 * 20) % 256) as u8 / 2 + 60;
    let (pixels, mut file) = (Vec::from_iter((0..width * height * 3).map(wave)), Vec::new());
    let encoder = jpeg_encoder::Encoder::new(&mut file, 90);
    encoder.encode(&pixels, width as u16, height as u16, jpeg_encoder::ColorType::Rgb).unwrap();
    let mut changed = 0;
    for recipe in small_recipes() {
        let [exact, fast] = [false, true]
            .map(|fast| Preprocessor::new(recipe.clone()).fast(fast).process(&file).unwrap());
        assert_eq!((exact.info(), exact.layout()), (fast.info(), fast.layout()));
        let errors = exact.pixels().iter().zip(fast.pixels()).map(|(a, b)| a.abs_diff(*b) as usize);
        assert!(errors.sum::<usize>() < exact.pixels().len(), "{recipe:?}");
        changed += usize::from(exact != fast);
    }
    assert!(changed > 35, "{changed}");
}

#[every_host]
fn any_picture_under_any_rule_gives_tensors_or_a_fault_and_never_a_panic() {
    let mut random = fastrand::Rng::with_seed(5);
    let saved = Vec::from_iter(small_recipes().iter().map(|recipe| json!(recipe)));
    let mut loaded = 0;
    for _ in 0..1500 {
        // One recipe, with a few rules of others.
        let mut json = saved[random.usize(..saved.len())].clone();
        for _ in 0..random.u8(..4) {
            let other = saved[random.usize(..saved.len())].as_object().unwrap();
            let (key, value) = other.iter().nth(random.usize(..other.len())).unwrap();
            json[key] = value.clone();
        }
        let Ok(recipe) = read(&json) else { continue };
        let [width, height] =
            [(); 2].map(|()| [1, 2, random.u32(1..30), random.u32(1..200)][random.usize(..4)]);
        let file = png([width, height, [1, 3, 4][random.usize(..3)], random.u32(1..9)]);
        if let Ok(item) = Preprocessor::new(recipe).fast(random.bool()).process(&file) {
            let tensors = item.tensors();
            assert!(
                tensors.iter().map(|(_, a)| a.shape()).eq(item.layout().iter().map(|t| &t.shape))
            );
            loaded += 1;
        }
    }
    assert!(loaded > 800, "{loaded}");
}
