//! JSON Lines: one object on each line.

use std::collections::BTreeMap;

use serde_json::Value;

use super::lines::{Lines, MAX_ROW_BYTES, broken, first_line, is_line_end, too_long};
use crate::dataset::Fields;
use crate::dataset::columns::{self, Evidence};
use crate::dataset::host::Host;
use crate::{Error, Fault, Location};

/// The key that holds the picture's path, from the first lines.
pub(super) fn column(text: &[u8], table: &Location, named: Option<&str>) -> Result<String, Error> {
    let lines = text.split(is_line_end).filter(|line| !line.is_empty()).take(200);
    let rows = Vec::from_iter(lines.filter_map(|line| parse(&String::from_utf8_lossy(line)).ok()));
    if rows.is_empty() {
        return Err(Error::Invalid(format!("{table} does not have a JSON object on each line")));
    }
    column_of(&rows, table, named)
}

/// The same, from the first rows.
pub(super) fn column_of(
    rows: &[Fields],
    table: &Location,
    named: Option<&str>,
) -> Result<String, Error> {
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in rows.iter().flat_map(|row| row.iter()) {
        values.entry(name.as_str()).or_default().push(path_in(value));
    }
    let column = |(name, paths): (_, Vec<_>)| {
        (name, Evidence::of_text(name, paths.iter().flatten().copied()), paths.len())
    };
    let columns = Vec::from_iter(values.into_iter().map(column));
    // A key that few rows have is a misspelling of the picture's, and those rows fail alone.
    let is_stray = |evidence, rows: usize| {
        columns.iter().any(|(_, other, more)| *other == evidence && *more > 2 * rows)
    };
    let seen = Vec::from_iter(columns.iter().map(|&(name, evidence, rows)| {
        (name, if is_stray(evidence, rows) { Evidence::None } else { evidence })
    }));
    Ok(seen[columns::choose(table, &seen, named)?].0.to_owned())
}

/// Takes the next line, as its picture's path and its fields; a blank one gives `None`. One that is
/// broken is left where it is.
pub(super) fn row(
    lines: &mut Lines<'_, impl Host>,
    column: &str,
) -> Result<Option<(String, Fields)>, Fault> {
    let line = first_line(lines.ahead()).to_vec();
    if line.len() > MAX_ROW_BYTES {
        return Err(too_long());
    }
    let text = lines.text(&line);
    let fields = Some(text.trim()).filter(|text| !text.is_empty()).map(parse).transpose()?;
    lines.consume(line.len());
    Ok(fields.map(|fields| split(fields, column)))
}

/// A row's picture, as a path or an id, and its fields.
pub(super) fn split(mut row: Fields, column: &str) -> (String, Fields) {
    let cell = match row.remove(column).unwrap_or_default() {
        Value::Number(id) => id.to_string(),
        picture => path_in(&picture).unwrap_or_default().into(),
    };
    (cell, row)
}

fn parse(line: &str) -> Result<Fields, Fault> {
    let line = line.trim_start_matches('\u{feff}');
    let object = serde_json::from_str(line).or_else(|_| serde_json::from_str(&finite(line)));
    object.map_err(|error| broken(format!("the line is not a JSON object: {error}")))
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
