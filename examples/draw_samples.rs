//! Draws the pictures in `samples/`: `cargo run --release --example draw_samples -- samples`.
//!
//! A scene is a function from a point to a colour. `y` runs down from 0 to 1, and `x` is in the
//! same unit, with 0 in the middle.

use std::error::Error;
use std::f32::consts::{PI, TAU};
use std::fs::File;
use std::path::{Path, PathBuf};

/// Premultiplied red, green, blue and alpha, from 0 to 1.
type Paint = [f32; 4];
type Scene = fn(f32, f32) -> Paint;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Jpeg,
    JpegProgressive,
    JpegGrey,
    /// Stored on its side, with EXIF orientation 6, as a camera held upright stores it.
    JpegTurned,
    JpegDisplayP3,
    Png,
    PngAlpha,
    WebP,
}

const SAMPLES: [(&str, u16, u16, Scene, Format); 12] = [
    ("aurora-p3.jpg", 1120, 630, aurora, Format::JpegDisplayP3),
    ("balloons.jpg", 640, 800, balloons, Format::JpegProgressive),
    ("city.png", 720, 400, city, Format::Png),
    ("dunes.jpg", 1800, 450, dunes, Format::Jpeg),
    ("flower-alpha.png", 360, 360, flower, Format::PngAlpha),
    ("icon.png", 48, 48, ridges, Format::Png),
    ("julia.jpg", 750, 500, julia, Format::Jpeg),
    ("lighthouse-turned.jpg", 540, 1080, lighthouse, Format::JpegTurned),
    ("moon-grey.jpg", 480, 600, moon, Format::JpegGrey),
    ("planet.jpg", 800, 800, planet, Format::Jpeg),
    ("ridges.jpg", 1536, 1024, ridges, Format::Jpeg),
    ("tiles.webp", 480, 320, tiles, Format::WebP),
];

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: draw_samples FOLDER")?);
    std::fs::create_dir_all(&folder)?;
    for (name, width, height, scene, format) in SAMPLES {
        save(&folder.join(name), width, height, scene, format)?;
    }
    Ok(())
}

fn save(path: &Path, w: u16, h: u16, scene: Scene, format: Format) -> Result<(), Box<dyn Error>> {
    let turned = format == Format::JpegTurned;
    let (columns, rows) = if turned { (h, w) } else { (w, h) };
    let rgba: Vec<u8> = (0..rows)
        .flat_map(|row| (0..columns).map(move |column| (column, row)))
        .map(|(column, row)| if turned { (w - 1 - row, column) } else { (column, row) })
        .flat_map(|(x, y)| pixel(scene, f32::from(x) - f32::from(w) / 2.0, y.into(), h.into()))
        .collect();
    let rgb: Vec<u8> = rgba.chunks(4).flat_map(|pixel| &pixel[..3]).copied().collect();
    let file = File::create(path)?;
    match format {
        Format::Png | Format::PngAlpha => {
            let alpha = format == Format::PngAlpha;
            let mut encoder = png::Encoder::new(file, w.into(), h.into());
            encoder.set_color(if alpha { png::ColorType::Rgba } else { png::ColorType::Rgb });
            encoder.set_compression(png::Compression::High);
            encoder.write_header()?.write_image_data(if alpha { &rgba } else { &rgb })?;
        }
        Format::WebP => {
            let encoder = image_webp::WebPEncoder::new(file);
            encoder.encode(&rgb, w.into(), h.into(), image_webp::ColorType::Rgb8)?;
        }
        Format::JpegGrey => {
            let grey: Vec<u8> = rgba.iter().copied().skip(1).step_by(4).collect();
            jpeg_encoder::Encoder::new(file, 85).encode(
                &grey,
                w,
                h,
                jpeg_encoder::ColorType::Luma,
            )?;
        }
        _ => {
            let mut encoder = jpeg_encoder::Encoder::new(file, 85);
            encoder.set_progressive(format == Format::JpegProgressive);
            if turned {
                let exif =
                    b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
                encoder.add_app_segment(1, exif)?;
            }
            if format == Format::JpegDisplayP3 {
                let mut profile = moxcms::ColorProfile::new_display_p3().encode()?;
                // Its creation time, which would change the file on every run.
                profile[24..36].copy_from_slice(&[7, 208, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0]);
                encoder.add_icc_profile(&profile)?;
            }
            encoder.encode(&rgba, columns, rows, jpeg_encoder::ColorType::Rgba)?;
        }
    }
    Ok(())
}

/// The mean of nine points, with straight alpha.
fn pixel(scene: Scene, x: f32, y: f32, height: f32) -> [u8; 4] {
    let mut sum = [0.0; 4];
    for i in 0..9u8 {
        let (dx, dy) = ((f32::from(i % 3) + 0.5) / 3.0, (f32::from(i / 3) + 0.5) / 3.0);
        let paint = scene((x + dx) / height, (y + dy) / height);
        sum = std::array::from_fn(|c| sum[c] + paint[c]);
    }
    let alpha = sum[3].max(1e-6);
    [sum[0] / alpha, sum[1] / alpha, sum[2] / alpha, sum[3] / 9.0]
        .map(|v| (v * 255.0).round() as u8)
}

fn rgb(hex: u32) -> Paint {
    let [_, r, g, b] = hex.to_be_bytes();
    [r, g, b, 255].map(|v| f32::from(v) / 255.0)
}

fn mix(from: Paint, to: Paint, t: f32) -> Paint {
    std::array::from_fn(|c| from[c] + (to[c] - from[c]) * t.clamp(0.0, 1.0))
}

fn ramp(stops: &[u32], t: f32) -> Paint {
    let at = t.clamp(0.0, 0.9999) * (stops.len() - 1) as f32;
    mix(rgb(stops[at as usize]), rgb(stops[at as usize + 1]), at.fract())
}

/// A fixed random number below 1 for each unit square.
fn chance(x: f32, y: f32) -> f32 {
    let seed = (x.floor() as i32).wrapping_mul(7919) ^ (y.floor() as i32).wrapping_mul(104_729);
    fastrand::Rng::with_seed(seed as u64).f32()
}

/// Smooth noise below 1, at five scales.
fn noise(x: f32, y: f32) -> f32 {
    let octave = |x: f32, y: f32| {
        let [u, v] = [x - x.floor(), y - y.floor()].map(|t| t * t * (3.0 - 2.0 * t));
        let row = |y| chance(x, y) * (1.0 - u) + chance(x + 1.0, y) * u;
        row(y) * (1.0 - v) + row(y + 1.0) * v
    };
    [1.0, 2.0, 4.0, 8.0, 16.0].iter().map(|k| octave(x * k + 50.0, y * k + 50.0) / k / 2.0).sum()
}

fn sun(sky: Paint, distance: f32, radius: f32) -> Paint {
    let glow = if distance < radius { 1.0 } else { 0.55 * ((radius - distance) * 9.0).exp() };
    mix(sky, rgb(0xfff4d6), glow)
}

fn stars(sky: Paint, x: f32, y: f32) -> Paint {
    mix(sky, rgb(0xffffff), (chance(x * 420.0, y * 420.0) - 0.996) * 250.0)
}

/// How much light from the upper left falls on a unit ball.
fn lit(x: f32, y: f32) -> f32 {
    (-0.62 * x - 0.42 * y + 0.66 * (1.0 - x * x - y * y).max(0.0).sqrt()).max(0.0)
}

fn ridges(x: f32, y: f32) -> Paint {
    let sky = ramp(&[0x35407f, 0xb0619b, 0xff9a76, 0xffd9a0], y * 1.9);
    let mut paint = sun(sky, (x - 0.24).hypot(y - 0.37), 0.075);
    for near in [0.0, 0.2, 0.4, 0.6, 0.8, 1.0] {
        let top = 0.33 + 0.43 * near + 0.3 * noise(x * (3.2 - 1.4 * near), near * 40.0);
        if y > top {
            let rock = ramp(&[0xd9859a, 0x8a5390, 0x403571, 0x141936], near);
            paint = mix(rock, rgb(0xf7b39b), (y - top) * 1.9 * (1.0 - near));
        }
    }
    paint
}

fn dunes(x: f32, y: f32) -> Paint {
    let mut paint =
        sun(ramp(&[0x2f86b8, 0x9fd3dc, 0xffe8bd], y * 1.9), (x + 1.1).hypot(y - 0.25), 0.09);
    for near in [0.0f32, 0.25, 0.5, 0.75, 1.0] {
        let phase = x * (3.4 - 1.7 * near) + near * 17.0;
        let top = 0.52 + 0.36 * near + 0.07 * phase.sin() + 0.03 * (phase * 2.3).sin();
        if y > top {
            let sand = ramp(&[0xf6cf94, 0xe99c52, 0xb9552d], near);
            let shade = (phase + (y - top) * 9.0).cos() * 0.3 + 0.02 * ((y - top) * 260.0).sin();
            paint = mix(sand, rgb(0x6b2f33), shade + 0.08);
        }
    }
    paint
}

fn aurora(x: f32, y: f32) -> Paint {
    if y > 0.76 {
        return mix(
            aurora(x + 0.006 * (y * 240.0).sin(), 0.76 - (y - 0.76) * 2.2),
            rgb(0x03101f),
            0.45,
        );
    }
    if y > 0.56 + 0.24 * noise(x * 2.6, 3.0) {
        return rgb(0x050b18);
    }
    let mut paint = stars(ramp(&[0x070a26, 0x0b3550], y), x, y);
    for (base, phase) in [(0.33, 0.6), (0.5, 3.1)] {
        let above = base + 0.09 * (x * 3.4 + phase).sin() + 0.03 * (x * 9.0).sin() - y;
        let rays = 0.45 + noise(x * 22.0 + y * 3.0, phase);
        let glow = (-above * if above > 0.0 { 7.0 } else { -45.0 }).exp() * rays;
        paint = mix(paint, ramp(&[0x00ff70, 0x00e0c0, 0xd020ff], above * 4.5), glow);
    }
    paint
}

fn balloons(x: f32, y: f32) -> Paint {
    let sky = ramp(&[0x2d7fd3, 0x8cc8f0, 0xffe9d0], y);
    let mut paint = mix(sky, rgb(0xffffff), (noise(x * 3.0, y * 8.0) - 0.75 + 0.36 * y) * 4.0);
    for (cx, cy, size, colours) in [
        (0.25, 0.17, 0.06, [0x7b4fc9, 0xffffff]),
        (0.2, 0.64, 0.1, [0x0f9d8a, 0xfff1c9]),
        (-0.11, 0.35, 0.2, [0xe8403a, 0xffc53d]),
    ] {
        let (u, v): (f32, f32) = ((x - cx) / size, (y - cy) / size);
        let half = if v < 0.55 { (1.0 - v * v).max(0.0).sqrt() } else { 0.835 - (v - 0.55) * 0.8 };
        if v < 1.32 && u.abs() < half {
            let stripe = ((u / half).asin() * 3.5 + 20.5) as usize % 2;
            paint = mix(rgb(0x2a1c40), rgb(colours[stripe]), 0.5 + 0.6 * lit(u / half, v / 1.4));
        } else if (1.32..1.72).contains(&v) && u.abs() < 0.14 && (v > 1.52 || u.abs() > 0.12) {
            paint = rgb(0x6b4226);
        }
    }
    paint
}

fn city(x: f32, y: f32) -> Paint {
    let sky = ramp(&[0x171a4a, 0x6b3a8c, 0xff8a6b], (y * 12.0).floor() / 9.0);
    let mut paint = if (x + 0.5).hypot(y - 0.2) < 0.08 { rgb(0xfff4d6) } else { sky };
    for (across, tallest, wall) in
        [(15.0, 0.3, 0x553a80), (10.0, 0.4, 0x2c2458), (6.25, 0.55, 0x12122e)]
    {
        let block = x * across + 40.0;
        if y > tallest + 0.35 * chance(block, across) && block.fract() < 0.875 {
            let (u, v) = (block * 8.0, y * across * 5.0);
            let window = u.fract() > 0.4 && v.fract() > 0.5 && chance(u, v) > 0.6 && across < 12.0;
            paint = rgb(if window { 0xffd27a } else { wall });
        }
    }
    paint
}

fn flower(x: f32, y: f32) -> Paint {
    let (radius, angle) = (x.hypot(y - 0.5), x.atan2(y - 0.5));
    let mut paint = [0.0; 4];
    for (reach, turn, colour, opacity) in [
        (0.49, 0.0, 0xd6336c, 0.75),
        (0.4, PI / 2.0, 0xff6b8b, 0.9),
        (0.29, 0.0, 0xffb3b8, 1.0),
        (0.19, PI / 2.0, 0xffe8dc, 1.0),
    ] {
        if radius < reach * (0.55 + 0.45 * (angle * 5.0 + turn).cos().abs().sqrt()) {
            paint = mix(paint, rgb(colour), opacity);
        }
    }
    let seed = (angle * 8.0 + radius * 150.0).sin() * (angle * 13.0 - radius * 150.0).sin();
    if radius < 0.09 { rgb(if seed > 0.2 { 0xd9810f } else { 0xffc53d }) } else { paint }
}

fn julia(x: f32, y: f32) -> Paint {
    let (mut re, mut im) = (x * 2.2, (y - 0.5) * 2.2);
    for step in 0..200u8 {
        (re, im) = (re * re - im * im - 0.79, 2.0 * re * im + 0.15);
        if re.hypot(im) > 16.0 {
            let smooth = f32::from(step) + 2.0 - re.hypot(im).ln().log2();
            return ramp(
                &[0x06102b, 0x0d4a73, 0x2bb3b1, 0xfff1c9, 0xf28c38],
                (smooth / 160.0).sqrt(),
            );
        }
    }
    rgb(0xf28c38)
}

fn lighthouse(x: f32, y: f32) -> Paint {
    let mut paint = stars(ramp(&[0x101a45, 0x3a4f96, 0xf2a07b], y / 0.74), x, y);
    paint = mix(paint, rgb(0xfff0b0), (1.0 - (y - 0.26).abs() / (0.012 + x.abs() * 0.24)) * 0.8);
    if y > 0.74 {
        paint = mix(
            ramp(&[0x5b6aa0, 0x0e1f47], (y - 0.74) * 4.0),
            rgb(0xf2b79b),
            noise(x * 14.0, y * 130.0) * 2.5 - 1.45,
        );
    }
    let half = 0.036 + (y - 0.3) * 0.07;
    if y > 0.79 + x * x * 2.6 + 0.04 * noise(x * 22.0, 9.0) {
        paint = ramp(&[0x0b0e1e, 0x2c2c48], noise(x * 30.0, y * 40.0));
    } else if y > 0.3 && x.abs() < half {
        let band = if (y * 10.0) as usize % 2 == 1 { 0xfdf6ec } else { 0xdd3b35 };
        paint = mix(rgb(0x1b1c3c), rgb(band), 0.45 + 0.6 * lit(x / half, 0.0));
    } else if (0.235..0.285).contains(&y) && x.abs() < 0.028 {
        paint = rgb(if (x.abs() - 0.012).abs() < 0.0015 { 0x1b1c3c } else { 0xffe98a });
    } else if y < 0.3
        && x.abs()
            < if y > 0.285 {
                0.05
            } else if y < 0.235 {
                y - 0.195
            } else {
                0.0
            }
    {
        paint = rgb(0x1b1c3c);
    }
    paint
}

fn moon(x: f32, y: f32) -> Paint {
    let (u, v) = (x / 0.32, (y - 0.5) / 0.32);
    if u.hypot(v) > 1.0 {
        return stars(rgb(0x0a0a0a), x, y);
    }
    let relief = noise(u * 7.0, v * 7.0) - noise(u * 7.0 - 0.06, v * 7.0 - 0.04);
    let ground = (noise(u * 2.0, v * 2.0) * 2.4 - 0.3).clamp(0.55, 1.0) + relief * 1.3;
    ramp(&[0x121212, 0xffffff], ground * lit(u, v).powf(0.7))
}

fn planet(x: f32, y: f32) -> Paint {
    let (u, v) = ((x * 0.92 - (y - 0.5) * 0.39) / 0.22, (x * 0.39 + (y - 0.5) * 0.92) / 0.22);
    let mut paint = stars(ramp(&[0x05061a, 0x0c0e33, 0x4a2470], noise(x * 3.0, y * 3.0)), x, y);
    if u.hypot(v) < 1.0 {
        let bands =
            ramp(&[0x9c4f2e, 0xe8a866, 0xfff0cf], noise(u * 0.3, (v + 0.15 * u * u) * 5.0) * 1.3);
        paint = mix(rgb(0x0a0820), bands, 0.08 + 1.1 * lit(u, v));
    }
    let ring = u.hypot(v / 0.3);
    if (1.3..2.15).contains(&ring) && (v > 0.0 || u.hypot(v) > 1.0) {
        paint = mix(paint, rgb(0xf0d6ac), noise(ring * 9.0, 0.0) * 2.2 - 0.35);
    }
    paint
}

fn tiles(x: f32, y: f32) -> Paint {
    let (u, v) = (x * 4.0 + 20.0, y * 4.0);
    let turn = (chance(u, v) * 4.0).floor() * TAU / 4.0 + PI / 4.0;
    let corner = |t: f32| if t > 0.0 { 1.0 } else { 0.0 };
    let radius = (u.fract() - corner(turn.cos())).hypot(v.fract() - corner(turn.sin()));
    let colours = [0x264653, 0x2a9d8f, 0xfaf3e0, 0xe9c46a, 0xe76f51];
    let ring = (radius * 3.0).min(3.0) as usize;
    rgb(colours[(ring + (chance(v, u) * 5.0) as usize) % colours.len()])
}
