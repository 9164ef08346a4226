//! WebP: the container, and the first frame's place on its canvas.

mod lossless;
mod lossy;

use super::bytes::little;
use super::decoder::{Decoder, Rows, Scratch};
use super::fault::{damaged, truncated};
use super::header::{Channels, Header};
use super::planar::split;
use super::{Line, Lines, orientation};
use crate::patch::plane::Plane;
use crate::{Fault, Limits};

const FORMAT: &str = "webp";

// The flags of an extended file.
const ANIMATION: u8 = 0x02;
const XMP: u8 = 0x04;
const EXIF: u8 = 0x08;
const ALPHA: u8 = 0x10;
const ICC: u8 = 0x20;

pub(super) struct WebP<'a> {
    header: Header,
    /// The first frame's top left corner and size.
    corner: (u32, u32),
    size: (u32, u32),
    pixels: Pixels<'a>,
}

enum Pixels<'a> {
    Lossy { colour: &'a [u8], alpha: Option<&'a [u8]> },
    Lossless(&'a [u8]),
}

/// The body of the first chunk called `name`.
fn chunk<'a>(mut chunks: &'a [u8], name: &[u8; 4]) -> Option<&'a [u8]> {
    loop {
        let len = little(chunks, 4, 4)? as usize;
        let (body, rest) = chunks[8..].split_at_checked(len)?;
        if chunks.starts_with(name) {
            return Some(body);
        }
        chunks = rest.get(len % 2..)?;
    }
}

impl<'a> WebP<'a> {
    pub(super) fn open(bytes: &'a [u8], limits: &Limits) -> Result<Self, Fault> {
        let end = 8 + u64::from(little(bytes, 4, 4).unwrap_or(0));
        // Some writers count a last byte of padding and leave it out.
        if end > (bytes.len() + bytes.len() % 2) as u64 {
            return Err(truncated(FORMAT));
        }
        let chunks = &bytes[12..(end as usize).clamp(12, bytes.len())];
        let extended = chunk(chunks, b"VP8X").filter(|body| body.len() >= 10);
        let flags = extended.map_or(0, |body| body[0]);
        let flagged = |flag: u8, name| chunk(chunks, name).filter(|_| flags & flag != 0);
        let pair = |body, at| Some((little(body, at, 3)?, little(body, at + 3, 3)?));

        let first_frame = || {
            let (corner, frame) = match flagged(ANIMATION, b"ANMF") {
                Some(frame) => (pair(frame, 0).map(|(x, y)| (2 * x, 2 * y))?, frame.get(16..)?),
                None => ((0, 0), chunks),
            };
            if let Some(colour) = chunk(frame, b"VP8 ") {
                let size = (little(colour, 6, 2)? & 0x3FFF, little(colour, 8, 2)? & 0x3FFF);
                let alpha = chunk(frame, b"ALPH").filter(|_| flags & ALPHA != 0);
                return Some((corner, size, alpha.is_some(), Pixels::Lossy { colour, alpha }));
            }
            let stream = chunk(frame, b"VP8L")?;
            let bits = little(stream, 1, 4)?;
            Some((
                corner,
                (1 + (bits & 0x3FFF), 1 + (bits >> 14 & 0x3FFF)),
                bits >> 28 & 1 == 1,
                Pixels::Lossless(stream),
            ))
        };
        let (corner, size, alpha, pixels) =
            first_frame().ok_or_else(|| damaged(FORMAT, "it has no whole picture chunk"))?;
        let canvas = extended.and_then(|body| pair(body, 4)).map_or(size, |(x, y)| (x + 1, y + 1));
        let animated = flags & ANIMATION != 0;
        let alpha = if animated { flags & ALPHA != 0 } else { alpha };
        let mut header = Header::new(FORMAT, canvas, Channels::Rgb.with_alpha(alpha), limits)?;
        let inside = size.0 > 0
            && size.1 > 0
            && corner.0 + size.0 <= canvas.0
            && corner.1 + size.1 <= canvas.1;
        if !inside || !animated && size != canvas {
            return Err(damaged(FORMAT, "its picture does not fit its canvas"));
        }
        header.orientation = orientation::find(flagged(EXIF, b"EXIF"), flagged(XMP, b"XMP "));
        header.set_profile(flagged(ICC, b"ICCP"), limits)?;
        header.memory_bytes = match pixels {
            Pixels::Lossy { alpha: None, .. } => 64 * header.row_bytes() as u64,
            _ => 5 * header.pixels() + bytes.len() as u64,
        };
        Ok(Self { header, corner, size, pixels })
    }
}

impl Decoder for WebP<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn pass(self: Box<Self>, scratch: &mut Scratch, lines: Lines<'_>) -> Result<(), Fault> {
        let Header { width, height, channels, .. } = self.header;
        if channels != Channels::Rgb || self.size != (width, height) {
            return self.decode(scratch, &mut |row| lines(Line::Interleaved(row)));
        }
        match self.pixels {
            Pixels::Lossy { colour, .. } => {
                lossy::planar(colour, self.size, &mut |write| lines(Line::Planar(write)))
            }
            Pixels::Lossless(stream) => {
                let mut alpha = Plane::default();
                alpha.reshape(width as usize, 1);
                lossless::decode(stream, self.size, &mut |row| {
                    lines(Line::Planar(&mut |[red, green, blue]| {
                        split::<4>(row.as_flattened(), &mut [blue, green, red, alpha.row_mut(0)])
                    }))
                })
            }
        }
    }

    fn decode(self: Box<Self>, _: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        let Self { header, corner: (left, top), size, pixels } = *self;
        let count = header.channels.count();
        // The canvas around a smaller frame is transparent black.
        let mut line = vec![0; header.row_bytes()];
        (0..top).for_each(|_| row(&line));
        let mut place = |samples: &[u8]| {
            if samples.len() == line.len() {
                return row(samples);
            }
            line[left as usize * count..][..samples.len()].copy_from_slice(samples);
            row(&line);
        };
        match pixels {
            Pixels::Lossless(stream) => {
                let mut samples = vec![0; count * size.0 as usize];
                lossless::decode(stream, size, &mut |row| {
                    let pixels = row.iter().map(|&[b, g, r, a]| [r, g, b, a]);
                    match count {
                        4 => samples
                            .as_chunks_mut()
                            .0
                            .iter_mut()
                            .zip(pixels)
                            .for_each(|(to, rgba)| *to = rgba),
                        _ => samples
                            .as_chunks_mut()
                            .0
                            .iter_mut()
                            .zip(pixels)
                            .for_each(|(to, [rgb @ .., _])| *to = rgb),
                    }
                    place(&samples);
                })?;
            }
            Pixels::Lossy { colour, .. } if count == 3 => lossy::decode(colour, size, &mut place)?,
            Pixels::Lossy { colour, alpha } => {
                // A few bytes of alpha can fill a huge plane. Colour that scant is first found whole.
                if u64::from(size.0) * u64::from(size.1) > 256 * colour.len() as u64 {
                    lossy::planar(colour, size, &mut |_| {})?;
                }
                let plane = alpha.map(|chunk| lossless::alpha_plane(chunk, size)).transpose()?;
                let mut alphas = plane.into_iter().flatten();
                let mut rgba = vec![[0; 4]; size.0 as usize];
                lossy::decode(colour, size, &mut |rgb| {
                    for (pixel, &[r, g, b]) in rgba.iter_mut().zip(rgb.as_chunks().0) {
                        *pixel = [r, g, b, alphas.next().unwrap_or(255)];
                    }
                    place(rgba.as_flattened());
                })?;
            }
        }
        line.fill(0);
        (top + size.1..header.height).for_each(|_| row(&line));
        Ok(())
    }
}
