//! The work that a picture is spared, or that is done elsewhere, changes no byte.

use fastrand::Rng;
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use patchfeed::{Draw, Pixels, Preprocessor, RandomCrop, Recipe};

use crate::write::png;
use crate::{Picture, every_host, pixels};

const SAMPLINGS: [SamplingFactor; 4] =
    [SamplingFactor::F_1_1, SamplingFactor::F_2_1, SamplingFactor::F_1_2, SamplingFactor::F_2_2];

/// Of noise, so that a wrong neighbour shows.
fn noisy(
    rng: &mut Rng,
    (width, height): (u16, u16),
    sampling: SamplingFactor,
    progressive: bool,
) -> Vec<u8> {
    let samples =
        Vec::from_iter((0..3 * usize::from(width) * usize::from(height)).map(|_| rng.u8(..)));
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, 60);
    encoder.set_sampling_factor(sampling);
    encoder.set_progressive(progressive);
    encoder.encode(&samples, width, height, ColorType::Rgb).unwrap();
    file
}

fn cropping() -> Recipe {
    let config = r#"{"image_processor_type": "ViTImageProcessor", "size": 24}"#;
    let crop = RandomCrop { scale: [0.01, 1.0], ..RandomCrop::default() };
    Recipe::from_json(config).unwrap().with(|rules| rules.random_crop = Some(crop)).unwrap()
}

#[every_host]
fn a_crop_of_a_file_is_that_of_its_pixels_and_owes_nothing_to_the_picture_before() {
    let rng = &mut Rng::with_seed(1);
    let [mut exact, mut fast] = [false, true].map(|fast| Preprocessor::new(cropping()).fast(fast));
    for (sampling, progressive) in SAMPLINGS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let size = (rng.u16(280..420), rng.u16(60..130));
        let file = noisy(rng, size, sampling, progressive);
        let whole = pixels(&file);
        for index in 0..25 {
            let draw = Draw { seed: rng.u64(..1 << 50), epoch: 0, index };
            let decoded = Pixels::new(&whole[..], size.0.into(), size.1.into(), 3);
            let mut fresh = Preprocessor::new(cropping());
            let expected = fresh.prepare_decoded(decoded, draw).unwrap().run().unwrap();
            assert_eq!(exact.process_with(&file, draw).unwrap().pixels(), expected.pixels());
            let expected = Preprocessor::new(cropping()).fast(true).process_with(&file, draw);
            assert_eq!(
                fast.process_with(&file, draw).unwrap().pixels(),
                expected.unwrap().pixels()
            );
        }
    }
}

#[every_host]
fn a_file_that_is_cut_below_its_crop_still_fails() {
    let file = noisy(&mut Rng::with_seed(2), (230, 900), SamplingFactor::F_2_2, false);
    let mut clip = Preprocessor::new(Recipe::named("clip").unwrap());
    assert!(clip.process(&file).is_ok());
    for end in [&b""[..], b"\xff\xd9"] {
        assert!(clip.process(&[&file[..file.len() * 9 / 10], end].concat()).is_err());
    }
}

#[test]
fn a_second_thread_gives_the_same_bytes_and_the_same_failures() {
    let rng = &mut Rng::with_seed(3);
    for progressive in [false, true] {
        let file = noisy(rng, (1203, 901), SamplingFactor::F_2_2, progressive);
        let cut = [&file[..file.len() / 2], b"\xff\xd9"].concat();
        for (recipe, fast) in [(Recipe::jtp3(), false), (Recipe::jtp3(), true), (cropping(), false)]
        {
            let mut preprocessor = Preprocessor::new(recipe).fast(fast);
            for (file, loads) in [(&cut, false), (&file, true)] {
                let [alone, helped] = [false, true].map(|helped| {
                    let prepared = preprocessor.prepare(file, Draw::default()).unwrap();
                    prepared.with_second_thread(helped).run()
                });
                assert!(alone == helped && alone.is_ok() == loads);
            }
        }
    }
}

#[test]
fn a_second_thread_changes_nothing_of_a_png() {
    let mut preprocessor = Preprocessor::new(Recipe::jtp3());
    for interlaced in [false, true] {
        let file = png(&Picture::waves((1203, 901), 3), interlaced, &[], &[]);
        for (file, loads) in [(&file[..file.len() / 2], false), (&file, true)] {
            let [alone, helped] = [false, true].map(|helped| {
                preprocessor
                    .prepare(file, Draw::default())
                    .unwrap()
                    .with_second_thread(helped)
                    .run()
            });
            assert!(alone == helped && alone.is_ok() == loads);
        }
    }
}
