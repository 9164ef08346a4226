use fastrand::Rng;
use jpeg_encoder::ColorType;
use patchfeed::Preprocessor;

use crate::write::{Tiff, jpeg, zlib};
use crate::{Picture, blend, every_host, pillow, pixels, printed, recipe, refusal, sizes};

pub fn any_layout(rng: &mut Rng, bits: usize) -> Tiff {
    let compression = [1, 5, 8, 32773, 32946][rng.usize(..5)];
    let predictor = matches!((compression, bits), (5 | 8, 8 | 16)) && rng.bool();
    let [big_endian, big_tiff, planar, tiled] = [(); 4].map(|()| rng.bool());
    Tiff { big_endian, big_tiff, planar, tiled, compression, predictor, ..Tiff::default() }
}

#[every_host]
fn every_colour_model_and_depth_loads_in_any_layout_and_compression() {
    let rng = &mut Rng::with_seed(1);
    for (photometric, channels) in [(0, 1), (1, 1), (1, 2), (2, 3), (2, 4), (5, 4), (5, 5)] {
        for bits in [1, 2, 4, 8, 12, 16] {
            for size in sizes(rng) {
                let (picture, layout) =
                    (Picture::noise(rng, size, channels, bits), any_layout(rng, bits));
                let expected = picture.expect(|pixel| match photometric {
                    0 => picture.shown(pixel).map(|grey| !grey),
                    5 => blend(
                        printed([0, 1, 2, 3].map(|ink| picture.byte(pixel[ink]))),
                        pixel.get(4).map_or(255, |&a| picture.byte(a)),
                    ),
                    _ => picture.shown(pixel),
                });
                let file = layout.write(&picture, photometric);
                assert!(
                    pixels(&file) == expected,
                    "model {photometric}, {channels} x {bits} bits, {size:?}, {layout:?}"
                );
            }
        }
    }
}

#[every_host]
fn palettes_load_whether_their_entries_have_sixteen_bits_or_eight() {
    let rng = &mut Rng::with_seed(2);
    for (bits, entry_bits) in [(1, 16), (2, 8), (4, 16), (8, 16), (8, 8)] {
        let (indices, map) = (
            Picture::noise(rng, (19, 18), 1, bits),
            Picture::noise(rng, (1 << bits, 3), 1, entry_bits),
        );
        let layout = Tiff {
            tags: vec![(320, map.samples.iter().map(|&entry| entry.into()).collect())],
            ..any_layout(rng, bits)
        };
        let expected = indices.expect(|index| {
            [0, 1, 2].map(|channel| map.byte(map.pixel(index[0].into(), channel)[0]))
        });
        assert_eq!(pixels(&layout.write(&indices, 3)), expected);
    }
}

#[every_host]
fn premultiplied_alpha_is_not_applied_twice_and_other_extra_samples_are_ignored() {
    let rng = &mut Rng::with_seed(3);
    for extra in [0, 1, 0, 1, 1, 1] {
        let mut picture = Picture::noise(rng, (20, 20), 5, 8);
        picture
            .samples
            .chunks_mut(5)
            .for_each(|pixel| (0..3).for_each(|at| pixel[at] = pixel[at] * pixel[3] / 255));
        let file =
            Tiff { tags: vec![(338, vec![extra, 0])], ..any_layout(rng, 8) }.write(&picture, 2);
        let stored = picture.expect(|pixel| picture.shown(&pixel[..3]));
        assert!(
            pixels(&file)
                .iter()
                .zip(stored)
                .all(|(got, stored)| u32::from(got.abs_diff(stored)) <= extra)
        );
    }
}

#[every_host]
fn bands_of_grey_are_refused_unless_the_second_of_two_is_declared_alpha() {
    let rng = &mut Rng::with_seed(5);
    for (bands, extra) in [(2, 0), (3, 0), (3, 2), (4, 1), (6, 0), (6, 2)] {
        for (photometric, bits) in [(0, 8), (1, 8), (1, 16)] {
            let layout = Tiff { tags: vec![(338, vec![extra])], ..any_layout(rng, bits) };
            let file = layout.write(&Picture::noise(rng, (9, 9), bands, bits), photometric);
            assert!(refusal(&file).contains(&format!("{bands} bands of grey")));
        }
    }
}

#[every_host]
fn a_tiff_is_turned_even_by_a_recipe_that_ignores_exif() {
    let file =
        Tiff { tags: vec![(274, vec![6])], ..Tiff::default() }.write(&Picture::waves((5, 3), 3), 2);
    let item = Preprocessor::new(recipe().with(|rules| rules.exif = false).unwrap())
        .process(&file)
        .unwrap();
    assert_eq!((item.info().orientation, item.pixels()), (6, pixels(&file).as_slice()));
}

#[every_host]
fn deflates_checksum_is_checked_even_when_rows_that_are_not_wanted_come_first() {
    let mut tile = zlib(&Picture::waves((16, 16), 1).bytes());
    let layout = Tiff { compression: 8, tiled: true, ..Tiff::default() };
    assert_eq!(pixels(&layout.file([16, 2, 1, 8], 1, std::slice::from_ref(&tile))).len(), 96);
    *tile.last_mut().unwrap() ^= 1;
    assert!(refusal(&layout.file([16, 2, 1, 8], 1, &[tile])).starts_with("damaged TIFF"));
}

#[every_host]
fn subsampled_ycbcr_shares_chroma_within_each_unit() {
    let units = vec![10, 20, 30, 40, 128, 128, 76, 0, 76, 0, 85, 255];
    let file = Tiff::default().file([3, 2, 3, 8], 6, &[units]);
    assert_eq!(
        pixels(&file),
        [[10; 3], [20; 3], [254, 0, 0], [30; 3], [40; 3], [254, 0, 0]].concat()
    );
}

#[every_host]
fn old_style_jpeg_and_lzw_load() {
    let picture = Picture::waves((20, 7), 3);
    let inner = jpeg(&picture, ColorType::Rgb, |_| {});
    let layout = Tiff { compression: 6, tags: vec![(513, vec![16])], ..Tiff::default() };
    assert_eq!(
        pixels(&layout.file([20, 7, 3, 8], 6, std::slice::from_ref(&inner))),
        pixels(&inner)
    );
    let codes =
        weezl::encode::Encoder::new(weezl::BitOrder::Lsb, 8).encode(&picture.bytes()).unwrap();
    assert_eq!(
        pixels(&Tiff { compression: 5, ..Tiff::default() }.file([20, 7, 3, 8], 2, &[codes])),
        picture.bytes()
    );
}

#[every_host]
fn fax_jpeg_and_predicted_strips_give_pillows_pixels() {
    pillow::check("tiff");
}

#[every_host]
fn a_short_or_missing_strip_is_refused() {
    let picture = Picture::noise(&mut Rng::with_seed(4), (30, 14), 1, 8);
    for compression in [1, 5, 8, 32773] {
        for change in
            [(279, vec![20, 20]), (257, vec![15]), (273, vec![16, 0]), (273, vec![16, 60_000])]
        {
            let file =
                Tiff { compression, tags: vec![change], ..Tiff::default() }.write(&picture, 1);
            assert!(refusal(&file).starts_with("truncated TIFF"), "{compression}");
        }
    }
}

#[every_host]
fn what_cannot_be_read_is_named() {
    let with = |tag, value| {
        refusal(
            &Tiff { tags: vec![(tag, vec![value])], ..Tiff::default() }
                .write(&Picture::waves((2, 2), 3), 2),
        )
    };
    assert_eq!(with(259, 50000), "TIFF with compression 50000 (Zstandard) is not supported");
    assert_eq!(with(262, 8), "TIFF with Lab colour is not supported");
    assert_eq!(with(322, 10_000_000), "damaged TIFF: its tiles are 10000000 x 7");
}
