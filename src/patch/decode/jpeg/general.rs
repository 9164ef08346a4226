//! Any JPEG, through zune-jpeg.
//!
//! Only its strict mode refuses missing data, and that also refuses harmless quirks. So it is given
//! a tidy copy of the file.

use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, ScanlineReadStatus};

use super::markers::{FORMAT, Start};
use super::tidy::{self, MAX_SCANS, Tidy};
use crate::patch::decode::decoder::{Decoder, Rows, Scratch};
use crate::patch::decode::fault::{damaged, truncated};
use crate::patch::decode::header::{Channels, Header};
use crate::patch::decode::memory::{check_room, zeroed};
use crate::patch::decode::orientation;
use crate::{Fault, Kind, Limits, Stage};

/// Rows decoded at a time: twice the tallest block row.
const BAND: usize = 64;

pub(in crate::patch::decode) struct Jpeg<'a> {
    header: Header,
    start: Start<'a>,
    /// Tables that are stored apart from the picture, as in TIFF.
    tables: &'a [u8],
    /// Whether 255 is no ink, as in every JPEG file, but not inside a TIFF.
    inverted: bool,
}

impl<'a> Jpeg<'a> {
    pub(super) fn new(start: Start<'a>, limits: &Limits) -> Result<Self, Fault> {
        let mut header = Header::new(FORMAT, start.frame.size, start.channels, limits)?;
        header.orientation = orientation::find(start.exif, start.xmp);
        header.set_profile(join_profile(start.icc_parts.clone()).as_deref(), limits)?;
        let held =
            if start.streams { 0 } else { header.pixels() * start.channels.count() as u64 * 4 };
        header.memory_bytes =
            held + start.file.len() as u64 + 4 * (BAND * header.row_bytes()) as u64;
        if start.frame.is_arithmetic() {
            // Arithmetic coding can fill any size from no data, so nothing shows such a file to be cut.
            limits.check_unproven(held, start.file.len())?;
        }
        Ok(Self { header, tables: &[], inverted: start.channels == Channels::Cmyk, start })
    }

    /// A strip or tile of a TIFF, whose tags say what the components are.
    pub(in crate::patch::decode) fn embedded(
        tables: &'a [u8],
        bytes: &'a [u8],
        ycbcr: bool,
        limits: &Limits,
    ) -> Result<Self, Fault> {
        let start = Start::read(bytes)?;
        let start = Start { ycbcr: ycbcr && start.channels == Channels::Rgb, ..start };
        // The TIFF has met the limits on size, and checks this one against its own.
        let limits = Limits { max_pixels: u64::MAX, max_side: u32::MAX, ..limits.clone() };
        Ok(Self { tables, inverted: false, ..Self::new(start, &limits)? })
    }

    /// The first `len` bytes of the pixels.
    pub(in crate::patch::decode) fn read_start(&self, len: u64) -> Result<Vec<u8>, Fault> {
        // This finds most cuts, so it comes before the memory is taken.
        let guarded = tidy::copy(&self.start, self.tables, true)?;
        let mut pixels = zeroed(len)?;
        let mut rows = pixels.chunks_exact_mut(self.header.row_bytes());
        self.read_checked(&guarded, &mut |row| {
            rows.next().into_iter().for_each(|out| out.copy_from_slice(row))
        })?;
        Ok(pixels)
    }

    fn read_checked(&self, guarded: &Tidy, row: Rows<'_>) -> Result<(), Fault> {
        if cfg!(small_download) {
            return Err(left_out());
        }
        if !self.start.streams {
            check_room(self.header.memory_bytes)?;
        }
        let explain = |fault| if guarded.has_end { fault } else { truncated(FORMAT) };
        // If what follows the data changes the picture, the data is not all there.
        if guarded.may_lack_bits
            && self.digest(&guarded.stream).map_err(explain)?
                != self.digest(&tidy::copy(&self.start, self.tables, false)?.stream)?
        {
            return Err(truncated(FORMAT));
        }
        self.read_rows(&guarded.stream, row).map_err(explain)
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
        if self.start.frame.is_lossless() {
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

    fn decode(self: Box<Self>, _: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        self.read_checked(&tidy::copy(&self.start, self.tables, true)?, row)
    }
}

/// zune-jpeg would be a tenth of the npm package's default download, and few files need it. There a
/// worker loads the module of every format for them.
fn left_out() -> Fault {
    Fault::new(Stage::Decode, "this build leaves out unusual JPEGs").of(Kind::Unsupported)
}

fn fault(error: DecodeErrors) -> Fault {
    if error.is_recoverable_eof() {
        truncated(FORMAT)
    } else {
        damaged(FORMAT, error.to_string().trim().trim_matches('"'))
    }
}

/// Each part starts with its number and the count of parts.
fn join_profile(mut parts: Vec<&[u8]>) -> Option<Vec<u8>> {
    parts.retain(|part| part.len() >= 2);
    parts.sort_by_key(|part| part[0]);
    let is_whole = usize::from(parts.first()?[1]) == parts.len();
    is_whole.then(|| parts.iter().flat_map(|part| &part[2..]).copied().collect())
}
