//! Which column of a table or Parquet file holds the pictures.

use serde_json::Value;

use super::hub::splits::is_metadata;
use super::names::{file_name, has_image_extension, is_among};
use super::{Fields, Wanted};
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

/// The fields that hold a conversation's turns.
const CONVERSATIONS: [&str; 4] = ["messages", "conversations", "conversation", "prompt"];

/// What the caller has said of the columns, or of a tar's members.
#[derive(Clone, Copy)]
pub(crate) struct Columns<'a> {
    /// The picture's.
    pub picture: Option<&'a str>,
    pub wanted: &'a Wanted,
}

impl Columns<'_> {
    /// Whether any pictures under this name are masks.
    pub fn is_mask(self, name: &str) -> bool {
        self.picture != Some(name) && self.wanted.is_mask(name)
    }

    /// The same for a tar member, by what follows any dot in its name.
    pub fn is_mask_member(self, name: &str) -> bool {
        let name = file_name(name);
        name.match_indices('.').any(|(at, _)| self.is_mask(&name[at + 1..]))
    }
}

/// How plainly a column holds pictures. The plainest is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    None,
    /// It has lists that show anything at all.
    Listed,
    /// It has URLs, or a usual name.
    Hint,
    /// It has lists of what `Paths` has, and a usual name.
    ListedPaths,
    /// It has names that end as those of pictures do.
    Paths,
    ListedPictures,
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

    /// What a column of lists shows, whose items show this. One of single pictures goes before it.
    pub fn of_lists(self, name: &str) -> Self {
        let is_usual = is_usual(name) || name.strip_suffix(['s', 'S']).is_some_and(is_usual);
        match self {
            Self::Pictures => Self::ListedPictures,
            Self::Paths if is_usual => Self::ListedPaths,
            Self::None if !is_usual => Self::None,
            _ => Self::Listed,
        }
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

/// Whether a row that has nothing in the picture's column is a sample without a picture. It is if
/// it is a conversation, and names no picture under another key, or among its turns.
pub(super) fn is_text_alone(row: &Fields) -> bool {
    let is_path =
        |it: &Value| it.as_str().is_some_and(|it| !it.contains(' ') && has_image_extension(it));
    let has_path = |it: &Value| is_path(it.get(0).unwrap_or(it));
    let mut turns = CONVERSATIONS.iter().filter_map(|name| row.get(*name)?.as_array()).peekable();
    let is_picture = |part: &Value| part["type"].as_str().is_some_and(|it| it.contains("image"));
    let shows =
        |turn: &Value| turn["content"].as_array().is_some_and(|it| it.iter().any(is_picture));
    turns.peek().is_some()
        && !turns.flatten().any(shows)
        && !row.iter().any(|(name, value)| name != "id" && has_path(value))
}

/// What `datasets` calls the pictures whose paths are in this column of a `metadata` table.
fn picture_of(column: &str) -> Option<&str> {
    match column {
        "file_name" => Some("image"),
        "file_names" => Some("images"),
        _ => column.strip_suffix("_file_name").or(column.strip_suffix("_file_names")),
    }
}

/// In such a table those columns hold the pictures, whatever the others seem to.
fn in_metadata<'a>(table: &Location, columns: &[(&'a str, Evidence)]) -> Vec<(&'a str, Evidence)> {
    let applies = table.file_name().rsplit("::").next().is_some_and(is_metadata);
    let column = |&(name, evidence): &(&'a str, _)| match picture_of(name) {
        Some(_) if applies && name.ends_with('s') => (name, Evidence::ListedPictures),
        Some(_) if applies => (name, Evidence::Pictures),
        _ => (name, evidence),
    };
    columns.iter().map(column).collect()
}

/// The number of the column that is named, or else of the only one that holds pictures and no masks.
pub(super) fn choose(
    table: &Location,
    columns: &[(&str, Evidence)],
    said: Columns<'_>,
) -> Result<usize, Error> {
    let (mut columns, named) = (in_metadata(table, columns), said.picture);
    if columns.iter().any(|(name, evidence)| *evidence > Evidence::None && !said.is_mask(name)) {
        columns
            .iter_mut()
            .filter(|(name, _)| said.is_mask(name))
            .for_each(|it| it.1 = Evidence::None);
    }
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
    let why = format!("{table} {trouble}; name the image column, one of: {all}");
    Err(Error::unchosen("image_column", &Vec::from_iter(columns.iter().map(|it| it.0)), why))
}
