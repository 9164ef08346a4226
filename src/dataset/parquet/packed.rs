//! A row as a host keeps it: its fields as JSON, and its picture or where that lies in the file.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::dataset::Host;
use crate::dataset::typed::Cell;
use crate::{Fault, Kind, Stage, StoredFile};

/// It goes through postcard.
pub(crate) type Row<'a> = (Picture<'a>, &'a str);

#[derive(Serialize, Deserialize)]
pub(crate) enum Picture<'a> {
    Bytes(#[serde(with = "serde_bytes")] &'a [u8]),
    /// Empty for a null.
    Path(&'a str),
    At(Spot),
    /// Of the others.
    List(#[serde(borrow)] Vec<Picture<'a>>),
}

impl Picture<'_> {
    /// The cell of one that is not a list.
    async fn read(self, host: &impl Host, file: &StoredFile) -> Result<Cell, Fault> {
        Ok(match self {
            Self::Bytes(bytes) => Cell::Bytes(bytes.into()),
            Self::Path(path) => Cell::Path(path.into()),
            Self::At(spot) => Cell::Bytes(spot.read(host, file).await?),
            Self::List(_) => return Err(garbled("it has a list in a list")),
        })
    }
}

/// Where one value can be read, without the rest of its page.
#[derive(Serialize, Deserialize)]
pub(crate) struct Spot {
    pub stored: Range<u64>,
    /// If those are whole blocks of Snappy: what they unpack to, and the value's range in that.
    pub snappy: Option<(u32, Range<u32>)>,
}

impl Spot {
    async fn read(self, host: &impl Host, file: &StoredFile) -> Result<Vec<u8>, Fault> {
        let stored = host.read(file, self.stored).await?;
        let Some((len, value)) = self.snappy else { return Ok(stored) };
        // Snappy starts with its length, which it spells as postcard does.
        let mut packed = postcard::to_stdvec(&len).map_err(garbled)?;
        packed.extend(stored);
        let mut bytes = unsnap(&packed)?;
        bytes.truncate(value.end as usize);
        bytes.drain(..value.start as usize);
        Ok(bytes)
    }
}

/// The pictures and fields of the packed `rows` of a file.
pub(super) async fn cells(
    host: &impl Host,
    file: &StoredFile,
    mut rows: &[u8],
) -> Result<Vec<(Cell, String)>, Fault> {
    let mut cells = Vec::new();
    while !rows.is_empty() {
        let ((picture, fields), rest): (Row<'_>, _) =
            postcard::take_from_bytes(rows).map_err(garbled)?;
        let cell = match picture {
            Picture::List(pictures) => {
                let mut items = Vec::new();
                for picture in pictures {
                    items.push(picture.read(host, file).await?);
                }
                Cell::List(items)
            }
            one => one.read(host, file).await?,
        };
        cells.push((cell, fields.into()));
        rows = rest;
    }
    Ok(cells)
}

#[cfg(feature = "columnar")]
fn unsnap(packed: &[u8]) -> Result<Vec<u8>, Fault> {
    snap::raw::Decoder::new().decompress_vec(packed).map_err(garbled)
}

#[cfg(not(feature = "columnar"))]
fn unsnap(_: &[u8]) -> Result<Vec<u8>, Fault> {
    Err(crate::dataset::typed::unbuilt())
}

pub(crate) fn garbled(why: impl std::fmt::Display) -> Fault {
    Fault::new(Stage::Read, format!("the row cannot be read again: {why}")).of(Kind::Damaged)
}
