//! Hive's partitions: the columns that are kept in folders' names, as in `label=cat/0.parquet`.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Fields;
use super::names::Container;
use crate::Location;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The columns of each of `files`. One whose values are all plain whole numbers holds numbers.
pub(super) fn columns(files: &[Location]) -> Vec<Fields> {
    let number = |text: &str| text.parse::<i64>().ok().filter(|n| n.to_string() == text);
    let each = Vec::from_iter(files.iter().map(cells));
    let texts = each.iter().flatten().filter(|(_, cell)| cell != NULL && number(cell).is_none());
    let texts = HashSet::<_>::from_iter(texts.map(|(name, _)| name));
    let typed = |(name, cell): &(String, String)| match &**cell {
        NULL => (name.clone(), Value::Null),
        _ if texts.contains(name) => (name.clone(), cell.as_str().into()),
        _ => (name.clone(), number(cell).into()),
    };
    each.iter().map(|cells| serde_json::Map::from_iter(cells.iter().map(typed)).into()).collect()
}

/// From the unbroken line of such folders above a file of columns.
fn cells(file: &Location) -> Vec<(String, String)> {
    let kind = Container::of(&file.file_name());
    let first = matches!(kind, Some(Container::Parquet | Container::Arrow)).then(|| file.parent());
    let cell = |folder: Location| {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let name = folder.file_name();
        let (name, value) = name.split_once('=').filter(|(name, _)| !name.is_empty())?;
        Some((decode(name), decode(value)))
    };
    std::iter::successors(first, |folder| Some(folder.parent())).map_while(cell).collect()
}
