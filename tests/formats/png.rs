use fastrand::Rng;
use patchfeed::Kind;

use crate::metadata::profile;
use crate::write::{chunk, png, zlib};
use crate::{Picture, blend, every_host, load, pixels, refusal, sizes};

const FORMS: [(usize, &[usize]); 4] =
    [(1, &[1, 2, 4, 8, 16]), (2, &[8, 16]), (3, &[8, 16]), (4, &[8, 16])];

#[every_host]
fn every_colour_type_depth_filter_and_interlacing_gives_its_samples() {
    let rng = &mut Rng::with_seed(1);
    for (channels, depths) in FORMS {
        for (&bits, interlaced) in depths.iter().flat_map(|bits| [(bits, false), (bits, true)]) {
            for size in sizes(rng) {
                let picture = Picture::noise(rng, size, channels, bits);
                let expected = picture.expect(|pixel| picture.shown(pixel));
                assert!(
                    pixels(&png(&picture, interlaced, &[], &[])) == expected,
                    "{channels} x {bits} bits, {size:?}"
                );
            }
        }
    }
}

#[every_host]
fn a_picture_larger_than_the_inflate_window_loads() {
    let picture = Picture::waves((500, 400), 3);
    for interlaced in [false, true] {
        assert!(pixels(&png(&picture, interlaced, &[], &[])) == picture.bytes());
    }
}

#[every_host]
fn a_colour_key_is_compared_at_the_full_depth() {
    let rng = &mut Rng::with_seed(2);
    for (channels, depths) in [FORMS[0], FORMS[2]] {
        for &bits in depths {
            let mut picture = Picture::noise(rng, (13, 5), channels, bits);
            picture.samples[..2 * channels].fill(0xABCD >> (16 - bits));
            picture.samples[channels] ^= 1;
            let key = picture.pixel(0, 0);
            let body: Vec<u8> = key.iter().flat_map(|sample| sample.to_be_bytes()).collect();
            let expected =
                picture.expect(|pixel| if pixel == key { [0; 3] } else { picture.shown(pixel) });
            assert_eq!(
                pixels(&png(&picture, rng.bool(), &chunk(b"tRNS", &body), &[])),
                expected,
                "{bits} bits"
            );
        }
    }
}

#[every_host]
fn a_palette_and_its_alpha_may_be_shorter_than_the_indices() {
    let rng = &mut Rng::with_seed(3);
    for bits in [1, 2, 4, 8] {
        let indices = Picture::noise(rng, (21, 19), 1, bits);
        let palette = Picture::noise(rng, ((1 << bits) - 1, 1), 3, 8).bytes();
        let alphas = Picture::noise(rng, (1 << (bits - 1), 1), 1, 8).bytes();
        let file = png(
            &indices,
            rng.bool(),
            &[chunk(b"PLTE", &palette), chunk(b"tRNS", &alphas)].concat(),
            &[],
        );
        let expected = indices.expect(|index| {
            let index = usize::from(index[0]);
            blend(
                *palette.as_chunks().0.get(index).unwrap_or(&[0; 3]),
                *alphas.get(index).unwrap_or(&255),
            )
        });
        assert_eq!(pixels(&file), expected);
    }
}

#[every_host]
fn long_text_bad_crcs_later_frames_and_a_missing_end_are_harmless() {
    let picture = Picture::waves((20, 10), 3);
    let mut bad_crc = chunk(b"pHYs", &[0; 9]);
    *bad_crc.last_mut().unwrap() ^= 1;
    let text = chunk(b"zTXt", &[b"Comment\0\0".to_vec(), zlib(&vec![b'a'; 3 << 20])].concat());
    let animation = [chunk(b"acTL", &[0, 0, 0, 2, 0, 0, 0, 0]), chunk(b"fcTL", &[0; 26])].concat();
    let file =
        png(&picture, false, &[bad_crc, text, animation].concat(), &chunk(b"fdAT", &[1; 30]));
    assert_eq!(pixels(&[&file, b"<!-- cached -->".as_slice()].concat()), picture.bytes());
    assert_eq!(pixels(&file[..file.len() - 12]), picture.bytes());
}

#[every_host]
fn pixels_that_fail_their_checksum_or_stop_early_are_refused() {
    let mut file = png(&Picture::waves((40, 2), 1), false, &[], &[]);
    let three_rows = png(&Picture::waves((40, 3), 1), false, &[], &[]);
    let taller = [&three_rows[..33], &file[33..]].concat();
    assert!(refusal(&taller).starts_with("truncated PNG"));
    let checksum = file.len() - 17;
    file[checksum] ^= 1;
    assert!(refusal(&file).starts_with("damaged PNG"));
}

#[every_host]
fn a_flipped_bit_anywhere_is_refused_or_changes_no_pixel() {
    let rng = &mut Rng::with_seed(5);
    let exif = chunk(b"eXIf", b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0");
    let palette = chunk(b"PLTE", &Picture::noise(rng, (16, 1), 3, 8).bytes());
    let icc = chunk(b"iCCP", &[b"p\0\0".to_vec(), zlib(&profile("icc: grey, gamma"))].concat());
    let files = [
        png(
            &Picture::noise(rng, (12, 9), 1, 4),
            true,
            &[palette, chunk(b"tRNS", &[9; 7]), exif].concat(),
            &[],
        ),
        png(&Picture::waves((30, 20), 1), false, &[icc, chunk(b"tRNS", &[0, 200])].concat(), &[]),
    ];
    let mut preprocessor = crate::preprocessor(Default::default());
    for file in files {
        let whole = pixels(&file);
        for bit in 0..8 * file.len() {
            let mut file = file.clone();
            file[bit / 8] ^= 1 << (bit % 8);
            if let Ok(item) = preprocessor.process(&file) {
                assert!(item.pixels() == whole, "byte {}, bit {}", bit / 8, bit % 8);
            }
        }
    }
}

#[every_host]
fn pixels_need_one_of_their_two_checksums() {
    let (start, end) = (png(&Picture::waves((4, 1), 1), false, &[], &[]), chunk(b"IEND", &[]));
    let file = |stream: &[u8], flip: u8| {
        let mut data = chunk(b"IDAT", stream);
        *data.last_mut().unwrap() ^= flip;
        [&start[..33], &data, &end].concat()
    };
    let exact = zlib(&[0, 7, 7, 7, 7]);
    assert_eq!(pixels(&file(&exact, 1)), [7; 12]);
    // Zlib's checksum is missing from one, and too far past the pixels in the other.
    let long = zlib(&[[0].as_slice(), &[7; 999]].concat());
    for stream in [&exact[..exact.len() - 3], &long] {
        assert_eq!(pixels(&file(stream, 0)), [7; 12]);
        assert_eq!(load(&file(stream, 1)).err().unwrap().kind, Kind::Damaged);
    }
}
