//! An ICC profile's header and tag table.

use super::space::Vector;
use crate::patch::decode::bytes::{big, slice};

pub(super) struct Icc<'a> {
    bytes: &'a [u8],
    tags: &'a [[u8; 12]],
    /// Channels of the device: 1 (grey), 3 (RGB) or 4 (CMYK).
    pub(super) colours: usize,
    /// Whether its tables give Lab, not XYZ.
    pub(super) lab: bool,
    pub(super) version: u8,
    pub(super) is_printer: bool,
    pub(super) default_intent: u8,
}

impl<'a> Icc<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let bytes = &bytes[..bytes.len().min(big(bytes, 0, 4)? as usize)];
        let count = big(bytes, 128, 4).filter(|&count| count <= 100)?;
        let field = |at: usize| &bytes[at..at + 4];
        if field(36) != b"acsp" || matches!(field(12), b"link" | b"abst" | b"nmcl") {
            return None;
        }
        Some(Self {
            bytes,
            tags: bytes[132..].as_chunks().0.get(..count as usize)?,
            colours: match field(16) {
                b"GRAY" => 1,
                b"RGB " => 3,
                b"CMYK" => 4,
                _ => return None,
            },
            lab: match field(20) {
                b"Lab " => true,
                b"XYZ " => false,
                _ => return None,
            },
            version: bytes[8],
            is_printer: field(12) == b"prtr",
            default_intent: bytes[67],
        })
    }

    /// A tag's data, and all that follows: writers get sizes wrong, and Little CMS reads on.
    pub(super) fn tag(&self, name: &[u8; 4]) -> Option<&'a [u8]> {
        self.tags.iter().filter(|entry| entry.starts_with(name)).find_map(|entry| {
            let (at, len) = (big(entry, 4, 4)?, big(entry, 8, 4)?);
            slice(self.bytes, at.into(), len.into()).filter(|data| at != 0 && !data.is_empty())?;
            Some(&self.bytes[at as usize..])
        })
    }

    pub(super) fn xyz(&self, name: &[u8; 4]) -> Option<Vector> {
        fixed(self.tag(name).filter(|data| data.starts_with(b"XYZ "))?, 8)
    }
}

/// `N` signed 15.16 fixed-point numbers.
pub(super) fn fixed<const N: usize>(bytes: &[u8], at: usize) -> Option<[f64; N]> {
    let words = bytes.get(at..)?.as_chunks().0.first_chunk::<N>()?;
    Some(words.map(|word| f64::from(i32::from_be_bytes(word)) / 65536.0))
}
