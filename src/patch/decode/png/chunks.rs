//! Walks a PNG's chunks, and reads the ones that hold metadata.
//!
//! A chunk's CRC is checked if the picture depends on that chunk. A wrong one elsewhere is harmless.

use std::borrow::Cow;

use crate::patch::decode::bytes::{big, split};
use crate::patch::decode::fault::{damaged, truncated};
use crate::patch::decode::header::Header;
use crate::patch::decode::{inflate, orientation};
use crate::{Fault, Limits};

pub(super) const FORMAT: &str = "png";

#[derive(Clone, Copy)]
pub(super) struct Chunk<'a> {
    pub(super) name: &'a [u8; 4],
    /// Not yet checked. The last chunk's may be cut short.
    pub(super) body: &'a [u8],
    crc: Option<u32>,
}

impl<'a> Chunk<'a> {
    /// The body, unless the CRC shows it to be damaged.
    pub(super) fn checked(self) -> Result<&'a [u8], Fault> {
        match self.crc {
            None => Err(truncated(FORMAT)),
            // A fuzzer cannot guess CRCs.
            _ if cfg!(fuzzing) || self.is_intact_as(self.name) => Ok(self.body),
            _ => Err(bad_crc(self.name)),
        }
    }

    pub(super) fn is_whole(self) -> bool {
        self.crc.is_some()
    }

    fn is_intact_as(self, name: &[u8; 4]) -> bool {
        let mut crc = crc32fast::Hasher::new();
        crc.update(name);
        crc.update(self.body);
        self.crc == Some(crc.finalize())
    }

    /// Damage to its name would hide an optional chunk, but its CRC still tells which it was.
    fn check_name(self) -> Result<(), Fault> {
        let is_near =
            |name: &[u8; 4]| name.iter().zip(self.name).filter(|(a, b)| a != b).count() == 1;
        let mut names = [b"tRNS", b"iCCP", b"eXIf"].into_iter();
        names
            .find(|name| is_near(name) && self.is_intact_as(name))
            .map_or(Ok(()), |name| Err(bad_crc(name)))
    }
}

fn bad_crc(name: &[u8; 4]) -> Fault {
    damaged(FORMAT, format!("its {} chunk fails its CRC", name.escape_ascii()))
}

#[derive(Clone)]
pub(super) struct Chunks<'a>(pub(super) &'a [u8]);

impl<'a> Iterator for Chunks<'a> {
    type Item = Chunk<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        let len = big(self.0, 0, 4)? as usize;
        let (name, rest) = self.0[4..].split_first_chunk().filter(|(name, _)| *name != b"IEND")?;
        let (body, rest) = rest.split_at(len.min(rest.len()));
        self.0 = rest.get(4..).unwrap_or_default();
        Some(Chunk { name, body, crc: big(rest, 0, 4) })
    }
}

/// Sets the orientation and the profile. Either may follow the pixels, and the last of a kind counts.
pub(super) fn read_metadata(
    chunks: Chunks<'_>,
    header: &mut Header,
    limits: &Limits,
) -> Result<(), Fault> {
    let (mut icc, mut exif, mut exif_in_hex, mut xmp) = (None, None, None, None);
    for chunk in chunks {
        match chunk.name {
            b"iCCP" => icc = Some(chunk),
            b"eXIf" => exif = Some(chunk.checked()?),
            b"tEXt" | b"zTXt" | b"iTXt" => {
                match split(&chunk.body[..chunk.body.len().min(80)], 0) {
                    Some((b"exif", _)) if chunk.name == b"tEXt" => {
                        exif = Some(&chunk.checked()?[5..])
                    }
                    Some((b"Raw profile type exif", _)) => {
                        exif_in_hex = Some(chunk.checked().map(|_| chunk)?)
                    }
                    Some((b"XML:com.adobe.xmp", _)) => xmp = Some(chunk),
                    _ => {}
                }
            }
            _ => chunk.check_name()?,
        }
    }
    let limit = limits.max_metadata_bytes;
    if let Some(chunk) = icc {
        let stream = split(chunk.body, 0).and_then(|(_, rest)| rest.get(1..));
        // A profile that inflates has passed zlib's checksum.
        match stream.and_then(|stream| inflate::metadata(stream, limit)) {
            Some(profile) => header.set_profile(Some(&profile), limits)?,
            None => _ = chunk.checked()?,
        }
    }
    let exif = exif.map(Cow::from).or_else(|| Some(from_hex(&text(exif_in_hex?, limit)?)?.into()));
    let xmp_text = xmp.and_then(|chunk| text(chunk, limit));
    // Most XMP says nothing of the orientation.
    if let Some(chunk) = xmp.filter(|_| xmp_text.as_deref().is_none_or(orientation::is_in_xmp)) {
        chunk.checked()?;
    }
    header.orientation = orientation::find(exif.as_deref(), xmp_text.as_deref());
    Ok(())
}

fn text(Chunk { name, body, .. }: Chunk<'_>, limit: u64) -> Option<Cow<'_, [u8]>> {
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
