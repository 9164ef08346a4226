//! The first directory of a TIFF or BigTIFF structure, which is also how EXIF is laid out.

use super::bytes::slice;

#[derive(Clone, Copy)]
pub(super) struct Directory<'a> {
    bytes: &'a [u8],
    entries: &'a [u8],
    pub(super) big_endian: bool,
    /// Whether the file holds every entry. One that is cut short keeps those that it has.
    pub(super) whole: bool,
    /// Bytes in an offset or a count: 4, or 8 in BigTIFF.
    word: usize,
}

/// The values of one tag.
#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    pub(super) bytes: &'a [u8],
    size: usize,
    big_endian: bool,
}

impl<'a> Directory<'a> {
    pub(super) fn first(bytes: &'a [u8]) -> Option<Self> {
        let (big_endian, word) = match bytes.get(..4)? {
            b"II*\0" => (false, 4),
            b"MM\0*" => (true, 4),
            b"II+\0" => (false, 8),
            b"MM\0+" => (true, 8),
            _ => return None,
        };
        let at = number(bytes.get(word..2 * word)?, big_endian);
        let (count, rest) = bytes
            .get(usize::try_from(at).ok()?..)?
            .split_at_checked(if word == 4 { 2 } else { 8 })?;
        let entries = slice(rest, 0, number(count, big_endian).saturating_mul(4 + 2 * word as u64));
        Some(Self {
            bytes,
            entries: entries.unwrap_or(rest),
            big_endian,
            whole: entries.is_some(),
            word,
        })
    }

    fn entry(&self, tag: u16) -> Option<&'a [u8]> {
        let mut entries = self.entries.chunks_exact(4 + 2 * self.word);
        entries.find(|entry| number(&entry[..2], self.big_endian) == u64::from(tag))
    }

    pub(super) fn has(&self, tag: u16) -> bool {
        self.entry(tag).is_some()
    }

    /// `None` if the tag is absent, is not of whole numbers or ratios, or lies outside the file.
    pub(super) fn values(&self, tag: u16) -> Option<Values<'a>> {
        let (entry, big_endian) = (self.entry(tag)?, self.big_endian);
        let (size, each) = match number(&entry[2..4], big_endian) {
            1 | 2 | 6 | 7 => (1, 1),
            3 | 8 => (2, 2),
            4 | 9 | 13 => (4, 4),
            // A ratio reads as two numbers.
            5 => (4, 8),
            16..=18 => (8, 8),
            _ => return None,
        };
        let (count, field) = entry[4..].split_at(self.word);
        let len = number(count, big_endian).checked_mul(each)?;
        let bytes =
            slice(field, 0, len).or_else(|| slice(self.bytes, number(field, big_endian), len))?;
        Some(Values { bytes, size, big_endian })
    }
}

impl Values<'_> {
    pub(super) fn get(&self, index: usize) -> Option<u64> {
        Some(number(self.bytes.chunks_exact(self.size).nth(index)?, self.big_endian))
    }
}

pub(super) fn number(bytes: &[u8], big_endian: bool) -> u64 {
    let push = |sum: u64, byte: &u8| sum << 8 | u64::from(*byte);
    if big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
}
