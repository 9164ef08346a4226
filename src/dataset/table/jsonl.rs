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
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in rows.iter().flat_map(|row| row.iter()) {
        values.entry(name.as_str()).or_default().extend(path_in(value));
    }
    let evidence = |(name, paths): (_, Vec<_>)| (name, Evidence::of_text(name, paths.into_iter()));
    let seen = Vec::from_iter(values.into_iter().map(evidence));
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
    Ok(fields.map(|mut fields| {
        let picture = fields.remove(column).unwrap_or_default();
        (path_in(&picture).unwrap_or_default().to_owned(), fields)
    }))
}

fn parse(line: &str) -> Result<Fields, Fault> {
    let object = serde_json::from_str(line.trim_start_matches('\u{feff}'));
    object.map_err(|error| broken(format!("the line is not a JSON object: {error}")))
}

/// A string, or the `path` of an object, which is how the hub's library writes a picture.
fn path_in(value: &Value) -> Option<&str> {
    value.get("path").unwrap_or(value).as_str()
}
