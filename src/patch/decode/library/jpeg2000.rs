//! JPEG 2000, as a JP2 file or a bare codestream, through hayro-jpeg2000.

use std::borrow::Cow;

use hayro_jpeg2000::{ColorSpace, DecodeError, DecodeSettings, FormatError, Image, MarkerError};

use super::whole;
use crate::Fault;
use crate::patch::decode::bytes::big;
use crate::patch::decode::decoder::Decoder;
use crate::patch::decode::fault::{damaged, truncated, unsupported};
use crate::patch::decode::header::{Channels, Header};
use crate::patch::decode::options::Options;

const FORMAT: &str = "jpeg2000";
const START_OF_CODESTREAM: [u8; 2] = [0xFF, 0x4F];
const END_OF_CODESTREAM: [u8; 2] = [0xFF, 0xD9];

pub(super) fn open<'a>(file: &'a [u8], options: &Options) -> Result<Box<dyn Decoder + 'a>, Fault> {
    if !codestream(file)
        .is_some_and(|stream| stream.windows(2).rev().any(|pair| pair == END_OF_CODESTREAM))
    {
        return Err(truncated(FORMAT));
    }
    let boxed = if file.starts_with(&START_OF_CODESTREAM) { in_boxes(file) } else { None };
    let boxed = boxed.map_or(Cow::from(file), Cow::from);
    // Where no box names the alpha, only this mode finds it. The other takes four bands for CMYK.
    let image = Image::new(&boxed, &DecodeSettings::default()).map_err(fault)?;
    let colour = match image.color_space().num_channels() {
        1 => Channels::Grey,
        3 => Channels::Rgb,
        4 => Channels::Cmyk,
        bands => return Err(unsupported(FORMAT, format!("{bands} bands"))),
    };
    let (size, bits) = ((image.width(), image.height()), image.original_bit_depth());
    let mut header =
        Header::new(FORMAT, size, colour.with_alpha(image.has_alpha()), &options.limits)?;
    if let ColorSpace::Icc { profile, .. } = image.color_space() {
        header.set_profile(Some(profile), &options.limits)?;
    }
    // The library gives only bytes, scaled from the declared depth.
    if bits > 8 && options.sample_range.is_some() {
        return Err(unsupported(FORMAT, "the recipe's sample_range"));
    }
    // Floats for the coefficients, the transform and the samples.
    header.memory_bytes = 13 * header.pixels() * header.channels.count() as u64;
    whole::decoder(header, file, &options.limits, move |header, row| {
        // Only the strict mode refuses missing data.
        let strict = DecodeSettings { strict: true, ..DecodeSettings::default() };
        let pixels = samples(&boxed, &strict).map_err(fault)?;
        if pixels.len() as u64 != header.pixels() * header.channels.count() as u64 {
            return Err(damaged(FORMAT, "its bands do not fit its colour space"));
        }
        let mut greys = pixels.iter().step_by(header.channels.count());
        if bits >= 16 && colour == Channels::Grey && greys.all(|&grey| grey < 32) {
            return Err(unsupported(
                FORMAT,
                format!("{bits}-bit grey that stays under an eighth of its range"),
            ));
        }
        pixels.chunks_exact(header.row_bytes()).for_each(row);
        Ok(())
    })
}

fn samples(file: &[u8], settings: &DecodeSettings) -> Result<Vec<u8>, DecodeError> {
    let (image, mut context) = (Image::new(file, settings)?, Default::default());
    Ok(image.decode(&mut context)?.data_u8()?)
}

/// A bare codestream as a JP2 file, with the colours that Pillow takes it for: an even band is
/// alpha, and a second or third band that is subsampled shows YCbCr.
fn in_boxes(stream: &[u8]) -> Option<Vec<u8>> {
    let bands = big(stream, 40, 2).filter(|bands| (1..=4).contains(bands))? as u8;
    let is_subsampled = |band: &u8| big(stream, 43 + 3 * usize::from(*band), 2) != Some(0x0101);
    let (grey, rgb, ycbcr) = (17, 16, 18);
    let space = match (0..bands).find(is_subsampled) {
        _ if bands < 3 => grey,
        Some(1 | 2) => ycbcr,
        _ => rgb,
    };
    let roles = (0..bands).flat_map(|band| match band + 1 == bands && bands.is_multiple_of(2) {
        true => [0, band, 0, 1, 0, 0],
        false => [0, band, 0, 0, 0, band + 1],
    });
    let boxed = |kind: &[u8; 4], body: &[u8]| {
        Some([&u32::try_from(body.len() + 8).ok()?.to_be_bytes(), kind, body].concat())
    };
    let colours = boxed(b"colr", &[1, 0, 0, 0, 0, 0, space])?;
    let roles = boxed(b"cdef", &Vec::from_iter([0, bands].into_iter().chain(roles)))?;
    let start = [boxed(b"jP  ", b"\r\n\x87\n")?, boxed(b"ftyp", b"jp2 \0\0\0\0jp2 ")?].concat();
    Some([start, boxed(b"jp2h", &[colours, roles].concat())?, boxed(b"jp2c", stream)?].concat())
}

/// The file itself, or its `jp2c` box and what follows. `None` if the file ends before that.
fn codestream(mut file: &[u8]) -> Option<&[u8]> {
    while !file.starts_with(&START_OF_CODESTREAM) && file.get(4..8)? != b"jp2c" {
        file = file.get(big(file, 0, 4)?.max(8) as usize..)?;
    }
    Some(file)
}

fn fault(error: DecodeError) -> Fault {
    match error {
        DecodeError::Format(FormatError::Unsupported)
        | DecodeError::Marker(MarkerError::Unsupported) => {
            unsupported(FORMAT, format!("this form ({error})"))
        }
        _ => damaged(FORMAT, error),
    }
}
