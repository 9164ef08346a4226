//! This decoder against the general one, zune-jpeg, which shares no code with it.

mod writer;

#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as test;
use writer::{Picture, Scan, Shape};

use super::{Irregular, Quick, Scratch};
use crate::Limits;
use crate::patch::decode::decoder::Decoder;
use crate::patch::decode::jpeg::markers::Start;
use crate::patch::decode::jpeg::open;
use crate::patch::simd::on_each_instruction_set;

fn ours(file: &[u8], shrink: usize, scratch: &mut Scratch) -> Result<Vec<u8>, Irregular> {
    Quick::new(&Start::read(file).map_err(|_| Irregular)?)?.into_pixels(shrink, scratch)
}

fn general(file: &[u8]) -> Vec<u8> {
    let mut pixels = Vec::new();
    let decoder = Box::new(open(file, &Limits::default()).unwrap().1);
    decoder.decode(&mut Default::default(), &mut |row| pixels.extend_from_slice(row)).unwrap();
    pixels
}

fn random_shape(rng: &mut fastrand::Rng) -> Shape {
    let luma = [(1, 1), (2, 1), (1, 2), (2, 2)][rng.usize(..4)];
    Shape {
        width: if rng.u8(..5) == 0 { rng.usize(250..300) } else { rng.usize(5..70) },
        height: rng.usize(1..60),
        sampling: if rng.u8(..5) == 0 { vec![(1, 1)] } else { vec![luma, (1, 1), (1, 1)] },
        restart_interval: if rng.bool() { 0 } else { rng.usize(1..20) },
    }
}

/// Scans that cut each component into two bands, and send up to three bits of each separately.
fn random_scans(components: usize, rng: &mut fastrand::Rng) -> Vec<Scan> {
    let all: Vec<usize> = (0..components).collect();
    let dc = if rng.bool() { vec![all.clone()] } else { all.iter().map(|&c| vec![c]).collect() };
    let mut bands: Vec<_> = dc.into_iter().map(|members| (members, 0, 0)).collect();
    for c in all {
        let cut = rng.usize(1..63);
        bands.extend([(vec![c], 1, cut), (vec![c], cut + 1, 63)]);
    }
    let mut scans = Vec::new();
    for (members, first, last) in bands {
        let top = rng.u8(..3);
        scans.extend(
            (0..=top).rev().map(|low| {
                (members.clone(), first, last, if low == top { 0 } else { low + 1 }, low)
            }),
        );
    }
    scans
}

#[test]
fn baseline_and_progressive_files_give_the_general_decoders_pixels() {
    let (mut rng, mut scratch) = (fastrand::Rng::with_seed(6), Scratch::default());
    for _ in 0..200 {
        let shape = random_shape(&mut rng);
        let picture = Picture::random(&shape, &mut rng);
        let expected = Ok(general(&picture.baseline()));
        let scans = random_scans(shape.sampling.len(), &mut rng);
        for file in [picture.baseline(), picture.write(0xC2, &scans)] {
            let results = on_each_instruction_set(|| ours(&file, 1, &mut scratch));
            assert!(results.iter().all(|result| *result == expected), "{shape:?} {scans:?}");
        }
    }
}

#[test]
fn a_shrunk_picture_is_the_same_everywhere_and_close_to_the_means_of_the_full_one() {
    use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
    let (width, height, mut scratch) = (128, 48, Scratch::default());
    let wave = |i: usize| {
        (128.0 + 100.0 * ((i / 3 % width + i % 3 * (i / 3 / width)) as f32 / 20.0).sin()) as u8
    };
    let pixels: Vec<u8> = (0..3 * width * height).map(wave).collect();
    for sampling in
        [SamplingFactor::F_1_1, SamplingFactor::F_2_1, SamplingFactor::F_1_2, SamplingFactor::F_2_2]
    {
        let mut file = Vec::new();
        let mut encoder = Encoder::new(&mut file, 95);
        encoder.set_sampling_factor(sampling);
        encoder.encode(&pixels, width as u16, height as u16, ColorType::Rgb).unwrap();
        let pixels = general(&file);
        for shrink in [2, 4, 8] {
            let [plain, native, widest] =
                on_each_instruction_set(|| ours(&file, shrink, &mut scratch).unwrap());
            assert!(plain == native && plain == widest);
            assert!(plain.len() == pixels.len() / shrink / shrink);
            let gap = |(i, &value): (usize, &u8)| {
                let (x, y) = (i / 3 % (width / shrink) * shrink, i / 3 / (width / shrink) * shrink);
                let block = (0..shrink * shrink)
                    .map(|j| pixels[3 * ((y + j / shrink) * width + x + j % shrink) + i % 3]);
                (block.map(usize::from).sum::<usize>() / shrink / shrink).abs_diff(value.into())
            };
            let mean_gap =
                plain.iter().enumerate().map(gap).sum::<usize>() as f64 / plain.len() as f64;
            // Chroma that is halved along one axis alone stays twice as coarse as the luma.
            let lopsided = matches!(sampling, SamplingFactor::F_2_1 | SamplingFactor::F_1_2);
            let cell = if lopsided { 2 * shrink } else { shrink };
            assert!(mean_gap < 1.0 + cell as f64 / 2.0, "{sampling:?} at 1/{shrink}: {mean_gap}");
        }
    }
}

#[test]
fn a_file_cut_anywhere_is_irregular_and_leaves_nothing_behind_for_the_next() {
    let (mut rng, mut scratch) = (fastrand::Rng::with_seed(7), Scratch::default());
    for _ in 0..30 {
        let shape = random_shape(&mut rng);
        let picture = Picture::random(&shape, &mut rng);
        for file in
            [picture.baseline(), picture.write(0xC2, &random_scans(shape.sampling.len(), &mut rng))]
        {
            let whole = ours(&file, 1, &mut scratch).unwrap();
            for end in (0..10).map(|_| rng.usize(..file.len() - 4)) {
                assert_eq!(
                    ours(&[&file[..end], &[0xFF, 0xD9]].concat(), 1, &mut scratch),
                    Err(Irregular)
                );
                assert_eq!(ours(&file[..end], 1, &mut scratch), Err(Irregular));
            }
            // A download that stopped in a file of its full size leaves zeros, which are valid codes.
            let unfinished = [&file[..file.len() - 5], &[0; 4096]].concat();
            assert_eq!(ours(&unfinished, 1, &mut scratch), Err(Irregular));
            assert!(ours(&file, 1, &mut scratch) == Ok(whole));
        }
    }
}

#[test]
fn damaged_data_gives_the_same_result_on_each_instruction_set() {
    let (mut rng, mut scratch) = (fastrand::Rng::with_seed(8), Scratch::default());
    for _ in 0..300 {
        let shape = random_shape(&mut rng);
        let picture = Picture::random(&shape, &mut rng);
        let scans = random_scans(shape.sampling.len(), &mut rng);
        let mut file = if rng.bool() { picture.baseline() } else { picture.write(0xC2, &scans) };
        // Past the frame header, so that the picture stays small.
        let at = rng.usize(100..file.len());
        file[at] = rng.u8(..);
        let shrink = 1 << rng.u8(..4);
        let [plain, native, widest] = on_each_instruction_set(|| ours(&file, shrink, &mut scratch));
        assert!(plain == native && plain == widest, "{shape:?}");
    }
}
