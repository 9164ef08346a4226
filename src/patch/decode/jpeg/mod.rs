//! JPEG: the header is read here, and zune-jpeg decodes the pixels.
//!
//! Only zune-jpeg's strict mode refuses missing data, and it also refuses harmless quirks. So it is
//! given a tidy copy of the file.

mod quick;
mod segments;
mod tidy;

use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, ScanlineReadStatus};

pub(super) use self::quick::{Jpeg as Quick, Scratch};
use self::segments::{EOI, SOS, Segments, is_frame};
use super::bytes::big;
use super::{
    Channels, Decoder, Header, Rows, damaged, orientation, truncated, unsupported, zeroed,
};
use crate::{Fault, Limits};

const FORMAT: &str = "jpeg";
/// Rows decoded at a time: twice the tallest block row.
const BAND: usize = 64;
/// Enough for one scan of each coefficient of each channel. Every scan costs a pass over the picture.
const MAX_SCANS: usize = 256;

pub(super) struct Jpeg<'a> {
    header: Header,
    /// Tables that are stored apart from the picture, as in TIFF.
    tables: &'a [u8],
    bytes: &'a [u8],
    frame: Frame<'a>,
    /// Whether the first three components are YCbCr.
    ycbcr: bool,
    /// Whether 255 is no ink, as in every JPEG file, but not inside a TIFF.
    inverted: bool,
}

struct Frame<'a> {
    marker: u8,
    size: (u32, u32),
    /// The identifier, sampling factors and quantisation table of each.
    components: &'a [[u8; 3]],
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

    fn is_progressive(&self) -> bool {
        self.marker & 3 == 2
    }

    fn is_arithmetic(&self) -> bool {
        self.marker & 8 != 0
    }

    fn is_lossless(&self) -> bool {
        self.marker & 3 == 3
    }
}

impl<'a> Jpeg<'a> {
    pub(super) fn open(bytes: &'a [u8], limits: &Limits) -> Result<Self, Fault> {
        let (mut frame, mut exif, mut xmp, mut jfif, mut adobe) = (None, None, None, false, None);
        let mut icc_parts = Vec::new();
        let mut segments = Segments(bytes);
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
        let mut header = Header::new(FORMAT, frame.size, channels, limits)?;
        header.orientation = orientation::find(exif, xmp);
        header.icc = join_profile(icc_parts, limits)?;
        let streams =
            frame.marker & 2 == 0 && first_scan.first() == Some(&(channels.count() as u8));
        let held = if streams { 0 } else { header.pixels() * channels.count() as u64 * 4 };
        header.memory_bytes = held + bytes.len() as u64 + 4 * (BAND * header.row_bytes()) as u64;
        Ok(Self { header, tables: &[], bytes, frame, ycbcr, inverted: channels == Channels::Cmyk })
    }

    /// A strip or tile of a TIFF, whose tags say what the components are.
    pub(super) fn embedded(tables: &'a [u8], bytes: &'a [u8], ycbcr: bool) -> Result<Self, Fault> {
        // The TIFF has met the caller's limits, and checks this size against its own.
        let jpeg = Self::open(bytes, &Limits { max_pixels: u64::MAX, ..Limits::default() })?;
        Ok(Self {
            tables,
            ycbcr: ycbcr && jpeg.header.channels == Channels::Rgb,
            inverted: false,
            ..jpeg
        })
    }

    /// FNV-1a of the pixels.
    fn digest(&self, stream: &[u8]) -> Result<u64, Fault> {
        let mut sum = 0xCBF2_9CE4_8422_2325_u64;
        self.read_rows(stream, &mut |row| {
            row.iter().for_each(|&byte| sum = (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
        })?;
        Ok(sum)
    }

    fn read_rows(&self, stream: &[u8], row: Rows<'_>) -> Result<(), Fault> {
        let output = match self.header.channels {
            Channels::Grey => ColorSpace::Luma,
            Channels::Rgb => ColorSpace::RGB,
            _ => ColorSpace::CMYK,
        };
        let options =
            DecoderOptions::default().set_strict_mode(true).jpeg_set_out_colorspace(output);
        let options = options
            .set_max_width(usize::MAX)
            .set_max_height(usize::MAX)
            .jpeg_set_max_scans(MAX_SCANS);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(stream), options);
        let stride = self.header.row_bytes();
        let mut deliver = |rows: &mut [u8]| {
            if self.inverted {
                rows.iter_mut().for_each(|sample| *sample = !*sample);
            }
            rows.chunks_exact(stride).for_each(&mut *row);
        };
        if self.frame.is_lossless() {
            let mut picture = zeroed(stride as u64 * u64::from(self.header.height))?;
            decoder.decode_into(&mut picture).map_err(fault)?;
            deliver(&mut picture);
            return Ok(());
        }
        let mut band = vec![0; BAND * stride];
        let mut session = decoder.scanline_output();
        loop {
            match session.read_scanlines(&mut band, stride).map_err(fault)? {
                ScanlineReadStatus::RowsProcessed { rows } => deliver(&mut band[..rows * stride]),
                ScanlineReadStatus::Complete => return Ok(()),
                _ => return Err(truncated(FORMAT)),
            }
        }
    }
}

impl Decoder for Jpeg<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn decode(self: Box<Self>, _: &mut super::Scratch, row: Rows<'_>) -> Result<(), Fault> {
        let guarded = tidy::copy(&self, true)?;
        let explain = |fault| if guarded.has_end { fault } else { truncated(FORMAT) };
        // If what follows the data changes the picture, the data is not all there.
        if guarded.may_lack_bits
            && self.digest(&guarded.stream).map_err(explain)?
                != self.digest(&tidy::copy(&self, false)?.stream)?
        {
            return Err(truncated(FORMAT));
        }
        self.read_rows(&guarded.stream, row).map_err(explain)
    }
}

fn fault(error: DecodeErrors) -> Fault {
    if error.is_recoverable_eof() {
        truncated(FORMAT)
    } else {
        damaged(FORMAT, error.to_string().trim().trim_matches('"'))
    }
}

/// Each part starts with its number and the count of parts.
fn join_profile(mut parts: Vec<&[u8]>, limits: &Limits) -> Result<Option<Vec<u8>>, Fault> {
    parts.retain(|part| part.len() >= 2);
    parts.sort_by_key(|part| part[0]);
    if parts.first().is_none_or(|first| usize::from(first[1]) != parts.len()) {
        return Ok(None);
    }
    parts.iter_mut().for_each(|part| *part = &part[2..]);
    limits.check_profile(parts.iter().map(|part| part.len()).sum())?;
    Ok(Some(parts.concat()))
}
