//! What is white in pictures of more than 8 bits.

use fastrand::Rng;
use patchfeed::{Kind, Preprocessor};

use crate::tiff::any_layout;
use crate::write::{Tiff, chunk, png};
use crate::{Picture, blend, every_host, load, pixels, recipe};

const SIZE: (usize, usize) = (40, 25);
const FLOATS: [(u32, u32); 2] = [(3, 32), (3, 64)];
const WIDE_INTEGERS: [(u32, u32); 6] = [(1, 16), (2, 16), (1, 32), (2, 32), (1, 64), (2, 64)];

/// A thousand bytes from 123 to 210.
fn greys() -> Vec<u8> {
    Picture::waves(SIZE, 1).bytes()
}

fn scaled(by: f64, plus: f64) -> Vec<f64> {
    greys().into_iter().map(|grey| f64::from(grey) * by + plus).collect()
}

fn rgb(greys: &[u8]) -> Vec<u8> {
    greys.iter().flat_map(|&grey| [grey; 3]).collect()
}

/// One strip of grey, and perhaps alpha, in a sample format and depth.
fn tiff((format, bits): (u32, u32), samples: &[f64]) -> Vec<u8> {
    let bytes = |&sample: &f64| match (format, bits) {
        (3, 16) => half::f16::from_f64(sample).to_le_bytes().to_vec(),
        (3, 32) => (sample as f32).to_le_bytes().to_vec(),
        (3, _) => sample.to_le_bytes().to_vec(),
        _ => (sample as i64).to_le_bytes()[..bits as usize / 8].to_vec(),
    };
    let tags = vec![(339, vec![format]), (278, vec![25]), (338, vec![2])];
    let shape = [40, 25, samples.len() as u32 / 1000, bits];
    Tiff { tags, ..Tiff::default() }.file(shape, 1, &[samples.iter().flat_map(bytes).collect()])
}

/// The same 16-bit samples as PNGs, and as TIFFs in several layouts.
fn files(samples: &[f64]) -> Vec<Vec<u8>> {
    let (rng, channels) = (&mut Rng::with_seed(1), samples.len() / 1000);
    let samples = samples.iter().map(|&sample| sample as u16).collect();
    let picture = Picture { width: SIZE.0, height: SIZE.1, channels, bits: 16, samples };
    let tiffs = (0..12).map(|_| any_layout(rng, 16).write(&picture, 1 + u32::from(channels > 2)));
    [false, true]
        .map(|interlaced| png(&picture, interlaced, &[], &[]))
        .into_iter()
        .chain(tiffs)
        .collect()
}

#[track_caller]
fn assert_asks_for_a_range(file: &[u8]) {
    let fault = load(file).expect_err("nothing says what is white");
    assert!(fault.kind == Kind::Mismatch && fault.message.contains("sample_range"), "{fault}");
}

#[every_host]
fn bytes_kept_in_wider_samples_are_unchanged() {
    let samples = scaled(1.0, 0.0);
    let others = FLOATS.into_iter().chain(WIDE_INTEGERS).chain([(3, 16)]);
    for file in files(&samples).into_iter().chain(others.map(|form| tiff(form, &samples))) {
        assert_eq!(pixels(&file), rgb(&greys()));
    }
}

#[every_host]
fn a_few_outliers_are_clipped_wherever_they_lie() {
    for at in [0, 333, 990] {
        let mut expected = greys();
        let mut with = |mut samples: Vec<f64>, outlier: f64, shown: u8| {
            samples[at..at + 10].fill(outlier);
            expected[at..at + 10].fill(shown);
            (samples, rgb(&expected))
        };
        let (samples, shown) = with(scaled(1.0, 0.0), 65535.0, 255);
        assert!(files(&samples).iter().all(|file| pixels(file) == shown));
        for by in [1.0 / 255.0, 1.0, 257.0] {
            for (outlier, byte) in [(1e9, 255), (-9999.0, 0), (f64::NAN, 0), (f64::INFINITY, 255)] {
                let (samples, shown) = with(scaled(by, 0.0), outlier, byte);
                assert!(
                    FLOATS.iter().all(|&form| pixels(&tiff(form, &samples)) == shown),
                    "{by} {outlier}"
                );
            }
        }
        let (samples, shown) = with(scaled(1.0, 0.0), -32768.0, 0);
        assert_eq!(pixels(&tiff((2, 16), &samples)), shown);
    }
}

#[every_host]
fn a_small_object_on_an_empty_ground_is_not_taken_for_outliers() {
    let (mut samples, mut expected) = (vec![0.0; 1000], vec![0; 1000]);
    samples[500..505].fill(100.0 * 257.0);
    expected[500..505].fill(100);
    assert!(files(&samples).iter().all(|file| pixels(file) == rgb(&expected)));
}

#[every_host]
fn samples_that_do_not_say_what_is_white_are_refused() {
    let mut twelve_bits = scaled(16.0, 0.0);
    files(&twelve_bits).iter().for_each(|file| assert_asks_for_a_range(file));
    twelve_bits[0] = 65535.0;
    files(&twelve_bits).iter().for_each(|file| assert_asks_for_a_range(file));
    for form in FLOATS.into_iter().chain(WIDE_INTEGERS) {
        assert_asks_for_a_range(&tiff(form, &twelve_bits));
    }
    assert_asks_for_a_range(&tiff((2, 16), &scaled(12.0, -1000.0)));
    assert_asks_for_a_range(&tiff((2, 8), &scaled(1.0, -170.0)));
    assert_asks_for_a_range(&tiff((1, 32), &scaled(1e6, 0.0)));
    assert_asks_for_a_range(&tiff((3, 32), &scaled(1.0 / 128.0, -1.3)));
    assert_asks_for_a_range(&tiff((3, 32), &scaled(1.0 / 128.0, 0.0)));
}

#[every_host]
fn the_recipes_range_sets_black_and_white_of_deep_pictures_alone() {
    let recipe = recipe().with(|rules| rules.sample_range = Some([1000.0, 1000.0 + 12.0 * 255.0]));
    let mut preprocessor = Preprocessor::new(recipe.unwrap());
    let samples = scaled(12.0, 1000.0);
    let mut all = files(&samples);
    all.extend(FLOATS.into_iter().chain(WIDE_INTEGERS).map(|form| tiff(form, &samples)));
    let words = samples.iter().map(|&sample| sample as u16).collect();
    all.push(
        Tiff::default().write(&Picture { bits: 12, samples: words, ..Picture::waves(SIZE, 1) }, 1),
    );
    all.push(png(&Picture::waves(SIZE, 1), false, &[], &[]));
    for file in all {
        assert_eq!(preprocessor.process(&file).unwrap().pixels(), rgb(&greys()));
    }
}

#[every_host]
fn alpha_has_a_range_of_its_own() {
    let alpha = |at: usize| [255, 102, 0][at % 3];
    let shown = greys().into_iter().enumerate().flat_map(|(at, grey)| blend([grey; 3], alpha(at)));
    let expected = Vec::from_iter(shown);
    let with_alpha = |by: f64| {
        let pixels = scaled(1.0, 0.0).into_iter().enumerate();
        Vec::from_iter(pixels.flat_map(|(at, grey)| [grey, f64::from(alpha(at)) * by]))
    };
    for by in [1.0, 257.0] {
        assert!(files(&with_alpha(by)).iter().all(|file| pixels(file) == expected));
    }
    assert_eq!(pixels(&tiff((3, 32), &with_alpha(1.0 / 255.0))), expected);

    let mask = Picture { bits: 16, ..Picture::waves(SIZE, 1) };
    let keyed = png(&mask, false, &chunk(b"tRNS", &[0, 210]), &[]);
    assert_eq!(
        pixels(&keyed),
        mask.expect(|grey| [if grey == [210] { 0 } else { grey[0] as u8 }; 3])
    );
}

#[every_host]
fn sixteen_bit_colour_keeps_its_high_byte_unless_that_leaves_nothing() {
    let colours = Picture::waves(SIZE, 3).bytes();
    let times = |by: f64| Vec::from_iter(colours.iter().map(|&sample| f64::from(sample) * by));
    let dark = Vec::from_iter(colours.iter().map(|sample| sample / 16));
    assert!(files(&times(16.0)).iter().all(|file| pixels(file) == dark));
    assert!(files(&times(1.0)).iter().all(|file| pixels(file) == colours));
}

#[every_host]
fn a_deep_tiff_without_a_photometric_tag_is_not_inverted() {
    for form in FLOATS.into_iter().chain(WIDE_INTEGERS) {
        let mut file = tiff(form, &scaled(1.0, 0.0));
        let entry = file.windows(4).rposition(|entry| entry == [6, 1, 3, 0]).unwrap();
        // Tag 262 becomes 263, which is not read.
        file[entry] += 1;
        assert_eq!(pixels(&file), rgb(&greys()));
    }
}
