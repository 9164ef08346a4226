//! The first directory of a TIFF or BigTIFF structure, which is also how EXIF is laid out.

use super::bytes::slice;

#[derive(Clone, Copy)]
pub(super) struct Directory<'a> {
    bytes: &'a [u8],
    entries: &'a [u8],
    pub(super) big_endian: bool,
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
    /// A directory that is cut short keeps the entries that are whole.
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
        let len =
            number(count, big_endian).saturating_mul(4 + 2 * word as u64).min(rest.len() as u64);
        Some(Self { bytes, entries: &rest[..len as usize], big_endian, word })
    }

    /// `None` if the tag is absent, or its values lie outside the file.
    pub(super) fn values(&self, tag: u16) -> Option<Values<'a>> {
        let Self { big_endian, word, .. } = *self;
        let entry = self
            .entries
            .chunks_exact(4 + 2 * word)
            .find(|e| number(&e[..2], big_endian) == u64::from(tag))?;
        let size = match number(&entry[2..4], big_endian) {
            1 | 2 | 6 | 7 => 1,
            3 | 8 => 2,
            // A ratio reads as two numbers.
            4 | 5 | 9 | 13 => 4,
            16..=18 => 8,
            _ => return None,
        };
        let (count, field) = entry[4..].split_at(word);
        let each = if number(&entry[2..4], big_endian) == 5 { 8 } else { size as u64 };
        let len = number(count, big_endian).checked_mul(each)?;
        let bytes =
            slice(field, 0, len).or_else(|| slice(self.bytes, number(field, big_endian), len))?;
        Some(Values { bytes, size, big_endian })
    }

    /// The first value of a tag.
    pub(super) fn number(&self, tag: u16) -> Option<u64> {
        self.values(tag)?.get(0)
    }
}

impl Values<'_> {
    pub(super) fn get(&self, index: usize) -> Option<u64> {
        Some(number(self.bytes.chunks_exact(self.size).nth(index)?, self.big_endian))
    }
}

fn number(bytes: &[u8], big_endian: bool) -> u64 {
    let push = |sum: u64, byte: &u8| sum << 8 | u64::from(*byte);
    if big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
}
