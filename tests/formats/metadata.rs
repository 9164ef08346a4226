use jpeg_encoder::ColorType;

use crate::write::{Tiff, chunk, jpeg, png, webp, zlib};
use crate::{Picture, every_host, load, pillow, pixels};

fn exif(orientation: u8) -> Vec<u8> {
    [b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0".as_slice(), &[orientation], &[0; 6]]
        .concat()
}

fn xmp(orientation: u8) -> Vec<u8> {
    format!("<rdf:Description tiff:Orientation=\"{orientation}\"/>").into()
}

fn picture() -> Picture {
    Picture::waves((5, 3), 3)
}

fn jpeg_with(app1: &[&[&[u8]]]) -> Vec<u8> {
    jpeg(&picture(), ColorType::Rgb, |encoder| {
        app1.iter().for_each(|parts| encoder.add_app_segment(1, &parts.concat()).unwrap())
    })
}

const EXIF: &[u8] = b"Exif\0\0";
const XMP: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";

#[every_host]
fn the_orientation_is_found_wherever_a_format_can_hold_it() {
    let picture = picture();
    for turn in 1..=8 {
        let (exif, xmp) = (exif(turn), xmp(turn));
        let hex: String = [EXIF, &exif].concat().iter().map(|byte| format!("{byte:02x}")).collect();
        let text = |name, start: &[u8], rest: &[u8]| {
            png(&picture, false, &chunk(name, &[start, rest].concat()), &[])
        };
        let element = format!("<tiff:Orientation>{turn}</tiff:Orientation>");
        let files = [
            jpeg_with(&[&[EXIF, &exif]]),
            jpeg_with(&[&[XMP, element.as_bytes()]]),
            jpeg_with(&[&[XMP, &self::xmp(9 - turn)], &[EXIF, &exif]]),
            png(&picture, false, &chunk(b"eXIf", &exif), &[]),
            png(&picture, false, &[], &chunk(b"eXIf", &exif)),
            text(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0", &xmp),
            text(b"iTXt", b"XML:com.adobe.xmp\0\x01\0\0\0", &zlib(&xmp)),
            text(
                b"zTXt",
                b"Raw profile type exif\0\0",
                &zlib(format!("\nexif\n32\n{hex}\n").as_bytes()),
            ),
            webp(&picture, |encoder| encoder.set_exif_metadata([EXIF, &exif].concat())),
            webp(&picture, |encoder| encoder.set_xmp_metadata(xmp.clone())),
            Tiff { tags: vec![(274, vec![turn.into()])], ..Tiff::default() }.write(&picture, 2),
            Tiff { byte_tags: vec![(700, xmp.clone())], ..Tiff::default() }.write(&picture, 2),
        ];
        for (index, file) in files.iter().enumerate() {
            assert_eq!(load(file).unwrap().info().orientation, turn, "file {index}");
        }
    }
}

#[every_host]
fn unusable_exif_leaves_the_picture_as_stored() {
    let far = b"II*\0\xff\xff\xff\xff";
    for exif in [b"not a directory".as_slice(), far, &exif(0), &exif(9), &exif(6)[..15], &[]] {
        assert_eq!(pixels(&jpeg_with(&[&[EXIF, exif]])), pixels(&jpeg_with(&[])));
    }
}

#[every_host]
fn matrix_and_grey_profiles_give_pillows_pixels() {
    pillow::check("icc:");
}

#[every_host]
fn cmyk_and_table_profiles_are_within_one_level_of_pillow() {
    for name in ["lifted black", "press", "perceptual press", "RGB table", "version 4 steps"] {
        let [got, expected] =
            ["icc table", "answer"].map(|group| pixels(&pillow::file(&format!("{group}: {name}"))));
        assert!(
            got.iter().zip(expected).all(|(got, expected)| got.abs_diff(expected) <= 1),
            "{name}"
        );
    }
}

/// The profile inside one of Pillow's files.
pub fn profile(name: &str) -> Vec<u8> {
    let file = pillow::file(name);
    let icc = &file[file.windows(4).position(|bytes| bytes == b"acsp").unwrap() - 36..];
    icc[..u32::from_be_bytes(*icc.first_chunk().unwrap()) as usize].to_vec()
}

/// A PNG, a WebP, a TIFF and a JPEG of one picture.
pub fn files_with_profile(icc: &[u8]) -> [Vec<u8>; 4] {
    let picture = picture();
    [
        png(&picture, false, &chunk(b"iCCP", &[b"name\0\0".to_vec(), zlib(icc)].concat()), &[]),
        webp(&picture, |encoder| encoder.set_icc_profile(icc.to_vec())),
        Tiff { byte_tags: vec![(34675, icc.to_vec())], ..Tiff::default() }.write(&picture, 2),
        jpeg(&picture, ColorType::Rgb, |encoder| {
            // The parts are numbered, and need not be in order.
            for (index, part) in icc.chunks(100).enumerate().rev() {
                let numbers = [index as u8 + 1, icc.len().div_ceil(100) as u8];
                encoder
                    .add_app_segment(2, &[b"ICC_PROFILE\0".as_slice(), &numbers, part].concat())
                    .unwrap();
            }
        }),
    ]
}

#[every_host]
fn a_profile_is_found_in_every_format_that_holds_one() {
    let files = files_with_profile(&profile("icc: matrix, gamma"));
    let converted = pixels(&files[0]);
    assert_ne!(converted, picture().bytes());
    for file in files {
        assert!(
            pixels(&file)
                .iter()
                .zip(&converted)
                .all(|(got, expected)| got.abs_diff(*expected) <= 6)
        );
    }
}

#[every_host]
fn a_damaged_or_mismatched_profile_is_ignored() {
    let whole = profile("icc: matrix, samples");
    for icc in [&whole[..whole.len() - 9], &whole[..130], &[7; 300], &profile("icc: grey, gamma")] {
        for file in files_with_profile(icc) {
            assert!(!load(&file).unwrap().info().profile);
        }
    }
}

#[every_host]
fn grey_with_alpha_keeps_its_grey_under_a_profile() {
    let icc = chunk(b"iCCP", &[b"name\0\0".to_vec(), zlib(&profile("icc: grey, gamma"))].concat());
    let grey = Picture::waves((6, 4), 1);
    let opaque = Picture {
        channels: 2,
        samples: grey.samples.iter().flat_map(|&grey| [grey, 255]).collect(),
        ..grey.clone()
    };
    assert_eq!(pixels(&png(&opaque, false, &icc, &[])), pixels(&png(&grey, false, &icc, &[])));
}
