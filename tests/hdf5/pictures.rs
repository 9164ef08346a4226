//! A picture in HDF5 gives the patches that it gives outside.

use hdf5::types::{FixedAscii, VarLenArray};
use patchfeed::hdf5::{Key, Pictures};
use patchfeed::{Images, Limits, Pool, Preprocessor, Recipe, Stage};

use crate::files::{Fixture, assert_says, put};

const WIDTH: usize = 53;
const HEIGHT: usize = 40;

fn pixels(seed: u64, channels: usize) -> Vec<u8> {
    let mut pixels = vec![0; WIDTH * HEIGHT * channels];
    fastrand::Rng::with_seed(seed).fill(&mut pixels);
    pixels
}

fn png(seed: u64, channels: usize) -> Vec<u8> {
    use png::ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, WIDTH as u32, HEIGHT as u32);
    encoder.set_color([Grayscale, GrayscaleAlpha, Rgb, Rgba][channels - 1]);
    encoder.write_header().unwrap().write_image_data(&pixels(seed, channels)).unwrap();
    bytes
}

fn expected(seed: u64, channels: usize) -> Vec<u8> {
    Preprocessor::new(Recipe::jtp3()).process(&png(seed, channels)).unwrap().pixels().to_vec()
}

fn pool(fixture: &Fixture, limits: Limits) -> Pool<Pictures> {
    let images = Images::new(Recipe::jtp3()).limits(limits);
    Pool::builder().workers(2).build(Pictures::new(fixture.open(), images)).unwrap()
}

#[test]
fn a_stack_of_any_channel_count_equals_the_same_pictures_as_files() {
    for shape in [&[][..], &[1], &[2], &[3], &[4]].map(|last| [&[5, HEIGHT, WIDTH], last].concat())
    {
        let channels = shape.get(3).copied().unwrap_or(1);
        let fixture = Fixture::new(|file| {
            let chunk = [3, 16, 16, 1][..shape.len()].to_vec();
            let stack = file.new_dataset::<u8>().shape(&shape).chunk(chunk).deflate(1);
            let data: Vec<u8> = (0..5).flat_map(|seed| pixels(seed, channels)).collect();
            stack.create("stack").unwrap().write_raw(&data).unwrap();
        });
        assert_eq!(fixture.open().count_pictures("stack"), Ok(5));
        let items =
            pool(&fixture, Limits::default()).load((0..5).map(|row| Key::row("stack", row)));
        for (seed, item) in (0..).zip(items) {
            assert!(item.unwrap().pixels() == expected(seed, channels), "{shape:?}, row {seed}");
        }
    }
}

#[test]
fn encoded_pictures_load_from_lists_padded_rows_strings_and_whole_datasets() {
    const PADDED: usize = 8000;
    let mut padded = png(1, 3);
    padded.resize(PADDED, 0);
    let fixture = Fixture::new(|file| {
        put(file, "lists", &[VarLenArray::from_slice(&png(1, 3))]);
        put(file, "whole", &png(1, 3));
        file.new_dataset::<u8>()
            .shape([1, PADDED])
            .create("padded")
            .unwrap()
            .write_raw(&padded)
            .unwrap();
        let strings = file.new_dataset::<FixedAscii<PADDED>>().shape(1).chunk(1).shuffle();
        // Shuffling a chunk of one element changes nothing.
        crate::files::write_first_chunk(&strings.create("strings").unwrap(), &padded);
    });
    let rows = ["lists", "padded", "strings"].map(|name| Key::row(name, 0));
    assert!(rows.iter().all(|key| fixture.open().count_pictures(key.name()) == Ok(1)));
    for item in pool(&fixture, Limits::default()).load(rows.into_iter().chain(["whole".into()])) {
        assert!(item.unwrap().pixels() == expected(1, 3));
    }
}

#[test]
fn a_bad_row_fails_alone_under_its_key() {
    let rows = [&png(1, 3)[..100], &[], &png(2, 3)].map(VarLenArray::from_slice);
    let fixture = Fixture::new(|file| drop(put(file, "x", &rows)));
    let items = pool(&fixture, Limits::default()).load((0..3).map(|row| Key::row("x", row)));
    assert_says(items[0].as_ref().err().unwrap(), "test.h5::x[0]: decode");
    assert_says(items[1].as_ref().err().unwrap(), "test.h5::x[1]: ");
    assert!(items[2].as_ref().unwrap().pixels() == expected(2, 3));
}

#[test]
fn the_image_limits_apply_to_what_a_row_declares() {
    let fixture = Fixture::new(|file| {
        file.new_dataset::<u8>()
            .shape([1, 900_000, 900_000, 3])
            .chunk([1, 8, 8, 3])
            .create("vast")
            .unwrap();
        put(file, "long", &[VarLenArray::from_slice(&png(1, 3))]);
    });
    let mut limits = Limits::default();
    limits.max_file_bytes = 100;
    let items = pool(&fixture, limits).load([Key::row("vast", 0), Key::row("long", 0)]);
    assert_says(items[0].as_ref().err().unwrap(), "max_pixels");
    assert_says(items[1].as_ref().err().unwrap(), "max_file_bytes");
}

#[test]
fn a_dataset_that_is_not_pictures_is_refused_as_a_whole() {
    let fixture = Fixture::new(|file| {
        file.new_dataset::<f32>().shape([2, 8, 8, 3]).create("floats").unwrap();
        file.new_dataset::<u8>().shape([2, 3, 8, 8]).create("channels_first").unwrap();
        file.new_dataset::<u8>().shape([8, 8, 3]).create("one_picture").unwrap();
        file.new_dataset::<u8>().shape([8]).create("labels").unwrap();
        file.new_dataset::<u8>()
            .shape([1_usize << 40, 8, 8])
            .chunk([1, 8, 8])
            .create("endless")
            .unwrap();
    });
    for name in ["floats", "channels_first", "one_picture", "labels"] {
        assert_says(fixture.open().count_pictures(name).unwrap_err(), "(N, H, W, C)");
    }
    assert_eq!(fixture.open().count_pictures("endless").unwrap_err().stage, Stage::Limits);
}
