//! Which of the typed columns of a Parquet or Arrow file is the picture, and which are fields.

use serde::{Deserialize, Serialize};

use super::Trouble;
use super::columns::{self, Columns, Evidence};
use crate::patch::is_picture;
use crate::{Error, Fault, Location};

/// How many rows are looked at to tell what a column holds.
pub(super) const PEEKED_ROWS: u64 = 100;

/// A top-level column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Column {
    pub name: String,
    pub holds: Holds,
    /// Whether each row has a list of that, which is then files, bytes or text.
    pub is_list: bool,
    /// What it takes in the file.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Holds {
    /// A struct with a binary `bytes`, and perhaps a `path`.
    Files,
    Bytes,
    Text,
    /// Anything else that JSON can hold.
    Values,
    /// Anything else with bytes in it, such as lists of lists of pictures.
    Other,
    /// A type that is not decoded, such as a union.
    Unread,
}

impl Column {
    pub fn is_field(&self) -> bool {
        matches!(self.holds, Holds::Text | Holds::Values)
    }

    fn may_be_picture(&self) -> bool {
        matches!(self.holds, Holds::Files | Holds::Bytes | Holds::Text)
    }
}

/// What a row has in a picture's column. Of a struct it is the bytes, or else the path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Cell<B = Vec<u8>> {
    Bytes(B),
    /// Empty for a null.
    Path(String),
    /// Of those two. Empty for a null.
    List(Vec<Cell<B>>),
}

impl<B> Cell<B> {
    /// Itself, or its items.
    pub fn each(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }
}

/// The columns to read, by their numbers.
pub(super) struct Choice {
    pub picture: usize,
    pub mask: Option<usize>,
    pub fields: Vec<usize>,
    /// What is left out.
    pub notes: Vec<String>,
}

/// `peek` gives the first cells of the column with that number.
pub(super) async fn choose(
    file: &Location,
    all: &[Column],
    named: Columns<'_>,
    mut peek: impl AsyncFnMut(usize) -> Result<Vec<Cell>, Fault>,
) -> Result<Choice, Trouble> {
    let (mut all, mut mask) = (all.to_vec(), None);
    for number in 0..all.len() {
        let column = &all[number];
        let is_another = |at: usize| at != number && all[at].may_be_picture();
        if named.is_mask(&column.name)
            && column.may_be_picture()
            && !column.is_list
            && mask.is_none()
            && (0..all.len()).any(is_another)
            && (column.holds == Holds::Files
                || evidence_in(column, &peek(number).await?) >= Evidence::Paths)
        {
            (all[number].holds, mask) = (Holds::Other, Some(number));
        }
    }
    let (all, mut seen) = (&*all, Vec::new());
    for (number, column) in all.iter().enumerate() {
        let evidence = match obvious(all, column, named.picture) {
            Some(evidence) => evidence,
            None => evidence_in(column, &peek(number).await?),
        };
        let is_listed = column.is_list && named.picture.is_none();
        seen.push((
            &*column.name,
            if is_listed { evidence.of_lists(&column.name) } else { evidence },
        ));
    }
    let picture = columns::choose(file, &seen, named)?;
    if !all[picture].may_be_picture() {
        let why = format!("{file}: the column {} holds neither bytes nor paths", all[picture].name);
        return Err(Error::Invalid(why).into());
    }
    let others = (0..all.len()).filter(|&number| number != picture && Some(number) != mask);
    let (fields, left_out): (Vec<_>, Vec<_>) = others.partition(|&number| all[number].is_field());
    let note = |number: usize| match &all[number] {
        Column { name, holds: Holds::Unread, .. } => {
            format!("left out the column {name}, whose type is not read")
        }
        Column { name, .. } => format!("left out the column {name}, which holds bytes"),
    };
    Ok(Choice { picture, mask, fields, notes: left_out.into_iter().map(note).collect() })
}

/// What a column holds, where that is plain without fetching any of it.
fn obvious(all: &[Column], column: &Column, named: Option<&str>) -> Option<Evidence> {
    let binary = all.iter().filter(|c| matches!(c.holds, Holds::Files | Holds::Bytes));
    let has_single = binary.clone().any(|c| !c.is_list);
    let mut binary = binary.filter(|c| c.is_list != has_single);
    let total = all.iter().fold(0, |total: u64, c| total.saturating_add(c.bytes));
    match (binary.next(), binary.next()) {
        _ if named.is_some() || !column.may_be_picture() => Some(Evidence::None),
        (Some(only), None) if only.holds == Holds::Files || only.bytes > total / 10 * 9 => {
            Some(if only.name == column.name { Evidence::Pictures } else { Evidence::None })
        }
        _ => None,
    }
}

fn evidence_in(column: &Column, cells: &[Cell]) -> Evidence {
    let cells = cells.iter().flat_map(Cell::each);
    if cells.clone().any(|cell| matches!(cell, Cell::Bytes(bytes) if is_picture(bytes))) {
        return Evidence::Pictures;
    }
    let paths = cells.filter_map(|cell| match cell {
        Cell::Path(path) => Some(path.as_str()),
        _ => None,
    });
    Evidence::of_text(&column.name, paths)
}

#[cfg(not(feature = "parquet"))]
#[cfg_attr(feature = "columnar", allow(dead_code))]
pub(crate) fn unbuilt() -> Fault {
    let why = "this patchfeed was built without the feature `parquet`";
    Fault::new(crate::Stage::Read, why).of(crate::Kind::Unsupported)
}
