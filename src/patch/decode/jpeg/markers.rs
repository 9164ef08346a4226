//! A JPEG's structure: its marker segments, its frame and its scans' headers.

use crate::Fault;
use crate::patch::decode::bytes::big;
use crate::patch::decode::fault::{damaged, truncated, unsupported};
use crate::patch::decode::header::Channels;

pub(super) const FORMAT: &str = "jpeg";

pub(super) const DHT: u8 = 0xC4;
pub(super) const DAC: u8 = 0xCC;
pub(super) const EOI: u8 = 0xD9;
pub(super) const SOS: u8 = 0xDA;
pub(super) const DQT: u8 = 0xDB;
pub(super) const DRI: u8 = 0xDD;

pub(super) fn is_frame(marker: u8) -> bool {
    matches!(marker, 0xC0..=0xCF) && !matches!(marker, DHT | 0xC8 | DAC)
}

/// Walks the segments, stepping over stray bytes as libjpeg does.
pub(super) struct Segments<'a>(pub(super) &'a [u8]);

impl<'a> Segments<'a> {
    /// The entropy-coded data after a scan header, with its restart markers.
    pub(super) fn scan_data(&mut self) -> &'a [u8] {
        let ends = |pair: &[u8]| pair[0] == 0xFF && !matches!(pair[1], 0 | 0xD0..=0xD7 | 0xFF);
        let end = self.0.windows(2).position(ends).unwrap_or_else(|| {
            // An unfinished download may end in zeros, which would decode. Real data ends in two at most.
            self.0.len().min(self.0.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 3))
        });
        let (data, rest) = self.0.split_at(end);
        // Fill bytes belong to the marker that follows.
        let data = &data[..data.iter().rposition(|&byte| byte != 0xFF).map_or(0, |last| last + 1)];
        self.0 = rest;
        data
    }
}

impl<'a> Iterator for Segments<'a> {
    /// A marker and its body. A segment that is cut short ends the walk.
    type Item = (u8, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let starts =
            |pair: &[u8]| pair[0] == 0xFF && !matches!(pair[1], 0 | 1 | 0xD0..=0xD8 | 0xFF);
        let at = self.0.windows(2).position(starts)?;
        let (marker, rest) = (self.0[at + 1], &self.0[at + 2..]);
        if marker == EOI {
            self.0 = rest;
            return Some((marker, &[]));
        }
        let (segment, rest) = rest.split_at_checked(big(rest, 0, 2)?.max(2) as usize)?;
        self.0 = rest;
        Some((marker, &segment[2..]))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    marker: u8,
    pub(super) size: (u32, u32),
    /// The identifier, sampling factors and quantisation table of each.
    pub(super) components: &'a [[u8; 3]],
}

impl<'a> Frame<'a> {
    fn parse(marker: u8, body: &'a [u8]) -> Result<Self, Fault> {
        let fields = || {
            let components = body.get(6..)?.as_chunks().0.get(..usize::from(body[5]))?;
            Some(Self { marker, size: (big(body, 3, 2)?, big(body, 1, 2)?), components })
        };
        let frame = fields().ok_or_else(|| damaged(FORMAT, "its frame header is too short"))?;
        if frame.components.iter().any(|component| component[1] >> 4 == 3) {
            return Err(unsupported(FORMAT, "a horizontal sampling factor of 3"));
        }
        match (marker, body[0]) {
            (0xC0..=0xC3 | 0xC9 | 0xCA, 8) => Ok(frame),
            (_, 8) => Err(unsupported(FORMAT, "hierarchical or lossless arithmetic coding")),
            (_, bits) => Err(unsupported(FORMAT, format!("{bits}-bit samples"))),
        }
    }

    pub(super) fn is_progressive(&self) -> bool {
        self.marker & 3 == 2
    }

    pub(super) fn is_arithmetic(&self) -> bool {
        self.marker & 8 != 0
    }

    pub(super) fn is_lossless(&self) -> bool {
        self.marker & 3 == 3
    }

    pub(super) fn scan(&self, body: &[u8]) -> Result<Scan, Fault> {
        let bad = || damaged(FORMAT, "a scan header does not match the frame");
        let [count, ref selectors @ .., first, last, bits] = *body else { return Err(bad()) };
        if count == 0 || selectors.len() != 2 * usize::from(count) {
            return Err(bad());
        }
        let mut members: Vec<(usize, u8)> = Vec::new();
        for &[id, tables] in selectors.as_chunks().0 {
            // Some writers give every component the same identifier.
            let is_next = |&index: &usize| {
                self.components[index][0] == id && members.iter().all(|member| member.0 != index)
            };
            members.push(((0..self.components.len()).find(is_next).ok_or_else(bad)?, tables));
        }
        // A sequential scan has no use for its band, and some phones write zeros.
        let is_sequential = !self.is_progressive() && !self.is_lossless();
        Ok(Scan { members, band: if is_sequential { [0, 63, 0] } else { [first, last, bits] } })
    }
}

pub(super) struct Scan {
    /// The place in the frame of each component, and the numbers of its tables.
    pub(super) members: Vec<(usize, u8)>,
    /// The first and last coefficient, and the bit positions.
    pub(super) band: [u8; 3],
}

/// What comes before a file's first scan.
pub(super) struct Start<'a> {
    pub(super) file: &'a [u8],
    pub(super) frame: Frame<'a>,
    pub(super) channels: Channels,
    /// Whether the first three components are YCbCr.
    pub(super) ycbcr: bool,
    /// Whether the first scan holds the whole picture, so that none of it need be held.
    pub(super) streams: bool,
    pub(super) exif: Option<&'a [u8]>,
    pub(super) xmp: Option<&'a [u8]>,
    pub(super) icc_parts: Vec<&'a [u8]>,
}

impl<'a> Start<'a> {
    pub(super) fn read(file: &'a [u8]) -> Result<Self, Fault> {
        let (mut frame, mut exif, mut xmp, mut jfif, mut adobe) = (None, None, None, false, None);
        let mut icc_parts = Vec::new();
        let mut segments = Segments(file);
        let first_scan = loop {
            match segments.next().ok_or_else(|| truncated(FORMAT))? {
                (SOS, body) => break body,
                (EOI, _) if frame.is_some() => return Err(truncated(FORMAT)),
                (marker, body) if is_frame(marker) && frame.is_none() => {
                    frame = Some(Frame::parse(marker, body)?)
                }
                (0xE0, body) => jfif |= body.len() >= 14 && body.starts_with(b"JFIF\0"),
                (0xE1, body) if body.starts_with(b"Exif\0\0") => exif = exif.or(Some(body)),
                (0xE1, body) if body.starts_with(b"http://ns.adobe.com/xap/1.0/\0") => {
                    xmp = Some(body)
                }
                (0xE2, body) if icc_parts.len() <= 255 => {
                    icc_parts.extend(body.strip_prefix(b"ICC_PROFILE\0"))
                }
                (0xEE, body) if body.starts_with(b"Adobe") => adobe = body.get(11).copied(),
                _ => {}
            }
        };
        let frame = frame.ok_or_else(|| damaged(FORMAT, "it has no frame header"))?;
        let (channels, ycbcr) = match frame.components {
            [_] => (Channels::Grey, false),
            [r, g, b] => {
                let named_rgb = [r[0], g[0], b[0]] == *b"RGB" || frame.is_lossless();
                (Channels::Rgb, jfif || adobe.map_or(!named_rgb, |transform| transform != 0))
            }
            [_, _, _, _] => (Channels::Cmyk, adobe.is_some_and(|transform| transform != 0)),
            other => return Err(unsupported(FORMAT, format!("{} components", other.len()))),
        };
        let streams =
            frame.marker & 2 == 0 && first_scan.first() == Some(&(channels.count() as u8));
        Ok(Self { file, frame, channels, ycbcr, streams, exif, xmp, icc_parts })
    }
}
