//! Writers for the pictures of the tests and of the scaling benchmark.

mod png;
mod tiff;

use std::io::Write;

use fastrand::Rng;
use jpeg_encoder::{ColorType, Encoder};

pub use self::png::{chunk, png};
pub use self::tiff::Tiff;

/// Interleaved samples of `bits` bits.
#[derive(Clone)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub bits: usize,
    pub samples: Vec<u16>,
}

impl Picture {
    pub fn noise(
        rng: &mut Rng,
        (width, height): (usize, usize),
        channels: usize,
        bits: usize,
    ) -> Self {
        let mut samples =
            Vec::from_iter((0..width * height * channels).map(|_| rng.u16(..) >> (16 - bits)));
        if bits == 16 {
            // Even the smallest picture must show that it uses the whole range.
            samples.iter_mut().step_by(channels).take(3).for_each(|sample| *sample |= 1 << 15);
        }
        Self { width, height, channels, bits, samples }
    }

    /// A different slow wave in each 8-bit channel, which lossy formats keep well.
    pub fn waves((width, height): (usize, usize), channels: usize) -> Self {
        let wave = |at: usize| {
            let (x, y, channel) = (at / channels % width, at / channels / width, at % channels);
            40 + ((x * (1 + channel % 2) + y * (2 - channel % 2) + 50 * channel) % 340)
                .abs_diff(170) as u16
        };
        Self {
            width,
            height,
            channels,
            bits: 8,
            samples: (0..width * height * channels).map(wave).collect(),
        }
    }

    pub fn pixel(&self, x: usize, y: usize) -> &[u16] {
        &self.samples[(y * self.width + x) * self.channels..][..self.channels]
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.samples.iter().map(|&sample| sample as u8).collect()
    }
}

/// Packs samples from the highest bit on, padded to a whole byte.
pub fn pack(samples: &[u16], bits: usize) -> Vec<u8> {
    if bits == 8 {
        return samples.iter().map(|&sample| sample as u8).collect();
    }
    let mut out = vec![0; (samples.len() * bits).div_ceil(8)];
    for at in 0..samples.len() * bits {
        out[at / 8] |= ((samples[at / bits] >> (bits - 1 - at % bits) & 1) as u8) << (7 - at % 8);
    }
    out
}

pub fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn jpeg(
    picture: &Picture,
    kind: ColorType,
    set_up: impl FnOnce(&mut Encoder<&mut Vec<u8>>),
) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, 98);
    set_up(&mut encoder);
    encoder.encode(&picture.bytes(), picture.width as u16, picture.height as u16, kind).unwrap();
    file
}

/// Lossless RGB or RGBA.
pub fn webp(
    picture: &Picture,
    set_up: impl FnOnce(&mut image_webp::WebPEncoder<&mut Vec<u8>>),
) -> Vec<u8> {
    let kind = if picture.channels == 4 {
        image_webp::ColorType::Rgba8
    } else {
        image_webp::ColorType::Rgb8
    };
    let mut file = Vec::new();
    let mut encoder = image_webp::WebPEncoder::new(&mut file);
    set_up(&mut encoder);
    encoder.encode(&picture.bytes(), picture.width as u32, picture.height as u32, kind).unwrap();
    file
}

/// A first frame of indices, and a second that must not show. `set_up` may change the first.
pub fn gif(
    indices: &Picture,
    screen: (usize, usize),
    palette: &[u8],
    set_up: impl FnOnce(&mut gif::Frame<'_>),
) -> Vec<u8> {
    let mut encoder =
        gif::Encoder::new(Vec::new(), screen.0 as u16, screen.1 as u16, palette).unwrap();
    let mut first = gif::Frame::from_indexed_pixels(
        indices.width as u16,
        indices.height as u16,
        indices.bytes(),
        None,
    );
    set_up(&mut first);
    encoder.write_frame(&first).unwrap();
    encoder.write_frame(&gif::Frame::from_indexed_pixels(1, 1, [1], None)).unwrap();
    encoder.into_inner().unwrap()
}

/// A Windows BMP. `table` is its palette or masks, which a header of over 40 bytes takes in.
pub fn bmp(
    header_len: u32,
    (width, height): (i32, i32),
    bits: u32,
    method: u32,
    table: &[u8],
    data: &[u8],
) -> Vec<u8> {
    let start = 14 + header_len.max(40 + table.len() as u32);
    let fields = [
        start + data.len() as u32,
        0,
        start,
        header_len,
        width as u32,
        height as u32,
        1 | bits << 16,
        method,
    ];
    let mut file = [b"BM", fields.map(u32::to_le_bytes).as_flattened(), &[0; 20], table].concat();
    file.resize(start as usize, 0);
    [&file, data].concat()
}
