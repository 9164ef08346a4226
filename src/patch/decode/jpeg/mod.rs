//! JPEG. `markers` reads the file's structure, for two decoders that give the same pixels: `quick`,
//! for ordinary files, and `general`, which takes the rest and explains what is wrong with them.

mod general;
mod markers;
pub(super) mod quick;
mod tidy;

pub(super) use self::general::Jpeg;
use self::markers::Start;
use self::quick::Quick;
use crate::{Fault, Limits};

pub(super) fn open<'a>(
    bytes: &'a [u8],
    limits: &Limits,
) -> Result<(Option<Quick<'a>>, Jpeg<'a>), Fault> {
    let start = Start::read(bytes)?;
    Ok((Quick::new(&start).ok(), Jpeg::new(start, limits)?))
}

/// Whether this start of a file tells all that the whole would before it is decoded. Only a JPEG's
/// can: other formats may keep their orientation behind the pixels. An arithmetic one's limit
/// depends on its length.
pub(crate) fn holds_header(start: &[u8]) -> bool {
    matches!(super::Format::of(start), Some(super::Format::Jpeg))
        && Start::read(start).is_ok_and(|start| !start.frame.is_arithmetic())
}

/// The pixels of our decoder and of zune-jpeg, for a file that both take and that overflows neither.
#[cfg(fuzzing)]
pub fn decode_jpeg_both_ways(file: &[u8], limits: &Limits) -> Option<[Vec<u8>; 2]> {
    use super::decoder::Decoder;
    let ((quick, general), mut scratch) = (open(file, limits).ok()?, quick::Scratch::default());
    let ours =
        quick?.into_pixels(1, &mut scratch).ok().filter(|_| !scratch.may_have_overflowed())?;
    let header = general.header();
    Some([ours, general.read_start(header.pixels() * header.channels.count() as u64).ok()?])
}
