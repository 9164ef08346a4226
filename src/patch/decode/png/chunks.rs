//! Walks a PNG's chunks, and reads the ones that hold metadata.
//!
//! Chunk CRCs are not checked: the pixels have zlib's checksum, and a wrong CRC elsewhere is harmless.

use std::borrow::Cow;

use crate::patch::decode::bytes::{big, split};
use crate::patch::decode::{Header, inflate, orientation};
use crate::{Fault, Limits};

#[derive(Clone)]
pub(super) struct Chunks<'a>(pub(super) &'a [u8]);

impl<'a> Iterator for Chunks<'a> {
    /// A name and a body. The last body may be cut short.
    type Item = (&'a [u8; 4], &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let len = big(self.0, 0, 4)? as usize;
        let (name, rest) = self.0[4..].split_first_chunk().filter(|(name, _)| *name != b"IEND")?;
        let (body, rest) = rest.split_at(len.min(rest.len()));
        self.0 = rest.get(4..).unwrap_or_default();
        Some((name, body))
    }
}

/// Sets the orientation and the profile. Either may follow the pixels, and the last of a kind counts.
pub(super) fn read_metadata(
    chunks: Chunks<'_>,
    header: &mut Header,
    limits: &Limits,
) -> Result<(), Fault> {
    let (mut icc, mut exif, mut exif_in_hex, mut xmp) = (None, None, None, None);
    for (name, body) in chunks {
        match name {
            b"iCCP" => icc = split(body, 0).and_then(|(_, rest)| rest.get(1..)),
            b"eXIf" => exif = Some(body),
            b"tEXt" | b"zTXt" | b"iTXt" => match split(&body[..body.len().min(80)], 0) {
                Some((b"exif", _)) if name == b"tEXt" => exif = Some(&body[5..]),
                Some((b"Raw profile type exif", _)) => exif_in_hex = Some((name, body)),
                Some((b"XML:com.adobe.xmp", _)) => xmp = Some((name, body)),
                _ => {}
            },
            _ => {}
        }
    }
    let limit = limits.max_metadata_bytes;
    header.icc = icc.and_then(|stream| inflate::metadata(stream, limit));
    limits.check_profile(header.icc.as_ref().map_or(0, Vec::len))?;
    let exif = exif.map(Cow::from).or_else(|| Some(from_hex(&text(exif_in_hex?, limit)?)?.into()));
    header.orientation =
        orientation::find(exif.as_deref(), xmp.and_then(|chunk| text(chunk, limit)).as_deref());
    Ok(())
}

fn text<'a>((name, body): (&[u8; 4], &'a [u8]), limit: u64) -> Option<Cow<'a, [u8]>> {
    let (_, rest) = split(body, 0)?;
    let (compressed, text) = match name {
        b"zTXt" => (true, rest.get(1..)?),
        b"iTXt" => (*rest.first()? != 0, split(split(rest.get(2..)?, 0)?.1, 0)?.1),
        _ => (false, rest),
    };
    Some(if compressed { inflate::metadata(text, limit)?.into() } else { text.into() })
}

/// ImageMagick's form: three lines of heading, then hexadecimal digits.
fn from_hex(text: &[u8]) -> Option<Vec<u8>> {
    let lines = text.splitn(4, |&byte| byte == b'\n').nth(3)?;
    let mut digits = lines.iter().filter_map(|&byte| char::from(byte).to_digit(16));
    Some(std::iter::from_fn(|| Some((digits.next()? << 4 | digits.next()?) as u8)).collect())
}
