//! Netpbm, QOI, TGA and ICO, through the `image` crate.

use std::io::{Cursor, ErrorKind};

use image::codecs::ico::IcoDecoder;
use image::codecs::pnm::PnmDecoder;
use image::codecs::qoi::QoiDecoder;
use image::codecs::tga::TgaDecoder;
use image::{ImageDecoder, ImageError};

use super::whole;
use crate::Fault;
use crate::patch::decode::bytes::little;
use crate::patch::decode::decoder::Decoder;
use crate::patch::decode::depth::Depth;
use crate::patch::decode::fault::{damaged, truncated, unsupported};
use crate::patch::decode::format::Format;
use crate::patch::decode::header::{Channels, Header};
use crate::patch::decode::memory::{zeroed, zeroed_as};
use crate::patch::decode::options::Options;
use crate::patch::decode::png::Png;

type Opened<'a> = Result<Box<dyn Decoder + 'a>, Fault>;

/// The most pixels that one byte stands for in any of these formats: a run of 128 in two bytes of TGA.
const MAX_PIXELS_PER_BYTE: u64 = 64;

pub(super) fn qoi<'a>(file: &'a [u8], options: &Options) -> Opened<'a> {
    bytes("qoi", QoiDecoder::new(file), file, options)
}

pub(super) fn tga<'a>(file: &'a [u8], options: &Options) -> Opened<'a> {
    let decoder = TgaDecoder::new(Cursor::new(file)).map_err(|error| fault("tga", error))?;
    let mut header = header("tga", &decoder, file, options)?;
    if header.channels != Channels::Rgba || tga_attributes(file) != Some(0) {
        return bytes("tga", Ok(decoder), file, options);
    }
    header.channels = Channels::Rgb;
    whole::decoder(header, file, &options.limits, |header, row| {
        for line in read(header, decoder)?.chunks_exact(4 * header.width as usize) {
            row(&Vec::from_iter(line.as_chunks().0.iter().flat_map(|&[r, g, b, _]| [r, g, b])));
        }
        Ok(())
    })
}

/// What the extension area says that a pixel's fourth byte is, with 0 for nothing. As in Pillow,
/// the header's count of alpha bits is not asked: many writers of true alpha leave it at 0.
fn tga_attributes(file: &[u8]) -> Option<u8> {
    let offsets = file.strip_suffix(b"TRUEVISION-XFILE.\0")?.last_chunk::<8>()?;
    let area = little(offsets, 0, 4).filter(|&at| at > 0)?;
    file.get(area as usize..)?.get(494).copied()
}

/// The largest of the icons and, of those, the one with the fewest colours, as in Pillow.
pub(super) fn ico<'a>(file: &'a [u8], options: &Options) -> Opened<'a> {
    let entries = file[6..].as_chunks::<16>().0.get(..file[4].into()).unwrap_or_default();
    let side = |byte: u8| i32::from(byte.wrapping_sub(1)) + 1;
    let bits = |entry: &[u8; 16]| match (entry[6], entry[2]) {
        (0, 0 | 1) => 256,
        (0, colours) => (colours - 1).ilog2() + 1,
        (bits, _) => bits.into(),
    };
    let entry = entries.iter().min_by_key(|entry| (-side(entry[0]) * side(entry[1]), bits(entry)));
    let found = entry.and_then(|entry| Some((entry, file.get(little(entry, 12, 4)? as usize..)?)));
    let (entry, data) = found.ok_or_else(|| truncated("ico"))?;
    if Format::of(data) == Some(Format::Png) {
        return Ok(Box::new(Png::open(data, options)?.named("ico")));
    }
    // The library has a choice of its own, so it is given a file of this icon alone.
    let alone = [b"\0\0\x01\0\x01\0", &entry[..12], &22_u32.to_le_bytes(), data].concat();
    bytes("ico", IcoDecoder::new(Cursor::new(alone)), file, options)
}

pub(super) fn netpbm<'a>(file: &'a [u8], options: &Options) -> Opened<'a> {
    let decoder = PnmDecoder::new(file).map_err(|error| fault("netpbm", error))?;
    let header = header("netpbm", &decoder, file, options)?;
    let (top, range) = (f64::from(decoder.header().maximal_sample()), options.sample_range);
    whole::decoder(header, file, &options.limits, move |header, row| {
        if top <= 255.0 {
            // The library rounds halves up, and Pillow to even.
            let level = |byte: usize| {
                ((byte as f64 * top / 255.0).round() / top * 255.0).round_ties_even() as u8
            };
            let levels: [u8; 256] = std::array::from_fn(level);
            let mut pixels = read(header, decoder)?;
            pixels.iter_mut().for_each(|sample| *sample = levels[usize::from(*sample)]);
            pixels.chunks_exact(header.row_bytes()).for_each(row);
            return Ok(());
        }
        let mut words = zeroed_as::<u16>(decoder.total_bytes() / 2)?;
        decoder
            .read_image(bytemuck::cast_slice_mut(&mut words))
            .map_err(|error| fault("netpbm", error))?;
        // The library has scaled the declared white to 65,535. Only 16-bit grey leaves white open.
        let declared = (top < 65535.0 || header.channels.colours() > 1).then_some([0.0, top]);
        let range = range.or(declared).map(|ends| ends.map(|end| end * 65535.0 / top));
        Depth::words(header.channels, range).deliver(words.chunks_exact(header.row_bytes()), row)
    })
}

/// A format whose samples the library gives as bytes.
fn bytes<'a>(
    format: &'static str,
    decoder: Result<impl ImageDecoder + 'a, ImageError>,
    file: &[u8],
    options: &Options,
) -> Opened<'a> {
    let decoder = decoder.map_err(|error| fault(format, error))?;
    whole::decoder(
        header(format, &decoder, file, options)?,
        file,
        &options.limits,
        |header, row| {
            read(header, decoder)
                .map(|pixels| pixels.chunks_exact(header.row_bytes()).for_each(row))
        },
    )
}

fn header(
    format: &'static str,
    decoder: &impl ImageDecoder,
    file: &[u8],
    options: &Options,
) -> Result<Header, Fault> {
    let channels = Channels::of(decoder.color_type().channel_count().into())?;
    let mut header = Header::new(format, decoder.dimensions(), channels, &options.limits)?;
    if header.pixels() > MAX_PIXELS_PER_BYTE * file.len() as u64 {
        return Err(truncated(format));
    }
    header.memory_bytes = decoder.total_bytes();
    Ok(header)
}

fn read(header: &Header, decoder: impl ImageDecoder) -> Result<Vec<u8>, Fault> {
    let mut pixels = zeroed(decoder.total_bytes())?;
    decoder.read_image(&mut pixels).map_err(|error| fault(header.format, error))?;
    Ok(pixels)
}

fn fault(format: &str, error: ImageError) -> Fault {
    // QOI and Netpbm in text say that the data has ended in words alone.
    let says_ended =
        ["failed to fill", "Not enough data"].iter().any(|words| error.to_string().contains(words));
    match &error {
        ImageError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => truncated(format),
        _ if says_ended => truncated(format),
        ImageError::Unsupported(error) => unsupported(format, format!("this form ({error})")),
        _ => damaged(format, error),
    }
}
