//! Pictures that are decoded already, or by the caller.

#[path = "../../examples/heic.rs"]
#[expect(dead_code, reason = "the example's main")]
mod heic;

use std::sync::Arc;

use fastrand::Rng;
use patchfeed::{CustomDecoder, Description, Fault, Kind, Limits, Pixels, Stage};

use crate::write::{Tiff, png};
use crate::{Picture, every_host, load, pixels, preprocessor, rare};

fn process(pixels: Pixels<'_>) -> Result<Vec<u8>, Fault> {
    preprocessor(Limits::default()).process_pixels(pixels).map(|item| item.pixels().to_vec())
}

#[every_host]
fn pixels_with_any_stride_give_what_their_png_gives() {
    let rng = &mut Rng::with_seed(1);
    for channels in 1..=4 {
        let picture = Picture::noise(rng, (13, 7), channels, 8);
        let (bytes, row) = (picture.bytes(), 13 * channels);
        let expected = pixels(&png(&picture, false, &[], &[]));
        assert_eq!(process(Pixels::new(&bytes, 13, 7, channels)).unwrap(), expected);
        let padded = Vec::from_iter(bytes.chunks(row)).join([9; 5].as_slice());
        assert_eq!(
            process(Pixels::new(&padded, 13, 7, channels).stride(row + 5)).unwrap(),
            expected
        );
        let floats = Vec::from_iter(bytes.iter().map(|&byte| f32::from(byte) / 255.0));
        assert_eq!(process(Pixels::from_f32(floats, 13, 7, channels)).unwrap(), expected);

        for deep in [Picture::noise(rng, (13, 7), channels, 16), Picture { bits: 16, ..picture }] {
            let got = process(Pixels::from_u16(&deep.samples, 13, 7, channels)).unwrap();
            assert_eq!(got, pixels(&png(&deep, false, &[], &[])));
        }
    }
}

#[every_host]
fn planar_turned_and_reversed_pixels_give_what_their_png_gives() {
    let (rng, (width, height)) = (&mut Rng::with_seed(2), (67, 5));
    for channels in 1..=4 {
        let picture = Picture::noise(rng, (width, height), channels, 8);
        let [w, h, c] = [width, height, channels].map(|count| count as isize);
        for steps in [[w, 1, w * h], [c, h * c, 1], [w * c, c, -1], [-4 * w, 4, 1], [w, -1, -w * h]]
        {
            let reaches = [(h - 1) * steps[0], (w - 1) * steps[1], (c - 1) * steps[2]];
            let first: isize = reaches.iter().map(|reach| -reach.min(&0)).sum();
            let mut data = vec![0; 1 + reaches.iter().map(|it| it.unsigned_abs()).sum::<usize>()];
            for (at, byte) in (0..).zip(picture.bytes()) {
                let offset = at / c / w * steps[0] + at / c % w * steps[1] + at % c * steps[2];
                data[(first + offset) as usize] = byte;
            }
            let of = |data| Pixels::new(data, width as u32, height as u32, channels).steps(steps);
            assert_eq!(process(of(&data[..])).unwrap(), pixels(&png(&picture, false, &[], &[])));
            assert_eq!(process(of(&data[1..])).unwrap_err().kind, Kind::CutShort);
        }
    }
}

#[every_host]
fn pixels_that_do_not_match_their_sizes_are_refused() {
    let kind = |pixels| process(pixels).unwrap_err().kind;
    let bytes = [0; 24].as_slice();
    assert_eq!(kind(Pixels::new(bytes, 3, 3, 3)), Kind::CutShort);
    assert_eq!(kind(Pixels::new(bytes, 2, 2, 3)), Kind::Damaged);
    assert_eq!(kind(Pixels::new(bytes, 4, 2, 3).stride(11)), Kind::Damaged);
    assert_eq!(kind(Pixels::new(bytes, 4, 2, 3).stride(usize::MAX)), Kind::CutShort);
    assert_eq!(kind(Pixels::new(bytes, 2, 2, 6)), Kind::Unsupported);
    assert_eq!(kind(Pixels::new(bytes, 0, 2, 3)), Kind::Damaged);
}

#[cfg(feature = "image")]
#[every_host]
fn a_dynamic_image_of_any_depth_is_its_pixels() {
    let bytes = Picture::waves((13, 7), 3).bytes();
    let image = image::DynamicImage::from(image::RgbImage::from_raw(13, 7, bytes.clone()).unwrap());
    for image in [image.to_rgba16().into(), image.to_rgb32f().into(), image] {
        let item = preprocessor(Limits::default()).process_pixels(&image).unwrap();
        assert_eq!(item.to_image().into_raw(), bytes);
        assert_eq!(process(image.into()).unwrap(), bytes);
    }
}

#[every_host]
fn the_examples_decoder_adds_heic_and_leaves_other_files_alone() {
    let (_, file, _) = rare::group("heic").remove(0);
    assert_eq!(load(&file).err().unwrap().kind, Kind::Unsupported);
    let options =
        heic_rs::DecodeOptions { layout: heic_rs::PixelLayout::Rgb8, ..Default::default() };
    let decoded = heic_rs::decode(&file, &options).unwrap().data;
    let mut preprocessor = preprocessor(Limits::default()).decoder(Arc::new(heic::Heic));
    let item = preprocessor.process(&file).unwrap();
    assert!(item.info().format == "heic" && item.pixels() == decoded);
    let other = png(&Picture::waves((3, 3), 3), false, &[], &[]);
    assert_eq!(preprocessor.process(&other).unwrap().info().format, "png");
}

/// Takes any file for rows of 5 x 3 grey pixels, turned a quarter.
struct Turned;

impl CustomDecoder for Turned {
    fn describe(&self, _: &[u8]) -> Result<Option<Description>, Fault> {
        let mut description = Description::new("turned", 5, 3, 1);
        description.orientation = 6;
        Ok(Some(description))
    }

    fn decode(&self, file: &[u8]) -> Result<Vec<u8>, Fault> {
        Ok(file.to_vec())
    }
}

#[every_host]
fn a_callers_decoder_is_held_to_its_description_and_to_the_limits() {
    let with = |max_pixels, file: &[u8]| {
        let mut limits = Limits::default();
        limits.max_pixels = max_pixels;
        preprocessor(limits).decoder(Arc::new(Turned)).process(file)
    };
    let picture = Picture::waves((5, 3), 1);
    let same = Tiff { tags: vec![(274, vec![6])], ..Tiff::default() }.write(&picture, 1);
    assert_eq!(with(15, &picture.bytes()).unwrap().pixels(), pixels(&same));
    assert_eq!(with(14, &picture.bytes()).err().unwrap().stage, Stage::Limits);
    assert!(with(15, &[0; 14]).err().unwrap().message.contains("gave 14 bytes"));
}

#[cfg(feature = "threads")]
#[test]
fn a_pool_takes_pixels_and_the_callers_decoder() {
    use patchfeed::{Images, InMemory, Pool};
    let pool = Pool::builder()
        .build(Images::new(crate::recipe()).decoder(Arc::new(Turned)).in_memory())
        .unwrap();
    let frame = |name, len| InMemory::pixels(name, Pixels::new(vec![7; len], 5, 3, 1));
    let results =
        pool.load([frame("whole", 15), frame("short", 14), InMemory::new("file", [7; 15])]);
    assert_eq!(results[0].as_ref().unwrap().pixels(), [7; 45]);
    assert_eq!(results[1].as_ref().unwrap_err().key, "short");
    assert_eq!(results[2].as_ref().unwrap().info().format, "turned");
}

#[cfg(all(feature = "web", target_arch = "wasm32"))]
#[every_host]
fn a_browsers_pictures_are_their_pixels() {
    use wasm_bindgen::{Clamped, JsCast};
    use web_sys::{ImageData, OffscreenCanvas, OffscreenCanvasRenderingContext2d, VideoFrame};

    // Node has no canvas.
    let Ok(canvas) = OffscreenCanvas::new(13, 7) else { return };
    let rgb = Picture::waves((13, 7), 3).bytes();
    let rgba = Vec::from_iter(rgb.chunks(3).flat_map(|pixel| [pixel[0], pixel[1], pixel[2], 255]));
    let data = ImageData::new_with_u8_clamped_array(Clamped(&rgba), 13).unwrap();
    let context: OffscreenCanvasRenderingContext2d =
        canvas.get_context("2d").unwrap().unwrap().unchecked_into();
    context.put_image_data(&data, 0 as _, 0 as _).unwrap();
    let from_canvas = Pixels::try_from(&canvas).unwrap();
    let bitmap = canvas.transfer_to_image_bitmap().unwrap();
    let construct = js_sys::Function::new_with_args(
        "bitmap",
        "return new VideoFrame(bitmap, { timestamp: 0 })",
    );
    let frame: VideoFrame = construct.call1(&bitmap, &bitmap).unwrap().unchecked_into();
    for pixels in [
        Pixels::from(&data),
        from_canvas,
        (&bitmap).try_into().unwrap(),
        (&frame).try_into().unwrap(),
    ] {
        assert_eq!(process(pixels).unwrap(), rgb);
    }
    frame.close();
    bitmap.close();
    assert_eq!(Pixels::try_from(&bitmap).err().unwrap().stage, Stage::Read);
}
