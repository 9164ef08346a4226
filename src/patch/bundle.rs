//! A sample's parts as one run of bytes, which goes from its read to its worker as a file would.
//!
//! A sample of one picture is that file alone. Any other starts with [`SIGNATURE`]. Each part then
//! has seven little-endian `u32`s: its role, the lengths of its name and bytes, and its `shape` or
//! zeros. Its name and bytes follow. src/js/bundle.ts reads and writes the same.

use std::borrow::Cow;

use crate::{Fault, Kind, Limits, Stage};

const SIGNATURE: &[u8] = b"\x89parts\r\n";
const HEAD_BYTES: usize = 28;

/// What a part is to its sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Role {
    /// Its one picture.
    Picture,
    /// One of its list of pictures. A sample that has no `Picture` is such a list, and may be empty.
    Listed,
    /// The file of its picture's mask.
    Mask,
    /// Its picture's [`Objects`](super::Objects), in postcard.
    Objects,
}

impl Role {
    /// In the order of their numbers.
    const ALL: &[Self] = &[Self::Picture, Self::Listed, Self::Mask, Self::Objects];
}

/// One named piece of a sample's bytes.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Part<'a> {
    pub role: Role,
    /// What its faults begin with, unless it is empty.
    pub name: Cow<'a, str>,
    pub bytes: Cow<'a, [u8]>,
    /// If the bytes are pixels and not a file: their width, height, channels and stride, which may be 0.
    pub shape: Option<[u32; 4]>,
}

impl Part<'_> {
    pub fn file(role: Role, name: String, bytes: Vec<u8>) -> Self {
        Self { role, name: name.into(), bytes: bytes.into(), shape: None }
    }
}

/// The fault of the part with this name.
pub(crate) fn blame(name: &str, fault: Fault) -> Fault {
    if name.is_empty() { fault } else { fault.within(name) }
}

/// The parts of one sample, as they are read.
#[derive(Default)]
pub(crate) struct Bundle {
    parts: Vec<Part<'static>>,
    bytes: u64,
}

impl Bundle {
    /// All parts together count as one file against the limits.
    pub fn push(&mut self, part: Part<'static>, limits: &Limits) -> Result<(), Fault> {
        self.bytes += part.bytes.len() as u64;
        if !self.parts.is_empty() {
            limits.check_file(self.bytes).map_err(|fault| fault.within("with those before it"))?;
        }
        self.parts.push(part);
        Ok(())
    }

    pub fn has(&self, role: Role) -> bool {
        self.parts.iter().any(|part| part.role == role)
    }

    pub fn into_bytes(mut self) -> Result<Vec<u8>, Fault> {
        if let [Part { role: Role::Picture, shape: None, bytes, .. }] = &mut self.parts[..] {
            return Ok(std::mem::take(bytes).into_owned());
        }
        let heads = self.parts.iter().map(|part| HEAD_BYTES + part.name.len()).sum::<usize>();
        let mut all = Vec::with_capacity(SIGNATURE.len() + heads + self.bytes as usize);
        all.extend(SIGNATURE);
        for Part { role, name, bytes, shape } in self.parts {
            let too_long = |_| Fault::new(Stage::Limits, "one of several parts is over 4 GiB");
            let len = u32::try_from(bytes.len()).map_err(too_long)?;
            let head = [role as u32, name.len() as u32, len].into_iter();
            all.extend(head.chain(shape.unwrap_or_default()).flat_map(u32::to_le_bytes));
            all.extend_from_slice(name.as_bytes());
            all.extend_from_slice(&bytes);
        }
        Ok(all)
    }
}

/// The parts in `bytes`, which borrow from them. `None` means that they are a plain file.
pub(crate) fn parts(bytes: &[u8]) -> Result<Option<Vec<Part<'_>>>, Fault> {
    let Some(mut rest) = bytes.strip_prefix(SIGNATURE) else { return Ok(None) };
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let damaged = || Fault::new(Stage::Decode, "the sample's parts are damaged");
        parts.push(take_part(&mut rest).ok_or_else(|| damaged().of(Kind::Damaged))?);
    }
    Ok(Some(parts))
}

fn take_part<'a>(rest: &mut &'a [u8]) -> Option<Part<'a>> {
    let head = rest.split_off(..HEAD_BYTES)?.as_chunks().0;
    let [role, name, len, shape @ ..] =
        std::array::from_fn::<_, 7, _>(|at| u32::from_le_bytes(head[at]));
    Some(Part {
        role: *Role::ALL.get(role as usize)?,
        name: str::from_utf8(rest.split_off(..name as usize)?).ok()?.into(),
        bytes: rest.split_off(..len as usize)?.into(),
        shape: Some(shape).filter(|shape| *shape != [0; 4]),
    })
}

#[cfg(test)]
mod tests {
    use super::{Bundle, Limits, Part, Role, parts};

    fn bytes_of(all: impl IntoIterator<Item = Part<'static>>) -> Vec<u8> {
        let mut bundle = Bundle::default();
        all.into_iter().for_each(|part| bundle.push(part, &Limits::default()).unwrap());
        bundle.into_bytes().unwrap()
    }

    #[test]
    fn one_picture_is_its_own_file_and_other_parts_come_back_unless_they_are_cut() {
        assert_eq!(bytes_of([Part::file(Role::Picture, "a".into(), vec![1, 2])]), [1, 2]);
        assert_eq!(parts(&[1, 2]), Ok(None));
        assert_eq!(parts(&bytes_of([])), Ok(Some(Vec::new())));

        let part = |&role: &Role| Part::file(role, "é".into(), vec![role as u8; 3]);
        let pixels = Part { shape: Some([1, 1, 3, 0]), ..part(&Role::Listed) };
        let all = Vec::from_iter(Role::ALL.iter().map(part).chain([pixels]));
        let copy = |it: &Part| Part { shape: it.shape, ..part(&it.role) };
        let bytes = bytes_of(all.iter().map(copy));
        assert_eq!(parts(&bytes).unwrap().unwrap(), all);
        assert!((1..33).all(|cut| parts(&bytes[..bytes.len() - cut]).is_err()));
    }
}
