//! Which column of a table or Parquet file holds the pictures.

use super::hub::splits::is_metadata;
use super::names::{has_image_extension, is_among};
use crate::{Error, Location};

/// Names that say "picture", without their spaces, dashes and underscores.
const USUAL_NAMES: &[&str] = &[
    "file",
    "filename",
    "filepath",
    "image",
    "imagefile",
    "imagepath",
    "imageurl",
    "img",
    "path",
    "photo",
    "picture",
    "url",
];

/// How plainly a column holds pictures. The plainest is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    None,
    /// It has URLs, or a usual name.
    Hint,
    /// It has names that end as those of pictures do.
    Paths,
    Pictures,
}

impl Evidence {
    /// What a column of text shows, from its name and its first values.
    pub fn of_text<'a>(name: &str, values: impl Iterator<Item = &'a str>) -> Self {
        let values = values.filter(|value| !value.trim().is_empty());
        let mut each = Vec::from_iter(values.map(Self::of_value));
        each.sort_unstable();
        let median = each.get(each.len() / 2).copied().unwrap_or(Self::None);
        median.max(if is_usual(name) { Self::Hint } else { Self::None })
    }

    pub fn of_value(value: &str) -> Self {
        let location = Location::new(value.trim());
        match location.as_url() {
            _ if has_image_extension(&*location.file_name()) => Self::Paths,
            Some(_) => Self::Hint,
            None => Self::None,
        }
    }
}

pub(super) fn is_usual(name: &str) -> bool {
    is_among(&name.replace([' ', '-', '_'], ""), USUAL_NAMES)
}

/// What `datasets` calls the pictures whose paths are in this column of a `metadata` table.
fn picture_of(column: &str) -> Option<&str> {
    if column == "file_name" { Some("image") } else { column.strip_suffix("_file_name") }
}

/// In such a table those columns hold the pictures, whatever the others seem to.
fn in_metadata<'a>(table: &Location, columns: &[(&'a str, Evidence)]) -> Vec<(&'a str, Evidence)> {
    let applies = table.file_name().rsplit("::").next().is_some_and(is_metadata);
    let column = |&(name, evidence): &(&'a str, _)| match picture_of(name) {
        Some(_) if applies => (name, Evidence::Pictures),
        _ => (name, evidence),
    };
    columns.iter().map(column).collect()
}

/// The number of the column that is `named`, or else of the only one that holds pictures.
pub(super) fn choose(
    table: &Location,
    columns: &[(&str, Evidence)],
    named: Option<&str>,
) -> Result<usize, Error> {
    let columns = &*in_metadata(table, columns);
    let list = |least| {
        let names = columns.iter().filter(|(_, evidence)| *evidence >= least);
        Vec::from_iter(names.map(|(name, _)| *name)).join(", ")
    };
    let best = columns.iter().map(|(_, evidence)| *evidence).max().unwrap_or(Evidence::None);
    let mut plainest = (0..columns.len()).filter(|&at| columns[at].1 == best);
    let find = |is: &dyn Fn(&str) -> bool| columns.iter().position(|(name, _)| is(name));
    let trouble = match (named, plainest.next(), plainest.next()) {
        (Some(named), ..) => {
            let found =
                find(&|name| name == named).or(find(&|name| name.eq_ignore_ascii_case(named)));
            match found.or(find(&|name| picture_of(name) == Some(named))) {
                Some(at) => return Ok(at),
                None => format!("has no column {named}"),
            }
        }
        _ if best == Evidence::None => "has no column of pictures or their paths".into(),
        (_, Some(only), None) => return Ok(only),
        _ => format!("has pictures in several columns: {}", list(best)),
    };
    let all = list(Evidence::None);
    Err(Error::Invalid(format!("{table} {trouble}; name the image column, one of: {all}")))
}
