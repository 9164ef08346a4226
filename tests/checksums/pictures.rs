//! Pictures drawn and encoded with integers alone, so that every host makes the same files.

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

/// Ramps, hard edges, a dark corner and grain.
fn draw(width: usize, height: usize, channels: usize) -> Vec<u8> {
    let mut grain = 1u32;
    let sample = |i: usize| {
        let (x, y, c) = (i / channels % width, i / channels / width, i % channels);
        grain = grain.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let ramp = (x * (c + 1) * 200 / width + y * 150 / height) % 224;
        let value = if (x / 37 + y / 23 + c) % 5 == 0 { 223 - ramp } else { ramp };
        ((value + (grain >> 27) as usize) / if x < width / 4 && y < height / 3 { 8 } else { 1 })
            as u8
    };
    (0..width * height * channels).map(sample).collect()
}

/// A matrix profile with Adobe RGB's primaries and gamma.
fn wide_gamut() -> Vec<u8> {
    let xyz = |values: [i32; 3]| {
        [&b"XYZ \0\0\0\0"[..], values.map(i32::to_be_bytes).as_flattened()].concat()
    };
    let curve = b"curv\0\0\0\0\0\0\0\x01\x02\x33\0\0".to_vec();
    let white = xyz([63190, 65536, 54061]);
    let tags = [
        (b"wtpt", white.clone()),
        (b"rXYZ", xyz([39960, 20389, 1276])),
        (b"gXYZ", xyz([13453, 41004, 3989])),
        (b"bXYZ", xyz([9777, 4143, 48796])),
        (b"rTRC", curve.clone()),
        (b"gTRC", curve.clone()),
        (b"bTRC", curve),
    ];
    let (mut profile, mut bodies) = (vec![0; 132], Vec::new());
    for (name, body) in &tags {
        let place =
            [132 + 12 * tags.len() + bodies.len(), body.len()].map(|n| (n as u32).to_be_bytes());
        profile.extend([**name, place[0], place[1]].as_flattened());
        bodies.extend(body);
    }
    profile.append(&mut bodies);
    let size = (profile.len() as u32).to_be_bytes();
    for (at, bytes) in [
        (0, &size[..]),
        (8, b"\x02\x10\0\0mntrRGB XYZ "),
        (36, b"acsp"),
        (68, &white[8..]),
        (131, &[7]),
    ] {
        profile[at..at + bytes.len()].copy_from_slice(bytes);
    }
    profile
}

fn jpeg(
    width: usize,
    height: usize,
    color: ColorType,
    set: impl FnOnce(&mut Encoder<&mut Vec<u8>>),
) -> Vec<u8> {
    let pixels = draw(width, height, if color == ColorType::Luma { 1 } else { 3 });
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, 88);
    set(&mut encoder);
    encoder.encode(&pixels, width as u16, height as u16, color).unwrap();
    file
}

fn png(width: usize, height: usize, color: png::ColorType) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(color);
    encoder
        .write_header()
        .unwrap()
        .write_image_data(&draw(width, height, color.samples()))
        .unwrap();
    file
}

fn webp(width: usize, height: usize) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = image_webp::WebPEncoder::new(&mut file);
    encoder.set_icc_profile(wide_gamut());
    encoder
        .encode(&draw(width, height, 4), width as u32, height as u32, image_webp::ColorType::Rgba8)
        .unwrap();
    file
}

pub fn file(name: &str) -> Vec<u8> {
    let turned = |orientation: u8| {
        [&b"Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &[orientation], &[0; 7]]
            .concat()
    };
    match name {
        "plain.jpg" => {
            jpeg(333, 217, ColorType::Rgb, |jpeg| jpeg.set_sampling_factor(SamplingFactor::F_1_1))
        }
        "camera.jpg" => jpeg(1203, 901, ColorType::Rgb, |jpeg| {
            jpeg.set_sampling_factor(SamplingFactor::F_2_2);
            jpeg.add_app_segment(1, &turned(6)).unwrap();
            jpeg.add_icc_profile(&wide_gamut()).unwrap();
        }),
        "progressive.jpg" => jpeg(611, 749, ColorType::Rgb, |jpeg| {
            jpeg.set_sampling_factor(SamplingFactor::F_2_1);
            jpeg.set_progressive(true);
            jpeg.add_app_segment(1, &turned(3)).unwrap();
        }),
        "small.jpg" => jpeg(219, 163, ColorType::Rgb, |jpeg| {
            jpeg.set_sampling_factor(SamplingFactor::F_2_2);
            jpeg.add_app_segment(1, &turned(7)).unwrap();
        }),
        "grey.jpg" => jpeg(1999, 2011, ColorType::Luma, |jpeg| jpeg.set_restart_interval(9)),
        "tall.png" => png(45, 700, png::ColorType::Rgb),
        "alpha.png" => png(257, 190, png::ColorType::Rgba),
        "tiny.png" => png(7, 5, png::ColorType::GrayscaleAlpha),
        "profile.webp" => webp(201, 143),
        _ => panic!("no picture is named {name}"),
    }
}
