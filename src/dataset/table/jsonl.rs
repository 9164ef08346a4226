//! Rows that are JSON objects, and JSON Lines, which has one on each line.

use std::collections::BTreeMap;
use std::slice;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Named;
use super::lines::{Lines, MAX_ROW_BYTES, broken, first_line, is_line_end, too_long};
use crate::dataset::Fields;
use crate::dataset::columns::{self, Columns, Evidence};
use crate::dataset::host::Host;
use crate::{Error, Fault, Location};

/// How many rows are looked at to tell which key holds the pictures.
pub(super) const PEEKED_ROWS: usize = 200;

/// The key that holds each row's picture, or its list of them.
pub(super) struct Key {
    pub name: String,
    has_lists: bool,
}

/// The objects on the first lines.
pub(super) fn first_rows(text: &[u8]) -> Vec<Fields> {
    let lines = text.split(is_line_end).filter(|line| !line.is_empty()).take(PEEKED_ROWS);
    lines.filter_map(|line| parse(&String::from_utf8_lossy(line)).ok()).collect()
}

impl Key {
    /// From a table's first rows.
    pub fn of(rows: &[Fields], table: &Location, named: Columns<'_>) -> Result<Self, Error> {
        let mut values = BTreeMap::<_, Vec<_>>::new();
        for (name, value) in rows.iter().flat_map(|row| row.iter()) {
            values.entry(name.as_str()).or_default().push(value);
        }
        let has_lists =
            |name: &str| values.get(name).is_some_and(|it| it.iter().any(|it| it.is_array()));
        let columns =
            Vec::from_iter(values.iter().map(|(name, it)| (*name, evidence(name, it), it.len())));
        // A key that few rows have is a misspelling of the picture's, and those rows fail alone.
        let is_stray = |evidence, rows: usize| {
            columns.iter().any(|(_, other, more)| *other == evidence && *more > 2 * rows)
        };
        let seen = Vec::from_iter(columns.iter().map(|&(name, evidence, rows)| {
            (name, if is_stray(evidence, rows) { Evidence::None } else { evidence })
        }));
        let name = match columns::choose(table, &seen, named) {
            Ok(at) => seen[at].0,
            // A mix of conversations may begin with many that have no picture.
            Err(_) if !rows.is_empty() && rows.iter().all(columns::is_text_alone) => {
                named.picture.unwrap_or("image")
            }
            Err(error) => return Err(error),
        };
        Ok(Self { name: name.into(), has_lists: has_lists(name) })
    }

    /// A row's pictures, as paths or ids, and its fields.
    pub fn split(&self, mut row: Fields) -> (Named, Fields) {
        let cell = |picture: &Value| match picture {
            Value::Number(id) => id.to_string(),
            picture => path_in(picture).unwrap_or_default().into(),
        };
        // Such mixes also have `image` in some rows, and `images` in others.
        let twin = || match &*self.name {
            "image" => "images",
            "images" => "image",
            own => own,
        };
        let named = match row.remove(&self.name).or_else(|| row.remove(twin())) {
            Some(Value::Array(pictures)) => Named::List(pictures.iter().map(cell).collect()),
            Some(Value::Null) if self.has_lists => Named::List(Vec::new()),
            picture => match cell(picture.as_ref().unwrap_or_default()) {
                _ if picture.is_none_or(|it| it.is_null() || it == "")
                    && columns::is_text_alone(&row) =>
                {
                    Named::List(Vec::new())
                }
                cell => Named::One(cell),
            },
        };
        (named, row)
    }
}

fn evidence(name: &str, values: &[&Value]) -> Evidence {
    let items =
        values.iter().flat_map(|it| it.as_array().map_or(slice::from_ref(*it), Vec::as_slice));
    let evidence = Evidence::of_text(name, items.filter_map(path_in));
    let has_lists = values.iter().any(|it| it.is_array());
    let has_single = values.iter().any(|it| path_in(it).is_some());
    if has_lists && !has_single { evidence.of_lists(name) } else { evidence }
}

/// Takes the next line's object; a blank one gives `None`. One that is broken is left where it is.
pub(super) fn row(lines: &mut Lines<'_, impl Host>) -> Result<Option<Fields>, Fault> {
    let line = first_line(lines.ahead()).to_vec();
    if line.len() > MAX_ROW_BYTES {
        return Err(too_long());
    }
    let text = lines.text(&line);
    let fields = Some(text.trim()).filter(|text| !text.is_empty()).map(parse).transpose();
    let fields = fields.map_err(|why| broken(format!("the line is not a JSON object: {why}")))?;
    lines.consume(line.len());
    Ok(fields)
}

/// Reads JSON as Python writes it.
pub(in crate::dataset) fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&finite(text)))
}

/// The line with null for each `NaN` and `Infinity`, which Python writes and JSON lacks.
fn finite(line: &str) -> String {
    let (mut in_text, mut json) = (false, String::new());
    for piece in line.split_inclusive('"') {
        let backslashes = piece.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
        let words = ["NaN", "-Infinity", "Infinity"].into_iter().filter(|_| !in_text);
        json += &words.fold(piece.to_owned(), |piece, word| piece.replace(word, "null"));
        in_text ^= backslashes % 2 == 0;
    }
    json
}

/// A string, or the `path` of an object, which is how the hub's library writes a picture.
fn path_in(value: &Value) -> Option<&str> {
    value.get("path").unwrap_or(value).as_str()
}
