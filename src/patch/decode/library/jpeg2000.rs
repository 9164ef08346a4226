//! JPEG 2000, as a JP2 file or a bare codestream, through hayro-jpeg2000.

use hayro_jpeg2000::{ColorSpace, DecodeError, DecodeSettings, FormatError, Image, MarkerError};

use super::whole;
use crate::Fault;
use crate::patch::decode::bytes::big;
use crate::patch::decode::decoder::Decoder;
use crate::patch::decode::fault::{damaged, truncated, unsupported};
use crate::patch::decode::header::{Channels, Header};
use crate::patch::decode::options::Options;

const FORMAT: &str = "jpeg2000";
const END_OF_CODESTREAM: [u8; 2] = [0xFF, 0xD9];

pub(super) fn open<'a>(file: &'a [u8], options: &Options) -> Result<Box<dyn Decoder + 'a>, Fault> {
    if !codestream(file)
        .is_some_and(|stream| stream.windows(2).rev().any(|pair| pair == END_OF_CODESTREAM))
    {
        return Err(truncated(FORMAT));
    }
    // Only the strict mode refuses missing data.
    let image = Image::new(file, &DecodeSettings { strict: true, ..DecodeSettings::default() })
        .map_err(fault)?;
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
        let pixels = image.decode().map_err(fault)?;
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

/// The file itself, or its `jp2c` box and what follows. `None` if the file ends before that.
fn codestream(mut file: &[u8]) -> Option<&[u8]> {
    while !file.starts_with(&[0xFF, 0x4F]) && file.get(4..8)? != b"jp2c" {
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
