use fastrand::Rng;
use jpeg_encoder::{ColorType, SamplingFactor};

use crate::write::jpeg;
use crate::{Picture, every_host, pillow, pixels, printed, refusal, sizes};

const END: &[u8] = b"\xff\xd9";

/// Where the first segment with this marker starts and ends.
fn find(file: &[u8], marker: u8) -> Option<std::ops::Range<usize>> {
    let at = file.windows(2).position(|pair| pair == [0xFF, marker])?;
    Some(at..at + 2 + usize::from(u16::from_be_bytes([file[at + 2], file[at + 3]])))
}

fn ordinary_files() -> [Vec<u8>; 4] {
    ["RGB, progressive False", "RGB, progressive True", "CMYK, progressive False", "restarts"]
        .map(|name| pillow::file(&format!("jpeg: {name}")))
}

#[every_host]
fn each_coding_and_colour_space_gives_pillows_pixels() {
    pillow::check("jpeg");
}

#[every_host]
fn any_sampling_scan_order_and_restart_interval_stays_near_its_source() {
    let rng = &mut Rng::with_seed(1);
    for (kind, channels) in [
        (ColorType::Luma, 1),
        (ColorType::Rgb, 3),
        (ColorType::Cmyk, 4),
        (ColorType::CmykAsYcck, 4),
    ] {
        for (across, down) in [(1, 1), (2, 1), (1, 2), (2, 2), (4, 1), (1, 4)] {
            for size in sizes(rng) {
                let picture = Picture::waves(size, channels);
                let file = jpeg(&picture, kind, |encoder| {
                    encoder
                        .set_sampling_factor(SamplingFactor::from_factors(across, down).unwrap());
                    encoder.set_progressive(rng.bool());
                    encoder.set_restart_interval(rng.u16(..3));
                });
                let source = picture.expect(|pixel| match *pixel {
                    [c, m, y, k] => printed([c, m, y, k].map(|ink| ink as u8)),
                    _ => picture.shown(pixel),
                });
                let worst = pixels(&file)
                    .iter()
                    .zip(source)
                    .map(|(got, source)| got.abs_diff(source))
                    .max()
                    .unwrap();
                // The more pixels share their chroma, the further the outer ones are from it.
                assert!(
                    worst <= 2 + 4 * across.max(down),
                    "{kind:?} {across} x {down}, {size:?}: off by {worst}"
                );
            }
        }
    }
}

#[every_host]
fn stray_bytes_a_missing_end_and_a_second_picture_are_harmless() {
    for file in ordinary_files() {
        let (body, tables) = (&file[..file.len() - 2], find(&file, 0xDB).unwrap().start);
        let variants = [
            body.to_vec(),
            [body, &[0; 500]].concat(),
            [body, b"junk before the end\xff\xff", END].concat(),
            [&file[..tables], b"\0\0stray\xff\xff", &file[tables..]].concat(),
            [file.clone(), pillow::file("jpeg: lossless")].concat(),
        ];
        for (index, variant) in variants.iter().enumerate() {
            assert!(pixels(variant) == pixels(&file), "variant {index}");
        }
    }
}

#[every_host]
fn missing_huffman_tables_zeroed_scan_ranges_and_equal_identifiers_are_harmless() {
    let file = pillow::file("jpeg: RGB, progressive False");
    let (frame, scan) = (find(&file, 0xC0).unwrap(), find(&file, 0xDA).unwrap());
    let [mut without_tables, mut zeroed, mut same_ids] = [(); 3].map(|()| file.clone());
    while let Some(table) = find(&without_tables, 0xC4) {
        without_tables.drain(table);
    }
    zeroed[scan.end - 3..scan.end].fill(0);
    for component in 0..3 {
        (same_ids[frame.start + 10 + 3 * component], same_ids[scan.start + 5 + 2 * component]) =
            (0, 0);
    }
    for variant in [without_tables, zeroed, same_ids] {
        assert!(pixels(&variant) == pixels(&file));
    }
}

#[every_host]
fn a_cut_scan_is_refused_despite_an_end_marker_a_thumbnail_or_trailing_zeros() {
    let thumbnail = [b"Exif\0\0".to_vec(), pillow::file("jpeg: restarts")].concat();
    let segment =
        [&[0xFF, 0xE1], &(thumbnail.len() as u16 + 2).to_be_bytes(), thumbnail.as_slice()].concat();
    for file in ordinary_files() {
        let scans = (0..file.len()).filter(|&at| file[at..].starts_with(b"\xff\xda"));
        for end in
            scans.map(|at| at + find(&file[at..], 0xDA).unwrap().end + 3).chain([file.len() - 40])
        {
            for tail in [&[], END, &[0; 20_000]] {
                assert!(
                    refusal(&[&file[..2], &segment, &file[2..end], tail].concat()).contains("JPEG")
                );
            }
        }
    }
}

#[every_host]
fn a_lost_restart_interval_or_a_lost_channel_is_refused() {
    let mut file = pillow::file("jpeg: restarts");
    let [first, second] =
        [0xD1, 0xD2].map(|marker| file.windows(2).position(|pair| pair == [0xFF, marker]).unwrap());
    file.drain(first..second);
    assert!(refusal(&file).contains("JPEG"));

    // With optimised tables, the encoder writes one scan for each channel.
    let file = jpeg(&Picture::waves((20, 20), 3), ColorType::Rgb, |encoder| {
        encoder.set_optimized_huffman_tables(true)
    });
    let last_scan = file.windows(2).rposition(|pair| pair == [0xFF, 0xDA]).unwrap();
    assert_eq!(pixels(&file).len(), 1200);
    assert!(refusal(&[&file[..last_scan], END].concat()).starts_with("truncated JPEG"));
}
