//! Tables that name pictures by path, URL or id: CSV, TSV, JSON Lines and JSON arrays.

mod array;
mod csv;
mod ids;
mod jsonl;
mod lines;
mod records;

use super::host::Host;
use super::names::Container;
use super::{Fields, Place, Sample, Trouble};
use crate::dataset::columns::Columns;
use crate::patch::bundle::Role;
use crate::{Error, Fault, Kind, Location, Stage, StoredFile};
use array::Items;
use csv::Csv;
pub(super) use ids::Ids;
pub(super) use jsonl::parse as parse_json;
use jsonl::{Key, PEEKED_ROWS};
use lines::Lines;

/// A table in Parquet is read whole.
const MAX_PARQUET_BYTES: u64 = 1 << 30;

/// A table that is being read, row by row.
pub(super) struct Table<'a, H> {
    lines: Lines<'a, H>,
    form: Form,
}

enum Form {
    Csv(Box<Csv>),
    JsonLines(Key),
    Array(Items, Key),
    /// Rows that were read at once.
    Read(std::iter::Enumerate<std::vec::IntoIter<Fields>>, Key),
    Empty,
}

pub(super) struct Row {
    at: At,
    /// What it has in the picture's column, unless it is broken.
    named: Result<Named, Fault>,
    fields: Fields,
}

enum At {
    /// Its first line or, in Parquet, its number from 1.
    Line(u64),
    /// Its index in an array.
    Item(u64),
}

/// The paths or ids in a row.
enum Named {
    One(String),
    List(Vec<String>),
}

impl<'a, H: Host> Table<'a, H> {
    /// Reads as far as the first row. A table from an archive comes with its bytes, `unpacked`.
    pub async fn open(
        host: &'a H,
        file: &'a StoredFile,
        unpacked: Option<&'a [u8]>,
        named: Columns<'_>,
    ) -> Result<Self, Trouble> {
        let (location, mut lines) = (file.location(), Lines::new(host, file, unpacked));
        let form = match Container::of(&location.file_name()) {
            Some(Container::Parquet) => {
                if file.size() > MAX_PARQUET_BYTES {
                    let why = format!("the table is over the limit of {MAX_PARQUET_BYTES} bytes");
                    return Err(Fault::new(Stage::Limits, why).into());
                }
                let bytes = match unpacked {
                    Some(bytes) => bytes.into(),
                    None => host.read(file, 0..file.size()).await?,
                };
                let rows = host.table(file, bytes).await?;
                let key = Key::of(&rows[..rows.len().min(PEEKED_ROWS)], location, named)?;
                Form::Read(rows.into_iter().enumerate(), key)
            }
            _ if !lines.advance().await? => Form::Empty,
            Some(Container::JsonLines | Container::Json) => {
                Form::of_json(&mut lines, location, named)?
            }
            _ => Form::Csv(Csv::open(&mut lines, location, named)?.into()),
        };
        Ok(Self { lines, form })
    }

    /// The next row. One that is broken costs its first line.
    pub async fn next(&mut self) -> Result<Option<Row>, Fault> {
        match &mut self.form {
            Form::Read(rows, key) => {
                let row =
                    |(at, row)| Row::new(At::Line(at as u64 + 1), &key.name, Ok(key.split(row)));
                return Ok(rows.next().map(row));
            }
            Form::Array(items, key) => {
                let (at, item) = (At::Item(items.count), items.next(&mut self.lines).await?);
                return Ok(item.map(|row| Row::new(at, &key.name, row.map(|it| key.split(it)))));
            }
            _ => {}
        }
        while self.lines.advance().await? {
            let at = At::Line(self.lines.line);
            let (row, column) = match &mut self.form {
                Form::Csv(csv) => {
                    let one = |(cell, fields)| (Named::One(cell), fields);
                    (csv.row(&mut self.lines).map(|row| row.map(one)), csv.column())
                }
                Form::JsonLines(key) => {
                    (jsonl::row(&mut self.lines).map(|row| row.map(|it| key.split(it))), &*key.name)
                }
                _ => break,
            };
            if row.is_err() {
                self.lines.skip_line().await?;
            }
            if let Some(row) = row.transpose() {
                return Ok(Some(Row::new(at, column, row)));
            }
        }
        Ok(None)
    }

    /// What was passed over or guessed so far.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let titles = match &self.form {
            Form::Csv(csv) if csv.titles > 0 => Some(csv.titles),
            _ => None,
        };
        let titles = titles.map(|rows| format!("left out {rows} of its rows, above the header"));
        let legacy =
            self.lines.legacy.map(|found| format!("not UTF-8, so read as {}", found.name()));
        titles.into_iter().chain(legacy)
    }
}

impl Form {
    /// Either name is given to arrays and to lines.
    fn of_json(
        lines: &mut Lines<'_, impl Host>,
        table: &Location,
        named: Columns<'_>,
    ) -> Result<Self, Trouble> {
        let (rows, is_json) = (jsonl::first_rows(lines.ahead()), is_json(table));
        let starts_with_object = lines
            .ahead()
            .trim_ascii_start()
            .get(1..)
            .is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{"));
        if (is_json || starts_with_object)
            && let Some(items) = Items::open(lines)
        {
            return Ok(match Items::first_rows(lines.ahead()) {
                _ if lines.ahead().trim_ascii() == b"]" => Self::Empty,
                rows if rows.is_empty() => return Err(not_a_table().into()),
                rows => Self::Array(items, Key::of(&rows, table, named)?),
            });
        }
        match rows.len() {
            // One object alone says something about a picture, and is no table.
            0 | 1 if is_json => Err(not_a_table().into()),
            0 => {
                Err(Error::Invalid(format!("{table} does not have a JSON object on each line"))
                    .into())
            }
            _ => Ok(Self::JsonLines(Key::of(&rows, table, named)?)),
        }
    }
}

fn is_json(table: &Location) -> bool {
    Container::of(&table.file_name()) == Some(Container::Json)
}

fn not_a_table() -> Fault {
    let why = "the file is neither a JSON array of objects, nor an object on each line";
    Fault::new(Stage::Read, why).of(Kind::Unsupported)
}

impl Row {
    fn new(at: At, column: &str, row: Result<(Named, Fields), Fault>) -> Self {
        let (named, fields) = match row {
            Ok(row) => row,
            Err(fault) => return Self { at, named: Err(fault), fields: Fields::default() },
        };
        let checked = match &named {
            Named::One(cell) => require_cell(column, cell),
            Named::List(cells) => (0..).zip(cells).try_for_each(|(at, cell): (u64, _)| {
                require_cell(column, cell)
                    .map_err(|fault| fault.within(format_args!("{column}[{at}]")))
            }),
        };
        Self { at, named: checked.map(|()| named), fields }
    }

    /// Its sample, at the places that `find` gives for its cells. Without one, the sample fails.
    pub async fn sample(
        self,
        table: &Location,
        mut find: impl AsyncFnMut(&str) -> Result<Place, Fault>,
    ) -> Sample {
        let Self { at, named, fields } = self;
        let key = || match at {
            At::Line(line) => format!("{table}:{line}"),
            At::Item(index) => format!("{table}[{index}]"),
        };
        let found = async {
            let cells = match named? {
                Named::One(cell) => return find(&cell).await,
                Named::List(cells) => cells,
            };
            let mut parts = Vec::new();
            for cell in cells {
                parts.push((Role::Listed, find(&cell).await?));
            }
            Ok(Place::Parts { key: key(), parts })
        };
        let sample = found.await.map_or_else(|fault| Sample::failed(key(), fault), Sample::at);
        Sample { fields, ..sample }
    }
}

fn require_cell(column: &str, cell: &str) -> Result<(), Fault> {
    let why = || Fault::new(Stage::Read, format!("the row has nothing in the column {column}"));
    if cell.trim().is_empty() { Err(why().of(Kind::NotFound)) } else { Ok(()) }
}

/// The file that a cell in `column` of `table` names.
pub(super) async fn named(
    host: &impl Host,
    table: &Location,
    column: &str,
    cell: &str,
) -> Result<Location, Fault> {
    require_cell(column, cell)?;
    at_path(host, table, cell).await
}

/// The file at the path or URL in a cell of `table`.
pub(super) async fn at_path(
    host: &impl Host,
    table: &Location,
    cell: &str,
) -> Result<Location, Fault> {
    let tidy = cell.trim().replace('\\', "/");
    // Spaces and backslashes are far likelier to be a writer's habit than part of a name.
    if tidy != cell
        && let Ok(exact) = table.named_inside(cell)
        && let Some(path) = exact.as_path()
        && host.node(path).await.is_ok()
    {
        return Ok(exact);
    }
    table.named_inside(&tidy)
}
