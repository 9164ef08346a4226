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
