use fastrand::Rng;

use crate::write::webp;
use crate::{Picture, blend, every_host, pillow, pixels, refusal, sizes};

fn riff(chunks: &[(&[u8; 4], &[u8])]) -> Vec<u8> {
    let chunk = |&(name, body): &(&[u8; 4], &[u8])| {
        [name, &(body.len() as u32).to_le_bytes(), body, &[0][..body.len() % 2]].concat()
    };
    chunk(&(b"RIFF", &[b"WEBP".to_vec(), chunks.iter().flat_map(chunk).collect()].concat()))
}

#[every_host]
fn lossless_pictures_give_their_samples() {
    let rng = &mut Rng::with_seed(1);
    for channels in [3, 4] {
        for size in sizes(rng) {
            let picture = Picture::noise(rng, size, channels, 8);
            assert_eq!(
                pixels(&webp(&picture, |_| {})),
                picture.expect(|pixel| picture.shown(pixel))
            );
        }
    }
}

/// A lossless stream of noise under the first three transforms, with every way to predict.
fn transformed_noise(rng: &mut Rng, (width, height): (usize, usize)) -> Vec<u8> {
    // Values, each with its number of bits.
    let mut fields = vec![(0x2F, 8), (width - 1, 14), (height - 1, 14), (1, 4)];
    let mut picture = |heading: &[(usize, usize)], pixels: usize, greens: u8| {
        fields.extend(heading);
        // Every byte has a code of eight bits, and distances have one symbol.
        fields
            .extend([(0, 1), (8, 4), (0, 30), (0, 3), (1, 3), (1, 1), (3, 3), (254, 8)].repeat(4));
        fields.push((1, 4));
        let samples =
            (0..4 * pixels).map(|at| if at % 4 == 0 { rng.u8(..=greens) } else { rng.u8(..) });
        fields.extend(samples.map(|sample| (sample.reverse_bits().into(), 8)));
    };
    let squares = width.div_ceil(4) * height.div_ceil(4);
    picture(&[(1, 1), (2, 2), (1, 1), (0, 2), (0, 4)], squares, 13);
    picture(&[(1, 1), (1, 2), (0, 4)], squares, 255);
    picture(&[(0, 3)], width * height, 255);
    let bits =
        fields.iter().flat_map(|&(value, len)| (0..len).map(move |bit| (value >> bit & 1) as u8));
    Vec::from_iter(bits)
        .chunks(8)
        .map(|bits| bits.iter().rfold(0, |byte, bit| 2 * byte + bit))
        .collect()
}

#[every_host]
fn each_lossless_transform_gives_what_image_webp_gives() {
    let rng = &mut Rng::with_seed(3);
    for (width, height) in [(1, 9), (9, 1), (64, 40), (37, 35)] {
        let file = riff(&[(b"VP8L", &transformed_noise(rng, (width, height)))]);
        let mut rgba = vec![[0; 4]; width * height];
        let mut decoder = image_webp::WebPDecoder::new(std::io::Cursor::new(&file)).unwrap();
        decoder.read_image(rgba.as_flattened_mut()).unwrap();
        assert_eq!(
            pixels(&file),
            Vec::from_iter(rgba.iter().flat_map(|&[rgb @ .., a]| blend(rgb, a)))
        );
    }
}

#[every_host]
fn lossy_and_animated_pictures_give_pillows_pixels() {
    pillow::check("webp");
}

#[every_host]
fn each_alpha_filter_is_undone() {
    let opaque = pillow::file("webp: size (16, 16)");
    let alpha = Picture::noise(&mut Rng::with_seed(2), (16, 16), 1, 8).bytes();
    let colours = pixels(&opaque);
    let expected: Vec<u8> = colours
        .as_chunks()
        .0
        .iter()
        .zip(&alpha)
        .flat_map(|(&rgb, &alpha)| blend(rgb, alpha))
        .collect();
    for filter in 1..4 {
        let filtered = (0..256).map(|at| {
            let back = |distance: usize| i32::from(alpha[at - distance]);
            let guess = match (at % 16, at / 16, filter) {
                (0, 0, _) => 0,
                (_, 0, _) | (1.., _, 1) => back(1),
                (0, _, _) | (_, _, 2) => back(16),
                _ => (back(1) + back(16) - back(17)).clamp(0, 255),
            };
            alpha[at].wrapping_sub(guess as u8)
        });
        let plane: Vec<u8> = [filter << 2].into_iter().chain(filtered).collect();
        let file = riff(&[
            (b"VP8X", &[0x10, 0, 0, 0, 15, 0, 0, 15, 0, 0]),
            (b"ALPH", &plane),
            (b"VP8 ", &opaque[20..]),
        ]);
        assert_eq!(pixels(&file), expected, "filter {filter}");
    }
}

#[every_host]
fn a_flag_without_its_chunk_is_harmless() {
    let plain = pillow::file("webp: size (16, 16)");
    let file = riff(&[
        (b"VP8X", &[0x3C, 0, 0, 0, 15, 0, 0, 15, 0, 0]),
        (b"junk", b"odd"),
        (b"VP8 ", &plain[20..]),
    ]);
    assert_eq!(pixels(&file), pixels(&plain));
}

#[every_host]
fn short_pixel_data_is_refused_even_in_a_whole_container() {
    let lossless = webp(&Picture::waves((30, 30), 3), |_| {});
    for (name, file) in [(b"VP8 ", pillow::file("webp: quality 75")), (b"VP8L", lossless)] {
        for end in (20..file.len() - 4).step_by(7) {
            assert!(refusal(&riff(&[(name, &file[20..end])])).contains("WebP"));
        }
    }
}
